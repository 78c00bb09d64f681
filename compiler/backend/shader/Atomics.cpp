#include "backend/Atomics.h"
#include "backend/Objects.h"
#include "backend/shader/Stages.h"

using namespace llvm;

namespace ox::shader {

/// Shaders have relaxed operations and fences.
static void separateFences(Instruction &Atomic) {
  const AtomicOrdering Order = orderingOf(Atomic);
  IRBuilder<> Builder(&Atomic);
  auto Fence = [&] {
    createOp(Builder, Op::Fence, Builder.getVoidTy(),
             Builder.getInt32(scopeOf(Atomic) != detail::atomic_scope::block));
  };
  if (isa<FenceInst>(Atomic)) {
    Fence();
    Atomic.eraseFromParent();
    return;
  }
  if (isReleaseOrStronger(Order))
    Fence();
  Builder.SetInsertPoint(Atomic.getNextNode());
  if (isAcquireOrStronger(Order))
    Fence();
}

/// Changes a part of a word by swapping the whole.
static void widen(Instruction &Atomic) {
  IRBuilder<> Builder(&Atomic);
  Type *Narrow = atomicType(Atomic), *Word = Builder.getInt32Ty();
  IntegerType *Bits = Builder.getIntNTy(Narrow->getPrimitiveSizeInBits());
  Value *Address = atomicAddress(Atomic);
  Value *Byte = Builder.CreateAnd(Builder.CreatePtrToInt(Address, Word), 3),
        *Shift = Builder.CreateShl(Byte, 3);
  auto PartOf = [&](IRBuilderBase &At, Value *Whole) {
    return At.CreateBitCast(At.CreateTrunc(At.CreateLShr(Whole, Shift), Bits), Narrow);
  };
  AtomicRMWInst *Wide =
      Builder.CreateAtomicRMW(AtomicRMWInst::Xchg, Builder.CreatePtrAdd(Address, Builder.CreateNeg(Byte)),
                              Builder.getInt32(0), Align(4), AtomicOrdering::Monotonic);
  Value *Result = PartOf(Builder, Wide);
  if (auto *Swap = dyn_cast<AtomicCmpXchgInst>(&Atomic))
    Result = swapResult(Builder, *Swap, Result);
  expandToSwapLoop(*Wide, [&](IRBuilder<> &In, Value *Old) {
    Value *New = In.CreateZExt(In.CreateBitCast(updatedValue(In, Atomic, PartOf(In, Old)), Bits), Word);
    Value *Others = In.CreateNot(In.CreateShl(In.getInt32(Bits->getBitMask()), Shift));
    return In.CreateOr(In.CreateAnd(Old, Others), In.CreateShl(New, Shift));
  });
  replaceAndErase(Atomic, Result);
}

static bool isNative(const AtomicRMWInst &Update, const Variant &Target) {
  using enum AtomicRMWInst::BinOp;
  // The words of a WGSL array are all unsigned.
  return is_contained({Xchg, Add, And, Or, Xor, UMin, UMax}, Update.getOperation()) ||
         (!Target.isWgsl() && is_contained({Min, Max}, Update.getOperation()));
}

void simplifyAtomics(Job &J) {
  for (Instruction *I : allOf<Instruction>(J.F)) {
    if (!I->isAtomic())
      continue;
    const Value *Address = atomicAddress(*I);
    if (Address && all_of(objectsOf(Address), IsaPred<AllocaInst>)) {
      makePlain(*I);
      continue;
    }
    separateFences(*I);
    if (!Address || isa<LoadInst>(I))
      continue;
    if (I->getDataLayout().getTypeSizeInBits(atomicType(*I)) < 32)
      widen(*I);
    else if (auto *Update = dyn_cast<AtomicRMWInst>(I); Update && !isNative(*Update, J.Out.Target))
      expandToSwapLoop(*Update,
                       [&](IRBuilder<> &Builder, Value *Old) { return updatedValue(Builder, *I, Old); });
  }
}

} // namespace ox::shader
