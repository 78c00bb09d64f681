// What a flattened kernel may contain, on any back end. Whatever is not known to be fine is an error.
#ifndef OX_CHECK_ALLOWLIST_H
#define OX_CHECK_ALLOWLIST_H

#include "core/Diagnostics.h"
#include "core/Kernel.h"

namespace ox {

/// If it reports nothing, the markers' constant arguments are valid and the only instructions that touch
/// memory outside [[unsafe]] are those of Provenance.h.
void checkAllowList(Kernel &K, Reporter &Diags);

/// For every function, before any pass could spend minutes on an integer or a vector of absurd size.
void refuseHugeValues(llvm::Function &F);

} // namespace ox

#endif
