/// \file
/// Variables at namespace scope that the host sets and kernels use.
#pragma once // IWYU pragma: private, include <ox/host.hpp>

#include <ox/buffer.hpp>
#include <ox/slice.hpp>

namespace ox {

namespace detail {
void set_constant(void *target, const void *source, u64 bytes);
/// `variable` is an `ox::global`.
window global_memory(const stream &on, const void *variable, u64 element_size);
} // namespace detail

/// A value that kernels read from constant memory. Each launch takes the value that it has at that moment,
/// so setting it again does not disturb work that was submitted.
template <class T> class constant {
  static_assert(std::is_trivially_copyable_v<T>, "a constant must be trivially copyable [ox-param]");

public:
  constexpr constant() = default;
  constexpr constant(const T &initial)
    requires(!std::is_array_v<T>)
      : value_(initial) {}
  constant(const constant &) = delete;
  constant &operator=(const constant &) = delete;

  /// Only on the host. Other threads may launch meanwhile.
  void set(const T &value) { detail::set_constant(&value_, __builtin_addressof(value), sizeof(T)); }

  [[nodiscard]] const T &get() const { return value_; }
  const T &operator*() const { return value_; }
  const T *operator->() const { return __builtin_addressof(value_); }
  decltype(auto) operator[](std::size_t i) const
    requires requires(const T &array) { array[i]; }
  {
    return value_[i];
  }

private:
  T value_{};
};

/// `N` elements on each device, zero at first, that keep their values between launches. In a kernel this
/// is a `slice<T>`. Streams that share it are ordered as for a buffer.
template <class T, std::size_t N = 1> class global : public slice<T> {
  static_assert(std::is_trivially_copyable_v<T> && N > 0,
                "a global needs elements that are trivially copyable [ox-param]");
  using element = std::remove_const_t<T>;

public:
  constexpr global() : slice<T>({0, {N}}) {}
  global(const global &) = delete;
  global &operator=(const global &) = delete;

  static constexpr std::size_t size() { return N; }

  /// These are for the host, and act on the stream's device as `copy_from_host` and `to_host` do.
  void set(const stream &on, detail::host_span<const element> values) {
    memory(on).copy_from_host(on, values);
  }
  void set(const stream &on, const element &value)
    requires(N == 1)
  {
    set(on, detail::host_span<const element>(__builtin_addressof(value), 1));
  }
  void set_zero(const stream &on) { memory(on).set_zero(on); }
  /// The element if there is one, else a `std::vector` of them.
  [[nodiscard]] auto get(const stream &on) const {
    if constexpr (N == 1) {
      element value{};
      memory(on).copy_to_host(on, {__builtin_addressof(value), 1});
      return value;
    } else {
      return memory(on).to_host(on);
    }
  }

private:
  [[nodiscard]] buffer_view<element> memory(const stream &on) const {
    return detail::internals::make<buffer_view<element>>(detail::global_memory(on, this, sizeof(T)));
  }

  /// The runtime finds this behind the slice, and uses it as it does `abi::kernel::slot`.
  [[maybe_unused]] mutable void *slot_ = nullptr;
};

} // namespace ox
