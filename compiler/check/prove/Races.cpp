#include "check/prove/Races.h"
#include "check/prove/Events.h"
#include "check/prove/Intervals.h"
#include "check/prove/RaceReport.h"
#include "check/prove/terms/Simplify.h"
#include "core/Location.h"

using namespace llvm;

namespace ox::prove {

namespace {

/// How much of an index is checked for overflow.
enum class Care : std::uint8_t { None, Shallow, Deep };

/// Two events that could not be kept apart.
struct Suspect {
  const Footprint *A, *B;
  Pair *Threads;
  Witness Case;
};

class RaceProver {
public:
  RaceProver(Execution &Run, Solver &Z3) : Run(Run), Z3(Z3) {}

  /// Reports one race in each memory at most, since one mistake makes many.
  void prove(ArrayRef<Footprint> Group, Reporter &Diags) {
    Suspects.clear();
    Asked = OutlineMisses = Failures = 0;
    Usual = Care::None;
    if (Run.Grid.hasWarps())
      proveWithin(Scope::Warp, Group);
    proveWithin(Scope::Block, Group);
    if (Group.front().Memory->Where == Region::Space::Global)
      proveWithin(Scope::Launch, Group);
    if (!Suspects.empty()) {
      const Suspect &Worst = Suspects.back().Case.isDefinite() ? Suspects.back() : Suspects.front();
      reportRace(Run, *Worst.A, *Worst.B, Worst.Threads->Shared, Worst.Case, Diags);
    }
  }

  std::vector<OverflowCheck> neededChecks() const {
    std::vector<OverflowCheck> Result;
    for (const auto &Key : Needed)
      Result.push_back(Checks.at(Key));
    return Result;
  }

private:
  /// A definite race says more than a doubt, so a few doubts do not end the search.
  bool isDone() const {
    constexpr unsigned MostDoubts = 3;
    return Run.Table.isExhausted() ||
           (!Suspects.empty() && (Suspects.back().Case.isDefinite() || Failures >= MostDoubts));
  }

  void proveWithin(Scope Shared, ArrayRef<Footprint> Group) {
    Pair &Threads = Pairs.try_emplace(Shared, Run.Grid, Shared, /*InStep=*/false).first->second;
    MapVector<const Value *, std::vector<Event>> ByBarrier;
    for (const Footprint &Each : Group) {
      if (Shared == Scope::Launch)
        ByBarrier[nullptr].emplace_back(Run, Each, Run.Table.constant(1));
      else
        for (const auto &[Barrier, Opened] :
             Orders.try_emplace(Shared, Run, Shared).first->second.at(Each.at()))
          append_range(ByBarrier[Barrier], Event::cases(Run, Z3, Each, Opened));
    }
    const Term Related = both(Threads.together(), Threads.apart());
    for (auto &[Barrier, Events] : ByBarrier)
      for (Event &A : Events)
        for (Event &B : Events)
          if (!isDone() && A.Of->Of.Writes && (!B.Of->Of.Writes || &A <= &B) &&
              conflict(*A.Of, *B.Of, Shared))
            provePair(A, B, Threads, Related);
  }

  static bool conflict(const Footprint &A, const Footprint &B, Scope Shared) {
    const auto IsAtomic = [&](const Instruction &I) {
      return I.isAtomic() && (Shared != Scope::Launch ||
                              *getAtomicSyncScopeID(&I) != I.getContext().getOrInsertSyncScopeID("block"));
    };
    return !(IsAtomic(A.at()) && IsAtomic(B.at())) && !(isUnsafe(A.at()) && isUnsafe(B.at()));
  }

  Term noOverflow(const Footprint &Each, Care How) {
    if (How == Care::None || !Each.Element || isUnsafe(Each.at()))
      return Run.Table.constant(1);
    return Checks.try_emplace({Each.Element, How}, Run, *Each.Element, How == Care::Deep)
        .first->second.fact();
  }

  /// Many pairs put the very same question.
  bool isNever(Term Condition, std::optional<Effort> How) {
    const auto [Known, IsNew] = Settled.try_emplace({Condition, How ? 1 + static_cast<unsigned>(*How) : 0});
    if (IsNew)
      Known->second = How ? Z3.ask(Condition, *How) == Answer::Never : simplify(Condition).is(0);
    return Known->second;
  }

  bool rely(const Event &A, const Event &B, Care How) {
    for (const Footprint *Each : {A.Of, B.Of})
      if (!noOverflow(*Each, How).is(1))
        Needed[Each->Element] = std::max(Needed.lookup(Each->Element), How);
    Usual = std::max(Usual, How);
    return true;
  }

  bool areApartInOutline(Event &A, Event &B, Pair &Threads, Term Related) {
    const auto [PlainA, WhenA] = A.outline(noOverflow(*A.Of, Usual));
    const auto [PlainB, WhenB] = B.outline(noOverflow(*B.Of, Usual));
    const Term Race =
        Run.Table.all({Threads(1, WhenA), Threads(2, WhenB), overlap(PlainA, PlainB, Threads), Related});
    return isNever(Race, Effort::Quick) && rely(A, B, Usual);
  }

  /// A loop that walks through memory until it meets some value may be stopped by one that the thread put
  /// there, as in an insertion sort. This is that value, if the witness needs such a loop to go on.
  Term sentinelOf(const Footprint &Each, const Witness &Case, unsigned Side) const {
    const TermSet OfPlace = symbolsIn(Each.Place);
    for (const Loop *L : Run.Nest.getLoopsInPreorder())
      for (const LoopTerms &Own = Run.loop(L); const Term Steps : {Own.Counter, Own.Trips})
        if (OfPlace.contains(Steps) && Case.valueOf(Side, Steps) > 0)
          for (const Term Value : symbolsIn(Own.Continues))
            if (Value->Of->Is == Symbol::Data && Value->Of->Within == Scope::Block)
              return Value;
    return {};
  }

  void provePair(Event &A, Event &B, Pair &Threads, Term Related) {
    const Term Meet = both(overlap(*A.Of, *B.Of, Threads), Related);
    constexpr unsigned FewPairs = 8, MostMisses = 4;
    const bool InOutline = Asked > FewPairs && OutlineMisses < MostMisses;
    if ((!InOutline || Usual == Care::None) && isNever(Meet, std::nullopt))
      return;
    ++Asked;
    if (InOutline && areApartInOutline(A, B, Threads, Related))
      return;
    OutlineMisses += InOutline;

    const auto RaceIf = [&](Term (Event::*When)(), Care How) {
      const Term First = Threads(1, both((A.*When)(), noOverflow(*A.Of, How)));
      return Run.Table.all({First, Threads(2, both((B.*When)(), noOverflow(*B.Of, How))), Meet});
    };
    // Checks against overflow cost time on the GPU, so the fewest come first, and quick tries before long
    // ones.
    for (const Care How : {Care::None, Care::Shallow, Care::Deep})
      if (isNever(RaceIf(&Event::mayHappen, How),
                  How < Usual ? std::nullopt : std::optional(Effort::Quick)) &&
          rely(A, B, How))
        return;
    // What is written in [[unsafe]] is its author's to answer for, unless it is sure to race.
    const bool Trusted = isUnsafe(A.Of->at()) || isUnsafe(B.Of->at());
    const Term Last = RaceIf(&Event::mayHappen, Care::Deep);
    if (!Trusted && isNever(Last, Effort::Full) &&
        rely(A, B, Last == RaceIf(&Event::mayHappen, Care::Shallow) ? Care::Shallow : Care::Deep))
      return;

    // Two indices from data may be known to differ, if not to us.
    const auto FromData = [](const Event &Each) {
      return any_of(symbolsIn(Each.Of->Place),
                    [](Term T) { return T->Of->Is == Symbol::Data && !T->Of->Injective; });
    };
    const auto Search = [&](Term Crux) {
      return Witness(Run, Z3, Threads, RaceIf(&Event::happens, Care::Deep), {A.happens(), B.happens()}, Crux);
    };
    Witness First = Search(FromData(A) && FromData(B) ? Meet : Run.Table.constant(1));
    Term Sentinel = First.isDefinite() ? sentinelOf(*A.Of, First, 1) : Term();
    if (First.isDefinite() && !Sentinel)
      Sentinel = sentinelOf(*B.Of, First, 2);
    Witness Case = Sentinel ? Search(Sentinel) : std::move(First);
    ++Failures;
    if (Case.isDefinite() || !Trusted)
      Suspects.push_back({A.Of, B.Of, &Threads, std::move(Case)});
  }

  Execution &Run;
  Solver &Z3;
  std::map<Scope, Pair> Pairs;
  std::map<Scope, Intervals> Orders;
  DenseMap<std::pair<Term, unsigned>, bool> Settled;
  std::map<std::pair<const CallInst *, Care>, OverflowCheck> Checks;
  MapVector<const CallInst *, Care> Needed;
  std::deque<Suspect> Suspects;
  /// For the memory at hand: the pairs that took a question, those that their outlines did not settle,
  /// and those that were not proved.
  unsigned Asked = 0, OutlineMisses = 0, Failures = 0;
  /// The most that an access to this memory has needed.
  Care Usual = Care::None;
};

} // namespace

RaceProof proveRaces(Execution &Run, Solver &Z3, Reporter &Diags) {
  RaceProver Prover(Run, Z3);
  RaceProof Result;
  for (const std::vector<Footprint> &Group : footprintsOf(Run)) {
    Prover.prove(Group, Diags);
    for (const Footprint &Each : Group)
      Result.Accesses[Each.Memory] += !isUnsafe(Each.at());
  }
  Result.Needed = Prover.neededChecks();
  return Result;
}

} // namespace ox::prove
