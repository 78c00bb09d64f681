/// \file
/// Floats of 16 and 8 bits. Conversions and arithmetic round once, to nearest with ties to even, keep
/// subnormal numbers, and give the same bits on every back end, on the host and in constant expressions.
/// Only which NaN comes out of a widening conversion may differ.
#pragma once // IWYU pragma: private, include <ox/device.hpp>

#include <limits>
#include <ox/atomic.hpp>
#include <ox/detail/float_bits.hpp>

namespace ox {

namespace detail {
template <class T>
concept plain_number =
    std::is_same_v<T, float> || std::is_same_v<T, double> || (std::is_integral_v<T> && sizeof(T) <= 8);
template <float_format F>
concept has_arithmetic = !encoding<F>::is_byte;
} // namespace detail

/// Converts to `float` by itself, so comparisons, `<cmath>` and arithmetic with other types work on floats.
template <detail::float_format F> class small_float {
  using encoding = detail::encoding<F>;

public:
  using bits_type = encoding::bits;

  small_float() = default;
  /// What is too large becomes an infinity in 16 bits. In 8 bits it becomes the largest finite value, as
  /// an infinity does.
  template <detail::plain_number T> constexpr explicit(encoding::is_byte) small_float(T value) {
    // Every integer that a float would round is too large for the others.
    if constexpr (std::is_integral_v<T> && F != detail::float_format::bf16)
      bits_ = detail::narrow<F>(static_cast<float>(value));
    else
      bits_ = detail::narrow<F>(detail::round_to_odd(value));
  }
  template <detail::float_format Other>
  constexpr explicit small_float(small_float<Other> value) : small_float(static_cast<float>(value)) {}

  constexpr operator float() const { return detail::widen<F>(bits_); }

  [[nodiscard]] constexpr bits_type bits() const { return bits_; }
  [[nodiscard]] static constexpr small_float from_bits(bits_type bits) {
    return __builtin_bit_cast(small_float, bits);
  }

  constexpr small_float operator+() const { return *this; }
  constexpr small_float operator-() const { return from_bits(bits_ ^ encoding::sign); }

private:
  bits_type bits_;
};

using half = small_float<detail::float_format::half>;     ///< IEEE's binary16, up to 65504.
using bf16 = small_float<detail::float_format::bf16>;     ///< The upper half of a `float`.
using fp8_e4m3 = small_float<detail::float_format::e4m3>; ///< Up to 448, with no infinity.
using fp8_e5m2 = small_float<detail::float_format::e5m2>; ///< The upper half of a `half`, up to 57344.

/// In these and in longer vectors, the GPU works on two elements with each instruction.
using half2 = vec<half, 2>;
using bf16x2 = vec<bf16, 2>;

namespace detail {

template <> struct atomic_scalar<half> : std::integral_constant<scalar, scalar::f16> {};
template <> struct atomic_scalar<bf16> : std::integral_constant<scalar, scalar::bf16> {};

template <float_format F>
  requires has_arithmetic<F>
struct elementwise<small_float<F>> {
  using type = small_float<F>;

  template <number_op Op> static constexpr type apply(type a, type b, type c = type::from_bits(0)) {
    return type::from_bits(compute<F, Op>(a.bits(), b.bits(), c.bits()));
  }
  template <number_op Op, std::size_t N>
  static constexpr vec<type, N> apply(vec<type, N> a, vec<type, N> b, vec<type, N> c = {}) {
    if constexpr (N == 1) {
      return {{apply<Op>(a[0], b[0], c[0])}};
    } else {
      using pairs = vec<u32, N / 2>;
      const auto x = __builtin_bit_cast(pairs, a), y = __builtin_bit_cast(pairs, b),
                 z = __builtin_bit_cast(pairs, c);
      const auto each = [&](std::size_t i) { return compute<F, Op>(x[i], y[i], z[i]); };
      return __builtin_bit_cast(vec<type, N>, detail::generate<u32, N / 2>(each));
    }
  }
};

template <class T> struct small_format {};
template <float_format F> struct small_format<small_float<F>> : std::integral_constant<float_format, F> {};
template <class T>
concept is_small_float = requires { small_format<T>::value; };
template <class T>
concept is_fp8 = is_small_float<T> && sizeof(T) == 1;

template <class T> struct element_of : std::type_identity<T> {};
template <class T, std::size_t N> struct element_of<vec<T, N>> : std::type_identity<T> {};
/// `half`, `bf16`, or a `vec` of either.
template <class T>
concept sixteen_bit = has_arithmetic<small_format<typename element_of<T>::type>::value>;

} // namespace detail

/// Arithmetic on two halves or two bf16s gives one of the same. It is never contracted: see `ox::fma`.
// clang-format off
#define OX_DETAIL_OPERATOR(symbol, name) \
  template <detail::float_format F> requires detail::has_arithmetic<F> \
  constexpr small_float<F> operator symbol(small_float<F> a, small_float<F> b) { \
    return detail::elementwise<small_float<F>>::template apply<detail::number_op::name>(a, b); \
  } \
  template <detail::float_format F> requires detail::has_arithmetic<F> \
  constexpr auto operator symbol##=(small_float<F> &a, const auto &b) -> decltype(a = a symbol b) { \
    return a = a symbol b; \
  }
OX_DETAIL_OPERATOR(+, add)
OX_DETAIL_OPERATOR(-, subtract)
OX_DETAIL_OPERATOR(*, multiply)
OX_DETAIL_OPERATOR(/, divide)
#undef OX_DETAIL_OPERATOR
// clang-format on

/// `a * b + c`, rounded once. These four take a `half`, a `bf16`, or a `vec` of either.
template <detail::sixteen_bit T> [[nodiscard]] constexpr T fma(T a, T b, T c) {
  return detail::elementwise<typename detail::element_of<T>::type>::template apply<detail::number_op::fma>(
      a, b, c);
}
/// A NaN is ignored, and -0 is below 0.
template <detail::sixteen_bit T> [[nodiscard]] constexpr T fmin(T a, T b) {
  return detail::elementwise<typename detail::element_of<T>::type>::template apply<detail::number_op::min>(a,
                                                                                                           b);
}
template <detail::sixteen_bit T> [[nodiscard]] constexpr T fmax(T a, T b) {
  return detail::elementwise<typename detail::element_of<T>::type>::template apply<detail::number_op::max>(a,
                                                                                                           b);
}
template <detail::sixteen_bit T> [[nodiscard]] constexpr T abs(T a) {
  if constexpr (detail::is_small_float<T>)
    return T::from_bits(a.bits() & 0x7fff);
  else
    return detail::generate<typename detail::element_of<T>::type, T::size()>(
        [&](std::size_t i) { return ox::abs(a[i]); });
}

/// Each element as `static_cast<To>` gives it, two at a time where the GPU can.
template <class To, class From, std::size_t N>
[[nodiscard]] constexpr vec<To, N> convert(vec<From, N> values) {
  if constexpr (std::is_same_v<To, From>) {
    return values;
  } else if constexpr (N > 1 && N <= 16 && detail::is_fp8<From>) {
    const auto pairs = __builtin_bit_cast(vec<detail::u16, N / 2>, values);
    const auto each = [&](std::size_t i) {
      return detail::widen_pair<detail::small_format<From>::value>(pairs[i]);
    };
    return ox::convert<To>(__builtin_bit_cast(vec<half, N>, detail::generate<detail::u32, N / 2>(each)));
  } else if constexpr (N > 1 && detail::is_small_float<To> &&
                       (std::is_same_v<From, float> || detail::is_small_float<From>)) {
    constexpr detail::float_format format = detail::small_format<To>::value;
    const auto each = [&](std::size_t i) {
      return detail::narrow_pair<format>(values[2 * i], values[2 * i + 1]);
    };
    return __builtin_bit_cast(vec<To, N>,
                              detail::generate<typename detail::encoding<format>::pair, N / 2>(each));
  } else {
    return detail::generate<To, N>([&](std::size_t i) { return static_cast<To>(values[i]); });
  }
}

} // namespace ox

// NOLINTBEGIN(readability-identifier-naming,bugprone-std-namespace-modification)
template <ox::detail::float_format F>
class std::numeric_limits<ox::small_float<F>> : public numeric_limits<float> {
  using type = ox::small_float<F>;
  using form = ox::detail::encoding<F>;
  static constexpr int bias = form::bias;

public:
  static constexpr bool has_infinity = form::has_infinity, has_signaling_NaN = form::has_infinity;
  static constexpr bool is_iec559 = F == ox::detail::float_format::half;
  static constexpr int digits = form::fraction + 1;
  static constexpr int digits10 = (digits - 1) * 301 / 1000, max_digits10 = 2 + digits * 301 / 1000;
  static constexpr int min_exponent = 2 - bias, max_exponent = bias + (has_infinity ? 1 : 2);
  static constexpr int min_exponent10 = (1 - bias) * 301 / 1000, max_exponent10 = max_exponent * 301 / 1000;

  static constexpr type min() noexcept { return type::from_bits(1U << form::fraction); }
  static constexpr type max() noexcept { return type::from_bits(form::largest); }
  static constexpr type lowest() noexcept { return -max(); }
  static constexpr type denorm_min() noexcept { return type::from_bits(1); }
  static constexpr type epsilon() noexcept {
    return type::from_bits((form::bias - form::fraction) << form::fraction);
  }
  static constexpr type round_error() noexcept { return type::from_bits((form::bias - 1) << form::fraction); }
  static constexpr type infinity() noexcept { return type::from_bits(has_infinity ? form::infinity : 0); }
  static constexpr type quiet_NaN() noexcept { return type::from_bits(form::nan); }
  static constexpr type signaling_NaN() noexcept {
    return type::from_bits(has_infinity ? form::infinity + 1 : 0);
  }
};
// NOLINTEND(readability-identifier-naming,bugprone-std-namespace-modification)
