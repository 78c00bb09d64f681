// Which values are the same in all threads of a block that wait at one place. Those are kept once, and the
// branches on them say where the block goes next without asking each thread.
#ifndef OX_BACKEND_CPU_UNIFORMITY_H
#define OX_BACKEND_CPU_UNIFORMITY_H

#include "llvm/Analysis/PostDominators.h"

namespace ox {

/// Checks must be calls. `Stops` are the blocks in front of which threads wait for each other.
class Uniformity {
public:
  Uniformity(llvm::Function &F, const llvm::SmallPtrSetImpl<llvm::BasicBlock *> &Stops);

  bool varies(const llvm::Instruction *I) const { return Varying.contains(I); }
  /// Whether threads may get here after they have waited at different places, or not equally often.
  bool isOutOfStep(const llvm::BasicBlock *Block) const { return OutOfStep.contains(Block); }
  /// Whether all threads run this block, or none.
  bool isCommon(const llvm::BasicBlock *Block) const { return !Partial.contains(Block); }

  /// Where the paths from a block meet again; null if only at the end.
  llvm::BasicBlock *join(const llvm::BasicBlock *Block) const;
  /// Whether a thread may wait on its way there.
  bool stopsBeforeJoin(const llvm::BasicBlock *Block) const;

private:
  void mark(const llvm::Instruction &I);
  void diverge(const llvm::BasicBlock &Branching);

  const llvm::SmallPtrSetImpl<llvm::BasicBlock *> &Stops;
  llvm::PostDominatorTree PostDominators;
  llvm::DenseSet<const llvm::Instruction *> Varying;
  llvm::DenseSet<const llvm::BasicBlock *> Partial, OutOfStep;
  llvm::SmallVector<const llvm::Instruction *> Pending;
};

} // namespace ox

#endif
