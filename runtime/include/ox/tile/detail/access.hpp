// Loads and stores of whole tiles. This is trusted code: it reaches global memory through raw pointers, and
// only at coordinates that `placement` finds inside the tensor, whose geometry the launch has checked.
#pragma once

#include <ox/tile/tile.hpp>

namespace ox::detail {

struct tensor_access {
  template <class T> static const tensor_geometry &geometry(const tensor_parameter<T> &of) {
    return of.geometry_;
  }
  template <class T> static u64 handle(const tensor_parameter<T> &of) { return of.handle(); }
  template <class T> static T *start(const tensor_parameter<T> &of) { return of.address(); }
  /// Checked against the tensor's span. The caller answers for races on an output.
  template <class T> [[ox::unsafe]] static T &element(const tensor_parameter<T> &of, u64 offset) {
    return of.element(offset);
  }
};

namespace tiles {

/// A position in units of tiles.
template <int Rank> struct position {
  u64 along[Rank];
};

template <int Rank, class... Index> position<Rank> position_of(Index... given) {
  static_assert(sizeof...(Index) == Rank && (std::is_integral_v<Index> && ...),
                "give one integer coordinate for each axis [ox-tile]");
  return {{static_cast<u64>(given)...}};
}

/// Where the elements of a tile lie in a tensor, counted from one of them.
template <extents Shape> class placement {
public:
  placement(const tensor_geometry &tensor, const position<Shape.rank> &at, u32 first = 0) {
    tiles::for_constants<Shape.rank>([&](auto axis) {
      constexpr u64 count = Shape.along[axis];
      const u64 extent = tensor.extent[axis], origin = at.along[axis] * count;
      const u32 skipped = coordinate_of<Shape, axis>(first);
      const u64 room = at.along[axis] < (extent + count - 1) / count ? least(extent - origin, count) : 0;
      room_[axis] = static_cast<int>(room) - static_cast<int>(skipped);
      stride_[axis] = tensor.stride[axis];
      first_ += (origin + skipped) * stride_[axis];
    });
  }

  /// `index` shares no bit with `first`.
  [[nodiscard]] bool contains(u32 index) const {
    bool inside = true;
    tiles::for_constants<Shape.rank>(
        [&](auto axis) { inside &= static_cast<int>(coordinate_of<Shape, axis>(index)) < room_[axis]; });
    return inside;
  }
  /// The elements of its row, from this one on, that lie inside.
  [[nodiscard]] u32 rest_of_row(u32 index) const {
    constexpr int last = Shape.rank - 1;
    return contains(index) ? room_[last] - coordinate_of<Shape, last>(index) : 0;
  }
  template <bool Contiguous = false> [[nodiscard]] u64 offset(u32 index) const {
    u64 result = first_;
    tiles::for_constants<Shape.rank>([&](auto axis) {
      constexpr bool unit = Contiguous && axis == Shape.rank - 1;
      result += coordinate_of<Shape, axis>(index) * (unit ? 1 : stride_[axis]);
    });
    return result;
  }

private:
  u64 first_ = 0;
  u64 stride_[Shape.rank];
  int room_[Shape.rank];
};

/// How a tile lies in registers while it meets global memory.
struct access_plan {
  /// A thread's pairs of 16-bit elements in a matrix are only half a sector, so four lanes trade them.
  bool trades;
  layout traded, sorted;
  u32 run = 1; ///< Elements in one access.

  constexpr access_plan(extents shape, u32 size)
      : trades(is_matrix(shape) && size == 2 && shape.cols() >= (splits_columns(shape) ? 64 : 32)),
        traded(layout_of(shape)) {
    for (int k = 0; trades && k < 2; ++k)
      std::swap(traded.threads.to[k], traded.registers.to[2 + k]);
    sorted.threads = traded.threads;
    sorted.fill(shape.bits());
    for (int k = 0; sorted.registers[k] == k && 1 << k < shape.cols() && 16 % (2 * run * size) == 0; ++k)
      run *= 2;
  }
};

/// Between `layout_of` and `access_plan::traded`, in either direction.
template <class T, std::size_t N> void trade_pairs(T (&values)[N]) {
#pragma unroll
  for (u32 group = 0; group < N; group += 16) {
    u32 words[8];
    __builtin_memcpy(words, &values[group], sizeof words);
    tiles::for_constants<8>([&](auto step) {
      constexpr u32 bit = step / 4, distance = 2 << bit, k = step % 4;
      constexpr u32 low = k % distance + k / distance * 2 * distance;
      const bool upper = (this_thread() >> bit & 1) != 0;
      const u32 a = words[low], b = words[low + distance];
      const u32 received = tiles::from_lane_xor(upper ? a : b, 1U << bit);
      words[low] = upper ? received : a;
      words[low + distance] = upper ? b : received;
    });
    __builtin_memcpy(static_cast<void *>(&values[group]), words, sizeof words);
  }
}

/// The bits of `Bytes` bytes, which one instruction moves.
template <u32 Bytes> struct packet_of {
  using word = unsigned_of<least(Bytes, 4U)>;
  using type [[gnu::vector_size(Bytes), gnu::may_alias]] = word;
};

/// Whether a tile's runs of this length are aligned, and lie wholly inside or outside.
template <extents Shape, u32 Run>
bool moves_runs(const tensor_geometry &tensor, const position<Shape.rank> &at) {
  constexpr int last = Shape.rank - 1;
  const u64 width = tensor.extent[last];
  return Run > 1 && on_gpu() && tensor.aligned != 0 &&
         (width % Run == 0 || at.along[last] < width / Shape.cols());
}

/// Calls `visit` with the register and the offset of each of the thread's elements that lies inside. This is
/// the way of the CPU, which gains nothing from trading elements, or from unrolling all of a long loop.
template <extents Shape, class Visit>
void visit_inside(const tensor_geometry &tensor, const position<Shape.rank> &at, Visit visit) {
  constexpr layout held = layout_of(Shape);
  constexpr u32 size = held.size();
#pragma nounroll
  for (u32 first = 0; first < size; first += cpu_group) {
    const placement<Shape> place(tensor, at, index_in<held>(first));
#pragma unroll
    for (u32 i = 0; i < cpu_group; ++i)
      if (const u32 index = spread<held.registers>(i); place.contains(index))
        visit(first + i, place.offset(index));
  }
}

template <extents Shape, class Stored, class T = std::remove_const_t<Stored>>
[[ox::unsafe]] tile_of<T, Shape> load_tile(const tensor_parameter<Stored> &from,
                                           const position<Shape.rank> &at, std::type_identity_t<T> padding) {
  constexpr access_plan plan(Shape, sizeof(T));
  constexpr u32 size = plan.sorted.size(), run = plan.run;
  const tensor_geometry &tensor = tensor_access::geometry(from);
  if constexpr (size > cpu_group)
    if (!on_gpu()) {
      const T *const start = tensor_access::start(from);
      tile_of<T, Shape> result(padding);
      tiles::visit_inside<Shape>(tensor, at,
                                 [&](u32 i, u64 offset) { registers::of(result)[i] = start[offset]; });
      return result;
    }
  const placement<Shape> place(tensor, at, index_in<plan.sorted>(0));
  const T *const start = tensor_access::start(from);
  T values[size];
  if (moves_runs<Shape, run>(tensor, at)) {
    if constexpr (run > 1) {
      using packet = packet_of<run * sizeof(T)>::type;
      const auto outside = __builtin_bit_cast(packet, ox::splat<run>(padding));
#pragma unroll
      for (u32 i = 0; i < size; i += run) {
        // With no branch, all loads go out together. An aligned tensor has a first run.
        const u32 index = spread<plan.sorted.registers>(i);
        const bool inside = place.contains(index);
        const u64 offset = place.template offset<true>(index);
        const packet loaded = *reinterpret_cast<const packet *>(start + (inside ? offset : 0));
        const packet bits = inside ? loaded : outside;
        __builtin_memcpy(static_cast<void *>(&values[i]), &bits, sizeof bits);
      }
    }
  } else {
#pragma unroll
    for (u32 i = 0; i < size; ++i) {
      const u32 index = spread<plan.sorted.registers>(i);
      T value = padding;
      if constexpr (run == 1 && std::is_const_v<Stored> && sizeof(T) > 1 && sizeof(T) <= 8)
        if (this_role() == tile_role::consumer) {
          // Given a branch, LLVM moves the value's first use into it, and so waits for the load at once.
          ptx<"@%2 ld.global.nc.b%3 %0, [%1];", ptx_effect::ordered>(
              in_out(value), start + place.offset(index), place.contains(index), imm<8 * sizeof(T)>);
          values[i] = value;
          continue;
        }
      if (place.contains(index))
        value = start[place.offset(index)];
      values[i] = value;
    }
  }
  tile_of<T, Shape> result;
  tiles::rearrange<plan.sorted, plan.traded>(values, registers::of(result));
  if constexpr (plan.trades)
    tiles::trade_pairs(registers::of(result));
  return result;
}

template <extents Shape, class T>
[[ox::unsafe]] void store_tile(const tensor_parameter<T> &to, const position<Shape.rank> &at,
                               tile_of<T, Shape> source) {
  constexpr access_plan plan(Shape, sizeof(T));
  constexpr u32 size = plan.sorted.size(), run = plan.run;
  if constexpr (size > cpu_group)
    if (!on_gpu()) {
      T *const start = tensor_access::start(to);
      if (owns<layout_of(Shape)>())
        tiles::visit_inside<Shape>(tensor_access::geometry(to), at,
                                   [&](u32 i, u64 offset) { start[offset] = registers::of(source)[i]; });
      return;
    }
  if constexpr (plan.trades)
    tiles::trade_pairs(registers::of(source));
  T values[size];
  tiles::rearrange<plan.traded, plan.sorted>(registers::of(source), values);
  if (!owns<plan.sorted>())
    return;

  const tensor_geometry &tensor = tensor_access::geometry(to);
  const placement<Shape> place(tensor, at, index_in<plan.sorted>(0));
  T *const start = tensor_access::start(to);
  if (moves_runs<Shape, run>(tensor, at)) {
    if constexpr (run > 1) {
      using packet = packet_of<run * sizeof(T)>::type;
#pragma unroll
      for (u32 i = 0; i < size; i += run) {
        packet bits;
        __builtin_memcpy(&bits, &values[i], sizeof bits);
        if (const u32 index = spread<plan.sorted.registers>(i); place.contains(index))
          *reinterpret_cast<packet *>(start + place.template offset<true>(index)) = bits;
      }
    }
  } else {
#pragma unroll
    for (u32 i = 0; i < size; ++i)
      if (const u32 index = spread<plan.sorted.registers>(i); place.contains(index))
        start[place.offset(index)] = values[i];
  }
}

/// The tile of a block. Blocks wind through the last two axes in bands of rows, so that those which run
/// together share their inputs in L2, and the two of a pair share their rows or their columns.
template <int Rank> position<Rank> own_position(const tensor_geometry &output, u32 number = this_block()) {
  position<Rank> result{};
  if constexpr (Rank == 1) {
    result.along[0] = number;
  } else {
    constexpr u32 band = 16;
    // The launch has no empty axis, but the compiler would check each division.
    const u32 rows = most(output.tiles[Rank - 2], 1U), cols = most(output.tiles[Rank - 1], 1U);
    u32 row = 0, col = 0;
    if constexpr (Rank > 2) {
      const u32 plane = most(rows * cols, 1U);
      u32 outer = number / plane;
      number %= plane;
      tiles::for_constants<Rank - 3>([&](auto k) {
        const u32 count = most(output.tiles[Rank - 3 - k], 1U);
        result.along[Rank - 3 - k] = outer % count;
        outer /= count;
      });
      result.along[0] = outer;
    }
    if (cols == 1) {
      row = number;
    } else {
      const u32 top = number / band / cols * band, height = most(least(band, rows - top), 1U);
      row = (number - top * cols) % height;
      col = (number - top * cols) / height;
      row = top + ((col & height) % 2 == 0 ? row : height - 1 - row);
      col = top / band % 2 == 0 ? col : cols - 1 - col;
    }
    result.along[Rank - 2] = output.last_rows_first != 0 ? rows - 1 - row : row;
    result.along[Rank - 1] = col;
  }
  return result;
}

/// The launch is refused unless the two extents are equal.
template <int AxisA, int AxisB, class A, class B>
void require_same_extent(const tensor_parameter<A> &a, const tensor_parameter<B> &b) {
  __ox_same_extent(tensor_access::handle(a), AxisA, tensor_access::handle(b), AxisB);
}

} // namespace tiles
} // namespace ox::detail
