#include "check/prove/Events.h"
#include "check/prove/terms/Simplify.h"

using namespace llvm;

namespace ox::prove {

/// Conditions of which one holds just if this one does. Only those that speak of an opening are taken apart.
static TermList alternatives(Term Condition) {
  constexpr size_t Most = 6;
  const auto IsOpening = [](Term T) { return T->Of->Is == Symbol::Opening; };
  TermList Result{Condition};
  for (size_t I = 0; I < Result.size();) {
    TermList Parts = conjunctsOf(Result[I]);
    auto *Choice = find_if(Parts, [&](Term T) {
      return T->Kind == Op::Not && T->Operands[0]->Kind == Op::All &&
             any_of(T->Operands[0]->Operands, [&](Term Arm) {
               return any_of(conjunctsOf(negate(Arm)), [&](Term Fact) {
                 return Fact->Kind == Op::IsZero && any_of(symbolsIn(Fact), IsOpening);
               });
             });
    });
    if (Choice == Parts.end() || Result.size() + (*Choice)->Operands[0]->Operands.size() > Most + 1) {
      ++I;
      continue;
    }
    const Term Arms = (*Choice)->Operands[0];
    Result.erase(&Result[I]);
    for (const Term Arm : Arms->Operands) {
      *Choice = negate(Arm);
      Result.push_back(Arm->Table->all(Parts));
    }
  }
  return Result;
}

SmallVector<Event, 1> Event::cases(Execution &Run, Solver &Z3, const Footprint &Of, Term Opened) {
  const auto IsTrips = [](Term T) { return T->Of->Is == Symbol::Trips; };
  SmallVector<Event, 1> Result;
  for (const Term Case : alternatives(Opened)) {
    // Such a case mostly has an inner loop make no trip, which it cannot.
    const bool IsDoubtful = any_of(symbolsIn(Case), IsTrips);
    if (!IsDoubtful || Z3.ask(Run.Grid.withFacts(both(Run.conditionAt(Of.at(), Case), Case)),
                              Effort::Quick) != Answer::Never)
      Result.emplace_back(Run, Of, Case);
  }
  return Result;
}

void Event::describe() {
  TermList About = Of->Place;
  About.append({Opened, Of->Inside});
  const Term Path = Run->conditionAt(Of->at(), About);
  // A test of the thread's own data says nothing of where it goes, unless the data names the thread.
  const TermSet OfAddress = symbolsIn(About);
  TermList Facts = conjunctsOf(Path);
  erase_if(Facts, [&](Term Fact) {
    const auto IsCoordinate = [](Term T) { return T->Of && T->Of->Is == Symbol::Coordinate; };
    const auto IsOwnData = [&](Term T) {
      return T->Of->Is == Symbol::Data && !OfAddress.contains(T) && scopeOf(T) == Scope::Thread;
    };
    return any_of(symbolsIn(Fact), IsOwnData) &&
           !(Fact->Kind == Op::IsZero && any_of(Fact->Operands[0]->Operands, IsCoordinate));
  });
  Telling = both(Run->Table.all(Facts), Opened);
  Happens = Run->Grid.withFacts(Run->Table.all({Path, Opened, Of->Inside}), About);
  MayHappen = Run->Grid.withFacts(both(Telling, Of->Inside), About);
}

Term Event::happens() {
  if (!Happens)
    describe();
  return Happens;
}

Term Event::mayHappen() {
  happens();
  return MayHappen;
}

const std::pair<Footprint, Term> &Event::outline(Term Fact) {
  if (const auto Found = Outlines.find(Fact); Found != Outlines.end())
    return Found->second;
  happens();
  Footprint Plain = *Of;
  for (Term &Part : Plain.Place)
    Part = assuming(Fact, Part);
  const Term When = Run->Grid.withFacts(assuming(Fact, Telling), Plain.Place);
  return Outlines.try_emplace(Fact, Plain, When).first->second;
}

} // namespace ox::prove
