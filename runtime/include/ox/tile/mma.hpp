/// \file
/// Products of tiles.
#pragma once // IWYU pragma: private, include <ox/tile/kernel.hpp>

#include <ox/tile/along_k.hpp>
#include <ox/tile/detail/products.hpp>
#include <ox/tile/shape.hpp>

namespace ox {

namespace detail::tiles {

constexpr bool is_one_matrix(extents shape) {
  return shape.rank >= 2 && 1 << shape.bits() == shape.rows() * shape.cols();
}
template <class A, class B>
inline constexpr bool can_multiply = is_one_matrix(extents_in<A>) && is_one_matrix(extents_in<B>) &&
                                     extents_in<A>.cols() == extents_in<B>.rows();
template <class Sum, class Product>
inline constexpr bool holds_product =
    is_one_matrix(extents_in<Sum>) && extents_in<Sum>.rows() == extents_in<Product>.rows() &&
    extents_in<Sum>.cols() == extents_in<Product>.cols();

/// How a factor reaches shared memory.
template <class X> struct factor_traits {
  static constexpr bool staged = false, transposed = false;
  static constexpr u32 scratch = sizeof(staging<element_t<X>, extents_v<X>.rows(), extents_v<X>.cols()>);
};
template <class T, int Rows, int Cols, bool Transposed>
struct factor_traits<staged_tile<T, Rows, Cols, Transposed>> {
  static constexpr bool staged = true, transposed = Transposed;
  static constexpr u32 scratch = 0;
};

template <class X> u32 stage(const X &factor, [[maybe_unused]] u32 scratch) {
  if constexpr (factor_traits<X>::staged) {
    return staged_access::memory(factor).offset();
  } else {
    tiles::write_staged(scratch, factor);
    return scratch;
  }
}

template <class A, class B, class Sum, std::size_t Held>
void multiply(const A &a, const B &b, Sum (&sum)[Held], bool is_zero) {
  constexpr int m = extents_v<A>.rows(), n = extents_v<B>.cols(), k = extents_v<A>.cols();
  using method = product<Sum, element_t<A>, element_t<B>, m, n, k>;
  using left = factor_traits<A>;
  using right = factor_traits<B>;
  constexpr bool can_stay =
      !left::staged && method::suits_cores && sizeof(element_t<A>) == 2 && m > group_rows;
  constexpr u32 bytes = right::scratch + left::scratch;
  const bool stays = can_stay && method::on_cores(), writes = !right::staged || (!left::staged && !stays);

  u32 scratch = 0;
  if constexpr (bytes != 0)
    scratch = __ox_reserve(bytes, can_stay ? right::scratch : bytes, true);
  if (writes)
    sync();
  const shared_factor<element_t<B>, n, k, right::transposed> y{tiles::stage(b, scratch)};
  const shared_factor<element_t<A>, m, k, !left::transposed> x{
      stays ? 0 : tiles::stage(a, scratch + right::scratch)};
  if (writes)
    publish();

  if (!method::on_cores())
    method::by_threads(sum, x, y);
  else if constexpr (can_stay)
    method::by_cores(sum, register_factor<element_t<A>, k, layout_of(extents_v<A>).size()>{registers::of(a)},
                     y, is_zero);
  else
    method::by_cores(sum, x, y, is_zero);
}

/// A matrix with its rows repeated until there are `Rows`, and then transposed if `Flipped`.
template <int Rows, bool Flipped, class X> auto rearranged(const X &matrix) {
  constexpr int rows = extents_v<X>.rows(), cols = extents_v<X>.cols();
  if constexpr (factor_traits<X>::staged && Flipped && Rows == rows) {
    return ox::transpose(matrix);
  } else {
    constexpr bit_map repeated = stretched(extents_of<1, rows, cols>, extents_of<Rows / rows, rows, cols>);
    if constexpr (Flipped)
      return tiles::remap<extents_of<cols, Rows>,
                          permuted(extents_of<Rows, cols>, extents_of<1, 0>).then(repeated)>(matrix);
    else
      return tiles::remap<extents_of<Rows, cols>, repeated>(matrix);
  }
}

/// The tensor cores want 64 rows. A product with fewer is made as its transpose if that has enough, and else
/// with repeated rows. Its elements then change threads once.
template <class Sum, class A, class B> struct short_product {
  static constexpr int m = extents_v<A>.rows(), n = extents_v<B>.cols(), k = extents_v<A>.cols();
  static constexpr bool flips = n >= group_rows;
  static constexpr int rows = flips ? most(m, n == group_rows ? 32 : 16) : group_rows;
  using method = std::conditional_t<flips, product<Sum, element_t<B>, element_t<A>, n, rows, k>,
                                    product<Sum, element_t<A>, element_t<B>, rows, n, k>>;
  static constexpr bool applies = m < group_rows && rows * most(n, k) <= 1 << max_bits && method::suits_cores;

  template <extents Shape> static tile_of<Sum, Shape> of(const A &a, const B &b) {
    if constexpr (flips) {
      tile<Sum, n, rows> sum;
      tiles::multiply(tiles::rearranged<k, true>(b), tiles::rearranged<rows, true>(a), registers::of(sum),
                      true);
      return tiles::remap<Shape,
                          unchanged(Shape.bits()).then(permuted(extents_of<n, rows>, extents_of<1, 0>))>(sum);
    } else {
      tile<Sum, rows, n> sum;
      tiles::multiply(tiles::rearranged<rows, false>(a), b, registers::of(sum), true);
      return tiles::remap<Shape, unchanged(Shape.bits())>(sum);
    }
  }
};

template <class A, class B, class Sum, int... Shape>
tile<Sum, Shape...> add_product(const A &a, const B &b, tile<Sum, Shape...> sum, bool is_zero) {
  constexpr bool fits = can_multiply<typename A::shape_type, typename B::shape_type>;
  static_assert(can_multiply<typename A::shape_type, typename B::shape_type>,
                "these shapes do not fit: mma takes M by K and K by N [ox-tile]");
  using result = shape<extents_v<A>.rows(), extents_v<B>.cols()>;
  static_assert(holds_product<shape<Shape...>, result>,
                "the sum does not have the shape of the product [ox-tile]");
  static_assert(!std::is_integral_v<Sum> ||
                    (std::is_integral_v<element_t<A>> && std::is_integral_v<element_t<B>>),
                "a sum of integers would truncate these factors [ox-tile]");
  if constexpr (fits && holds_product<shape<Shape...>, result>) {
    using few_rows = short_product<Sum, A, B>;
    if constexpr (few_rows::applies)
      if (few_rows::method::on_cores())
        return tiles::transform([](Sum old, Sum added) { return old + added; }, sum,
                                few_rows::template of<extents_of<Shape...>>(a, b));
    tiles::multiply(a, b, registers::of(sum), is_zero);
  }
  return sum;
}

} // namespace detail::tiles

/// `sum + a * b`, for `a` of M by K and `b` of K by N; any of the three may have more axes of extent 1 in
/// front. The tensor cores take `half`, `bf16`, `tf32` and fp8 into `float`, and 8-bit integers into `int`,
/// if N is at least 16 (32 for M of 64 or less), and a row of `a` has 32 bytes or more. Anything else,
/// `float` factors included, is converted to the type of the sum and multiplied by ordinary arithmetic.
template <detail::tiles::any_tile A, detail::tiles::any_tile B, class Sum, int... Shape>
[[nodiscard]] tile<Sum, Shape...> mma(const A &a, const B &b, tile<Sum, Shape...> sum) {
  return detail::tiles::add_product(a, b, sum, false);
}

/// `a * b`, in `float` for the smaller floats and in `int` for the smaller integers.
template <detail::tiles::any_tile A, detail::tiles::any_tile B>
[[nodiscard]] auto mma(const A &a, const B &b) {
  using namespace detail::tiles;
  using sum = decltype(+std::declval<element_t<A>>() * 1 * (std::declval<element_t<B>>() * 1));
  return detail::tiles::add_product(a, b, tile<sum, extents_v<A>.rows(), extents_v<B>.cols()>(), true);
}

} // namespace ox
