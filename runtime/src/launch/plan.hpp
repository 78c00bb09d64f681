// The checks of a launch that do not depend on its arguments.
#pragma once

#include "device_state.hpp"

namespace ox::detail {

/// A loaded kernel, with a grid that its contract and its device allow.
struct plan {
  function *code = nullptr;
  abi::geometry grid = {};
};

plan make_plan(device_state &in, const abi::kernel &kernel, const grid_request &request, bool needs_contract);

} // namespace ox::detail
