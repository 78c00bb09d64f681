// A thread's place in its block and its grid, with what the kernel's contract says of it.
#ifndef OX_BACKEND_COORDINATES_H
#define OX_BACKEND_COORDINATES_H

#include "core/Kernel.h"
#include "core/Markers.h"

namespace ox {

/// Makes constants of the coordinates that the contract fixes, and gives the others their ranges.
void applyContract(llvm::Function &F, const Kernel &K);

bool isThreadCoordinate(const llvm::Value *V);
/// A coordinate as `applyContract` would leave it.
llvm::Value *createConstrained(llvm::IRBuilderBase &Builder, const Kernel &K, detail::coordinate Which,
                               unsigned Axis);
/// The thread's number in its block, with x fastest.
llvm::Value *createThreadNumber(llvm::IRBuilderBase &Builder, const Kernel &K);
llvm::Value *createBlockThreads(llvm::IRBuilderBase &Builder, const Kernel &K);
/// How many threads the warp has that starts at `First`, or else the thread's own; and a bit for each of the
/// latter.
llvm::Value *createLaneCount(llvm::IRBuilderBase &Builder, const Kernel &K, llvm::Value *First = nullptr);
llvm::Value *createLaneMask(llvm::IRBuilderBase &Builder, const Kernel &K);

} // namespace ox

#endif
