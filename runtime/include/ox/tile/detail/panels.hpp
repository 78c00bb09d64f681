// Matrices in shared memory, in the one form that TMA moves and the tensor cores read, and the way out of a
// tile through them. This is trusted code.
#pragma once

#include <ox/hardware/mma.hpp>
#include <ox/hardware/multiprocessor.hpp>
#include <ox/hardware/swizzle.hpp>
#include <ox/tile/detail/access.hpp>

namespace ox::detail::tiles {

inline constexpr u32 panel_bytes = 128, piece_bytes = 16, most_box_rows = 256;

/// A small matrix is padded to 8 rows and one panel.
template <class T, int Rows, int Cols>
using staging = swizzled<T, swizzle::bytes_128, most(Rows, 8), most<u32>(Cols, panel_bytes / sizeof(T))>;

template <int Rows, int Cols, class T> [[ox::unsafe]] T *staged_at(u32 offset, u32 row, u32 col) {
  return shared_at<T>(offset) + staging<T, Rows, Cols>::position(row, col);
}

inline auto map_operand(const void *map) { return ptx_operand<ptx_role::tensor_map, scalar::u64, 0>{map}; }

/// TMA's coordinates for an element of a tile.
template <extents Shape> struct box_corner {
  box_corner(const position<Shape.rank> &tile, u32 row, u32 col) {
    tiles::for_constants<Shape.rank>([&](auto axis) {
      // What is too far for 32 bits becomes negative, and so lies outside too.
      constexpr u64 count = Shape.along[axis], limit = (u64{1} << 31) / count;
      constexpr int k = Shape.rank - 1 - axis;
      innermost_first[k] = static_cast<int>(least(tile.along[axis], limit) * count + (k == 0   ? col
                                                                                      : k == 1 ? row
                                                                                               : 0));
    });
  }

  int innermost_first[Shape.rank];
};

/// Has the producers, who are some steps ahead, bring a matrix into the L2 cache. The compiler knows this
/// name, and drops the call if they cannot tell whether it is reached.
template <extents Shape, class T>
[[ox::unsafe]] void prefetch_if_able(const tensor_parameter<const T> &from, const position<Shape.rank> &at) {
  if constexpr (is_matrix(Shape) && 1 << Shape.bits() == Shape.rows() * Shape.cols() &&
                Shape.rows() <= most_box_rows)
    if (this_role() == tile_role::producer) {
      const void *const map = __ox_tile_map(tensor_access::handle(from), Shape.rows());
      const bool acts = (map != nullptr) & (tensor_access::geometry(from).aligned != 0) & (this_warp() == 0);
      tiles::for_constants<Shape.cols() * sizeof(T) / panel_bytes>([&](auto panel) {
        const box_corner<Shape> corner(at, 0, panel * panel_bytes / sizeof(T));
        ptx<"{ .reg .pred ox_one; elect.sync _|ox_one, -1; and.pred ox_one, ox_one, %0;\n"
            "\t@ox_one cp.async.bulk.prefetch.tensor.%3d.L2.global [%1, %2]; }">(
            acts, tiles::map_operand(map), corner.innermost_first, imm<Shape.rank>);
      });
    }
}

/// Stores of a consumer that go on while it starts its next tile. Each warp hands its 16 rows to TMA, a panel
/// at a time.
template <extents Shape, class T> class outbox {
  static constexpr layout held = layout_of(Shape);
  static constexpr u32 warp_rows = 16, panel_cols = panel_bytes / sizeof(T), run = panel_cols / 2;
  static constexpr u32 warp_bytes = warp_rows * panel_bytes,
                       stage_bytes = warp_bytes * tile_threads / abi::warp_size;

public:
  static constexpr bool suits = is_matrix(Shape) && 1 << Shape.bits() == Shape.rows() * Shape.cols() &&
                                (sizeof(T) == 2 || sizeof(T) == 4) &&
                                Shape.cols() >= panel_cols * (splits_columns(Shape) ? 2 : 1);

  /// Orders the warp's earlier stores before whatever it does next to the tensor.
  [[ox::unsafe]] static void flush() {
    if constexpr (suits)
      if (this_role() == tile_role::consumer) {
        ptx<"cp.async.bulk.wait_group 0;">();
        __ox_warp_sync();
      }
  }

  /// Orders the thread's loads from the tensor before its later stores.
  [[ox::unsafe]] static void fence() {
    if constexpr (suits)
      if (this_role() == tile_role::consumer)
        ptx<"fence.proxy.async.global;">();
  }

  /// Returns false if it cannot, and then all threads do.
  [[ox::unsafe]] static bool send(const tensor_parameter<T> &to, const position<Shape.rank> &at,
                                  tile_of<T, Shape> source) {
    if constexpr (suits)
      if (this_role() == tile_role::consumer) {
        const auto &state = *static_cast<const tile_channel *>(__ox_channel(stage_bytes, true));
        const void *const map = __ox_tile_map(tensor_access::handle(to), warp_rows);
        if (state.stages == 0)
          return false;
        const bool by_tma =
            map && moves_runs<Shape, piece_bytes / sizeof(T)>(tensor_access::geometry(to), at);
        flush();
        const u32 memory = state.memory + this_warp() * outgoing_stages * warp_bytes;
        tiles::for_constants<held.size() / run>([&](auto panel) {
          if constexpr (panel >= outgoing_stages) {
            ptx<"cp.async.bulk.wait_group.read %0;">(imm<outgoing_stages - 1>);
            __ox_warp_sync();
          }
          const u32 offset = memory + panel % outgoing_stages * warp_bytes;
          write<panel * run>(offset, registers::of(source));
          const u32 index =
              spread<held.threads>(this_warp() * abi::warp_size) | spread<held.registers>(panel * run);
          // With one way into shared memory, the compiler can compute each panel just before it leaves.
          if (by_tma) [[likely]]
            start(map, at, index, offset);
          else
            copy_out(to, at, index, offset);
        });
        return true;
      }
    return false;
  }

private:
  template <u32 First> static void write(u32 offset, const T (&values)[held.size()]) {
    const u32 lane = this_thread() % abi::warp_size;
    const auto place = [&](u32 row, u32 col) {
      return staged_at<warp_rows, panel_cols, T>(offset, row, col);
    };
    constexpr u32 piece = sizeof(T) == 2 ? 8 : 2;
    tiles::for_constants<run / piece>([&](auto k) {
      u32 words[piece * sizeof(T) / 4];
      __builtin_memcpy(words, &values[First + k * piece], sizeof words);
      if constexpr (sizeof(T) == 2)
        warp::store_matrices(place(lane % 16, 16 * k + lane / 16 * 8), words);
      else
        ptx<"st.shared.v2.b32 [%0], %1;">(in_shared(place(lane / 4 + k % 2 * 8, k / 2 * 8 + lane % 4 * 2)),
                                          words);
    });
  }

  /// For a tensor that TMA cannot write.
  static void copy_out(const tensor_parameter<T> &to, const position<Shape.rank> &at, u32 first, u32 offset) {
    const placement<Shape> place(tensor_access::geometry(to), at, first);
    __ox_warp_sync();
#pragma nounroll
    for (u32 k = this_thread() % abi::warp_size; k < warp_rows * panel_cols; k += abi::warp_size)
      if (const u32 index = k / panel_cols * Shape.cols() + k % panel_cols; place.contains(index))
        tensor_access::start(to)[place.offset(index)] =
            *staged_at<warp_rows, panel_cols, T>(offset, k / panel_cols, k % panel_cols);
    __ox_warp_sync();
  }

  static void start(const void *map, const position<Shape.rank> &at, u32 index, u32 offset) {
    ptx<"fence.proxy.async.shared::cta;">();
    __ox_warp_sync();
    const box_corner<Shape> corner(at, index / Shape.cols(), index % Shape.cols());
    if (warp::elect())
      ptx<"cp.async.bulk.tensor.%3d.global.shared::cta.bulk_group [%0, %1], [%2]; "
          "cp.async.bulk.commit_group;">(tiles::map_operand(map), corner.innermost_first,
                                         in_shared(shared_at<T>(offset)), imm<Shape.rank>);
  }
};

} // namespace ox::detail::tiles
