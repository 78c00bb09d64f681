/// \file
/// Indices that come from data and are known to differ, so that threads may write through them.
#pragma once // IWYU pragma: private, include <ox/host.hpp>

#include <cstdint>
#include <ox/detail/call.hpp>

namespace ox {

/// A kernel parameter. No two of its entries are equal, so `out[places[i]]` has no race if `i` is each
/// thread's own. A launch passes a `permutation_buffer`.
class permutation : public detail::region<const std::uint32_t, detail::access::distinct, 1> {
public:
  using region::region;

  [[nodiscard]] std::size_t size() const { return extent(0); }
  std::uint32_t operator[](std::size_t i) const { return element(i); }
};

namespace detail {
window allocate_distinct(const stream &on, const std::uint32_t *values, u64 count);
window allocate_distinct(const stream &on, const window &values);
} // namespace detail

/// Indices on a device that were checked once and cannot change. They need not cover a whole range.
/// Making one with a repeated index is an error that names both positions. Copies share the memory.
class permutation_buffer {
public:
  permutation_buffer() = default;

  static permutation_buffer from_host(const stream &on, detail::host_span<const std::uint32_t> indices) {
    return permutation_buffer(detail::allocate_distinct(on, indices.data(), indices.size()));
  }
  static permutation_buffer from_host(const stream &on, std::initializer_list<std::uint32_t> indices) {
    return from_host(on, detail::host_span<const std::uint32_t>(indices.begin(), indices.size()));
  }
  /// Copies what a kernel computed. It waits for the stream, since the host does the checking.
  static permutation_buffer from_buffer(const stream &on, const buffer_view<const std::uint32_t> &indices) {
    return permutation_buffer(detail::allocate_distinct(on, detail::internals::state(indices)));
  }

  [[nodiscard]] std::size_t size() const { return state_.shape.extent[0]; }
  /// For a kernel that takes the indices as an ordinary input.
  [[nodiscard]] buffer_view<const std::uint32_t> view() const {
    return detail::internals::make<buffer_view<const std::uint32_t>>(state_);
  }

private:
  explicit permutation_buffer(detail::window checked) : state_(std::move(checked)) {}

  friend detail::internals;
  detail::window state_;
};

template <> struct detail::argument<permutation_buffer> {
  static auto pass(const permutation_buffer &indices) {
    return view_set<1, permutation, slice<const std::uint32_t>>(internals::state(indices).shape);
  }
  static binding bind(const permutation_buffer &indices) { return {&internals::state(indices), false}; }
};

} // namespace ox
