// The producer warps run a slice of the kernel: what the library does in `as_producer`, and all that decides
// whether that happens and with which operands.
#include "backend/Checks.h"
#include "backend/Coordinates.h"
#include "backend/Objects.h"
#include "backend/Prepare.h"
#include "backend/nvptx/Lower.h"
#include "backend/nvptx/Roles.h"
#include "core/Location.h"
#include "llvm/Analysis/CaptureTracking.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ox {

static bool isProduction(const Instruction &I) { return isInLibraryCall(I, "as_producer"); }

static bool isPrefetch(const Instruction &I) {
  return !ptxOf(I).empty() && isInLibraryCall(I, "prefetch_if_able");
}

static const Value *sourceOf(const Instruction &I) {
  const auto *Copy = dyn_cast<MemTransferInst>(&I);
  return Copy ? Copy->getRawSource() : isa<LoadInst>(I) ? I.getOperand(0) : nullptr;
}

static const Value *targetOf(const Instruction &I) {
  const auto *Fill = dyn_cast<MemIntrinsic>(&I);
  return Fill ? Fill->getRawDest() : isa<StoreInst>(I) ? I.getOperand(1) : nullptr;
}

namespace {

/// What instructions depend on, through operands, variables and branches.
class Slice {
public:
  explicit Slice(Function &F) : PostDominators(F) {
    for (BasicBlock &Block : F) {
      for (BasicBlock *Next : successors(&Block))
        for (; Next && Next != join(Block); Next = join(*Next))
          Deciders[Next].push_back(Block.getTerminator());
      for (Instruction &I : Block)
        if (const Value *Target = targetOf(I))
          for (const Value *Object : objectsOf(Target))
            if (isa<AllocaInst>(Object))
              Writers[Object].push_back(&I);
    }
  }

  /// Where all ways from the block meet, or null.
  BasicBlock *join(const BasicBlock &Block) const { return PostDominators[&Block]->getIDom()->getBlock(); }

  bool contains(Instruction *I) const { return Members.contains(I); }
  bool reaches(const BasicBlock *Block) const {
    return all_of(Deciders.lookup(Block), [&](Instruction *Branch) { return contains(Branch); });
  }

  /// Adds it with all that it depends on, or nothing if any of those is barred.
  bool add(Instruction *First, function_ref<bool(const Instruction &)> IsBarred) {
    const size_t Before = Members.size();
    Members.insert(First);
    for (size_t Next = Before; Next < Members.size(); ++Next) {
      if (IsBarred(*Members[Next])) {
        while (Members.size() > Before)
          Members.pop_back();
        return false;
      }
      addInputs(*Members[Next]);
    }
    return true;
  }

private:
  void addInputs(Instruction &I) {
    for (Value *Operand : I.operand_values())
      if (auto *Input = dyn_cast<Instruction>(Operand))
        Members.insert(Input);
    Members.insert_range(Deciders.lookup(I.getParent()));
    if (const auto *Phi = dyn_cast<PHINode>(&I))
      for (BasicBlock *From : Phi->blocks())
        Members.insert(From->getTerminator());
    if (const Value *Source = sourceOf(I))
      for (const Value *Object : objectsOf(Source))
        Members.insert_range(Writers.lookup(Object));
  }

  PostDominatorTree PostDominators;
  DenseMap<const BasicBlock *, SmallVector<Instruction *, 2>> Deciders;
  DenseMap<const Value *, SmallVector<Instruction *>> Writers;
  SetVector<Instruction *> Members;
};

} // namespace

using VariableSet = SmallPtrSet<const Value *, 32>;

/// Those whose every access can be found.
static VariableSet plainVariables(Function &F) {
  VariableSet Found;
  for (const AllocaInst *Variable : allOf<AllocaInst>(F))
    if (!PointerMayBeCaptured(Variable, /*ReturnCaptures=*/true, /*MaxUsesToExplore=*/UINT32_MAX))
      Found.insert(Variable);
  return Found;
}

/// Whether a producer could get another result from it than the consumers do, or would repeat their effect.
static bool needsConsumer(const Instruction &I, const Kernel &K, const VariableSet &Variables) {
  if (isProduction(I) || isPrefetch(I) || markerOf(&I) == Marker::check || markerOf(&I) == Marker::fail)
    return false;
  if (sourceOf(I) || targetOf(I)) {
    const auto IsVariable = [&](const Value *Object) { return Variables.contains(Object); };
    const auto IsFixed = [&](const Value *Object) {
      const Region *Memory = regionOf(Object, K);
      return Memory ? Memory->isInput() : isa<Argument, GlobalVariable>(Object) || IsVariable(Object);
    };
    return (sourceOf(I) && !all_of(objectsOf(sourceOf(I)), IsFixed)) ||
           (targetOf(I) && !all_of(objectsOf(targetOf(I)), IsVariable));
  }
  // Either copy of a product might be fused with a sum and the other not.
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  const bool MayFuse =
      I.getOpcode() == Instruction::FMul || (Call && Call->getIntrinsicID() == Intrinsic::fmuladd);
  return MayFuse || I.mayReadOrWriteMemory() || isThreadCoordinate(&I) ||
         (markerOf(&I) == Marker::tile_warp && !isInLibraryCall(I, "prefetch_if_able"));
}

static void removeAllBut(const Slice &Kept, Function &F) {
  SmallVector<std::pair<Instruction *, BasicBlock *>> Shortcuts;
  for (Instruction *I : allOf<Instruction>(F)) {
    if (Kept.contains(I) || isa<AllocaInst>(I))
      continue;
    if (!I->isTerminator())
      replaceAndErase(*I, I->getType()->isVoidTy() ? nullptr : PoisonValue::get(I->getType()));
    else if (I->getNumSuccessors() > 1)
      Shortcuts.emplace_back(I, Kept.join(*I->getParent()));
  }
  // No phi is left on either side: it would have kept the branches that lead to it.
  for (const auto &[Branch, Join] : Shortcuts)
    ReplaceInstWithInst(Branch, BranchInst::Create(Join));
  removeUnreachableBlocks(F);
}

std::optional<DenseSet<uint64_t>> sliceProducer(Function &F, const Kernel &K) {
  branchesToChecks(F);
  const VariableSet Variables = plainVariables(F);
  Slice Kept(F);
  const auto Add = [&](Instruction *I) {
    return Kept.add(I, [&](const Instruction &Each) { return needsConsumer(Each, K, Variables); });
  };
  for (Instruction *I : allOf<Instruction>(F)) {
    const bool Ends = markerOf(I) == Marker::fail || (I->isTerminator() && !Kept.join(*I->getParent()));
    if ((Ends || (I->mayHaveSideEffects() && isProduction(*I))) && !Add(I))
      return std::nullopt;
  }
  for (Instruction *I : allOf<Instruction>(F))
    if (isPrefetch(*I) && Kept.reaches(I->getParent()))
      Add(I);
  // A check that guards something in the slice depends on no more than that does. When one of the others
  // fails, the consumers tell the producers to stop.
  SmallVector<CallInst *> Open = callsTo(F, Marker::check);
  for (size_t Before = 0; std::exchange(Before, Open.size()) != Open.size();)
    erase_if(Open, [&](CallInst *Check) { return Kept.reaches(Check->getParent()) && Add(Check); });
  DenseSet<uint64_t> Mirrored;
  for (const CallInst *Check : callsTo(F, Marker::check))
    Mirrored.insert(constantArgument(*Check, 1));
  for (const CallInst *Check : Open)
    Mirrored.erase(constantArgument(*Check, 1));
  removeAllBut(Kept, F);
  return Mirrored;
}

bool followsOnePath(Function &F) {
  const auto IsTileNumber = [](const Instruction &I) {
    return markerOf(&I) == Marker::coordinate && !isThreadCoordinate(&I);
  };
  Slice Path(F);
  return all_of(allOf<Instruction>(F), [&](Instruction *I) {
    // Masks inside `as_producer` may differ, but not whether its votes are reached.
    const bool Matters = isProduction(*I) ? markerOf(I) == Marker::ballot
                                          : markerOf(I) == Marker::check || markerOf(I) == Marker::fail;
    return !Matters || Path.add(I, IsTileNumber);
  });
}

} // namespace ox
