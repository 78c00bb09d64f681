// The prover's language: polynomials over the integers, with wrap-around spelled out as a remainder.
// Equal terms are one node, and each function here simplifies what it builds. A condition is 0 or 1.
#ifndef OX_CHECK_PROVE_TERMS_TERM_H
#define OX_CHECK_PROVE_TERMS_TERM_H

#include "check/prove/terms/Range.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/FoldingSet.h"
#include "llvm/ADT/SetVector.h"
#include <deque>
#include <functional>

namespace llvm {
class Instruction;
}

namespace ox::prove {

class Knowledge;
class Terms;
struct Node;

/// `==` asks whether two are the same node; `equal` makes the condition.
class Term {
public:
  Term(const Node *N = nullptr) : N(N) {}
  const Node *operator->() const { return N; }
  const Node *node() const { return N; }
  explicit operator bool() const { return N != nullptr; }
  bool operator==(const Term &) const = default;

  bool isConstant() const;
  bool is(int64_t Number) const;
  /// A constant from the same table.
  Term constant(const Integer &Number) const;
  Term constant(int64_t Number) const { return constant(Integer(Number)); }

private:
  const Node *N;
};

} // namespace ox::prove

template <> struct llvm::DenseMapInfo<ox::prove::Term> : DenseMapInfo<const void *> {
  using Term = ox::prove::Term;
  using Base = DenseMapInfo<const void *>;
  static Term getEmptyKey() { return static_cast<const ox::prove::Node *>(Base::getEmptyKey()); }
  static Term getTombstoneKey() { return static_cast<const ox::prove::Node *>(Base::getTombstoneKey()); }
  static unsigned getHashValue(Term T) { return Base::getHashValue(T.node()); }
  static bool isEqual(Term A, Term B) { return A == B; }
};

namespace ox::prove {

using TermList = llvm::SmallVector<Term, 4>;
using TermSet = llvm::SetVector<Term>;

/// The threads that agree on a value.
enum class Scope : std::uint8_t { Launch, Block, Warp, Thread };

/// An unknown, or an unknown function if it is given operands.
struct Symbol {
  enum Role : std::uint8_t {
    Counter,    ///< The iteration that a thread is in.
    Coordinate, ///< Of a block or a thread.
    Argument,
    Extent,
    Opening, ///< The iteration in which both threads passed their last barrier.
    Trips,   ///< The iteration in which a loop is left.
    Data,    ///< It could be anything.
    Lost,    ///< It may be bound by more than the prover knows, so no witness may rest on it.
  };

  Role Is;
  Range Values;
  Scope Within = Scope::Launch;
  std::string Name = {};
  const llvm::Instruction *Origin = nullptr;
  /// What it was computed from. It varies between threads at least as these do.
  TermList Inputs = {};
  bool Injective = false;
};

enum class Op : std::uint8_t {
  Sum, ///< `Constant`, plus each operand times its factor. No operand is a sum.
  Product,
  Symbol,
  Quotient, ///< These two round down, and take a divisor below 1 for 1.
  Remainder,
  Power,  ///< Of two. The exponent is clamped to 0 and `Constant`.
  BitAnd, ///< These three work on two's complements without end.
  BitOr,
  BitXor,
  Choice,
  AtMostZero, ///< This and the rest are conditions.
  IsZero,
  Not,
  All,
};

struct Node : llvm::FoldingSetNode {
  Op Kind = Op::Sum;
  TermList Operands;
  llvm::SmallVector<Integer, 0> Factors;
  Integer Constant;
  Symbol *Of = nullptr;
  /// For a symbol, which of two threads it belongs to: 1, 2, or 0 for both.
  unsigned Side = 0;

  // The rest follows from the above.
  Terms *Table = nullptr;
  unsigned Id = 0, Depth = 0;
  bool HasSide = false;
  Range Values;

  bool isBitwise() const { return Kind >= Op::BitAnd && Kind <= Op::BitXor; }
  bool isCondition() const { return Kind >= Op::AtMostZero; }
  void Profile(llvm::FoldingSetNodeID &Key) const; // NOLINT(readability-identifier-naming): FoldingSet's
};

class Terms {
public:
  Term constant(const Integer &Number);
  Term constant(int64_t Number) { return constant(Integer(Number)); }
  Symbol &declare(Symbol New) { return Symbols.emplace_back(std::move(New)); }
  Term apply(Symbol &Function, llvm::ArrayRef<Term> Operands = {}, unsigned Side = 0);
  Term all(llvm::ArrayRef<Term> Conditions);
  Term any(llvm::ArrayRef<Term> Conditions);

  /// The node as it is, with no simplification.
  Term intern(Node New);
  Term intern(Op Kind, llvm::ArrayRef<Term> Operands, const Integer &Constant = {});

  /// Whether so much has been done with terms that the prover should give up. The count is the same on every
  /// machine.
  bool isExhausted() const { return Steps > MostSteps; }
  /// They last about five seconds. The largest kernel of the corpus takes under a million.
  static constexpr uint64_t MostSteps = 200'000'000;

  uint64_t Steps = 0;
  std::deque<Symbol> Symbols;
  /// While this is set, terms are simplified on the assumption that it holds.
  Knowledge *Assumed = nullptr;

private:
  std::deque<Node> Nodes;
  llvm::FoldingSet<Node> Index;
};

inline bool Term::isConstant() const { return N->Kind == Op::Sum && N->Operands.empty(); }
inline bool Term::is(int64_t Number) const { return isConstant() && N->Constant == Number; }
inline Term Term::constant(const Integer &Number) const { return N->Table->constant(Number); }

/// A term as a sum, whether it is one or not.
struct Polynomial {
  struct Part {
    Term Monomial;
    Integer Factor;
  };

  explicit Polynomial(Terms &Table) : Table(&Table) {}
  explicit Polynomial(Term T) : Table(T->Table) { add(T); }
  void add(Term T, const Integer &Times = Integer(1));
  Term build() const;
  /// The greatest common divisor of the factors, with the sign of the first.
  Integer scale() const;

  Terms *Table;
  Integer Constant;
  llvm::SmallVector<Part, 4> Parts;
};

/// The term without its constant, divided by its scale.
Term primitive(Term T);
/// Too large to be of use, as a hash function's result is.
bool isUnwieldy(Term T);
TermList factorsOf(Term Monomial);
TermList conjunctsOf(Term Condition);
/// Under `Terms::Assumed`.
Range rangeOf(Term T);

Term operator+(Term A, Term B);
Term operator-(Term A, Term B);
Term operator*(Term A, Term B);
Term operator*(Term A, const Integer &B);
inline Term operator+(Term A, int64_t B) { return A + A.constant(B); }
inline Term operator-(Term A, int64_t B) { return A + -B; }
inline Term operator*(Term A, int64_t B) { return A * Integer(B); }
inline Term operator-(Term A) { return A * -1; }
Term quotient(Term A, Term B);
Term remainder(Term A, Term B);
/// The number in `Values` that is congruent to `A`, modulo their count.
Term wrap(Term A, const Range &Values);
/// The same number modulo `Modulus`, without the remainders that make no difference to it.
Term unwrap(Term A, const Integer &Modulus);
Term power(Term Exponent, unsigned Most);
Term bitwise(Op Kind, Term A, Term B);
Term choose(Term Condition, Term A, Term B);

Term operator<=(Term A, Term B);
inline Term operator<(Term A, Term B) { return A + 1 <= B; }
inline Term operator<=(Term A, int64_t B) { return A <= A.constant(B); }
inline Term operator>=(Term A, int64_t B) { return A.constant(B) <= A; }
Term equal(Term A, Term B);
inline Term equal(Term A, int64_t B) { return equal(A, A.constant(B)); }
Term negate(Term Condition);
inline Term both(Term A, Term B) { return A->Table->all({A, B}); }
inline Term either(Term A, Term B) { return A->Table->any({A, B}); }
inline Term implies(Term A, Term B) { return either(negate(A), B); }
inline Term inRange(Term A, const Range &R) { return both(A.constant(R.Low) <= A, A <= A.constant(R.High)); }
inline Term minimum(Term A, Term B) { return choose(A <= B, A, B); }
inline Term maximum(Term A, Term B) { return choose(B <= A, A, B); }

/// The same operation on other operands.
Term rebuild(Term T, llvm::ArrayRef<Term> Operands);
/// Adds the term and all below it, operands first.
void collect(Term T, TermSet &Into);
TermSet symbolsIn(llvm::ArrayRef<Term> Roots);
bool mentions(Term T, Term Part);
std::string print(Term T);

/// Rebuilds terms from the bottom up, and remembers the results.
class Rewriter {
public:
  /// `Finish` may replace each node, once its operands are rewritten.
  explicit Rewriter(std::function<Term(Term)> Finish = nullptr) : Finish(std::move(Finish)) {}
  void replace(Term Old, Term New) { Done[Old] = New; }
  Term operator()(Term T);
  /// Leaves the node itself alone.
  Term below(Term T);

private:
  std::function<Term(Term)> Finish;
  llvm::DenseMap<Term, Term> Done;
};

Term substitute(Term T, Term Old, Term New);

} // namespace ox::prove

#endif
