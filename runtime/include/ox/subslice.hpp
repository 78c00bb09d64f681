/// \file
/// Neighbouring elements of a slice, a shared array or a row, to pass to a function in place of a pointer.
#pragma once // IWYU pragma: private, include <ox/device.hpp>

#include <ox/atomic.hpp>
#include <ox/detail/iterator.hpp>
#include <ox/detail/region.hpp>
#include <ox/vec.hpp>

namespace ox {

template <class T> class slice;
template <class T> class view_2d;
template <class T> class view_3d;

/// What `sub` and `row` return; `Rank` is that of the whole. It is used as a `slice` is, and an index is
/// checked against its own size. Only a kernel can make one, so it cannot be a kernel's parameter.
template <class T, unsigned Rank = 1> class subslice : detail::region<T, detail::access_of<T>, Rank> {
  using base = detail::region<T, detail::access_of<T>, Rank>;
  using u64 = detail::u64;

public:
  using value_type = std::remove_const_t<T>;
  using iterator = detail::checked_iterator<T, subslice>;

  /// No elements.
  subslice() : subslice(0, 0, 0) {}
  /// All of a slice or shared array. As there, what is writable converts to read-only.
  template <class U>
    requires(Rank == 1 && (std::is_same_v<T, U> || std::is_same_v<T, const U>))
  subslice(const slice<U> &whole) : subslice(whole.handle(), 0, whole.size()) {}
  template <class U>
    requires std::is_same_v<T, const U>
  subslice(const subslice<U, Rank> &writable)
      : subslice(writable.handle(), writable.first_, writable.size_, writable.y_, writable.z_) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  T &operator[](std::size_t i) const {
    detail::__ox_bounds(i, size_);
    return base::element(first_ + i, y_, z_);
  }
  [[nodiscard]] auto atomic(std::size_t i) const { return atomic_ref<T>((*this)[i]); }

  /// `count` elements from `first` on. It is a device error if the last of them lies outside.
  [[nodiscard]] subslice sub(std::size_t first, std::size_t count) const {
    const std::size_t last = first + (count - 1);
    detail::__ox_bounds(count == 0 ? 0 : last < first ? ~u64{0} : last, count == 0 ? 1 : size_);
    return {base::handle(), first_ + first, count, y_, z_};
  }

  /// As for `slice`. It is the position in the whole slice or row that must be a multiple of `N`.
  template <std::size_t N>
    requires detail::one_access<T, N>
  [[nodiscard]] vec<value_type, N> load(std::size_t i) const {
    return base::template element<const vec<value_type, N>>(sub(i, N).first_, y_, z_);
  }
  template <std::size_t N>
    requires(!std::is_const_v<T> && detail::one_access<T, N>)
  void store(std::size_t i, const vec<value_type, N> &values) const {
    base::template element<vec<T, N>>(sub(i, N).first_, y_, z_) = values;
  }

  [[nodiscard]] iterator begin() const { return {*this, 0}; }
  [[nodiscard]] iterator end() const { return {*this, size_}; }

private:
  template <class, unsigned> friend class subslice;
  friend view_2d<T>;
  friend view_3d<T>;

  subslice(u64 handle, u64 first, u64 size, u64 y = 0, u64 z = 0)
      : base(detail::by_handle<Rank>(handle)), first_(first), size_(size), y_(y), z_(z) {}

  u64 first_, size_, y_, z_;
};

} // namespace ox
