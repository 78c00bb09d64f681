#include "backend/cpu/ThreadLoop.h"
#include "backend/Coordinates.h"
#include "backend/Loops.h"
#include "backend/Versioning.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using ox::detail::coordinate;

namespace ox {

/// `Count` is at least 1 and at most `Most`.
static BranchInst *createLoop(IRBuilderBase &Builder, Value *Count, unsigned Most,
                              function_ref<void(Value *)> Body) {
  if (Most == 1) {
    Body(Builder.getInt32(0));
    return nullptr;
  }
  LLVMContext &Context = Builder.getContext();
  BasicBlock *Before = Builder.GetInsertBlock();
  BasicBlock *Header = BasicBlock::Create(Context, "threads", Before->getParent());
  Builder.CreateBr(Header);
  Builder.SetInsertPoint(Header);
  PHINode *Index = Builder.CreatePHI(Count->getType(), 2, "thread");
  Body(Index);

  Value *Next = Builder.CreateAdd(Index, Builder.getInt32(1), "", /*HasNUW=*/true, /*HasNSW=*/true);
  Index->addIncoming(Builder.getInt32(0), Before);
  Index->addIncoming(Next, Builder.GetInsertBlock());
  BasicBlock *After = BasicBlock::Create(Context, "threads.end", Before->getParent());
  BranchInst *Closing = Builder.CreateCondBr(Builder.CreateICmpULT(Next, Count), Header, After);
  // Unrolled before the vectoriser sees it, a short loop would stay scalar.
  Closing->setMetadata(
      LLVMContext::MD_loop,
      withLoopFlag(Context, withLoopFlag(Context, nullptr, ThreadLoopFlag), "llvm.loop.unroll.disable"));
  Builder.SetInsertPoint(After);
  return Closing;
}

static std::array<Value *, 3> createSizes(IRBuilderBase &Builder, const Kernel &K) {
  auto Size = [&](unsigned Axis) { return createConstrained(Builder, K, coordinate::block_size, Axis); };
  return {Size(0), Size(1), Size(2)};
}

BranchInst *createBlockLoop(IRBuilderBase &Builder, const Kernel &K, ThreadBody Body) {
  const std::array<Value *, 3> Sizes = createSizes(Builder, K);
  BranchInst *Innermost = nullptr;
  createLoop(Builder, Sizes[2], K.maxThreads(2), [&](Value *Z) {
    createLoop(Builder, Sizes[1], K.maxThreads(1), [&](Value *Y) {
      Value *Row = Builder.CreateNUWMul(Builder.CreateNUWAdd(Builder.CreateNUWMul(Z, Sizes[1]), Y), Sizes[0]);
      Innermost = createLoop(Builder, Sizes[0], K.maxThreads(0),
                             [&](Value *X) { Body({Builder.CreateNUWAdd(Row, X), {X, Y, Z}}); });
    });
  });
  return Innermost;
}

BranchInst *createWarpLoop(IRBuilderBase &Builder, const Kernel &K, Value *First, ThreadBody Body) {
  const std::array<Value *, 3> Sizes = createSizes(Builder, K);
  const bool WithinRow =
      K.maxThreads(1) * K.maxThreads(2) == 1 || (K.hasExactBlock() && K.maxThreads(0) % abi::warp_size == 0);
  return createLoop(Builder, createLaneCount(Builder, K, First), abi::warp_size, [&](Value *Lane) {
    Value *Number = Builder.CreateNUWAdd(First, Lane), *Divided = WithinRow ? First : Number;
    Value *Row =
        K.maxThreads(1) * K.maxThreads(2) == 1 ? Builder.getInt32(0) : Builder.CreateUDiv(Divided, Sizes[0]);
    Value *X = Builder.CreateNUWAdd(Builder.CreateNUWSub(Divided, Builder.CreateNUWMul(Row, Sizes[0])),
                                    WithinRow ? Lane : Builder.getInt32(0));
    Body({Number, {X, Builder.CreateURem(Row, Sizes[1]), Builder.CreateUDiv(Row, Sizes[1])}});
  });
}

void markIndependent(BranchInst &Closing, ArrayRef<BasicBlock *> Body) {
  LLVMContext &Context = Closing.getContext();
  MDNode *Group = MDNode::getDistinct(Context, {});
  // An access that is left out, such as an atomic one, withdraws the promise for the whole loop.
  for (BasicBlock *Block : Body)
    for (Instruction &I : *Block)
      if (isa<LoadInst, StoreInst>(I) && !I.isAtomic() && !I.isVolatile())
        I.setMetadata(LLVMContext::MD_access_group, Group);
  MDNode *Promise = MDNode::get(Context, {MDString::get(Context, "llvm.loop.parallel_accesses"), Group});
  Closing.setMetadata(
      LLVMContext::MD_loop,
      makePostTransformationMetadata(Context, Closing.getMetadata(LLVMContext::MD_loop), {}, {Promise}));
}

SmallVector<BasicBlock *> copyBlocks(ArrayRef<BasicBlock *> Blocks, ValueToValueMapTy &Copies) {
  SmallVector<BasicBlock *> Result;
  DenseMap<const BasicBlock *, BasicBlock *> CopyOf;
  for (BasicBlock *Block : Blocks) {
    CopyOf[Block] = Result.emplace_back(CloneBasicBlock(Block, Copies, "", Block->getParent()));
    if (Block != Blocks.front())
      Copies[Block] = Result.back();
  }
  for (BasicBlock *Copy : Result)
    for (PHINode &Phi : Copy->phis()) {
      Phi.removeIncomingValueIf([&](unsigned I) { return !CopyOf.contains(Phi.getIncomingBlock(I)); },
                                /*DeletePHIIfEmpty=*/false);
      Phi.replaceIncomingBlockWith(Blocks.front(), Result.front());
    }
  remapInstructionsInBlocks(Result, Copies);
  return Result;
}

} // namespace ox
