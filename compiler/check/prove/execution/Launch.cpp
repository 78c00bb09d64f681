#include "check/prove/execution/Launch.h"

using namespace llvm;

namespace ox::prove {

using enum detail::coordinate;

static std::string onAxis(StringRef Name, unsigned Axis) { return (Name + Twine("xyz"[Axis]) + "()").str(); }

Term Launch::unknown(Symbol::Role Is, const Range &Values, Scope Within, std::string Name) {
  return Table.apply(Table.declare({Is, Values, Within, std::move(Name)}));
}

Launch::Launch(const Kernel &K, Terms &Table, bool HasWarps) : K(K), Table(Table), HasWarps(HasWarps) {
  const auto At = [&](detail::coordinate Which, unsigned Axis) -> Term & {
    return Coordinates[static_cast<unsigned>(Which)][Axis];
  };
  constexpr auto MostThreads = static_cast<int64_t>(abi::max_axis_threads);
  // `prepare` enforces both limits: that of threads, and the device's of blocks.
  for (unsigned Axis = 0; Axis < 3; ++Axis) {
    const int64_t Most = K.maxThreads(Axis), Least = K.hasExactBlock() ? Most : 1;
    const int64_t Blocks = K.usesAxis(Axis) ? std::min<int64_t>(MostThreads / Least, INT32_MAX) : 1;
    At(block_size, Axis) =
        unknown(Symbol::Argument, {Least, Most}, Scope::Launch, onAxis("block::size_", Axis));
    At(grid_size, Axis) = unknown(Symbol::Argument, {1, Blocks}, Scope::Launch, onAxis("grid::size_", Axis));
    At(block, Axis) = unknown(Symbol::Coordinate, {0, Blocks - 1}, Scope::Block, onAxis("block::id_", Axis));
  }
  placeThreads();
  for (unsigned Axis = 0; Axis < 3; ++Axis) {
    const Term Size = At(block_size, Axis), Thread = At(detail::coordinate::thread, Axis);
    assume(Table.all({Thread < Size, At(block, Axis) < At(grid_size, Axis),
                      At(grid_size, Axis) * Size <= MostThreads,
                      At(block, Axis) * Size + Thread <= MostThreads - 1}));
  }
  assume(At(block_size, 0) * At(block_size, 1) * At(block_size, 2) <= K.maxThreads());
}

void Launch::assume(Term Fact) {
  append_range(Facts, conjunctsOf(Fact));
  Known.assume(Fact);
  Known.propagate();
}

void Launch::placeThreads() {
  // How many steps along this axis a warp still spans; 0 once warps do not line up with the axes.
  int64_t Lanes = HasWarps && (K.hasExactBlock() || !K.usesAxis(1)) ? abi::warp_size : 0;
  for (unsigned Axis = 0; Axis < 3; ++Axis) {
    const int64_t Size = K.maxThreads(Axis);
    const bool IsLast = Axis == 2 || (K.maxThreads(Axis + 1) == 1 && K.maxThreads(2) == 1);
    if (Lanes != 0 && !IsLast && Size % Lanes != 0 && Lanes % Size != 0)
      Lanes = 0;
    const int64_t Inside = Lanes == 0 ? Size : std::min(Lanes, Size);
    Coordinates[static_cast<unsigned>(detail::coordinate::thread)][Axis] =
        unknown(Symbol::Coordinate, {0, Inside - 1}, Scope::Thread, onAxis("thread::local_", Axis)) +
        unknown(Symbol::Coordinate, {0, (Size - 1) / Inside}, Scope::Warp, onAxis("warp_", Axis)) * Inside;
    Lanes /= Inside;
  }
}

Term Launch::thread() const {
  Term Number = Table.constant(0);
  for (unsigned Axis = 3; Axis-- > 0;)
    Number = Number * coordinate(block_size, Axis) + coordinate(detail::coordinate::thread, Axis);
  return Number;
}

Term Launch::extent(unsigned Region, unsigned Axis) {
  const ox::Region &Memory = K.Regions[Region];
  if (Memory.Count != 0)
    return Table.constant(static_cast<int64_t>(Memory.Count));
  Term &Extent = Extents[{Region, Axis}];
  if (Extent)
    return Extent;
  Range Values(0, abi::max_extent);
  if (Memory.Where != Region::Space::Global)
    Values = {K.Contract.dynamic_shared / Memory.ElementSize, UINT32_MAX / Memory.ElementSize};
  else if (K.Contract.coordinates == 32)
    Values = {0, UINT32_MAX};
  static constexpr StringLiteral Names[] = {".cols()", ".rows()", ".planes()"};
  return Extent = unknown(Symbol::Extent, Values, Scope::Launch,
                          Memory.Name + (Memory.Rank == 1 ? ".size()" : Names[Axis].str()));
}

Term Launch::withFacts(Term Condition, ArrayRef<Term> About) const {
  TermSet Present, Chosen;
  collect(Condition, Present);
  for (const Term T : About)
    collect(T, Present);
  const auto Bears = [&](Term Fact) {
    // A fact about a thread's position in the grid only matters where that position is used.
    const bool OfThread = scopeOf(Fact) != Scope::Launch;
    TermSet Nodes;
    collect(Fact, Nodes);
    return OfThread ? all_of(Nodes,
                             [&](Term T) {
                               return scopeOf(T) == Scope::Launch || T->isCondition() || T->Kind == Op::Sum ||
                                      Present.contains(T);
                             })
                    : any_of(Nodes, [&](Term T) { return T->Kind == Op::Symbol && Present.contains(T); });
  };
  for (size_t Before = SIZE_MAX; Before != Chosen.size();) {
    Before = Chosen.size();
    for (const Term Fact : Facts)
      if (!Chosen.contains(Fact) && Bears(Fact)) {
        Chosen.insert(Fact);
        collect(Fact, Present);
      }
  }
  return both(Condition, Table.all(Chosen.getArrayRef()));
}

Scope scopeOf(Term T) {
  Scope Result = Scope::Launch;
  for (const Term Each : symbolsIn(T))
    Result = std::max(Result, Each->Of->Within);
  return Result;
}

static Rewriter toSide(unsigned Side, Scope Shared, bool InStep) {
  return Rewriter([=](Term T) {
    const bool Differs = T->Of && (T->Of->Within > Shared || (T->Of->Is == Symbol::Counter && !InStep));
    return Differs ? T->Table->apply(*T->Of, T->Operands, Side) : T;
  });
}

Pair::Pair(const Launch &Grid, Scope Shared, bool InStep)
    : Shared(Shared), Grid(Grid), Sides{toSide(1, Shared, InStep), toSide(2, Shared, InStep)} {}

Term Pair::warp() const { return quotient(Grid.thread(), Grid.thread().constant(abi::warp_size)); }

Term Pair::together() {
  return Shared == Scope::Warp ? equal(Sides[0](warp()), Sides[1](warp())) : warp().constant(1);
}

Term Pair::distinct() {
  TermSet Keys;
  for (unsigned Axis = 0; Axis < 3; ++Axis)
    Keys.insert_range(symbolsIn(Grid.coordinate(Shared == Scope::Launch ? block : thread, Axis)));
  TermList Same;
  for (const Term Key : Keys)
    if (!Grid.Known.rangeOf(Key).isPoint())
      Same.push_back(equal(Sides[0](Key), Sides[1](Key)));
  return negate(warp()->Table->all(Same));
}

Term Pair::apart() {
  return Shared == Scope::Block && Grid.hasWarps()
             ? both(distinct(), negate(equal(Sides[0](warp()), Sides[1](warp()))))
             : distinct();
}

} // namespace ox::prove
