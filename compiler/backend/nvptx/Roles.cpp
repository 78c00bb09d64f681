// A Tile kernel with a pipelined loop becomes, on sm_90a:
//
//     set up the channels' barriers
//     if (warp < 8) for each tile of this block: the body, with the role `consumer`
//     else          for each tile of this block: a slice of the body, with the role `producer`
//
// <ox/tile/detail/channel.hpp> has what the roles do.
#include "backend/nvptx/Roles.h"
#include "backend/Checks.h"
#include "backend/Coordinates.h"
#include "backend/Objects.h"
#include "backend/Prepare.h"
#include "backend/nvptx/Channels.h"
#include "backend/nvptx/Lower.h"
#include "core/Passes.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include <ox/detail/tile_roles.hpp>

using namespace llvm;
using ox::detail::coordinate;
using ox::detail::tile_channel;
using ox::detail::tile_role;

namespace ox {

static constexpr unsigned ConsumerWarps = detail::tile_threads / abi::warp_size;
/// They add up to the 168 that each thread of a block gets if it has the multiprocessor to itself.
static constexpr unsigned ConsumerRegisters = 232, ProducerRegisters = 40;

namespace {

/// One role's copy of the kernel.
struct Part {
  Function &Code;
  SmallVector<AllocaInst *> States; ///< A `tile_channel` for each incoming channel, and the outgoing one.
};

} // namespace

static Part copyOf(const Part &Original) {
  Function &F = Original.Code;
  Part Copy{*Function::Create(F.getFunctionType(), GlobalValue::InternalLinkage, "", F.getParent()), {}};
  ValueToValueMapTy Copies;
  Copies[F.getArg(0)] = Copy.Code.getArg(0);
  SmallVector<BasicBlock *> Blocks;
  for (const BasicBlock &Block : F)
    Copies[&Block] = Blocks.emplace_back(CloneBasicBlock(&Block, Copies, "", &Copy.Code));
  remapInstructionsInBlocks(Blocks, Copies);
  for (AllocaInst *State : Original.States)
    Copy.States.push_back(cast<AllocaInst>(Copies[State]));
  return Copy;
}

static Part play(Function &F, tile_role Role, const ChannelLayout &Memory, PassRunner &Passes) {
  Part Result{F, {}};
  IRBuilder<> Entry(&F.getEntryBlock().front());
  for (size_t I = 0; I <= Memory.Incoming.size(); ++I) {
    Result.States.push_back(Entry.CreateAlloca(ArrayType::get(Entry.getInt32Ty(), sizeof(tile_channel) / 4)));
    // It keeps the variable until it is initialised.
    createMarker(Entry, Marker::pin, Entry.getVoidTy(), Result.States.back());
  }
  unsigned Next = 0;
  lowerCalls(F, Marker::channel, [&](IRBuilder<> &, CallInst &Call) {
    return isOutgoing(&Call) ? Result.States.back() : Result.States[Next++];
  });
  foldMarker(F, Marker::role, static_cast<unsigned>(Role), Passes);
  eraseCalls(F, Marker::pin);
  return Result;
}

namespace {

/// Joins the two parts under a new entry.
class Assembler {
public:
  Assembler(Function &F, const Kernel &K, const ChannelLayout &Memory, const Roles &Plan)
      : F(F), K(K), Memory(Memory), Plan(Plan), Builder(F.getContext()) {}

  void run(const Part &Consumer, const Part &Producer) {
    lowerCalls(F, Marker::block_sync, [](IRBuilder<> &At, CallInst &) {
      return At.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_count,
                                {At.getInt32(1), At.getInt32(detail::tile_threads)});
    });
    SmallVector<BasicBlock *> Consuming(make_pointer_range(F));
    for (CallInst *Check : callsTo(Producer.Code, Marker::check))
      checkToBranch(*Check);
    // The warp that drives TMA gets code of its own, free of all that the others need.
    const Part Helper = copyOf(Producer);
    const SmallVector<BasicBlock *> Producing = absorb(Producer.Code), Helping = absorb(Helper.Code);

    BasicBlock *Entry = BasicBlock::Create(F.getContext(), "", &F, &F.front());
    for (AllocaInst *Variable : allOf<AllocaInst>(F))
      Variable->moveBefore(*Entry, Entry->end());
    Builder.SetInsertPoint(Entry);
    begin();
    BasicBlock *Consumers = block(), *Producers = block(), *First = block(), *Others = block();
    Builder.CreateCondBr(Builder.CreateICmpULT(Warp, Builder.getInt32(ConsumerWarps)), Consumers, Producers);

    Builder.SetInsertPoint(Consumers);
    setRegisters("inc", ConsumerRegisters);
    loopOverTiles(Consuming, Consumer, Warp, 0, detail::tile_threads);
    endConsumer();

    Builder.SetInsertPoint(Producers);
    setRegisters("dec", ProducerRegisters);
    Builder.CreateCondBr(Builder.CreateICmpEQ(Warp, Builder.getInt32(ConsumerWarps)), First, Others);
    Builder.SetInsertPoint(First);
    loopOverTiles(Producing, Producer, Builder.getInt32(0), detail::tile_threads, abi::warp_size);
    endProducer(Producing, Producer);
    Builder.SetInsertPoint(Others);
    loopOverTiles(Helping, Helper, Builder.getInt32(1), detail::tile_threads + abi::warp_size,
                  detail::helper_threads);
    endProducer(Helping, Helper);
  }

private:
  BasicBlock *block() { return BasicBlock::Create(F.getContext(), "", &F); }

  void ptx(const Twine &Text, StringRef Constraints = "", ArrayRef<Value *> Arguments = {}) {
    createPtx(Builder, Builder.getVoidTy(), Text, Constraints, Arguments)->setConvergent();
  }
  Value *special(StringRef Name) {
    return createPurePtx(Builder, Builder.getInt32Ty(), "mov.u32 $0, %" + Name + ";", "=r", {});
  }
  Value *shared(unsigned Offset) { return Builder.CreateInBoundsPtrAdd(Shared, Builder.getInt32(Offset)); }
  Value *member(Value *State, size_t Offset) {
    return Builder.CreateConstGEP1_64(Builder.getInt8Ty(), State, Offset);
  }

  SmallVector<BasicBlock *> absorb(Function &Other) {
    SmallVector<BasicBlock *> Blocks(make_pointer_range(Other));
    Other.getArg(0)->replaceAllUsesWith(F.getArg(0));
    F.splice(F.end(), &Other);
    Other.eraseFromParent();
    return Blocks;
  }

  void setRegisters(StringRef Direction, unsigned Count) {
    if (Plan.Exclusive)
      ptx(formatv("setmaxnreg.{0}.sync.aligned.u32 {1};", Direction, Count));
  }

  /// Emits `Body` under a condition.
  void when(Value *Condition, function_ref<void()> Body) {
    BasicBlock *Then = block(), *After = block();
    Builder.CreateCondBr(Condition, Then, After);
    Builder.SetInsertPoint(Then);
    Body();
    Builder.CreateBr(After);
    Builder.SetInsertPoint(After);
  }

  void begin() {
    const auto IsDynamic = [](const Region &Each) { return Each.Where == Region::Space::DynamicShared; };
    Shared = createMarker(Builder, Marker::region_base, Builder.getPtrTy(),
                          Builder.getInt32(find_if(K.Regions, IsDynamic) - K.Regions.begin()));
    // The marker for a thread's number has the range of the consumers'.
    Thread = special("tid.x");
    Warp = createWarpNumber(Builder, Thread);
    Value *Blocks = Plan.MayPair ? special("cluster_nctarank") : Builder.getInt32(1);
    IsPaired = Builder.CreateICmpNE(Blocks, Builder.getInt32(1));
    countTiles();

    when(Builder.CreateICmpEQ(Thread, Builder.getInt32(detail::tile_threads)), [&] {
      for (const abi::tile_map &Map : K.Tiles->Maps)
        ptx("prefetch.tensormap [$0];", "l", member(F.getArg(0), Map.offset));
    });
    when(Builder.CreateIsNull(Thread), [&] {
      Value *Arrivals[] = {Builder.getInt32(detail::helper_threads),
                           Builder.CreateMul(Blocks, Builder.getInt32(detail::tile_threads))};
      for (const Channel &Each : Memory.Incoming)
        for (const unsigned Barrier : seq(2 * Each.Stages))
          ptx("mbarrier.init.shared.b64 [$0], $1;", "r,r",
              {shared(Each.Signals + Barrier * Channel::BarrierBytes), Arrivals[Barrier % 2]});
      Builder.CreateStore(Builder.getInt32(0), shared(Memory.Stop));
      ptx("fence.mbarrier_init.release.cluster;");
    });
    ptx("bar.sync 0;");
    when(IsPaired, [&] { ptx("barrier.cluster.arrive.relaxed; barrier.cluster.wait;"); });
    // The launch may let a block come this far before the kernel ahead of it has ended.
    ptx("griddepcontrol.wait; griddepcontrol.launch_dependents;");
  }

  /// All outputs have the same tiles.
  void countTiles() {
    const abi::tensor &Output =
        *find_if(K.Tiles->Tensors, [](const abi::tensor &Each) { return Each.tile[0] != 0; });
    const size_t Counts = K.Parameters[Output.parameter].Offset + sizeof(abi::view<1>) +
                          offsetof(detail::tensor_geometry, tiles);
    Tiles = Builder.getInt32(1);
    for (const unsigned Axis : seq(Output.rank)) {
      Value *Count =
          createFixedLoad(Builder, Builder.getInt32Ty(), F.getArg(0), Counts + Axis * sizeof(abi::u32));
      Tiles = Builder.CreateMul(Tiles, Count);
    }
  }

  void initialize(Value *State, const Channel &From) {
    const tile_channel Start{From.Memory, From.Stages, From.Signals, Memory.Stop, 0, 0, 0, 0};
    for (const auto [Position, Word] : enumerate(bit_cast<std::array<abi::u32, sizeof Start / 4>>(Start)))
      Builder.CreateStore(Builder.getInt32(Word), member(State, 4 * Position));
    Builder.CreateStore(Builder.CreateZExt(IsPaired, Builder.getInt32Ty()),
                        member(State, offsetof(tile_channel, paired)));
  }

  /// LLVM would move all that follows from this value out of the loop over tiles, and so fill the registers.
  static Value *renew(IRBuilderBase &At, Value *Fixed, Value *Tile) {
    const bool Wide = Fixed->getType()->isIntegerTy(64);
    return createPurePtx(At, Fixed->getType(), Wide ? "mov.b64 $0, $1;" : "mov.b32 $0, $1;",
                         Wide ? "=l,l,r" : "=r,r,r", {Fixed, Tile});
  }

  /// If tiles differ, a block takes one from the front and its mirror image from the back, in turns. Work
  /// that grows with a tile's row, as under a causal mask, then evens out.
  Value *tileFor(Value *Turn, Value *Round, Value *Blocks) {
    if (Plan.AreAlike)
      return Turn;
    Value *Skipped =
        Builder.CreateMul(Builder.CreateLShr(Builder.CreateAdd(Round, Builder.getInt32(1)), 1), Blocks);
    Value *Front = Builder.CreateSub(Turn, Skipped);
    return Builder.CreateSelect(Builder.CreateTrunc(Round, Builder.getInt1Ty()),
                                Builder.CreateAdd(Tiles, Builder.CreateNot(Front)), Front);
  }

  void loopOverTiles(ArrayRef<BasicBlock *> Body, const Part &Own, Value *OwnWarp, unsigned FirstThread,
                     unsigned Threads) {
    for (const auto &[State, From] :
         zip(Own.States, concat<const Channel>(Memory.Incoming, ArrayRef(Memory.Outgoing))))
      initialize(State, From);
    Value *Blocks = special("nctaid.x"), *First = special("ctaid.x");
    BasicBlock *Before = Builder.GetInsertBlock(), *Head = block(), *Latch = block(), *After = block();
    Builder.CreateBr(Head);

    Builder.SetInsertPoint(Head);
    PHINode *Turn = Builder.CreatePHI(Builder.getInt32Ty(), 2),
            *Round = Builder.CreatePHI(Builder.getInt32Ty(), 2);
    Value *Tile = tileFor(Turn, Round, Blocks);
    Value *OwnThread = renew(Builder, Builder.CreateSub(Thread, Builder.getInt32(FirstThread)), Tile);
    OwnThread = Builder.CreateAnd(OwnThread, PowerOf2Ceil(Threads) - 1);
    Builder.CreateBr(Body.front());
    for (BasicBlock *Block : Body)
      for (Instruction &I : make_early_inc_range(*Block)) {
        if (markerOf(&I) == Marker::coordinate) {
          const auto Which = constantArgument<coordinate>(cast<CallInst>(I), 0);
          replaceAndErase(I, Which == coordinate::thread  ? OwnThread
                             : Which == coordinate::block ? Tile
                                                          : Tiles);
        } else if (markerOf(&I) == Marker::tile_warp) {
          replaceAndErase(I, OwnWarp);
        } else if (isa<ReturnInst>(I)) {
          ReplaceInstWithInst(&I, BranchInst::Create(Latch));
        } else if (isa<LoadInst>(I) && I.getType()->isIntegerTy(64) &&
                   getUnderlyingObject(I.getOperand(0)) == F.getArg(0)) {
          IRBuilder<> At(I.getNextNode());
          Value *New = renew(At, &I, Tile);
          I.replaceUsesWithIf(New, [&](const Use &Each) { return Each.getUser() != New; });
        }
      }

    Builder.SetInsertPoint(Latch);
    Value *Next = Builder.CreateAdd(Turn, Blocks);
    Turn->addIncoming(First, Before);
    Turn->addIncoming(Next, Latch);
    Round->addIncoming(Builder.getInt32(0), Before);
    Round->addIncoming(Builder.CreateAdd(Round, Builder.getInt32(1)), Latch);
    Builder.CreateCondBr(Builder.CreateICmpULT(Next, Tiles), Head, After);
    Builder.SetInsertPoint(After);
  }

  void endConsumer() {
    const char *const Stored = "cp.async.bulk.wait_group.read 0;";
    F.addFnAttr(BeforeFailure, formatv("{0} red.relaxed.cta.shared.or.b32 [ox_$$dynamic_shared+{1}], 1;",
                                       Stored, Memory.Stop)
                                   .str());
    ptx(Stored);
    when(IsPaired, [&] { ptx("barrier.cluster.arrive.relaxed;"); });
    Builder.CreateRetVoid();
  }

  /// The producers are the last to go: after their copies, and after the other block's last arrivals.
  void endProducer(ArrayRef<BasicBlock *> Body, const Part &Own) {
    for (BasicBlock *Block : Body)
      if (isa<UnreachableInst>(Block->getTerminator())) {
        for (Instruction &I : make_early_inc_range(*Block))
          if (markerOf(&I) == Marker::fail)
            I.eraseFromParent();
        ReplaceInstWithInst(Block->getTerminator(), BranchInst::Create(Builder.GetInsertBlock()));
      }
    for (const auto &[State, From] : zip(Own.States, Memory.Incoming)) {
      const auto Read = [&](size_t Offset) {
        return Builder.CreateLoad(Builder.getInt32Ty(), member(State, Offset));
      };
      when(Builder.CreateIsNotNull(Read(offsetof(tile_channel, copies))), [&] {
        for (const unsigned Stage : seq(From.Stages)) {
          Value *IsOlder =
              Builder.CreateICmpUGE(Builder.getInt32(Stage), Read(offsetof(tile_channel, stage)));
          Value *Parity = Builder.CreateXor(Read(offsetof(tile_channel, parity)),
                                            Builder.CreateZExt(IsOlder, Builder.getInt32Ty()));
          ptx("{ .reg .pred ox_ended;\n\tox_poll: mbarrier.try_wait.parity.shared.b64 ox_ended, [$0], $1;\n"
              "\t@!ox_ended bra ox_poll; }",
              "r,r", {shared(From.Signals + 2 * Stage * Channel::BarrierBytes), Parity});
        }
      });
    }
    when(IsPaired, [&] { ptx("barrier.cluster.arrive.relaxed; barrier.cluster.wait;"); });
    Builder.CreateRetVoid();
  }

  Function &F;
  const Kernel &K;
  const ChannelLayout &Memory;
  const Roles &Plan;
  IRBuilder<> Builder;
  Value *Shared = nullptr, *Thread = nullptr, *Warp = nullptr;
  Value *Tiles = nullptr, *IsPaired = nullptr;
};

} // namespace

std::optional<Roles> assignRoles(Function &F, const Kernel &K, PassRunner &Passes) {
  const std::optional<ChannelLayout> Memory = layOutChannels(F, K.Tiles->ScratchOnSm90a);
  if (!Memory || !partialFailures(F).empty())
    return std::nullopt;
  applyContract(F, K);
  const Part Producer = play(copyOf({F, {}}).Code, tile_role::producer, *Memory, Passes);
  std::optional<DenseSet<uint64_t>> Mirrored = sliceProducer(Producer.Code, K);
  if (!Mirrored) {
    Producer.Code.eraseFromParent();
    return std::nullopt;
  }
  const Part Consumer = play(F, tile_role::consumer, *Memory, Passes);

  Roles Plan;
  Plan.Shared = Memory->Bytes;
  Plan.Exclusive = Plan.Shared > TileKernel::MostShared / 2 || hasPtx(F, "mma.");
  Plan.AreAlike = followsOnePath(Producer.Code);
  Plan.MayPair = Plan.AreAlike && hasPtx(Producer.Code, ".multicast");
  Plan.FewestStages =
      *min_element(map_range(Memory->Incoming, [](const Channel &Each) { return Each.Stages; }));
  Plan.Mirrored = std::move(*Mirrored);
  Assembler(F, K, *Memory, Plan).run(Consumer, Producer);
  return Plan;
}

void Roles::confirmPairs(Function &F) {
  for (const CallInst *Fail : callsTo(F, Marker::fail))
    if (const auto Site = constantBelow(Fail->getArgOperand(0), UINT32_MAX);
        !Site || !Mirrored.contains(*Site))
      MayPair = false;
}

} // namespace ox
