// What the Tile library and the compiler agree on for sm_90a, where a kernel's body runs twice: producer
// warps do its pipelined loads, and consumer warps all the rest.
#pragma once

#include <ox/detail/tile_argument.hpp>

namespace ox::detail {

/// `alone` in a kernel that has no producers.
enum class tile_role : u32 { alone, consumer, producer };

/// The first producer warp drives TMA. The others help out with tensors that TMA cannot read, and all have
/// the number 1.
inline constexpr u32 producer_threads = 128, helper_threads = producer_threads - abi::warp_size;
inline constexpr u32 outgoing_stages = 2;

/// A ring of stages in shared memory, as one thread sees it. It lasts from one tile to the next.
struct tile_channel {
  u32 memory; ///< Offsets are into the dynamic shared memory.
  u32 stages; ///< Only an outgoing channel can have none, for want of room.
  /// Each stage has two mbarriers here. At the first, each helper thread arrives once it has filled the
  /// stage. At the second, each consumer warp of the cluster arrives once it has done with it.
  u32 signals;
  u32 stop; ///< A word that a consumer sets if it fails a check.
  /// 1: the block is in a cluster of two. Both take the same path through the kernel, and their tiles'
  /// numbers differ in the last bit.
  u32 paired;
  u32 stage, parity; ///< The next to fill or to wait for. Both start at zero.
  u32 copies;        ///< Set by a producer that starts copies, which the block must then outlive.
};

} // namespace ox::detail
