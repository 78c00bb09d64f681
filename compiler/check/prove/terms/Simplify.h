// Settles most questions without a solver, and makes the rest smaller.
#ifndef OX_CHECK_PROVE_TERMS_SIMPLIFY_H
#define OX_CHECK_PROVE_TERMS_SIMPLIFY_H

#include "check/prove/terms/Term.h"

namespace ox::prove {

/// A condition that holds whenever the given one does; 0 if that is found to be never. It may lack a symbol
/// that equals another, unless `KeepSymbols`.
Term simplify(Term Condition, bool KeepSymbols = false);

/// Likewise weaker: a simplified condition without the parts that can hardly help to refute it.
Term essentials(Term Condition);

/// A term that equals `T` wherever the condition holds.
Term assuming(Term Condition, Term T);

} // namespace ox::prove

#endif
