// One question, put to Z3. What an encoding cannot express cheaply becomes an unknown with lemmas.
#ifndef OX_CHECK_PROVE_SOLVER_ENCODING_H
#define OX_CHECK_PROVE_SOLVER_ENCODING_H

#include "check/prove/terms/Knowledge.h"
#include <map>
#include <z3++.h>

namespace ox::prove {

class Encoding {
public:
  /// The condition is asserted by `start`. If products are all left open, their bounds can be used too.
  Encoding(const z3::solver &Solver, Term Condition, bool OpenProducts);
  Encoding(const Encoding &) = delete;
  Encoding &operator=(const Encoding &) = delete;
  virtual ~Encoding() = default;

  void start() { add(Condition); }
  void add(Term Fact);
  /// Z3 counts its steps, so the answer does not depend on the machine. `Assumed` holds for this call only.
  z3::check_result check(unsigned Budget, Term Assumed = {});
  /// The steps that the context has taken in all.
  uint64_t steps() const;

  /// Whether a solution of the encoding is one of the condition.
  bool isExact() const { return Exact; }
  /// All that was asserted.
  Term facts() const { return Condition->Table->all(Facts); }
  /// After a `check` that found a solution: the value of each symbol.
  llvm::SmallVector<std::pair<Term, Integer>> solution();

protected:
  virtual z3::expr compare(Op Kind, Term Difference) = 0;
  virtual Integer valueIn(const z3::model &Model, Term T) = 0;

  z3::expr condition(Term T);
  /// Records that the encoding stands for the term with a variable, and queues what is known of it.
  void leaveOpen(Term T);
  z3::expr variable(Term T, const z3::sort &Sort);
  /// Given only the bounds of variables, which the solver is told of.
  Range rangeOf(Term T) { return Symbols.rangeOf(T); }

  z3::context &Context;
  z3::solver Solver;

private:
  void flush();

  Term Condition;
  Knowledge Symbols;
  TermList Open, Facts;
  size_t Asserted = 0;
  std::map<unsigned, z3::expr> Conditions;
  bool Exact = true;
};

/// Linear arithmetic: indifferent to the size of numbers, and knows products and bits only by lemmas.
std::unique_ptr<Encoding> encodeAsIntegers(z3::context &Context, Term Condition);
/// Bit-vectors, each as narrow as its range allows. A product that takes more adders stays open.
std::unique_ptr<Encoding> encodeAsBits(z3::context &Context, Term Condition, unsigned MostAdders);

} // namespace ox::prove

#endif
