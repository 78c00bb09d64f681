/// \file
/// Reductions, scans and votes over a warp or a block of any shape. All its threads must reach the same call.
/// `combine(a, b)` must be associative, but need not commute: `a` comes from earlier threads than `b`, in the
/// order of `thread::local()`. The order of the operations is the same on every back end.
#pragma once // IWYU pragma: private, include <ox/device.hpp>

#include <ox/float.hpp>
#include <ox/shared.hpp>
#include <ox/warp.hpp>

namespace ox {

/// What `block::scan` gives to a thread.
template <class T> struct scan_result {
  T exclusive; ///< `initial`, combined with the values of all earlier threads.
  T inclusive; ///< The same with this thread's too.
  T total;     ///< The same with all threads'.
};

namespace detail {

/// The combinations that the library knows. They commute, and can take any two values.
template <instruction::reduction Op> struct known_combination {
  template <class T> T operator()(T a, T b) const {
    constexpr bool least = Op == instruction::reduction::min;
    if constexpr (Op == instruction::reduction::add)
      return static_cast<T>(a + b);
    else if constexpr (sixteen_bit<T>)
      return least ? ox::fmin(a, b) : ox::fmax(a, b);
    else if constexpr (std::is_same_v<T, float>)
      return least ? __builtin_fminf(a, b) : __builtin_fmaxf(a, b);
    else if constexpr (std::is_same_v<T, double>)
      return least ? __builtin_fmin(a, b) : __builtin_fmax(a, b);
    else
      return (least ? b < a : a < b) ? b : a;
  }
};
using plus = known_combination<instruction::reduction::add>;
using minimum = known_combination<instruction::reduction::min>;
using maximum = known_combination<instruction::reduction::max>;

/// The result is in all lanes of each group, or just in its first. `Spare` lanes may combine values that mean
/// nothing. A shuffle from a fixed lane shows the prover that the lanes agree.
template <unsigned Width, bool ToAll, bool Spare = false, class T, class Combine>
T reduce_by_shuffles(T value, Combine combine) {
  const unsigned lane = warp::lane(), lanes = warp::lane_count();
  for (unsigned distance = 1; distance < Width; distance *= 2) {
    const T later = warp::shuffle_down(value, distance);
    if (Spare ? lanes == warp::size || lane + distance < lanes
              : lane % Width + distance < Width && lane + distance < lanes)
      value = static_cast<T>(combine(value, later));
  }
  if constexpr (ToAll)
    return warp::shuffle<Width>(value, 0);
  else
    return value;
}

template <unsigned Width, bool ToAll, class T, class Combine> T reduce_lanes(T value, Combine combine) {
  return detail::reduce_by_shuffles<Width, ToAll>(value, combine);
}
template <unsigned Width, bool ToAll, class T, instruction::reduction Op>
T reduce_lanes(T value, known_combination<Op> combine) {
  if constexpr (Width == warp::size && std::is_integral_v<T> && sizeof(T) == 4)
    if (on_gpu())
      return static_cast<T>(instruction::reduce_warp<Op, std::is_signed_v<T>>(static_cast<u32>(value)));
  constexpr bool spare = std::is_arithmetic_v<T> || sixteen_bit<T>;
  return detail::reduce_by_shuffles<Width, ToAll, spare>(value, combine);
}

inline constexpr unsigned most_warps = 1024 / warp::size;

/// Combines the values of each warp's lane 0. Two arrays take turns, so two barriers are enough in a loop
/// too. All threads load the result from one element, which shows the prover that they agree on it.
template <class T, class Combine> T reduce_warps(T value, Combine combine) {
  shared<T, most_warps> partial;
  shared<T, 1> result;
  if (warp::lane() == 0)
    partial[warp::id()] = value;
  block::sync();
  if (thread::local() == 0) {
    for (unsigned w = 1; w < block::warp_count(); ++w)
      value = static_cast<T>(combine(value, T(partial[w])));
    result[0] = value;
  }
  block::sync();
  return result[0];
}

} // namespace detail

namespace warp {

/// All lanes get the result. With a `Width`, each group of that many lanes has its own.
template <unsigned Width = size, detail::sendable T, class Combine>
  requires detail::group_width<Width>
[[nodiscard]] T reduce(T value, Combine combine) {
  return detail::reduce_lanes<Width, true>(value, combine);
}
template <unsigned Width = size, detail::sendable T> [[nodiscard]] T sum(T value) {
  return warp::reduce<Width>(value, detail::plus());
}
/// On floats these two ignore a NaN, as `std::fmin` and `std::fmax` do.
template <unsigned Width = size, detail::sendable T> [[nodiscard]] T min(T value) {
  return warp::reduce<Width>(value, detail::minimum());
}
template <unsigned Width = size, detail::sendable T> [[nodiscard]] T max(T value) {
  return warp::reduce<Width>(value, detail::maximum());
}

/// The values of the lanes up to this one, combined; by default, their sum.
template <unsigned Width = size, detail::sendable T, class Combine = detail::plus>
  requires detail::group_width<Width>
[[nodiscard]] T inclusive_scan(T value, Combine combine = {}) {
  for (unsigned distance = 1; distance < Width; distance *= 2) {
    const T earlier = warp::shuffle_up(value, distance);
    if (lane() % Width >= distance)
      value = static_cast<T>(combine(earlier, value));
  }
  return value;
}
/// `initial`, combined with the values of the lanes before this one.
template <unsigned Width = size, detail::sendable T, class Combine = detail::plus>
[[nodiscard]] T exclusive_scan(T value, std::type_identity_t<T> initial = {}, Combine combine = {}) {
  const T earlier = warp::shuffle_up(warp::inclusive_scan<Width>(value, combine), 1);
  return lane() % Width == 0 ? initial : static_cast<T>(combine(initial, earlier));
}

} // namespace warp

/// Each of these is also a `block::sync()`, and has shared memory of its own, for up to 65 values. It may be
/// called again at once.
namespace block {

/// All threads get the result.
template <detail::sendable T, class Combine> [[nodiscard]] T reduce(T value, Combine combine) {
  return detail::reduce_warps(detail::reduce_lanes<warp::size, false>(value, combine), combine);
}
template <detail::sendable T> [[nodiscard]] T sum(T value) { return block::reduce(value, detail::plus()); }
template <detail::sendable T> [[nodiscard]] T min(T value) { return block::reduce(value, detail::minimum()); }
template <detail::sendable T> [[nodiscard]] T max(T value) { return block::reduce(value, detail::maximum()); }

/// In how many threads `condition` holds, whether in any, and whether in all.
[[nodiscard]] inline unsigned count(bool condition) {
  return detail::reduce_warps(warp::count(condition), detail::plus());
}
[[nodiscard]] inline bool any(bool condition) { return count(condition) != 0; }
[[nodiscard]] inline bool all(bool condition) { return count(!condition) == 0; }

/// The `value` of the thread whose `thread::local()` is `source`, on which all must agree.
template <detail::sendable T> [[nodiscard]] T broadcast(T value, unsigned source = 0) {
  shared<T, 1> sent;
  detail::__ox_bounds(source, size());
  if (thread::local() == source)
    sent[0] = value;
  sync();
  const T result = sent[0];
  sync();
  return result;
}

/// Both scans and the total at once. The `initial` of thread 0 counts, and the operation is by default a sum.
template <detail::sendable T, class Combine = detail::plus>
[[nodiscard]] scan_result<T> scan(T value, std::type_identity_t<T> initial = {}, Combine combine = {}) {
  shared<T, detail::most_warps> totals;
  shared<T, detail::most_warps + 1> before;
  const T inclusive = warp::inclusive_scan(value, combine), earlier = warp::shuffle_up(inclusive, 1);
  if (warp::lane() == warp::lane_count() - 1)
    totals[warp::id()] = inclusive;
  sync();
  if (thread::local() == 0) {
    before[0] = initial;
    for (unsigned w = 0; w < warp_count(); ++w)
      before[w + 1] = initial = static_cast<T>(combine(initial, T(totals[w])));
  }
  sync();
  const T start = before[warp::id()];
  return {warp::lane() == 0 ? start : static_cast<T>(combine(start, earlier)),
          static_cast<T>(combine(start, inclusive)), before[warp_count()]};
}

template <detail::sendable T, class Combine = detail::plus>
[[nodiscard]] T exclusive_scan(T value, std::type_identity_t<T> initial = {}, Combine combine = {}) {
  return block::scan(value, initial, combine).exclusive;
}

/// The values of the threads up to this one, combined. It needs no initial value.
template <detail::sendable T, class Combine = detail::plus>
[[nodiscard]] T inclusive_scan(T value, Combine combine = {}) {
  shared<T, detail::most_warps> totals, through;
  value = warp::inclusive_scan(value, combine);
  if (warp::lane() == warp::lane_count() - 1)
    totals[warp::id()] = value;
  sync();
  if (thread::local() == 0) {
    T sum = totals[0];
    through[0] = sum;
    for (unsigned w = 1; w + 1 < warp_count(); ++w)
      through[w] = sum = static_cast<T>(combine(sum, T(totals[w])));
  }
  sync();
  return warp::id() == 0 ? value : static_cast<T>(combine(T(through[warp::id() - 1]), value));
}

} // namespace block

} // namespace ox
