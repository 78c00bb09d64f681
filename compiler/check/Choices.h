// Chains of choices between pointers, such as `p = c ? p + 1 : p - 1` many times over. SROA copies one for
// each way through it.
#ifndef OX_CHECK_CHOICES_H
#define OX_CHECK_CHOICES_H

#include "llvm/IR/Function.h"

namespace ox {

/// SROA does not look past a freeze, so this puts one after every few links. The caller removes them again.
llvm::SmallVector<llvm::Instruction *> cutChainsOfChoices(llvm::Function &F);

/// For good, once nothing follows pointers to their subscripts any more: long chains choose between numbers.
void untangleChoices(llvm::Function &F);

} // namespace ox

#endif
