// The table of nodes, and walks over terms. Arithmetic.cpp and Logic.cpp simplify.
#include "check/prove/terms/Term.h"
#include "check/prove/terms/Knowledge.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include <numeric>

using namespace llvm;

namespace ox::prove {

/// Equal numbers may be stored differently, so this goes by value.
static void profile(const Integer &N, FoldingSetNodeID &Key) {
  constexpr int64_t Limb = int64_t{1} << 62;
  Integer Rest = N;
  for (; Rest >= Limb || Rest <= -Limb; Rest /= Limb)
    Key.AddInteger(static_cast<int64_t>(Rest % Limb) + Limb * (Rest < 0 ? -1 : 1));
  Key.AddInteger(static_cast<int64_t>(Rest));
}

void Node::Profile(FoldingSetNodeID &Key) const {
  Key.AddInteger(static_cast<unsigned>(Kind) | Side << 4 | static_cast<unsigned>(Operands.size()) << 6);
  Key.AddPointer(Of);
  for (const Term Operand : Operands)
    Key.AddInteger(Operand->Id);
  profile(Constant, Key);
  for (const Integer &Factor : Factors)
    profile(Factor, Key);
}

Term Terms::intern(Node New) {
  FoldingSetNodeID Key;
  New.Profile(Key);
  Steps += 4 + New.Operands.size();
  void *Position = nullptr;
  if (const Node *Old = Index.FindNodeOrInsertPos(Key, Position))
    return Old;
  New.Table = this;
  New.Id = Nodes.size();
  New.HasSide = New.Side != 0;
  for (const Term Operand : New.Operands) {
    New.Depth = std::max(New.Depth, Operand->Depth + 1);
    New.HasSide |= Operand->HasSide;
  }
  Node &Stored = Nodes.emplace_back(std::move(New));
  Index.InsertNode(&Stored, Position);
  Stored.Values = rangeFromOperands(&Stored, [](Term Operand) { return Operand->Values; });
  return &Stored;
}

Term Terms::intern(Op Kind, ArrayRef<Term> Operands, const Integer &Constant) {
  Node New;
  New.Kind = Kind;
  New.Operands.assign(Operands);
  New.Constant = Constant;
  return intern(std::move(New));
}

Term Terms::constant(const Integer &Number) { return intern(Op::Sum, {}, Number); }

Term Terms::apply(Symbol &Function, ArrayRef<Term> Operands, unsigned Side) {
  if (Function.Values.isPoint())
    return constant(Function.Values.Low);
  Node New;
  New.Kind = Op::Symbol;
  New.Operands.assign(Operands);
  New.Of = &Function;
  New.Side = Side;
  return intern(std::move(New));
}

void Polynomial::add(Term T, const Integer &Times) {
  const auto AddPart = [&](Term Monomial, const Integer &Factor) {
    auto *At = partition_point(Parts, [&](const Part &Each) { return Each.Monomial->Id < Monomial->Id; });
    if (At == Parts.end() || At->Monomial != Monomial)
      Parts.insert(At, {Monomial, Factor});
    else if ((At->Factor += Factor) == 0)
      Parts.erase(At);
  };
  if (Times == 0)
    return;
  if (T->Kind != Op::Sum)
    return AddPart(T, Times);
  Constant += T->Constant * Times;
  for (const auto [Monomial, Factor] : zip(T->Operands, T->Factors))
    AddPart(Monomial, Factor * Times);
}

Term Polynomial::build() const {
  if (Parts.size() == 1 && Parts[0].Factor == 1 && Constant == 0)
    return Parts[0].Monomial;
  Node New;
  New.Constant = Constant;
  for (const auto &[Monomial, Factor] : Parts) {
    New.Operands.push_back(Monomial);
    New.Factors.push_back(Factor);
  }
  return Table->intern(std::move(New));
}

Integer Polynomial::scale() const {
  Integer Common(0);
  for (const Part &Each : Parts)
    Common = gcd(Common, abs(Each.Factor));
  return !Parts.empty() && Parts[0].Factor < 0 ? -Common : Common;
}

Term primitive(Term T) {
  Polynomial Result(T);
  const Integer Scale = Result.scale();
  Result.Constant = 0;
  for (Polynomial::Part &Each : Result.Parts)
    Each.Factor /= Scale;
  return Result.build();
}

TermList factorsOf(Term Monomial) {
  return Monomial->Kind == Op::Product ? Monomial->Operands : TermList{Monomial};
}

TermList conjunctsOf(Term Condition) {
  if (Condition.is(1))
    return {};
  return Condition->Kind == Op::All ? Condition->Operands : TermList{Condition};
}

Range rangeOf(Term T) { return T->Table->Assumed ? T->Table->Assumed->rangeOf(T) : T->Values; }

Term rebuild(Term T, ArrayRef<Term> Operands) {
  switch (T->Kind) {
  case Op::Sum: {
    Polynomial Result(*T->Table);
    Result.Constant = T->Constant;
    for (const auto [Operand, Factor] : zip(Operands, T->Factors))
      Result.add(Operand, Factor);
    return Result.build();
  }
  case Op::Product:
    return std::accumulate(Operands.begin() + 1, Operands.end(), Operands[0], std::multiplies());
  case Op::Symbol:
    return T->Table->apply(*T->Of, Operands, T->Side);
  case Op::Quotient:
    return quotient(Operands[0], Operands[1]);
  case Op::Remainder:
    return remainder(Operands[0], Operands[1]);
  case Op::Power:
    return power(Operands[0], static_cast<int64_t>(T->Constant));
  case Op::BitAnd:
  case Op::BitOr:
  case Op::BitXor:
    return bitwise(T->Kind, Operands[0], Operands[1]);
  case Op::Choice:
    return choose(Operands[0], Operands[1], Operands[2]);
  case Op::AtMostZero:
    return Operands[0] <= 0;
  case Op::IsZero:
    return equal(Operands[0], 0);
  case Op::Not:
    return negate(Operands[0]);
  case Op::All:
    return T->Table->all(Operands);
  }
  llvm_unreachable("all kinds are handled");
}

void collect(Term T, TermSet &Into) {
  ++T->Table->Steps;
  if (Into.contains(T))
    return;
  for (const Term Operand : T->Operands)
    collect(Operand, Into);
  Into.insert(T);
}

TermSet symbolsIn(ArrayRef<Term> Roots) {
  TermSet Result;
  for (const Term Root : Roots)
    collect(Root, Result);
  Result.remove_if([](Term T) { return T->Kind != Op::Symbol; });
  return Result;
}

bool mentions(Term T, Term Part) {
  TermSet Below;
  collect(T, Below);
  return Below.contains(Part);
}

std::string print(Term T) {
  static constexpr StringLiteral Names[] = {"",   "mul", "",       "div", "mod",  "pow2", "and",
                                            "or", "xor", "choose", "le0", "zero", "not",  "all"};
  auto Operands = map_to_vector(T->Operands, print);
  if (T->Kind == Op::Sum) {
    for (auto [Text, Factor] : zip(Operands, T->Factors))
      Text.insert(0, decimal(Factor) + "*");
    Operands.push_back(decimal(T->Constant));
    return join(Operands, " + ");
  }
  const std::string Name =
      T->Of ? T->Of->Name + std::string(T->Side, '\'') : Names[static_cast<unsigned>(T->Kind)].str();
  return Operands.empty() ? Name : Name + "(" + join(Operands, ", ") + ")";
}

Term Rewriter::below(Term T) {
  const TermList Operands = map_to_vector<4>(T->Operands, [&](Term Operand) { return (*this)(Operand); });
  return Operands == T->Operands && (!T->Table->Assumed || Operands.empty()) ? T : rebuild(T, Operands);
}

Term Rewriter::operator()(Term T) {
  ++T->Table->Steps;
  if (T.isConstant())
    return T;
  if (const Term Known = Done.lookup(T))
    return Known;
  const Term Result = Finish ? Finish(below(T)) : below(T);
  return Done[T] = Result;
}

Term substitute(Term T, Term Old, Term New) {
  Rewriter Change;
  Change.replace(Old, New);
  return Change(T);
}

} // namespace ox::prove
