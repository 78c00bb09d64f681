/// \file
/// Tiles: the values of a Tile kernel. Constants, and functions of each element.
#pragma once // IWYU pragma: private, include <ox/tile/kernel.hpp>

#include <ox/float.hpp>
#include <ox/tile/detail/block.hpp>

namespace ox {

/// A `float` with 10 bits of fraction, which the tensor cores multiply. It rounds to nearest, ties to even.
class tf32 {
public:
  tf32() = default;
  constexpr explicit tf32(float value) : value_(value) {
    const auto bits = __builtin_bit_cast(detail::u32, value);
    const detail::u32 rounded = __builtin_isnan(value) ? bits | 0x400000 : bits + 0xfff + (bits >> 13 & 1);
    value_ = __builtin_bit_cast(float, rounded & ~0x1fffU);
  }
  constexpr operator float() const { return value_; }

private:
  float value_;
};

/// Errors name shapes as this type.
template <int... Shape> struct shape {};

template <class T, int... Shape> class tile;
template <class T, int Rows, int Cols, bool Transposed = false> class staged_tile;

namespace detail::tiles {

template <int... Shape> constexpr bool valid_shape(shape<Shape...>) {
  return sizeof...(Shape) >= 1 && sizeof...(Shape) <= max_tile_rank &&
         ((Shape > 0 && (Shape & (Shape - 1)) == 0) && ...) && (bits_for(Shape) + ... + 0) <= max_bits;
}
template <class Shape> inline constexpr bool is_valid = tiles::valid_shape(Shape());
template <class Shape> constexpr bool check_shape() {
  static_assert(is_valid<Shape>, "a tile has 1 to 5 extents, each a power of two, and at most 65536 elements "
                                 "[ox-tile]");
  return true;
}

template <extents Shape, class = std::make_integer_sequence<int, Shape.rank>> struct named;
template <extents Shape, int... Axis> struct named<Shape, std::integer_sequence<int, Axis...>> {
  using as_shape = shape<Shape.along[Axis]...>;
  template <class T> using as_tile = tile<T, Shape.along[Axis]...>;
};
template <extents Shape> using shape_of = named<Shape>::as_shape;
template <class T, extents Shape> using tile_of = named<Shape>::template as_tile<T>;

template <class Shape> inline constexpr extents extents_in;
template <int... Shape> inline constexpr extents extents_in<shape<Shape...>> = extents_of<Shape...>;

/// A pointer among elements or operands would let a function of elements make scalars differ between threads.
template <class X>
concept number = std::is_arithmetic_v<X> || is_small_float<X> || std::is_same_v<X, tf32>;
/// The elements of `argmax`'s search.
template <number T> struct candidate {
  T value;
  int at;
};
template <class T> inline constexpr bool is_element = number<T> && !std::is_const_v<T>;
template <class T> inline constexpr bool is_element<candidate<T>> = true;

/// A tile, or what converts to one: an element of `along_k`.
template <class X> inline constexpr bool is_tile = false;
template <class T, int... Shape> inline constexpr bool is_tile<tile<T, Shape...>> = true;
template <class T, int Rows, int Cols, bool Transposed>
inline constexpr bool is_tile<staged_tile<T, Rows, Cols, Transposed>> = true;
template <class X>
concept any_tile = is_tile<X>;
template <class X> struct operand_traits {
  using element = X;
  static constexpr extents shape{};
};
template <any_tile X> struct operand_traits<X> {
  using element = X::value_type;
  static constexpr extents shape = extents_in<typename X::shape_type>;
};
template <class X> using element_t = operand_traits<X>::element;
template <class X> inline constexpr extents extents_v = operand_traits<X>::shape;

struct registers {
  template <class Tile> static auto &of(Tile &values) { return values.values_; }
};

template <class From, class To>
inline constexpr bool broadcasts_to = stretches_to(extents_in<From>, extents_in<To>);
template <class A, class B>
inline constexpr bool broadcast_together =
    stretches_to(extents_in<A>, joined(extents_in<A>, extents_in<B>)) &&
    stretches_to(extents_in<B>, joined(extents_in<A>, extents_in<B>));

template <extents First> constexpr extents common_extents() { return First; }
template <extents First, extents Second, extents... Rest> constexpr extents common_extents() {
  static_assert(
      broadcast_together<shape_of<First>, shape_of<Second>>,
      "these shapes do not fit: along each axis, the extents must be equal or one of them 1 [ox-tile]");
  return common_extents<joined(First, Second), Rest...>();
}

template <int Axis, extents Shape> constexpr int checked_axis() {
  static_assert(Axis >= -Shape.rank && Axis < Shape.rank, "the tile has no such axis [ox-tile]");
  return (Axis % Shape.rank + Shape.rank) % Shape.rank;
}

/// The tile whose element in register i is `make(i)`.
template <class T, extents Shape, class Make> tile_of<T, Shape> generate(Make make) {
  constexpr u32 size = layout_of(Shape).size();
  tile_of<T, Shape> result;
#pragma unroll
  for (u32 i = 0; i < size; ++i)
    registers::of(result)[i] = make(i);
  return result;
}

/// The tile whose indices `Map` takes to those of `from`.
template <extents Shape, bit_map Map, any_tile X> tile_of<element_t<X>, Shape> remap(const X &from) {
  const typename X::tile_type source = from;
  tile_of<element_t<X>, Shape> result;
  tiles::rearrange<layout_of(extents_v<X>), layout_of(Shape).then(Map)>(registers::of(source),
                                                                        registers::of(result));
  return result;
}

/// A tile of that shape, or a scalar as it is.
template <extents Shape, class X> decltype(auto) stretch(const X &value) {
  if constexpr (!any_tile<X> || std::is_same_v<X, tile_of<element_t<X>, Shape>>) {
    return value;
  } else {
    static_assert(broadcasts_to<typename X::shape_type, shape_of<Shape>>,
                  "the first shape does not fit the second: each extent must be equal, or 1 [ox-tile]");
    if constexpr (stretches_to(extents_v<X>, Shape))
      return tiles::remap<Shape, stretched(extents_v<X>, Shape)>(value);
    else
      return tile_of<element_t<X>, Shape>();
  }
}

template <class X> element_t<X> element_at(const X &value, [[maybe_unused]] u32 position) {
  if constexpr (any_tile<X>)
    return registers::of(value)[position];
  else
    return value;
}

template <class T, extents Shape, class F, class... X> tile_of<T, Shape> apply(F f, const X &...operands) {
  return tiles::generate<T, Shape>([&](u32 i) { return f(tiles::element_at(operands, i)...); });
}

/// `map`, for the library's own functions, which may have state.
template <class F, class... X> auto transform(F f, const X &...operands) {
  constexpr extents shape = common_extents<extents_v<X>...>();
  using result = std::remove_cvref_t<decltype(f(std::declval<element_t<X>>()...))>;
  if constexpr ((stretches_to(extents_v<X>, shape) && ...))
    return tiles::apply<result, shape>(f, tiles::stretch<shape>(operands)...);
  else
    return tile_of<result, shape>(); // The error has been reported.
}

/// What a function wrote to a captured variable would differ between threads.
template <class F> constexpr void check_function() {
  static_assert(__is_empty(F) && __is_trivially_copyable(F),
                "a function of elements must be a lambda that captures nothing; pass "
                "scalars as further operands [ox-tile]");
}

/// The compiler knows this name, and refuses operations on tiles inside it: threads would not reach them
/// together.
template <class F, class... X> auto call_on_elements(F f, X... elements) { return f(elements...); }

template <class To, class From> To convert_element(From value) {
  if constexpr (std::is_same_v<To, From>)
    return value;
  else if constexpr (std::is_same_v<From, tf32> || (std::is_same_v<To, tf32> && std::is_class_v<From>))
    return static_cast<To>(static_cast<float>(value));
  else if constexpr (std::is_same_v<From, bool> && std::is_class_v<To>)
    return To(value ? 1.0F : 0.0F);
  else
    return static_cast<To>(value);
}

} // namespace detail::tiles

/// An array of constant shape, spread over the registers of a block. It is a value: copy, assign, pass and
/// return it freely. A new one is zero.
template <class T, int... Shape> class tile : detail::sealed {
  static_assert(detail::tiles::check_shape<shape<Shape...>>());
  static_assert(detail::tiles::is_element<T>, "the elements of a tile are numbers [ox-tile]");

public:
  using value_type = T;
  using shape_type = shape<Shape...>;
  using tile_type = tile;
  static constexpr int rank = sizeof...(Shape);

  tile() = default;
  /// Every element is `value`.
  explicit tile(T value) {
#pragma unroll
    for (T &each : values_)
      each = value;
  }

  /// The only element, as a scalar that can steer a branch or a loop.
  [[nodiscard]] T item() const {
    static_assert((Shape * ...) == 1, "item() needs a tile of one element; reduce it first [ox-tile]");
    // The threads' copies of a sum may differ in the last bit, where a multiplication was fused into it. All
    // take the first thread's, or they could part.
    using namespace detail::tiles;
    T first[held] = {};
    detail::tiles::exchange<layout_of(extents_of<Shape...>)>(values_, first, [](detail::u32) { return 0U; });
    return first[0];
  }

private:
  friend detail::tiles::registers;
  static constexpr detail::u32 held =
      detail::tiles::is_valid<shape_type>
          ? detail::tiles::layout_of(detail::tiles::extents_of<Shape...>).size()
          : 1;
  T values_[held] = {};
};

/// A tile with the shape of a tile or a `tile_out`. The elements are of its type, unless `T` is given.
template <class T = void, class Like>
[[nodiscard]] auto full_like(const Like & /*like*/,
                             std::conditional_t<std::is_void_v<T>, typename Like::value_type, T> value) {
  return detail::tiles::tile_of<decltype(value), detail::tiles::extents_in<typename Like::shape_type>>(value);
}
template <class T = void, class Like> [[nodiscard]] auto zeros_like(const Like &like) {
  return decltype(ox::full_like<T>(like, {}))();
}

/// 0, 1, 2 and so on, in row-major order. `iota<int, 8, 1>()` numbers rows, and `iota<int, 1, 8>()` columns.
template <class T, int... Shape> [[nodiscard]] tile<T, Shape...> iota() {
  using namespace detail::tiles;
  return generate<T, extents_of<Shape...>>(
      [](detail::u32 i) { return convert_element<T>(index_in<layout_of(extents_of<Shape...>)>(i)); });
}

/// `f` of each element. The operands are tiles, which are broadcast together, and scalars.
template <class F, class... X>
  requires(detail::tiles::any_tile<X> || ...)
[[nodiscard]] auto map(F f, const X &...operands) {
  detail::tiles::check_function<F>();
  static_assert((detail::tiles::number<detail::tiles::element_t<X>> && ...),
                "the operands of map are tiles and numbers [ox-tile]");
  return detail::tiles::transform([f](auto... each) { return detail::tiles::call_on_elements(f, each...); },
                                  operands...);
}

/// Each element as `static_cast<To>` gives it in a kernel.
template <class To, detail::tiles::any_tile X> [[nodiscard]] auto cast(const X &values) {
  using namespace detail::tiles;
  using from = element_t<X>;
  constexpr detail::u32 size = layout_of(extents_v<X>).size();
  if constexpr (size > 1 && detail::is_small_float<To> && std::is_same_v<from, float>) {
    // The GPU rounds two at a time.
    const typename X::tile_type &source = values;
    tile_of<To, extents_v<X>> result;
#pragma unroll
    for (detail::u32 i = 0; i < size; i += 2) {
      const auto pair = ox::convert<To>(vec<from, 2>{registers::of(source)[i], registers::of(source)[i + 1]});
      __builtin_memcpy(&registers::of(result)[i], &pair, sizeof pair);
    }
    return result;
  } else {
    return detail::tiles::transform([](from value) { return convert_element<To>(value); }, values);
  }
}

/// The bits of each element as a `To` of the same size.
template <class To, detail::tiles::any_tile X> [[nodiscard]] auto bit_cast(const X &values) {
  using from = detail::tiles::element_t<X>;
  static_assert(sizeof(To) == sizeof(from), "a bit cast needs types of the same size [ox-tile]");
  return detail::tiles::transform([](from value) { return __builtin_bit_cast(To, value); }, values);
}

} // namespace ox
