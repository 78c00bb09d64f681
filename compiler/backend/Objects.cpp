#include "backend/Objects.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace ox {

void markInvariant(LoadInst &Load) {
  Load.setMetadata(LLVMContext::MD_invariant_load, MDNode::get(Load.getContext(), {}));
}

LoadInst *createFixedLoad(IRBuilderBase &Builder, Type *Loaded, Value *Base, uint64_t Offset) {
  LoadInst *Load = Builder.CreateLoad(Loaded, Builder.CreateInBoundsPtrAdd(Base, Builder.getInt64(Offset)));
  markInvariant(*Load);
  return Load;
}

SmallVector<const Value *> objectsOf(const Value *Pointer) {
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(Pointer, Objects, nullptr, /*MaxLookup=*/0);
  return Objects;
}

bool isRepeatable(const Instruction &I) {
  auto NeverChanges = [&](const Value *Object) {
    const auto *Table = dyn_cast<GlobalVariable>(Object);
    return Table ? Table->isConstant() : Object == I.getFunction()->getArg(0);
  };
  if (const auto *Load = dyn_cast<LoadInst>(&I))
    return Load->isSimple() && (Load->hasMetadata(LLVMContext::MD_invariant_load) ||
                                all_of(objectsOf(Load->getPointerOperand()), NeverChanges));
  if (isa<FreezeInst>(I))
    return !isa<UndefValue>(I.getOperand(0));
  return !I.mayReadFromMemory() && !I.mayHaveSideEffects();
}

const Region *regionOf(const Value *Object, const Kernel &K) {
  if (markerOf(Object) != Marker::region_base)
    return nullptr;
  return &K.Regions[constantArgument(*cast<CallInst>(Object), 0)];
}

} // namespace ox
