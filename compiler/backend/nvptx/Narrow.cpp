#include "backend/nvptx/Narrow.h"
#include "backend/Loops.h"
#include "backend/Objects.h"
#include "backend/Prepare.h"
#include "backend/nvptx/Lower.h"
#include "backend/nvptx/Views.h"
#include "core/Location.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LazyValueInfo.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include <map>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace ox {

bool canBeNarrow(const Kernel &K, Arch Target, Arch Portable) {
  auto Differs = [&](const Use &OfArch) {
    const auto *Test = dyn_cast<ICmpInst>(OfArch.getUser());
    const APInt *Other = nullptr;
    if (!Test || !match(Test->getOperand(1), m_APInt(Other)))
      return true;
    auto On = [&](Arch Each) {
      return ICmpInst::compare(APInt(32, Each.code()), *Other, Test->getPredicate());
    };
    return On(Target) != On(Portable);
  };
  // A raw pointer may leave its view, and a cooperative grid was fitted to the registers of one version.
  return !K.Tiles && !K.Contract.cooperative && any_of(K.Regions, [](const Region &Memory) {
    return Memory.Where == Region::Space::Global;
  }) && none_of(allOf<Instruction>(*K.Entry), [](const Instruction *I) {
    return isa<LoadInst, StoreInst, MemIntrinsic, AtomicRMWInst, AtomicCmpXchgInst>(I) && isUnsafe(*I);
  }) && none_of(callsTo(*K.Entry, Marker::arch), [&](const CallInst *Call) {
    return any_of(Call->uses(), Differs);
  });
}

void assumeSmallLaunch(Function &F, const Kernel &K) {
  for (CallInst *Call : callsTo(F, Marker::coordinate))
    if (const auto Which = constantArgument<detail::coordinate>(*Call, 0);
        Which == detail::coordinate::block || Which == detail::coordinate::grid_size) {
      const unsigned Blocks =
          abi::small_launch / (K.hasExactBlock() ? K.maxThreads(constantArgument(*Call, 1)) : 1);
      const unsigned First = Which == detail::coordinate::grid_size;
      Call->addRangeRetAttr({APInt(32, First), APInt(32, First + Blocks)});
    }
  for (LoadInst *Load : allOf<LoadInst>(F)) {
    if (viewWordOf(Load, K).second == 0 || !Load->getType()->isIntegerTy() ||
        Load->getType()->getIntegerBitWidth() < 32)
      continue;
    IRBuilder<> Builder(Load);
    LoadInst *Low = createFixedLoad(Builder, Builder.getInt32Ty(), Load->getPointerOperand(), 0);
    Low->setMetadata(LLVMContext::MD_range,
                     MDBuilder(F.getContext()).createRange(APInt(32, 0), APInt(32, abi::small_launch + 1)));
    Low->setMetadata(LLVMContext::MD_noundef, MDNode::get(F.getContext(), {}));
    replaceAndErase(*Load, Builder.CreateZExt(Low, Load->getType()));
  }
}

namespace {

/// Makes each value once, as early as it can be made. A later pass sinks it towards its uses.
class Narrower {
public:
  Narrower(Function &F, const Kernel &K)
      : F(F), K(K), Analyses(F), Ranges(&Analyses.Assumptions, &F.getDataLayout()) {}

  void run();

private:
  ConstantRange rangeOf(const Use &Operand);
  std::optional<CmpInst::Predicate> narrowPredicate(ICmpInst &Test);
  Instruction *placeAfter(ArrayRef<Value *> Operands) const;
  Value *compute(unsigned Opcode, Value *Left, Value *Right);
  Value *low(Value *V);
  Value *createLow(Instruction &I);
  Value *address(Instruction &Access, Value *Pointer);
  bool advancesEvenly(Instruction &Access, Value *Pointer);

  /// An access to element `Total + Elements` of a view, where `Start` is the address of element `Total`.
  struct Placed {
    Value *Base, *Total, *Start;
    int64_t Elements;
  };

  Function &F;
  const Kernel &K;
  LoopAnalyses Analyses;
  LazyValueInfo Ranges;
  /// The phis of 64 bits whose values fit in 32.
  SetVector<Instruction *> Counters;
  SmallVector<Placed> Earlier; ///< In the current block.
  DenseMap<Value *, Value *> Lows;
  DenseMap<std::tuple<unsigned, Value *, Value *>, Value *> Computed;
};

} // namespace

Instruction *Narrower::placeAfter(ArrayRef<Value *> Operands) const {
  Instruction *Last = nullptr;
  for (Value *Operand : Operands)
    if (auto *I = dyn_cast<Instruction>(Operand);
        I && (!Last || (I->getParent() == Last->getParent()
                            ? Last->comesBefore(I)
                            : Analyses.Dominators.dominates(Last->getParent(), I->getParent()))))
      Last = I;
  return Last ? &**Last->getInsertionPointAfterDef() : &*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
}

Value *Narrower::compute(unsigned Opcode, Value *Left, Value *Right) {
  Value *&Known = Computed[{Opcode, Left, Right}];
  if (!Known)
    Known = IRBuilder<>(placeAfter({Left, Right}))
                .CreateBinOp(static_cast<Instruction::BinaryOps>(Opcode), Left, Right);
  return Known;
}

/// The low 32 bits of a number.
Value *Narrower::low(Value *V) {
  Type *Word = Type::getInt32Ty(F.getContext());
  if (V->getType() == Word)
    return V;
  if (Value *Known = Lows.lookup(V))
    return Known;
  auto *I = dyn_cast<Instruction>(V);
  Value *Low = I && V->getType()->isIntegerTy(64) ? createLow(*I) : nullptr;
  return Lows[V] = Low ? Low : IRBuilder<>(placeAfter(V)).CreateSExtOrTrunc(V, Word);
}

/// Null unless it can do without the high bits of the operands.
Value *Narrower::createLow(Instruction &I) {
  IRBuilder<> Builder(&I);
  Type *Word = Builder.getInt32Ty();
  switch (I.getOpcode()) {
  case Instruction::ZExt:
  case Instruction::SExt:
    return Builder.CreateIntCast(I.getOperand(0), Word, isa<SExtInst>(I));
  case Instruction::Shl:
    if (!match(I.getOperand(1), m_SpecificInt_ICMP(CmpInst::ICMP_ULT, APInt(64, 32))))
      return nullptr;
    [[fallthrough]];
  case Instruction::Add:
  case Instruction::Sub:
  case Instruction::Mul:
  case Instruction::And:
  case Instruction::Or:
  case Instruction::Xor: {
    Value *Left = low(I.getOperand(0));
    return compute(match(&I, m_AddLike(m_Value(), m_Value())) ? unsigned{Instruction::Add} : I.getOpcode(),
                   Left, low(I.getOperand(1)));
  }
  case Instruction::Freeze:
    return Builder.CreateFreeze(low(I.getOperand(0)));
  case Instruction::Select: {
    Value *IfTrue = low(I.getOperand(1));
    return Builder.CreateSelect(I.getOperand(0), IfTrue, low(I.getOperand(2)));
  }
  case Instruction::PHI: {
    // Otherwise the wide one may have to stay, too.
    if (!Counters.contains(&I))
      return nullptr;
    PHINode *Low = Builder.CreatePHI(Word, I.getNumOperands());
    Lows[&I] = Low;
    for (const Use &Incoming : I.operands())
      Low->addIncoming(low(Incoming), cast<PHINode>(I).getIncomingBlock(Incoming));
    return Low;
  }
  default:
    return nullptr;
  }
}

/// An access lies inside its view, so its index is right in 32 bits however that wraps on the way. The GPU
/// scales and adds such an index in one instruction, and adds a constant in none.
Value *Narrower::address(Instruction &Access, Value *Pointer) {
  const std::optional<ViewAddress> Element = viewAddressOf(Pointer, K);
  if (!Element)
    return nullptr;
  LinearSum Index{{}, Element->Index.Constant};
  for (const auto &[Term, Factor] : Element->Index.Terms)
    Index.add(Term, Factor, 32);
  // What is left without the constant must still fit.
  const int64_t Size = Element->View->ElementSize, Elements = SignExtend64<32>(Index.Constant);
  if (std::abs(Elements) > INT32_MAX - abi::small_launch)
    return nullptr;

  auto Number = [&](int64_t Value) { return ConstantInt::get(F.getContext(), APInt(64, Value).trunc(32)); };
  // What changes least comes first, so that its sum stays outside loops.
  std::multimap<unsigned, Value *> ByDepth;
  for (const auto &[Term, Factor] : Index.Terms) {
    Value *Part = Factor == 1 ? low(Term) : compute(Instruction::Mul, low(Term), Number(Factor));
    ByDepth.emplace(Analyses.Loops.getLoopDepth(placeAfter(Part)->getParent()), Part);
  }
  Value *Total = nullptr;
  for (Value *Part : make_second_range(ByDepth))
    Total = Total ? compute(Instruction::Add, Total, Part) : Part;
  if (!Total)
    return nullptr;

  IRBuilder<> Builder(&Access);
  auto Advance = [&](Value *From, Value *Count, int64_t Bytes) {
    return Builder.CreatePtrAdd(
        From, Builder.CreateMul(Builder.CreateSExt(Count, Builder.getInt64Ty()), Builder.getInt64(Bytes)));
  };
  auto Finish = [&](Value *Start) {
    Earlier.push_back({Element->Base, Total, Start, Elements});
    return IRBuilder<>(&Access).CreatePtrAdd(Start, Builder.getInt64(Elements * Size + Element->Within));
  };
  // An earlier access of the block lies inside the view too, so its distance also fits.
  ScalarEvolution &Evolution = Analyses.Evolution;
  constexpr size_t MostCompared = 32;
  for (const Placed &Other : reverse(ArrayRef(Earlier).take_back(MostCompared))) {
    if (Other.Base != Element->Base)
      continue;
    if (Other.Total == Total)
      return Finish(Other.Start);
    if (Other.Elements != Elements)
      continue;
    const SCEV *Distance = Evolution.getMinusSCEV(Evolution.getSCEV(Total), Evolution.getSCEV(Other.Total));
    for (const int64_t Sign : {1, -1})
      if (const auto *Step = dyn_cast<SCEVUnknown>(Sign > 0 ? Distance : Evolution.getNegativeSCEV(Distance)))
        return Finish(Advance(Other.Start, Step->getValue(), Sign * Size));
  }
  Value *&Start = Computed[{Instruction::GetElementPtr, Element->Base, Total}];
  if (!Start) {
    Builder.SetInsertPoint(placeAfter({Element->Base, Total}));
    Start = Advance(Element->Base, Total, Size);
  }
  return Finish(Start);
}

/// LLVM gives such an address a pointer that it advances, which is cheaper still.
bool Narrower::advancesEvenly(Instruction &Access, Value *Pointer) {
  const Loop *L = Analyses.Loops.getLoopFor(Access.getParent());
  if (!L || !L->isInnermost() || isConvergent(*L) || !L->getLoopLatch() ||
      !Analyses.Dominators.dominates(Access.getParent(), L->getLoopLatch()))
    return false;
  const auto *Line = dyn_cast<SCEVAddRecExpr>(Analyses.Evolution.getSCEV(Pointer));
  return Line && Line->getLoop() == L && isa<SCEVConstant>(Line->getStepRecurrence(Analyses.Evolution));
}

ConstantRange Narrower::rangeOf(const Use &Operand) {
  const SCEV *Expression = Analyses.Evolution.getSCEV(Operand);
  return Ranges.getConstantRangeAtUse(Operand, /*UndefAllowed=*/false)
      .intersectWith(Analyses.Evolution.getUnsignedRange(Expression))
      .intersectWith(Analyses.Evolution.getSignedRange(Expression));
}

std::optional<CmpInst::Predicate> Narrower::narrowPredicate(ICmpInst &Test) {
  if (!Test.getOperand(0)->getType()->isIntegerTy(64))
    return std::nullopt;
  const ConstantRange Left = rangeOf(Test.getOperandUse(0)), Right = rangeOf(Test.getOperandUse(1));
  if (Left.getActiveBits() <= 32 && Right.getActiveBits() <= 32)
    return Test.getUnsignedPredicate();
  if (Left.getMinSignedBits() <= 32 && Right.getMinSignedBits() <= 32)
    return Test.getPredicate();
  return std::nullopt;
}

void Narrower::run() {
  // All questions come first, while the analyses are right.
  SmallVector<std::pair<ICmpInst *, CmpInst::Predicate>> Tests;
  for (ICmpInst *Test : allOf<ICmpInst>(F))
    if (const auto Predicate = narrowPredicate(*Test))
      Tests.emplace_back(Test, *Predicate);
  for (PHINode *Phi : allOf<PHINode>(F))
    if (Phi->getType()->isIntegerTy(64) &&
        (Analyses.Evolution.getUnsignedRangeMax(Analyses.Evolution.getSCEV(Phi)).isIntN(32) ||
         all_of(Phi->operands(), [&](const Use &Incoming) {
           return Ranges.getConstantRangeOnEdge(Incoming, Phi->getIncomingBlock(Incoming), Phi->getParent())
                      .getActiveBits() <= 32;
         })))
      Counters.insert(Phi);
  SmallVector<Use *> Pointers;
  for (Instruction *Access : allOf<Instruction>(F))
    if (isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(Access))
      if (Use &Pointer = Access->getOperandUse(isa<StoreInst>(Access));
          Pointer->getType()->getPointerAddressSpace() == GlobalSpace && !advancesEvenly(*Access, Pointer))
        Pointers.push_back(&Pointer);

  const BasicBlock *Current = nullptr;
  for (Use *Pointer : Pointers) {
    auto &Access = *cast<Instruction>(Pointer->getUser());
    if (std::exchange(Current, Access.getParent()) != Access.getParent())
      Earlier.clear();
    if (Value *Narrow = address(Access, *Pointer))
      *Pointer = Narrow;
  }
  for (const auto &[Test, Predicate] : Tests) {
    for (Use &Operand : Test->operands())
      Operand = low(Operand);
    Test->setPredicate(Predicate);
    Test->dropPoisonGeneratingFlags();
  }
  for (TruncInst *Cut : allOf<TruncInst>(F))
    if (Value *Wide = Cut->getOperand(0); Wide->getType()->isIntegerTy(64) && Cut->getType()->isIntegerTy(32))
      if (Value *Low = low(Wide); !isa<TruncInst>(Low))
        Cut->replaceAllUsesWith(Low);
  for (Instruction *Phi : Counters)
    low(Phi);
  for (Instruction *Phi : Counters)
    Phi->replaceAllUsesWith(IRBuilder<>(placeAfter(Phi)).CreateZExt(low(Phi), Phi->getType()));
}

void narrowIndices(Function &F, const Kernel &K) { Narrower(F, K).run(); }

} // namespace ox
