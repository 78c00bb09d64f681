// The launch's checks of a tensor map, which are the same on every back end.
#pragma once

#include <optional>
#include <ox/detail/tensor_request.hpp>
#include <ox/detail/window.hpp>

namespace ox::detail {

inline bool may_be_tensor_map(const abi::parameter &p) {
  return p.size == tensor_map_bytes && p.kind == abi::parameter_kind::value;
}

/// The request in `bytes`, an argument that was made from `view`; nothing if they are no tensor map's.
/// Refuses the launch if the hardware could not take it, or would reach outside the view.
std::optional<tensor_request> check_tensor_map(const abi::kernel &kernel, const abi::parameter &parameter,
                                               const void *bytes, const window &view);

} // namespace ox::detail
