/// \file
/// Short vectors that move as one load or store.
#pragma once // IWYU pragma: private, include <ox/device.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace ox {

/// `N` values of type `T`, aligned to their size or to 16 bytes, which is the most that one access moves.
/// `vec<float, 4>` is CUDA's `float4`.
template <class T, std::size_t N>
  requires(N > 0 && (N * sizeof(T) & (N * sizeof(T) - 1)) == 0 && N * sizeof(T) <= 64)
struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) alignas(T) vec {
  T values[N];

  static constexpr std::size_t size() { return N; }
  constexpr T &operator[](std::size_t i) { return values[i]; }
  constexpr const T &operator[](std::size_t i) const { return values[i]; }
  constexpr T *begin() { return values; }
  constexpr T *end() { return values + N; }
  constexpr const T *begin() const { return values; }
  constexpr const T *end() const { return values + N; }
  friend constexpr bool operator==(const vec &, const vec &) = default;
};

namespace detail {

/// `N` elements that one load or store can move.
template <class T, std::size_t N>
concept one_access = N * sizeof(T) <= 16;

enum class number_op { add, subtract, multiply, divide, min, max, fma };

template <number_op Op, class T> constexpr T apply(T a, T b) {
  if constexpr (Op == number_op::add)
    return static_cast<T>(a + b);
  else if constexpr (Op == number_op::subtract)
    return static_cast<T>(a - b);
  else if constexpr (Op == number_op::multiply)
    return static_cast<T>(a * b);
  else
    return static_cast<T>(a / b);
}

// No loop, so that the elements are in registers by the time of the checks.
template <class T, class Make, std::size_t... I>
constexpr vec<T, sizeof...(I)> generate(Make make, std::index_sequence<I...>) {
  return {{make(I)...}};
}
/// `make(0)`, `make(1)` and so on.
template <class T, std::size_t N, class Make> constexpr vec<T, N> generate(Make make) {
  return detail::generate<T>(make, std::make_index_sequence<N>());
}

/// Specialised for the types that have instructions for pairs.
template <class T> struct elementwise {
  template <number_op Op, std::size_t N> static constexpr vec<T, N> apply(vec<T, N> a, vec<T, N> b) {
    return detail::generate<T, N>([&](std::size_t i) { return detail::apply<Op>(a[i], b[i]); });
  }
};

} // namespace detail

/// `N` copies of `value`.
template <std::size_t N, class T> [[nodiscard]] constexpr vec<T, N> splat(T value) {
  return detail::generate<T, N>([&](std::size_t) { return value; });
}

/// `+`, `-`, `*` and `/` work element by element. Either side may be a single `T`.
// clang-format off
#define OX_DETAIL_OPERATOR(symbol, name) \
  template <class T, std::size_t N> constexpr vec<T, N> operator symbol(vec<T, N> a, vec<T, N> b) { \
    return detail::elementwise<T>::template apply<detail::number_op::name>(a, b); \
  } \
  template <class T, std::size_t N> constexpr vec<T, N> operator symbol(vec<T, N> a, std::type_identity_t<T> b) { \
    return a symbol ox::splat<N>(b); \
  } \
  template <class T, std::size_t N> constexpr vec<T, N> operator symbol(std::type_identity_t<T> a, vec<T, N> b) { \
    return ox::splat<N>(a) symbol b; \
  } \
  template <class T, std::size_t N> \
  constexpr auto operator symbol##=(vec<T, N> &a, const auto &b) -> decltype(a = a symbol b) { \
    return a = a symbol b; \
  }
OX_DETAIL_OPERATOR(+, add)
OX_DETAIL_OPERATOR(-, subtract)
OX_DETAIL_OPERATOR(*, multiply)
OX_DETAIL_OPERATOR(/, divide)
#undef OX_DETAIL_OPERATOR
// clang-format on

template <class T, std::size_t N> constexpr vec<T, N> operator-(vec<T, N> a) {
  return detail::generate<T, N>([&](std::size_t i) { return static_cast<T>(-a[i]); });
}

} // namespace ox
