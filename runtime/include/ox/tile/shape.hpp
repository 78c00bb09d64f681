/// \file
/// The same elements in another shape. A negative axis counts from the end. Elements that have to change
/// threads go through shared memory.
#pragma once // IWYU pragma: private, include <ox/tile/kernel.hpp>

#include <ox/tile/tile.hpp>

namespace ox {

namespace detail::tiles {

template <class A, class B> inline constexpr bool same_size = extents_in<A>.bits() == extents_in<B>.bits();
template <class Part, class Whole>
inline constexpr bool is_part_of = joined(extents_in<Part>, extents_in<Whole>) == extents_in<Whole> &&
                                   extents_in<Part>.rank == extents_in<Whole>.rank;

constexpr bit_map unchanged(int bits) {
  bit_map result;
  for (int bit = 0; bit < bits; ++bit)
    result.add(bit);
  return result;
}

template <int... Order> constexpr bool is_order(int rank) {
  return sizeof...(Order) == rank &&
         ((Order >= 0 && Order < rank ? 1 << Order : 0) | ... | 0) == (1 << rank) - 1;
}

constexpr bit_map permuted(extents from, extents order) {
  bit_map result;
  for (int k = 0; k < order.rank; ++k)
    for (int bit = 0; bit < bits_for(from.along[order.from_end(k)]); ++bit)
      result.add(from.shift(order.from_end(k)) + bit);
  return result;
}

/// The index into `Whole` of an element of the part with these coordinates, or ~0 if that lies outside.
template <extents Whole, extents Part> u32 index_in_whole(u32 index, const u64 (&at)[Whole.rank]) {
  u32 result = 0;
  tiles::for_constants<Whole.rank>([&](auto axis) {
    constexpr u32 count = Part.along[axis], parts = Whole.along[axis] / count, shift = Whole.shift(axis);
    result |= at[axis] < parts
                  ? (static_cast<u32>(at[axis]) * count + coordinate_of<Part, axis>(index)) << shift
                  : ~0U;
  });
  return result;
}

} // namespace detail::tiles

/// Stretches axes of extent 1, and adds axes in front.
template <int... Shape, detail::tiles::any_tile X>
[[nodiscard]] tile<typename X::value_type, Shape...> broadcast(const X &values) {
  return detail::tiles::stretch<detail::tiles::extents_of<Shape...>>(values);
}

/// The elements keep their row-major order.
template <int... Shape, detail::tiles::any_tile X> [[nodiscard]] auto reshape(const X &values) {
  using namespace detail::tiles;
  static_assert(same_size<typename X::shape_type, shape<Shape...>>,
                "a reshape keeps the number of elements [ox-tile]");
  return remap<extents_of<Shape...>, unchanged(extents_v<X>.bits())>(values);
}

/// Axis k of the result is axis `Order[k]` of `values`.
template <int... Order, detail::tiles::any_tile X> [[nodiscard]] auto permute(const X &values) {
  using namespace detail::tiles;
  constexpr extents from = extents_v<X>;
  static_assert(is_order<Order...>(from.rank), "a permutation names each axis once [ox-tile]");
  return remap<extents_of<from.along[Order]...>, permuted(from, extents_of<Order...>)>(values);
}

template <class T, int Rows, int Cols>
[[nodiscard]] tile<T, Cols, Rows> transpose(const tile<T, Rows, Cols> &values) {
  return ox::permute<1, 0>(values);
}

/// One of the parts of this shape into which `values` divides: `extract<4, 8>(t, 0, 1)` has rows 0 to 3 and
/// columns 8 to 15. A part that lies outside is zero.
template <int... Shape, detail::tiles::any_tile X, class... Index>
  requires(std::is_integral_v<Index> && ...)
[[nodiscard]] tile<typename X::value_type, Shape...> extract(const X &values, Index... part) {
  using namespace detail::tiles;
  static_assert(is_part_of<shape<Shape...>, typename X::shape_type>,
                "the first shape is no part of the second [ox-tile]");
  static_assert(sizeof...(Index) == sizeof...(Shape), "give one coordinate for each axis [ox-tile]");
  const typename X::tile_type source = values;
  const detail::u64 at[] = {static_cast<detail::u64>(part)...};
  tile<typename X::value_type, Shape...> result;
  detail::tiles::exchange<layout_of(extents_v<X>)>(
      registers::of(source), registers::of(result), [&](detail::u32 i) {
        return index_in_whole<extents_v<X>, extents_of<Shape...>>(
            index_in<layout_of(extents_of<Shape...>)>(i), at);
      });
  return result;
}

/// Two tiles of one shape, the second after the first along an axis.
template <int Axis, detail::tiles::any_tile A, detail::tiles::any_tile B>
[[nodiscard]] auto concat(const A &first, const B &second) {
  using namespace detail::tiles;
  static_assert(std::is_same_v<typename A::tile_type, typename B::tile_type>,
                "concat needs two tiles of one type and shape [ox-tile]");
  constexpr extents half = extents_v<A>;
  constexpr int axis = checked_axis<Axis, half>(), top = half.shift(axis - 1);
  constexpr extents whole = half.with(axis, 2 * half.along[axis]);
  constexpr bit_map into_half = [&] {
    bit_map result;
    for (int bit = 0; bit < whole.bits(); ++bit)
      result.add(bit < top ? bit : bit == top ? none : bit - 1);
    return result;
  }();
  const auto a = remap<whole, into_half>(first), b = remap<whole, into_half>(second);
  return generate<element_t<A>, whole>([&](detail::u32 i) {
    return detail::tiles::pick((index_in<layout_of(whole)>(i) >> top & 1) == 0, element_at(a, i),
                               element_at(b, i));
  });
}

} // namespace ox
