// Conversions and arithmetic on the bits of 8- and 16-bit floats. The portable forms give what the GPU's
// instructions give. They round in integers, where no flag, rounding mode or contraction can disturb them.
#pragma once

#include <ox/detail/instructions.hpp>
#include <ox/vec.hpp>

namespace ox::detail {

template <float_format F> struct encoding {
  static constexpr bool is_byte = F == float_format::e4m3 || F == float_format::e5m2;
  static constexpr bool has_infinity = F != float_format::e4m3;
  using bits = std::conditional_t<is_byte, u8, u16>;
  using pair = std::conditional_t<is_byte, u16, u32>;

  static constexpr u32 width = is_byte ? 8 : 16;
  static constexpr u32 fraction = F == float_format::half   ? 10
                                  : F == float_format::bf16 ? 7
                                  : F == float_format::e4m3 ? 3
                                                            : 2;
  static constexpr u32 bias = (1U << (width - fraction - 2)) - 1;
  static constexpr u32 sign = 1U << (width - 1), nan = sign - 1, one = bias << fraction;
  static constexpr u32 infinity = nan >> fraction << fraction;
  static constexpr u32 largest = (has_infinity ? infinity : nan) - 1;

  static constexpr bool is_nan(u32 value) { return (value & nan) > largest + has_infinity; }
};

template <float_format F> constexpr float portable_widen(u32 value) {
  using to = encoding<F>;
  constexpr float least = __builtin_bit_cast(float, (128 - to::bias - to::fraction) << 23);
  const u32 size = value & to::nan, moved = size << (23 - to::fraction);
  const u32 subnormal = __builtin_bit_cast(u32, static_cast<float>(static_cast<int>(size)) * least);
  const u32 result = size > to::largest          ? moved | 0x7f800000
                     : size >> to::fraction != 0 ? moved + ((127 - to::bias) << 23)
                                                 : subnormal;
  return __builtin_bit_cast(float, result | (value & to::sign) << (32 - to::width));
}

template <float_format F> constexpr u32 portable_narrow(float value) {
  using to = encoding<F>;
  const u32 bits = __builtin_bit_cast(u32, value), size = bits & 0x7fffffff;
  u32 digits = size - ((127 - to::bias) << 23), dropped = 23 - to::fraction;
  // bf16 has a float's exponents, and so its subnormal numbers too.
  if constexpr (F != float_format::bf16)
    if (size >> 23 < 128 - to::bias) {
      dropped += 128 - to::bias - (size >> 23);
      dropped = dropped < 25 ? dropped : 25;
      digits = (size & 0x7fffff) | 0x800000;
    }
  const u32 rounded = (digits + (1U << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
  constexpr u32 limit = to::is_byte ? to::largest : to::infinity;
  return size > 0x7f800000 ? to::nan : (rounded < limit ? rounded : limit) | bits >> 31 << (to::width - 1);
}

/// Two floats as a pair, with `low` in the lower half.
template <float_format F> constexpr encoding<F>::pair narrow_pair(float low, float high) {
  if (!runs_on(encoding<F>::is_byte ? 89 : 80))
    return static_cast<encoding<F>::pair>(portable_narrow<F>(low) | portable_narrow<F>(high)
                                                                        << encoding<F>::width);
  if constexpr (F == float_format::half)
    return instruction::to_half_pair(low, high);
  else if constexpr (F == float_format::bf16)
    return instruction::to_bf16_pair(low, high);
  else if constexpr (F == float_format::e4m3)
    return instruction::to_e4m3_pair(low, high);
  else
    return instruction::to_e5m2_pair(low, high);
}

template <float_format F> constexpr encoding<F>::bits narrow(float value) {
  if constexpr (encoding<F>::is_byte)
    return static_cast<u8>(runs_on(89) ? narrow_pair<F>(value, 0) : portable_narrow<F>(value));
  else if constexpr (F == float_format::half)
    return on_gpu() ? instruction::to_half(value) : static_cast<u16>(portable_narrow<F>(value));
  else
    return on_gpu() ? instruction::to_bf16(value) : static_cast<u16>(portable_narrow<F>(value));
}

/// A pair of 8-bit floats as a pair of halves, which is exact.
template <float_format F> constexpr u32 widen_pair(u16 pair) {
  if (!runs_on(89))
    return narrow_pair<float_format::half>(portable_widen<F>(pair & 0xffU), portable_widen<F>(pair >> 8U));
  if constexpr (F == float_format::e4m3)
    return instruction::from_e4m3_pair(pair);
  else
    return instruction::from_e5m2_pair(pair);
}

template <float_format F> constexpr float widen(typename encoding<F>::bits value) {
  if constexpr (F == float_format::bf16)
    return __builtin_bit_cast(float, u32{value} << 16);
  else if constexpr (F == float_format::half)
    return on_gpu() ? instruction::from_half(value) : portable_widen<F>(value);
  else
    return runs_on(89) ? instruction::from_half(static_cast<u16>(widen_pair<F>(value)))
                       : portable_widen<F>(value);
}

/// A float that narrows as `value` itself would: `value`, cut short and made odd if that lost anything.
template <class T> constexpr float round_to_odd(T value) {
  if constexpr (std::is_same_v<T, double>) {
    const auto nearest = static_cast<float>(value);
    const u64 kept = __builtin_bit_cast(u64, static_cast<double>(nearest)) << 1;
    const u64 given = __builtin_bit_cast(u64, value) << 1;
    return __builtin_bit_cast(float, (__builtin_bit_cast(u32, nearest) - (kept > given)) | (kept != given));
  } else if constexpr (std::is_same_v<T, float> || sizeof(T) <= 2) {
    return static_cast<float>(value);
  } else {
    using whole = std::make_unsigned_t<T>;
    const bool negative = std::is_signed_v<T> && value < T{1} && value != T{0};
    const whole size = negative ? 0 - static_cast<whole>(value) : static_cast<whole>(value);
    const whole unit = whole{1} << (40 - __builtin_clzll(size | 0xffffff)), lost = size & (unit - 1);
    const auto result = static_cast<float>((size - lost) | (lost != 0 ? unit : 0));
    return negative ? -result : result;
  }
}

/// A sum that was cut short, and made odd if that lost anything.
inline float odd_sum(float a, float b) {
  const bool ordered = __builtin_fabsf(a) > __builtin_fabsf(b);
  const float sum = a + b, lost = (ordered ? b : a) - (sum - (ordered ? a : b));
  const u32 bits = __builtin_bit_cast(u32, sum);
  return __builtin_fabsf(lost) > 0 ? __builtin_bit_cast(float, (bits - ((lost < 0) != (sum < 0))) | 1) : sum;
}

template <float_format F> constexpr u16 portable_fma(u16 a, u16 b, u16 c) {
  // A shader may have no double. The product is exact unless it leaves the range of a float.
  if (runs_on(vulkan_arch))
    return narrow<F>(odd_sum(widen<F>(a) * widen<F>(b), widen<F>(c)));
  const auto size = [](double x) { return x < 0 ? -x : x; };
  const double product = static_cast<double>(widen<F>(a)) * widen<F>(b), tiny = size(product) * 0x1p-30;
  double addend = widen<F>(c);
  // An addend that the sum would lose can still break a tie. A larger one breaks it the same way.
  if (addend != 0 && size(addend) < tiny && tiny < 0x1p300)
    addend = addend < 0 ? -tiny : tiny;
  return narrow<F>(round_to_odd(product + addend));
}

/// As IEEE's minimumNumber and maximumNumber: a NaN is ignored, and -0 is below 0.
template <float_format F> constexpr u16 portable_extreme(u16 a, u16 b, bool greatest) {
  using form = encoding<F>;
  const auto rank = [](u32 x) { return x & form::sign ? x ^ 0xffff : x | form::sign; };
  if (form::is_nan(a))
    return form::is_nan(b) ? form::nan : b;
  return form::is_nan(b) || (rank(a) > rank(b)) == greatest ? a : b;
}

/// A float has more than twice the digits of either format, so rounding twice does no harm.
template <float_format F, number_op Op> constexpr u16 portable_compute(u16 a, u16 b, u16 c) {
  if constexpr (Op == number_op::fma)
    return portable_fma<F>(a, b, c);
  else if constexpr (Op == number_op::min || Op == number_op::max)
    return portable_extreme<F>(a, b, Op == number_op::max);
  else
    return narrow<F>(apply<Op>(widen<F>(a), widen<F>(b)));
}

template <number_op Op, class Bits> Bits compute_half(Bits a, Bits b, Bits c) {
  if constexpr (Op == number_op::add)
    return instruction::add_half(a, b);
  else if constexpr (Op == number_op::subtract)
    return instruction::subtract_half(a, b);
  else if constexpr (Op == number_op::multiply)
    return instruction::multiply_half(a, b);
  else if constexpr (Op == number_op::min)
    return instruction::min_half(a, b);
  else if constexpr (Op == number_op::max)
    return instruction::max_half(a, b);
  else
    return instruction::fma_half(a, b, c);
}

/// Before sm_90 the only arithmetic is fma, which is as fast as the rest.
template <number_op Op, class Bits> Bits compute_bf16(Bits a, Bits b, Bits c) {
  constexpr auto one = static_cast<Bits>(0x3f803f80), sign = static_cast<Bits>(0x80008000);
  if constexpr (Op == number_op::add)
    return instruction::fma_bf16(a, one, b);
  else if constexpr (Op == number_op::subtract)
    return instruction::fma_bf16(b, Bits{one | sign}, a);
  else if constexpr (Op == number_op::multiply)
    return instruction::fma_bf16(a, b, sign);
  else if constexpr (Op == number_op::min)
    return instruction::min_bf16(a, b);
  else if constexpr (Op == number_op::max)
    return instruction::max_bf16(a, b);
  else
    return instruction::fma_bf16(a, b, c);
}

/// `Bits` is one 16-bit float or a pair.
template <float_format F, number_op Op, class Bits> constexpr Bits compute(Bits a, Bits b, Bits c = 0) {
  if constexpr (Op != number_op::divide)
    if (on_gpu()) {
      if constexpr (F == float_format::half)
        return compute_half<Op>(a, b, c);
      else
        return compute_bf16<Op>(a, b, c);
    }
  const auto part = [&](u32 shift) -> u32 {
    return portable_compute<F, Op>(static_cast<u16>(a >> shift), static_cast<u16>(b >> shift),
                                   static_cast<u16>(c >> shift));
  };
  if constexpr (sizeof(Bits) == 2)
    return static_cast<u16>(part(0));
  else
    return part(0) | part(16) << 16;
}

} // namespace ox::detail
