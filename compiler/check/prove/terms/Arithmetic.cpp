// Builds the terms that are numbers.
#include "check/prove/terms/Digits.h"

using namespace llvm;

namespace ox::prove {

Digits split(Term Sum, const Integer &Radix) {
  Polynomial High(*Sum->Table), Low(Sum);
  erase_if(Low.Parts, [&](const Polynomial::Part &Each) {
    if (Each.Factor % Radix != 0)
      return false;
    High.add(Each.Monomial, Each.Factor / Radix);
    return true;
  });
  return {Radix, High.build(), Low.build()};
}

static Term combine(Term A, Term B, int64_t Times) {
  Polynomial Result(A);
  Result.add(B, Integer(Times));
  return Result.build();
}

Term operator+(Term A, Term B) { return combine(A, B, 1); }
Term operator-(Term A, Term B) { return combine(A, B, -1); }

Term operator*(Term A, const Integer &B) {
  Polynomial Result(*A->Table);
  Result.add(A, B);
  return Result.build();
}

static Term multiplyMonomials(Term A, Term B) {
  TermList Factors = factorsOf(A);
  append_range(Factors, factorsOf(B));
  sort(Factors, [](Term X, Term Y) { return X->Id < Y->Id; });
  return A->Table->intern(Op::Product, Factors);
}

Term operator*(Term A, Term B) {
  const Polynomial Left(A), Right(B);
  Polynomial Result(*A->Table);
  Result.add(B, Left.Constant);
  for (const auto &[Monomial, Factor] : Left.Parts) {
    Result.add(Monomial, Factor * Right.Constant);
    for (const auto &[Other, OtherFactor] : Right.Parts)
      Result.add(multiplyMonomials(Monomial, Other), Factor * OtherFactor);
  }
  return Result.build();
}

/// The quotient, if it is the same for all values.
static std::optional<Integer> fixedQuotient(Term A, const Integer &B) {
  const Range Values = rangeOf(A);
  const Integer First = floorDiv(Values.Low, B);
  return First == floorDiv(Values.High, B) ? std::optional(First) : std::nullopt;
}

static bool isBelow(Term A, Term B) { return rangeOf(A).Low >= 0 && rangeOf(B - A).Low > 0; }

Term quotient(Term A, Term B) {
  if (rangeOf(B).High <= 1)
    return A;
  if (!B.isConstant())
    return isBelow(A, B) ? A.constant(0) : A->Table->intern(Op::Quotient, {A, B});
  const Integer &Divisor = B->Constant;
  if (const std::optional<Integer> Fixed = fixedQuotient(A, Divisor))
    return A.constant(*Fixed);

  const auto [_, High, Low] = split(A, Divisor);
  if (!High.is(0))
    return High + quotient(Low, B);
  // (32 * warp + lane) / 64 is warp / 2.
  for (const Integer &Radix : radicesOf(A)) {
    const Digits Parts = split(A, gcd(Radix, Divisor));
    if (const auto Carry = Parts.Radix > 1 ? fixedQuotient(Parts.Low, Parts.Radix) : std::nullopt)
      return quotient(Parts.High + A.constant(*Carry), A.constant(Divisor / Parts.Radix));
  }
  if (A->Kind == Op::Quotient && A->Operands[1].isConstant())
    return quotient(A->Operands[0], A->Operands[1] * Divisor);
  return A->Table->intern(Op::Quotient, {A, B});
}

bool isUnwieldy(Term T) {
  return T->Depth > 60 || (T->Kind == Op::Sum && T->Operands.size() > 64) || T->Values.magnitudeBits() > 512;
}

Term unwrap(Term A, const Integer &Modulus) {
  Polynomial Result(*A->Table);
  const Polynomial Old(A);
  Result.Constant = Old.Constant;
  for (const auto &[Monomial, Factor] : Old.Parts) {
    const auto IsIdle = [&](Term T) {
      return T->Kind == Op::Remainder && T->Operands[1].isConstant() &&
             T->Operands[1]->Constant * Factor % Modulus == 0;
    };
    const TermList Factors = factorsOf(Monomial);
    Term Bare = any_of(Factors, IsIdle) ? A.constant(1) : Term();
    for (const Term Each : Factors)
      if (Bare && isUnwieldy(Bare = Bare * (IsIdle(Each) ? Each->Operands[0] : Each)))
        Bare = {};
    Result.add(Bare ? Bare : Monomial, Factor);
  }
  return Result.build();
}

Term remainder(Term A, Term B) {
  // The remainder that stands for a wrap is kept whole, so that `unwrap` can find it.
  constexpr int64_t Wrapping = int64_t{1} << 32;
  if (rangeOf(B).High <= 1)
    return A.constant(0);
  if (!B.isConstant())
    return isBelow(A, B) ? A : A->Table->intern(Op::Remainder, {A, B});
  const Integer &Divisor = B->Constant;
  Term Rest = A;
  for (unsigned Step = 0;; ++Step) {
    if (const std::optional<Integer> Fixed = fixedQuotient(Rest, Divisor))
      return Rest - A.constant(*Fixed * Divisor);
    if (Step == 2)
      break;
    Rest = Step == 0 ? unwrap(Rest, Divisor) : split(Rest, Divisor).Low;
  }
  // (2 * t + 1) % 32 is 2 * (t % 16) + 1.
  for (const Integer &Radix : radicesOf(Rest)) {
    const Digits Parts = split(Rest, gcd(Radix, Divisor));
    if (const auto Carry =
            Parts.Radix > 1 && Divisor < Wrapping ? fixedQuotient(Parts.Low, Parts.Radix) : std::nullopt)
      return (remainder(Parts.High + A.constant(*Carry), A.constant(Divisor / Parts.Radix)) -
              A.constant(*Carry)) *
                 Parts.Radix +
             Parts.Low;
  }
  const Integer Turns = ceilDiv(Polynomial(Rest).Constant * 2 - Divisor, Divisor * 2);
  return A->Table->intern(Op::Remainder, {Rest - A.constant(Turns * Divisor), B});
}

Term wrap(Term A, const Range &Values) {
  if (Values.contains(rangeOf(A)))
    return A;
  const Term Low = A.constant(Values.Low);
  return remainder(A - Low, A.constant(Values.count())) + Low;
}

Term power(Term Exponent, unsigned Most) {
  const Term Result = Exponent->Table->intern(Op::Power, Exponent, Integer(Most));
  const Range Values = rangeOf(Result);
  return Values.isPoint() ? Exponent.constant(Values.Low) : Result;
}

/// Whether `A` has only bits that lie above all of `B`'s.
static bool liesAbove(Term A, Term B) {
  const Range Values = rangeOf(B);
  const Polynomial Sum(A);
  const Integer End = powerOfTwo(Values.magnitudeBits());
  return Values.Low >= 0 && Sum.scale() % End == 0 && Sum.Constant % End == 0;
}

/// `A & Mask` without bit operations, if the mask is one run of ones.
static Term field(Term A, const Integer &Mask) {
  const APInt Bits = toBits(Mask, magnitudeBits(Mask) + 1);
  if (!Bits.isShiftedMask())
    return {};
  const Integer Unit = powerOfTwo(Bits.countr_zero());
  const Term Shifted = quotient(A, A.constant(Unit));
  return (Mask < 0 ? Shifted : remainder(Shifted, A.constant(powerOfTwo(Bits.popcount())))) * Unit;
}

Term bitwise(Op Kind, Term A, Term B) {
  if (A.isConstant() || (!B.isConstant() && B->Id < A->Id))
    std::swap(A, B);
  if (A.isConstant()) {
    const unsigned Width = (A->Values | B->Values).magnitudeBits() + 1;
    const APInt X = toBits(A->Constant, Width), Y = toBits(B->Constant, Width);
    return A.constant(fromBits(Kind == Op::BitAnd ? X & Y : Kind == Op::BitOr ? X | Y : X ^ Y, true));
  }
  if (A == B)
    return Kind == Op::BitXor ? A.constant(0) : A;
  for (const auto &[Outer, Other] : {std::pair{A, B}, {B, A}})
    if (Kind == Op::BitXor && Outer->Kind == Op::BitXor && is_contained(Outer->Operands, Other))
      return Outer->Operands[Outer->Operands[0] == Other];
  if (liesAbove(A, B) || liesAbove(B, A))
    return Kind == Op::BitAnd ? A.constant(0) : A + B;
  if (Kind == Op::BitXor && B.isConstant() && (B.is(-1) || (exactLog2(B->Constant + 1) && isBelow(A, B + 1))))
    return B - A;
  if (Kind == Op::BitAnd) {
    if (const Term Field = B.isConstant() ? field(A, B->Constant) : Term())
      return Field;
    for (const auto &[Number, Mask] : {std::pair{A, B}, {B, A}})
      if ((Mask + 1)->Kind == Op::Power)
        return remainder(Number, Mask + 1);
  }
  return A->Table->intern(Kind, {A, B});
}

} // namespace ox::prove
