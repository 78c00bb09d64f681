/// \file
/// Outputs in which each thread, warp or block reaches only its own elements, so they cannot race.
/// A kernel divides each of them in one way only.
#pragma once // IWYU pragma: private, include <ox/device.hpp>

#include <ox/detail/region.hpp>
#include <ox/thread.hpp>
#include <ox/vec.hpp>

namespace ox {

template <class T> class disjoint_slice;
template <class T> class disjoint_view_2d;
template <class T> class disjoint_view_3d;

namespace detail {

template <unit Unit> bool acts_for() {
  if constexpr (Unit == unit::thread)
    return true;
  else
    return (Unit == unit::warp ? warp::lane() : thread::local()) == 0;
}

template <class T, u32 Rank> using owned_region = region<T, access::own, Rank>;

} // namespace detail

/// What `get_mut` returns: like a pointer, false if the index lies outside. Using it then is a device error.
template <class T, unsigned Rank = 1> class owned_element : detail::owned_region<T, Rank> {
  using base = detail::owned_region<T, Rank>;

public:
  explicit operator bool() const {
    return acts_ && x_ < base::extent(0) && (Rank < 2 || y_ < base::extent(1)) &&
           (Rank < 3 || z_ < base::extent(2));
  }
  T &operator*() const { return base::element(x_, y_, z_); }
  T *operator->() const { return __builtin_addressof(**this); }

private:
  friend disjoint_slice<T>;
  friend disjoint_view_2d<T>;
  friend disjoint_view_3d<T>;
  template <detail::unit Unit>
  owned_element(base whole, index<Rank, Unit> at)
      : base(whole), x_(at.x()), y_(at.y()), z_(at.z()), acts_(detail::acts_for<Unit>()) {}

  detail::u64 x_, y_, z_;
  bool acts_;
};

/// The `N` elements from `N * index` on.
template <class T, std::size_t N> class owned_run : detail::owned_region<T, 1> {
  using base = detail::owned_region<T, 1>;

public:
  /// The position of element 0 in the slice.
  [[nodiscard]] std::size_t first() const { return at_ * N; }
  /// Whether element `k` lies inside the slice, and whether all do.
  [[nodiscard]] bool contains(std::size_t k) const { return k < N && first() + k < base::extent(0); }
  [[nodiscard]] bool whole() const { return contains(N - 1); }
  T &operator[](std::size_t k) const { return base::element(detail::__ox_part(at_, N, 1, k)); }

  /// Elements `k` to `k + M - 1` in one access, as for `slice`.
  template <std::size_t M = N> [[nodiscard]] vec<T, M> load(std::size_t k = 0) const { return group<M>(k); }
  template <std::size_t M> void store(const vec<T, M> &values, std::size_t k = 0) const {
    group<M>(k) = values;
  }

private:
  friend disjoint_slice<T>;
  owned_run(base whole, index<1> at) : base(whole), at_(at.get()) {}

  template <std::size_t M> [[nodiscard]] vec<T, M> &group(std::size_t k) const {
    static_assert(detail::one_access<T, M>, "one access moves 16 bytes at most");
    return base::template element<vec<T, M>>(detail::__ox_part(at_, N, M, k));
  }

  detail::u64 at_;
};

/// The `Rows` by `Cols` elements from row `Rows * index.row()` and column `Cols * index.col()` on.
template <class T, std::size_t Rows, std::size_t Cols> class owned_patch : detail::owned_region<T, 2> {
  using base = detail::owned_region<T, 2>;

public:
  [[nodiscard]] std::size_t first_row() const { return y_ * Rows; }
  [[nodiscard]] std::size_t first_col() const { return x_ * Cols; }
  /// Whether an element of the patch lies inside the view, and whether all do.
  [[nodiscard]] bool contains(std::size_t row, std::size_t col) const {
    return row < Rows && col < Cols && first_row() + row < base::extent(1) &&
           first_col() + col < base::extent(0);
  }
  [[nodiscard]] bool whole() const { return contains(Rows - 1, Cols - 1); }
  T &operator()(std::size_t row, std::size_t col) const {
    return base::element(detail::__ox_part(x_, Cols, 1, col), detail::__ox_part(y_, Rows, 1, row));
  }
  /// `M` elements of a row in one access, as for `view_2d`.
  template <std::size_t M = Cols> [[nodiscard]] vec<T, M> load(std::size_t row, std::size_t col = 0) const {
    return group<M>(row, col);
  }
  template <std::size_t M> void store(std::size_t row, std::size_t col, const vec<T, M> &values) const {
    group<M>(row, col) = values;
  }

private:
  friend disjoint_view_2d<T>;
  owned_patch(base whole, index<2> at) : base(whole), x_(at.x()), y_(at.y()) {}

  template <std::size_t M> [[nodiscard]] vec<T, M> &group(std::size_t row, std::size_t col) const {
    static_assert(detail::one_access<T, M>, "one access moves 16 bytes at most");
    return base::template element<vec<T, M>>(detail::__ox_part(x_, Cols, M, col),
                                             detail::__ox_part(y_, Rows, 1, row));
  }

  detail::u64 x_, y_;
};

template <class T> class disjoint_slice : public detail::owned_region<T, 1> {
  using base = detail::owned_region<T, 1>;

public:
  using value_type = T;
  using base::base;

  [[nodiscard]] std::size_t size() const { return base::extent(0); }
  template <detail::unit Unit> [[nodiscard]] owned_element<T> get_mut(index<1, Unit> at) const {
    return {*this, at};
  }
  template <std::size_t N> [[nodiscard]] owned_run<T, N> get_run(index<1> at) const { return {*this, at}; }

  /// The raw address. Accesses through it need `[[unsafe]]`.
  [[nodiscard]] T *data() const { return base::address(); }
};

template <class T> class disjoint_view_2d : public detail::owned_region<T, 2> {
  using base = detail::owned_region<T, 2>;

public:
  using value_type = T;
  using base::base;

  [[nodiscard]] std::size_t rows() const { return base::extent(1); }
  [[nodiscard]] std::size_t cols() const { return base::extent(0); }
  [[nodiscard]] owned_element<T, 2> get_mut(index<2> at) const { return {*this, at}; }
  template <std::size_t Rows, std::size_t Cols>
  [[nodiscard]] owned_patch<T, Rows, Cols> get_patch(index<2> at) const {
    return {*this, at};
  }
};

template <class T> class disjoint_view_3d : public detail::owned_region<T, 3> {
  using base = detail::owned_region<T, 3>;

public:
  using value_type = T;
  using base::base;

  [[nodiscard]] std::size_t planes() const { return base::extent(2); }
  [[nodiscard]] std::size_t rows() const { return base::extent(1); }
  [[nodiscard]] std::size_t cols() const { return base::extent(0); }
  [[nodiscard]] owned_element<T, 3> get_mut(index<3> at) const { return {*this, at}; }
};

} // namespace ox
