// Builds the terms that are conditions, and choices.
#include "check/prove/terms/Digits.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace llvm;

namespace ox::prove {

/// Moves a comparison into the only unknown of `Difference`, if that is a condition or chooses a constant.
static Term compareCases(Term Difference, function_ref<Term(Term)> Compare) {
  const Polynomial Sum(Difference);
  if (Sum.Parts.size() != 1)
    return {};
  const Term Only = Sum.Parts[0].Monomial;
  const auto At = [&](Term Case) {
    return Compare(Case * Sum.Parts[0].Factor + Case.constant(Sum.Constant));
  };
  if (Only->isCondition())
    return choose(Only, At(Only.constant(1)), At(Only.constant(0)));
  if (Only->Kind == Op::Choice && (Only->Operands[1].isConstant() || Only->Operands[2].isConstant()))
    return choose(Only->Operands[0], At(Only->Operands[1]), At(Only->Operands[2]));
  return {};
}

Term operator<=(Term A, Term B) {
  const Term Difference = A - B;
  if (const Range Values = rangeOf(Difference); Values.High <= 0 || Values.Low > 0)
    return A.constant(Values.High <= 0);
  for (const Integer &Radix : radicesOf(Difference)) {
    const Digits Parts = split(Difference, Radix);
    const Range Low = rangeOf(Parts.Low);
    if (const Integer Carry = ceilDiv(Low.Low, Radix); Carry == ceilDiv(Low.High, Radix))
      return Parts.High <= A.constant(-Carry);
  }
  if (const Term Cases = compareCases(Difference, [](Term Case) { return Case <= 0; }))
    return Cases;
  return A->Table->intern(Op::AtMostZero, Difference);
}

Term equal(Term A, Term B) {
  const Term Difference = A - B;
  if (const Range Values = rangeOf(Difference); Values.isPoint() || !Values.contains(Integer(0)))
    return A.constant(Values.contains(Integer(0)));
  for (const Integer &Radix : radicesOf(Difference)) {
    const Digits Parts = split(Difference, Radix);
    const Range Carry = rangeOf(Parts.Low).before(Radix);
    if (Carry.isEmpty())
      return A.constant(0);
    if (Carry.isPoint())
      return both(equal(Parts.Low, A.constant(Carry.Low * Radix)), equal(Parts.High, A.constant(-Carry.Low)));
  }
  if (const Term Cases = compareCases(Difference, [](Term Case) { return equal(Case, 0); }))
    return Cases;
  return A->Table->intern(Op::IsZero, Polynomial(Difference).scale() < 0 ? -Difference : Difference);
}

Term negate(Term Condition) {
  if (Condition.isConstant())
    return Condition.constant(Condition.is(0));
  if (Condition->Kind == Op::Not)
    return Condition->Operands[0];
  if (Condition->Kind == Op::AtMostZero)
    return Condition->Table->intern(Op::AtMostZero, -Condition->Operands[0] + 1);
  return Condition->Table->intern(Op::Not, Condition);
}

Term Terms::all(ArrayRef<Term> Conditions) {
  TermList Parts;
  for (const Term Each : Conditions) {
    if (Each.is(0))
      return Each;
    append_range(Parts, conjunctsOf(Each));
  }
  const auto Earlier = [](Term A, Term B) { return A->Id < B->Id; };
  sort(Parts, Earlier);
  Parts.erase(unique(Parts), Parts.end());
  if (Parts.size() < 2)
    return Parts.empty() ? constant(1) : Parts[0];
  // Opposites mostly come as the two arms of a branch.
  if (Parts.size() == 2 && negate(Parts[0]) == Parts[1])
    return constant(0);
  return intern(Op::All, Parts);
}

Term Terms::any(ArrayRef<Term> Conditions) { return negate(all(map_to_vector(Conditions, negate))); }

Term choose(Term Condition, Term A, Term B) {
  if (Condition.isConstant() || A == B)
    return Condition.is(0) ? B : A;
  if (Condition->Kind == Op::Not)
    return choose(Condition->Operands[0], B, A);
  const auto IsTruth = [](Term T) { return T->isCondition() || T.is(0) || T.is(1); };
  if (!IsTruth(A) || !IsTruth(B))
    return A->Table->intern(Op::Choice, {Condition, A, B});
  if (A.is(1) || B.is(1))
    return A.is(1) ? either(Condition, B) : implies(Condition, A);
  return either(both(Condition, A), both(negate(Condition), B));
}

} // namespace ox::prove
