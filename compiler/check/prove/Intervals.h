// The last barrier that a thread passed. All threads pass the same barriers in the same order, so two
// accesses are unordered just if that is the same barrier, in the same iteration.
#ifndef OX_CHECK_PROVE_INTERVALS_H
#define OX_CHECK_PROVE_INTERVALS_H

#include "check/prove/execution/Execution.h"

namespace ox::prove {

class Intervals {
public:
  /// For each barrier, or null for the kernel's start, when it is the last. The conditions name the
  /// barrier's iteration by symbols that all threads share.
  using Openings = llvm::SmallMapVector<const llvm::Value *, Term, 2>;

  /// For threads of one warp, its barriers count too.
  Intervals(Execution &Run, Scope Within);
  Openings at(const llvm::Instruction &I);

private:
  bool isBarrier(const llvm::Instruction &I) const;
  void visitBody(const llvm::Loop *L);
  void visitLoop(const llvm::Loop &L);
  Openings join(llvm::BasicBlock &Block);
  Openings after(const llvm::Instruction &Barrier);
  Openings upTo(const llvm::Instruction &I);
  Openings expand(const Openings &State, const llvm::Loop &L) const;
  Term opening(const llvm::Loop &L);

  Execution &Run;
  Scope Within;
  llvm::DenseSet<const llvm::Loop *> HaveBarriers;
  /// In a loop with barriers, its header stands among the keys for whatever was last before this iteration.
  llvm::DenseMap<const llvm::BasicBlock *, Openings> AtStart;
  llvm::DenseMap<const llvm::Loop *, Openings> BeforeIteration;
  llvm::DenseMap<const llvm::Loop *, Term> Iterations;
};

} // namespace ox::prove

#endif
