#include "backend/Atomics.h"
#include "backend/Objects.h"
#include "backend/Prepare.h"
#include "backend/cpu/Rewrites.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;

namespace ox {

/// Exact. A half is moved into a float's fields and rescaled, which serves its subnormal numbers too.
static Value *toFloat(IRBuilder<> &Builder, Value *Short) {
  Type *Float = Builder.getFloatTy(), *Word = Builder.getInt32Ty();
  Value *Bits = Builder.CreateZExt(Builder.CreateBitCast(Short, Builder.getInt16Ty()), Word);
  if (Short->getType()->isBFloatTy())
    return Builder.CreateBitCast(Builder.CreateShl(Bits, 16), Float);
  Value *Size = Builder.CreateAnd(Bits, 0x7fff), *Moved = Builder.CreateShl(Size, 13);
  Value *Finite = Builder.CreateFMul(Builder.CreateBitCast(Moved, Float), ConstantFP::get(Float, 0x1p112));
  Value *Magnitude =
      Builder.CreateSelect(Builder.CreateICmpULT(Size, Builder.getInt32(0x7c00)),
                           Builder.CreateBitCast(Finite, Word), Builder.CreateOr(Moved, 0x7f800000));
  return Builder.CreateBitCast(
      Builder.CreateOr(Magnitude, Builder.CreateShl(Builder.CreateAnd(Bits, 0x8000), 16)), Float);
}

/// Rounds to nearest, ties to even. For sums, minima and maxima of `Short`s only: below the normal range
/// those are exact. A NaN becomes the one that the GPU gives.
static Value *fromFloat(IRBuilder<> &Builder, Value *Real, Type *Short) {
  Type *Word = Builder.getInt32Ty();
  const bool IsHalf = Short->isHalfTy();
  const unsigned Dropped = IsHalf ? 13 : 16;
  Value *Sign = Builder.CreateAnd(Builder.CreateLShr(Builder.CreateBitCast(Real, Word), 16), 0x8000);
  Value *Size = Builder.CreateUnaryIntrinsic(Intrinsic::fabs, Real);
  Value *Bits = Builder.CreateBitCast(
      IsHalf ? Builder.CreateFMul(Size, ConstantFP::get(Real->getType(), 0x1p-112)) : Size, Word);
  Value *Bias = Builder.CreateAdd(Builder.CreateAnd(Builder.CreateLShr(Bits, Dropped), 1),
                                  Builder.getInt32((1U << (Dropped - 1)) - 1));
  Value *Rounded = Builder.CreateBinaryIntrinsic(Intrinsic::umin,
                                                 Builder.CreateLShr(Builder.CreateAdd(Bits, Bias), Dropped),
                                                 Builder.getInt32(IsHalf ? 0x7c00 : 0x7f80));
  Value *Result = Builder.CreateSelect(Builder.CreateFCmpUNO(Real, Real), Builder.getInt32(0x7fff),
                                       Builder.CreateOr(Rounded, Sign));
  return Builder.CreateBitCast(Builder.CreateTrunc(Result, Builder.getInt16Ty()), Short);
}

void adaptAtomics(Frame &Block) {
  auto StaysInBlock = [&](const Value *Object) {
    const Region *Memory = regionOf(Object, Block.K);
    return Memory ? Memory->Where != Region::Space::Global : isa<AllocaInst>(Object);
  };
  for (Instruction *I : allOf<Instruction>(Block.Run)) {
    if (!I->isAtomic())
      continue;
    const Value *Address = atomicAddress(*I);
    const bool Local =
        Address ? all_of(objectsOf(Address), StaysInBlock) : scopeOf(*I) == detail::atomic_scope::block;
    setAtomicSyncScopeID(I, Local ? SyncScope::SingleThread : SyncScope::System);

    auto *Update = dyn_cast<AtomicRMWInst>(I);
    if (Update && Update->isFloatingPointOperation() && Update->getType()->is16bitFPTy())
      expandToSwapLoop(*Update, [&](IRBuilder<> &Builder, Value *Old) {
        Value *Left = toFloat(Builder, Old), *Right = toFloat(Builder, Update->getValOperand());
        return fromFloat(Builder, buildAtomicRMWValue(Update->getOperation(), Builder, Left, Right),
                         Old->getType());
      });
  }
}

void dropBlockAtomics(Function &F) {
  for (Instruction *I : allOf<Instruction>(F))
    if (atomicAddress(*I) && getAtomicSyncScopeID(I) == SyncScope::SingleThread)
      makePlain(*I);
}

} // namespace ox
