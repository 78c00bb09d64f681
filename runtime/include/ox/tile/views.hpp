/// \file
/// The parameters of a Tile kernel, and how tiles are loaded from them and stored. Axis 0 is the outermost.
/// A tile's coordinates count tiles, not elements. What lies outside a tensor is read as a padding value, and
/// is not written.
#pragma once // IWYU pragma: private, include <ox/tile/kernel.hpp>

#include <ox/detail/handle.hpp>
#include <ox/tile/detail/panels.hpp>

namespace ox {

template <class T, int Rank> class tensor_view;
template <class T, int... Shape> class tile_out;

/// Which tile of a tensor is meant: `{row, col}`.
// Functions take it by value, since trusted code would read through a reference unchecked.
template <int Rank> class tile_coordinates {
public:
  template <class... Index>
    requires(sizeof...(Index) == Rank && (std::is_integral_v<Index> && ...))
  tile_coordinates(Index... given) : state_{{static_cast<detail::u64>(given)...}} {}

private:
  friend detail::internals;
  detail::tiles::position<Rank> state_;
};

namespace detail::tiles {

/// The tiles of a matrix that `along_k` walks: `Width` rows from left to right, or with `Down` as many
/// columns from top to bottom. With `Flipped`, the kernel sees each tile transposed.
template <class T, int Rank, int Width, bool Down, bool Flipped, bool MayShare> struct strip : sealed {
  using value_type = T;
  static constexpr int axis = Down ? Rank - 2 : Rank - 1;
  static constexpr bool flipped = Flipped, may_share = MayShare;
  template <int Step> static constexpr int rows = Down ? Step : Width;
  template <int Step> static constexpr int cols = Down ? Width : Step;

  tensor_view<const T, Rank> tensor;
  position<Rank> start;
  bool is_shared; ///< Whether the other block has the same strip, if this one is paired.
};

/// Makes the strips of a tensor's last two axes, which `Flipped` exchanges.
template <class T, int Rank, bool Flipped> class matrices : exposed {
  static_assert(Rank >= 2, "rows and columns need a tensor of two axes or more [ox-tile]");

public:
  explicit matrices(const tensor_view<const T, Rank> &tensor) : tensor_(tensor) {}

  template <int Width, class... Index> [[nodiscard]] auto rows(Index... at) const {
    return make<Width, Flipped>(position_of<Rank - 1>(at...));
  }
  template <int Width, class... Index> [[nodiscard]] auto cols(Index... at) const {
    return make<Width, !Flipped>(position_of<Rank - 1>(at...));
  }
  template <class U, int... Shape> [[nodiscard]] auto rows_of(const tile_out<U, Shape...> &output) const {
    return beside<2, Flipped>(output);
  }
  template <class U, int... Shape> [[nodiscard]] auto cols_of(const tile_out<U, Shape...> &output) const {
    return beside<1, !Flipped>(output);
  }

private:
  template <int Width, bool Down, bool MayShare = false>
  [[nodiscard]] auto make(const position<Rank - 1> &at, bool is_shared = false) const {
    strip<T, Rank, Width, Down, Flipped, MayShare> result{{}, tensor_, {}, is_shared};
    tiles::for_constants<Rank - 2>([&](auto axis) { result.start.along[axis] = at.along[axis]; });
    result.start.along[Down ? Rank - 1 : Rank - 2] = at.along[Rank - 2];
    return result;
  }

  template <int FromEnd, bool Down, class U, int... Shape>
  [[nodiscard]] auto beside(const tile_out<U, Shape...> &output) const {
    constexpr extents shape = extents_of<Shape...>;
    static_assert(shape.rank >= Rank && (Shape * ...) == shape.rows() * shape.cols(),
                  "the output must have at least the input's rank, and tiles of one matrix [ox-tile]");
    const auto own = own_position<shape.rank>(tensor_access::geometry(output));
    position<Rank - 1> at{};
    tiles::for_constants<Rank - 2>([&](auto axis) {
      constexpr int theirs = shape.rank - Rank + axis;
      tiles::require_same_extent<axis, theirs>(tensor_, output);
      at.along[axis] = own.along[theirs];
    });
    tiles::require_same_extent<Down ? Rank - 1 : Rank - 2, shape.rank - FromEnd>(tensor_, output);
    at.along[Rank - 2] = own.along[shape.rank - FromEnd];
    const auto other = own_position<shape.rank>(tensor_access::geometry(output), this_block() ^ 1);
    return make<shape.from_end(FromEnd - 1), Down, true>(at, other.along[shape.rank - FromEnd] ==
                                                                 at.along[Rank - 2]);
  }

  tensor_view<const T, Rank> tensor_;
};

/// The offset of an element, if it lies inside.
template <class... Index> bool locate(const tensor_geometry &tensor, u64 &offset, Index... at) {
  const auto where = position_of<sizeof...(Index)>(at...);
  bool inside = true;
  tiles::for_constants<sizeof...(Index)>([&](auto axis) {
    inside &= where.along[axis] < tensor.extent[axis];
    offset += where.along[axis] * tensor.stride[axis];
  });
  return inside;
}

/// A choice among constant subscripts: see `for_constants`.
template <int Rank, class T, std::size_t N> T at_axis(const T (&values)[N], int axis) {
  __ox_bounds(static_cast<u64>(axis), Rank);
  T result = 0;
  tiles::for_constants<Rank>([&](auto k) { result = tiles::pick(axis == k, values[k], result); });
  return result;
}

template <extents Shape, int Rank> constexpr extents last_axes() {
  static_assert(Rank <= Shape.rank, "the input has more axes than the output's tile [ox-tile]");
  extents result{Rank};
  for (int k = 0; k < Rank; ++k)
    result.along[Rank - 1 - k] = Shape.from_end(k);
  return result;
}

} // namespace detail::tiles

/// A tensor that all tiles share. With a const `T` it is an input. Otherwise it is an output that can only be
/// accumulated into, atomically.
template <class T, int Rank> class tensor_view final : public detail::tensor_parameter<T> {
  static_assert(Rank >= 1 && Rank <= detail::max_tile_rank, "a tensor has 1 to 5 axes [ox-tile]");
  template <bool Flipped> using matrices = detail::tiles::matrices<std::remove_const_t<T>, Rank, Flipped>;

public:
  using value_type = std::remove_const_t<T>;
  static constexpr int rank = Rank;
  using detail::tensor_parameter<T>::tensor_parameter;

  [[nodiscard]] std::size_t extent(int axis) const {
    return detail::tiles::at_axis<Rank>(detail::tensor_access::geometry(*this).extent, axis);
  }

  /// One element, as a scalar. It is a device error if it lies outside.
  template <class... Index>
    requires std::is_const_v<T>
  value_type operator()(Index... at) const {
    const auto &tensor = detail::tensor_access::geometry(*this);
    const auto where = detail::tiles::position_of<Rank>(at...);
    detail::u64 offset = 0;
    detail::tiles::for_constants<Rank>([&](auto axis) {
      detail::__ox_bounds(where.along[axis], tensor.extent[axis]);
      offset += where.along[axis] * tensor.stride[axis];
    });
    return detail::tensor_access::element(*this, offset);
  }

  /// For `along_k`: the rows, or the columns, that the output's tile has. Axes before the last two follow the
  /// output's too. The launch is refused if any of those extents differs from the output's.
  [[nodiscard]] auto rows_of(const auto &output) const { return matrices<false>(*this).rows_of(output); }
  [[nodiscard]] auto cols_of(const auto &output) const { return matrices<false>(*this).cols_of(output); }
  /// For `along_k`: any `Width` rows or columns. `at` has an index for each axis before the last two, and
  /// then says which group of `Width` is meant.
  template <int Width> [[nodiscard]] auto rows(auto... at) const {
    return matrices<false>(*this).template rows<Width>(at...);
  }
  template <int Width> [[nodiscard]] auto cols(auto... at) const {
    return matrices<false>(*this).template cols<Width>(at...);
  }
  /// Has the four functions above, with the last two axes exchanged. It costs nothing.
  [[nodiscard]] auto transposed() const { return matrices<true>(*this); }
};

/// The part of an output that belongs to this run of the kernel alone.
template <class T, int... Shape> class tile_out final : public detail::tensor_parameter<T> {
  static_assert(detail::tiles::check_shape<shape<Shape...>>());
  static_assert(!std::is_const_v<T>, "an input is a tensor_view [ox-tile]");
  static constexpr detail::tiles::extents extents = detail::tiles::extents_of<Shape...>;

public:
  using value_type = T;
  using shape_type = shape<Shape...>;
  static constexpr int rank = sizeof...(Shape);
  using detail::tensor_parameter<T>::tensor_parameter;

  /// Along an axis: which tile this is, how many there are, and the extent of the whole tensor.
  [[nodiscard]] std::size_t id(int axis) const { return detail::tiles::at_axis<rank>(own().along, axis); }
  [[nodiscard]] std::size_t count(int axis) const {
    return detail::tiles::at_axis<rank>(tensor().tiles, axis);
  }
  [[nodiscard]] std::size_t extent(int axis) const {
    return detail::tiles::at_axis<rank>(tensor().extent, axis);
  }

  /// What the tile holds now.
  [[nodiscard]] tile<T, Shape...> load(T padding = {}) const {
    // Threads with copies read what only one of them writes.
    constexpr bool has_copies = detail::tiles::layout_of(extents).copies() != 0;
    if constexpr (has_copies)
      detail::tiles::sync();
    detail::tiles::outbox<extents, T>::flush();
    const auto result = detail::tiles::load_tile<extents>(*this, own(), padding);
    detail::tiles::outbox<extents, T>::fence();
    if constexpr (has_copies)
      detail::tiles::sync();
    return result;
  }

  /// Broadcasts `values` to the tile's shape.
  template <detail::tiles::any_tile X> void store(const X &values) const {
    static_assert(std::is_same_v<typename X::value_type, T>,
                  "the output has another element type; use ox::cast [ox-tile]");
    const auto &whole = detail::tiles::stretch<extents>(values);
    if (!detail::tiles::outbox<extents, T>::send(*this, own(), whole))
      detail::tiles::store_tile<extents>(*this, own(), whole);
  }
  void store(T value) const { store(tile<T, Shape...>(value)); }

private:
  [[nodiscard]] const detail::tensor_geometry &tensor() const {
    return detail::tensor_access::geometry(*this);
  }
  [[nodiscard]] auto own() const { return detail::tiles::own_position<extents.rank>(tensor()); }
};

/// The tile of this shape at any coordinates: `ox::load<16, 64>(x, {row, col})`.
template <int... Shape, class T, int Rank>
[[nodiscard]] tile<T, Shape...> load(const tensor_view<const T, Rank> &from,
                                     std::type_identity_t<tile_coordinates<Rank>> at,
                                     std::type_identity_t<T> padding = {}) {
  static_assert(sizeof...(Shape) == Rank, "the tile must have the rank of the tensor [ox-tile]");
  return detail::tiles::load_tile<detail::tiles::extents_of<Shape...>>(from, detail::internals::state(at),
                                                                       padding);
}

/// The tile that lies where the output's does. An input of lower rank follows the output's last axes.
template <class T, int Rank, class U, int... Shape>
[[nodiscard]] auto load_like(const tensor_view<const T, Rank> &from, const tile_out<U, Shape...> &like,
                             std::type_identity_t<T> padding) {
  using namespace detail::tiles;
  constexpr extents part = last_axes<extents_of<Shape...>, Rank>();
  constexpr int rank = sizeof...(Shape);
  const auto own = own_position<rank>(detail::tensor_access::geometry(like));
  position<Rank> at{};
  for_constants<Rank>([&](auto axis) { at.along[axis] = own.along[rank - Rank + axis]; });
  prefetch_if_able<part>(from, at);
  return load_tile<part>(from, at, padding);
}
/// With no padding value it is zero, and the launch is refused unless the tensors' extents agree.
template <class T, int Rank, class U, int... Shape>
[[nodiscard]] auto load_like(const tensor_view<const T, Rank> &from, const tile_out<U, Shape...> &like) {
  constexpr int skipped = static_cast<int>(sizeof...(Shape)) - Rank;
  detail::tiles::for_constants<Rank>(
      [&](auto axis) { detail::tiles::require_same_extent<axis, skipped + axis>(from, like); });
  return ox::load_like(from, like, T{});
}

/// The elements at these indices: a tile of integers or a scalar for each axis, broadcast together.
template <class T, int Rank, class... Index>
  requires(sizeof...(Index) == Rank && (detail::tiles::any_tile<Index> || ...))
[[nodiscard]] auto gather(const tensor_view<const T, Rank> &from, std::type_identity_t<T> padding,
                          const Index &...indices) {
  using access = detail::tensor_access;
  return detail::tiles::transform(
      [&](auto... at) {
        T value = padding;
        if (detail::u64 offset = 0; detail::tiles::locate(access::geometry(from), offset, at...))
          value = access::element(from, offset);
        return value;
      },
      indices...);
}

} // namespace ox
