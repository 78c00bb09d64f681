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

/// Makes constants of the coordinates that the contract fixes, and gives the others their ranges.
void applyContract(llvm::Function &F, const Kernel &K);

/// Rounds every product before it is added to anything.
void forbidContraction(llvm::Function &F);

/// Gives each of the user's variables a place in memory again, where a debugger finds it at every line.
void keepVariables(llvm::Function &F);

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

/// A load from memory that does not change while the kernel runs.
llvm::LoadInst *createFixedLoad(llvm::IRBuilderBase &Builder, llvm::Type *Loaded, llvm::Value *Base,
                                uint64_t Offset);
void markInvariant(llvm::LoadInst &Load);

/// Every object that a pointer may point into.
llvm::SmallVector<const llvm::Value *> objectsOf(const llvm::Value *Pointer);
/// Whether an instruction gives the same result whenever it gets the same operands in one thread.
bool isRepeatable(const llvm::Instruction &I);
/// The region that this object is, or null.
const Region *regionOf(const llvm::Value *Object, const Kernel &K);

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
