#include "backend/Stranded.h"
#include "backend/Checks.h"
#include "backend/Objects.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/CycleInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace ox {

/// A power of two. Asking takes a trip to memory, which a loop that is not stranded should seldom pay for.
static constexpr unsigned PollInterval = 1024;

namespace {
/// Follows the exits of loops back to what decides them. Checks decide nothing: they end no loop that is
/// sound.
class Causes {
public:
  explicit Causes(Function &F) : Dominators(F) {}

  /// Whether that includes anything but the thread's coordinates, parameters and inputs.
  bool reachOthers(const Cycle &Loop) {
    Found.clear();
    bool HasExit = false;
    for (const BasicBlock *Block : Loop.blocks())
      if (any_of(successors(Block),
                 [&](const BasicBlock *Next) { return !Loop.contains(Next) && !leadsToFailure(Next); })) {
        HasExit = true;
        add(Block->getTerminator());
        if (any_of(predecessors(Loop.getHeader()), [&](const BasicBlock *Latch) {
              return Loop.contains(Latch) && !Dominators.dominates(Block, Latch);
            }))
          addBranches(*Block, Loop.getHeader());
      }
    // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile
    for (size_t Next = 0; Next < Found.size(); ++Next) {
      const Instruction &I = *Found[Next];
      if (!I.isTerminator() && !isRepeatable(I))
        return true;
      for (const Value *Operand : I.operand_values())
        add(Operand);
      if (isa<PHINode>(I))
        addChoice(*I.getParent());
    }
    Harmless.insert_range(Found);
    // LLVM moves an exit that never changes in front of its loop.
    return !HasExit;
  }

private:
  void add(const Value *V) {
    if (const auto *I = dyn_cast<Instruction>(V); I && !Harmless.contains(I))
      Found.insert(I);
  }

  /// The branches that decide from where a block is entered. One back edge leaves no choice.
  void addChoice(const BasicBlock &Join) {
    const auto Back = count_if(predecessors(&Join),
                               [&](const BasicBlock *From) { return Dominators.dominates(&Join, From); });
    const DomTreeNode *Node = Dominators.getNode(&Join);
    if (Node && (Back > 1 || pred_size(&Join) - Back > 1))
      addBranches(Join, Node->getIDom()->getBlock());
  }

  /// Those on the ways from `Start` to `End`.
  void addBranches(const BasicBlock &End, const BasicBlock *Start) {
    SmallSetVector<const BasicBlock *, 16> Way;
    Way.insert(&End);
    for (size_t Next = 0; Next < Way.size(); ++Next)
      if (Way[Next] != Start)
        Way.insert_range(predecessors(Way[Next]));
    for (const BasicBlock *Block : drop_begin(Way))
      if (none_of(successors(Block), leadsToFailure))
        add(Block->getTerminator());
  }

  DominatorTree Dominators;
  SetVector<const Instruction *> Found;
  DenseSet<const Instruction *> Harmless;
};
} // namespace

static bool listens(const Cycle &Loop) {
  return any_of(Loop.blocks(), [](const BasicBlock *Block) {
    return any_of(*Block,
                  [](const Instruction &I) { return (I.isAtomic() || I.isVolatile()) && !I.use_empty(); });
  });
}

SmallVector<BasicBlock *> swayedLoops(Function &F, Swayed Which) {
  if (callsTo(F, Marker::fail).empty())
    return {};
  CycleInfo Loops;
  Loops.compute(F);
  Causes Exits(F);
  SmallVector<BasicBlock *> Headers;
  for (const Cycle *Outermost : Loops.toplevel_cycles())
    for (const Cycle *Loop : depth_first(Outermost))
      if ((Which == Swayed::All || listens(*Loop)) && Exits.reachOthers(*Loop))
        Headers.push_back(Loop->getHeader());
  return Headers;
}

void giveUpIf(Value *Rare, Instruction &Before) {
  MDNode *Unlikely = MDBuilder(Before.getContext()).createUnlikelyBranchWeights();
  IRBuilder<> Builder(SplitBlockAndInsertIfThen(Rare, Before.getIterator(), /*Unreachable=*/false, Unlikely));
  Value *Failed = Builder.CreateIsNotNull(createMarker(Builder, Marker::has_failed, Builder.getInt32Ty()));
  Builder.SetInsertPoint(
      SplitBlockAndInsertIfThen(Failed, Builder.GetInsertPoint(), /*Unreachable=*/true, Unlikely));
  createMarker(Builder, Marker::fail, Builder.getVoidTy(),
               {Builder.getInt32(abi::no_site), Builder.getInt64(0), Builder.getInt64(0)});
}

void pollLoops(Function &F, Swayed Which) {
  SmallVector<AllocaInst *> Counters;
  for (BasicBlock *Header : swayedLoops(F, Which)) {
    IRBuilder<> Builder(&F.getEntryBlock(), F.getEntryBlock().begin());
    AllocaInst *Counter = Counters.emplace_back(Builder.CreateAlloca(Builder.getInt32Ty()));
    Builder.CreateStore(Builder.getInt32(0), Counter);
    Instruction &First = *Header->getFirstInsertionPt();
    Builder.SetInsertPoint(&First);
    Value *Rounds = Builder.CreateAdd(Builder.CreateLoad(Builder.getInt32Ty(), Counter), Builder.getInt32(1));
    Builder.CreateStore(Rounds, Counter);
    giveUpIf(Builder.CreateIsNull(Builder.CreateAnd(Rounds, PollInterval - 1)), First);
  }
  if (Counters.empty())
    return;
  DominatorTree Dominators(F);
  PromoteMemToReg(Counters, Dominators);
}

} // namespace ox
