/// \file
/// Tensors: device memory with a shape. Axis 0 is the outermost, and strides are in elements.
#pragma once // IWYU pragma: private, include <ox/host.hpp>

#include <array>
#include <ox/detail/tensor_kernels.hpp>
#include <ox/operation.hpp>

namespace ox {

/// Owns its elements, and can be moved but not copied. With a const `T` it is read-only, and copies share the
/// elements. Memory and its order between streams are as for `buffer`.
///
/// The members that change the shape copy nothing. They take over a tensor that is moved, and give a
/// read-only one for any other.
template <class T, int Rank> class tensor {
  static_assert(Rank >= 1 && Rank <= static_cast<int>(detail::abi::max_tile_rank),
                "a tensor has 1 to 5 axes");
  static_assert(std::is_trivially_copyable_v<T>, "a tensor's elements must be trivially copyable [ox-param]");
  static constexpr bool writable = !std::is_const_v<T>;

public:
  using value_type = std::remove_const_t<T>;
  static constexpr int rank = Rank;

  tensor() = default;
  tensor(tensor &&other) noexcept : state_(other.release()) {}
  tensor(const tensor &)
    requires(!writable)
  = default;
  tensor &operator=(tensor other) noexcept {
    state_ = other.release();
    return *this;
  }

  /// False if it was moved from, or never made.
  [[nodiscard]] bool valid() const { return state_.elements.memory.get() != nullptr; }
  [[nodiscard]] std::array<std::size_t, Rank> shape() const { return listed(state_.extent); }
  [[nodiscard]] std::array<std::size_t, Rank> strides() const { return listed(state_.stride); }
  [[nodiscard]] std::size_t size() const { return detail::count_elements(state_); }
  /// Whether the elements follow one another, with the last axis fastest.
  [[nodiscard]] bool contiguous() const { return detail::is_contiguous(state_); }

  /// The same elements, read-only. After `share` nothing is left that could write them.
  [[nodiscard]] tensor<const T, Rank> lend() const { return made<const T>(state_); }
  [[nodiscard]] tensor<const T, Rank> share() && { return made<const T>(release()); }

  /// As an output: each tile of this shape gets its own part. Tiles at the edges may stick out.
  template <int... Shape> [[nodiscard]] partitioned<T, Shape...> partition() && {
    static_assert(writable, "a read-only tensor cannot be an output [ox-tile]");
    static_assert(sizeof...(Shape) == Rank, "a partition has one size for each axis of the tensor [ox-tile]");
    return detail::internals::make<partitioned<T, Shape...>>(std::move(*this));
  }

  /// The tensor must be contiguous, and keep its size.
  template <class... E>
    requires detail::extents<E...>
  [[nodiscard]] tensor<T, sizeof...(E)> reshape(E... extents) && {
    return made<T, sizeof...(E)>(detail::reshape_tensor(release(), detail::to_axes(extents...)));
  }
  [[nodiscard]] auto reshape(auto... extents) const & { return lend().reshape(extents...); }

  /// `count` positions along an axis, from `first` on.
  [[nodiscard]] tensor slice(std::size_t axis, std::size_t first, std::size_t count) && {
    return made<T>(detail::slice_tensor(release(), axis, first, count));
  }
  [[nodiscard]] tensor<const T, Rank> slice(std::size_t axis, std::size_t first, std::size_t count) const & {
    return lend().slice(axis, first, count);
  }

  /// Axis `k` of the result is axis `order[k]` of this one.
  template <class... E>
    requires(detail::extents<E...> && sizeof...(E) == Rank)
  [[nodiscard]] tensor permute(E... order) && {
    return made<T>(detail::permute_tensor(release(), detail::to_axes(order...)));
  }
  [[nodiscard]] auto permute(auto... order) const & { return lend().permute(order...); }

  /// Swaps the last two axes.
  [[nodiscard]] tensor transpose() &&
    requires(Rank >= 2)
  {
    detail::strided swapped = release();
    for (detail::axes *each : {&swapped.extent, &swapped.stride})
      std::swap(each->of[Rank - 2], each->of[Rank - 1]);
    return made<T>(std::move(swapped));
  }
  [[nodiscard]] auto transpose() const & { return lend().transpose(); }

  /// Repeats axes of extent 1, and adds outer axes, to give these extents.
  template <class... E>
    requires(detail::extents<E...> && sizeof...(E) >= Rank)
  [[nodiscard]] tensor<const T, sizeof...(E)> broadcast(E... extents) const {
    return made<const T, sizeof...(E)>(detail::broadcast_tensor(state_, detail::to_axes(extents...)));
  }

  /// The elements, with the last axis fastest. The copy takes in the gaps of a tensor that has some.
  operation<std::vector<value_type>> to_host() && { return download(ox::just(std::move(*this))); }
  operation<std::vector<value_type>> to_host() const & { return download(ox::just(*this)); }

  /// A new, contiguous tensor with each element cast to `To`.
  template <class To> operation<tensor<To, Rank>> convert() && {
    return converted<To>(ox::just(std::move(*this)));
  }
  template <class To> operation<tensor<To, Rank>> convert() const & { return converted<To>(ox::just(*this)); }
  operation<tensor<value_type, Rank>> clone() const { return convert<value_type>(); }

  /// Overwrites the elements with those of a tensor, or of an operation that gives one. Both must be
  /// contiguous and have one shape. This is how a captured graph gets new inputs.
  template <class Source>
    requires writable
  operation<std::tuple<>> assign(Source &&source) & {
    return detail::after(
        detail::task_kind::ordered,
        [target = state_](const stream &on, auto &&given) {
          static_assert(std::is_same_v<decltype(given.lend()), tensor<const T, Rank>>,
                        "assign needs a tensor of the same element type and rank");
          detail::assign_tensor(on, detail::internals::state(given), target);
          return std::tuple<>();
        },
        ox::just(std::forward<Source>(source)));
  }

  /// For SIMT kernels: `view` needs a last stride of 1, and the other two a contiguous tensor.
  [[nodiscard]] buffer_view<T, Rank> view()
    requires(Rank <= 3)
  {
    return detail::internals::make<buffer_view<T, Rank>>(detail::view_of_tensor(state_));
  }
  [[nodiscard]] buffer_view<const T, Rank> view() const
    requires(Rank <= 3)
  {
    return detail::internals::make<buffer_view<const T, Rank>>(detail::view_of_tensor(state_));
  }
  [[nodiscard]] buffer_view<T> flat() {
    return detail::internals::make<buffer_view<T>>(detail::flatten_tensor(state_));
  }
  [[nodiscard]] buffer_view<const T> flat() const {
    return detail::internals::make<buffer_view<const T>>(detail::flatten_tensor(state_));
  }
  [[nodiscard]] auto into_buffer() &&
    requires writable
  {
    return detail::internals::make<buffer<T>>(detail::flatten_tensor(release()));
  }

private:
  friend detail::internals;

  detail::strided release() { return std::exchange(state_, {}); }

  template <class U, int R = Rank> static tensor<U, R> made(detail::strided state) {
    return detail::internals::make<tensor<U, R>>(std::move(state));
  }

  static std::array<std::size_t, Rank> listed(const detail::axes &values) {
    std::array<std::size_t, Rank> result{};
    for (int axis = 0; axis < Rank; ++axis)
      result[axis] = values.of[axis];
    return result;
  }

  template <class Source> static operation<std::vector<value_type>> download(operation<Source> source) {
    const auto copy = [](const stream &on, const Source &from) -> std::vector<value_type> {
      // std::vector<bool> has no array to copy into.
      constexpr bool packed = std::is_same_v<value_type, bool>;
      std::vector<std::conditional_t<packed, char, value_type>> values(from.size());
      detail::download_tensor(on, detail::internals::state(from), values.data());
      if constexpr (packed)
        return {values.begin(), values.end()};
      else
        return values;
    };
    return detail::after(detail::task_kind::on_host, copy, std::move(source));
  }

  template <class To, class Source> static operation<tensor<To, Rank>> converted(operation<Source> source) {
    const auto cast = [](const stream &on, const Source &from) {
      const detail::strided &in = detail::internals::state(from);
      const bool dense = detail::is_contiguous(in);
      auto result = made<To>(detail::allocate_tensor(on, in.extent, sizeof(To)));
      ox::launch<detail::convert_tensor<To, value_type, Rank>>(
          on, detail::grid_for(result.size()), ox::mut(result.flat()),
          detail::internals::make<buffer_view<const T>>(in.elements), in.extent, in.stride, dense);
      return result;
    };
    return detail::after(detail::task_kind::ordered, cast, std::move(source));
  }

  detail::strided state_;
};

/// From `tensor::partition`: the argument for a `tile_out<T, Shape...>`. It fixes the grid.
template <class T, int... Shape> class partitioned {
public:
  [[nodiscard]] bool valid() const { return state_.valid(); }
  [[nodiscard]] tensor<T, sizeof...(Shape)> unpartition() && { return std::move(state_); }

private:
  friend detail::internals;
  tensor<T, sizeof...(Shape)> state_;
};

/// From `ox::mut` of a tensor that is moved: an output of `ox::op` that is not partitioned. It is the
/// argument for an output of a SIMT kernel, or for a `tensor_view` that accumulates, and comes back as a
/// tensor.
template <class T, int Rank> class mut_tensor {
  friend detail::internals;
  tensor<T, Rank> state_;
};

template <class T, int Rank> [[nodiscard]] mut_tensor<T, Rank> mut(tensor<T, Rank> &&target) {
  static_assert(!std::is_const_v<T>, "ox::mut needs a tensor that is not read-only");
  return detail::internals::make<mut_tensor<T, Rank>>(std::move(target));
}
template <class T, int Rank> operation<mut_tensor<T, Rank>> mut(operation<tensor<T, Rank>> &&target) {
  return std::move(target).then([](tensor<T, Rank> made) { return ox::mut(std::move(made)); });
}

} // namespace ox
