// True statements that tell a solver about the terms that it sees only as unknowns.
#ifndef OX_CHECK_PROVE_SOLVER_LEMMAS_H
#define OX_CHECK_PROVE_SOLVER_LEMMAS_H

#include "check/prove/terms/Term.h"

namespace ox::prove {

/// Ties a quotient or remainder to its operands, exactly.
Term defineDivision(Term T);

/// Equal operands give equal results. 1 unless both apply the same function.
Term congruence(Term A, Term B);

/// Linear facts about the products in a condition. Those that compare `row * n + col` of two threads come
/// from writing a difference as `n * rows + cols`: if `rows` is not 0, the product is at least `n` away from
/// 0.
TermList productLemmas(Term Condition, bool Thorough);

} // namespace ox::prove

#endif
