/// \file
/// Kernel parameters that any thread may index anywhere. Every index is checked.
/// With a const element type they are inputs. Otherwise they are outputs, which the launch passes with
/// `ox::mut`, and whose plain accesses must be free of races.
#pragma once // IWYU pragma: private, include <ox/device.hpp>

#include <ox/subslice.hpp>

namespace ox {

template <class T> class slice : public detail::region<T, detail::access_of<T>, 1> {
  using base = detail::region<T, detail::access_of<T>, 1>;

  struct elements {
    detail::u64 handle = 0;
    T &operator[](std::size_t i) const { return slice(detail::by_handle<1>(handle))[i]; }
  };

public:
  using value_type = std::remove_const_t<T>;
  using iterator = detail::checked_iterator<T, elements>;

  using base::base;
  /// Inside a kernel, an output can be lent to a function that only reads.
  template <class U>
    requires std::is_same_v<T, const U>
  slice(const slice<U> &writable) : base(detail::by_handle<1>(writable.handle())) {}

  [[nodiscard]] std::size_t size() const { return base::extent(0); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  T &operator[](std::size_t i) const { return base::element(i); }
  [[nodiscard]] auto atomic(std::size_t i) const { return atomic_ref<T>(base::element(i)); }
  /// `count` elements from `first` on. It is a device error if the last of them lies outside.
  [[nodiscard]] subslice<T> sub(std::size_t first, std::size_t count) const {
    return subslice<T>(*this).sub(first, count);
  }

  /// Elements `i` to `i + N - 1` in one access. `i` must be a multiple of `N`, and the launch is refused
  /// unless the slice starts at such a boundary.
  template <std::size_t N>
    requires detail::one_access<T, N>
  [[nodiscard]] vec<value_type, N> load(std::size_t i) const {
    return base::template element<const vec<value_type, N>>(i);
  }
  template <std::size_t N>
    requires(!std::is_const_v<T> && detail::one_access<T, N>)
  void store(std::size_t i, const vec<value_type, N> &values) const {
    base::template element<vec<T, N>>(i) = values;
  }

  [[nodiscard]] iterator begin() const { return {{base::handle()}, 0}; }
  [[nodiscard]] iterator end() const { return {{base::handle()}, size()}; }

  /// The raw address. Accesses through it need `[[unsafe]]`.
  [[nodiscard]] T *data() const { return base::address(); }

private:
  template <class> friend class slice;
  template <class, unsigned> friend class subslice;
};

/// An output whose elements are reached only atomically.
template <detail::atomic_value T> class atomic_slice : public detail::region<T, detail::access::write, 1> {
  using base = detail::region<T, detail::access::write, 1>;

public:
  using value_type = T;
  using base::base;

  [[nodiscard]] std::size_t size() const { return base::extent(0); }
  atomic_ref<T> operator[](std::size_t i) const { return atomic_ref<T>(base::element(i)); }
};

/// Rows of contiguous elements.
template <class T> class view_2d : public detail::region<T, detail::access_of<T>, 2> {
  using base = detail::region<T, detail::access_of<T>, 2>;

public:
  using value_type = std::remove_const_t<T>;

  using base::base;
  template <class U>
    requires std::is_same_v<T, const U>
  view_2d(const view_2d<U> &writable) : base(detail::by_handle<2>(writable.handle())) {}

  [[nodiscard]] std::size_t rows() const { return base::extent(1); }
  [[nodiscard]] std::size_t cols() const { return base::extent(0); }
  T &operator()(std::size_t row, std::size_t col) const { return base::element(col, row); }
  [[nodiscard]] auto atomic(std::size_t row, std::size_t col) const {
    return atomic_ref<T>(base::element(col, row));
  }
  /// One row, which is checked when an element of it is used.
  [[nodiscard]] subslice<T, 2> row(std::size_t row) const { return {base::handle(), 0, cols(), row}; }

  /// As for `slice`; every row must start at a boundary.
  template <std::size_t N>
    requires detail::one_access<T, N>
  [[nodiscard]] vec<value_type, N> load(std::size_t row, std::size_t col) const {
    return base::template element<const vec<value_type, N>>(col, row);
  }
  template <std::size_t N>
    requires(!std::is_const_v<T> && detail::one_access<T, N>)
  void store(std::size_t row, std::size_t col, const vec<value_type, N> &values) const {
    base::template element<vec<T, N>>(col, row) = values;
  }

  /// The raw address, and the distance between rows in elements. Accesses through it need `[[unsafe]]`.
  [[nodiscard]] T *data() const { return base::address(); }
  [[nodiscard]] std::size_t row_stride() const { return base::stride(1); }

private:
  template <class> friend class view_2d;
};

/// Planes of rows of contiguous elements.
template <class T> class view_3d : public detail::region<T, detail::access_of<T>, 3> {
  using base = detail::region<T, detail::access_of<T>, 3>;

public:
  using value_type = std::remove_const_t<T>;

  using base::base;
  template <class U>
    requires std::is_same_v<T, const U>
  view_3d(const view_3d<U> &writable) : base(detail::by_handle<3>(writable.handle())) {}

  [[nodiscard]] std::size_t planes() const { return base::extent(2); }
  [[nodiscard]] std::size_t rows() const { return base::extent(1); }
  [[nodiscard]] std::size_t cols() const { return base::extent(0); }
  T &operator()(std::size_t plane, std::size_t row, std::size_t col) const {
    return base::element(col, row, plane);
  }
  [[nodiscard]] auto atomic(std::size_t plane, std::size_t row, std::size_t col) const {
    return atomic_ref<T>(base::element(col, row, plane));
  }
  [[nodiscard]] subslice<T, 3> row(std::size_t plane, std::size_t row) const {
    return {base::handle(), 0, cols(), row, plane};
  }

  /// As for `view_2d`.
  template <std::size_t N>
    requires detail::one_access<T, N>
  [[nodiscard]] vec<value_type, N> load(std::size_t plane, std::size_t row, std::size_t col) const {
    return base::template element<const vec<value_type, N>>(col, row, plane);
  }
  template <std::size_t N>
    requires(!std::is_const_v<T> && detail::one_access<T, N>)
  void store(std::size_t plane, std::size_t row, std::size_t col, const vec<value_type, N> &values) const {
    base::template element<vec<T, N>>(col, row, plane) = values;
  }

  /// The raw address and the strides in elements. Accesses through it need `[[unsafe]]`.
  [[nodiscard]] T *data() const { return base::address(); }
  [[nodiscard]] std::size_t row_stride() const { return base::stride(1); }
  [[nodiscard]] std::size_t plane_stride() const { return base::stride(2); }

private:
  template <class> friend class view_3d;
};

} // namespace ox
