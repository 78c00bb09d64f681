// Works around a fault of LLVM 22. The loop vectoriser and loop-load-elim assume that a counter under an
// extension does not wrap, and test that in front of the loop. SCEVWrapPredicate::implies takes the test of a
// wide counter to cover a narrower one, so `a[base + ((i + t) & 63)]` may be read straight past the mask.
// An LLVM in which that function gives up on a wider counter needs none of this.
#ifndef OX_BACKEND_CPU_WRAPPING_H
#define OX_BACKEND_CPU_WRAPPING_H

namespace llvm {
class Function;
class Module;
class PassBuilder;
class TargetMachine;
} // namespace llvm

namespace ox {

/// Asks a pipeline that has the guard to hide the function's counters of any width but 32 from those passes.
void requestWrapGuard(llvm::Function &F);
void registerWrapGuard(llvm::PassBuilder &Builder);
/// LLVM's -O2 with the guard.
void optimizeWithWrapGuard(llvm::Module &M, llvm::TargetMachine *Target);

} // namespace ox

#endif
