#include "check/prove/solver/Encoding.h"

using namespace llvm;

namespace ox::prove {

namespace {
class IntegerEncoding : public Encoding {
public:
  IntegerEncoding(z3::context &Context, Term Condition)
      : Encoding(z3::solver(Context, z3::solver::simple()), Condition, /*OpenProducts=*/true) {
    // These cuts can take seconds without counting a step.
    Solver.set("arith.enable_hnf", false);
  }

private:
  z3::expr compare(Op Kind, Term Difference) override {
    const Integer Constant = Polynomial(Difference).Constant;
    const z3::expr Rest = number(Difference - Difference.constant(Constant)), Bound = literal(-Constant);
    return Kind == Op::IsZero ? Rest == Bound : Rest <= Bound;
  }

  Integer valueIn(const z3::model &Model, Term T) override {
    const std::string Text = Model.eval(number(T), /*model_completion=*/true).get_decimal_string(0);
    return fromBits(APInt(Text.size() * 4 + 1, Text, 10), /*Signed=*/true);
  }

  z3::expr literal(const Integer &N) { return Context.int_val(decimal(N).c_str()); }

  z3::expr number(Term T) {
    if (const auto Found = Numbers.find(T->Id); Found != Numbers.end())
      return Found->second;
    return Numbers.emplace(T->Id, translate(T)).first->second;
  }

  z3::expr translate(Term T) {
    if (T->isCondition())
      return z3::ite(condition(T), Context.int_val(1), Context.int_val(0));
    if (T->Kind == Op::Choice) {
      const z3::expr Which = condition(T->Operands[0]), First = number(T->Operands[1]);
      return z3::ite(Which, First, number(T->Operands[2]));
    }
    if (T->Kind == Op::Sum) {
      z3::expr_vector Parts(Context);
      Parts.push_back(literal(T->Constant));
      for (const auto [Monomial, Factor] : zip(T->Operands, T->Factors)) {
        const z3::expr Part = number(Monomial);
        Parts.push_back(literal(Factor) * Part);
      }
      return z3::sum(Parts);
    }
    const Range Values = rangeOf(T);
    if (T->Kind == Op::Power) {
      const z3::expr Exponent = number(T->Operands[0]);
      z3::expr Result = literal(Values.Low);
      for (Integer Case = Values.Low * 2; Case <= Values.High; Case *= 2)
        Result = z3::ite(Exponent >= static_cast<int>(*exactLog2(Case)), literal(Case), Result);
      return Result;
    }
    leaveOpen(T);
    z3::expr Result = variable(T, Context.int_sort());
    Solver.add(Result >= literal(Values.Low));
    Solver.add(Result <= literal(Values.High));
    return Result;
  }

  std::map<unsigned, z3::expr> Numbers;
};
} // namespace

std::unique_ptr<Encoding> encodeAsIntegers(z3::context &Context, Term Condition) {
  return std::make_unique<IntegerEncoding>(Context, Condition);
}

} // namespace ox::prove
