// A thread that fails a check ends, and others may be left in a loop that only it would have ended.
#ifndef OX_BACKEND_STRANDED_H
#define OX_BACKEND_STRANDED_H

#include "llvm/IR/Function.h"

namespace ox {

/// Which of the loops whose end other threads can sway.
enum class Swayed : std::uint8_t {
  All,
  Waiting ///< Those that read with an atomic or volatile access, and so need no barrier to hear of others.
};

/// The headers of such loops. None if the function has no check that could fail.
llvm::SmallVector<llvm::BasicBlock *> swayedLoops(llvm::Function &F, Swayed Which);

/// Makes them ask now and then whether the launch has failed.
void pollLoops(llvm::Function &F, Swayed Which);

/// Where the rare condition holds, ends the thread if the launch has failed. It leaves a `has_failed` marker,
/// and a `fail` with no site, which comes too late to be reported.
void giveUpIf(llvm::Value *Rare, llvm::Instruction &Before);

} // namespace ox

#endif
