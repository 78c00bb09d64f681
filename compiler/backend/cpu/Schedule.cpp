#include "backend/cpu/Schedule.h"
#include "backend/Checks.h"
#include "backend/Coordinates.h"
#include "backend/Prepare.h"
#include "backend/cpu/Scheduler.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ox::cpu {

BasicBlock *Scheduler::startBlock(const Twine &Name) {
  Builder.SetInsertPoint(newBlock(Name));
  return Builder.GetInsertBlock();
}

void Scheduler::survey(unsigned Number) {
  Step &S = Steps[Number];
  S.Blocks.insert(Staged.Stages[Number].Start);
  for (size_t Next = 0; Next < S.Blocks.size(); ++Next) {
    BasicBlock *Current = S.Blocks[Next];
    S.AsksThreads |= Uniform.isOutOfStep(Current);
    if (isa<ReturnInst>(Current->getTerminator()))
      S.Exits.insert(End);
    for (BasicBlock *Successor : successors(Current))
      if (StageAt.contains(Successor))
        S.Exits.insert(StageAt[Successor]);
      else
        S.Blocks.insert(Successor);
  }
  auto WaitsForWarp = [&](unsigned Other) { return Other != End && Staged.Stages[Other].WaitsForWarp; };
  S.PerWarp = WaitsForWarp(Number) || any_of(S.Exits, WaitsForWarp);
  S.AsksThreads &= S.Exits.size() > 1;
  S.Loop = newBlock("stage");
  S.Release = WaitsForWarp(Number) ? nullptr : newBlock("release");
}

void Scheduler::createVariables() {
  for (AllocaInst **Variable :
       {&Failed, &Exit, &AnyExit, &EveryExit, &Warp, &Released, &FirstStop, &WarpStop})
    *Variable = Block.variable(Builder.getInt32Ty());
  if (any_of(Steps, std::mem_fn(&Step::AsksThreads)))
    Stops = Block.allocate(sizeof(abi::u32), Align::Of<abi::u32>());
  const DataLayout &Layout = F.getDataLayout();
  for (const CarriedValue &Carried : Staged.Carried) {
    Type *Held = Carried.Slot->getAllocatedType();
    Homes.push_back(Carried.Uniform
                        ? Home{{}, Block.variable(Held), Block.variable(Held)}
                        : Home{Block.allocate(Layout.getTypeAllocSize(Held), Layout.getABITypeAlign(Held))});
  }
}

/// The whole block has arrived in front of a stage.
void Scheduler::createRelease(unsigned Number) {
  Builder.SetInsertPoint(Steps[Number].Release);
  if (ReportsOrder && Staged.Stages[Number].OrdersMemory)
    Block.callRuntime(Builder, offsetof(abi::cpu_block, order), Builder.getInt32(abi::all_warps));
  write(Warp, 0);
  if (Steps[Number].PerWarp) {
    write(Released, Number);
    for (const Home &Kept : Homes)
      if (Kept.Current)
        Builder.CreateStore(read(Kept.Current), Kept.AtRelease);
  }
  Builder.CreateBr(Steps[Number].Loop);
}

void Scheduler::moveCarried(unsigned Index, Value *Thread, bool Save) {
  AllocaInst *Slot = Staged.Carried[Index].Slot;
  if (AllocaInst *Current = Homes[Index].Current) {
    if (!Save)
      Builder.CreateStore(read(Current), Slot);
    return;
  }
  // The vectoriser refuses arrays of single bits.
  Type *Held = Slot->getAllocatedType(), *Stored = Held->isIntegerTy(1) ? Builder.getInt8Ty() : Held;
  Value *Element = Block.element(Builder, Homes[Index].Array, Thread);
  if (Save)
    Builder.CreateStore(Builder.CreateZExt(read(Slot), Stored), Element);
  else
    Builder.CreateStore(Builder.CreateTrunc(Builder.CreateLoad(Stored, Element), Held), Slot);
}

void Scheduler::createThread(unsigned Number, const ThreadPosition &Thread) {
  const Step &S = Steps[Number];
  SmallSetVector<unsigned, 8> Changed;
  for (const unsigned To : S.Exits)
    if (To != End)
      for (const unsigned Index : Staged.Stages[To].Live)
        if (S.Blocks.contains(Staged.Carried[Index].Defined))
          Changed.insert(Index);
  // Otherwise a value would seem to flow from one thread to the next.
  for (const unsigned Index : Changed)
    Builder.CreateStore(PoisonValue::get(Staged.Carried[Index].Slot->getAllocatedType()),
                        Staged.Carried[Index].Slot);
  for (const unsigned Index : Staged.Stages[Number].Live)
    moveCarried(Index, Thread.Number, /*Save=*/false);
  BasicBlock *Before = Builder.GetInsertBlock(), *Leave = newBlock("leave"), *Done = newBlock("done"),
             *Ended = nullptr;

  ValueToValueMapTy Copies;
  for (const unsigned To : S.Exits) {
    BasicBlock *Taken = startBlock("exit");
    write(Exit, To);
    Builder.CreateBr(Leave);
    if (To == End)
      Ended = Taken;
    else
      Copies[Staged.Stages[To].Start] = Taken;
  }
  const auto Body = copyBlocks(S.Blocks.getArrayRef(), Copies);
  BranchInst::Create(Body.front(), Before);
  for (const BasicBlock *Original : S.Blocks)
    for (const Instruction &I : *Original) {
      auto &Copy = *cast<Instruction>(Copies[&I]);
      if (isThreadCoordinate(&I)) {
        replaceAndErase(Copy, Thread.Coordinates[constantArgument(cast<CallInst>(I), 1)]);
      } else if (isa<ReturnInst>(I)) {
        ReplaceInstWithInst(&Copy, BranchInst::Create(Ended));
      } else if (markerOf(&I) == Marker::check) {
        CallInst *Fail = checkToBranch(cast<CallInst>(Copy));
        IRBuilder<> Failing(Fail);
        Block.callRuntime(Failing, offsetof(abi::cpu_block, fail), SmallVector<Value *>(Fail->args()))
            ->addFnAttr(Attribute::Cold);
        Failing.CreateStore(Failing.getInt32(1), Failed);
        ReplaceInstWithInst(Fail->getNextNode(), BranchInst::Create(Done));
        Fail->eraseFromParent();
      }
    }

  Builder.SetInsertPoint(Leave);
  for (const unsigned Index : Changed)
    moveCarried(Index, Thread.Number, /*Save=*/true);
  if (S.AsksThreads) {
    Value *Taken = read(Exit);
    Builder.CreateStore(Taken, Block.element(Builder, Stops, Thread.Number));
    Builder.CreateStore(Builder.CreateOr(read(AnyExit), Taken), AnyExit);
    Builder.CreateStore(Builder.CreateAnd(read(EveryExit), Taken), EveryExit);
  }
  Builder.CreateBr(Done);
  Builder.SetInsertPoint(Done);
}

void Scheduler::createThreadLoop(unsigned Number) {
  Builder.SetInsertPoint(Steps[Number].Loop);
  write(Failed, 0);
  write(AnyExit, 0);
  write(EveryExit, UINT32_MAX);
  const auto Last = F.back().getIterator();
  auto Body = [&](const ThreadPosition &Thread) { createThread(Number, Thread); };
  BranchInst *Closing = Steps[Number].PerWarp ? createWarpLoop(Builder, Block.K, firstOfWarp(), Body)
                                              : createBlockLoop(Builder, Block.K, Body);
  if (Closing && !Staged.ReusesStack)
    markIndependent(*Closing, to_vector(make_pointer_range(make_range(std::next(Last), F.end()))));
  Builder.CreateCondBr(Builder.CreateIsNotNull(read(Failed)), Return, createControl(Number));
}

void Scheduler::run() {
  if (DISubprogram *Scope = F.getSubprogram())
    Builder.SetCurrentDebugLocation(DILocation::get(F.getContext(), 0, 0, Scope));
  for (const auto &[Number, Next] : enumerate(Staged.Stages))
    StageAt[Next.Start] = Number;
  for (const unsigned Number : seq(End))
    survey(Number);
  createVariables();

  Steps[End].Release = Return = startBlock("return");
  Builder.CreateRetVoid();
  NextWarp = newBlock("next.warp");
  Search = newBlock("search");
  createNextWarp();
  createSearch();
  for (const unsigned Number : seq(End)) {
    if (Steps[Number].Release)
      createRelease(Number);
    createThreadLoop(Number);
  }
  F.getEntryBlock().getTerminator()->setSuccessor(0, Steps[0].Release);
  EliminateUnreachableBlocks(F);
}

} // namespace ox::cpu

void ox::scheduleStages(Frame &Block, const StagedKernel &Staged, bool ReportsOrder) {
  cpu::Scheduler(Block, Staged, ReportsOrder).run();
}
