#include "check/prove/solver/Solver.h"
#include "check/prove/solver/Encoding.h"
#include "check/prove/solver/Lemmas.h"
#include "check/prove/terms/Simplify.h"

using namespace llvm;

namespace ox::prove {

// In Z3's steps. Either budget lasts about half a second.
static constexpr unsigned BitBudget = 2'500'000, IntegerBudget = 450'000, QuickShare = 15;
static constexpr uint64_t KernelBudget = 60'000'000;

Model::Model(ArrayRef<std::pair<Term, Integer>> Solution) {
  // The operands of a function are evaluated before it.
  auto Sorted = to_vector(Solution);
  sort(Sorted, [](const auto &A, const auto &B) { return A.first->Id < B.first->Id; });
  for (const auto &[T, Value] : Sorted) {
    TermList Operands;
    for (const Term Operand : T->Operands)
      Operands.push_back(evaluate(Operand, /*KeepLost=*/false));
    Values.try_emplace(rebuild(T, Operands), T.constant(Value));
  }
}

Term Model::evaluate(Term T, bool KeepLost) const {
  return Rewriter([&](Term Each) {
    if (Each->Kind != Op::Symbol)
      return Each;
    if (KeepLost && (Each->Of->Is == Symbol::Lost || !all_of(Each->Operands, std::mem_fn(&Term::isConstant))))
      return Each;
    const Term Known = Values.lookup(Each);
    return Known ? Known : Each.constant(std::clamp(Integer(0), Each->Values.Low, Each->Values.High));
  })(T);
}

Solver::Solver() = default;
Solver::~Solver() = default;

z3::context &Solver::context() {
  if (!Context)
    Context = std::make_unique<z3::context>();
  return *Context;
}

/// With hundreds, as an index from a hash may have, each of Z3's steps takes so long that a budget means
/// nothing.
static bool hasTooManyProducts(Term Facts) {
  constexpr long MostProducts = 200;
  TermSet Nodes;
  collect(Facts, Nodes);
  return count_if(Nodes, [](Term T) { return T->Kind == Op::Product; }) > MostProducts;
}

Answer Solver::check(Encoding &Question, unsigned Budget, Term Assumed) {
  if (Spent >= KernelBudget || hasTooManyProducts(Question.facts()))
    return Answer::OutOfBudget;
  const z3::check_result Result = Question.check(Budget, Assumed);
  Spent = std::max(Spent, Question.steps());
  return Result == z3::unsat ? Answer::Never : Result == z3::sat ? Answer::Perhaps : Answer::OutOfBudget;
}

Answer Solver::attempt(Encoding &Question, unsigned Budget, unsigned LemmaRounds) {
  Question.start();
  const Term Facts = Question.facts();
  if (LemmaRounds > 0 && !Question.isExact())
    Question.add(Facts->Table->all(productLemmas(Facts, /*Thorough=*/false)));
  const Answer Result = check(Question, Budget);
  const TermList More =
      LemmaRounds > 1 && Result == Answer::Perhaps ? productLemmas(Facts, /*Thorough=*/true) : TermList();
  if (More.empty())
    return Result;
  Question.add(Facts->Table->all(More));
  return check(Question, Budget);
}

namespace {
struct Method {
  bool AsBits;
  unsigned MostAdders, LemmaRounds;
};
} // namespace

/// The most promising first. Bits are better with bit operations and shifts, integers with all else.
static SmallVector<Method, 3> methodsFor(Term Condition) {
  constexpr unsigned FewAdders = 16;
  TermSet Nodes;
  collect(Condition, Nodes);
  bool HasBits = false, HasShifts = false, HasProducts = false;
  for (const Term T : Nodes) {
    const bool Divides =
        (T->Kind == Op::Quotient || T->Kind == Op::Remainder) && !T->Operands[1].isConstant();
    if (T->Kind == Op::Product || Divides) {
      const bool Shifts = any_of(T->Operands, [](Term Each) { return primitive(Each)->Kind == Op::Power; });
      HasShifts |= Shifts;
      HasProducts |= !Shifts || T->Operands.size() > 2;
    }
    HasBits |= T->isBitwise();
  }
  constexpr Method Integers{false, 0, 2}, Bits{true, 0, 1}, Multipliers{true, FewAdders, 0};
  if (!HasProducts && (HasBits || HasShifts))
    return {Multipliers, Integers};
  if (HasBits)
    return {Bits, Integers, Multipliers};
  if (HasShifts)
    return {Integers, Multipliers, Bits};
  return {Integers, Multipliers};
}

/// That two threads put different numbers into a bit operation is a matter of arithmetic, at which
/// bit-vectors are poor. So it is tried apart, and added if it is so.
Term Solver::withUnequalOperands(Term Condition) {
  TermSet Nodes;
  collect(Condition, Nodes);
  Term Operands[3];
  for (const Term T : Nodes)
    if (T->isBitwise())
      for (const Term Each : T->Operands)
        if (Each->Of && Each->Of->Is == Symbol::Lost)
          Operands[Each->Side] = Each;
  if (!Operands[1] || !Operands[2])
    return Condition;
  const Term Same = equal(Operands[1], Operands[2]);
  const Answer Result =
      attempt(*encodeAsIntegers(context(), simplify(both(Condition, Same))), IntegerBudget / QuickShare, 1);
  return Result == Answer::Never ? both(Condition, negate(Same)) : Condition;
}

Answer Solver::ask(Term Condition, Effort How) {
  Condition = simplify(Condition);
  const auto Found = Answers.find(Condition);
  if (Found != Answers.end() && Found->second.second >= How)
    return Found->second.first;
  const bool RanOut = Found != Answers.end() && Found->second.first == Answer::OutOfBudget;
  const Term Core = withUnequalOperands(essentials(Condition));
  if (Core.isConstant())
    return Core.is(0) ? Answer::Never : Answer::Perhaps;

  // Each method has a short turn before any has a long one.
  SmallVector<std::pair<Method, unsigned>> Turns;
  for (const Method &Each : methodsFor(Core))
    Turns.emplace_back(Each, QuickShare);
  if (RanOut) {
    std::rotate(Turns.begin(), Turns.begin() + 1, Turns.end());
    Turns.back().second = 1;
  }
  Answer Result = Answer::OutOfBudget;
  for (size_t I = 0; I < (How == Effort::Quick ? 1 : Turns.size()); ++I) {
    const auto [Way, Share] = Turns[I];
    const std::unique_ptr<Encoding> Question =
        Way.AsBits ? encodeAsBits(context(), Core, Way.MostAdders) : encodeAsIntegers(context(), Core);
    Result = attempt(*Question, (Way.AsBits ? BitBudget : IntegerBudget) / Share,
                     How == Effort::Quick ? std::min(Way.LemmaRounds, 1U) : Way.LemmaRounds);
    if (Result == Answer::Never || (Result == Answer::Perhaps && Question->isExact())) {
      How = Effort::Full;
      break;
    }
    if (Result == Answer::OutOfBudget && Share != 1)
      Turns.emplace_back(Way, 1);
  }
  Answers[Condition] = {Result, How};
  return Result;
}

/// Keeps each symbol near zero, or near the least value that it can have.
static Term small(Term Condition, unsigned Bits, bool Natural) {
  Knowledge Known;
  Known.assume(Condition);
  TermList Facts{Condition};
  for (const Term T : symbolsIn(Condition)) {
    const Range Values = Known.rangeOf(T);
    if (Values.count() <= 1024)
      continue;
    const Integer Centre = std::clamp(Integer(0), Values.Low, Values.High);
    const Integer Reach = powerOfTwo(T->Of->Is == Symbol::Extent ? 2 * Bits + 4 : Bits);
    Facts.push_back(inRange(T, {Natural && Values.High >= 0 ? Centre : Centre - Reach, Centre + Reach - 1}));
  }
  return Condition->Table->all(Facts);
}

Model Solver::minimise(Encoding &Question, ArrayRef<Term> Least) {
  Model Best(Question.solution());
  const TermSet Present = symbolsIn(Question.facts());
  for (const Term T : Least) {
    if (none_of(symbolsIn(T), [&](Term Each) { return Present.contains(Each); }))
      continue;
    // Most values are very small, so the first tries are too.
    Integer Low = std::max(T->Values.Low, Integer(0));
    for (unsigned Try = 0; Low < Best.valueOf(T); ++Try) {
      const Integer Middle = Try < 2 ? Low : floorDiv(Low + Best.valueOf(T), Integer(2));
      if (check(Question, BitBudget / QuickShare, inRange(T, {Low, Middle})) != Answer::Perhaps) {
        Low = Middle + 1;
        continue;
      }
      Best = Model(Question.solution());
      if (Best.valueOf(T) > Middle)
        break;
    }
    Question.add(equal(T, T.constant(Best.valueOf(T))));
  }
  return Best;
}

std::optional<Model> Solver::solve(Term Condition, ArrayRef<Term> Least) {
  const Term Simple = simplify(Condition, /*KeepSymbols=*/true);
  for (const unsigned Bits : {6, 12, 0}) {
    const Term Bounded = Bits ? simplify(small(Simple, Bits, Bits == 6), /*KeepSymbols=*/true) : Simple;
    if (Bounded.is(0))
      continue;
    const std::unique_ptr<Encoding> Question = encodeAsBits(context(), Bounded, UINT_MAX);
    Question->start();
    const Answer Result = check(*Question, BitBudget / 3);
    if (Result == Answer::OutOfBudget)
      break;
    if (Result == Answer::Never)
      continue;
    // Whatever was simplified on the way, the answer is checked against the question as it came.
    if (Model Found = minimise(*Question, Least); Found.valueOf(Condition) == 1)
      return Found;
  }
  return std::nullopt;
}

} // namespace ox::prove
