// How a tensor reaches a Tile kernel. Objects outlive releases, so the rules of abi.hpp hold here too.
#pragma once

#include <ox/detail/region.hpp>

namespace ox::detail {

using abi::max_tile_rank;
/// The threads that hold a tile. The grid is 1-D; see also `abi::tile_kernel::producer_threads`.
inline constexpr u32 tile_threads = 256;

/// Axis 0 is the outermost. Strides are in elements.
struct tensor_geometry {
  u64 extent[max_tile_rank];
  u64 stride[max_tile_rank];
  u32 tiles[max_tile_rank]; ///< For a `tile_out`: how many tiles cover each axis.
  u32 rank;
  /// 1: the last stride is 1, and the start and the other strides are multiples of 16 bytes, below 2^40;
  /// every extent is from 1 to 2^31 - 1. Vector accesses, cp.async and TMA need that.
  u32 aligned;
  u32 last_rows_first; ///< For a `tile_out`: 1 if the blocks take the rows of tiles from the bottom up.
};

/// A base of the types whose bytes only the library may read or write.
struct sealed {};
/// A base of the Tile library's private classes whose members a user's code may call.
struct exposed : sealed {};

/// To the descriptor, this is a view of rank 1 that runs from the tensor's first element to its last.
template <class T> class tensor_parameter : region<T, access_of<T>, 1> {
public:
  tensor_parameter(abi::view<1> span, const tensor_geometry &geometry)
      : region<T, access_of<T>, 1>(span), geometry_(geometry) {}
  tensor_parameter(const tensor_parameter &) = default;
  ~tensor_parameter() = default;

protected:
  // Through this base, or the private one, a tensor could land in a view of another rank or tile shape.
  tensor_parameter &operator=(const tensor_parameter &) = default;

private:
  friend struct tensor_access;
  tensor_geometry geometry_;
};

} // namespace ox::detail
