// A barrier or a warp operation must be reached by all of its threads together.
#ifndef OX_CHECK_PROVE_BARRIERS_H
#define OX_CHECK_PROVE_BARRIERS_H

#include "check/prove/execution/Execution.h"
#include "check/prove/solver/Solver.h"
#include "core/Diagnostics.h"

namespace ox::prove {

/// Returns how many it proved.
unsigned proveBarriers(Execution &Run, Solver &Z3, Reporter &Diags);

} // namespace ox::prove

#endif
