// What every back end does with a kernel's entry before it goes its own way.
#ifndef OX_BACKEND_PREPARE_H
#define OX_BACKEND_PREPARE_H

#include "core/Kernel.h"
#include "core/Markers.h"

namespace ox {

class PassRunner;

/// Gives a marker a value and removes the code that is dead with it.
void foldMarker(llvm::Function &F, Marker Which, unsigned Result, PassRunner &Passes);
void foldArch(llvm::Function &F, unsigned Code, PassRunner &Passes);

/// Rounds every product before it is added to anything.
void forbidContraction(llvm::Function &F);

/// Gives each of the user's variables a place in memory again, where a debugger finds it at every line.
void keepVariables(llvm::Function &F);

/// Whether a function is to be found in Options::Links, and the callee if it is such a one.
bool isExternal(const llvm::Function &F);
llvm::Function *externalCallee(const llvm::Instruction &I);

/// What a `needs` marker asks for, in quotes.
std::string quotedNeed(const llvm::CallInst &Needs);

/// The instructions of one class, collected so that the caller can change the function.
template <class T> llvm::SmallVector<T *> allOf(llvm::Function &F) {
  llvm::SmallVector<T *> Found;
  for (llvm::BasicBlock &Block : F)
    for (llvm::Instruction &I : Block)
      if (auto *Match = llvm::dyn_cast<T>(&I))
        Found.push_back(Match);
  return Found;
}

inline void replaceAndErase(llvm::Instruction &Old, llvm::Value *New) {
  if (!Old.use_empty())
    Old.replaceAllUsesWith(New);
  Old.eraseFromParent();
}

} // namespace ox

#endif
