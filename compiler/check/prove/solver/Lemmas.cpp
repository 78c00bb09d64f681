#include "check/prove/solver/Lemmas.h"
#include <numeric>

using namespace llvm;

namespace ox::prove {

Term defineDivision(Term T) {
  const Term A = T->Operands[0], B = T->Operands[1];
  const Term Whole = quotient(A, B), Rest = remainder(A, B);
  return choose(B >= 1, both(equal(A, B * Whole + Rest), Rest < B), both(equal(A, Whole), equal(Rest, 0)));
}

Term congruence(Term A, Term B) {
  if (A->Kind != B->Kind || A->Of != B->Of || A->Side != B->Side || A->Constant != B->Constant)
    return A.constant(1);
  TermList Same;
  for (const auto [X, Y] : zip(A->Operands, B->Operands))
    Same.push_back(equal(X, Y));
  const Term Operands = A->Table->all(Same), Results = equal(A, B);
  if (A->Of && A->Of->Injective)
    return choose(Operands, Results, negate(Results));
  if (A->Kind != Op::BitXor)
    return implies(Operands, Results);
  // Any two of x, y and x ^ y give the third.
  return A->Table->all({implies(Operands, Results), implies(both(Results, Same[0]), Same[1]),
                        implies(both(Results, Same[1]), Same[0])});
}

/// Null unless `Divisor` divides the monomial.
static Term without(Term Monomial, Term Divisor) {
  TermList Rest = factorsOf(Monomial);
  for (const Term Factor : factorsOf(Divisor)) {
    auto *Found = find(Rest, Factor);
    if (Found == Rest.end())
      return {};
    Rest.erase(Found);
  }
  return std::accumulate(Rest.begin(), Rest.end(), Monomial.constant(1), std::multiplies());
}

/// What the monomial is multiplied by in the sum, without a common divisor.
static Term cofactor(Term Sum, Term Monomial) {
  Polynomial Result(*Sum->Table);
  for (const auto &[Each, Factor] : Polynomial(Sum).Parts)
    if (const Term Rest = without(Each, Monomial))
      Result.add(Rest, Factor);
  if (Result.Parts.empty())
    return Sum.constant(0);
  const Integer Common = gcd(abs(Result.scale()), abs(Result.Constant)) * (Result.scale() < 0 ? -1 : 1);
  Result.Constant /= Common;
  for (Polynomial::Part &Each : Result.Parts)
    Each.Factor /= Common;
  return Result.build();
}

namespace {
class ProductLemmas {
public:
  explicit ProductLemmas(bool Thorough) : Thorough(Thorough) {}

  TermList of(Term Condition) {
    TermSet Nodes;
    collect(Condition, Nodes);
    TermList Products;
    for (const Term T : Nodes) {
      if (T->Kind == Op::IsZero || T->Kind == Op::AtMostZero)
        factorise(T->Operands[0]);
      else if (T->Kind == Op::Product)
        Products.push_back(T);
    }
    for (const auto [Position, Product] : enumerate(Products))
      for (const Term Factor : Product->Operands) {
        const Term Rest = without(Product, Factor);
        bound(Factor, Rest);
        split(Factor, Rest);
        for (const Term Other : ArrayRef(Products).take_front(Thorough ? Position : 0))
          if (const Term OtherRest = without(Other, Factor))
            bound(Factor, Rest - OtherRest);
      }
    return Lemmas;
  }

private:
  void factorise(Term Sum) {
    if (!Seen.insert(Sum).second)
      return;
    TermSet Candidates;
    for (const auto &Part : Polynomial(Sum).Parts)
      if (Part.Monomial->Kind == Op::Product)
        for (const Term Factor : Part.Monomial->Operands) {
          Candidates.insert(Factor);
          Candidates.insert(cofactor(Sum, Factor));
        }
    for (const Term Stride : Candidates) {
      if (Stride.isConstant() || (Stride->HasSide && !Thorough))
        continue;
      const Term Steps = cofactor(Sum, Polynomial(Stride).Parts.back().Monomial);
      if (Steps.isConstant())
        continue;
      bound(Stride, Steps);
      factorise(Steps);
    }
  }

  void bound(Term A, Term B) {
    constexpr unsigned MostProducts = 120;
    if (Bounded.size() >= MostProducts || !Bounded.insert({A, B}).second)
      return;
    const Term Product = A * B;
    Lemmas.push_back(implies(either(equal(A, 0), equal(B, 0)), equal(Product, 0)));
    for (const int64_t SignA : {1, -1})
      for (const int64_t SignB : {1, -1}) {
        const Term X = A * SignA, Y = B * SignB;
        Lemmas.push_back(implies(both(X >= 1, Y >= 1), X + Y - 1 <= Product * (SignA * SignB)));
      }
  }

  /// A factor with few values makes the product linear in each case.
  void split(Term Factor, Term Rest) {
    const Range &Values = Factor->Values;
    const bool Doubles = Factor->Kind == Op::Power;
    if (Doubles ? !Thorough : Values.count() > (Thorough ? 32 : 2))
      return;
    for (Integer Case = Values.Low; Case <= Values.High; Case += Doubles ? Case : Integer(1))
      Lemmas.push_back(implies(equal(Factor, Factor.constant(Case)), equal(Factor * Rest, Rest * Case)));
  }

  bool Thorough;
  TermList Lemmas;
  DenseSet<Term> Seen;
  DenseSet<std::pair<Term, Term>> Bounded;
};
} // namespace

TermList productLemmas(Term Condition, bool Thorough) { return ProductLemmas(Thorough).of(Condition); }

} // namespace ox::prove
