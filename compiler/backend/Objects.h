// What a pointer points into, and which memory stays as it is while a kernel runs.
#ifndef OX_BACKEND_OBJECTS_H
#define OX_BACKEND_OBJECTS_H

#include "core/Kernel.h"
#include "core/Markers.h"

namespace ox {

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

} // namespace ox

#endif
