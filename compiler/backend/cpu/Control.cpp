// Where a block goes once its threads have run a stage, and the report if they disagree.
#include "backend/Coordinates.h"
#include "backend/Prepare.h"
#include "backend/cpu/Scheduler.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ox::cpu {

void Scheduler::dispatch(Value *Number, ArrayRef<unsigned> Choices,
                         function_ref<BasicBlock *(unsigned)> TargetOf) {
  if (Choices.empty()) {
    Builder.CreateBr(Return);
    return;
  }
  SwitchInst *Switch = Builder.CreateSwitch(Number, TargetOf(Choices.front()));
  for (const unsigned Choice : Choices.drop_front())
    Switch->addCase(Builder.getInt32(Choice), TargetOf(Choice));
}

/// A copy of the stage with only its uniform part, which yields the uniform values and the next stage. It
/// runs after the threads, so all its checks have passed.
BasicBlock *Scheduler::createControl(unsigned Number) {
  const Step &S = Steps[Number];
  if (Uniform.isOutOfStep(S.Blocks.front()) || (S.Exits.size() == 1 && S.Exits.front() == End))
    return createVote(Number);

  ValueToValueMapTy Copies;
  SmallPtrSet<const Value *, 8> UniformSlots;
  for (const auto &[Carried, Kept] : zip(Staged.Carried, Homes))
    if (Carried.Uniform)
      UniformSlots.insert(Copies[Carried.Slot] = Kept.Current);
  for (const unsigned To : S.Exits)
    if (To != End)
      Copies[Staged.Stages[To].Start] = createArrival(Number, To);
  const auto Control = copyBlocks(S.Blocks.getArrayRef(), Copies);

  SmallVector<Instruction *> Dropped;
  for (const auto &[Original, Copy] : zip(S.Blocks, Control)) {
    for (const Instruction &I : *Original) {
      auto &Mirror = *cast<Instruction>(Copies[&I]);
      Mirror.dropDbgRecords();
      Mirror.setDebugLoc(Builder.getCurrentDebugLocation());
      const bool KeepsUniform = isa<StoreInst>(I) && UniformSlots.contains(Mirror.getOperand(1));
      if (!I.isTerminator() && (Uniform.varies(&I) || (I.mayHaveSideEffects() && !KeepsUniform)))
        Dropped.push_back(&Mirror);
    }
    const Instruction *Last = Original->getTerminator();
    BasicBlock *Instead = nullptr;
    if (Uniform.isOutOfStep(Original) ||
        (Uniform.varies(Last) &&
         any_of(successors(Last), [&](const BasicBlock *Next) { return Uniform.isOutOfStep(Next); })))
      Instead = createVote(Number);
    else if (isa<ReturnInst>(Last) || (Uniform.varies(Last) && !Uniform.join(Original)))
      Instead = createArrival(Number, End);
    else if (Uniform.varies(Last))
      Instead = cast<BasicBlock>(Copies[Uniform.join(Original)]);
    if (Instead)
      ReplaceInstWithInst(Copy->getTerminator(), BranchInst::Create(Instead));
  }
  for (Instruction *I : Dropped)
    replaceAndErase(*I, I->use_empty() ? nullptr : PoisonValue::get(I->getType()));
  return Control.front();
}

/// Goes where all threads went.
BasicBlock *Scheduler::createVote(unsigned Number) {
  const Step &S = Steps[Number];
  if (!S.AsksThreads)
    return createArrival(Number, S.Exits.empty() ? End : S.Exits.front());
  const IRBuilderBase::InsertPointGuard Keep(Builder);
  BasicBlock *Vote = startBlock("vote"), *Agreed = newBlock("agreed");
  Builder.CreateCondBr(Builder.CreateICmpEQ(read(AnyExit), read(EveryExit)), Agreed, Search);
  Builder.SetInsertPoint(Agreed);
  dispatch(read(AnyExit), S.Exits.getArrayRef(), [&](unsigned To) { return createArrival(Number, To); });
  return Vote;
}

BasicBlock *Scheduler::createArrival(unsigned From, unsigned To) {
  if (!Steps[From].PerWarp)
    return Steps[To].Release;
  const IRBuilderBase::InsertPointGuard Keep(Builder);
  BasicBlock *Arrival = startBlock("arrival");
  if (Steps[To].Release) {
    write(WarpStop, To);
    Builder.CreateBr(NextWarp);
    return Arrival;
  }
  const CpuStage &Next = Staged.Stages[To];
  if (Next.ExchangedBytes)
    Builder.CreateMemCpy(Staged.Incoming, Staged.Incoming->getAlign(), Staged.Outgoing,
                         Staged.Outgoing->getAlign(), Next.ExchangedBytes);
  if (ReportsOrder && Next.OrdersMemory)
    Block.callRuntime(Builder, offsetof(abi::cpu_block, order), read(Warp));
  Builder.CreateBr(Steps[To].Loop);
  return Arrival;
}

void Scheduler::reportDivergence(Value *Thread, Value *Stop, Value *Other, Value *OtherStop) {
  auto SiteOf = [&](Value *Number) {
    Value *Site = Builder.getInt32(abi::no_site);
    for (const auto &[Index, Next] : enumerate(Staged.Stages))
      if (Next.Site != abi::no_site)
        Site = Builder.CreateSelect(Builder.CreateICmpEQ(Number, Builder.getInt32(Index)),
                                    Builder.getInt32(Next.Site), Site);
    return Site;
  };
  Block.callRuntime(Builder, offsetof(abi::cpu_block, diverge),
                    {Thread, SiteOf(Stop), Other, SiteOf(OtherStop)});
  Builder.CreateBr(Return);
}

/// A warp has reached a barrier of the block, or the end.
void Scheduler::createNextWarp() {
  SmallSetVector<unsigned, 8> Starts, Ends;
  for (const auto &[Number, S] : enumerate(Steps)) {
    if (S.PerWarp && S.Release)
      Starts.insert(Number);
    for (const unsigned To : S.Exits)
      if (S.PerWarp && Steps[To].Release)
        Ends.insert(To);
  }
  BasicBlock *Same = newBlock("same"), *Differs = newBlock("differs"), *More = newBlock("more"),
             *All = newBlock("all");
  Builder.SetInsertPoint(NextWarp);
  Value *Stop = read(WarpStop);
  Value *Expected = Builder.CreateSelect(Builder.CreateIsNull(read(Warp)), Stop, read(FirstStop));
  Builder.CreateStore(Expected, FirstStop);
  Builder.CreateCondBr(Builder.CreateICmpEQ(Stop, Expected), Same, Differs);

  Builder.SetInsertPoint(Differs);
  reportDivergence(Builder.getInt32(0), Expected, firstOfWarp(), Stop);

  Builder.SetInsertPoint(Same);
  Builder.CreateStore(Builder.CreateNUWAdd(read(Warp), Builder.getInt32(1)), Warp);
  Value *First = firstOfWarp();
  Builder.CreateCondBr(Builder.CreateICmpULT(First, createBlockThreads(Builder, Block.K)), More, All);

  Builder.SetInsertPoint(More);
  for (const Home &Kept : Homes)
    if (Kept.Current)
      Builder.CreateStore(read(Kept.AtRelease), Kept.Current);
  dispatch(read(Released), Starts.getArrayRef(), [&](unsigned Number) { return Steps[Number].Loop; });

  Builder.SetInsertPoint(All);
  dispatch(Stop, Ends.getArrayRef(), [&](unsigned Number) { return Steps[Number].Release; });
}

/// Threads have stopped at different places: finds one that disagrees with the first.
void Scheduler::createSearch() {
  auto StopOf = [&](Value *Thread) {
    return Builder.CreateLoad(Builder.getInt32Ty(), Block.element(Builder, Stops, Thread));
  };
  BasicBlock *Again = newBlock("search.next"), *Found = newBlock("search.end");
  Builder.SetInsertPoint(Search);
  Value *First = firstOfWarp(), *FirstStopped = StopOf(First);
  Builder.CreateBr(Again);

  Builder.SetInsertPoint(Again);
  PHINode *Previous = Builder.CreatePHI(First->getType(), 2);
  Value *Other = Builder.CreateAdd(Previous, Builder.getInt32(1)), *OtherStopped = StopOf(Other);
  Previous->addIncoming(First, Search);
  Previous->addIncoming(Other, Again);
  Builder.CreateCondBr(Builder.CreateICmpEQ(FirstStopped, OtherStopped), Again, Found);

  Builder.SetInsertPoint(Found);
  reportDivergence(First, FirstStopped, Other, OtherStopped);
}

} // namespace ox::cpu
