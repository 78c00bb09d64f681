/// \file
/// Where a thread is: its coordinates, and the indices that prove which elements are its own.
#pragma once // IWYU pragma: private, include <ox/device.hpp>

#include <cstddef>
#include <ox/detail/compiler.hpp>

namespace ox {

namespace detail {
template <unit Unit> class stride_range;
struct index_access;
} // namespace detail

/// The position of a thread, a warp or a block in the grid. No two have the same, so it is the key to
/// their own elements of a `disjoint_slice` or `disjoint_view`. It can be copied and passed to functions,
/// but not made from a number, kept in memory or sent to another thread.
template <unsigned Rank, detail::unit Unit = detail::unit::thread> class index {
public:
  [[nodiscard]] std::size_t get() const
    requires(Rank == 1)
  {
    return x_;
  }
  [[nodiscard]] std::size_t x() const { return x_; }
  [[nodiscard]] std::size_t y() const { return y_; }
  [[nodiscard]] std::size_t z() const { return z_; }
  /// Columns run along x, rows along y and planes along z.
  [[nodiscard]] std::size_t col() const { return x_; }
  [[nodiscard]] std::size_t row() const { return y_; }
  [[nodiscard]] std::size_t plane() const { return z_; }

private:
  friend detail::index_access;
  index(detail::u64 x, detail::u64 y, detail::u64 z) : x_(x), y_(y), z_(z) {}
  detail::u64 x_, y_, z_;
};

using warp_index = index<1, detail::unit::warp>;
using block_index = index<1, detail::unit::block>;

namespace detail {

struct index_access {
  template <unsigned Rank, unit Unit> static index<Rank, Unit> own() {
    return {__ox_index(Unit, Rank, 0), Rank > 1 ? __ox_index(Unit, Rank, 1) : 0,
            Rank > 2 ? __ox_index(Unit, Rank, 2) : 0};
  }
  /// A grid further along x; or, from the end of a row, back at the start and a grid further along y.
  static index<2> next(index<2> at, std::size_t cols) {
    const u64 x = __ox_next_index(at.x_, unit::thread, 0), y = __ox_next_index(at.y_, unit::thread, 1);
    return {x < cols ? x : __ox_index(unit::thread, 2, 0), x < cols ? at.y_ : y, 0};
  }
  template <unit Unit> static index<1, Unit> next(index<1, Unit> at) {
    return {__ox_next_index(at.x_, Unit, 0), 0, 0};
  }
};

template <unit Unit> class stride_range {
public:
  struct sentinel {};

  explicit stride_range(std::size_t end) : at_(index_access::own<1, Unit>()), end_(end) {}
  [[nodiscard]] stride_range begin() const { return *this; }
  [[nodiscard]] sentinel end() const { return {}; }
  index<1, Unit> operator*() const { return at_; }
  void operator++() { at_ = index_access::next(at_); }
  bool operator!=(sentinel) const { return at_.get() < end_; }

private:
  index<1, Unit> at_;
  std::size_t end_;
};

class stride_range_2d {
public:
  struct sentinel {};

  stride_range_2d(std::size_t cols, std::size_t rows)
      : at_(index_access::own<2, unit::thread>()), cols_(cols), rows_(rows) {}
  [[nodiscard]] stride_range_2d begin() const { return *this; }
  [[nodiscard]] static sentinel end() { return {}; }
  index<2> operator*() const { return at_; }
  void operator++() { at_ = index_access::next(at_, cols_); }
  bool operator!=(sentinel) const { return at_.col() < cols_ && at_.row() < rows_; }

private:
  index<2> at_;
  std::size_t cols_, rows_;
};

} // namespace detail

namespace grid {
/// Blocks in the grid: CUDA's `gridDim`.
inline unsigned size_x() { return detail::__ox_coordinate(detail::coordinate::grid_size, 0); }
inline unsigned size_y() { return detail::__ox_coordinate(detail::coordinate::grid_size, 1); }
inline unsigned size_z() { return detail::__ox_coordinate(detail::coordinate::grid_size, 2); }
} // namespace grid

namespace block {
/// CUDA's `blockIdx`.
inline unsigned id_x() { return detail::__ox_coordinate(detail::coordinate::block, 0); }
inline unsigned id_y() { return detail::__ox_coordinate(detail::coordinate::block, 1); }
inline unsigned id_z() { return detail::__ox_coordinate(detail::coordinate::block, 2); }
/// Threads in the block: CUDA's `blockDim`, and the product of its three.
inline unsigned size_x() { return detail::__ox_coordinate(detail::coordinate::block_size, 0); }
inline unsigned size_y() { return detail::__ox_coordinate(detail::coordinate::block_size, 1); }
inline unsigned size_z() { return detail::__ox_coordinate(detail::coordinate::block_size, 2); }
inline unsigned size() { return size_x() * size_y() * size_z(); }
/// Warps in the block, the last of which may not be full.
inline unsigned warp_count() { return (size() + detail::abi::warp_size - 1) / detail::abi::warp_size; }

/// The block's position in a 1-D grid. `get_mut` gives its element to the block's first thread.
inline block_index index() { return detail::index_access::own<1, detail::unit::block>(); }
/// `index()`, then the same a whole grid further on, and so forth while below `end`.
inline auto grid_stride(std::size_t end) { return detail::stride_range<detail::unit::block>(end); }
} // namespace block

namespace thread {
/// CUDA's `threadIdx`, and the thread's number in its block, with x fastest.
inline unsigned local_x() { return detail::__ox_coordinate(detail::coordinate::thread, 0); }
inline unsigned local_y() { return detail::__ox_coordinate(detail::coordinate::thread, 1); }
inline unsigned local_z() { return detail::__ox_coordinate(detail::coordinate::thread, 2); }
inline unsigned local() { return (local_z() * block::size_y() + local_y()) * block::size_x() + local_x(); }

/// The thread's position in the grid. The rank must be the contract's `domain`.
inline index<1> index_1d() { return detail::index_access::own<1, detail::unit::thread>(); }
inline index<2> index_2d() { return detail::index_access::own<2, detail::unit::thread>(); }
inline index<3> index_3d() { return detail::index_access::own<3, detail::unit::thread>(); }
/// `index_1d()`, then the same a whole grid further on, and so forth while below `end`.
inline auto grid_stride(std::size_t end) { return detail::stride_range<detail::unit::thread>(end); }
/// The same from `index_2d()`, along both axes. The sizes are in the order of `ox::cover`'s.
inline auto grid_stride(std::size_t cols, std::size_t rows) { return detail::stride_range_2d(cols, rows); }
} // namespace thread

namespace warp {
/// Threads in a warp, on every back end. The last warp of a block may have fewer.
inline constexpr unsigned size = detail::abi::warp_size;
inline unsigned lane() { return thread::local() % size; }
/// The warp's number in its block.
inline unsigned id() { return thread::local() / size; }
/// Lanes in this warp: `size`, but for the last warp of a block that is no multiple of it.
inline unsigned lane_count() {
  const unsigned remaining = block::size() - id() * size;
  return block::size() % size == 0 || remaining >= size ? size : remaining;
}

/// The warp's position in a 1-D grid. `get_mut` gives its element to lane 0.
inline warp_index index() { return detail::index_access::own<1, detail::unit::warp>(); }
/// `index()`, then the same a whole grid further on, and so forth while below `end`.
inline auto grid_stride(std::size_t end) { return detail::stride_range<detail::unit::warp>(end); }
} // namespace warp

} // namespace ox
