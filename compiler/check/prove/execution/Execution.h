// What any one thread computes, and where it goes, as terms. Loops stay loops: a value inside one is a
// function of the loop's counter.
#ifndef OX_CHECK_PROVE_EXECUTION_EXECUTION_H
#define OX_CHECK_PROVE_EXECUTION_EXECUTION_H

#include "check/prove/execution/Launch.h"
#include "check/prove/terms/Knowledge.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"

namespace ox::prove {

/// A pointer is these terms. `Object` is a region's handle, or negative for private memory.
namespace place {
enum Part : std::uint8_t { Object, X, Y, Z, Offset, Count };
} // namespace place

struct BlockTerms {
  /// The nearest dominator whose loop holds this block too. For a header, the preheader.
  llvm::BasicBlock *Parent = nullptr;
  /// Whether a thread that passes `Parent` comes here in the same iteration, unless it fails on the way.
  Term Reached;
  /// What a thread would have failed for.
  Term Asserted;
  llvm::SmallVector<llvm::CallInst *, 0> Checks;
};

struct LoopTerms {
  Term Counter;
  /// Whether another iteration follows this one.
  Term Continues;
  /// Holds in every iteration that is reached.
  Term Invariant;
  /// The last value of the counter, and what holds of it.
  Term Trips, Ended;
};

class Execution {
public:
  /// The kernel's loops must be natural, simplified and in LCSSA form. It is of no use if it exhausts the
  /// table.
  Execution(const Kernel &K, Terms &Table);

  /// One term, or for a pointer five. An integer's term is only congruent to it; a value of another type
  /// is no more than a name.
  TermList partsOf(llvm::Value *V);
  Term of(llvm::Value *V) { return partsOf(V)[0]; }
  Term number(llvm::Value *V, bool Signed);

  const BlockTerms &block(const llvm::BasicBlock *Block) const { return Blocks.find(Block)->second; }
  const LoopTerms &loop(const llvm::Loop *L) const { return Loops.find(L)->second; }
  /// The blocks of a loop, or of the function, and the headers of the loops just inside; each after those
  /// that lead to it.
  llvm::SmallVector<llvm::BasicBlock *> bodyOf(const llvm::Loop *L) const;

  /// Whether a thread that passes the parent of `To` takes this edge.
  Term edge(llvm::BasicBlock *From, llvm::BasicBlock *To);
  /// A term of `From`, seen after the loops that the edge leaves.
  Term leave(Term T, const llvm::BasicBlock *From, const llvm::BasicBlock *To) const;
  /// Holds whenever a thread comes to the instruction. Says little that has no bearing on `About`.
  Term conditionAt(const llvm::Instruction &I, llvm::ArrayRef<Term> About = {});
  /// What a proof does without, but a witness must meet: the loops that the term speaks of get that far.
  Term realism(Term T);

  const Kernel &K;
  Terms &Table;
  llvm::DominatorTree Dominators;
  llvm::LoopInfo Nest;
  Launch Grid;

private:
  // Execution.cpp
  void findDoomedBlocks();
  void visitBody(const llvm::Loop *L);
  void visitBlock(llvm::BasicBlock &Block);
  void enter(llvm::BasicBlock &Block);
  void merge(llvm::BasicBlock &Block);
  void visitLoop(const llvm::Loop &L);
  void rewrite(const llvm::Loop &L, Rewriter &Change);
  void require(llvm::CallInst &Call);
  void settleScopes();
  Term branch(llvm::BasicBlock *From, const llvm::BasicBlock *To);
  Term path(llvm::BasicBlock *From, llvm::BasicBlock *To, const llvm::BasicBlock *Start);
  bool isInevitable(const llvm::BasicBlock &Block) const;

  // Operations.cpp
  TermList compute(llvm::Instruction &I);
  TermList constantParts(llvm::Value *V);
  Term arithmetic(llvm::Instruction &I);
  Term compare(llvm::ICmpInst &Compare);
  Term call(llvm::CallInst &Call);
  Term unknown(llvm::Instruction &I, Symbol::Role Is, Scope Within, TermList Inputs = {}, unsigned Part = 0);
  Term unknown(llvm::Instruction &I);
  TermList countersAt(const llvm::BasicBlock *Block) const;

  // Loads.cpp
  TermList address(llvm::Instruction &I);
  Term load(llvm::LoadInst &Load);
  Term argument(llvm::LoadInst &Load, unsigned Position, Term Offset);

  // Variables.cpp
  Term history(llvm::AllocaInst &Variable);
  void describeVariables();

  std::vector<llvm::BasicBlock *> Order;
  llvm::DenseMap<const llvm::BasicBlock *, unsigned> Position;
  /// Blocks from which every path ends in a failed check, with nothing to prove on the way.
  llvm::DenseSet<const llvm::BasicBlock *> Doomed;
  llvm::DenseMap<const llvm::Value *, TermList> Values;
  llvm::DenseMap<const llvm::BasicBlock *, BlockTerms> Blocks;
  llvm::DenseMap<const llvm::Loop *, LoopTerms> Loops;
  /// The contents of what nobody writes, by object, type and, for an argument, offset.
  llvm::DenseMap<std::tuple<Term, llvm::Type *, Term>, Symbol *> Contents;
  /// For each local array that is read, a symbol that stands for all that the thread writes to it.
  llvm::MapVector<llvm::AllocaInst *, Symbol *> Histories;
};

/// Whether the integer's uses take it to be signed. IR does not say, and either answer is sound.
bool looksSigned(const llvm::Value *V);

/// All that a value of this type, or that part of a pointer, can be.
Range valuesOf(const llvm::Value *V, unsigned Part = 0);

/// The quotient of C++, which rounds towards zero.
Term truncatedQuotient(Term A, Term B);

} // namespace ox::prove

#endif
