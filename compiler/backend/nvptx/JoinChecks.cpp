#include "backend/Checks.h"
#include "backend/Loops.h"
#include "backend/Objects.h"
#include "backend/nvptx/Lower.h"
#include "backend/nvptx/Views.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace ox {

namespace {

/// Checks of one block, whose conditions have all been moved in front of the first.
struct Group {
  SmallVector<CallInst *> Checks;
  Value *AllHold = nullptr;
};

/// Tests `Index + k < Size` for several constants k, of which only the extremes matter.
struct Family {
  Value *Test = nullptr, *Index = nullptr, *Size = nullptr;
  int64_t Low = 0, High = 0;
  bool MixesWidths = false;
};

class Hoister {
public:
  explicit Hoister(const Kernel *K) : K(K) {}

  /// Moves what `V` is computed from in front of `First`, if nothing in it depends on a check having passed
  /// but loads from input slices.
  bool hoist(Value *V, Instruction &First);
  /// Makes each of those loads test its own index.
  void guardLoads();

private:
  std::optional<ViewAddress> elementRead(Instruction &I) const;

  const Kernel *K;
  SmallVector<std::pair<Instruction *, ViewAddress>, 0> Early;
};

} // namespace

std::optional<ViewAddress> Hoister::elementRead(Instruction &I) const {
  auto *Load = dyn_cast<LoadInst>(&I);
  std::optional<ViewAddress> Element =
      K && Load && Load->isSimple() ? viewAddressOf(Load->getPointerOperand(), *K) : std::nullopt;
  if (Element && Element->View->Rank == 1 && Element->View->isInput() &&
      Element->Within + I.getDataLayout().getTypeStoreSize(I.getType()) <= Element->View->ElementSize)
    return Element;
  return std::nullopt;
}

bool Hoister::hoist(Value *V, Instruction &First) {
  constexpr unsigned MostMoved = 32;
  SmallSetVector<Instruction *, 8> Moved;
  auto Visit = [&](Value *Operand) {
    auto *I = dyn_cast<Instruction>(Operand);
    if (I && I->getParent() == First.getParent() && First.comesBefore(I))
      Moved.insert(I);
  };
  Visit(V);
  decltype(Early) Loads;
  for (size_t Next = 0; Next < Moved.size(); ++Next) {
    Instruction *I = Moved[Next];
    if (Next == MostMoved)
      return false;
    if (!isSafeToSpeculativelyExecute(I) ||
        (I->mayReadFromMemory() && !I->hasMetadata(LLVMContext::MD_invariant_load))) {
      std::optional<ViewAddress> Element = elementRead(*I);
      if (!Element)
        return false;
      Loads.emplace_back(I, std::move(*Element));
    }
    for_each(I->operands(), Visit);
  }
  append_range(Early, Loads);
  auto InOrder = Moved.takeVector();
  sort(InOrder, [](const Instruction *A, const Instruction *B) { return A->comesBefore(B); });
  for (Instruction *I : InOrder) {
    I->dropUBImplyingAttrsAndMetadata({LLVMContext::MD_invariant_load});
    if (!Loads.empty())
      I->dropPoisonGeneratingAnnotations();
    I->moveBefore(First.getIterator());
  }
  return true;
}

/// Such a load can be out of bounds only if a check that it has passed by fails, so that nothing uses it.
void Hoister::guardLoads() {
  SmallVector<Value *> Guards;
  for (const auto &[Load, Element] : Early) {
    IRBuilder<> Builder(Load);
    Value *Index = Builder.getInt64(Element.Index.Constant);
    for (const auto &[Term, Factor] : Element.Index.Terms)
      Index = Builder.CreateAdd(Builder.CreateMul(Term, Builder.getInt64(Factor)), Index);
    Value *Extent =
        createFixedLoad(Builder, Builder.getInt32Ty(), Element.Base->getPointerOperand(), sizeof(abi::u64));
    Guards.push_back(Builder.CreateICmpULT(Index, Builder.CreateZExt(Extent, Index->getType())));
    Value *Bytes = Builder.CreateMul(Index, Builder.getInt64(Element.View->ElementSize));
    Load->setOperand(
        0, Builder.CreatePtrAdd(Element.Base, Builder.CreateAdd(Bytes, Builder.getInt64(Element.Within))));
  }
  for (const auto &[Load, InBounds] : zip(make_first_range(Early), Guards)) {
    BasicBlock *Before = Load->getParent();
    Instruction *Inside = SplitBlockAndInsertIfThen(InBounds, Load->getIterator(), /*Unreachable=*/false);
    PHINode *Loaded = IRBuilder<>(Load).CreatePHI(Load->getType(), 2);
    Load->replaceAllUsesWith(Loaded);
    Load->moveBefore(Inside->getIterator());
    Loaded->addIncoming(Load, Inside->getParent());
    Loaded->addIncoming(Constant::getNullValue(Load->getType()), Before);
  }
}

/// Whether the failing path can have its own copy of the instruction.
static bool canRepeat(const Instruction &I) {
  if (const auto *Call = dyn_cast<CallInst>(&I))
    return !Call->isConvergent() && (!Call->mayHaveSideEffects() || isAssumeLikeIntrinsic(Call));
  return !I.isAtomic() && !I.isVolatile();
}

static void collectGroups(BasicBlock &Block, Hoister &Mover, std::vector<Group> &Groups) {
  bool Open = false;
  for (Instruction *I : to_vector(make_pointer_range(Block))) {
    if (markerOf(I) != Marker::check) {
      Open &= canRepeat(*I);
      continue;
    }
    if (!Open || !Mover.hoist(I->getOperand(0), *Groups.back().Checks.front()))
      Groups.emplace_back();
    Groups.back().Checks.push_back(cast<CallInst>(I));
    Open = true;
  }
}

static void addTest(Value *Test, SmallVectorImpl<Family> &Families, ScalarEvolution &Evolution) {
  constexpr int64_t Farthest = 1 << 20;
  Value *Index = nullptr, *Size = nullptr;
  if (!match(Test, m_c_SpecificICmp(CmpInst::ICMP_ULT, m_Value(Index), m_Value(Size))) ||
      !(Index->getType()->isIntegerTy(32) || Index->getType()->isIntegerTy(64)) ||
      // Otherwise indices could wrap around and still all be in range.
      !Evolution.isKnownNonNegative(Evolution.getSCEV(Size))) {
    Families.push_back({Test});
    return;
  }
  for (Family &Known : Families) {
    if (!Known.Size)
      continue;
    const bool Mixed = Known.MixesWidths || Known.Size->getType() != Size->getType();
    auto Of = [&](Value *V) {
      return Evolution.getNoopOrZeroExtend(Evolution.getSCEV(V),
                                           Mixed ? Type::getInt64Ty(V->getContext()) : V->getType());
    };
    if (Of(Known.Size) != Of(Size))
      continue;
    const auto Distance = Evolution.computeConstantDifference(Of(Index), Of(Known.Index));
    if (Distance && Distance->abs().ult(Farthest)) {
      Known.MixesWidths = Mixed;
      Known.Low = std::min(Known.Low, Distance->getSExtValue());
      Known.High = std::max(Known.High, Distance->getSExtValue());
      return;
    }
  }
  Families.push_back({Test, Index, Size});
}

static Value *createJointTest(ArrayRef<CallInst *> Checks, ScalarEvolution &Evolution) {
  SmallVector<Family> Families;
  for (const CallInst *Check : Checks)
    addTest(Check->getArgOperand(0), Families, Evolution);

  // In order and without a plain `and`: a later test may be poison where an earlier one fails.
  IRBuilder<> Builder(Checks.front());
  Value *All = Builder.getTrue();
  for (const Family &Tests : Families) {
    Value *Holds = Tests.Test;
    if (Tests.Low != Tests.High) {
      Type *Width = Tests.MixesWidths ? Builder.getInt64Ty() : Tests.Index->getType();
      auto At = [&](int64_t Offset) {
        return Builder.CreateAdd(Builder.CreateZExt(Tests.Index, Width),
                                 ConstantInt::getSigned(Width, Offset));
      };
      Value *Starts = Builder.CreateIsNotNeg(At(Tests.Low));
      Holds = Builder.CreateAnd(Starts,
                                Builder.CreateICmpULT(At(Tests.High), Builder.CreateZExt(Tests.Size, Width)));
    }
    All = Builder.CreateLogicalAnd(All, Holds);
  }
  return All;
}

/// If any check of the group fails, a copy of the code between them runs up to that one, so a failure has
/// the same effects as before. The copy never rejoins, and the optimiser reduces it to its checks and stores.
static void splitUp(const Group &Joined) {
  CallInst *First = Joined.Checks.front(), *Last = Joined.Checks.back();
  IRBuilder<> Cold(SplitBlockAndInsertIfElse(Joined.AllHold, First->getIterator(), /*Unreachable=*/true,
                                             MDBuilder(First->getContext()).createLikelyBranchWeights()));
  ValueToValueMapTy Copies;
  for (Instruction &I : make_range(First->getIterator(), std::next(Last->getIterator()))) {
    Instruction *Copy = I.clone();
    Copy->insertBefore(Cold.GetInsertPoint());
    RemapInstruction(Copy, Copies, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
    Copies[&I] = Copy;
  }
  cast<CallInst>(Copies[Last])->setArgOperand(0, Cold.getFalse());
  for (CallInst *Check : Joined.Checks)
    Check->eraseFromParent();
}

void joinChecks(Function &F, const Kernel *K) {
  Hoister Mover(K);
  std::vector<Group> Groups;
  for (BasicBlock &Block : F)
    collectGroups(Block, Mover, Groups);
  erase_if(Groups, [](const Group &G) { return G.Checks.size() == 1; });
  {
    LoopAnalyses Analyses(F);
    for (Group &Joined : Groups)
      Joined.AllHold = createJointTest(Joined.Checks, Analyses.Evolution);
  }
  for_each(Groups, splitUp);
  Mover.guardLoads();
  for (CallInst *Check : callsTo(F, Marker::check))
    checkToBranch(*Check);
}

} // namespace ox
