/// \file
/// Where tensors come from. Extents go from the outermost axis inwards. All but `from_buffer` are lazy, and
/// give a contiguous tensor.
#pragma once // IWYU pragma: private, include <ox/host.hpp>

#include <ox/tensor.hpp>

namespace ox {

namespace detail {

/// `fill` gets the stream and a view of all elements.
template <class T, class Fill, class... E>
ox::operation<tensor<T, sizeof...(E)>> filled(Fill fill, E... extents) {
  return detail::after(task_kind::ordered, [fill, extent = to_axes(extents...)](const stream &on) {
    auto result = internals::make<tensor<T, sizeof...(E)>>(allocate_tensor(on, extent, sizeof(T)));
    fill(on, result.flat());
    return result;
  });
}

template <class T, class Make> struct fill_with {
  Make make;
  void operator()(const stream &on, const buffer_view<T> &all) const {
    ox::launch<fill_tensor<T, Make>>(on, grid_for(all.size()), ox::mut(all), make);
  }
};

} // namespace detail

template <class T, class... E>
  requires detail::extents<E...>
auto uninitialized(E... extents) {
  return detail::filled<T>([](const stream &, const buffer_view<T> &) {}, extents...);
}

template <class T, class... E>
  requires detail::extents<E...>
auto zeros(E... extents) {
  return detail::filled<T>([](const stream &on, const buffer_view<T> &all) { all.set_zero(on); }, extents...);
}

template <class T, class... E>
  requires detail::extents<E...>
auto full(T value, E... extents) {
  return detail::filled<T>(detail::fill_with<T, detail::same_value<T>>{{value}}, extents...);
}

template <class T, class... E>
  requires detail::extents<E...>
auto ones(E... extents) {
  return ox::full<T>(static_cast<T>(1), extents...);
}

/// `count` elements: `first`, `first + step`, and so on.
template <class T>
auto arange(std::size_t count, std::type_identity_t<T> first = static_cast<T>(0),
            std::type_identity_t<T> step = static_cast<T>(1)) {
  using wide = detail::wide<T>;
  return detail::filled<T>(
      detail::fill_with<T, detail::counting<T>>{{static_cast<wide>(first), static_cast<wide>(step)}}, count);
}

/// Numbers from `low` to `high`, both included.
template <class T> struct uniform {
  T low = static_cast<T>(0), high = static_cast<T>(1);
  std::uint64_t seed = 0;
};

/// An element depends only on `draw` and its position, so it is the same on every device and in every replay.
template <class T, class... E>
  requires detail::extents<E...>
auto random(const uniform<T> &draw, E... extents) {
  using wide = detail::wide<T>;
  const bool ordered = !(draw.high < draw.low);
  const auto low = static_cast<wide>(ordered ? draw.low : draw.high);
  const auto high = static_cast<wide>(ordered ? draw.high : draw.low);
  return detail::filled<T>(detail::fill_with<T, detail::drawing<T>>{{low, high - low, draw.seed}},
                           extents...);
}
template <class T, class... E>
  requires detail::extents<E...>
auto random(E... extents) {
  return ox::random<T>(uniform<T>(), extents...);
}

/// The operation owns the values: it takes over a vector that is moved, and copies any other range. Without
/// extents the tensor has one axis.
template <class Range, class... E>
  requires(sizeof...(E) == 0 || detail::extents<E...>) && requires(Range &values) { std::begin(values); }
auto from_host(Range &&values, E... extents) {
  using element = std::iter_value_t<decltype(std::begin(values))>;
  using stored = std::vector<std::conditional_t<std::is_same_v<element, bool>, char, element>>;
  stored own;
  if constexpr (std::is_same_v<Range, stored>)
    own = std::forward<Range>(values);
  else
    own = stored(std::begin(values), std::end(values));
  const detail::axes extent = sizeof...(E) == 0 ? detail::to_axes(own.size()) : detail::to_axes(extents...);
  return detail::after(detail::task_kind::ordered, [own = std::move(own), extent](const stream &on) {
    return detail::internals::make<tensor<element, sizeof...(E) == 0 ? 1 : sizeof...(E)>>(
        detail::upload_tensor(on, own.data(), own.size(), sizeof(element), extent));
  });
}

namespace detail {

/// What a tensor over each kind of source may do with its elements, and the source's rank.
template <class T, int Rank> struct source_kind {
  using element = T;
  static constexpr int rank = Rank;
};
template <class T> source_kind<T, 1> kind_of(buffer<T> &&);
template <class T> source_kind<const T, 1> kind_of(const buffer<T> &);
template <class T, unsigned Rank> source_kind<const T, Rank> kind_of(const buffer_view<T, Rank> &);
template <class T, unsigned Rank> source_kind<T, Rank> kind_of(const mut_view<T, Rank> &);

template <class Source> using source = decltype(detail::kind_of(std::declval<Source>()));

template <class Source> window window_of(Source &&given) {
  if constexpr (std::is_same_v<Source, std::remove_cvref_t<Source>>)
    return std::exchange(internals::state(given), {});
  else
    return internals::state(given);
}

} // namespace detail

/// The memory of a buffer or a view as a tensor, with no copy. It can be written if it is made from a buffer
/// that is moved or from `ox::mut`. Extents must multiply to the size; without them it has the view's shape.
template <class Source, class... E>
  requires(sizeof...(E) == 0 || (detail::extents<E...> && detail::source<Source>::rank == 1))
[[nodiscard]] auto from_buffer(Source &&source, E... extents) {
  using kind = detail::source<Source>;
  const detail::window memory = detail::window_of(std::forward<Source>(source));
  if constexpr (sizeof...(E) == 0)
    return detail::internals::make<tensor<typename kind::element, kind::rank>>(
        detail::tensor_of_view(memory, kind::rank));
  else
    return detail::internals::make<tensor<typename kind::element, sizeof...(E)>>(
        detail::tensor_over(memory, detail::to_axes(extents...), nullptr));
}

/// The same with a stride for each axis. The tensor must lie inside the source.
template <class Source, std::size_t Rank>
  requires(detail::source<Source>::rank == 1)
[[nodiscard]] auto from_buffer(Source &&source, const std::size_t (&extents)[Rank],
                               const std::size_t (&strides)[Rank]) {
  detail::axes extent{Rank}, stride{Rank};
  for (std::size_t axis = 0; axis < Rank; ++axis) {
    extent.of[axis] = extents[axis];
    stride.of[axis] = strides[axis];
  }
  return detail::internals::make<tensor<typename detail::source<Source>::element, Rank>>(
      detail::tensor_over(detail::window_of(std::forward<Source>(source)), extent, &stride));
}

} // namespace ox
