/// \file
/// Launches as lazy operations.
#pragma once // IWYU pragma: private, include <ox/host.hpp>

#include <ox/detail/tile_argument.hpp>
#include <ox/tensor.hpp>

namespace ox {

template <class T, int Rank> class tensor_view;
template <class T, int... Shape> class tile_out;

namespace detail {

/// Stands for a tensor in the call of a Tile kernel. The launch fills in the geometry.
template <class View> struct tensor_argument {
  const strided *tensor;
  bool writable;
};

template <class View> struct argument<tensor_argument<View>> {
  static View pass(const tensor_argument<View> &given) {
    return View(by_handle<1>(given.tensor->elements.shape.address), tensor_geometry());
  }
  static binding bind(const tensor_argument<View> &given) {
    return {&given.tensor->elements, given.writable};
  }
};

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): the values outlive the launch
template <class T> const T &for_tiles(const T &value) { return value; }
template <class T> const T &for_threads(const T &value) { return value; }
// NOLINTEND(bugprone-return-const-ref-from-parameter)

template <class T, int Rank>
tensor_argument<tensor_view<const T, Rank>> for_tiles(const tensor<T, Rank> &in) {
  return {&internals::state(in), false};
}
template <class T, int Rank> tensor_argument<tensor_view<T, Rank>> for_tiles(const mut_tensor<T, Rank> &out) {
  return {&internals::state(internals::state(out)), true};
}
template <class T, int... Shape>
tensor_argument<tile_out<T, Shape...>> for_tiles(const partitioned<T, Shape...> &out) {
  return {&internals::state(internals::state(out)), true};
}

template <class T, int Rank> auto for_threads(const tensor<T, Rank> &in) {
  static_assert(Rank <= 3, "a SIMT kernel takes tensors of up to 3 axes; reshape this one");
  return in.view();
}
template <class T, int Rank> mut_view<T, Rank> for_threads(const mut_tensor<T, Rank> &out) {
  static_assert(Rank <= 3, "a SIMT kernel takes tensors of up to 3 axes; reshape this one");
  return internals::make<mut_view<T, Rank>>(view_of_tensor(internals::state(internals::state(out))));
}

template <class T> const strided *tensor_in(const T & /*value*/) { return nullptr; }
template <class View> const strided *tensor_in(const tensor_argument<View> &given) { return given.tensor; }

template <auto K, class... Arguments> void launch_on_tiles(const stream &on, const Arguments &...arguments) {
  const strided *const tensors[] = {detail::tensor_in(arguments)...};
  detail::with_call<K>([&](const kernel_call &call) { launch_tiles(on, call, tensors); }, arguments...);
}

template <class T> T handed_back(T value) { return value; }
template <class T, int Rank> tensor<T, Rank> handed_back(mut_tensor<T, Rank> out) {
  return std::move(internals::state(out));
}
template <class... T> auto hand_back(T &...values) {
  return std::tuple<decltype(detail::handed_back(std::move(values)))...>(
      detail::handed_back(std::move(values))...);
}

template <class T>
concept gives_partition = is_partition<typename value_of<std::remove_cvref_t<T>>::type>;

template <class T>
concept grid_shape = std::is_convertible_v<const T &, grid_request>;

} // namespace detail

/// The launch of a Tile kernel, which is `K` or `OX_DEDUCE` of one. Its value is the tuple of its arguments.
///
/// A `tile_out` takes a partition, and a `tensor_view` a tensor, inside `ox::mut` if it accumulates. A tensor
/// that is not moved is lent until the launch. Each argument may also be an operation that gives it.
template <auto K, class First, class... Rest>
  requires(!detail::grid_shape<std::remove_cvref_t<First>>)
auto op(First &&first, Rest &&...rest) {
  static_assert(
      (detail::gives_partition<First> || ... || detail::gives_partition<Rest>),
      "a Tile kernel needs an output from partition<...>(), and a SIMT kernel a grid first [ox-tile]");
  return detail::after(
      detail::task_kind::ordered,
      [](const stream &on, auto &&...values) {
        detail::launch_on_tiles<K>(on, detail::for_tiles(values)...);
        return detail::hand_back(values...);
      },
      ox::just(std::forward<First>(first)), ox::just(std::forward<Rest>(rest))...);
}

/// The launch of a SIMT kernel. A tensor is passed as its `view()`, and an output is inside `ox::mut`. Its
/// value is the tuple of the arguments after the grid.
template <auto K, detail::grid_shape Grid, class... Arguments> auto op(Grid grid, Arguments &&...arguments) {
  return detail::after(
      detail::task_kind::ordered,
      [grid](const stream &on, auto &&...values) {
        ox::launch<K>(on, grid, detail::for_threads(values)...);
        return detail::hand_back(values...);
      },
      ox::just(std::forward<Arguments>(arguments))...);
}

} // namespace ox
