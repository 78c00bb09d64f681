/// \file
/// Reductions and scans along an axis of a tile; a negative one counts from the end. A reduction keeps its
/// axis, with an extent of 1, so the result broadcasts back. The order of operations depends on the shape
/// alone, and so is the same on every back end.
#pragma once // IWYU pragma: private, include <ox/tile/kernel.hpp>

#include <ox/tile/arithmetic.hpp>
#include <ox/tile/shape.hpp>

namespace ox {

namespace detail::tiles {

/// Combines registers, then lanes, then warps.
struct reduction_plan {
  layout sorted;  ///< The source, with the axis in the lowest bits of the register's number.
  layout partial; ///< A value for each warp along the axis. That warp's number is on top of the index.
  layout wanted;  ///< The result, with those values in the highest bits of the register's number.
  u32 lanes = 0;  ///< The bits of the lane that run along the axis.

  constexpr reduction_plan(extents shape, int axis) : wanted(layout_of(shape.with(axis, 1))) {
    const layout source = layout_of(shape);
    const bit_map kept = stretched(shape.with(axis, 1), shape);
    sorted.threads = source.threads;
    for (const bool along : {true, false})
      for (int k = 0; k < source.registers.count; ++k)
        if (const int bit = source.registers[k]; shape.has_bit(axis, bit) == along) {
          sorted.registers.add(bit);
          if (!along)
            partial.registers.add(kept[bit]);
        }
    for (int k = 0, top = shape.with(axis, 1).bits(); k < thread_bits; ++k) {
      const bool along = shape.has_bit(axis, source.threads[k]);
      lanes |= along && k < lane_bits ? 1U << k : 0;
      partial.threads.add(along && k >= lane_bits ? top : kept[source.threads[k]]);
      if (along && k >= lane_bits)
        wanted.registers.add(top++);
    }
  }
};

template <extents Shape, int Axis, class T, std::size_t N, class F>
tile_of<T, Shape.with(Axis, 1)> reduce_registers(const T (&values)[N], F f) {
  constexpr reduction_plan plan(Shape, Axis);
  constexpr u32 partials = plan.partial.size(), run = N / partials, gathered = plan.wanted.size();
  T sorted[N], partial[partials], all[gathered];
  tiles::rearrange<layout_of(Shape), plan.sorted>(values, sorted);
#pragma unroll
  for (u32 i = 0; i < partials; ++i) {
    T value = sorted[i * run];
#pragma unroll
    for (u32 k = 1; k < run; ++k)
      value = f(value, sorted[i * run + k]);
    tiles::for_constants<lane_bits>([&](auto bit) {
      if constexpr ((plan.lanes >> bit & 1) != 0) {
        // Both lanes pass the operands in one order, so their copies agree even if `f` is not commutative.
        const T other = tiles::from_lane_xor(value, 1U << bit);
        const bool low = (this_thread() >> bit & 1) == 0;
        value = f(tiles::pick(low, value, other), tiles::pick(low, other, value));
      }
    });
    partial[i] = value;
  }
  tiles::rearrange<plan.partial, plan.wanted>(partial, all);
  constexpr u32 results = layout_of(Shape.with(Axis, 1)).size();
  return tiles::generate<T, Shape.with(Axis, 1)>([&](u32 i) {
    T value = all[i];
#pragma unroll
    for (u32 k = results; k < gathered; k += results)
      value = f(value, all[i + k]);
    return value;
  });
}

/// For each element, the one whose index differs in this bit.
template <layout Layout, int Bit, class T, std::size_t N> void partners(const T (&from)[N], T (&to)[N]) {
  constexpr int in_register = Layout.registers.find(Bit), in_thread = Layout.threads.find(Bit);
  if constexpr (in_thread >= lane_bits) {
    tiles::exchange<Layout>(from, to, [](u32 i) { return index_in<Layout>(i) ^ 1U << Bit; });
  } else {
#pragma unroll
    for (u32 i = 0; i < N; ++i)
      if constexpr (in_thread == none)
        to[i] = from[i ^ 1U << in_register];
      else
        to[i] = tiles::from_lane_xor(from[i], 1U << in_thread);
  }
}

/// The conversion or destructor of another type would be the user's code too, and run on each thread's
/// elements.
template <class F, class T> constexpr void check_result() {
  static_assert(number<std::remove_cvref_t<std::invoke_result_t<F &, T &, T &>>>,
                "a function of elements must return a number [ox-tile]");
}

template <int Axis, bool Largest, class X> auto best_position(const X &values) {
  constexpr extents shape = extents_v<X>;
  constexpr int axis = checked_axis<Axis, shape>();
  using entry = candidate<wide_t<element_t<X>>>;
  const typename X::tile_type &source = values;
  const auto entries = tiles::generate<entry, shape>([&](u32 i) {
    return entry{tiles::element_at(source, i),
                 static_cast<int>(coordinate_of<shape, axis>(index_in<layout_of(shape)>(i)))};
  });
  const auto best = tiles::reduce_registers<shape, axis>(registers::of(entries), [](entry a, entry b) {
    const auto beats = [](auto x, auto y) { return (Largest ? x > y : x < y) || (x == x && y != y); };
    const bool first = beats(a.value, b.value) || (!beats(b.value, a.value) && a.at < b.at);
    return entry{tiles::pick(first, a.value, b.value), tiles::pick(first, a.at, b.at)};
  });
  return tiles::transform([](entry each) { return each.at; }, best);
}

} // namespace detail::tiles

/// `f` takes two elements, is associative and commutative, and captures nothing.
template <int Axis, detail::tiles::any_tile X, class F> [[nodiscard]] auto reduce(const X &values, F f) {
  using namespace detail::tiles;
  check_result<F, element_t<X>>();
  check_function<F>();
  const typename X::tile_type &source = values;
  return reduce_registers<extents_v<X>, checked_axis<Axis, extents_v<X>>()>(
      registers::of(source), [f](element_t<X> a, element_t<X> b) {
        return static_cast<element_t<X>>(detail::tiles::call_on_elements(f, a, b));
      });
}

/// Each element becomes `f` of all up to and including it. `f` need not be commutative.
template <int Axis, detail::tiles::any_tile X, class F>
[[nodiscard]] X::tile_type scan(const X &values, F f) {
  using namespace detail::tiles;
  check_result<F, element_t<X>>();
  using type = element_t<X>;
  check_function<F>();
  constexpr extents shape = extents_v<X>;
  constexpr int axis = checked_axis<Axis, shape>();
  constexpr detail::u32 size = layout_of(shape).size();
  typename X::tile_type prefix = values, total = prefix, other;
  // After each step, both cover aligned runs that are twice as long.
  for_constants<bits_for(shape.along[axis])>([&](auto step) {
    constexpr int bit = shape.shift(axis) + step;
    partners<layout_of(shape), bit>(registers::of(total), registers::of(other));
#pragma unroll
    for (detail::u32 i = 0; i < size; ++i) {
      type &mine = registers::of(prefix)[i], &run = registers::of(total)[i];
      const type next = registers::of(other)[i];
      const bool low = (index_in<layout_of(shape)>(i) >> bit & 1) == 0;
      mine = pick<type>(low, mine, static_cast<type>(detail::tiles::call_on_elements(f, next, mine)));
      run = static_cast<type>(
          detail::tiles::call_on_elements(f, pick<type>(low, run, next), pick<type>(low, next, run)));
    }
  });
  return prefix;
}

/// Floats of 16 and 8 bits are combined as `float`, and rounded once. `min` and `max` ignore a NaN.
// clang-format off
#define OX_DETAIL_FOLD(name, kind, ...) \
  template <int Axis, detail::tiles::any_tile X> [[nodiscard]] auto name(const X &values) { \
    using wide = detail::tiles::wide_t<typename X::value_type>; \
    return ox::cast<typename X::value_type>( \
        ox::kind<Axis>(ox::cast<wide>(values), [](wide a, wide b) { return __VA_ARGS__; })); \
  }
OX_DETAIL_FOLD(reduce_sum, reduce, a + b)
OX_DETAIL_FOLD(reduce_product, reduce, a * b)
OX_DETAIL_FOLD(reduce_min, reduce, detail::tiles::smaller(a, b))
OX_DETAIL_FOLD(reduce_max, reduce, detail::tiles::larger(a, b))
OX_DETAIL_FOLD(scan_sum, scan, a + b)
OX_DETAIL_FOLD(scan_product, scan, a * b)
#undef OX_DETAIL_FOLD
// clang-format on

/// The position along the axis of the first largest or smallest element, as an `int`. A NaN is ignored.
template <int Axis, detail::tiles::any_tile X> [[nodiscard]] auto argmax(const X &values) {
  return detail::tiles::best_position<Axis, true>(values);
}
template <int Axis, detail::tiles::any_tile X> [[nodiscard]] auto argmin(const X &values) {
  return detail::tiles::best_position<Axis, false>(values);
}

/// Over the whole tile, as a scalar: `assert(ox::all(x >= 0))`.
template <int... Shape> [[nodiscard]] bool any(const tile<bool, Shape...> &conditions) {
  // The elements' order does not matter, so each thread's are taken as they lie.
  using namespace detail::tiles;
  bool mine[] = {false};
#pragma unroll
  for (const bool each : registers::of(conditions))
    mine[0] |= each;
  const auto found =
      reduce_registers<extents_of<detail::tile_threads>, 0>(mine, [](bool a, bool b) { return a || b; });
  return registers::of(found)[0];
}
template <int... Shape> [[nodiscard]] bool all(const tile<bool, Shape...> &conditions) {
  return !ox::any(!conditions);
}

} // namespace ox
