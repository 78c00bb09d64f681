/// \file
/// Memory that the threads of a block share, and the barriers that order their accesses.
#pragma once // IWYU pragma: private, include <ox/device.hpp>

#include <ox/slice.hpp>

namespace ox {

/// `N` elements for each block, with unspecified contents at first. Declare it as a local variable; a
/// function that is called from two places has two arrays. It converts to a `slice<T>`.
/// For two dimensions, let the elements be rows: `ox::shared<float[33], 32> tile; tile[y][x]`.
template <class T, std::size_t N, std::size_t Alignment = alignof(T)>
  requires(N > 0)
class shared : public slice<T> {
  // The compiler reports less absurd sizes, with the kernel's total.
  static_assert(N <= (1U << 22) / sizeof(T),
                "a kernel has 48 KB of static shared memory at most [ox-device]");
  static_assert(Alignment != 0 && 1024 % Alignment == 0,
                "shared memory is aligned to a power of two up to 1024 bytes [ox-device]");

public:
  shared() : slice<T>(detail::by_handle<1>(detail::__ox_shared(N, sizeof(T), Alignment))) {}
  shared(const shared &) = delete;
  shared &operator=(const shared &) = delete;

  static constexpr std::size_t size() { return N; }
};

/// The shared memory whose size the launch chooses, as elements of `T`. All such variables of a kernel
/// start at the same address: for several arrays, see `shared_arena`.
template <class T> class dynamic_shared : public slice<T> {
public:
  dynamic_shared() : slice<T>(detail::by_handle<1>(detail::__ox_shared(0, sizeof(T), alignof(T)))) {}
  dynamic_shared(const dynamic_shared &) = delete;
  dynamic_shared &operator=(const dynamic_shared &) = delete;
};

/// Divides the dynamic shared memory into arrays of several types. Each starts at the first multiple of its
/// element's size after the one before, so there are no gaps if the larger powers of two come first.
class shared_arena {
public:
  /// The next `count` elements. It is a device error if the launch has not provided that much.
  template <class T> [[nodiscard]] subslice<T> take(std::size_t count) {
    const dynamic_shared<T> memory;
    const std::size_t first = (used_ + sizeof(T) - 1) / sizeof(T);
    used_ = (first + count) * sizeof(T);
    return memory.sub(first, count);
  }

private:
  std::size_t used_ = 0;
};

namespace block {
/// Waits for all threads of the block, and orders their memory accesses. All must reach the same call.
inline void sync() { detail::__ox_block_sync(); }
} // namespace block

namespace warp {
/// The same for the threads of a warp.
inline void sync() { detail::__ox_warp_sync(); }
} // namespace warp

} // namespace ox
