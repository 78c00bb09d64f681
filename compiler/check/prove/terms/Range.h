// Integers without a limit, and ranges of them.
#ifndef OX_CHECK_PROVE_TERMS_RANGE_H
#define OX_CHECK_PROVE_TERMS_RANGE_H

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/DynamicAPInt.h"
#include <optional>
#include <string>

namespace ox::prove {

using Integer = llvm::DynamicAPInt;

Integer powerOfTwo(unsigned Exponent);
std::optional<unsigned> exactLog2(const Integer &N);
/// The least `W` with `-2^W <= N < 2^W`.
unsigned magnitudeBits(const Integer &N);
/// The low bits of the two's complement.
llvm::APInt toBits(const Integer &N, unsigned Width);
Integer fromBits(const llvm::APInt &Bits, bool Signed);
std::string decimal(const Integer &N);

/// Both ends belong to it.
struct Range {
  Integer Low, High;

  Range() = default;
  Range(const Integer &Low, const Integer &High) : Low(Low), High(High) {}
  Range(int64_t Low, int64_t High) : Low(Low), High(High) {}
  explicit Range(const Integer &Only) : Low(Only), High(Only) {}
  /// The values of a machine integer.
  static Range ofType(unsigned Width, bool Signed);

  bool isEmpty() const { return Low > High; }
  bool isPoint() const { return Low == High; }
  bool contains(const Integer &N) const { return Low <= N && N <= High; }
  bool contains(const Range &Other) const { return Low <= Other.Low && Other.High <= High; }
  Integer count() const { return High - Low + 1; }
  unsigned magnitudeBits() const;

  Range operator+(const Range &Other) const { return {Low + Other.Low, High + Other.High}; }
  Range operator*(const Integer &Factor) const;
  Range operator*(const Range &Other) const { return (*this * Other.Low) | (*this * Other.High); }
  /// The intersection, and the least range that holds both.
  Range operator&(const Range &Other) const { return {std::max(Low, Other.Low), std::min(High, Other.High)}; }
  Range operator|(const Range &Other) const { return {std::min(Low, Other.Low), std::max(High, Other.High)}; }
  /// The numbers that lie in it once multiplied by `Factor`, which is not zero.
  Range before(const Integer &Factor) const;
};

} // namespace ox::prove

#endif
