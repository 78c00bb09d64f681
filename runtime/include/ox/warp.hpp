/// \file
/// Exchanges between the lanes of a warp. All lanes that the warp has must reach the same call; there are no
/// masks. None of these orders memory: `warp::sync` does.
#pragma once // IWYU pragma: private, include <ox/device.hpp>

#include <cstdint>
#include <ox/detail/region.hpp>
#include <ox/thread.hpp>
#include <type_traits>
#include <utility>

namespace ox {

namespace detail {

template <unsigned Rank, unit Unit> std::true_type is_sealed(const index<Rank, Unit> *);
template <class T, access Access, u32 Rank> std::true_type is_sealed(const region<T, Access, Rank> *);
std::false_type is_sealed(const volatile void *);

/// What one thread may give to another; `std::pair` too. An index, view or pointer inside a struct gets
/// through, but the compiler refuses to reach memory with what arrives.
template <class T>
concept sendable = std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T> &&
                   !std::is_pointer_v<T> && !decltype(detail::is_sealed(static_cast<T *>(nullptr)))::value;

/// A value that equals another only if their bits do, or a number.
template <class T>
concept matchable = sendable<T> && (sizeof(T) & (sizeof(T) - 1)) == 0 && sizeof(T) <= 8 &&
                    (std::has_unique_object_representations_v<T> || std::is_arithmetic_v<T>);

template <unsigned Width>
concept group_width = Width >= 1 && Width <= abi::warp_size && (Width & (Width - 1)) == 0;

template <std::size_t Bytes>
using unsigned_of = std::conditional_t<
    Bytes == 1, std::uint8_t,
    std::conditional_t<Bytes == 2, std::uint16_t, std::conditional_t<Bytes == 4, u32, u64>>>;

// No loop, so that the checks see each word as a value of its own.
template <shuffle_mode Mode, class T, std::size_t... I>
T shuffle_words(T value, u32 lane, std::index_sequence<I...>) {
  u32 sent[sizeof...(I)] = {};
  __builtin_memcpy(sent, __builtin_addressof(value), sizeof(T));
  const u32 received[] = {__ox_shuffle(Mode, sent[I], lane)...};
  __builtin_memcpy(static_cast<void *>(__builtin_addressof(value)), received, sizeof(T));
  return value;
}

template <shuffle_mode Mode, class T> T shuffle_value(T value, u32 lane) {
  return detail::shuffle_words<Mode>(value, lane, std::make_index_sequence<(sizeof(T) + 3) / 4>());
}

} // namespace detail

namespace warp {

/// The `value` of lane `source % Width`. A `Width` below 32 divides the warp into groups that each act as
/// a warp of that many lanes. In all shuffles, a lane whose source does not exist gets its own value.
template <unsigned Width = size, detail::sendable T>
  requires detail::group_width<Width>
[[nodiscard]] T shuffle(T value, unsigned source) {
  if constexpr (Width != size)
    source = (lane() & ~(Width - 1)) | source % Width;
  return detail::shuffle_value<detail::shuffle_mode::index>(value, source);
}

/// The `value` of lane `lane() - distance`.
template <unsigned Width = size, detail::sendable T>
  requires detail::group_width<Width>
[[nodiscard]] T shuffle_up(T value, unsigned distance) {
  if constexpr (Width != size)
    distance = distance <= lane() % Width ? distance : 0;
  return detail::shuffle_value<detail::shuffle_mode::up>(value, distance);
}

/// The `value` of lane `lane() + distance`.
template <unsigned Width = size, detail::sendable T>
  requires detail::group_width<Width>
[[nodiscard]] T shuffle_down(T value, unsigned distance) {
  if constexpr (Width != size)
    distance = distance < Width - lane() % Width ? distance : 0;
  return detail::shuffle_value<detail::shuffle_mode::down>(value, distance);
}

/// The `value` of lane `lane() ^ bits % Width`.
template <unsigned Width = size, detail::sendable T>
  requires detail::group_width<Width>
[[nodiscard]] T shuffle_xor(T value, unsigned bits) {
  return detail::shuffle_value<detail::shuffle_mode::butterfly>(value, bits % Width);
}

/// Bit `i` is set if lane `i` exists and its `condition` holds.
[[nodiscard]] inline std::uint32_t ballot(bool condition) { return detail::__ox_ballot(condition); }
[[nodiscard]] inline bool any(bool condition) { return ballot(condition) != 0; }
[[nodiscard]] inline bool all(bool condition) { return ballot(!condition) == 0; }
/// In how many lanes `condition` holds.
[[nodiscard]] inline unsigned count(bool condition) {
  return static_cast<unsigned>(__builtin_popcount(ballot(condition)));
}

/// Bit `i` is set if the `value` of lane `i` has the same bits as this lane's.
template <detail::matchable T> [[nodiscard]] std::uint32_t match(T value) {
  return detail::__ox_match(__builtin_bit_cast(detail::unsigned_of<sizeof(T)>, value));
}
/// Whether `value` has the same bits in all lanes.
template <detail::matchable T> [[nodiscard]] bool all_equal(T value) {
  const auto bits = __builtin_bit_cast(detail::unsigned_of<sizeof(T)>, value);
  return all(bits == shuffle(bits, 0));
}

} // namespace warp

} // namespace ox
