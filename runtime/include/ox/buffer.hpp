/// \file
/// Device memory, and the views of it that a launch passes to a kernel.
#pragma once // IWYU pragma: private, include <ox/host.hpp>

#include <initializer_list>
#include <ox/detail/host_span.hpp>
#include <ox/detail/window.hpp>
#include <ox/vec.hpp>
#include <span>
#include <type_traits>
#include <vector>

namespace ox {

/// Elements of a buffer, in 1, 2 or 3 dimensions; a kernel gets them as a `slice`, `view_2d` or `view_3d`.
/// A view keeps the buffer's memory alive. Making one that reaches outside its source is an error.
template <class T, unsigned Rank = 1> class buffer_view {
  static constexpr bool flat = Rank == 1, writable = !std::is_const_v<T>;

public:
  using value_type = std::remove_const_t<T>;

  buffer_view() = default;
  template <class U>
    requires std::is_same_v<T, const U>
  buffer_view(const buffer_view<U, Rank> &other) : state_(detail::internals::state(other)) {}

  [[nodiscard]] std::size_t size() const { return planes() * rows() * cols(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::size_t cols() const { return state_.shape.extent[0]; }
  [[nodiscard]] std::size_t rows() const { return state_.shape.extent[1]; }
  [[nodiscard]] std::size_t planes() const { return state_.shape.extent[2]; }
  /// The device address. The runtime does not know of work through it: see `ox::interop`.
  [[nodiscard]] T *native() const { return __builtin_bit_cast(T *, state_.shape.address); }

  [[nodiscard]] buffer_view sub(std::size_t first, std::size_t count) const
    requires flat
  {
    return narrowed(0, first, count);
  }
  [[nodiscard]] buffer_view sub_cols(std::size_t first, std::size_t count) const
    requires(Rank >= 2)
  {
    return narrowed(0, first, count);
  }
  [[nodiscard]] buffer_view sub_rows(std::size_t first, std::size_t count) const
    requires(Rank >= 2)
  {
    return narrowed(1, first, count);
  }
  [[nodiscard]] buffer_view sub_planes(std::size_t first, std::size_t count) const
    requires(Rank == 3)
  {
    return narrowed(2, first, count);
  }

  /// Strides are in elements. Without them, rows and planes follow one another with no gap.
  [[nodiscard]] buffer_view<T, 2> as_2d(std::size_t rows, std::size_t cols) const {
    return as_2d(rows, cols, cols);
  }
  [[nodiscard]] buffer_view<T, 2> as_2d(std::size_t rows, std::size_t cols, std::size_t row_stride) const
    requires flat
  {
    return reshaped<2>({.extent = {cols, rows, 1}, .stride = {row_stride, 0}});
  }
  [[nodiscard]] buffer_view<T, 3> as_3d(std::size_t planes, std::size_t rows, std::size_t cols) const {
    return as_3d(planes, rows, cols, rows * cols, cols);
  }
  [[nodiscard]] buffer_view<T, 3> as_3d(std::size_t planes, std::size_t rows, std::size_t cols,
                                        std::size_t plane_stride, std::size_t row_stride) const
    requires flat
  {
    return reshaped<3>({.extent = {cols, rows, planes}, .stride = {row_stride, plane_stride}});
  }
  /// The same memory as elements of `vec<T, N>`. The view must start and end at a boundary of one.
  template <std::size_t N>
    requires flat
  [[nodiscard]] auto as_vec() const {
    using group = std::conditional_t<writable, vec<value_type, N>, const vec<value_type, N>>;
    return detail::internals::make<buffer_view<group>>(detail::regroup(state_, sizeof(group)));
  }

  /// These two wait for the stream, as `stream::sync` does.
  [[nodiscard]] std::vector<value_type> to_host(const stream &on) const
    requires flat
  {
    // std::vector<bool> has no array to copy into.
    constexpr bool packed = std::is_same_v<value_type, bool>;
    std::vector<std::conditional_t<packed, char, value_type>> values(size());
    detail::copy_to_host(on, state_, values.data(), values.size());
    if constexpr (packed)
      return {values.begin(), values.end()};
    else
      return values;
  }
  void copy_to_host(const stream &on, detail::host_span<value_type> target) const
    requires flat
  {
    detail::copy_to_host(on, state_, target.data(), target.size());
  }
  /// Returns once `source` has been read. For a copy that does not wait, see `pinned_buffer`.
  void copy_from_host(const stream &on, detail::host_span<const value_type> source) const
    requires(flat && writable)
  {
    detail::copy_from_host(on, source.data(), source.size(), state_);
  }
  void set_zero(const stream &on) const
    requires(flat && writable)
  {
    detail::set_zero(on, state_);
  }

private:
  friend detail::internals;

  [[nodiscard]] buffer_view narrowed(unsigned axis, std::size_t first, std::size_t count) const {
    return detail::internals::make<buffer_view>(detail::narrow(state_, axis, first, count));
  }
  template <unsigned To> [[nodiscard]] buffer_view<T, To> reshaped(const detail::layout &shape) const {
    return detail::internals::make<buffer_view<T, To>>(detail::reshape(state_, shape));
  }

  detail::window state_;
};

/// Owns elements on a device. The memory comes from a pool in stream order, and goes back once the buffer
/// and its views are gone and the last work that uses it has ended. Members are as for `buffer_view`.
template <class T> class buffer {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
                "a buffer's elements must be trivially copyable and not const [ox-param]");
  static_assert(alignof(T) <= detail::buffer_alignment, "a buffer's elements can be aligned to 256 at most");

public:
  using value_type = T;

  buffer() = default;
  buffer(buffer &&other) noexcept : state_(std::exchange(other.state_, {})) {}
  buffer &operator=(buffer &&other) noexcept {
    state_ = std::exchange(other.state_, {});
    return *this;
  }

  static buffer uninitialized(const stream &on, std::size_t count) {
    return buffer(detail::allocate(on, count, sizeof(T)));
  }
  static buffer zeroed(const stream &on, std::size_t count) {
    buffer result = uninitialized(on, count);
    result.set_zero(on);
    return result;
  }
  static buffer from_host(const stream &on, detail::host_span<const T> values) {
    buffer result = uninitialized(on, values.size());
    result.copy_from_host(on, values);
    return result;
  }
  static buffer from_host(const stream &on, std::initializer_list<T> values) {
    return from_host(on, detail::host_span<const T>(values.begin(), values.size()));
  }
  /// Uses memory that the caller owns, and keeps alive for as long as the result and its views. The last
  /// of those to go waits for the work on it, unless that is on a borrowed stream.
  static buffer borrow(const context &in, T *address, std::size_t count) {
    return buffer(detail::borrow(in, address, count, sizeof(T), alignof(T)));
  }

  [[nodiscard]] buffer_view<T> view() { return detail::internals::make<buffer_view<T>>(state_); }
  [[nodiscard]] buffer_view<const T> view() const {
    return detail::internals::make<buffer_view<const T>>(state_);
  }
  operator buffer_view<T>() { return view(); }
  operator buffer_view<const T>() const { return view(); }

  [[nodiscard]] std::size_t size() const { return state_.shape.extent[0]; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] T *native() { return view().native(); }
  [[nodiscard]] const T *native() const { return view().native(); }

  [[nodiscard]] auto sub(std::size_t first, std::size_t count) { return view().sub(first, count); }
  [[nodiscard]] auto sub(std::size_t first, std::size_t count) const { return view().sub(first, count); }
  [[nodiscard]] auto as_2d(auto... sizes) { return view().as_2d(sizes...); }
  [[nodiscard]] auto as_2d(auto... sizes) const { return view().as_2d(sizes...); }
  [[nodiscard]] auto as_3d(auto... sizes) { return view().as_3d(sizes...); }
  [[nodiscard]] auto as_3d(auto... sizes) const { return view().as_3d(sizes...); }
  template <std::size_t N> [[nodiscard]] auto as_vec() { return view().template as_vec<N>(); }
  template <std::size_t N> [[nodiscard]] auto as_vec() const { return view().template as_vec<N>(); }

  [[nodiscard]] std::vector<T> to_host(const stream &on) const { return view().to_host(on); }
  void copy_to_host(const stream &on, detail::host_span<T> target) const { view().copy_to_host(on, target); }
  void copy_from_host(const stream &on, detail::host_span<const T> source) {
    view().copy_from_host(on, source);
  }
  void set_zero(const stream &on) { view().set_zero(on); }

private:
  friend detail::internals;
  template <class> friend class pinned_buffer;
  explicit buffer(detail::window owned) : state_(std::move(owned)) {}

  detail::window state_;
};

/// Page-locked host memory, zero at first. `ox::copy` moves it without waiting, and kernels on any device of
/// its back end can reach it as they do a buffer. Its destruction waits for the work that uses it.
template <class T> class pinned_buffer : private buffer<T> {
  using base = buffer<T>;

public:
  using value_type = T;

  pinned_buffer() = default;
  pinned_buffer(const context &in, std::size_t count) : base(detail::allocate_pinned(in, count, sizeof(T))) {}

  using base::as_2d, base::as_3d, base::as_vec, base::empty, base::size, base::sub, base::view;

  /// The elements, after waiting for the work that uses them, as `event::sync` does. Use the span only
  /// until more such work is submitted.
  [[nodiscard]] std::span<T> host() { return host(0, size()); }
  /// The same for some of them. It does not wait for streams that use only the others.
  [[nodiscard]] std::span<T> host(std::size_t first, std::size_t count) { return await(sub(first, count)); }
  /// These wait only for work that writes.
  [[nodiscard]] std::span<const T> host() const { return host(0, size()); }
  [[nodiscard]] std::span<const T> host(std::size_t first, std::size_t count) const {
    return await(sub(first, count));
  }

private:
  friend detail::internals;

  template <class U> static std::span<U> await(const buffer_view<U> &part) {
    void *address = detail::await_host_access(detail::internals::state(part), !std::is_const_v<U>);
    return {static_cast<U *>(address), address ? part.size() : 0};
  }
};

/// The result of `ox::mut`: a view that a launch or a copy may write.
template <class T, unsigned Rank = 1> class mut_view {
  friend detail::internals;
  detail::window state_;
};

/// Marks an output.
template <class T, unsigned Rank> [[nodiscard]] mut_view<T, Rank> mut(buffer_view<T, Rank> target) {
  static_assert(!std::is_const_v<T>, "ox::mut needs a buffer or view that is not const");
  return detail::internals::make<mut_view<T, Rank>>(std::move(detail::internals::state(target)));
}
template <class Buffer>
  requires requires(Buffer &owner) { owner.view(); }
[[nodiscard]] auto mut(Buffer &target) {
  return ox::mut(target.view());
}

/// Copies in stream order, without waiting, between buffers of one size that do not overlap. Either may
/// be pinned, or on another device of the stream's back end.
template <class T>
void copy(const stream &on, const std::type_identity_t<buffer_view<const T>> &source,
          const mut_view<T> &target) {
  detail::copy(on, detail::internals::state(source), detail::internals::state(target));
}
template <class T> void copy(const stream &on, const pinned_buffer<T> &source, const mut_view<T> &target) {
  ox::copy(on, source.view(), target);
}

} // namespace ox
