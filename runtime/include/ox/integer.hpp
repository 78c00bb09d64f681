/// \file
/// The GPU's integer instructions that `<bit>` lacks. They give the same results everywhere.
#pragma once // IWYU pragma: private, include <ox/device.hpp>

#include <ox/detail/instructions.hpp>
#include <ox/vec.hpp>

namespace ox {

namespace detail {
template <class T>
concept word = std::is_integral_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);
template <class T>
concept byte_number = std::is_same_v<T, std::int8_t> || std::is_same_v<T, std::uint8_t>;
} // namespace detail

/// The upper half of the whole product.
template <detail::word T> [[nodiscard]] constexpr T mul_high(T a, T b) {
  __extension__ using wide =
      std::conditional_t<std::is_signed_v<T>, std::conditional_t<sizeof(T) == 4, std::int64_t, __int128>,
                         std::conditional_t<sizeof(T) == 4, std::uint64_t, unsigned __int128>>;
  return static_cast<T>(static_cast<wide>(a) * static_cast<wide>(b) >> 8 * sizeof(T));
}

/// `|a - b|`, with no overflow.
template <detail::word T> [[nodiscard]] constexpr std::make_unsigned_t<T> abs_diff(T a, T b) {
  const auto x = static_cast<std::make_unsigned_t<T>>(a), y = static_cast<std::make_unsigned_t<T>>(b);
  return a > b ? x - y : y - x;
}

template <detail::word T>
  requires std::is_unsigned_v<T>
[[nodiscard]] constexpr T bit_reverse(T value) {
  // LLVM knows this for one instruction.
  constexpr T all = ~T{0};
  value = (value & all / 3) << 1 | (value >> 1 & all / 3);
  value = (value & all / 5) << 2 | (value >> 2 & all / 5);
  value = (value & all / 17) << 4 | (value >> 4 & all / 17);
  if constexpr (sizeof(T) == 4)
    return __builtin_bswap32(value);
  else
    return __builtin_bswap64(value);
}

/// The upper word of `high:low << distance % 32`, and the lower word of `high:low >> distance % 32`.
[[nodiscard]] constexpr std::uint32_t funnel_shift_left(std::uint32_t low, std::uint32_t high,
                                                        unsigned distance) {
  return static_cast<std::uint32_t>((std::uint64_t{high} << 32 | low) << distance % 32 >> 32);
}
[[nodiscard]] constexpr std::uint32_t funnel_shift_right(std::uint32_t low, std::uint32_t high,
                                                         unsigned distance) {
  return static_cast<std::uint32_t>((std::uint64_t{high} << 32 | low) >> distance % 32);
}

/// Byte `i` of the result is the byte of `high:low` that the lower 3 bits of nibble `i` of `selector` name.
[[nodiscard]] constexpr std::uint32_t byte_permute(std::uint32_t low, std::uint32_t high,
                                                   std::uint32_t selector) {
  if (detail::on_gpu())
    return detail::instruction::permute(low, high, selector & 0x7777);
  const auto byte = [&](unsigned i) {
    const unsigned from = selector >> 4 * i & 7;
    return ((from < 4 ? low : high) >> from % 4 * 8 & 0xff) << 8 * i;
  };
  return byte(0) | byte(1) | byte(2) | byte(3);
}

/// `sum` plus the four products, wrapping round. It is unsigned if both vectors are.
template <
    detail::byte_number A, detail::byte_number B,
    class Sum = std::conditional_t<std::is_signed_v<A> || std::is_signed_v<B>, std::int32_t, std::uint32_t>>
[[nodiscard]] constexpr Sum dot4(vec<A, 4> a, vec<B, 4> b, std::type_identity_t<Sum> sum = 0) {
  using detail::u32;
  const u32 x = __builtin_bit_cast(u32, a), y = __builtin_bit_cast(u32, b), z = static_cast<u32>(sum);
  if (!detail::on_gpu())
    return static_cast<Sum>(z + static_cast<u32>(a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]));
  if constexpr (std::is_same_v<A, B>)
    return static_cast<Sum>(std::is_signed_v<A> ? detail::instruction::dot_ss(x, y, z)
                                                : detail::instruction::dot_uu(x, y, z));
  else
    return static_cast<Sum>(std::is_signed_v<A> ? detail::instruction::dot_su(x, y, z)
                                                : detail::instruction::dot_su(y, x, z));
}

} // namespace ox
