// The threads behind a tile, and how elements move between them. This is trusted code. It relies on all
// threads taking the same path through a Tile kernel, whose scalars are the same in each.
#pragma once

#include <ox/detail/instructions.hpp>
#include <ox/detail/tile_roles.hpp>
#include <ox/ptx.hpp>
#include <ox/tile/detail/layout.hpp>
#include <ox/warp.hpp>

namespace ox::detail::tiles {

/// The most trips of a loop that the CPU back end unrolls.
inline constexpr u32 cpu_group = 16;

[[ox::unsafe]] inline u32 this_thread() { return __ox_coordinate(coordinate::thread, 0); }
[[ox::unsafe]] inline u32 this_block() { return __ox_coordinate(coordinate::block, 0); }
[[ox::unsafe]] inline void sync() { __ox_block_sync(); }
template <class T> [[ox::unsafe]] T from_lane_xor(T value, u32 bits) {
  return detail::shuffle_value<shuffle_mode::butterfly>(value, bits);
}

inline bool on_sm_90a() { return __ox_arch() == sm_90a; }
[[ox::unsafe]] inline tile_role this_role() {
  return on_sm_90a() ? static_cast<tile_role>(__ox_role()) : tile_role::alone;
}
/// Only on sm_90a.
[[ox::unsafe]] inline u32 this_warp() { return __ox_tile_warp(); }

/// The address for an offset that `__ox_reserve` gave.
template <class T> [[ox::unsafe]] T *shared_at(u32 offset) {
  return reinterpret_cast<T *>(static_cast<unsigned char *>(__ox_data(__ox_shared(0, 1, 1024))) + offset);
}

/// By value, so that it never becomes a choice of addresses, which would keep registers in memory.
template <class T> T pick(bool first, T a, T b) {
  if constexpr (std::is_class_v<T> &&
                (sizeof(T) == 1 || sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8)) {
    using bits = unsigned_of<sizeof(T)>;
    return __builtin_bit_cast(T,
                              tiles::pick(first, __builtin_bit_cast(bits, a), __builtin_bit_cast(bits, b)));
  } else {
    return first ? T(a) : T(b);
  }
}

/// The index of the element in a register of this thread.
template <layout Layout> u32 index_in(u32 position) {
  return spread<Layout.threads>(this_thread()) | spread<Layout.registers>(position);
}
/// Whether this thread is the one, of those with copies, that writes them.
template <layout Layout> bool owns() {
  constexpr u32 copies = Layout.copies();
  return (this_thread() & copies) == 0;
}

/// Sets `to[i]` to the element with the index `source(i)`, or leaves it if there is none. Nothing here is
/// checked, so `from` must be the library's own array or a tile's registers.
template <layout From, class T, std::size_t N, std::size_t M, class Source>
[[ox::unsafe]] void exchange(const T (&from)[N], T (&to)[M], Source source) {
  // A larger tile takes several passes, so that the largest ring still fits beside the scratch memory.
  constexpr u32 most_bytes = 32 * 1024, size = From.elements();
  constexpr u32 part = least(size, most_bytes >> bits_for(sizeof(T)));
  T *const memory = shared_at<T>(__ox_reserve(part * sizeof(T), part * sizeof(T), true));
  // Spreads a column over the banks. A few elements do better with constant offsets.
  const auto place = [](u32 index) {
    return index % part ^ (size <= tile_threads ? 0 : (index % part >> 5 ^ index % part >> 10) % 32);
  };
#pragma nounroll
  for (u32 pass = 0; pass < size / part; ++pass) {
    sync();
    if (owns<From>()) {
#pragma unroll
      for (u32 i = 0; i < N; ++i)
        if (const u32 index = index_in<From>(i); index / part == pass)
          memory[place(index)] = from[i];
    }
    sync();
#pragma unroll
    for (u32 i = 0; i < M; ++i)
      if (const u32 index = source(i); index / part == pass)
        to[i] = memory[place(index)];
  }
}

/// Whether each thread has what it wants, and need not search many registers for it.
constexpr bool stays_in_thread(layout from, layout to) {
  for (int k = 0; k < thread_bits; ++k)
    if (from.threads[k] != none && from.threads[k] != to.threads[k])
      return false;
  return from.size() <= 8 || (to.threads.targets() & from.registers.targets()) == 0;
}

/// Both layouts are in the bits of the source's indices.
template <layout From, layout To, class T, std::size_t N, std::size_t M>
void rearrange(const T (&from)[N], T (&to)[M]) {
  static_assert(N == From.size() && M == To.size());
  if constexpr (stays_in_thread(From, To)) {
    constexpr layout wanted = To.then(From.registers.inverse());
    constexpr u32 varying = wanted.threads.targets();
#pragma unroll
    for (u32 i = 0; i < M; ++i) {
      const u32 first = spread<wanted.registers>(i);
      T value = from[first];
      if constexpr (varying != 0)
        tiles::for_constants<N>([&](auto other) {
          if constexpr (other != 0 && (other & ~varying) == 0)
            value = tiles::pick(spread<wanted.threads>(this_thread()) == other, from[first | other], value);
        });
      to[i] = value;
    }
  } else {
    tiles::exchange<From>(from, to, [](u32 i) { return index_in<To>(i); });
  }
}

} // namespace ox::detail::tiles
