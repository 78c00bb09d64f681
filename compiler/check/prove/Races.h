// No two threads touch a byte, one of them writing, unless both are atomic or a barrier orders them.
#ifndef OX_CHECK_PROVE_RACES_H
#define OX_CHECK_PROVE_RACES_H

#include "check/prove/Overflow.h"
#include "check/prove/solver/Solver.h"
#include "core/Diagnostics.h"

namespace ox::prove {

struct RaceProof {
  /// The regions that are written, with the number of their accesses that were proved.
  llvm::MapVector<const Region *, unsigned> Accesses;
  /// The proof holds only once these are inserted.
  std::vector<OverflowCheck> Needed;
};

/// It stops, with nothing proved, once the table of terms is exhausted.
RaceProof proveRaces(Execution &Run, Solver &Z3, Reporter &Diags);

} // namespace ox::prove

#endif
