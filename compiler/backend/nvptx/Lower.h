// The steps that turn markers and host conventions into NVPTX's. Codegen.cpp gives their order.
#ifndef OX_BACKEND_NVPTX_LOWER_H
#define OX_BACKEND_NVPTX_LOWER_H

#include "backend/Versioning.h"
#include "core/Kernel.h"
#include "llvm/IR/IRBuilder.h"

namespace ox {

inline constexpr unsigned GlobalSpace = 1, SharedSpace = 3;
/// An attribute of a kernel whose warps all have 32 threads.
inline constexpr llvm::StringLiteral WholeWarps = "ox-whole-warps";
/// An attribute of a kernel: the PTX that a thread runs when it has failed a check.
inline constexpr llvm::StringLiteral BeforeFailure = "ox-before-failure";

/// Gives the entry its calling convention and its contract's directives.
void makeKernel(llvm::Function &F, const Kernel &K);

/// Lowers every marker but `fail` and the bases of regions in global memory. Follows `applyContract`.
void lowerMarkers(llvm::Function &F, const Kernel &K);
llvm::Value *lowerCoordinate(llvm::IRBuilder<> &Builder, llvm::CallInst &Call);
void lowerPrintf(llvm::Function &F);

/// Lowers the remaining bases, and makes the most of what is known of the regions.
void lowerGlobalRegions(llvm::Function &F, const Kernel &K);

/// Must precede the inference of address spaces, which takes a pointer that comes from generic constants
/// alone for one into any space that it meets.
void moveTablesToGlobalMemory(llvm::Module &M);

/// Atomic operations on a thread's own variables become plain ones, which PTX demands.
void lowerLocalAtomics(llvm::Function &F);
/// LLVM drops the scope and the order of a read-modify-write, so these become inline PTX.
void selectAtomics(llvm::Function &F, bool HasBFloatAdd);

/// Whether it is one that a warp's lanes meet at. Its first argument is their mask.
bool isWarpOperation(llvm::Intrinsic::ID Which);
/// See VoteFinder. For a kernel whose markers have been lowered.
Vote findVote(const llvm::Loop &L, const llvm::DominatorTree &Dominators);

/// Computes addresses in loops from those of the iteration before.
void chainAddresses(llvm::Function &F, bool InnermostOnly);

/// Must precede each inference of address spaces. LLVM would convert a null pointer to a local or shared
/// address and back, after which it is no longer null.
void hideNullPointers(llvm::Function &F);

/// Moves the later parts of conditions in front of their first branch, which lets LLVM join the branches.
void speculateConditions(llvm::Function &F);

/// Where both sides of a last `if` load, each gets the code behind it, whose addresses then wait for no load.
void duplicateFinalStores(llvm::Function &F);

/// Joins neighbouring checks into one branch, so that the accesses between them can be scheduled together.
/// Given the kernel, which must be narrow, it also joins checks of loaded indices.
void joinChecks(llvm::Function &F, const Kernel *K);
/// For an optimised SIMT kernel: no thread stays in a loop because another has failed.
void releaseStranded(llvm::Function &F, const Kernel &K);
void lowerFailures(llvm::Function &F);

/// The number of a thread's warp, in a form that ptxas knows to be the same in all 32 lanes.
llvm::Value *createWarpNumber(llvm::IRBuilderBase &Builder, llvm::Value *Thread);

/// The text of inline PTX, and nothing for any other instruction.
llvm::StringRef ptxOf(const llvm::Instruction &I);
bool hasPtx(llvm::Function &F, llvm::StringRef Part);
/// Inline PTX that has side effects and may touch any memory.
llvm::CallInst *createPtx(llvm::IRBuilderBase &Builder, llvm::Type *Result, const llvm::Twine &Text,
                          const llvm::Twine &Constraints, llvm::ArrayRef<llvm::Value *> Arguments);
/// Inline PTX that only computes a value, in a way that LLVM is not to change.
llvm::CallInst *createPurePtx(llvm::IRBuilderBase &Builder, llvm::Type *Result, const llvm::Twine &Text,
                              llvm::StringRef Constraints, llvm::ArrayRef<llvm::Value *> Arguments);

} // namespace ox

#endif
