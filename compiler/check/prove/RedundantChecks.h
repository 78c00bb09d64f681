// The run-time checks that no launch can fail.
#ifndef OX_CHECK_PROVE_REDUNDANTCHECKS_H
#define OX_CHECK_PROVE_REDUNDANTCHECKS_H

#include "check/prove/execution/Execution.h"
#include "check/prove/solver/Solver.h"

namespace ox::prove {

/// It speaks of one thread only, so it holds whether or not the kernel has races.
llvm::SmallVector<llvm::CallInst *> findRedundantChecks(Execution &Run, Solver &Z3);

} // namespace ox::prove

#endif
