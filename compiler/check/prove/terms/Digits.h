// Reads a sum such as 256 * block + thread as a number with two digits.
#ifndef OX_CHECK_PROVE_TERMS_DIGITS_H
#define OX_CHECK_PROVE_TERMS_DIGITS_H

#include "check/prove/terms/Term.h"

namespace ox::prove {

/// `Radix * High + Low`. The constant is in `Low`.
struct Digits {
  Integer Radix;
  Term High, Low;
};

Digits split(Term Sum, const Integer &Radix);

/// The common divisors, above 1, of the largest factors, from the largest down.
inline llvm::SmallVector<Integer> radicesOf(Term Sum) {
  llvm::SmallVector<Integer> Result;
  for (const Integer &Factor : Sum->Factors)
    Result.push_back(abs(Factor));
  llvm::sort(Result, std::greater());
  for (size_t I = 1; I < Result.size(); ++I)
    Result[I] = gcd(Result[I], Result[I - 1]);
  Result.erase(llvm::unique(Result), Result.end());
  llvm::erase(Result, Integer(1));
  return Result;
}

} // namespace ox::prove

#endif
