#include "check/prove/execution/Recurrences.h"
#include "check/prove/execution/Execution.h"
#include "check/prove/terms/Simplify.h"

using namespace llvm;

namespace ox::prove {

/// `Next - Current`, taken inside each choice. Null if `Next` is not `Current` plus something.
static Term stepOf(Term Next, Term Current) {
  for (const auto &[Monomial, Factor] : Polynomial(Next).Parts) {
    if (Factor != 1)
      continue;
    if (Monomial == Current)
      return Next - Current;
    // Arms that share their past would be walked once for each path.
    constexpr unsigned Deepest = 16;
    if (Monomial->Kind != Op::Choice || Monomial->Depth > Current->Depth + Deepest)
      continue;
    if (const Term A = stepOf(Monomial->Operands[1], Current))
      if (const Term B = stepOf(Monomial->Operands[2], Current))
        return Next - Monomial + choose(Monomial->Operands[0], A, B);
  }
  return {};
}

namespace {
class LoopSolver {
public:
  LoopSolver(Term Counter, ArrayRef<Carried> Variables, Term Continues, Term Survived)
      : Counter(Counter), Continues(Continues), Survived(Survived), Open(Variables),
        Last(Counter->Values.High) {}

  SolvedLoop run() {
    for (Carried &Each : Open)
      if (Each.Current->Of->Is == Symbol::Lost)
        Each.Next = assuming(Continues, Each.Next);
    solveEach(&LoopSolver::closedForm);
    tabulate();
    solveEach(&LoopSolver::closedForm);
    solveEach(&LoopSolver::boundedForm);
    solveEach(&LoopSolver::latestForm);

    const Term Trips = limit(solved()(Continues));
    Symbol Narrow = *Counter->Of;
    Narrow.Values.High = Last;
    const Term NewCounter = Counter->Table->apply(Counter->Table->declare(Narrow));
    // A variable with no form stays unknown but for its first value. Forms may refer to it.
    Rewriter Rest;
    Rest.replace(Counter, NewCounter);
    SmallVector<std::pair<Term, Term>> Final;
    for (const Carried &Each : Open)
      Final.emplace_back(Each.Current, choose(NewCounter <= 0, Each.First, Rest(Each.Current)));
    for (const auto &[Current, Form] : Forms)
      Final.emplace_back(Current, Rest(Form));
    SolvedLoop Result{Rewriter(), Rest(Counter->Table->all(Facts)), Trips};
    Result.Change.replace(Counter, NewCounter);
    for (const auto &[Current, Form] : Final)
      Result.Change.replace(Current, Form);
    return Result;
  }

private:
  Rewriter solved() const {
    Rewriter Result;
    for (const auto &[Current, Form] : Forms)
      Result.replace(Current, Form);
    return Result;
  }

  bool varies(Term T) const { return mentions(T, Counter); }

  bool usesOpen(Term T) const {
    const TermSet Used = symbolsIn(T);
    return any_of(Open, [&](const Carried &Each) { return Used.contains(Each.Current); });
  }

  /// An unknown that goes with the variable.
  static Term companion(const Carried &Variable, const Range &Values) {
    Symbol New = *Variable.Current->Of;
    New.Values = Values;
    New.Inputs = {Variable.Current};
    return Variable.Current->Table->apply(Variable.Current->Table->declare(New), Variable.Current->Operands);
  }

  void solveEach(Term (LoopSolver::*Method)(const Carried &)) {
    for (size_t Before = 0; Before != Open.size();) {
      Before = Open.size();
      for (size_t I = Open.size(); I-- > 0;)
        if (const Term Form = (this->*Method)(Open[I])) {
          Forms.emplace_back(Open[I].Current, Form);
          Open.erase(&Open[I]);
        }
    }
  }

  /// The variable after steps that add up to `Steps`. It does not wrap if no single step can.
  Term advance(const Carried &Variable, Term Next, Term Steps) {
    const Range &Values = Variable.Current->Values;
    const Term Exact = Variable.First + Steps;
    if (!simplify(both(Survived, Next->Table->constant(Values.High) < Next)).is(0) ||
        !simplify(both(Survived, Next < Next->Table->constant(Values.Low))).is(0))
      return wrap(Exact, Values);
    Facts.push_back(inRange(Exact, Values));
    if (const Term Step = Next - Variable.Current; Step.isConstant() && !Step.is(0))
      Last = std::min(Last, Values.count() / abs(Step->Constant));
    return Exact;
  }

  Term closedForm(const Carried &Variable) {
    const auto &[Current, First, Given] = Variable;
    const Range &Values = Current->Values;
    if (Given == Current)
      return First;
    const Term Bare = unwrap(Given, Values.count());
    for (const Term Next : {Given, Bare})
      if (const Term Step = stepOf(Next, Current); Step && !varies(Step))
        return advance(Variable, Next, Counter * Step);

    if (Current->Of->Is == Symbol::Lost && Values.count() > 2)
      if (const Term Form = geometricForm(Variable, Bare))
        return Form;
    // What does not depend on itself is a value of the previous iteration.
    const Term Next = solved()(Given);
    if (usesOpen(Next))
      return {};
    return choose(Counter <= 0, First, wrap(substitute(Next, Counter, Counter - 1), Values));
  }

  Term geometricForm(const Carried &Variable, Term Bare) const {
    constexpr unsigned WidestShift = 8;
    const auto &[Current, First, Next] = Variable;
    const unsigned Width = *exactLog2(Current->Values.count());
    if (symbolsIn(Next).size() != symbolsIn(Current).size())
      return {};
    for (unsigned Shift = 1; Shift <= WidestShift; ++Shift) {
      const Term Factor = Current.constant(powerOfTwo(Shift)), Total = power(Counter * Shift, Width);
      if (Bare == Current * Factor)
        return wrap(First * Total, Current->Values);
      for (const bool Signed : {false, true})
        for (const auto Divide : {quotient, truncatedQuotient})
          if (const Range Type = Range::ofType(Width, Signed); Next == Divide(wrap(Current, Type), Factor))
            return wrap(Divide(wrap(First, Type), Total), Current->Values);
    }
    return {};
  }

  /// A variable that advances in some iterations only, or by a varying but small amount.
  Term boundedForm(const Carried &Variable) {
    const Term Step = stepOf(Variable.Next, Variable.Current);
    if (!Step)
      return {};
    Term Unit = Step.constant(1);
    Range Count = rangeOf(Step);
    if (Step->Kind == Op::Choice && (Step->Operands[1].is(0) || Step->Operands[2].is(0)) &&
        !varies(Step->Operands[1] + Step->Operands[2])) {
      Unit = Step->Operands[1] + Step->Operands[2];
      Count = {0, 1};
    }
    if (constexpr unsigned Small = 16; Count.magnitudeBits() > Small)
      return {};
    const Term Unknown = companion(Variable, Counter->Values * Count);
    return advance(Variable, Variable.Next,
                   Unit * minimum(maximum(Unknown, Counter * Count.Low), Counter * Count.High));
  }

  /// A variable that is set in some iterations, as the position of a maximum is.
  Term latestForm(const Carried &Variable) {
    const auto &[Current, First, Next] = Variable;
    if (Current->Of->Is != Symbol::Lost || Next->Kind != Op::Choice || !is_contained(Next->Operands, Current))
      return {};
    const Term Value = solved()(Next->Operands[Next->Operands[1] == Current ? 2 : 1]),
               Goes = solved()(Continues);
    if (usesOpen(Value) || usesOpen(Goes))
      return {};
    const Term When = minimum(companion(Variable, Counter->Values + Range(-1, 0)), Counter - 1);
    Facts.push_back(implies(When >= 0, substitute(Goes, Counter, When)));
    return choose(When >= 0, wrap(substitute(Value, Counter, When), Current->Values), First);
  }

  /// The open variables whose next values depend only on each other.
  SmallVector<Carried> closedGroup() const {
    SmallVector<Carried> Group = Open;
    for (size_t Before = 0; Before != Group.size();) {
      Before = Group.size();
      TermSet Members;
      for (const Carried &Each : Group)
        Members.insert(Each.Current);
      erase_if(Group, [&](const Carried &Each) {
        TermSet Seen = Members;
        collect(Each.Next, Seen);
        return Seen.contains(Counter);
      });
    }
    return Group;
  }

  /// Runs such variables until they repeat or the loop ends: the swap of two buffers, or `gap = gap * 3 + 1`.
  void tabulate() {
    const SmallVector<Carried> Group = closedGroup();
    if (Group.empty())
      return;
    SmallVector<TermList> States(1);
    for (const Carried &Each : Group)
      States[0].push_back(Each.First);
    const Term Goes = solved()(Continues);
    constexpr size_t MostStates = 48, MostSymbolicStates = 4;
    Term Row = Counter;
    while (true) {
      const auto Iteration = static_cast<int64_t>(States.size()) - 1;
      Rewriter Now;
      Now.replace(Counter, Counter.constant(Iteration));
      for (const auto [Each, Value] : zip(Group, States.back()))
        Now.replace(Each.Current, Value);
      if (Now(Goes).is(0))
        break;
      TermList Next;
      for (const Carried &Each : Group)
        Next.push_back(wrap(Now(Each.Next), Each.Current->Values));
      if (const int64_t Start = find(States, Next) - States.begin(); Start <= Iteration) {
        Row = choose(Counter >= Start,
                     remainder(Counter - Start, Counter.constant(Iteration + 1 - Start)) + Start, Counter);
        break;
      }
      if (States.size() >= (all_of(Next, std::mem_fn(&Term::isConstant)) ? MostStates : MostSymbolicStates))
        return;
      States.push_back(Next);
    }
    for (const auto [Column, Each] : enumerate(Group)) {
      Term Form = States.back()[Column];
      for (auto Iteration = static_cast<int64_t>(States.size()) - 1; Iteration-- > 0;)
        Form = choose(Row <= Iteration, States[Iteration][Column], Form);
      Forms.emplace_back(Each.Current, Form);
      erase_if(Open, [&](const Carried &Other) { return Other.Current == Each.Current; });
    }
  }

  /// Lowers `Last` to an iteration that no thread goes beyond. Returns it if every thread ends just there.
  Term limit(Term Goes) {
    const auto At = [&](int64_t Iteration) { return substitute(Goes, Counter, Counter.constant(Iteration)); };
    constexpr int64_t Few = 64, Many = 1 << 20;
    bool Always = true;
    for (int64_t Iteration = 0; Iteration <= Few; ++Iteration) {
      const Term Now = At(Iteration);
      if (Now.is(0)) {
        Last = Iteration;
        return Always ? Counter.constant(Iteration) : Term();
      }
      Always &= Now.is(1);
    }
    if (!At(Many).is(0))
      return {};
    int64_t Low = Few, High = Many;
    while (High - Low > 1) {
      const int64_t Middle = (Low + High) / 2;
      (At(Middle).is(0) ? High : Low) = Middle;
    }
    Last = High;
    return assuming(Counter <= High - 1, Goes).is(1) ? Counter.constant(High) : Term();
  }

  Term Counter, Continues, Survived;
  SmallVector<Carried> Open;
  SmallVector<std::pair<Term, Term>> Forms;
  TermList Facts;
  Integer Last;
};
} // namespace

SolvedLoop solveLoop(Term Counter, ArrayRef<Carried> Variables, Term Continues, Term Survived) {
  return LoopSolver(Counter, Variables, Continues, Survived).run();
}

} // namespace ox::prove
