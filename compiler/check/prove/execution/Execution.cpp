// Control flow. Operations.cpp has the meaning of instructions.
#include "check/prove/execution/Execution.h"
#include "check/Provenance.h"
#include "check/prove/execution/Recurrences.h"
#include "core/Markers.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace ox::prove {

static bool usesWarps(const Kernel &K) {
  return any_of(instructions(*K.Entry), [](const Instruction &I) {
    return isCollective(markerOf(&I)) && markerOf(&I) != Marker::block_sync;
  });
}

Execution::Execution(const Kernel &K, Terms &Table)
    : K(K), Table(Table), Dominators(*K.Entry), Nest(Dominators), Grid(K, Table, usesWarps(K)) {
  for (BasicBlock *Block : ReversePostOrderTraversal(K.Entry)) {
    Position[Block] = Order.size();
    Order.push_back(Block);
  }
  findDoomedBlocks();
  const SaveAndRestore Scope(Table.Assumed, &Grid.Known);
  visitBody(nullptr);
  if (Table.isExhausted())
    return;
  describeVariables();
  settleScopes();
}

static bool needsProof(Instruction &I) {
  if (markerOf(&I) == Marker::check)
    return !isa<Constant>(I.getOperand(0));
  return isCollective(markerOf(&I)) || any_of(accessesOf(I), [&](const Access &Each) {
           return !all_of(trace(*Each.Pointer, I.getDataLayout()), std::mem_fn(&Source::isPrivate));
         });
}

void Execution::findDoomedBlocks() {
  for (BasicBlock *Block : reverse(Order))
    if (!isa<ReturnInst>(Block->getTerminator()) &&
        all_of(successors(Block), [&](const BasicBlock *Next) { return Doomed.contains(Next); }) &&
        none_of(*Block, needsProof))
      Doomed.insert(Block);
}

SmallVector<BasicBlock *> Execution::bodyOf(const Loop *L) const {
  SmallVector<BasicBlock *> Body;
  for (BasicBlock *Block : L ? L->getBlocks() : ArrayRef(Order))
    if (const Loop *Own = Nest.getLoopFor(Block);
        Own == L || (Own->getHeader() == Block && Own->getParentLoop() == L))
      Body.push_back(Block);
  sort(Body, [&](const BasicBlock *A, const BasicBlock *B) { return Position.at(A) < Position.at(B); });
  return Body;
}

void Execution::visitBody(const Loop *L) {
  for (BasicBlock *Block : bodyOf(L)) {
    if (Table.isExhausted())
      return;
    if (const Loop *Own = Nest.getLoopFor(Block); Own != L)
      visitLoop(*Own);
    else
      visitBlock(*Block);
  }
}

void Execution::visitBlock(BasicBlock &Block) {
  enter(Block);
  if (!Nest.isLoopHeader(&Block))
    merge(Block);
  for (Instruction &I : make_range(Block.getFirstNonPHIIt(), Block.end())) {
    if (markerOf(&I) == Marker::check) {
      Blocks[&Block].Checks.push_back(cast<CallInst>(&I));
    } else if (markerOf(&I) == Marker::require) {
      require(cast<CallInst>(I));
    } else if (!I.use_empty()) {
      TermList Parts = compute(I);
      Values[&I] = std::move(Parts);
    }
  }
}

void Execution::require(CallInst &Call) {
  if (Nest.getLoopFor(Call.getParent()))
    return;
  Term Fact = of(Call.getArgOperand(0));
  for (const BasicBlock *Block = Call.getParent(); Block; Block = block(Block).Parent)
    Fact = implies(block(Block).Reached, Fact);
  Grid.assume(Fact);
}

Term Execution::branch(BasicBlock *From, const BasicBlock *To) {
  Instruction *End = From->getTerminator();
  if (From->getUniqueSuccessor())
    return Table.constant(1);
  if (const auto *Branch = dyn_cast<BranchInst>(End))
    return Branch->getSuccessor(0) == To ? of(Branch->getCondition()) : negate(of(Branch->getCondition()));
  auto *Switch = cast<SwitchInst>(End);
  const bool IsDefault = Switch->getDefaultDest() == To, Signed = looksSigned(Switch->getCondition());
  TermList Cases;
  for (const auto &Case : Switch->cases())
    if ((Case.getCaseSuccessor() == To) != IsDefault)
      Cases.push_back(equal(number(Switch->getCondition(), Signed), number(Case.getCaseValue(), Signed)));
  return IsDefault ? negate(Table.any(Cases)) : Table.any(Cases);
}

/// From `Start`, which dominates `From`, along the edge.
Term Execution::path(BasicBlock *From, BasicBlock *To, const BasicBlock *Start) {
  const bool OthersFail = !Doomed.contains(To) && all_of(successors(From), [&](const BasicBlock *Next) {
    return Next == To || Doomed.contains(Next);
  });
  TermList Steps{OthersFail ? Table.constant(1) : branch(From, To)};
  for (const BasicBlock *Block = From; Block != Start; Block = block(Block).Parent) {
    Steps.push_back(block(Block).Reached);
    if (Nest.isLoopHeader(Block))
      Steps = {leave(Table.all(Steps), Block, block(Block).Parent)};
  }
  return Table.all(Steps);
}

Term Execution::edge(BasicBlock *From, BasicBlock *To) { return path(From, To, block(To).Parent); }

Term Execution::leave(Term T, const BasicBlock *From, const BasicBlock *To) const {
  for (const Loop *L = Nest.getLoopFor(From); L && !L->contains(To); L = L->getParentLoop())
    T = substitute(T, loop(L).Counter, loop(L).Trips);
  return T;
}

/// Whether every thread that passes the parent comes here, or else fails or stays in a loop that has an exit.
bool Execution::isInevitable(const BasicBlock &Block) const {
  const BasicBlock *Parent = block(&Block).Parent;
  const Loop *Own = Nest.getLoopFor(&Block);
  SmallSetVector<const BasicBlock *, 8> Seen;
  Seen.insert_range(successors(Parent));
  for (size_t I = 0; I < Seen.size(); ++I) {
    const BasicBlock *Here = Seen[I];
    if (Here == &Block || Doomed.contains(Here))
      continue;
    const Loop *L = Nest.getLoopFor(Here);
    if (succ_empty(Here) || (Own && (!Own->contains(Here) || Here == Own->getHeader())) ||
        (L == Own ? Position.at(Here) > Position.at(&Block) : L->getHeader() == Here && L->hasNoExitBlocks()))
      return false;
    Seen.insert_range(successors(Here));
  }
  return !Doomed.contains(&Block);
}

void Execution::enter(BasicBlock &Block) {
  BlockTerms &Own = Blocks[&Block];
  Own.Reached = Own.Asserted = Table.constant(1);
  for (const DomTreeNode *Above = Dominators.getNode(&Block)->getIDom(); Above && !Own.Parent;
       Above = Above->getIDom())
    if (const Loop *L = Nest.getLoopFor(Above->getBlock()); !L || L->contains(&Block))
      Own.Parent = Above->getBlock();
  if (!Own.Parent || Nest.isLoopHeader(&Block))
    return;
  if (Block.getUniquePredecessor() == Own.Parent) {
    Own.Reached = edge(Own.Parent, &Block);
    if (Own.Reached.is(1))
      Own.Asserted = branch(Own.Parent, &Block);
  } else if (!isInevitable(Block)) {
    TermList Ways;
    for (BasicBlock *From : predecessors(&Block))
      Ways.push_back(edge(From, &Block));
    Own.Reached = Table.any(Ways);
  }
}

void Execution::merge(BasicBlock &Block) {
  SmallDenseMap<BasicBlock *, Term> Edges;
  for (PHINode &Phi : Block.phis()) {
    TermList Result;
    for (unsigned I = Phi.getNumIncomingValues(); I-- > 0;) {
      BasicBlock *From = Phi.getIncomingBlock(I);
      TermList Parts = partsOf(Phi.getIncomingValue(I));
      if (!Result.empty() && !Edges.contains(From))
        Edges[From] = edge(From, &Block);
      for (auto [Part, T] : enumerate(Parts)) {
        T = leave(T, From, &Block);
        if (!Result.empty())
          T = choose(Edges[From], T, Result[Part]);
        if (isUnwieldy(T))
          T = unknown(Phi, Symbol::Lost, Scope::Launch, {T}, Part);
      }
      Result = Parts;
    }
    Values[&Phi] = Result;
  }
}

void Execution::visitLoop(const Loop &L) {
  BasicBlock *Header = L.getHeader();
  // A loop of more iterations than its widest variable has values repeats itself, or takes for ever.
  unsigned Bits = 64;
  for (const PHINode &Phi : Header->phis())
    Bits = std::max(Bits, Phi.getType()->getScalarSizeInBits());
  const TermList Outer = countersAt(L.getLoopPreheader());
  const Term Counter = Table.apply(Table.declare(
      {Symbol::Counter, Range::ofType(Bits, false), Scope::Launch, "k" + std::to_string(Position[Header])}));
  Loops[&L].Counter = Counter;

  SmallVector<Carried> Variables;
  for (PHINode &Phi : Header->phis()) {
    TermList Parts = partsOf(Phi.getIncomingValueForBlock(L.getLoopPreheader()));
    for (auto [Part, T] : enumerate(Parts)) {
      const Term First = T;
      T = unknown(Phi, Phi.getType()->isIntOrPtrTy() ? Symbol::Lost : Symbol::Data, Scope::Launch, {}, Part);
      const Term Current = T->Kind == Op::Symbol ? T : symbolsIn(T).back();
      Variables.push_back({Current, wrap(First, Current->Values), {}});
    }
    Values[&Phi] = Parts;
  }
  visitBody(&L);
  if (Table.isExhausted())
    return;

  Carried *Each = Variables.begin();
  for (PHINode &Phi : Header->phis())
    for (const Term Next : partsOf(Phi.getIncomingValueForBlock(L.getLoopLatch()))) {
      Each->Next = Next;
      Each->Current->Of->Inputs = {Each->First, Next};
      ++Each;
    }
  const Term Continues = path(L.getLoopLatch(), Header, Header);
  TermList Survived{Continues};
  for (const BasicBlock *Block = L.getLoopLatch(); L.contains(Block); Block = block(Block).Parent)
    for (const CallInst *Check : block(Block).Checks)
      Survived.push_back(of(Check->getArgOperand(0)));

  SolvedLoop Solved = solveLoop(Counter, Variables, Continues, Grid.withFacts(Table.all(Survived)));
  LoopTerms &Own = Loops[&L];
  Own.Continues = Own.Trips = Own.Ended = Own.Invariant = Continues;
  rewrite(L, Solved.Change);
  const Term Before = substitute(Own.Continues, Own.Counter, Own.Counter - 1);
  Own.Invariant = both(Solved.Invariant, either(Own.Counter <= 0, Before));
  Own.Trips = Solved.Trips ? Solved.Trips
                           : Table.apply(Table.declare({Symbol::Trips,
                                                        Own.Counter->Values,
                                                        Scope::Launch,
                                                        "trips" + std::to_string(Position[Header]),
                                                        Header->getTerminator(),
                                                        {Own.Continues}}),
                                         Outer);
  Own.Ended = substitute(both(Own.Invariant, negate(Own.Continues)), Own.Counter, Own.Trips);
}

void Execution::rewrite(const Loop &L, Rewriter &Change) {
  for (const BasicBlock *Block : L.blocks()) {
    for (Term *T : {&Blocks[Block].Reached, &Blocks[Block].Asserted})
      *T = Change(*T);
    for (const Instruction &I : *Block)
      if (const auto Found = Values.find(&I); Found != Values.end())
        for (Term &T : Found->second)
          T = Change(T);
  }
  for (const Loop *Inner : L.getLoopsInPreorder()) {
    LoopTerms &Each = Loops[Inner];
    for (Term *T : {&Each.Counter, &Each.Continues, &Each.Invariant, &Each.Trips, &Each.Ended})
      *T = Change(*T);
  }
}

void Execution::settleScopes() {
  DenseMap<const Symbol *, SmallVector<Symbol *, 2>> Users;
  SmallVector<const Symbol *> Pending;
  for (Symbol &Each : Table.Symbols) {
    for (const Term Input : symbolsIn(Each.Inputs))
      Users[Input->Of].push_back(&Each);
    Pending.push_back(&Each);
  }
  while (!Pending.empty()) {
    const Symbol *Input = Pending.pop_back_val();
    for (Symbol *User : Users.lookup(Input))
      if (User->Within < Input->Within) {
        User->Within = Input->Within;
        Pending.push_back(User);
      }
  }
}

/// Whether it holds the index of this access to a subslice, which adds its start.
static bool isOfSubslice(const CallInst &Check, const Instruction &I) {
  const Value *Pointer = getLoadStorePointerOperand(&I);
  const auto *Element = Pointer ? dyn_cast<CallInst>(getUnderlyingObject(Pointer)) : nullptr;
  const auto *Sum = Element && markerOf(Element) == Marker::element
                        ? dyn_cast<BinaryOperator>(Element->getArgOperand(element::X))
                        : nullptr;
  return Sum && textOf(Check).empty() && is_contained(Sum->operand_values(), Check.getArgOperand(2));
}

Term Execution::conditionAt(const Instruction &I, ArrayRef<Term> About) {
  TermList Facts;
  TermSet Present;
  const auto Add = [&](Term Fact) {
    Facts.push_back(Fact);
    collect(Fact, Present);
  };
  const auto AddIfRelated = [&](Term Fact) {
    if (any_of(symbolsIn(Fact), [&](Term T) { return Present.contains(T); }))
      Add(Fact);
  };
  for (const Term T : About)
    collect(T, Present);
  for (const BasicBlock *Block = I.getParent(); Block; Block = block(Block).Parent)
    Add(both(block(Block).Reached,
             Nest.isLoopHeader(Block) ? loop(Nest.getLoopFor(Block)).Invariant : Table.constant(1)));

  for (const BasicBlock *Block = I.getParent(); Block; Block = block(Block).Parent) {
    AddIfRelated(block(Block).Asserted);
    // Bounds checks of other accesses would bring in much, and rarely matter.
    for (const CallInst *Check : block(Block).Checks)
      if ((constantArgument<abi::site_kind>(*Check, 1) == abi::site_kind::message ||
           isOfSubslice(*Check, I)) &&
          (Block != I.getParent() || Check->comesBefore(&I)))
        AddIfRelated(of(Check->getArgOperand(0)));
    if (const BasicBlock *Next = Block->getSingleSuccessor(); Next && Nest.isLoopHeader(Next))
      if (const Loop *Passed = Nest.getLoopFor(Next); !Passed->contains(&I) && !Passed->contains(Block) &&
                                                      Block != I.getParent() &&
                                                      Present.contains(loop(Passed).Trips))
        Add(loop(Passed).Ended);
  }
  return Table.all(Facts);
}

Term Execution::realism(Term T) {
  constexpr int64_t FirstIterations = 3;
  const TermSet Present = symbolsIn(T);
  TermList Facts;
  for (const Loop *L : Nest.getLoopsInPreorder()) {
    const LoopTerms &Own = loop(L);
    for (const Term Reached : {Own.Counter, Own.Trips}) {
      if (!Present.contains(Reached))
        continue;
      TermList Needed{Reached == Own.Trips ? Own.Ended : Table.constant(1)};
      for (int64_t I = 0; I < FirstIterations; ++I)
        Needed.push_back(either(Reached <= I, substitute(Own.Continues, Own.Counter, Table.constant(I))));
      Facts.push_back(implies(conditionAt(L->getLoopPreheader()->back()), Table.all(Needed)));
    }
  }
  return Table.all(Facts);
}

} // namespace ox::prove
