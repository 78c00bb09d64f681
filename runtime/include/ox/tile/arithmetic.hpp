/// \file
/// Operators and `<cmath>` on tiles, element by element. Tiles are broadcast together and must have the same
/// element type, to which scalars are converted. Nothing is promoted: `int8_t` plus `int8_t` is `int8_t`.
#pragma once // IWYU pragma: private, include <ox/tile/kernel.hpp>

#include <ox/fast.hpp>
#include <ox/tile/tile.hpp>

namespace ox {

namespace detail::tiles {

template <class... X>
concept operands = (any_tile<X> || ...) && ((any_tile<X> || number<X>) && ...);

/// The element type of the first tile, or else the first scalar's type.
template <class First, class... Rest> auto common_element() {
  if constexpr (any_tile<First> || !(any_tile<Rest> || ...))
    return std::type_identity<element_t<First>>();
  else
    return tiles::common_element<Rest...>();
}

template <class T, class X> decltype(auto) as_operand_of(const X &value) {
  if constexpr (any_tile<X>) {
    static_assert(std::is_same_v<T, element_t<X>>,
                  "these tiles have different element types; use ox::cast [ox-tile]");
    return value;
  } else {
    static_assert(!std::is_integral_v<T> || std::is_integral_v<X>,
                  "a tile of integers would truncate this scalar; use ox::cast [ox-tile]");
    return tiles::convert_element<T>(value);
  }
}

/// The type in which elements are computed.
template <class T> using wide_t = std::conditional_t<std::is_class_v<T>, float, T>;

/// Applies `f` to widened elements. The result is of the operands' type, or a `bool` for a `Test`.
template <bool Test = false, class F, class... X> auto compute(F f, const X &...values) {
  using type = decltype(tiles::common_element<X...>())::type;
  using result = std::conditional_t<Test, bool, type>;
  return tiles::transform(
      [f](auto... each) { return static_cast<result>(f(static_cast<wide_t<type>>(each)...)); },
      tiles::as_operand_of<type>(values)...);
}

template <class F, class... X> auto compute_real(F f, const X &...values) {
  static_assert(!std::is_integral_v<typename decltype(tiles::common_element<X...>())::type>,
                "this function needs a tile of floating-point numbers; use ox::cast [ox-tile]");
  return tiles::compute(f, values...);
}

// Padding is often zero, so no division of integers may fail.
template <class T> T quotient(T a, T b) {
  if constexpr (!std::is_integral_v<T>)
    return a / b;
  else
    return b == 0 ? 0 : std::is_signed_v<T> && b == T(-1) ? T(0 - a) : T(a / b);
}
template <class T> T modulo(T a, T b) {
  return b == 0 ? a : std::is_signed_v<T> && b == T(-1) ? 0 : T(a % b);
}

template <class T> T smaller(T a, T b) {
  if constexpr (std::is_integral_v<T>)
    return least(a, b);
  else if constexpr (std::is_same_v<T, float>)
    return __builtin_fminf(a, b);
  else
    return __builtin_fmin(a, b);
}
template <class T> T larger(T a, T b) {
  if constexpr (std::is_integral_v<T>)
    return most(a, b);
  else if constexpr (std::is_same_v<T, float>)
    return __builtin_fmaxf(a, b);
  else
    return __builtin_fmax(a, b);
}

} // namespace detail::tiles

// clang-format off
#define OX_DETAIL_BINARY(name, test, ...) \
  template <class A, class B> requires detail::tiles::operands<A, B> \
  [[nodiscard]] auto name(const A &left, const B &right) { \
    return detail::tiles::compute<test>([](auto a, auto b) { return __VA_ARGS__; }, left, right); \
  }
#define OX_DETAIL_ASSIGNING(symbol, ...) \
  OX_DETAIL_BINARY(operator symbol, false, __VA_ARGS__) \
  template <class T, int... Shape, class B> tile<T, Shape...> &operator symbol##=(tile<T, Shape...> &left, const B &right) { \
    return left = detail::tiles::stretch<detail::tiles::extents_of<Shape...>>(left symbol right); \
  }
#define OX_DETAIL_UNARY(name, test, ...) \
  template <detail::tiles::any_tile X> [[nodiscard]] auto name(const X &values) { \
    return detail::tiles::compute<test>([](auto a) { return __VA_ARGS__; }, values); \
  }

OX_DETAIL_ASSIGNING(+, a + b)
OX_DETAIL_ASSIGNING(-, a - b)
OX_DETAIL_ASSIGNING(*, a * b)
/// For integers, `a / 0` is 0 and `a % 0` is `a`.
OX_DETAIL_ASSIGNING(/, detail::tiles::quotient(a, b))
OX_DETAIL_ASSIGNING(%, detail::tiles::modulo(a, b))
OX_DETAIL_ASSIGNING(&, a & b)
OX_DETAIL_ASSIGNING(|, a | b)
OX_DETAIL_ASSIGNING(^, a ^ b)
OX_DETAIL_ASSIGNING(<<, a << b)
OX_DETAIL_ASSIGNING(>>, a >> b)
OX_DETAIL_UNARY(operator-, false, -a)
OX_DETAIL_UNARY(operator~, false, std::is_same_v<decltype(a), bool> ? !a : ~+a)

/// These give tiles of `bool`. `&&` and `||` evaluate both sides.
OX_DETAIL_BINARY(operator==, true, a == b)
OX_DETAIL_BINARY(operator!=, true, a != b)
OX_DETAIL_BINARY(operator<, true, a < b)
OX_DETAIL_BINARY(operator<=, true, a <= b)
OX_DETAIL_BINARY(operator>, true, a > b)
OX_DETAIL_BINARY(operator>=, true, a >= b)
OX_DETAIL_BINARY(operator&&, true, a && b)
OX_DETAIL_BINARY(operator||, true, a || b)
OX_DETAIL_UNARY(operator!, true, !a)
OX_DETAIL_UNARY(isnan, true, __builtin_isnan(a))
OX_DETAIL_UNARY(isinf, true, __builtin_isinf(a))
OX_DETAIL_UNARY(isfinite, true, __builtin_isfinite(a))
OX_DETAIL_UNARY(signbit, true, __builtin_signbit(a))

/// For integers too. `min` and `max` ignore a NaN.
OX_DETAIL_BINARY(min, false, detail::tiles::smaller(a, b))
OX_DETAIL_BINARY(max, false, detail::tiles::larger(a, b))
template <detail::tiles::any_tile X> [[nodiscard]] auto abs(const X &values) {
  return detail::tiles::compute([](auto a) {
    if constexpr (std::is_integral_v<decltype(a)>)
      return a > 0 ? +a : 0 - a;
    else if constexpr (std::is_same_v<decltype(a), float>)
      return __builtin_fabsf(a);
    else
      return __builtin_fabs(a);
  }, values);
}

/// Floats of 16 and 8 bits go through `float`.
#define OX_DETAIL_CMATH(name, count) \
  template <class... X> requires(sizeof...(X) == (count) && detail::tiles::operands<X...>) \
  [[nodiscard]] auto name(const X &...values) { \
    return detail::tiles::compute_real([](auto first, auto... rest) { \
      if constexpr (std::is_same_v<decltype(first), float>) \
        return __builtin_##name##f(first, rest...); \
      else \
        return __builtin_##name(first, rest...); \
    }, values...); \
  }
OX_DETAIL_CMATH(exp, 1) OX_DETAIL_CMATH(exp2, 1) OX_DETAIL_CMATH(expm1, 1)
OX_DETAIL_CMATH(log, 1) OX_DETAIL_CMATH(log2, 1) OX_DETAIL_CMATH(log10, 1) OX_DETAIL_CMATH(log1p, 1)
OX_DETAIL_CMATH(sqrt, 1) OX_DETAIL_CMATH(cbrt, 1) OX_DETAIL_CMATH(pow, 2) OX_DETAIL_CMATH(hypot, 2)
OX_DETAIL_CMATH(sin, 1) OX_DETAIL_CMATH(cos, 1) OX_DETAIL_CMATH(tan, 1)
OX_DETAIL_CMATH(asin, 1) OX_DETAIL_CMATH(acos, 1) OX_DETAIL_CMATH(atan, 1) OX_DETAIL_CMATH(atan2, 2)
OX_DETAIL_CMATH(sinh, 1) OX_DETAIL_CMATH(cosh, 1) OX_DETAIL_CMATH(tanh, 1)
OX_DETAIL_CMATH(asinh, 1) OX_DETAIL_CMATH(acosh, 1) OX_DETAIL_CMATH(atanh, 1)
OX_DETAIL_CMATH(erf, 1) OX_DETAIL_CMATH(erfc, 1) OX_DETAIL_CMATH(tgamma, 1) OX_DETAIL_CMATH(lgamma, 1)
OX_DETAIL_CMATH(floor, 1) OX_DETAIL_CMATH(ceil, 1) OX_DETAIL_CMATH(trunc, 1)
OX_DETAIL_CMATH(round, 1) OX_DETAIL_CMATH(rint, 1) OX_DETAIL_CMATH(nearbyint, 1) OX_DETAIL_CMATH(logb, 1)
OX_DETAIL_CMATH(fmod, 2) OX_DETAIL_CMATH(remainder, 2) OX_DETAIL_CMATH(copysign, 2) OX_DETAIL_CMATH(fdim, 2)
OX_DETAIL_CMATH(fmin, 2) OX_DETAIL_CMATH(fmax, 2) OX_DETAIL_CMATH(fma, 3)

/// The approximations of <ox/fast.hpp>.
namespace fast {
#define OX_DETAIL_FAST(name) \
  template <detail::tiles::any_tile X> [[nodiscard]] auto name(const X &values) { \
    return detail::tiles::compute_real([](float a) { return fast::name(a); }, values); \
  }
OX_DETAIL_FAST(exp) OX_DETAIL_FAST(exp2) OX_DETAIL_FAST(log) OX_DETAIL_FAST(log2) OX_DETAIL_FAST(sqrt)
OX_DETAIL_FAST(rsqrt) OX_DETAIL_FAST(reciprocal) OX_DETAIL_FAST(sin) OX_DETAIL_FAST(cos) OX_DETAIL_FAST(tanh)
} // namespace fast

#undef OX_DETAIL_FAST
#undef OX_DETAIL_CMATH
#undef OX_DETAIL_UNARY
#undef OX_DETAIL_ASSIGNING
#undef OX_DETAIL_BINARY
// clang-format on

template <detail::tiles::any_tile X> [[nodiscard]] auto rsqrt(const X &values) {
  return 1 / ox::sqrt(values);
}

/// `a` where `condition` holds, and `b` elsewhere. Either may be a scalar.
template <detail::tiles::any_tile Condition, class A, class B>
[[nodiscard]] auto select(const Condition &condition, const A &a, const B &b) {
  using namespace detail::tiles;
  static_assert(std::is_same_v<element_t<Condition>, bool>, "a condition is a tile of bool [ox-tile]");
  using type = decltype(common_element<A, B>())::type;
  return detail::tiles::transform([](bool first, type x, type y) { return detail::tiles::pick(first, x, y); },
                                  condition, as_operand_of<type>(a), as_operand_of<type>(b));
}

} // namespace ox
