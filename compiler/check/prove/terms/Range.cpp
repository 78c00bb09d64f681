#include "check/prove/terms/Range.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace ox::prove {

static constexpr unsigned LimbBits = 62;
static constexpr int64_t Limb = int64_t{1} << LimbBits;

Integer powerOfTwo(unsigned Exponent) {
  Integer Result(int64_t{1} << (Exponent % LimbBits));
  for (unsigned I = 0; I < Exponent / LimbBits; ++I)
    Result *= Limb;
  return Result;
}

unsigned magnitudeBits(const Integer &N) {
  Integer Rest = N < 0 ? -N - 1 : N;
  unsigned Bits = 0;
  for (; Rest >= Limb; Rest /= Limb)
    Bits += LimbBits;
  return Bits + bit_width(static_cast<uint64_t>(static_cast<int64_t>(Rest)));
}

std::optional<unsigned> exactLog2(const Integer &N) {
  const unsigned Exponent = magnitudeBits(N - 1);
  return powerOfTwo(Exponent) == N ? std::optional(Exponent) : std::nullopt;
}

APInt toBits(const Integer &N, unsigned Width) {
  APInt Result(Width + LimbBits, 0);
  Integer Rest = N;
  for (unsigned At = 0; At < Width; At += LimbBits) {
    Result.insertBits(static_cast<int64_t>(mod(Rest, Integer(Limb))), At, LimbBits);
    Rest = floorDiv(Rest, Integer(Limb));
  }
  return Result.trunc(Width);
}

Integer fromBits(const APInt &Bits, bool Signed) {
  if (Signed && Bits.isNegative())
    return -fromBits(~Bits, false) - 1;
  if (Bits.isIntN(LimbBits))
    return Integer(static_cast<int64_t>(Bits.getZExtValue()));
  return fromBits(Bits.lshr(LimbBits), false) * Limb + fromBits(Bits.trunc(LimbBits), false);
}

std::string decimal(const Integer &N) {
  std::string Text;
  raw_string_ostream(Text) << N;
  return Text;
}

Range Range::ofType(unsigned Width, bool Signed) {
  const Integer End = powerOfTwo(Width - Signed);
  return {Signed ? -End : Integer(0), End - 1};
}

unsigned Range::magnitudeBits() const {
  return std::max(prove::magnitudeBits(Low), prove::magnitudeBits(High));
}

Range Range::operator*(const Integer &Factor) const {
  return Factor < 0 ? Range(High * Factor, Low * Factor) : Range(Low * Factor, High * Factor);
}

Range Range::before(const Integer &Factor) const {
  return {ceilDiv(Factor < 0 ? High : Low, Factor), floorDiv(Factor < 0 ? Low : High, Factor)};
}

} // namespace ox::prove
