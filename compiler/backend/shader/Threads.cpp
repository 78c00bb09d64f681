#include "backend/Coordinates.h"
#include "backend/shader/Stages.h"

using namespace llvm;
using ox::detail::coordinate;
using ox::detail::shuffle_mode;

namespace ox::shader {

static constexpr unsigned LaneBits = abi::warp_size - 1;

static Value *createThread(IRBuilderBase &Builder, const Kernel &K) {
  CallInst *Thread = createOp(Builder, Op::Thread, Builder.getInt32Ty());
  Thread->addRangeRetAttr(ConstantRange(APInt(32, 0), APInt(32, K.maxThreads())));
  return Thread;
}

static CallInst *createBarrier(IRBuilderBase &Builder) {
  return createOp(Builder, Op::Barrier, Builder.getVoidTy());
}

namespace {
/// Without subgroups, lanes pass values through a word of shared memory for each thread, between barriers of
/// the whole block. `keepInStep` brings the other warps to those barriers.
class Warps {
public:
  explicit Warps(Job &J) : J(J), Native(J.Out.Target.Subgroups) {}

  Value *shuffle(IRBuilder<> &Builder, CallInst &Call) {
    Value *Own = Builder.CreateAnd(createThread(Builder, J.K), LaneBits), *Given = Call.getArgOperand(2);
    Value *Source = nullptr;
    switch (constantArgument<shuffle_mode>(Call, 0)) {
    case shuffle_mode::index:
      Source = Builder.CreateAnd(Given, LaneBits);
      break;
    case shuffle_mode::butterfly:
      Source = Builder.CreateXor(Own, Builder.CreateAnd(Given, LaneBits));
      break;
    case shuffle_mode::up:
      Source = Builder.CreateSub(Own, atMostAWarp(Builder, Given));
      break;
    case shuffle_mode::down:
      Source = Builder.CreateAdd(Own, atMostAWarp(Builder, Given));
      break;
    }
    Source = Builder.CreateSelect(Builder.CreateICmpULT(Source, laneCount(Builder)), Source, Own);
    publish(Builder, Call.getArgOperand(1));
    Value *Result = fetch(Builder, Call.getArgOperand(1), Source);
    finish(Builder);
    return Result;
  }

  Value *ballot(IRBuilder<> &Builder, CallInst &Call) {
    if (Native)
      return createOp(Builder, Op::Ballot, Call.getType(), Call.getArgOperand(0));
    return lanesWith(Builder, Builder.CreateZExt(Call.getArgOperand(0), Call.getType()), Builder.getInt32(1));
  }

  Value *match(IRBuilder<> &Builder, CallInst &Call) {
    Value *Key = Call.getArgOperand(0), *Low = Builder.CreateTrunc(Key, Call.getType());
    Value *Lanes = lanesWith(Builder, Low, Low);
    if (computeKnownBits(Key, Call.getDataLayout()).countMaxActiveBits() <= 32)
      return Lanes;
    Value *High = Builder.CreateTrunc(Builder.CreateLShr(Key, 32), Call.getType());
    return Builder.CreateAnd(Lanes, lanesWith(Builder, High, High));
  }

private:
  static Value *atMostAWarp(IRBuilderBase &Builder, Value *Distance) {
    return Builder.CreateBinaryIntrinsic(Intrinsic::umin, Distance, Builder.getInt32(abi::warp_size));
  }
  Value *firstLane(IRBuilderBase &Builder) const {
    return Builder.CreateAnd(createThread(Builder, J.K), ~LaneBits);
  }
  Value *laneCount(IRBuilderBase &Builder) const {
    return Native ? Builder.getInt32(abi::warp_size) : createLaneCount(Builder, J.K, firstLane(Builder));
  }

  void publish(IRBuilderBase &Builder, Value *Sent) {
    if (Native)
      return;
    // With other slots than the exchange before, this one's barrier can stand for that one's second.
    if (LastBarrier && LastBarrier->getParent() == Builder.GetInsertBlock()) {
      LastBarrier->eraseFromParent();
      std::swap(Slots, OtherSlots);
    }
    if (!Slots)
      Slots = J.Out.addMemory(J.K.hasExactBlock()
                                  ? Memory{Memory::Space::Shared, J.K.maxThreads()}
                                  : Memory{Memory::Space::Shared, 0, abi::shader_constant::threads});
    createOp(Builder, Op::Store, Builder.getVoidTy(), {createThread(Builder, J.K), Sent}, *Slots);
    createBarrier(Builder);
  }
  Value *fetch(IRBuilderBase &Builder, Value *Sent, Value *Lane) const {
    if (Native)
      return createOp(Builder, Op::Shuffle, Sent->getType(), {Sent, Lane});
    return createOp(Builder, Op::Load, Sent->getType(), Builder.CreateAdd(firstLane(Builder), Lane), *Slots);
  }
  void finish(IRBuilderBase &Builder) {
    if (!Native)
      LastBarrier = createBarrier(Builder);
  }

  /// A bit for each lane that sent `Wanted`.
  Value *lanesWith(IRBuilder<> &Builder, Value *Sent, Value *Wanted) {
    publish(Builder, Sent);
    Instruction *After = &*Builder.GetInsertPoint();
    BasicBlock *Before = After->getParent();
    const auto [Body, Lane] = SplitBlockAndInsertSimpleForLoop(laneCount(Builder), After->getIterator());
    PHINode *Earlier = PHINode::Create(Sent->getType(), 2, "", Body->getParent()->begin());
    Builder.SetInsertPoint(Body);
    Value *Same =
        Builder.CreateZExt(Builder.CreateICmpEQ(fetch(Builder, Sent, Lane), Wanted), Sent->getType());
    Value *Lanes = Builder.CreateOr(Earlier, Builder.CreateShl(Same, Lane));
    Earlier->addIncoming(Builder.getInt32(0), Before);
    Earlier->addIncoming(Lanes, Body->getParent());
    Builder.SetInsertPoint(After);
    finish(Builder);
    return Lanes;
  }

  Job &J;
  bool Native;
  std::optional<unsigned> Slots, OtherSlots;
  Instruction *LastBarrier = nullptr;
};
} // namespace

static Value *lowerThreadCoordinate(IRBuilderBase &Builder, unsigned Axis, const Kernel &K) {
  auto Size = [&](unsigned Along) { return createConstrained(Builder, K, coordinate::block_size, Along); };
  Value *Rest = createThread(Builder, K);
  for (const unsigned Inner : seq(Axis))
    Rest = Builder.CreateUDiv(Rest, Size(Inner));
  const bool IsOutermost =
      all_of(seq(Axis + 1, 3U), [&](unsigned Outer) { return K.maxThreads(Outer) == 1; });
  return IsOutermost ? Rest : Builder.CreateURem(Rest, Size(Axis));
}

static Value *lowerCoordinate(IRBuilder<> &Builder, CallInst &Call) {
  const unsigned Axis = constantArgument(Call, 1), Step = Axis * sizeof(abi::u32);
  switch (constantArgument<coordinate>(Call, 0)) {
  case coordinate::block:
    return Builder.CreateAdd(createOp(Builder, Op::Group, Call.getType(), Builder.getInt32(Axis)),
                             createLaunchLoad(Builder, offsetof(abi::shader_launch, first_block) + Step));
  case coordinate::grid_size:
    return createLaunchLoad(Builder, offsetof(abi::shader_launch, blocks) + Step);
  default:
    return createOp(Builder, Op::Setting, Call.getType(),
                    Builder.getInt32(static_cast<unsigned>(abi::shader_constant::threads_x) + Axis));
  }
}

bool usesWarps(const Function &F) {
  return any_of(instructions(F), [](const Instruction &I) {
    return isCollective(markerOf(&I)) && markerOf(&I) != Marker::block_sync;
  });
}

void lowerThreads(Job &J) {
  J.Out.EmulatesWarps = !J.Out.Target.Subgroups && usesWarps(J.F);
  Warps Lanes(J);
  for (CallInst *Call : allOf<CallInst>(J.F)) {
    IRBuilder<> Builder(Call);
    if (const Marker Which = markerOf(Call); Which == Marker::shuffle)
      replaceAndErase(*Call, Lanes.shuffle(Builder, *Call));
    else if (Which == Marker::ballot)
      replaceAndErase(*Call, Lanes.ballot(Builder, *Call));
    else if (Which == Marker::match)
      replaceAndErase(*Call, Lanes.match(Builder, *Call));
  }
  lowerCalls(J.F, Marker::block_sync,
             [](IRBuilder<> &Builder, CallInst &) { return createBarrier(Builder); });
  lowerCalls(J.F, Marker::warp_sync, [&](IRBuilder<> &Builder, CallInst &) {
    return createOp(Builder, J.Out.Target.Subgroups ? Op::WarpBarrier : Op::Barrier, Builder.getVoidTy());
  });

  for (CallInst *Call : callsTo(J.F, Marker::coordinate))
    if (IRBuilder<> Builder(Call); isThreadCoordinate(Call))
      replaceAndErase(*Call, lowerThreadCoordinate(Builder, constantArgument(*Call, 1), J.K));
  lowerCalls(J.F, Marker::coordinate, lowerCoordinate);
  lowerCalls(J.F, Marker::has_failed, [](IRBuilder<> &Builder, CallInst &Call) {
    return createOp(Builder, Op::AtomicLoad, Call.getType(),
                    Builder.getInt32(offsetof(abi::shader_failure, claimed) / sizeof(abi::u32)),
                    Program::FailureMemory);
  });
  lowerCalls(J.F, Marker::dynamic_shared_bytes, [](IRBuilder<> &Builder, CallInst &) {
    return createLaunchLoad(Builder, offsetof(abi::shader_launch, dynamic_shared));
  });
}

} // namespace ox::shader
