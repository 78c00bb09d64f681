#include "backend/Atomics.h"
#include "backend/Objects.h"
#include "backend/shader/Stages.h"
#include "core/Location.h"
#include "llvm/Demangle/Demangle.h"

using namespace llvm;

namespace ox::shader {

static std::string cudaFeatureOf(const CallInst &Call) {
  if (markerOf(&Call) == Marker::needs)
    return quotedNeed(Call);
  if (Call.isInlineAsm())
    return "inline PTX";
  if (const Function *Callee = externalCallee(Call))
    return "the CUDA function '" + demangle(Callee->getName()) + "'";
  if (markerOf(&Call) == Marker::cooperative_status)
    return "a grid-wide barrier";
  return Call.getCalledOperand()->getName() == "printf" ? "printf" : "";
}

static const DILocation *lineOf(const Instruction &I) {
  const DILocation *Own = userFrame(I.getDebugLoc());
  return Own && Own->getLine() != 0 ? Own : nullptr;
}

void Job::refuse(const Instruction &At, const Twine &What, Diag Which) {
  const DILocation *Own = lineOf(At);
  if (Own ? RefusedLines.insert({Own->getFile(), Own->getLine()}).second : !Failed)
    Diags.report(Own ? At.getDebugLoc().get() : K.Location,
                 {Which, What.str(), Out.Target.name(), Out.Target.name().lower()});
  Failed = true;
}

void refuseCudaFeatures(Job &J) {
  for (const CallInst *Call : allOf<CallInst>(J.F))
    if (const std::string Feature = cudaFeatureOf(*Call); !Feature.empty())
      J.refuse(*Call, Feature);
}

/// Doubles that are only copied are pairs of words.
static bool computesWithDouble(const Instruction &I) {
  auto IsDouble = [](const Value *V) { return V->getType()->getScalarType()->isDoubleTy(); };
  return (isa<BinaryOperator, UnaryOperator, CmpInst, CastInst, CallInst>(I) && !isa<BitCastInst>(I)) &&
         (IsDouble(&I) || any_of(I.operand_values(), IsDouble));
}

static bool isPassedAddress(const Value *Object, const Function &F) {
  const auto *Cast = dyn_cast<IntToPtrInst>(Object);
  const auto *Load = dyn_cast<LoadInst>(Cast ? Cast->getOperand(0) : Object);
  return Load && is_contained(objectsOf(Load->getPointerOperand()), F.getArg(0));
}

static void checkAtomic(Job &J, Instruction &I) {
  const Value *Address = atomicAddress(I);
  const auto Objects = Address ? objectsOf(Address) : SmallVector<const Value *>();
  if (Address && all_of(Objects, IsaPred<AllocaInst>))
    return;
  if (J.Out.Target.isWgsl() && isStrongerThanMonotonic(orderingOf(I)))
    return J.refuse(I, Address ? "an atomic operation that is not relaxed" : "a fence");
  if (!Address || I.getDataLayout().getTypeSizeInBits(atomicType(I)) <= 32)
    return;
  if (J.Out.Target.isWgsl())
    J.refuse(I, "an atomic operation on 64 bits");
  else if (!all_of(Objects, [&](const Value *Object) {
             const Region *View = regionOf(Object, J.K);
             return View && View->Where == Region::Space::Global;
           }))
    J.refuse(I, "an atomic operation on 64 bits of shared memory");
}

void refuseOperations(Job &J) {
  // An instruction that was moved has lost its line, and is named only if no other is.
  SmallVector<Instruction *> Placed, Moved;
  for (Instruction &I : instructions(J.F))
    (lineOf(I) ? Placed : Moved).push_back(&I);
  for (Instruction *I : concat<Instruction *>(Placed, Moved)) {
    if (J.Out.Target.isWgsl() && computesWithDouble(*I))
      J.refuse(*I, "arithmetic in 'double'", Diag::TargetLacksDouble);
    if (I->isAtomic())
      checkAtomic(J, *I);
    SmallVector<const Value *, 2> Addresses{I->isAtomic() ? atomicAddress(*I)
                                                          : getLoadStorePointerOperand(I)};
    if (const auto *Copy = dyn_cast<MemIntrinsic>(I))
      Addresses = {Copy->getRawDest(), isa<MemTransferInst>(Copy) ? Copy->getArgOperand(1) : nullptr};
    for (const Value *Address : Addresses)
      if (Address && any_of(objectsOf(Address), [&](const Value *V) { return isPassedAddress(V, J.F); }))
        J.refuse(*I, "memory behind a pointer that the host passes");
  }
}

} // namespace ox::shader
