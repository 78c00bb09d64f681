#include "check/prove/Intervals.h"
#include "check/prove/terms/Simplify.h"
#include "core/Markers.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace ox::prove {

static void add(Intervals::Openings &To, const Value *Barrier, Term When) {
  if (When.is(0))
    return;
  Term &Known = To[Barrier];
  Known = Known ? either(Known, When) : When;
}

Intervals::Intervals(Execution &Run, Scope Within) : Run(Run), Within(Within) {
  for (const Instruction &I : instructions(*Run.K.Entry))
    if (isBarrier(I))
      for (const Loop *L = Run.Nest.getLoopFor(I.getParent()); L; L = L->getParentLoop())
        HaveBarriers.insert(L);
  AtStart[&Run.K.Entry->getEntryBlock()][nullptr] = Run.Table.constant(1);
  visitBody(nullptr);
}

bool Intervals::isBarrier(const Instruction &I) const {
  const Marker Which = markerOf(&I);
  return Which == Marker::block_sync || (Which == Marker::warp_sync && Within == Scope::Warp);
}

Term Intervals::opening(const Loop &L) {
  Term &Known = Iterations[&L];
  if (!Known)
    Known = Run.Table.apply(Run.Table.declare({Symbol::Opening, Run.loop(&L).Counter->Values, Scope::Launch,
                                               "j" + std::to_string(Iterations.size())}));
  return Known;
}

Intervals::Openings Intervals::after(const Instruction &Barrier) {
  TermList Same;
  for (const Loop *L = Run.Nest.getLoopFor(Barrier.getParent()); L; L = L->getParentLoop())
    Same.push_back(equal(opening(*L), Run.loop(L).Counter));
  Openings Result;
  Result[&Barrier] = Run.Table.all(Same);
  return Result;
}

Intervals::Openings Intervals::upTo(const Instruction &I) {
  for (const Instruction *Before = I.getPrevNode(); Before; Before = Before->getPrevNode())
    if (isBarrier(*Before))
      return after(*Before);
  return AtStart.at(I.getParent());
}

Intervals::Openings Intervals::expand(const Openings &State, const Loop &L) const {
  Openings Result;
  for (const auto &[Barrier, When] : State) {
    if (Barrier != L.getHeader())
      add(Result, Barrier, When);
    else
      for (const auto &[Earlier, Then] : BeforeIteration.at(&L))
        add(Result, Earlier, both(When, Then));
  }
  return Result;
}

Intervals::Openings Intervals::at(const Instruction &I) {
  Openings State = upTo(I);
  for (const Loop *L = Run.Nest.getLoopFor(I.getParent()); L; L = L->getParentLoop())
    State = expand(State, *L);
  return State;
}

Intervals::Openings Intervals::join(BasicBlock &Block) {
  SmallVector<std::pair<BasicBlock *, Openings>, 2> Ways;
  for (BasicBlock *From : predecessors(&Block)) {
    Openings State = upTo(From->back());
    for (const Loop *L = Run.Nest.getLoopFor(From); L && !L->contains(&Block); L = L->getParentLoop()) {
      if (!HaveBarriers.contains(L))
        continue;
      const LoopTerms &Left = Run.loop(L);
      State = expand(State, *L);
      for (auto &[Barrier, When] : State)
        When = both(substitute(When, Left.Counter, Left.Trips), Left.Ended);
    }
    Ways.emplace_back(From, State);
  }
  if (all_of(Ways, [&](const auto &Way) { return llvm::equal(Way.second, Ways[0].second); }))
    return Ways[0].second;
  Openings Result;
  for (const auto &[From, State] : Ways)
    for (const auto &[Barrier, When] : State)
      add(Result, Barrier, both(Run.edge(From, &Block), When));
  return Result;
}

void Intervals::visitBody(const Loop *L) {
  for (BasicBlock *Block : Run.bodyOf(L)) {
    if (const Loop *Own = Run.Nest.getLoopFor(Block); Own != L) {
      visitLoop(*Own);
    } else if (!AtStart.contains(Block)) {
      Openings State = join(*Block);
      AtStart[Block] = std::move(State);
    }
  }
}

void Intervals::visitLoop(const Loop &L) {
  const Openings Before = upTo(L.getLoopPreheader()->back());
  if (!HaveBarriers.contains(&L)) {
    for (const BasicBlock *Block : L.blocks())
      AtStart[Block] = Before;
    return;
  }
  AtStart[L.getHeader()][L.getHeader()] = Run.Table.constant(1);
  visitBody(&L);

  const Term Counter = Run.loop(&L).Counter, Continues = Run.loop(&L).Continues, Opening = opening(L);
  const Openings AtEnd = upTo(L.getLoopLatch()->back());
  Term Unbarred = AtEnd.lookup(L.getHeader());
  if (Unbarred &&
      simplify(Run.Grid.withFacts(Run.Table.all({Unbarred, Continues, Run.loop(&L).Invariant}))).is(0))
    Unbarred = {};
  // Of the iterations in between, only the first and the last are asked to have had no barrier.
  const auto NoneSince = [&](Term First) {
    if (!Unbarred)
      return equal(Counter, First);
    return either(equal(Counter, First), Run.Table.all({First < Counter, substitute(Unbarred, Counter, First),
                                                        substitute(Unbarred, Counter, Counter - 1)}));
  };
  Openings Result;
  for (const auto &[Barrier, When] : Before)
    add(Result, Barrier, both(When, NoneSince(Run.Table.constant(0))));
  for (const auto &[Barrier, When] : AtEnd)
    if (Barrier != L.getHeader())
      add(Result, Barrier, both(substitute(both(When, Continues), Counter, Opening), NoneSince(Opening + 1)));
  BeforeIteration[&L] = Result;
}

} // namespace ox::prove
