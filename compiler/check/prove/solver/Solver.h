// Decides conditions for one kernel, within a budget.
#ifndef OX_CHECK_PROVE_SOLVER_SOLVER_H
#define OX_CHECK_PROVE_SOLVER_SOLVER_H

#include "check/prove/terms/Term.h"
#include <memory>

namespace z3 {
class context; // NOLINT(readability-identifier-naming)
}

namespace ox::prove {

class Encoding;

/// Values for the symbols.
class Model {
public:
  explicit Model(llvm::ArrayRef<std::pair<Term, Integer>> Solution);
  /// A constant, unless the term rests on a lost value.
  Term operator()(Term T) const { return evaluate(T, /*KeepLost=*/true); }
  Integer valueOf(Term T) const { return evaluate(T, /*KeepLost=*/false)->Constant; }

private:
  Term evaluate(Term T, bool KeepLost) const;

  llvm::DenseMap<Term, Term> Values;
};

enum class Answer : std::uint8_t { Never, Perhaps, OutOfBudget };
enum class Effort : std::uint8_t { Quick, Full };

class Solver {
public:
  Solver();
  ~Solver();

  /// Whether the condition can hold.
  Answer ask(Term Condition, Effort How = Effort::Full);
  /// A solution with small numbers if there is one, and the least values of `Least`, in that order.
  std::optional<Model> solve(Term Condition, llvm::ArrayRef<Term> Least);

private:
  z3::context &context();
  Answer check(Encoding &Question, unsigned Budget, Term Assumed = {});
  Answer attempt(Encoding &Question, unsigned Budget, unsigned LemmaRounds);
  Term withUnequalOperands(Term Condition);
  Model minimise(Encoding &Question, llvm::ArrayRef<Term> Least);

  std::unique_ptr<z3::context> Context;
  llvm::DenseMap<Term, std::pair<Answer, Effort>> Answers;
  uint64_t Spent = 0;
};

} // namespace ox::prove

#endif
