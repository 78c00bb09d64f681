#include "check/prove/terms/Simplify.h"
#include "check/prove/terms/Knowledge.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace ox::prove {

/// What an equation between remainders says of the low digits: those of `t + 256 * k` survive a wrap.
static void addCongruences(Term Difference, TermList &Facts) {
  const auto Wraps = [](Term T) { return T->Kind == Op::Remainder && T->Operands[1].isConstant(); };
  if (none_of(Difference->Operands, Wraps) || Difference->Kind != Op::Sum)
    return;
  TermList Bare;
  for (const Term Part : Difference->Operands)
    Bare.push_back(Wraps(Part) ? Part->Operands[0] -
                                     Part->Table->intern(Op::Quotient, Part->Operands) * Part->Operands[1]
                               : Part);
  for (const Term Digit : conjunctsOf(equal(rebuild(Difference, Bare), 0)))
    if (Digit.is(0) || (Digit->Kind == Op::IsZero && none_of(Digit->Operands[0]->Operands, [](Term Part) {
                          return Part->Kind == Op::Quotient;
                        })))
      Facts.push_back(Digit);
}

static Term settle(Term T) {
  const Range Values = rangeOf(T);
  return Values.isPoint() ? T.constant(Values.Low) : T;
}

Term assuming(Term Condition, Term T) {
  Knowledge Known;
  Known.assume(Condition);
  Known.propagate();
  const SaveAndRestore Scope(T->Table->Assumed, &Known);
  return Rewriter(settle)(T);
}

/// Rewrites each conjunct in the light of the others.
static Term tighten(Term Condition) {
  Terms &Table = *Condition->Table;
  Knowledge Known;
  Known.assume(Condition);
  Known.propagate();
  if (Known.isContradictory())
    return Table.constant(0);

  SmallVector<std::tuple<Term, Term, Range>> Bounds;
  TermList Facts;
  {
    const SaveAndRestore Scope(Table.Assumed, &Known);
    Rewriter Rewrite(settle);
    for (const auto &[Key, Values] : Known.given()) {
      if (Known.isDerived(Key))
        continue;
      const Term New = Rewrite.below(Key);
      Bounds.emplace_back(Key, New, Values);
      if (Values.isPoint())
        addCongruences(New - Table.constant(Values.Low), Facts);
      // The digits of an equation may only separate in the ranges that are known now.
      if (Values.isPoint() && New->Kind == Op::Sum) {
        Knowledge Parts;
        for (const Term Part : New->Operands)
          Parts.narrow(Part, rangeOf(Part));
        const SaveAndRestore Inner(Table.Assumed, &Parts);
        Facts.push_back(equal(New, Table.constant(Values.Low)));
      }
    }
  }
  if (Known.isContradictory())
    return Table.constant(0);
  for (const auto &[Old, T, Values] : Bounds) {
    if (Values.isPoint()) {
      Facts.push_back(equal(T, Table.constant(Values.Low)));
      continue;
    }
    if (Values.Low > Old->Values.Low)
      Facts.push_back(Table.constant(Values.Low) <= T);
    if (Values.High < Old->Values.High)
      Facts.push_back(T <= Table.constant(Values.High));
  }
  return Table.all(Facts);
}

/// Uses each `x == y + c` to get rid of a symbol: that of one thread if possible, and of the second.
static Term eliminate(Term Condition) {
  Rewriter Rewrite;
  TermSet Touched;
  TermList Facts;
  for (const Term Fact : conjunctsOf(Condition)) {
    if (Fact->Kind != Op::IsZero)
      continue;
    Polynomial Sum(Fact->Operands[0]);
    if (Sum.Parts.size() != 2)
      continue;
    if (Sum.Parts[1].Monomial->Side >= Sum.Parts[0].Monomial->Side)
      std::swap(Sum.Parts[0], Sum.Parts[1]);
    for (const auto &[Old, Factor] : Sum.Parts) {
      const Term New = Old - Fact->Operands[0] * Factor;
      if (Old->Kind != Op::Symbol || !Old->Operands.empty() || abs(Factor) != 1 || Touched.contains(Old) ||
          mentions(New, Old) || Rewriter(Rewrite)(New) != New)
        continue;
      collect(New, Touched);
      Touched.insert(Old);
      Rewrite.replace(Old, New);
      Facts.push_back(inRange(New, Old->Values));
      break;
    }
  }
  if (Touched.empty())
    return Condition;
  Facts.push_back(Rewrite(Condition));
  return Condition->Table->all(Facts);
}

/// Whether a conjunct bounds one monomial by a constant.
static bool isBound(Term Fact) {
  return Fact->Kind == Op::AtMostZero && Polynomial(Fact->Operands[0]).Parts.size() == 1;
}

/// Gives a symbol that inequalities only push one way, such as the size in `i < size`, its last value that
/// way. Drops the bounds of what is no longer spoken of.
static Term settleOneSided(Term Condition) {
  enum Push : std::uint8_t { Down = 1, Up = 2 };
  MapVector<Term, unsigned> Pushes;
  TermSet Inner;
  Knowledge Bounds;
  for (const Term Fact : conjunctsOf(Condition)) {
    if (Fact->Kind != Op::AtMostZero) {
      collect(Fact, Inner);
      continue;
    }
    for (const auto &[Monomial, Factor] : Polynomial(Fact->Operands[0]).Parts) {
      if (isBound(Fact) && (Monomial->Kind == Op::Product || Monomial->Operands.empty()))
        Bounds.assume(Fact);
      else if (Monomial->Operands.empty())
        Pushes[Monomial] |= Factor > 0 ? Down : Up;
      else
        collect(Monomial, Inner);
    }
  }
  Rewriter Settle;
  for (const auto &[Each, Ways] : Pushes)
    if (const Range Values = Bounds.rangeOf(Each); Ways != (Down | Up) && !Inner.contains(Each))
      Settle.replace(Each, Each.constant(Ways == Up ? Values.High : Values.Low));
  TermList Facts = conjunctsOf(Condition);
  erase_if(Facts, [&](Term Fact) {
    const Term Subject = isBound(Fact) ? primitive(Fact->Operands[0]) : Term();
    return Subject && !Inner.contains(Subject) && Pushes.lookup(Subject) != (Down | Up);
  });
  return Settle(Condition->Table->all(Facts));
}

/// Makes a sum whose bits are used a symbol, in place of one of its parts: a solver cannot see through
/// adders.
static Term nameSums(Term Condition) {
  constexpr unsigned MostSums = 4;
  for (unsigned Named = 0; Named < MostSums; ++Named) {
    TermSet Nodes;
    collect(Condition, Nodes);
    Term Sum, Part;
    for (const Term T : Nodes)
      if (T->isBitwise())
        for (const Term Operand : T->Operands)
          for (const auto &[Each, Factor] : Polynomial(Operand).Parts)
            if (!Sum && Each != Operand && Factor == 1 && Each->Of && Each->Of->Is == Symbol::Coordinate &&
                Operand->Operands.size() > 1 && !mentions(Operand - Each, Each))
              std::tie(Sum, Part) = std::pair(Operand, Each);
    if (!Sum)
      break;
    Knowledge Known;
    Known.assume(Condition);
    const Term Name =
        Sum->Table->apply(Sum->Table->declare({Symbol::Lost, Known.rangeOf(Sum)}), {}, Part->Side);
    const Term New = Name - (Sum - Part);
    Condition = both(substitute(Condition, Part, New), inRange(New, Part->Values));
  }
  return Condition;
}

Term essentials(Term Condition) {
  for (Term Old; Old != Condition && !Condition.isConstant();)
    Condition = settleOneSided(Old = Condition);
  return nameSums(Condition);
}

Term simplify(Term Condition, bool KeepSymbols) {
  constexpr unsigned MostRounds = 6;
  const SaveAndRestore<Knowledge *> Scope(Condition->Table->Assumed, nullptr);
  for (unsigned Round = 0; Round < MostRounds && !Condition.isConstant(); ++Round) {
    const Term Old = Condition;
    if (!KeepSymbols)
      Condition = eliminate(Condition);
    if (!Condition.isConstant())
      Condition = tighten(Condition);
    if (Condition == Old)
      break;
  }
  return Condition;
}

} // namespace ox::prove
