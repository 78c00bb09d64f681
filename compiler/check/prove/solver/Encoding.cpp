#include "check/prove/solver/Encoding.h"
#include "check/prove/solver/Lemmas.h"

using namespace llvm;

namespace ox::prove {

Encoding::Encoding(const z3::solver &Solver, Term Condition, bool OpenProducts)
    : Context(Solver.ctx()), Solver(Solver), Condition(Condition) {
  for (const Term Fact : conjunctsOf(Condition))
    if (Fact->Kind == Op::AtMostZero || Fact->Kind == Op::IsZero)
      if (const Op Kind = primitive(Fact->Operands[0])->Kind;
          Kind == Op::Symbol || (OpenProducts && Kind == Op::Product))
        Symbols.assume(Fact);
}

void Encoding::add(Term Fact) {
  append_range(Facts, conjunctsOf(Fact));
  flush();
}

void Encoding::flush() {
  while (Asserted < Facts.size())
    Solver.add(condition(Facts[Asserted++]));
}

z3::check_result Encoding::check(unsigned Budget, Term Assumed) {
  z3::expr_vector Assumptions(Context);
  if (Assumed) {
    Assumptions.push_back(variable(Assumed, Context.bool_sort()));
    Solver.add(Assumptions.back() == condition(Assumed));
    flush();
  }
  Context.set("rlimit", static_cast<int>(Budget));
  const z3::check_result Result = Solver.check(Assumptions);
  return Context.check_error() == Z3_OK ? Result : z3::unknown;
}

uint64_t Encoding::steps() const {
  const z3::stats Counts = Solver.statistics();
  for (unsigned I = 0; I < Counts.size(); ++I)
    if (Counts.key(I) == "rlimit count")
      return Counts.is_uint(I) ? Counts.uint_value(I) : static_cast<uint64_t>(Counts.double_value(I));
  return 0;
}

SmallVector<std::pair<Term, Integer>> Encoding::solution() {
  const z3::model Model = Solver.get_model();
  SmallVector<std::pair<Term, Integer>> Result;
  for (const Term T : Open)
    if (T->Kind == Op::Symbol)
      Result.emplace_back(T, valueIn(Model, T));
  return Result;
}

z3::expr Encoding::condition(Term T) {
  if (T.isConstant())
    return Context.bool_val(!T.is(0));
  if (const auto Found = Conditions.find(T->Id); Found != Conditions.end())
    return Found->second;
  z3::expr_vector Parts(Context);
  if (T->Kind == Op::All || T->Kind == Op::Not)
    for (const Term Operand : T->Operands)
      Parts.push_back(condition(Operand));
  const z3::expr Result = T->Kind == Op::All   ? z3::mk_and(Parts)
                          : T->Kind == Op::Not ? !Parts[0]
                                               : compare(T->Kind, T->Operands[0]);
  return Conditions.emplace(T->Id, Result).first->second;
}

void Encoding::leaveOpen(Term T) {
  if (T->Kind == Op::Quotient || T->Kind == Op::Remainder)
    append_range(Facts, conjunctsOf(defineDivision(T)));
  else
    Exact &= T->Kind == Op::Symbol;
  const bool IsLinear = (T->Kind == Op::Quotient || T->Kind == Op::Remainder) && T->Operands[1].isConstant();
  if (T->Kind != Op::Product && !IsLinear)
    for (const Term Other : Open)
      append_range(Facts, conjunctsOf(congruence(T, Other)));
  Open.push_back(T);
}

z3::expr Encoding::variable(Term T, const z3::sort &Sort) {
  return Context.constant(Context.int_symbol(static_cast<int>(T->Id)), Sort);
}

} // namespace ox::prove
