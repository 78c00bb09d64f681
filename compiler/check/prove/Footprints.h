// Where and when a thread touches the memory that it shares with others.
#ifndef OX_CHECK_PROVE_FOOTPRINTS_H
#define OX_CHECK_PROVE_FOOTPRINTS_H

#include "check/Provenance.h"
#include "check/prove/execution/Execution.h"

namespace ox::prove {

/// An access, for one of the regions that it may go to.
struct Footprint {
  Access Of;
  const Region *Memory;
  TermList Place;
  Term Length;
  /// The size of the element or vector that it stays in; 0 if that varies or is not certain.
  uint64_t Span;
  /// That it goes to this region, and has passed its checks.
  Term Inside;
  /// The marker whose pointer it uses, if there is no choice on the way.
  llvm::CallInst *Element;

  llvm::Instruction &at() const { return *Of.At; }
};

/// Grouped by memory: a region, or all dynamic shared memory. Only memory that is written and has no owners.
std::vector<std::vector<Footprint>> footprintsOf(Execution &Run);

/// That the first thread's `A` and the second's `B` have a byte in common.
Term overlap(const Footprint &A, const Footprint &B, Pair &Threads);

} // namespace ox::prove

#endif
