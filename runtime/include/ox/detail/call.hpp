// A launch is an ordinary call of the kernel's host stub. This turns buffers into the arguments of that
// call, and tells the library which memory each stands for.
#pragma once

#include <ox/buffer.hpp>
#include <ox/disjoint.hpp>
#include <ox/grid.hpp>
#include <ox/slice.hpp>

namespace ox::detail {

/// Any of the public grids.
struct grid_request {
  grid_request() = default;
  grid_request(const grid_1d &g) : blocks{g.blocks}, threads{g.threads}, shared(g.dynamic_shared) {}
  grid_request(const grid_2d &g)
      : rank(2), blocks{g.blocks.x, g.blocks.y}, threads{g.threads.x, g.threads.y}, shared(g.dynamic_shared) {
  }
  grid_request(const grid_3d &g) : rank(3), blocks(g.blocks), threads(g.threads), shared(g.dynamic_shared) {}
  template <unsigned Rank>
  grid_request(const cover<Rank> &g)
      : rank(Rank), covers(true), threads(g.threads_), shared(g.dynamic_shared_) {}

  u32 rank = 1;
  bool covers = false; ///< `threads` then counts those of the whole grid.
  size_3d blocks, threads;
  u64 shared = 0;
};

/// Derives from each of `Views`, so that a kernel template can deduce its parameter from it.
template <u32 Rank, class... Views> struct view_set : Views... {
  explicit view_set(const layout &shape) : Views(bound(shape))... {}

private:
  static abi::view<Rank> bound(const layout &s) {
    if constexpr (Rank == 1)
      return {s.address, {s.extent[0]}};
    else if constexpr (Rank == 2)
      return {s.address, {s.extent[0], s.extent[1]}, {s.stride[0]}};
    else
      return {s.address, {s.extent[0], s.extent[1], s.extent[2]}, {s.stride[0], s.stride[1]}};
  }
};

template <class T, u32 Rank> struct views_of;
template <class T> struct views_of<T, 1> {
  using input = view_set<1, slice<const T>>;
  using output = view_set<1, slice<T>, disjoint_slice<T>>;
};
template <atomic_value T> struct views_of<T, 1> {
  using input = view_set<1, slice<const T>>;
  using output = view_set<1, slice<T>, disjoint_slice<T>, atomic_slice<T>>;
};
template <class T> struct views_of<T, 2> {
  using input = view_set<2, view_2d<const T>>;
  using output = view_set<2, view_2d<T>, disjoint_view_2d<T>>;
};
template <class T> struct views_of<T, 3> {
  using input = view_set<3, view_3d<const T>>;
  using output = view_set<3, view_3d<T>, disjoint_view_3d<T>>;
};

/// Users meet these two names in the compiler's errors.
template <class T, u32 Rank> struct buffer_without_mut : views_of<T, Rank>::input {};
template <class T, u32 Rank> struct buffer_with_mut : views_of<T, Rank>::output {};

template <class T, access Access, u32 Rank> void match_region(const region<T, Access, Rank> *);
template <class T>
concept kernel_view = requires(const T *view) { detail::match_region(view); };

/// How an argument of a launch reaches the kernel: as `pass` returns it.
template <class T> struct argument {
  static_assert(!kernel_view<T>, "a launch takes a buffer or a view of one, not the kernel's own view type; "
                                 "for foreign memory use ox::buffer<T>::borrow");
  static const T &pass(const T &value) { return value; } // NOLINT(bugprone-return-const-ref-from-parameter)
  static binding bind(const T &) { return {}; }
};

template <class T, u32 Rank, bool Writable> struct view_argument {
  using type = std::conditional_t<Writable, buffer_with_mut<T, Rank>, buffer_without_mut<T, Rank>>;
  using views =
      std::conditional_t<Writable, typename views_of<T, Rank>::output, typename views_of<T, Rank>::input>;
  using pointer = std::conditional_t<Writable, T, const T> *;
  using with_mut = buffer_with_mut<T, Rank>;

  static type pass(const auto &view) { return {views(internals::state(view).shape)}; }
  static binding bind(const auto &view) { return {&internals::state(view), Writable}; }
};

template <class T> struct argument<buffer<T>> : view_argument<T, 1, false> {};
template <class T> struct argument<pinned_buffer<T>> : view_argument<T, 1, false> {};
template <class T, unsigned Rank>
struct argument<buffer_view<T, Rank>> : view_argument<std::remove_const_t<T>, Rank, false> {};
template <class T, unsigned Rank> struct argument<mut_view<T, Rank>> : view_argument<T, Rank, true> {};

template <class Parameter, class Argument> constexpr bool check_argument() {
  using passed = decltype(argument<Argument>::pass(std::declval<const Argument &>()));
  constexpr bool fits = std::is_convertible_v<passed, Parameter>;
  constexpr bool lacks_mut =
      requires { requires !fits && std::is_convertible_v<typename argument<Argument>::with_mut, Parameter>; };
  static_assert(!lacks_mut, "the kernel writes this parameter: pass the argument as ox::mut(...)");
  static_assert(fits || lacks_mut, "this argument does not fit the type of the kernel's parameter");
  return fits;
}

template <class... Arguments, class... Parameters> constexpr bool check_arguments(void (*)(Parameters...)) {
  constexpr bool same_count = sizeof...(Arguments) == sizeof...(Parameters);
  static_assert(same_count, "a launch needs one argument for each parameter of the kernel");
  if constexpr (same_count)
    return (check_argument<Parameters, Arguments>() && ...);
  return false;
}

/// False for `OX_DEDUCE`, where only the arguments say which kernel is meant.
template <auto K>
concept known_kernel = std::is_pointer_v<decltype(K)>;

template <auto K, class... Arguments> constexpr bool can_call() {
  if constexpr (known_kernel<K>)
    return check_arguments<Arguments...>(K);
  return true;
}

struct kernel_call {
  callback stub;
  const binding *arguments;
  u32 count;
};

/// Gives `submit` the call of `K` with these arguments.
template <auto K, class Submit, class... Arguments>
void with_call(const Submit &submit, const Arguments &...arguments) {
  if constexpr (can_call<K, Arguments...>()) {
    const auto stub = [&] { K(argument<Arguments>::pass(arguments)...); };
    const binding bindings[] = {argument<Arguments>::bind(arguments)..., {}};
    submit(kernel_call{callback(&stub), bindings, sizeof...(Arguments)});
  }
}

/// Stands in for an argument when only the descriptor is wanted. Parameters need have no constructor.
template <class T> struct zeroed_argument {
  alignas(T) unsigned char bytes[sizeof(T)] = {};
  [[nodiscard]] T &get() { return *reinterpret_cast<T *>(bytes); }
};

template <class... Parameters> void call_with_zeros(void (*kernel)(Parameters...)) {
  kernel(zeroed_argument<std::remove_cvref_t<Parameters>>().get()...);
}

} // namespace ox::detail
