// Decisions about loops that LLVM's own heuristics, made for host code, get wrong in kernels.
#ifndef OX_BACKEND_LOOPS_H
#define OX_BACKEND_LOOPS_H

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"

namespace ox {

struct LoopAnalyses {
  explicit LoopAnalyses(llvm::Function &F);

  llvm::TargetLibraryInfoImpl LibraryTable;
  llvm::TargetLibraryInfo Library;
  llvm::AssumptionCache Assumptions;
  llvm::DominatorTree Dominators;
  llvm::LoopInfo Loops;
  llvm::ScalarEvolution Evolution;
};

/// Asks for the complete unrolling of each loop that then has at most `Budget` instructions. The budget is
/// larger if that lets one of the thread's arrays live in registers. The user's pragmas prevail up to
/// `MostUnrolled`, past which the passes that follow would take minutes.
void requestFullUnrolling(llvm::Function &F, unsigned Budget, unsigned MostUnrolled = 8192);

/// Keeps each loop that may go round more than so many times from being unrolled, whatever its pragma says.
void keepLongLoops(llvm::Function &F, unsigned MostTrips);

/// Whether threads meet in the loop.
bool isConvergent(const llvm::Loop &L);
/// Whether it is an innermost loop that would gain from being unrolled a few times, and may be.
bool isShort(const llvm::Loop &L);

/// Asks for short loops of unknown length to be unrolled a few times, so that their loads go out together.
void requestRuntimeUnrolling(llvm::Function &F);

/// How often the latch branches back if no other exit is taken, or null if that is not cheap to compute.
const llvm::SCEV *cheapBackEdgeCount(const llvm::Loop &L, llvm::ScalarEvolution &Evolution);

/// The identity of a new loop: `Old` (which may be null) with a flag added and the user's unrolling dropped.
llvm::MDNode *withLoopFlag(llvm::LLVMContext &Context, llvm::MDNode *Old, llvm::StringRef Flag);

} // namespace ox

#endif
