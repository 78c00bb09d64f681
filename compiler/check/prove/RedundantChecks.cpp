#include "check/prove/RedundantChecks.h"
#include "check/prove/terms/Simplify.h"
#include "core/Markers.h"

using namespace llvm;

namespace ox::prove {

/// A symbol that only the check itself mentions can be chosen to fail it, so the solver need not try.
static bool isHopeless(Term Holds, Term Known) {
  const TermSet Bound = symbolsIn(Known);
  return any_of(symbolsIn(Holds),
                [&](Term T) { return T->Of->Is >= Symbol::Argument && !Bound.contains(T); });
}

SmallVector<CallInst *> findRedundantChecks(Execution &Run, Solver &Z3) {
  // A check that stays costs only time, so a huge kernel may keep some.
  constexpr unsigned MostTries = 2000, MostQuestions = 48;
  const uint64_t LastStep = Run.Table.Steps + Terms::MostSteps / 10;
  unsigned Tries = 0, Questions = 0;
  SmallVector<CallInst *> Redundant;
  for (CallInst *Check : callsTo(*Run.K.Entry, Marker::check)) {
    const Term Holds = Run.of(Check->getArgOperand(0));
    bool Never = Holds.is(1);
    if (!Holds.isConstant() && ++Tries <= MostTries && Run.Table.Steps < LastStep) {
      const Term Known = Run.Grid.withFacts(Run.conditionAt(*Check, Holds), Holds);
      const Term Fails = both(Known, negate(Holds));
      if (!isHopeless(Holds, Known) && ++Questions <= MostQuestions)
        Never = Z3.ask(Fails, Effort::Quick) == Answer::Never;
      else
        Never = !isHopeless(Holds, Known) && simplify(Fails).is(0);
    }
    if (Never)
      Redundant.push_back(Check);
  }
  return Redundant;
}

} // namespace ox::prove
