// Runs LLVM's own passes, named as for `opt -passes=`.
#ifndef OX_CORE_PASSES_H
#define OX_CORE_PASSES_H

#include "llvm/ADT/StringRef.h"
#include <memory>

namespace llvm {
class Function;
class Module;
class TargetMachine;
} // namespace llvm

namespace ox {

/// Leaves each loop one entry. LLVM's pass mixes up the targets of a branch that has two in the same cycle,
/// so such edges get blocks of their own first.
inline constexpr llvm::StringLiteral MakeReducible = "lower-switch,break-crit-edges,fix-irreducible";

class PassRunner {
public:
  explicit PassRunner(llvm::TargetMachine *Target = nullptr);
  ~PassRunner();

  /// Both return whether anything changed. No analysis outlives the call.
  bool run(llvm::Function &F, llvm::StringRef Pipeline);
  bool run(llvm::Module &M, llvm::StringRef Pipeline);

private:
  struct State;
  std::unique_ptr<State> Managers;
};

} // namespace ox

#endif
