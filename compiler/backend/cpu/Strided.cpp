#include "backend/cpu/Strided.h"
#include "backend/Coordinates.h"
#include "backend/Loops.h"
#include "backend/Objects.h"
#include "backend/Prepare.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace ox {

namespace {
/// `if (Guard) do { ... } while ((Index += Step) < End)`, where `Index` starts at `Shared + Own`.
struct StridedLoop {
  BranchInst *Guard;
  PHINode *Index;
  const SCEV *Shared, *Own, *Step;
  Value *End;
};
} // namespace

static bool canAlwaysRun(const BasicBlock &Block) {
  return all_of(Block, [](const Instruction &I) {
    return I.isTerminator() || isa<PHINode>(I) || markerOf(&I) == Marker::region_base ||
           isSafeToSpeculativelyExecute(&I);
  });
}

/// Turns `zext(a + b)` into `zext(a) + zext(b)` if the sum is too small to wrap.
static const SCEV *widenTerms(const SCEV *S, ScalarEvolution &Evolution) {
  const auto *Sum = isa<SCEVZeroExtendExpr>(S) ? dyn_cast<SCEVAddExpr>(S->operands()[0]) : nullptr;
  if (!Sum)
    return S;
  const SCEV *Wide = Evolution.getZero(S->getType());
  for (const SCEV *Term : Sum->operands())
    Wide = Evolution.getAddExpr(Wide, Evolution.getZeroExtendExpr(Term, S->getType()));
  return Evolution.getUnsignedRangeMax(Wide).isIntN(Sum->getType()->getIntegerBitWidth()) ? Wide : S;
}

static std::optional<StridedLoop> recognize(const Loop &L, ScalarEvolution &Evolution,
                                            const Uniformity &Uniform) {
  BranchInst *Guard = L.getLoopGuardBranch();
  const ICmpInst *Test = L.getLatchCmpInst();
  if (!Guard || !Test || !L.isInnermost() || !L.getExitingBlock() ||
      Uniform.stopsBeforeJoin(Guard->getParent()) || !Uniform.isCommon(Guard->getParent()) ||
      !is_contained(Guard->successors(), L.getExitBlock()->getSingleSuccessor()) ||
      !canAlwaysRun(*L.getLoopPreheader()) || !canAlwaysRun(*L.getExitBlock()))
    return std::nullopt;

  const bool GoesOn = L.getLoopLatch()->getTerminator()->getSuccessor(0) == L.getHeader();
  CmpInst::Predicate Predicate = GoesOn ? Test->getPredicate() : Test->getInversePredicate();
  Value *Next = Test->getOperand(0), *End = Test->getOperand(1);
  if (L.isLoopInvariant(Next)) {
    std::swap(Next, End);
    Predicate = CmpInst::getSwappedPredicate(Predicate);
  }
  const auto Index = find_if(L.getHeader()->phis(), [&](const PHINode &Phi) {
    return Phi.getIncomingValueForBlock(L.getLoopLatch()) == Next;
  });
  if (Predicate != CmpInst::ICMP_ULT || !Next->getType()->isIntegerTy(64) || !L.isLoopInvariant(End) ||
      Index == L.getHeader()->phis().end())
    return std::nullopt;
  const auto *Line = dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(&*Index));
  if (!Line || Line->getLoop() != &L || !Line->isAffine())
    return std::nullopt;

  // Whatever the preheader computes counts as varying, since only some threads get there.
  const std::function<bool(const Value *)> Varies = [&](const Value *V) {
    const auto *I = dyn_cast<Instruction>(V);
    if (I && I->getParent() == L.getLoopPreheader() && isRepeatable(*I) && !isThreadCoordinate(I))
      return isa<PHINode>(I) || any_of(I->operand_values(), Varies);
    return I && Uniform.varies(I);
  };
  auto IsShared = [&](const SCEV *Whole) {
    return !SCEVExprContains(Whole, [&](const SCEV *Part) {
      return isa<SCEVAddRecExpr>(Part) ||
             (isa<SCEVUnknown>(Part) && Varies(cast<SCEVUnknown>(Part)->getValue()));
    });
  };
  const SCEV *Start = widenTerms(Line->getStart(), Evolution), *Shared = Evolution.getZero(Start->getType());
  if (isa<SCEVAddExpr>(Start))
    for (const SCEV *Term : make_filter_range(Start->operands(), IsShared))
      Shared = Evolution.getAddExpr(Shared, Term);
  const StridedLoop Found{
      Guard, &*Index, Shared, Evolution.getMinusSCEV(Start, Shared), Line->getStepRecurrence(Evolution), End};

  // Then nothing wraps, and the threads' numbers of rounds differ by little.
  auto IsSmall = [&](const SCEV *S) { return Evolution.getUnsignedRangeMax(S).isIntN(60); };
  const SCEVExpander Expander(Evolution, "");
  if (IsShared(Found.Own) || !IsShared(Found.Step) || Varies(End) || !IsSmall(Shared) ||
      !IsSmall(Found.Step) || !IsSmall(Evolution.getSCEV(End)) ||
      Evolution.getUnsignedRangeMax(Found.Own).uge(abi::max_block_threads) ||
      Evolution.getUnsignedRangeMin(Found.Step).isZero() || !Expander.isSafeToExpand(Line) ||
      !Evolution.isLoopEntryGuardedByCond(&L, CmpInst::ICMP_ULT, Line->getStart(), Evolution.getSCEV(End)))
    return std::nullopt;
  return Found;
}

static void align(Loop &L, const StridedLoop &Strided, ScalarEvolution &Evolution) {
  BasicBlock *Before = L.getLoopPreheader(), *Header = L.getHeader(), *Latch = L.getLoopLatch(),
             *Exit = L.getExitBlock();
  for (Instruction &I : *Before) {
    I.dropUBImplyingAttrsAndMetadata({LLVMContext::MD_invariant_load});
    I.dropPoisonGeneratingFlags();
  }
  SCEVExpander Expander(Evolution, "strided");
  auto Expand = [&](const SCEV *S) {
    return Expander.expandCodeFor(S, S->getType(), Before->getTerminator());
  };
  Value *Shared = Expand(Strided.Shared), *Own = Expand(Strided.Own), *Step = Expand(Strided.Step);
  Expander.clear();

  IRBuilder<> Builder(Strided.Guard);
  Value *Entered = Strided.Guard->getCondition();
  if (Strided.Guard->getSuccessor(0) != Before)
    Entered = Builder.CreateNot(Entered);
  BasicBlock *Body = Header->splitBasicBlock(Header->getFirstNonPHIIt(), "round");
  Latch = Latch == Header ? Body : Latch;
  BasicBlock *Again = Latch->splitBasicBlock(Latch->getTerminator(), "round.end");

  // A thread that skips a round keeps what it has.
  Builder.SetInsertPoint(Again, Again->begin());
  DenseMap<Value *, Value *> Kept;
  auto Keep = [&](PHINode &Old, Value *New) {
    PHINode *Either = Builder.CreatePHI(New->getType(), 2);
    Either->addIncoming(New, Latch);
    Either->addIncoming(&Old, Header);
    Old.setIncomingValueForBlock(Again, Either);
    return Kept[New] = Either;
  };
  for (PHINode &Phi : Header->phis())
    if (&Phi != Strided.Index)
      Keep(Phi, Phi.getIncomingValueForBlock(Again));
  auto NewPhi = [&](Value *Initial) {
    PHINode *Phi = IRBuilder<>(Header, Header->begin()).CreatePHI(Initial->getType(), 2);
    Phi->addIncoming(Initial, Before);
    Phi->addIncoming(Initial, Again);
    return Phi;
  };
  for (PHINode &Result : Exit->phis()) {
    Value *Last = Result.getIncomingValue(0), *Known = Kept.lookup(Last);
    Result.setIncomingValue(0, Known ? Known : Keep(*NewPhi(Constant::getNullValue(Last->getType())), Last));
  }

  PHINode *Round = NewPhi(Shared);
  Builder.SetInsertPoint(Again->getTerminator());
  Value *Next = Builder.CreateNUWAdd(Round, Step);
  Round->setIncomingValueForBlock(Again, Next);
  Builder.CreateCondBr(Builder.CreateICmpULT(Next, Strided.End), Header, Exit);
  Again->getTerminator()->eraseFromParent();

  Builder.SetInsertPoint(Header->getTerminator());
  Value *Index = Builder.CreateNUWAdd(Round, Own);
  replaceAndErase(*Strided.Index, Index);
  Builder.CreateCondBr(Builder.CreateLogicalAnd(Entered, Builder.CreateICmpULT(Index, Strided.End)), Body,
                       Again);
  Header->getTerminator()->eraseFromParent();

  BasicBlock *Guarding = Strided.Guard->getParent();
  Builder.SetInsertPoint(Exit->getTerminator());
  BasicBlock *Join = Exit->getSingleSuccessor();
  for (PHINode &Phi : Join->phis())
    Phi.setIncomingValueForBlock(Exit, Builder.CreateSelect(Entered, Phi.getIncomingValueForBlock(Exit),
                                                            Phi.getIncomingValueForBlock(Guarding)));
  Join->removePredecessor(Guarding);
  ReplaceInstWithInst(Strided.Guard, BranchInst::Create(Before));
}

BasicBlock *alignStridedLoop(Function &F, const Uniformity &Uniform) {
  LoopAnalyses Analyses(F);
  for (Loop *L : Analyses.Loops.getLoopsInPreorder())
    if (const std::optional<StridedLoop> Strided = recognize(*L, Analyses.Evolution, Uniform)) {
      formLCSSA(*L, Analyses.Dominators, &Analyses.Loops, &Analyses.Evolution);
      align(*L, *Strided, Analyses.Evolution);
      return L->getHeader();
    }
  return nullptr;
}

} // namespace ox
