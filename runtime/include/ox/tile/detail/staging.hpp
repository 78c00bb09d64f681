// The ways to get a matrix into shared memory, and from there into registers. This is trusted code.
#pragma once

#include <ox/hardware/cluster.hpp>
#include <ox/hardware/cp_async.hpp>
#include <ox/tile/views.hpp>

namespace ox::detail::tiles {

/// From shared memory to registers. The result is the transpose with `Flipped`.
template <class T, int Rows, int Cols, bool Flipped> [[ox::unsafe]] auto read_staged(u32 offset) {
  constexpr extents shape = Flipped ? extents_of<Cols, Rows> : extents_of<Rows, Cols>;
  return tiles::generate<T, shape>([&](u32 i) {
    const u32 index = index_in<layout_of(shape)>(i), row = index / shape.cols(), col = index % shape.cols();
    return *staged_at<Rows, Cols, T>(offset, Flipped ? col : row, Flipped ? row : col);
  });
}

/// From registers to shared memory. `publish` follows.
template <class T, int... Shape> [[ox::unsafe]] void write_staged(u32 offset, tile<T, Shape...> values) {
  constexpr extents shape = extents_of<Shape...>;
  constexpr layout held = layout_of(shape);
  if (owns<held>()) {
#pragma unroll
    for (u32 i = 0; i < held.size(); ++i) {
      const u32 index = index_in<held>(i);
      *staged_at<shape.rows(), shape.cols(), T>(offset, index / shape.cols(), index % shape.cols()) =
          registers::of(values)[i];
    }
  }
}

/// Shows what the threads wrote to each other, and to wgmma.
[[ox::unsafe]] inline void publish() {
  if (on_sm_90a())
    async_proxy::fence_shared();
  sync();
}

/// Brings the tiles of a strip into shared memory.
template <class Strip, int Step> struct fetcher {
  using type = Strip::value_type;
  static constexpr int rows = Strip::template rows<Step>, cols = Strip::template cols<Step>;
  static constexpr int rank = sizeof(Strip::start) / sizeof(u64);
  static_assert(check_shape<shape<rows, cols>>());
  using matrix = staging<type, rows, cols>;
  static constexpr u32 bytes = sizeof(matrix), tma_bytes = matrix::panels * rows * panel_bytes;

  static constexpr extents whole = [] {
    extents result{rank, {1, 1, 1, 1, 1}};
    return result.with(rank - 2, rows).with(rank - 1, cols);
  }();

  static position<rank> at(const Strip &from, u32 step) {
    position<rank> result = from.start;
    result.along[Strip::axis] = step;
    return result;
  }

  /// Whether every tile starts on a boundary of 16 bytes.
  static bool is_aligned(const Strip &from) {
    return cols * sizeof(type) >= piece_bytes && tensor_access::geometry(from.tensor).aligned != 0;
  }

  /// By the tile's threads or the helpers. Copies that the former only start are for the caller to commit and
  /// wait for.
  template <u32 Threads> [[ox::unsafe]] static void by_threads(const Strip &from, u32 step, u32 offset) {
    const tensor_geometry &tensor = tensor_access::geometry(from.tensor);
    const type *const start = tensor_access::start(from.tensor);
    if (Threads == tile_threads && on_gpu() && is_aligned(from)) {
      constexpr u32 piece = piece_bytes / sizeof(type), sweep = piece * tile_threads;
      const u32 first = this_thread() * piece;
      const placement<whole> place(tensor, at(from, step), first);
#pragma unroll
      for (u32 index = 0; index < rows * cols; index += sweep)
        if (sweep <= rows * cols || first < rows * cols) {
          const u32 available = least(place.rest_of_row(index), piece);
          const u64 source = place.template offset<true>(index);
          cp_async::copy<piece_bytes>(
              staged_at<rows, cols, type>(offset, (first | index) / cols, (first | index) % cols),
              start + (available != 0 ? source : 0), available * sizeof(type));
        }
    } else {
      // Unlike a `placement`, this leaves little to compute ahead, for which a producer has no registers.
      const position<rank> tile = at(from, step);
#pragma unroll 2
      for (u32 index = this_thread(); index < rows * cols; index += Threads) {
        bool inside = true;
        u64 source = 0;
        tiles::for_constants<rank>([&](auto axis) {
          constexpr u64 count = whole.along[axis], far = (u64{1} << 63) / count;
          const u64 place = least(tile.along[axis], far) * count | coordinate_of<whole, axis>(index);
          inside &= place < tensor.extent[axis];
          source += place * tensor.stride[axis];
        });
        type value{};
        if (inside)
          value = start[source];
        *staged_at<rows, cols, type>(offset, index / cols, index % cols) = value;
      }
    }
  }

  /// Two blocks that want the same tile each fetch half of its boxes for both.
  static constexpr bool halves = Strip::may_share && matrix::panels * rows >= 16;
  static constexpr u32 box_rows = least<u32>(halves && matrix::panels == 1 ? rows / 2 : rows, most_box_rows);
  static constexpr u32 boxes = matrix::panels * (rows / box_rows);
  static const void *map(const Strip &from) {
    return __ox_tile_map(tensor_access::handle(from.tensor), box_rows);
  }
  static bool suits_tma(const Strip &from) { return is_aligned(from) && map(from) != nullptr; }

  /// By one thread. It counts `tma_bytes` on `done`.
  [[ox::unsafe]] static void by_tma(const Strip &from, u32 step, u32 offset, mbarrier &done, bool paired) {
    const auto copy = [&](u32 box, auto for_both) {
      const u32 row = box / matrix::panels * box_rows, col = box % matrix::panels * matrix::panel_cols;
      const box_corner<whole> corner(at(from, step), row, col);
      const auto target = in_shared(staged_at<rows, cols, type>(offset, row, col));
      constexpr auto name =
          ptx_text("cp.async.bulk.tensor.%4d.shared::cluster.global.mbarrier::complete_tx::bytes");
      if constexpr (for_both)
        ptx<name + ".multicast::cluster [%0], [%1, %2], [%3], 3;">(
            target, map_operand(map(from)), corner.innermost_first, in_shared(&done), imm<rank>);
      else
        ptx<name + " [%0], [%1, %2], [%3];">(target, map_operand(map(from)), corner.innermost_first,
                                             in_shared(&done), imm<rank>);
    };
    if (halves && paired && from.is_shared)
      tiles::for_constants<boxes / 2>(
          [&](auto half) { copy(2 * half + cluster::rank() % 2, std::true_type()); });
    else
      tiles::for_constants<boxes>([&](auto box) { copy(box, std::false_type()); });
  }
};

} // namespace ox::detail::tiles
