/// \file
/// Accumulating into a tensor that all tiles share, and printing.
#pragma once // IWYU pragma: private, include <ox/tile/kernel.hpp>

#include <ox/tile/views.hpp>

namespace ox {

namespace detail::tiles {

template <atomic_op Op, class T> [[ox::unsafe]] void update(T &element, T value) {
  __ox_atomic(&element, Op, atomic_scalar<T>::value, __builtin_bit_cast(bits_of<T>, value), 0,
              __ATOMIC_RELAXED, atomic_scope::device);
}

template <atomic_op Op, class T, int Rank, extents Shape>
void accumulate(const tensor_view<T, Rank> &into, const position<Rank> &at, const tile_of<T, Shape> &values) {
  static_assert(Shape.rank == Rank, "the tile must have the rank of the tensor [ox-tile]");
  constexpr layout held = layout_of(Shape);
  const placement<Shape> place(tensor_access::geometry(into), at, index_in<held>(0));
#pragma unroll
  for (u32 i = 0; i < held.size(); ++i)
    if (const u32 index = spread<held.registers>(i); owns<held>() && place.contains(index))
      tiles::update<Op>(tensor_access::element(into, place.offset(index)), tiles::element_at(values, i));
}

template <class... Values> [[ox::unsafe]] void print_once(const char *format, Values... values) {
  if (this_thread() == 0)
    // NOLINTNEXTLINE(clang-diagnostic-format-security): the compiler checks the format once it is inlined
    __builtin_printf(format, values...);
}

} // namespace detail::tiles

/// Combines each element with the tensor's at these tile coordinates, atomically and in no set order. The
/// types are those of `ox::atomic_ref`.
// clang-format off
#define OX_DETAIL_ACCUMULATE(name, op) \
  template <detail::atomic_value T, int Rank, int... Shape> \
  void name(const tensor_view<T, Rank> &into, std::type_identity_t<tile_coordinates<Rank>> at, \
            const tile<T, Shape...> &values) { \
    detail::tiles::accumulate<detail::atomic_op::op, T, Rank, detail::tiles::extents_of<Shape...>>( \
        into, detail::internals::state(at), values); \
  }
OX_DETAIL_ACCUMULATE(atomic_add, add)
OX_DETAIL_ACCUMULATE(atomic_min, min)
OX_DETAIL_ACCUMULATE(atomic_max, max)
#undef OX_DETAIL_ACCUMULATE
// clang-format on

/// Adds `values` to the elements at these indices, atomically. All are tiles or scalars, as for `gather`.
template <detail::atomic_value T, int Rank, class Values, class... Index>
  requires(sizeof...(Index) == Rank && std::is_same_v<detail::tiles::element_t<Values>, T> &&
           (detail::tiles::any_tile<Index> || ...))
void scatter_add(const tensor_view<T, Rank> &into, const Values &values, const Index &...indices) {
  using namespace detail::tiles;
  using access = detail::tensor_access;
  constexpr layout held = layout_of(common_extents<extents_v<Values>, extents_v<Index>...>());
  detail::tiles::transform(
      [&](T value, auto... at) {
        if (detail::u64 offset = 0; locate(access::geometry(into), offset, at...) && owns<held>())
          update<detail::atomic_op::add>(access::element(into, offset), value);
        return true;
      },
      values, indices...);
}

/// `printf`, once for the tile.
template <class... Values>
  requires(std::is_scalar_v<Values> && ...)
void print(const char *format, Values... values) {
  detail::tiles::print_once(format, values...);
}

/// Prints a line for each row. The lines of tiles that run at the same time may mix.
template <detail::tiles::any_tile X> void print(const X &values) {
  using namespace detail::tiles;
  using type = element_t<X>;
  constexpr extents whole = extents_v<X>;
  constexpr detail::u32 run = least(whole.cols(), 8);
  const typename X::tile_type source = values;
#pragma nounroll
  for (detail::u32 first = 0; first < 1U << whole.bits(); first += run) {
    type some[run];
    detail::tiles::exchange<layout_of(whole)>(registers::of(source), some,
                                              [&](detail::u32 i) { return first + i; });
#pragma unroll
    for (detail::u32 i = 0; i < run; ++i) {
      const char after = (first + i + 1) % whole.cols() == 0 ? '\n' : ' ';
      if constexpr (!std::is_integral_v<type>)
        print_once("%g%c", static_cast<double>(some[i]), after);
      else if constexpr (std::is_signed_v<type>)
        print_once("%lld%c", static_cast<long long>(some[i]), after);
      else
        print_once("%llu%c", static_cast<unsigned long long>(some[i]), after);
    }
  }
}

} // namespace ox
