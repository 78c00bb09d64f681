// Finds the value of each variable of a loop as a function of the iteration. Nothing is guessed.
#ifndef OX_CHECK_PROVE_EXECUTION_RECURRENCES_H
#define OX_CHECK_PROVE_EXECUTION_RECURRENCES_H

#include "check/prove/terms/Term.h"

namespace ox::prove {

struct Carried {
  Term Current; ///< The symbol that stands for it in the loop's terms. Its range is that of its type.
  Term First;
  Term Next; ///< Congruent to its value in the next iteration.
};

struct SolvedLoop {
  /// Replaces the variables, and the counter by one with a narrower range.
  Rewriter Change;
  Term Invariant;
  Term Trips; ///< Null unless it is constant.
};

/// `Survived` implies `Continues`, and holds at the end of each iteration that another follows.
SolvedLoop solveLoop(Term Counter, llvm::ArrayRef<Carried> Variables, Term Continues, Term Survived);

} // namespace ox::prove

#endif
