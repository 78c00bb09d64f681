// The ranges of terms, given some conditions.
#ifndef OX_CHECK_PROVE_TERMS_KNOWLEDGE_H
#define OX_CHECK_PROVE_TERMS_KNOWLEDGE_H

#include "check/prove/terms/Term.h"
#include "llvm/ADT/MapVector.h"

namespace ox::prove {

Range rangeFromOperands(Term T, llvm::function_ref<Range(Term)> RangeOf);

class Knowledge {
public:
  /// Never empty.
  Range rangeOf(Term T);

  void narrow(Term T, const Range &To);
  void assume(Term Condition);
  /// Draws from the range of each sum what follows for its parts.
  void propagate();

  bool isContradictory() const { return Contradictory; }
  /// What is known beyond the terms' own ranges. A sum is kept as its `primitive`.
  const llvm::MapVector<Term, Range> &given() const { return Given; }
  /// Whether the sum's range only follows from that of a longer one.
  bool isDerived(Term Sum) const { return Derived.contains(Sum); }

private:
  llvm::MapVector<Term, Range> Given;
  llvm::DenseSet<Term> Derived;
  llvm::DenseMap<Term, Range> Cache;
  bool Contradictory = false, Deriving = false;
};

} // namespace ox::prove

#endif
