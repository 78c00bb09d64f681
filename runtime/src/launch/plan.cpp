#include "launch/plan.hpp"
#include "descriptor.hpp"
#include "report.hpp"
#include <algorithm>
#include <array>

namespace ox::detail {

namespace {

using sizes = std::array<u64, 3>;

constexpr std::array axis_names{"x", "y", "z"};

sizes to_sizes(const size_3d &size) { return {size.x, size.y, size.z}; }

/// A contract's shape, in which an axis that was not given is 0.
sizes to_sizes(const u32 (&given)[3]) {
  return {std::max(given[0], 1U), std::max(given[1], 1U), std::max(given[2], 1U)};
}

std::string shape(const sizes &s) {
  return text(s[0], s[1] != 1 || s[2] != 1 ? text(" x ", s[1]) : "", s[2] != 1 ? text(" x ", s[2]) : "");
}

std::string capability(u32 value) { return text(value / 10, ".", value % 10); }

sizes default_block(u32 rank, u64 max_threads) {
  // A warp spans x, so that its accesses are contiguous.
  constexpr std::array<sizes, 3> preferred{{{256, 1, 1}, {32, 8, 1}, {32, 4, 2}}};
  sizes block = preferred[rank - 1];
  for (unsigned axis = 2; axis > 0; --axis)
    while (block[axis] > 1 && block[0] * block[1] * block[2] > max_threads)
      block[axis] /= 2;
  block[0] = std::min(block[0], max_threads);
  return block;
}

void check_contract_allows(const abi::kernel &kernel, const device_info &device, const grid_request &request,
                           bool needs_contract) {
  const abi::contract &contract = kernel.contract;
  if (contract.domain == 0 && needs_contract)
    refuse(kernel, "it has no contract; give it [[launch_contract(domain = ...)]], or use "
                   "ox::launch_unchecked under [[unsafe]]");
  if (contract.domain != 0 && contract.domain != request.rank)
    refuse(kernel, "its contract says domain = ", contract.domain, ", but the grid has rank ", request.rank);
  if (device.backend == backend::cuda && device.compute_capability < contract.min_compute_capability)
    refuse(kernel, "its contract needs compute capability ", capability(contract.min_compute_capability),
           ", but ", describe(device), " has ", capability(device.compute_capability));
}

void check_block(const function &code, const device_info &device, const sizes &block) {
  const abi::kernel &kernel = code.kernel;
  const abi::contract &contract = kernel.contract;
  if (contract.block[0] != 0 && block != to_sizes(contract.block))
    refuse(kernel, "its contract needs blocks of ", shape(to_sizes(contract.block)),
           " threads, but the grid has blocks of ", shape(block));
  for (unsigned axis = 0; axis < 3; ++axis)
    if (block[axis] == 0 || block[axis] > device.max_threads[axis])
      refuse(kernel, "a block has ", block[axis], " threads along ", axis_names[axis], ", but ",
             describe(device), " allows 1 to ", device.max_threads[axis]);
  const u64 threads = block[0] * block[1] * block[2];
  if (contract.max_threads != 0 && threads > contract.max_threads)
    refuse(kernel, "a block has ", threads, " threads, but its launch_bounds allow ", contract.max_threads);
  if (threads > code.resources.max_threads)
    refuse(kernel, "a block has ", threads, " threads, but ", describe(device), " allows this kernel ",
           code.resources.max_threads);
}

void check_blocks(const abi::kernel &kernel, const device_info &device, const sizes &blocks,
                  const sizes &block) {
  const sizes cluster = to_sizes(kernel.contract.cluster);
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (blocks[axis] > device.max_blocks[axis])
      refuse(kernel, "the grid has ", blocks[axis], " blocks along ", axis_names[axis], ", but ",
             describe(device), " allows ", device.max_blocks[axis]);
    if (blocks[axis] * block[axis] > abi::max_axis_threads)
      refuse(kernel, "the grid has ", blocks[axis] * block[axis], " threads along ", axis_names[axis],
             ", but the limit is ", abi::max_axis_threads, "; use a grid-stride loop");
    if (cluster[axis] != 1 && blocks[axis] % cluster[axis] != 0)
      refuse(kernel, "its contract needs whole clusters of ", shape(cluster), " blocks, but the grid has ",
             shape(blocks));
  }
}

u32 check_shared(const function &code, const device_info &device, u64 requested) {
  const u64 bytes = std::max<u64>(requested, code.kernel.contract.dynamic_shared);
  // A Tile kernel has a shader for any limit.
  const bool may_spill =
      tiles_of(code.kernel) && (device.backend == backend::vulkan || device.backend == backend::webgpu);
  if (!may_spill && (bytes > device.max_shared || bytes + code.resources.static_shared > device.max_shared))
    refuse(code.kernel, "a block needs ", code.resources.static_shared, " bytes of static and ", bytes,
           " of dynamic shared memory, but ", describe(device), " allows ", device.max_shared, " in all");
  return static_cast<u32>(bytes);
}

void check_residency(function &code, const device_info &device, const abi::geometry &grid) {
  const u64 resident = code.resident_blocks(grid, device);
  if (volume(grid.blocks) > resident)
    refuse(code.kernel, "it is cooperative, so all ", volume(grid.blocks),
           " blocks must be resident at once, but ", describe(device), " holds ", resident);
}

} // namespace

plan make_plan(device_state &in, const abi::kernel &kernel, const grid_request &request,
               bool needs_contract) {
  const device_info &device = in.info();
  const abi::contract &contract = kernel.contract;
  check_contract_allows(kernel, device, request, needs_contract);
  function &code = in.load(kernel);

  sizes blocks = to_sizes(request.blocks), block = to_sizes(request.threads);
  if (request.covers) {
    const sizes wanted = block, cluster = to_sizes(contract.cluster);
    const u64 bound = contract.max_threads != 0 ? contract.max_threads : abi::max_block_threads;
    block = contract.block[0] != 0
                ? to_sizes(contract.block)
                : default_block(request.rank, std::min<u64>(bound, code.resources.max_threads));
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (wanted[axis] > abi::max_axis_threads)
        refuse(kernel, "the grid is to cover ", static_cast<std::int64_t>(wanted[axis]), " threads along ",
               axis_names[axis], ", but the range is 0 to ", abi::max_axis_threads);
      blocks[axis] = divide_up(wanted[axis], block[axis] * cluster[axis]) * cluster[axis];
    }
  }
  check_block(code, device, block);
  check_blocks(kernel, device, blocks, block);

  abi::geometry grid{{}, {}, check_shared(code, device, request.shared)};
  for (unsigned axis = 0; axis < 3; ++axis) {
    grid.blocks[axis] = static_cast<u32>(blocks[axis]);
    grid.threads[axis] = static_cast<u32>(block[axis]);
  }
  code.allow(grid);
  if (contract.cooperative != 0)
    check_residency(code, device, grid);
  return {&code, grid};
}

} // namespace ox::detail
