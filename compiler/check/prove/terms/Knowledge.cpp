#include "check/prove/terms/Knowledge.h"

using namespace llvm;

namespace ox::prove {

static Range ofBits(Op Kind, const Range &A, const Range &B) {
  const Integer Zero(0);
  if (Kind == Op::BitAnd && (A.Low >= 0 || B.Low >= 0))
    return {Zero, A.Low < 0 ? B.High : B.Low < 0 ? A.High : std::min(A.High, B.High)};
  const Integer End = powerOfTwo((A | B).magnitudeBits());
  if (A.Low < 0 || B.Low < 0)
    return {-End, End - 1};
  return {Zero, std::min(End - 1, A.High + B.High)};
}

/// One arm of a choice, given that `Slack` is at most 0 there. This finds the range of a minimum.
static Range ofArm(Term Arm, Term Slack, function_ref<Range(Term)> RangeOf) {
  const Range Own = RangeOf(Arm);
  return Arm.isConstant() ? Own : Own & Range(RangeOf(Arm + Slack).Low, RangeOf(Arm - Slack).High);
}

static Range ofChoice(Term T, function_ref<Range(Term)> RangeOf) {
  const Term Condition = T->Operands[0], A = T->Operands[1], B = T->Operands[2];
  if (Condition->Kind == Op::AtMostZero) {
    const Term Slack = Condition->Operands[0];
    const Range First = ofArm(A, Slack, RangeOf), Second = ofArm(B, -Slack + 1, RangeOf);
    if (!First.isEmpty() && !Second.isEmpty())
      return First | Second;
  }
  return RangeOf(A) | RangeOf(B);
}

Range rangeFromOperands(Term T, function_ref<Range(Term)> RangeOf) {
  const auto Operand = [&](unsigned I) { return RangeOf(T->Operands[I]); };
  const auto Divisor = [&] {
    const Range Given = Operand(1);
    return Range(std::max(Given.Low, Integer(1)), std::max(Given.High, Integer(1)));
  };
  switch (T->Kind) {
  case Op::Sum: {
    Range Result(T->Constant);
    for (const auto [Monomial, Factor] : zip(T->Operands, T->Factors))
      Result = Result + RangeOf(Monomial) * Factor;
    return Result;
  }
  case Op::Product: {
    Range Result(1, 1);
    for (const Term Factor : T->Operands)
      Result = Result * RangeOf(Factor);
    return Result;
  }
  case Op::Symbol:
    return T->Of->Values;
  case Op::Quotient: {
    const Range A = Operand(0), B = Divisor();
    return {floorDiv(A.Low, A.Low < 0 ? B.Low : B.High), floorDiv(A.High, A.High < 0 ? B.High : B.Low)};
  }
  case Op::Remainder: {
    const Range A = Operand(0);
    const Integer Most = Divisor().High - 1;
    return {Integer(0), A.Low >= 0 ? std::min(A.High, Most) : Most};
  }
  case Op::Power: {
    const auto At = [&](const Integer &Exponent) {
      return powerOfTwo(static_cast<int64_t>(std::clamp(Exponent, Integer(0), T->Constant)));
    };
    return {At(Operand(0).Low), At(Operand(0).High)};
  }
  case Op::BitAnd:
  case Op::BitOr:
  case Op::BitXor:
    return ofBits(T->Kind, Operand(0), Operand(1));
  case Op::Choice:
    return ofChoice(T, RangeOf);
  default:
    return {0, 1};
  }
}

Range Knowledge::rangeOf(Term T) {
  if (T.isConstant())
    return T->Values;
  if (const auto Found = Cache.find(T); Found != Cache.end())
    return Found->second;
  Range Result = rangeFromOperands(T, [&](Term Operand) { return rangeOf(Operand); }) & T->Values;
  if (T->Kind != Op::Sum) {
    if (const auto *Found = Given.find(T); Found != Given.end())
      Result = Result & Found->second;
  } else if (const auto *Found = Given.find(primitive(T)); Found != Given.end()) {
    Result = Result & (Found->second * Polynomial(T).scale() + Range(T->Constant));
  }
  if (Result.isEmpty()) {
    Contradictory = true;
    Result = T->Values;
  }
  return Cache[T] = Result;
}

void Knowledge::narrow(Term T, const Range &To) {
  if (T.isConstant() || To.isEmpty()) {
    Contradictory |= !To.contains(T->Constant);
    return;
  }
  const Term Key = primitive(T);
  const Polynomial Whole(T);
  const Range New = (To + Range(-Whole.Constant)).before(Whole.scale()) & Key->Values;
  if (New.isEmpty())
    Contradictory = true;
  if (New.isEmpty() || New.contains(Key->Values))
    return;
  const auto [Entry, IsNew] = Given.try_emplace(Key, Key->Values);
  if (!Deriving)
    Derived.erase(Key);
  else if (IsNew && Key->Kind == Op::Sum)
    Derived.insert(Key);
  if (New.contains(Entry->second))
    return;
  if ((Entry->second & New).isEmpty())
    Contradictory = true;
  else
    Entry->second = Entry->second & New;
  if (!Deriving)
    Cache.clear();
}

void Knowledge::assume(Term Condition) {
  switch (Condition->Kind) {
  case Op::All:
    for (const Term Each : Condition->Operands)
      assume(Each);
    return;
  case Op::AtMostZero:
    return narrow(Condition->Operands[0], {Condition->Operands[0]->Values.Low, Integer(0)});
  case Op::IsZero:
  case Op::Not:
    return narrow(Condition->Operands[0], {0, 0});
  default:
    return narrow(Condition, {1, 1});
  }
}

/// Moves the ends of a range in to the nearest numbers whose remainder lies in `Allowed`.
static Range withRemainder(const Range &Values, const Integer &Divisor, const Range &Allowed) {
  return Values & Range(ceilDiv(Values.Low - Allowed.High, Divisor) * Divisor + Allowed.Low,
                        floorDiv(Values.High - Allowed.Low, Divisor) * Divisor + Allowed.High);
}

void Knowledge::propagate() {
  // Stale ranges are only wider, so the cache can wait for the end of a round.
  Deriving = true;
  for (unsigned Round = 0; Round < 2 && !Contradictory; ++Round) {
    for (size_t I = 0, End = Given.size(); I < End; ++I) {
      const auto [Key, Whole] = Given.begin()[I];
      if (Key->Kind == Op::IsZero && Whole.High == 0) {
        const Term Difference = Key->Operands[0];
        if (const Range Old = rangeOf(Difference); Old.Low == 0 || Old.High == 0)
          narrow(Difference, {Old.Low + (Old.Low == 0), Old.High - (Old.High == 0)});
      }
      if (Key->Kind == Op::Remainder && Key->Operands[1].isConstant())
        narrow(Key->Operands[0], withRemainder(rangeOf(Key->Operands[0]), Key->Operands[1]->Constant, Whole));
      if (Key->Kind == Op::Product &&
          all_of(Key->Operands, [&](Term Each) { return rangeOf(Each).Low >= 0; }))
        for (const auto [Position, Factor] : enumerate(Key->Operands)) {
          Integer Others(1);
          for (const auto [Other, Each] : enumerate(Key->Operands))
            Others *= Other == Position ? Integer(1) : rangeOf(Each).Low;
          if (Others > 0)
            narrow(Factor, {Integer(0), floorDiv(Whole.High, Others)});
        }
      if (Key->Kind != Op::Sum || isDerived(Key))
        continue;
      for (const auto [Monomial, Factor] : zip(Key->Operands, Key->Factors)) {
        const Term Part = Monomial * Factor, Rest = Key - Part;
        narrow(Part, Whole + rangeOf(Rest) * Integer(-1));
        // A bound is mostly a lone symbol; what is compared with it is worth remembering.
        if (abs(Factor) == 1)
          narrow(Rest, Whole + rangeOf(Part) * Integer(-1));
      }
    }
    Cache.clear();
  }
  Deriving = false;
}

} // namespace ox::prove
