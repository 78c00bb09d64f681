/// \file
/// Atomic operations on one element of global or shared memory.
#pragma once // IWYU pragma: private, include <ox/device.hpp>

#include <ox/detail/markers.hpp>
#include <type_traits>

namespace ox {

/// The threads towards which an operation is atomic and orders memory.
using scope = detail::atomic_scope;

/// As `std::memory_order`. The default is `relaxed`, as for CUDA's `atomicAdd`.
enum class memory_order : int {
  relaxed = __ATOMIC_RELAXED,
  acquire = __ATOMIC_ACQUIRE,
  release = __ATOMIC_RELEASE,
  acq_rel = __ATOMIC_ACQ_REL,
  seq_cst = __ATOMIC_SEQ_CST,
};

inline void fence(memory_order order = memory_order::seq_cst, scope among = scope::device) {
  detail::__ox_fence(static_cast<int>(order), among);
}

namespace detail {

/// Specialised for each type that has atomic operations.
template <class T> struct atomic_scalar {};
template <class T>
  requires(std::is_integral_v<T> && sizeof(T) >= 4 && sizeof(T) <= 8)
struct atomic_scalar<T> {
  static constexpr scalar value = std::is_signed_v<T> ? (sizeof(T) == 4 ? scalar::i32 : scalar::i64)
                                                      : (sizeof(T) == 4 ? scalar::u32 : scalar::u64);
};
template <> struct atomic_scalar<float> : std::integral_constant<scalar, scalar::f32> {};
template <> struct atomic_scalar<double> : std::integral_constant<scalar, scalar::f64> {};

template <class T>
concept atomic_value = requires { atomic_scalar<T>::value; };

template <class T>
using bits_of =
    std::conditional_t<sizeof(T) == 2, std::uint16_t, std::conditional_t<sizeof(T) == 4, u32, u64>>;

} // namespace detail

/// One element, reached only through atomic operations. Each `fetch_` returns the value before it.
template <detail::atomic_value T> class atomic_ref {
  using op = detail::atomic_op;
  using bits = detail::bits_of<T>;
  static constexpr memory_order relaxed = memory_order::relaxed;

public:
  explicit atomic_ref(T &element) : element_(&element) {}

  [[nodiscard]] T load(memory_order order = relaxed, scope among = scope::device) const {
    return apply(op::load, T{}, order, among);
  }
  void store(T value, memory_order order = relaxed, scope among = scope::device) const {
    apply(op::store, value, order, among);
  }
  T exchange(T value, memory_order order = relaxed, scope among = scope::device) const {
    return apply(op::exchange, value, order, among);
  }
  /// Stores `desired` if the element has the bits of `expected`, and otherwise loads it into `expected`.
  bool compare_exchange(T &expected, T desired, memory_order order = relaxed,
                        scope among = scope::device) const {
    const auto wanted = __builtin_bit_cast(bits, expected);
    expected = apply(op::compare_exchange, desired, order, among, wanted);
    return __builtin_bit_cast(bits, expected) == wanted;
  }

  T fetch_add(T value, memory_order order = relaxed, scope among = scope::device) const {
    return apply(op::add, value, order, among);
  }
  T fetch_sub(T value, memory_order order = relaxed, scope among = scope::device) const {
    return apply(op::add, -value, order, among);
  }
  /// On floats, these two ignore a NaN, as `std::fmin` and `std::fmax` do.
  T fetch_min(T value, memory_order order = relaxed, scope among = scope::device) const {
    return apply(op::min, value, order, among);
  }
  T fetch_max(T value, memory_order order = relaxed, scope among = scope::device) const {
    return apply(op::max, value, order, among);
  }

  T fetch_and(T value, memory_order order = relaxed, scope among = scope::device) const
    requires std::is_integral_v<T>
  {
    return apply(op::bit_and, value, order, among);
  }
  T fetch_or(T value, memory_order order = relaxed, scope among = scope::device) const
    requires std::is_integral_v<T>
  {
    return apply(op::bit_or, value, order, among);
  }
  T fetch_xor(T value, memory_order order = relaxed, scope among = scope::device) const
    requires std::is_integral_v<T>
  {
    return apply(op::bit_xor, value, order, among);
  }

private:
  T apply(op operation, T value, memory_order order, scope among, bits expected = 0) const {
    const detail::u64 old =
        detail::__ox_atomic(element_, operation, detail::atomic_scalar<T>::value,
                            __builtin_bit_cast(bits, value), expected, static_cast<int>(order), among);
    return __builtin_bit_cast(T, static_cast<bits>(old));
  }

  T *element_;
};

} // namespace ox
