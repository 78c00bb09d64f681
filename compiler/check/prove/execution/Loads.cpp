// The terms for addresses, and for what is loaded from them.
#include "check/Provenance.h"
#include "check/prove/execution/Execution.h"
#include "core/Location.h"
#include "core/Markers.h"
#include "llvm/Analysis/ConstantFolding.h"

using namespace llvm;

namespace ox::prove {

Term Execution::argument(LoadInst &Load, unsigned Position, Term Offset) {
  const Parameter &Given = K.Parameters[Position];
  const bool IsFixed = Offset.isConstant();
  Symbol *&Known =
      Contents[{partsOf(Load.getPointerOperand())[0], Load.getType(), IsFixed ? Offset : Term()}];
  if (!Known) {
    const bool IsNumber = Load.getType()->isIntegerTy();
    Known = &Table.declare(
        {IsNumber ? Symbol::Argument : Symbol::Data, valuesOf(&Load), Scope::Launch, "", &Load});
    if (IsNumber && Load.getType()->getIntegerBitWidth() == Given.Size * 8) {
      Known->Name = Given.Name;
      if (Given.Kind == abi::parameter_kind::integer || Given.Kind == abi::parameter_kind::natural)
        Known->Values = Range::ofType(Given.Size * 8, Given.Kind == abi::parameter_kind::integer);
    }
  }
  return Table.apply(*Known, IsFixed ? ArrayRef<Term>() : Offset);
}

/// A short table of constants, exactly.
static Term lookUp(GlobalVariable &Global, IntegerType *Entry, Term Offset, Term Otherwise) {
  constexpr int64_t MostEntries = 64;
  const DataLayout &Layout = Global.getDataLayout();
  const int64_t Size = Layout.getTypeStoreSize(Entry), End = Layout.getTypeAllocSize(Global.getValueType());
  const Polynomial Sum(Offset);
  if (End > MostEntries * Size || End % Size != 0 || Sum.scale() % Size != 0 || Sum.Constant % Size != 0)
    return Otherwise;
  // The load is checked, so it is of one of the entries. Halving keeps the term shallow.
  const auto Among = [&](const auto &Self, int64_t From, int64_t Count) -> Term {
    if (Count > 1) {
      const int64_t Middle = From + Count / 2;
      const Term Lower = Self(Self, From, Count / 2);
      return choose(Offset >= Middle * Size, Self(Self, Middle, Count - Count / 2), Lower);
    }
    const auto *Value = dyn_cast_or_null<ConstantInt>(
        ConstantFoldLoadFromConst(Global.getInitializer(), Entry, APInt(64, From * Size), Layout));
    return Value ? Offset.constant(fromBits(Value->getValue(), /*Signed=*/true)) : Otherwise;
  };
  return Among(Among, 0, End / Size);
}

Term Execution::load(LoadInst &Load) {
  if (Load.isAtomic() || Load.isVolatile())
    return unknown(Load, Symbol::Lost, Scope::Thread);
  TermList Place = partsOf(Load.getPointerOperand());
  const Term Offset = Place[place::Offset] = wrap(Place[place::Offset], Range::ofType(64, /*Signed=*/true));
  const SmallVector<Source, 2> Sources = trace(Load.getPointerOperand(), Load.getDataLayout());
  const auto IsShared = [&](const Source &From) {
    return From.Is == Source::Element && K.Regions[From.region()].Access != detail::access::own;
  };
  const bool IsOne = Sources.size() == 1 && !(isUnsafe(Load) && Sources[0].From.Variable);
  if (IsOne && Sources[0].Is == Source::Parameter)
    return argument(Load, constantArgument(*cast<CallInst>(Sources[0].Root), 0), Offset);

  const Region *Memory = IsOne && IsShared(Sources[0]) ? &K.Regions[Sources[0].region()] : nullptr;
  if ((Memory && Memory->isInput()) || (IsOne && Sources[0].Is == Source::Constant)) {
    const Term Object = Memory ? Table.constant(Sources[0].region() + 1) : of(Sources[0].Root);
    Symbol *&Known = Contents[{Object, Load.getType(), Term()}];
    if (!Known) {
      Known = &Table.declare({Symbol::Data, valuesOf(&Load), Scope::Launch, "contents", &Load});
      Known->Injective = Memory && Memory->Access == detail::access::distinct &&
                         Load.getType()->isIntegerTy(Memory->ElementSize * 8);
    }
    // Operands are equal just if the addresses are.
    Term Position = Offset;
    if (Memory)
      Position = Position + Place[place::X] * Memory->ElementSize;
    const Term Value = Table.apply(*Known, {Position, Place[place::Y], Place[place::Z]});
    auto *Entry = dyn_cast<IntegerType>(Load.getType());
    return Memory || !Entry ? Value : lookUp(*cast<GlobalVariable>(Sources[0].Root), Entry, Offset, Value);
  }
  if (IsOne && Sources[0].Is == Source::Local)
    return unknown(Load, Symbol::Data, Scope::Launch, {history(*cast<AllocaInst>(Sources[0].Root)), Offset});
  if (isUnsafe(Load) || !all_of(Sources, IsShared))
    return unknown(Load, Symbol::Data, Scope::Thread);
  // Until the first race, threads that read one place between the same barriers see one value.
  append_range(Place, countersAt(Load.getParent()));
  return Table.apply(Table.declare({Symbol::Data, valuesOf(&Load), Scope::Block, "loaded", &Load}), Place);
}

/// Empty if it is not modelled.
TermList Execution::address(Instruction &I) {
  const Term Zero = Table.constant(0);
  if (auto *Step = dyn_cast<GetElementPtrInst>(&I)) {
    SmallMapVector<Value *, APInt, 4> Indices;
    APInt Fixed(64, 0);
    if (!Step->collectOffset(I.getDataLayout(), 64, Indices, Fixed))
      return {};
    TermList Place = partsOf(Step->getPointerOperand());
    Place[place::Offset] = Place[place::Offset] + Table.constant(fromBits(Fixed, /*Signed=*/true));
    for (const auto &[Index, Size] : Indices)
      Place[place::Offset] =
          Place[place::Offset] + (Index->getType()->isIntegerTy(64) ? of(Index) : number(Index, true)) *
                                     fromBits(Size, /*Signed=*/true);
    return Place;
  }
  if (isa<AllocaInst>(I))
    return constantParts(&I);
  if (markerOf(&I) == Marker::parameter)
    return {Table.constant(-1 - int64_t{constantArgument(cast<CallInst>(I), 0)}), Zero, Zero, Zero, Zero};
  if (markerOf(&I) != Marker::element)
    return {};
  TermList Place{of(I.getOperand(element::Handle)), Zero, Zero, Zero, Zero};
  // An index that has passed its check is the same with or without a sign.
  for (unsigned Axis = 0; Axis < constantArgument(cast<CallInst>(I), element::Rank); ++Axis) {
    Value *Index = I.getOperand(element::X + Axis);
    Place[place::X + Axis] = number(Index, rangeOf(of(Index)).Low < 0);
  }
  return Place;
}

} // namespace ox::prove
