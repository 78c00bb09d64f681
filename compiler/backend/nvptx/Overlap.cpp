// The library waits for each product where it makes it. A loop whose step ends with
//
//     commit; wait for all; pin the sum; release the stages
//
// thus gives the tensor cores nothing until the next step has found its stage and started a product. Here
// that ending moves behind the next step's first commit, and a copy of it follows the loop.
#include "backend/nvptx/Lower.h"
#include "backend/nvptx/Roles.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace ox {

/// A consumer holds two for a while, and the producers need one to work on.
static constexpr unsigned StagesToOverlap = 3;

static bool isProduct(const Instruction &I) { return ptxOf(I).starts_with("wgmma.mma_async"); }
static bool isWait(const Instruction &I) { return ptxOf(I).starts_with("wgmma.wait_group"); }
/// These three are `channel::release`, `product::renew` and `pin_registers`.
static bool isRelease(const Instruction &I) { return ptxOf(I).contains("ox_emptied"); }
static bool isRenewal(const Instruction &I) { return ptxOf(I).contains("ox_never"); }
static bool isPin(const Instruction &I) {
  return isa<CallInst>(I) && cast<CallInst>(I).isInlineAsm() && ptxOf(I).empty() && I.getType()->isStructTy();
}

/// Whether it neither writes what an earlier product may still read, nor waits for a consumer.
static bool mayPrecedeWait(const Instruction &I) {
  return !I.mayHaveSideEffects() || isPin(I) || isRenewal(I) || ptxOf(I).starts_with("wgmma.") ||
         ptxOf(I).contains("mbarrier.try_wait");
}

static unsigned indexOf(const User *Part) { return cast<ExtractValueInst>(Part)->getIndices()[0]; }

/// `First` in the loop's first step, and after that what `Next` was in the step before.
static Value *carry(const Loop &L, Value *First, Value *Next) {
  PHINode *Phi = PHINode::Create(First->getType(), 2, "", L.getHeader()->begin());
  for (BasicBlock *From : predecessors(L.getHeader()))
    Phi->addIncoming(L.contains(From) ? Next : First, From);
  return Phi;
}

namespace {

class Overlap {
public:
  Overlap(Loop &L, DominatorTree &Dominators, LoopInfo &Loops)
      : L(L), Header(L.getHeader()), Latch(L.getLoopLatch()), Dominators(Dominators), Loops(Loops) {}

  bool applies() {
    return L.isInnermost() && Latch && findEnding() && findFirstWait() && findCarried() && isUntouched();
  }

  void run() {
    BasicBlock *After = endAfterLoop();
    IRBuilder<> Builder(FirstWait->getNextNode());
    if (FirstWait == LastWait) {
      createPtx(Builder, Builder.getVoidTy(), "wgmma.wait_group.sync.aligned 1;", "", {})->setConvergent();
      skipZeroing(After);
    } else {
      pinCarried(Builder);
    }
    for (CallInst *Release : Releases) {
      for (Use &Operand : Release->args())
        Operand = carry(L, Constant::getNullValue(Operand->getType()), Operand);
      Release->moveBefore(Builder.GetInsertPoint());
    }
    LastWait->eraseFromParent();
    for (User *Part : make_early_inc_range(Pin->users())) {
      Part->replaceAllUsesWith(Pin->getArgOperand(indexOf(Part)));
      cast<Instruction>(Part)->eraseFromParent();
    }
    Pin->eraseFromParent();
  }

private:
  bool findEnding() {
    for (Instruction &I : reverse(*Latch)) {
      if (isWait(I)) {
        LastWait = &I;
        break;
      }
      if (isPin(I) && !Pin)
        Pin = cast<CallInst>(&I);
      else if (isRelease(I) && !Pin)
        Releases.push_back(cast<CallInst>(&I));
      else if (I.mayHaveSideEffects())
        return false;
    }
    return LastWait && Pin && !Releases.empty() && isa<BranchInst>(Latch->getTerminator()) &&
           L.isLoopExiting(Latch);
  }

  bool findFirstWait() {
    const auto Found = find_if(*Header, isWait);
    if (Found == Header->end())
      return false;
    FirstWait = &*Found;
    return std::all_of(Header->begin(), Found, mayPrecedeWait);
  }

  /// Within the loop, each register of the sum must do nothing but go to the next step.
  bool findCarried() {
    Carried.resize(Pin->arg_size());
    for (User *Part : Pin->users())
      for (User *Each : Part->users())
        if (L.contains(cast<Instruction>(Each)) &&
            (!isa<PHINode>(Each) || std::exchange(Carried[indexOf(Part)], cast<PHINode>(Each))))
          return false;
    return !is_contained(Carried, nullptr);
  }

  /// Until the first wait, only a product that adds to the same sum may use those registers. It must then
  /// pin no factor, whose registers the product before would still be reading.
  bool isUntouched() const {
    if (FirstWait != LastWait)
      return all_of(Carried, [&](const PHINode *Phi) {
        return all_of(Phi->uses(), [&](const Use &Each) { return Dominators.dominates(FirstWait, Each); });
      });
    return count_if(*Header, isPin) == 2 && equal(cast<CallInst>(*find_if(*Header, isPin)).args(), Carried) &&
           all_of(Carried, [](const PHINode *Phi) { return Phi->hasOneUse(); });
  }

  /// Returns the block that the latch led to. Any other way out starts behind the first wait.
  BasicBlock *endAfterLoop() {
    BasicBlock *After = *find_if(successors(Latch), [&](BasicBlock *Each) { return Each != Header; });
    IRBuilder<> Builder(SplitBlockPredecessors(After, Latch, "", &Dominators, &Loops)->getTerminator());
    Builder.Insert(LastWait->clone());
    Value *Pinned = Builder.Insert(Pin->clone());
    for (User *Part : Pin->users())
      Part->replaceUsesWithIf(Builder.CreateExtractValue(Pinned, indexOf(Part)), [&](const Use &Each) {
        return !L.contains(cast<Instruction>(Each.getUser()));
      });
    for (const CallInst *Release : Releases)
      Builder.Insert(Release->clone());
    return After;
  }

  void pinCarried(IRBuilder<> &Builder) {
    auto *Pinned = Builder.Insert(cast<CallInst>(Pin->clone()));
    for (const auto [Index, Phi] : enumerate(Carried)) {
      Phi->replaceAllUsesWith(Builder.CreateExtractValue(Pinned, Index));
      Pinned->setArgOperand(Index, Phi);
    }
  }

  /// A sum that starts at zero is left undefined, and the first product is told not to add to it.
  void skipZeroing(BasicBlock *After) {
    BasicBlock *Before = L.getLoopPredecessor();
    if (!Before || !all_of(Carried, [&](const PHINode *Phi) {
          return match(Phi->getIncomingValueForBlock(Before), m_Zero());
        }))
      return;
    Use &Adds = *find_if(find_if(*Header, isProduct)->operands(),
                         [](const Value *Each) { return Each->getType()->isIntegerTy(1); });
    Adds = carry(L, ConstantInt::getFalse(Adds->getType()), Adds);
    for (PHINode *Phi : Carried)
      Phi->setIncomingValueForBlock(Before, UndefValue::get(Phi->getType()));

    // A loop with no steps still needs the zeros. Without a block of their own, all would pay for them.
    BasicBlock *Guard = Before->getSingleSuccessor() ? Before->getSinglePredecessor() : Before;
    if (is_contained(predecessors(After), Guard)) {
      IRBuilder<> Bypass(SplitBlockPredecessors(After, Guard, "", &Dominators, &Loops)->getTerminator());
      createPtx(Bypass, Bypass.getVoidTy(), "", "", {});
    }
  }

  Loop &L;
  BasicBlock *Header, *Latch;
  DominatorTree &Dominators;
  LoopInfo &Loops;
  Instruction *FirstWait = nullptr, *LastWait = nullptr;
  CallInst *Pin = nullptr;
  SmallVector<CallInst *> Releases;
  SmallVector<PHINode *> Carried; ///< For each register of the sum.
};

} // namespace

/// A factor that the loop does not change is renewed in place, and so needs no second set of registers.
static void renewInPlace(const Loop &L) {
  for (Instruction &Renewal : make_filter_range(*L.getHeader(), isRenewal)) {
    IRBuilder<> After(Renewal.getNextNode());
    for (const auto [Index, Word] : zip(seq(Renewal.getType()->getStructNumElements()), Renewal.operands()))
      if (bool Moved = false; L.makeLoopInvariant(Word, Moved))
        Word = carry(L, Word, After.CreateExtractValue(&Renewal, Index));
  }
}

void overlapSteps(Function &F, const Roles &Plan) {
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  for (Loop *L : Loops.getLoopsInPreorder()) {
    renewInPlace(*L);
    if (Overlap Steps(*L, Dominators, Loops); Plan.FewestStages >= StagesToOverlap && Steps.applies())
      Steps.run();
  }
}

} // namespace ox
