/// \file
/// The copy engine between global and shared memory. From sm_90. One thread starts a copy. A load counts its
/// bytes on an `mbarrier`; stores are committed in groups, which the same thread waits for.
#pragma once

#include <ox/hardware/barrier.hpp>
#include <ox/hardware/tensor_map.hpp>

namespace ox {

namespace tma {

/// Where a box starts, from the outermost axis inwards: `{row, col}`. The last is a multiple of 16 bytes. A
/// load gives zero for elements outside the tensor, and a store, which cannot start below 0, leaves them out.
template <unsigned Rank> class coordinates {
public:
  template <class... Index>
    requires(sizeof...(Index) == Rank && (std::is_integral_v<Index> && ...))
  coordinates(Index... given) {
    unsigned axis = Rank;
    ((state_[--axis] = static_cast<int>(given)), ...);
  }

private:
  friend detail::internals;
  int state_[Rank]; ///< The innermost first, as the instructions take them.
};

enum class reduction : std::uint8_t { add, min, max, bit_and, bit_or, bit_xor };

} // namespace tma

namespace detail {

template <class Map> using coordinates_for = tma::coordinates<Map::rank>;

template <class T, swizzle Swizzle, unsigned... Box>
auto map_operand(const tensor_map<T, Swizzle, Box...> &map) {
  needs("cp.async.bulk.tensor", sm_90);
  return ptx_operand<ptx_role::tensor_map, scalar::u64, 0>{&map};
}

template <class T, swizzle Swizzle, unsigned... Box>
auto output_operand(const tensor_map<T, Swizzle, Box...> &map) {
  static_assert(!std::is_const_v<T>, "a tensor map of const elements is an input, and cannot be stored to");
  return detail::map_operand(map);
}

template <tma::reduction How> consteval auto reduction_name() {
  constexpr char names[][4] = {"add", "min", "max", "and", "", "xor"};
  if constexpr (How == tma::reduction::bit_or)
    return ptx_text("or");
  else
    return ptx_text(names[static_cast<unsigned>(How)]);
}

inline constexpr ptx_text to_shared = ".shared::cluster.global.mbarrier::complete_tx::bytes";

} // namespace detail

namespace tma {

/// Loads a box, which counts `Map::box_bytes` on `done`. `shared` is aligned to 128 bytes, and with a swizzle
/// to 8 of its rows.
template <class Map>
void load(typename Map::value_type *shared, const Map &map, detail::coordinates_for<Map> at, mbarrier &done) {
  ptx<"cp.async.bulk.tensor.%4d" + detail::to_shared + " [%0], [%1, %2], [%3];">(
      in_shared(shared), detail::map_operand(map), detail::internals::state(at), in_shared(&done),
      imm<Map::rank>);
}
/// Loads it to the same place, and counts on the same barrier, in each block of the cluster whose rank is a
/// bit of `blocks`.
template <class Map>
void multicast(typename Map::value_type *shared, const Map &map, detail::coordinates_for<Map> at,
               mbarrier &done, std::uint16_t blocks) {
  ptx<"cp.async.bulk.tensor.%4d" + detail::to_shared + ".multicast::cluster [%0], [%1, %2], [%3], %5;">(
      in_shared(shared), detail::map_operand(map), detail::internals::state(at), in_shared(&done),
      imm<Map::rank>, blocks);
}

template <class Map>
void store(const Map &map, detail::coordinates_for<Map> at, const typename Map::value_type *shared) {
  ptx<"cp.async.bulk.tensor.%3d.global.shared::cta.bulk_group [%0, %1], [%2];">(
      detail::output_operand(map), detail::internals::state(at), in_shared(shared), imm<Map::rank>);
}
/// Combines each element with the tensor's, atomically.
template <reduction How, class Map>
void reduce(const Map &map, detail::coordinates_for<Map> at, const typename Map::value_type *shared) {
  using element = Map::value_type;
  constexpr bool word = std::is_integral_v<element> && sizeof(element) >= 4;
  constexpr bool small = std::is_same_v<element, half> || std::is_same_v<element, bf16>;
  static_assert(How == reduction::add ? small || std::is_same_v<element, float> ||
                                            (word && (sizeof(element) == 4 || std::is_unsigned_v<element>))
                                      : word || (small && How <= reduction::max),
                "TMA has no such reduction for this type");
  ptx<"cp.reduce.async.bulk.tensor.%3d.global.shared::cta." + detail::reduction_name<How>() +
      ".bulk_group [%0, %1], [%2];">(detail::output_operand(map), detail::internals::state(at),
                                     in_shared(shared), imm<Map::rank>);
}

/// Hints: fetches the map itself ahead of its first use, and a box into the L2 cache.
template <class Map> void prefetch(const Map &map) {
  ptx<"prefetch.tensormap [%0];">(detail::map_operand(map));
}
template <class Map> void prefetch(const Map &map, detail::coordinates_for<Map> at) {
  ptx<"cp.async.bulk.prefetch.tensor.%2d.L2.global [%0, %1];">(detail::map_operand(map),
                                                               detail::internals::state(at), imm<Map::rank>);
}

/// The same without a map, for contiguous bytes. Their number and both addresses are multiples of 16.
inline void load_bytes(void *shared, const void *global, unsigned bytes, mbarrier &done) {
  detail::needs("cp.async.bulk", detail::sm_90);
  ptx<"cp.async.bulk" + detail::to_shared + " [%0], [%1], %2, [%3];">(in_shared(shared), global, bytes,
                                                                      in_shared(&done));
}
inline void multicast_bytes(void *shared, const void *global, unsigned bytes, mbarrier &done,
                            std::uint16_t blocks) {
  detail::needs("cp.async.bulk", detail::sm_90);
  ptx<"cp.async.bulk" + detail::to_shared + ".multicast::cluster [%0], [%1], %2, [%3], %4;">(
      in_shared(shared), global, bytes, in_shared(&done), blocks);
}
inline void store_bytes(void *global, const void *shared, unsigned bytes) {
  detail::needs("cp.async.bulk", detail::sm_90);
  ptx<"cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;">(global, in_shared(shared), bytes);
}

/// Makes a group of the thread's stores and reductions since the last one.
inline void commit() {
  detail::needs("cp.async.bulk", detail::sm_90);
  ptx<"cp.async.bulk.commit_group;">();
}
/// Waits until all of its groups but the last `Pending` are complete.
template <unsigned Pending = 0> void wait() {
  detail::needs("cp.async.bulk", detail::sm_90);
  ptx<"cp.async.bulk.wait_group %0;">(imm<Pending>);
}
/// Waits only until they have read their shared memory, which may then be reused, or the block end.
template <unsigned Pending = 0> void wait_until_read() {
  detail::needs("cp.async.bulk", detail::sm_90);
  ptx<"cp.async.bulk.wait_group.read %0;">(imm<Pending>);
}

} // namespace tma

} // namespace ox
