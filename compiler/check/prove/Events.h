// An access, given the last barrier before it.
#ifndef OX_CHECK_PROVE_EVENTS_H
#define OX_CHECK_PROVE_EVENTS_H

#include "check/prove/Footprints.h"
#include "check/prove/solver/Solver.h"

namespace ox::prove {

class Event {
public:
  Event(Execution &Run, const Footprint &Of, Term Opened) : Of(&Of), Run(&Run), Opened(Opened) {}

  /// One for each way in which the barrier can be the last, since each is far easier than all together.
  static llvm::SmallVector<Event, 1> cases(Execution &Run, Solver &Z3, const Footprint &Of, Term Opened);

  /// When it happens; and a weaker condition, without what rarely helps a proof.
  Term happens();
  Term mayHappen();

  /// Where it goes and, weaker still, when, given a fact that the two then no longer mention. Unrolled
  /// accesses come out so alike that their questions repeat.
  const std::pair<Footprint, Term> &outline(Term Fact);

  const Footprint *Of;

private:
  void describe();

  Execution *Run;
  Term Opened, Happens, Telling, MayHappen;
  llvm::SmallDenseMap<Term, std::pair<Footprint, Term>, 1> Outlines;
};

} // namespace ox::prove

#endif
