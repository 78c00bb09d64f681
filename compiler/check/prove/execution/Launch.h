// Any launch that the contract allows, any thread in it, and any two.
#ifndef OX_CHECK_PROVE_EXECUTION_LAUNCH_H
#define OX_CHECK_PROVE_EXECUTION_LAUNCH_H

#include "check/prove/terms/Knowledge.h"
#include "core/Kernel.h"
#include <map>

namespace ox::prove {

class Launch {
public:
  /// With `HasWarps`, a thread's position is made of a warp and a lane, where the block's shape allows.
  Launch(const Kernel &K, Terms &Table, bool HasWarps);

  Term coordinate(detail::coordinate Which, unsigned Axis) const {
    return Coordinates[static_cast<unsigned>(Which)][Axis];
  }
  /// The thread's number in its block.
  Term thread() const;
  Term extent(unsigned Region, unsigned Axis);
  bool hasWarps() const { return HasWarps; }

  /// Takes note of an ox::require.
  void assume(Term Fact);
  /// The condition, which is about one thread, and the facts that bear on it or on `About`.
  Term withFacts(Term Condition, llvm::ArrayRef<Term> About = {}) const;
  Term facts() const { return Table.all(Facts); }

  /// The ranges that follow from the facts.
  mutable Knowledge Known;

private:
  void placeThreads();
  Term unknown(Symbol::Role Is, const Range &Values, Scope Within, std::string Name);

  const Kernel &K;
  Terms &Table;
  bool HasWarps;
  Term Coordinates[4][3];
  std::map<std::pair<unsigned, unsigned>, Term> Extents;
  TermList Facts;
};

/// The widest scope whose threads agree on the term, when they are in the same iterations.
Scope scopeOf(Term T);

/// Two threads that share a scope. Turns a term about a thread into one about the first or second.
class Pair {
public:
  /// With `InStep` they are in the same iteration of each loop.
  Pair(const Launch &Grid, Scope Shared, bool InStep);
  Term operator()(unsigned Side, Term T) { return Sides[Side - 1](T); }

  /// That they share the scope; that they are two; and that they share no narrower scope.
  Term together();
  Term distinct();
  Term apart();

  const Scope Shared;

private:
  Term warp() const;

  const Launch &Grid;
  Rewriter Sides[2];
};

} // namespace ox::prove

#endif
