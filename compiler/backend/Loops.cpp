#include "backend/Loops.h"
#include "backend/Checks.h"
#include "backend/Objects.h"
#include "core/Math.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace ox {

LoopAnalyses::LoopAnalyses(Function &F)
    : LibraryTable(F.getParent()->getTargetTriple()), Library(LibraryTable), Assumptions(F), Dominators(F),
      Loops(Dominators), Evolution(F, Library, Assumptions, Dominators, Loops) {}

MDNode *withLoopFlag(LLVMContext &Context, MDNode *Old, StringRef Flag) {
  return makePostTransformationMetadata(Context, Old, {"llvm.loop.unroll."},
                                        {MDNode::get(Context, MDString::get(Context, Flag))});
}

/// A rough count of machine instructions.
static uint64_t costOf(const Instruction &I) {
  constexpr uint64_t MathCall = 40, Division = 12;
  if (isa<PHINode, CastInst, GetElementPtrInst, BranchInst>(I) || I.isLifetimeStartOrEnd())
    return 0;
  if (I.isIntDivRem() || I.getOpcode() == Instruction::FDiv)
    return Division;
  const auto *Call = dyn_cast<CallInst>(&I);
  if (!Call || !Call->getCalledFunction())
    return 1;
  return isMathFunction(*Call->getCalledFunction()) ||
                 is_contained(
                     {Intrinsic::sin, Intrinsic::cos, Intrinsic::tan, Intrinsic::pow, Intrinsic::log},
                     Call->getIntrinsicID())
             ? MathCall
             : 1;
}

static bool hasPragma(const Loop &L) { return hasUnrollTransformation(&L) != TM_Unspecified; }

static uint64_t copiesAskedFor(const Loop &L, uint64_t Trips) {
  const uint64_t Count = getOptionalIntLoopAttribute(&L, "llvm.loop.unroll.count").value_or(0);
  return Count != 0 && (Trips == 0 || Count < Trips) ? Count : Trips;
}

/// Whether the loop chooses between two pointers into a local array that both come from its last such choice.
/// Unrolled, it would be a chain whose ways double with each trip; see check/Choices.h.
static bool repeatsChoice(const Loop &L) {
  const auto FeedsBothArms = [&](const Instruction &Choice) {
    if (!isa<SelectInst>(Choice) || !Choice.getType()->isPointerTy() ||
        none_of(objectsOf(&Choice), IsaPred<AllocaInst>))
      return false;
    SmallSetVector<const Value *, 8> Derived;
    Derived.insert(&Choice);
    for (unsigned I = 0; I < Derived.size(); ++I)
      for (const User *By : Derived[I]->users())
        if (isa<GetElementPtrInst, PHINode, SelectInst>(By) && L.contains(cast<Instruction>(By)))
          Derived.insert(By);
    return Derived.contains(Choice.getOperand(1)) && Derived.contains(Choice.getOperand(2));
  };
  return any_of(L.blocks(), [&](const BasicBlock *Block) { return any_of(*Block, FeedsBothArms); });
}

namespace {
class FullUnrolling {
public:
  FullUnrolling(LoopAnalyses &Analyses, unsigned Budget, unsigned MostUnrolled)
      : Analyses(Analyses), Budget(Budget), MostUnrolled(MostUnrolled) {}

  struct Body {
    uint64_t Cost = 0;
    bool KeepsLoop = false;
  };

  /// Decides for a loop and those in it, and returns what is left of them.
  Body visit(Loop &L) {
    Body Result;
    for (Loop *Inner : L) {
      const Body Nested = visit(*Inner);
      Result.Cost += Nested.Cost;
      Result.KeepsLoop |= Nested.KeepsLoop;
    }
    for (const BasicBlock *Block : L.blocks())
      if (Analyses.Loops.getLoopFor(Block) == &L)
        for (const Instruction &I : *Block)
          Result.Cost += costOf(I);

    constexpr uint64_t ArrayBonus = 8;
    const uint64_t Trips = tripCount(L), Unrolled = Trips * std::max<uint64_t>(Result.Cost, 1);
    if ((hasPragma(L) && copiesAskedFor(L, Trips) * std::max<uint64_t>(Result.Cost, 1) > MostUnrolled) ||
        repeatsChoice(L))
      L.setLoopID(withLoopFlag(L.getHeader()->getContext(), L.getLoopID(), "llvm.loop.unroll.disable"));
    const uint64_t Limit = indexesOwnArray(L) ? Budget * ArrayBonus : Result.KeepsLoop ? 0 : Budget;
    if (Trips == 0 || hasUnrollTransformation(&L) == TM_SuppressedByUser ||
        (!hasPragma(L) && Unrolled > Limit))
      return {Result.Cost, true};
    if (!hasPragma(L))
      L.setLoopID(withLoopFlag(L.getHeader()->getContext(), L.getLoopID(), "llvm.loop.unroll.full"));
    return {Unrolled, Result.KeepsLoop};
  }

private:
  /// As written, so without the bound that a check of an index sets. Zero if it is not constant.
  unsigned tripCount(const Loop &L) const {
    SmallVector<BasicBlock *> Exiting;
    L.getExitingBlocks(Exiting);
    for (const BasicBlock *Block : Exiting)
      if (none_of(successors(Block), leadsToFailure))
        if (const unsigned Count = Analyses.Evolution.getSmallConstantTripCount(&L, Block))
          return Count;
    return 0;
  }

  bool indexesOwnArray(const Loop &L) const {
    auto Steps = [&](const SCEV *S) {
      return isa<SCEVAddRecExpr>(S) && cast<SCEVAddRecExpr>(S)->getLoop() == &L;
    };
    for (BasicBlock *Block : L.blocks())
      for (Instruction &I : *Block)
        if (Value *Address = getLoadStorePointerOperand(&I))
          if (any_of(objectsOf(Address), IsaPred<AllocaInst>) &&
              SCEVExprContains(Analyses.Evolution.getSCEV(Address), Steps))
            return true;
    return false;
  }

  LoopAnalyses &Analyses;
  unsigned Budget, MostUnrolled;
};
} // namespace

void requestFullUnrolling(Function &F, unsigned Budget, unsigned MostUnrolled) {
  LoopAnalyses Analyses(F);
  for (Loop *L : Analyses.Loops)
    FullUnrolling(Analyses, Budget, MostUnrolled).visit(*L);
}

void keepLongLoops(Function &F, unsigned MostTrips) {
  LoopAnalyses Analyses(F);
  for (Loop *L : Analyses.Loops.getLoopsInPreorder())
    // The header of a loop that tests before its body runs once more than that.
    if (Analyses.Evolution.getSmallConstantMaxTripCount(L) > MostTrips + !L->isRotatedForm())
      L->setLoopID(withLoopFlag(F.getContext(), L->getLoopID(), "llvm.loop.unroll.disable"));
}

const SCEV *cheapBackEdgeCount(const Loop &L, ScalarEvolution &Evolution) {
  const BasicBlock *Latch = L.getLoopLatch();
  if (!Latch || !L.isLoopExiting(Latch))
    return nullptr;
  const SCEV *Count = Evolution.getExitCount(&L, Latch);
  auto Divides = [](const SCEV *S) {
    return isa<SCEVUDivExpr>(S) && !isa<SCEVConstant>(cast<SCEVUDivExpr>(S)->getRHS());
  };
  return isa<SCEVCouldNotCompute>(Count) || SCEVExprContains(Count, Divides) ? nullptr : Count;
}

bool isConvergent(const Loop &L) {
  for (const BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block)
      if (const auto *Call = dyn_cast<CallInst>(&I); Call && Call->isConvergent())
        return true;
  return false;
}

bool isShort(const Loop &L) {
  constexpr uint64_t LongestBody = 64;
  uint64_t Cost = 0;
  for (const BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block)
      Cost += costOf(I);
  return L.isInnermost() && Cost <= LongestBody && !isConvergent(L) &&
         !(hasUnrollTransformation(&L) & TM_Disable);
}

void requestRuntimeUnrolling(Function &F) {
  LoopAnalyses Analyses(F);
  LLVMContext &Context = F.getContext();
  for (Loop *L : Analyses.Loops.getLoopsInPreorder()) {
    if (!isShort(*L) || hasPragma(*L) || !L->getExitingBlock() || !cheapBackEdgeCount(*L, Analyses.Evolution))
      continue;
    // Without a follow-up the result would be marked as done, and ptxas would not unroll it further.
    MDNode *FollowUp = MDNode::get(Context, {MDString::get(Context, "llvm.loop.unroll.followup_unrolled"),
                                             MDNode::get(Context, MDString::get(Context, "ox.unrolled"))});
    L->setLoopID(makePostTransformationMetadata(Context, L->getLoopID(), {}, {FollowUp}));
    // A loop of unknown length pays for a longer body with a longer remainder.
    const bool HasNoRest = Analyses.Evolution.getSmallConstantTripMultiple(L) % 16 == 0;
    addStringMetadataToLoop(L, "llvm.loop.unroll.count", HasNoRest ? 16 : 4);
  }
}

} // namespace ox
