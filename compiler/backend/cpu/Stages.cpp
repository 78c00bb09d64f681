#include "backend/cpu/Stages.h"
#include "backend/Checks.h"
#include "backend/Coordinates.h"
#include "backend/Objects.h"
#include "backend/Prepare.h"
#include "backend/cpu/Strided.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using ox::detail::shuffle_mode;

namespace ox {

namespace {
class Cutter {
public:
  Cutter(Frame &Block, StagedKernel &Result) : Block(Block), F(Block.Run), K(Block.K), Result(Result) {}
  void run(bool Optimize);

private:
  SmallVector<AllocaInst *> separateEntry();
  CpuStage &addStage(BasicBlock *Start);
  void cutAtCollective(CallInst &Call);
  unsigned lowerExchange(CallInst &Call);
  void cutAtStridedLoops();
  void cutAtUniformBranches();
  void moveToScratch(AllocaInst &Variable, bool Optimize);
  MapVector<Instruction *, SmallVector<BasicBlock *>> findLive() const;
  void recomputeCheapValues();
  void carryLiveValues();
  void analyze() { Result.Uniform = std::make_unique<Uniformity>(F, Result.Starts); }

  Frame &Block;
  Function &F;
  Kernel &K;
  StagedKernel &Result;
};
} // namespace

/// A branch to a failure would look like threads going different ways.
static void removeFailingBranches(Function &F) {
  branchesToChecks(F);
  for (CallInst *Fail : callsTo(F, Marker::fail)) {
    IRBuilder<> Builder(Fail);
    createMarker(
        Builder, Marker::check, Builder.getVoidTy(),
        {Builder.getFalse(), Fail->getArgOperand(0), Fail->getArgOperand(1), Fail->getArgOperand(2)});
    BasicBlock *Ending = Fail->getParent();
    changeToUnreachable(Fail);
    ReplaceInstWithInst(Ending->getTerminator(), ReturnInst::Create(F.getContext()));
  }
}

SmallVector<AllocaInst *> Cutter::separateEntry() {
  BasicBlock &Start = F.getEntryBlock();
  Instruction *End = IRBuilder<>(BasicBlock::Create(F.getContext(), "setup", &F, &Start)).CreateBr(&Start);
  SmallVector<AllocaInst *> Variables = allOf<AllocaInst>(F);
  erase_if(Variables, [](const AllocaInst *Variable) { return !isa<Constant>(Variable->getArraySize()); });
  for (AllocaInst *Variable : Variables)
    Variable->moveBefore(End->getIterator());
  addStage(&Start);
  return Variables;
}

CpuStage &Cutter::addStage(BasicBlock *Start) {
  Result.Starts.insert(Start);
  Result.Stages.emplace_back().Start = Start;
  return Result.Stages.back();
}

static Value *sourceLane(IRBuilder<> &Builder, const CallInst &Shuffle, Value *Lane, Value *Count) {
  Value *Operand = Shuffle.getArgOperand(2);
  switch (constantArgument<shuffle_mode>(Shuffle, 0)) {
  case shuffle_mode::up:
    return Builder.CreateSelect(Builder.CreateICmpULE(Operand, Lane), Builder.CreateSub(Lane, Operand), Lane);
  case shuffle_mode::down:
    return Builder.CreateSelect(Builder.CreateICmpULT(Operand, Builder.CreateSub(Count, Lane)),
                                Builder.CreateAdd(Lane, Operand), Lane);
  case shuffle_mode::butterfly:
    Operand = Builder.CreateXor(Operand, Lane);
    [[fallthrough]];
  case shuffle_mode::index:
    Operand = Builder.CreateAnd(Operand, abi::warp_size - 1);
    return Builder.CreateSelect(Builder.CreateICmpULT(Operand, Count), Operand, Lane);
  }
  llvm_unreachable("the front end validates shuffles");
}

/// Stores the lane's value in front of the call, and computes its result behind it.
unsigned Cutter::lowerExchange(CallInst &Call) {
  IRBuilder<> Builder(&Call);
  if (!Result.Outgoing) {
    Type *Lanes = ArrayType::get(Builder.getInt64Ty(), abi::warp_size);
    Result.Outgoing = Block.variable(Lanes, "outgoing");
    Result.Incoming = Block.variable(Lanes, "incoming");
    IRBuilder<>(F.getEntryBlock().getTerminator())
        .CreateMemSet(Result.Outgoing, Builder.getInt8(0), abi::warp_size * sizeof(abi::u64), std::nullopt);
  }
  const Marker Which = markerOf(&Call);
  auto Lane = [&] { return Builder.CreateAnd(createThreadNumber(Builder, K), abi::warp_size - 1); };
  Value *Sent = Call.getArgOperand(Which == Marker::shuffle);
  if (Which == Marker::ballot)
    Sent = Builder.CreateZExt(Sent, Builder.getInt8Ty());
  Type *Element = Sent->getType();
  Builder.CreateStore(Sent, Builder.CreateInBoundsGEP(Element, Result.Outgoing, Lane()));

  Builder.SetInsertPoint(Call.getParent(), std::next(Call.getIterator()));
  Builder.SetCurrentDebugLocation(Call.getDebugLoc());
  auto Read = [&](Value *From) {
    return Builder.CreateLoad(Element, Builder.CreateInBoundsGEP(Element, Result.Incoming, From));
  };
  if (Which == Marker::shuffle) {
    Value *Own = Lane();
    Call.replaceAllUsesWith(Read(sourceLane(Builder, Call, Own, createLaneCount(Builder, K))));
  } else {
    Value *All = Builder.CreateAlignedLoad(FixedVectorType::get(Element, abi::warp_size), Result.Incoming,
                                           Result.Incoming->getAlign());
    Value *Wanted = Which == Marker::match ? static_cast<Value *>(Read(Lane())) : Builder.getInt8(1);
    Value *Equal = Builder.CreateICmpEQ(All, Builder.CreateVectorSplat(abi::warp_size, Wanted));
    Value *Lanes = Builder.CreateBitCast(Equal, Call.getType());
    Call.replaceAllUsesWith(Builder.CreateAnd(Lanes, createLaneMask(Builder, K)));
  }
  return abi::warp_size * Element->getIntegerBitWidth() / 8;
}

void Cutter::cutAtCollective(CallInst &Call) {
  const Marker Which = markerOf(&Call);
  const StringRef Name = Which == Marker::block_sync  ? "ox::block::sync"
                         : Which == Marker::warp_sync ? "ox::warp::sync"
                         : Which == Marker::shuffle   ? "a warp shuffle"
                         : Which == Marker::ballot    ? "a warp vote"
                                                      : "a warp match";
  const bool IsBarrier = Call.getType()->isVoidTy();
  const unsigned Exchanged = IsBarrier ? 0 : lowerExchange(Call);
  CpuStage &New = addStage(Call.getParent()->splitBasicBlock(&Call, "resume"));
  New.WaitsForWarp = Which != Marker::block_sync;
  New.OrdersMemory = IsBarrier;
  New.ExchangedBytes = Exchanged;
  New.Site = K.site(Call.getDebugLoc(), abi::site_kind::barrier, Name);
  Call.eraseFromParent();
}

void Cutter::cutAtStridedLoops() {
  for (analyze(); BasicBlock *Header = alignStridedLoop(F, *Result.Uniform); analyze())
    addStage(Header->splitBasicBlock(Header->getFirstNonPHIIt(), "together"));
}

/// Where all threads choose the same way between barriers, they may as well wait for each other. The choice
/// is then made outside the loops over threads, and the code behind a join is in one stage only.
void Cutter::cutAtUniformBranches() {
  analyze();
  const Uniformity &Uniform = *Result.Uniform;
  SmallSetVector<std::pair<BasicBlock *, BasicBlock *>, 8> Edges;
  for (BranchInst *Branch : allOf<BranchInst>(F))
    if (Branch->isConditional() && !Uniform.varies(Branch) && !all_equal(successors(Branch)) &&
        Uniform.stopsBeforeJoin(Branch->getParent()))
      for (BasicBlock *Target : Branch->successors())
        if (Uniform.isCommon(Target))
          Edges.insert({Branch->getParent(), Target});

  SmallSetVector<BasicBlock *, 8> Targets;
  for (const auto &[From, Target] : Edges) {
    if (isa<PHINode>(Target->front()))
      addStage(SplitBlockPredecessors(Target, From, ".edge"));
    Targets.insert(Target);
  }
  for (BasicBlock *Target : Targets)
    addStage(Target->splitBasicBlock(Target->getFirstNonPHIIt(), "chosen"));
}

void Cutter::moveToScratch(AllocaInst &Variable, bool Optimize) {
  const ThreadArray Array =
      Block.allocate(*Variable.getAllocationSize(F.getDataLayout()), Variable.getAlign());
  auto AddressAt = [&](IRBuilder<> &Builder) {
    return Block.element(Builder, Array, createThreadNumber(Builder, K));
  };
  for (User *U : make_early_inc_range(Variable.users()))
    if (cast<Instruction>(U)->isLifetimeStartOrEnd())
      cast<Instruction>(U)->eraseFromParent();

  // A debugger finds the variable through a pointer on the stack, which each thread sets as it resumes.
  if (!Optimize && !findDVRDeclares(&Variable).empty()) {
    AllocaInst *Current = Block.variable(Variable.getType());
    DIBuilder Debug(*F.getParent());
    replaceDbgDeclare(&Variable, Current, Debug, DIExpression::DerefBefore, 0);
    for (const CpuStage &Next : Result.Stages) {
      IRBuilder<> Builder(Next.Start, Next.Start->begin());
      Builder.SetCurrentDebugLocation({});
      Builder.CreateStore(AddressAt(Builder), Current);
    }
  }
  IRBuilder<> Builder(Result.Stages[0].Start, Result.Stages[0].Start->begin());
  Builder.SetCurrentDebugLocation({});
  replaceAndErase(Variable, AddressAt(Builder));
}

static BasicBlock *blockOfUse(const Use &U) {
  const auto *Phi = dyn_cast<PHINode>(U.getUser());
  return Phi ? Phi->getIncomingBlock(U) : cast<Instruction>(U.getUser())->getParent();
}

/// The values that are live at the start of a stage, each with those starts.
MapVector<Instruction *, SmallVector<BasicBlock *>> Cutter::findLive() const {
  MapVector<Instruction *, SmallVector<BasicBlock *>> Live;
  for (BasicBlock &Defining : drop_begin(F))
    for (Instruction &I : Defining) {
      SmallPtrSet<BasicBlock *, 16> Seen = {&Defining};
      SmallVector<BasicBlock *> Pending(map_range(I.uses(), blockOfUse));
      while (!Pending.empty()) {
        BasicBlock *Next = Pending.pop_back_val();
        if (!Seen.insert(Next).second)
          continue;
        if (Result.Starts.contains(Next))
          Live[&I].push_back(Next);
        append_range(Pending, predecessors(Next));
      }
    }
  return Live;
}

/// Whether an instruction costs less than keeping its result.
static bool isCheap(const Instruction &I) {
  if (I.getParent()->isEntryBlock() || !isRepeatable(I))
    return false;
  if (isa<LoadInst>(I))
    return isa<Argument>(I.getOperand(0)->stripInBoundsConstantOffsets());
  if (isa<CallInst>(I))
    return markerOf(&I) != Marker::None || isa<MinMaxIntrinsic>(I);
  if (I.isIntDivRem())
    return isa<Constant>(I.getOperand(1));
  return !I.getType()->isFPOrFPVectorTy() &&
         isa<BinaryOperator, CastInst, ICmpInst, SelectInst, GetElementPtrInst>(I);
}

/// An index that is computed again from the thread's coordinates also stays recognisable as a contiguous one.
void Cutter::recomputeCheapValues() {
  constexpr unsigned MostRecomputed = 48;
  analyze();
  auto CanRecompute = [&](Instruction *Root) {
    SmallVector<const Instruction *> Tree = {Root};
    for (size_t Next = 0; Next < Tree.size() && Tree.size() <= MostRecomputed; ++Next) {
      if (!isCheap(*Tree[Next]) && Result.Uniform->varies(Tree[Next]))
        return false;
      if (isCheap(*Tree[Next]))
        for (const Value *Operand : Tree[Next]->operand_values())
          if (const auto *I = dyn_cast<Instruction>(Operand); I && !is_contained(Tree, I))
            Tree.push_back(I);
    }
    return isCheap(*Root) && Tree.size() <= MostRecomputed;
  };
  const auto Chosen = to_vector(make_filter_range(make_first_range(findLive().takeVector()), CanRecompute));

  DenseMap<BasicBlock *, Instruction *> Anchors;
  DenseMap<std::pair<Value *, BasicBlock *>, Value *> Copies;
  const std::function<Value *(Value *, BasicBlock *)> CopyInto = [&](Value *V, BasicBlock *Into) {
    auto *I = dyn_cast<Instruction>(V);
    if (!I || !isCheap(*I))
      return V;
    if (Value *Known = Copies.lookup({V, Into}))
      return Known;
    Instruction *Copy = I->clone();
    Copy->setDebugLoc({});
    for (Use &Operand : Copy->operands())
      Operand = CopyInto(Operand, Into);
    Copy->insertBefore(Anchors.try_emplace(Into, &*Into->getFirstNonPHIIt()).first->second->getIterator());
    return Copies[{V, Into}] = Copy;
  };
  for (Instruction *I : Chosen)
    for (Use *U : to_vector(make_pointer_range(I->uses())))
      if (BasicBlock *Using = blockOfUse(*U); Using != I->getParent())
        U->set(CopyInto(I, Using));
}

void Cutter::carryLiveValues() {
  analyze();
  DenseMap<const BasicBlock *, CpuStage *> StageAt;
  for (CpuStage &Next : Result.Stages)
    StageAt[Next.Start] = &Next;
  for (const auto &[I, Starts] : findLive()) {
    for (const BasicBlock *Start : Starts)
      StageAt[Start]->Live.push_back(Result.Carried.size());
    Result.Carried.push_back({DemoteRegToStack(*I), I->getParent(), !Result.Uniform->varies(I)});
  }
}

void Cutter::run(bool Optimize) {
  removeFailingBranches(F);
  const SmallVector<AllocaInst *> Variables = separateEntry();
  for (CallInst *Call : allOf<CallInst>(F))
    if (isCollective(markerOf(Call)))
      cutAtCollective(*Call);
  if (Optimize && !K.Tiles)
    cutAtStridedLoops();

  if (Result.Stages.size() == 1) {
    Result.ReusesStack = !Variables.empty();
    analyze();
    return;
  }
  if (Optimize)
    cutAtUniformBranches();
  for (AllocaInst *Variable : Variables)
    moveToScratch(*Variable, Optimize);
  recomputeCheapValues();
  carryLiveValues();
}

void cutIntoStages(Frame &Block, StagedKernel &Result, bool Optimize) { Cutter(Block, Result).run(Optimize); }

} // namespace ox
