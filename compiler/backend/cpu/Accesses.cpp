#include "backend/Atomics.h"
#include "backend/Coordinates.h"
#include "backend/Objects.h"
#include "backend/Prepare.h"
#include "backend/cpu/Rewrites.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ox {

static void reportAccess(Frame &Block, ArrayRef<AllocaInst *> Variables, Instruction &I, Value *Address,
                         Value *Size, abi::site_kind Kind) {
  const auto Objects = objectsOf(Address);
  if (all_of(Objects, IsaPred<AllocaInst, Argument, GlobalVariable>))
    return;
  IRBuilder<> Builder(&I);
  // The next thread or block uses the same addresses for its variables, which would look like a race.
  if (!Variables.empty() &&
      !all_of(Objects, [&](const Value *Object) { return regionOf(Object, Block.K); })) {
    Value *Own = Builder.getFalse();
    for (AllocaInst *Variable : Variables) {
      Value *Offset = Builder.CreatePtrDiff(Builder.getInt8Ty(), Address, Variable);
      const uint64_t Bytes = *Variable->getAllocationSize(I.getDataLayout());
      Own = Builder.CreateOr(Builder.CreateICmpULT(Offset, Builder.getInt64(Bytes)), Own);
    }
    Builder.SetInsertPoint(SplitBlockAndInsertIfElse(Own, I.getIterator(), /*Unreachable=*/false));
  }
  const Region *Named = Objects.size() == 1 ? regionOf(Objects.front(), Block.K) : nullptr;
  const unsigned Site = Block.K.site(I.getDebugLoc(), Kind, Named ? StringRef(Named->Name) : "");
  Block.callRuntime(Builder, offsetof(abi::cpu_block, access),
                    {Builder.getInt32(Site), createThreadNumber(Builder, Block.K), Address,
                     Builder.CreateZExt(Size, Builder.getInt64Ty())});
}

static abi::site_kind kindOf(const Instruction &I) {
  using enum abi::site_kind;
  if (!I.isAtomic())
    return isa<LoadInst>(I) ? read : write;
  if (scopeOf(I) == detail::atomic_scope::block)
    return isa<LoadInst>(I)    ? block_atomic_read
           : isa<StoreInst>(I) ? block_atomic_write
                               : block_atomic_update;
  return isa<LoadInst>(I) ? atomic_read : isa<StoreInst>(I) ? atomic_write : atomic_update;
}

void reportAccesses(Frame &Block) {
  SmallVector<AllocaInst *> Variables = allOf<AllocaInst>(Block.Run);
  erase_if(Variables, [](const AllocaInst *Variable) { return !Variable->isStaticAlloca(); });
  for (AllocaInst *Variable : Variables)
    Variable->moveBefore(Block.Run.getEntryBlock().begin());

  for (Instruction *I : allOf<Instruction>(Block.Run)) {
    auto Report = [&](Value *Address, Value *Size, abi::site_kind Kind) {
      reportAccess(Block, Variables, *I, Address, Size, Kind);
    };
    if (auto *Copy = dyn_cast<MemTransferInst>(I))
      Report(Copy->getRawSource(), Copy->getLength(), abi::site_kind::read);
    if (auto *Fill = dyn_cast<MemIntrinsic>(I))
      Report(Fill->getRawDest(), Fill->getLength(), abi::site_kind::write);
    if (Value *Address = I->isAtomic() ? atomicAddress(*I) : getLoadStorePointerOperand(I)) {
      Type *Accessed = isa<LoadInst, StoreInst>(I) ? getLoadStoreType(I) : I->getOperand(1)->getType();
      Report(
          Address,
          ConstantInt::get(Type::getInt64Ty(I->getContext()), I->getDataLayout().getTypeStoreSize(Accessed)),
          kindOf(*I));
    }
  }
}

} // namespace ox
