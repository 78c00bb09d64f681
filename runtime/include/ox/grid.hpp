/// \file
/// How many threads a launch has. A kernel's `domain` is the rank of its grid.
#pragma once // IWYU pragma: private, include <ox/host.hpp>

#include <cstddef>
#include <type_traits>

namespace ox {

namespace detail {
struct grid_request;
} // namespace detail

struct size_2d {
  std::size_t x = 1, y = 1;
};
struct size_3d {
  std::size_t x = 1, y = 1, z = 1;
};

/// Blocks in the grid, threads in a block, and bytes of dynamic shared memory for each block. A launch
/// provides the contract's `dynamic_shared` if that is more.
struct grid_1d {
  std::size_t blocks = 1, threads = 1;
  std::size_t dynamic_shared = 0;
};
struct grid_2d {
  size_2d blocks = {}, threads = {};
  std::size_t dynamic_shared = 0;
};
struct grid_3d {
  size_3d blocks = {}, threads = {};
  std::size_t dynamic_shared = 0;
};

/// The smallest grid with at least this many threads along x (columns), y (rows) and z (planes). Its
/// blocks are the contract's, or else have up to 256 threads.
template <unsigned Rank>
  requires(Rank >= 1 && Rank <= 3)
class cover {
public:
  template <class... Count>
    requires(sizeof...(Count) == Rank && (std::is_integral_v<Count> && ...))
  constexpr explicit cover(Count... counts) : threads_{static_cast<std::size_t>(counts)...} {}

  [[nodiscard]] constexpr cover with_dynamic_shared(std::size_t bytes) const {
    cover result = *this;
    result.dynamic_shared_ = bytes;
    return result;
  }

private:
  friend detail::grid_request;
  size_3d threads_;
  std::size_t dynamic_shared_ = 0;
};

template <class... Count>
  requires(std::is_integral_v<Count> && ...)
cover(Count...) -> cover<sizeof...(Count)>;

} // namespace ox
