// The launch of a Tile kernel: the checks of its tensors, their geometry, and the grid that follows from it.
#include "launch/arguments.hpp"
#include "launch/plan.hpp"
#include "launch/realign.hpp"
#include "report.hpp"
#include "tensor.hpp"
#include <algorithm>
#include <cstring>
#include <map>
#include <ox/detail/tensor_request.hpp>
#include <ox/detail/tile_argument.hpp>

namespace ox::detail {

namespace {

constexpr u64 vector_bytes = 16, swizzle_bytes = 128, matrix_rows = 64,
              most_tiles = (u64{1} << 32) / tile_threads;

/// See `tensor_geometry::aligned`.
bool is_aligned(const strided &tensor) {
  const layout &shape = tensor.elements.shape;
  const u32 last = tensor.extent.rank - 1;
  if (is_empty(tensor) || shape.address % vector_bytes != 0 || tensor.stride.of[last] != 1)
    return false;
  for (u32 axis = 0; axis <= last; ++axis) {
    const u64 pitch = tensor.stride.of[axis] * shape.element_size;
    if (tensor.extent.of[axis] >> 31 != 0 ||
        (axis != last && tensor.extent.of[axis] > 1 && (pitch % vector_bytes != 0 || pitch >> 40 != 0)))
      return false;
  }
  return true;
}

tensor_geometry geometry_of(const strided &tensor) {
  tensor_geometry geometry{};
  geometry.rank = tensor.extent.rank;
  geometry.aligned = is_aligned(tensor) ? 1 : 0;
  std::ranges::copy(tensor.extent.of, geometry.extent);
  std::ranges::copy(tensor.stride.of, geometry.stride);
  return geometry;
}

class tile_launch {
public:
  tile_launch(arguments &given, const abi::tile_kernel &tiles, std::span<const strided *const> tensors)
      : kernel_(given.kernel()), tiles_(tiles), tensors_(tensors),
        block_(static_cast<std::byte *>(given.block())) {}

  /// Returns the number of tiles.
  u64 bind() {
    for (const abi::tensor &parameter : std::span(tiles_.tensors, tiles_.tensor_count))
      bind(parameter);
    for (const abi::extent_rule &rule : std::span(tiles_.rules, tiles_.rule_count))
      check(rule);
    return count_of(grid_);
  }

  /// Once all is checked: gives the kernel copies of the inputs that it wants to read with TMA but could not.
  /// Returns all that the launch then uses.
  std::span<const use> realign_inputs(const stream_state &on, std::span<const use> given) {
    for (const abi::tile_map &map : std::span(tiles_.maps, tiles_.map_count)) {
      const abi::parameter &entry = kernel_.parameters[map.parameter];
      if (entry.kind != abi::parameter_kind::input || is_aligned(tensor_at(map.parameter)))
        continue;
      if (const std::optional<strided> copy = realign(on, tensor_at(map.parameter))) {
        if (copies_.empty())
          uses_.assign(given.begin(), given.end());
        copies_.emplace(map.parameter, *copy);
        uses_.push_back(use_of(copy->elements, false));
        const u64 span[] = {copy->elements.shape.address, copy->elements.shape.extent[0]};
        static_assert(sizeof span == sizeof(abi::view<1>));
        std::memcpy(block_ + entry.offset, span, sizeof span);
        store(entry, geometry_of(*copy));
      }
    }
    return copies_.empty() ? given : uses_;
  }

  void encode_maps(device &on) const {
    for (const abi::tile_map &map : std::span(tiles_.maps, tiles_.map_count))
      if (const strided &tensor = tensor_at(map.parameter); is_aligned(tensor))
        on.encode(request_for(tensor, map.box_rows), block_ + map.offset);
  }

  /// Leaves only as many blocks as can run at once. Returns whether they are to be paired.
  bool make_persistent(plan &launch, const device_info &device) const {
    abi::geometry &grid = launch.grid;
    grid.threads[0] += tiles_.producer_threads;
    const u64 count = grid.blocks[0];
    const u32 each =
        grid.dynamic_shared > device.max_shared / 2 ? 1 : launch.code->blocks_per_multiprocessor(grid);
    const u64 resident = u64{std::max(each, 1U)} * device.multiprocessors;
    const bool alike = tiles_.may_pair != 0;
    const bool paired = alike && resident > 1 && has_even_tiles() && has_ragged_lines();
    const u64 size = paired ? 2 : 1, groups = count / size, most = std::min(groups, resident / size);
    // If all tiles take equally long, more blocks than finish them in the fewest rounds would only draw
    // power.
    grid.blocks[0] = static_cast<u32>(size * (alike ? divide_up(groups, divide_up(groups, most)) : most));
    return paired;
  }

private:
  [[nodiscard]] const char *name(u32 position) const { return kernel_.parameters[position].name; }

  [[nodiscard]] const strided &tensor_at(u32 position) const {
    const auto copy = copies_.find(position);
    return copy == copies_.end() ? *tensors_[position] : copy->second;
  }

  /// See `abi::tile_kernel::may_pair`.
  [[nodiscard]] bool has_even_tiles() const {
    const u32 rank = grid_.rank;
    return rank >= 2 && grid_.of[rank - 2] * grid_.of[rank - 1] % 2 == 0;
  }

  /// Such kernels start with the last rows, which take longest under a causal mask. Others start with the
  /// first, since memory is a little faster in that order.
  [[nodiscard]] bool writes_matrices() const {
    return std::ranges::any_of(std::span(tiles_.tensors, tiles_.tensor_count), [](const abi::tensor &each) {
      return each.rank >= 2 && each.tile[each.rank - 2] >= matrix_rows;
    });
  }

  /// A box's row that straddles two lines of the L2 cache takes two requests. Only then does the cache hold
  /// the tensor cores back, and otherwise the blocks of a pair lose more by waiting for each other than they
  /// gain.
  [[nodiscard]] bool has_ragged_lines() const {
    return std::ranges::any_of(std::span(tiles_.maps, tiles_.map_count), [&](const abi::tile_map &map) {
      const strided &tensor = tensor_at(map.parameter);
      const layout &shape = tensor.elements.shape;
      return kernel_.parameters[map.parameter].kind == abi::parameter_kind::input &&
             (shape.address | tensor.stride.of[tensor.extent.rank - 2] * shape.element_size) %
                     swizzle_bytes !=
                 0;
    });
  }

  void bind(const abi::tensor &parameter) {
    const u32 position = parameter.parameter;
    const strided *tensor = position < tensors_.size() ? tensors_[position] : nullptr;
    if (tensor && !tensor->elements.memory.get())
      refuse(kernel_, "the tensor for '", name(position), "' is empty: it was moved from, or never made");
    if (!tensor || tensor->extent.rank != parameter.rank)
      refuse(kernel_, "the argument for '", name(position), "' is not a tensor of rank ", parameter.rank);
    const abi::parameter &entry = kernel_.parameters[position];
    if (entry.kind == abi::parameter_kind::output && overlaps_itself(lattice_of(*tensor)))
      refuse(kernel_, "the output '", entry.name, "' overlaps itself: it has the shape ",
             describe(tensor->extent), " and the strides ", describe(tensor->stride));

    tensor_geometry geometry = geometry_of(*tensor);
    if (parameter.tile[0] != 0) {
      partition(parameter, *tensor);
      std::ranges::transform(grid_.of, geometry.tiles, [](u64 count) { return static_cast<u32>(count); });
      geometry.last_rows_first = writes_matrices() ? 1 : 0;
    }
    store(entry, geometry);
  }

  void store(const abi::parameter &entry, const tensor_geometry &geometry) const {
    std::memcpy(block_ + entry.offset + sizeof(abi::view<1>), &geometry, sizeof geometry);
  }

  void partition(const abi::tensor &parameter, const strided &tensor) {
    axes grid{parameter.rank};
    for (u32 axis = 0; axis < grid.rank; ++axis)
      grid.of[axis] = divide_up(tensor.extent.of[axis], parameter.tile[axis]);
    if (count_of(grid) > most_tiles)
      refuse(kernel_, "'", name(parameter.parameter), "' has ", describe(grid), " tiles, but the limit is ",
             most_tiles, " in all; use larger tiles");
    if (grid_.rank == 0) {
      grid_ = grid;
      first_output_ = parameter.parameter;
    } else if (grid.rank != grid_.rank || !std::ranges::equal(grid.of, grid_.of)) {
      refuse(kernel_, "its outputs need the same tiles, but '", name(first_output_), "' has ",
             describe(grid_), " and '", name(parameter.parameter), "' has ", describe(grid));
    }
  }

  /// No more than a tensor has elements, so it cannot overflow.
  static u64 count_of(const axes &grid) {
    u64 count = 1;
    for (u32 axis = 0; axis < grid.rank; ++axis)
      count *= grid.of[axis];
    return count;
  }

  void check(const abi::extent_rule &rule) const {
    const axes &one = tensors_[rule.parameter]->extent, &other = tensors_[rule.other_parameter]->extent;
    if (one.of[rule.axis] != other.of[rule.other_axis])
      refuse(kernel_, "at ", place(kernel_, rule.site), " axis ", rule.axis, " of '", name(rule.parameter),
             "' and axis ", rule.other_axis, " of '", name(rule.other_parameter),
             "' must have the same extent, but the shapes are ", describe(one), " and ", describe(other));
  }

  static tensor_request request_for(const strided &tensor, u32 box_rows) {
    using type = tensor_element;
    constexpr std::uint8_t swizzle_128 = 3;
    const u64 size = tensor.elements.shape.element_size;
    tensor_request request{.address = tensor.elements.shape.address,
                           .rank = tensor.extent.rank,
                           .element_size = static_cast<u32>(size),
                           .type = size == 1   ? type::u8
                                   : size == 2 ? type::u16
                                   : size == 4 ? type::u32
                                               : type::u64,
                           .swizzle = swizzle_128};
    for (unsigned axis = 0; axis < request.rank; ++axis) {
      const unsigned outer = request.rank - 1 - axis;
      request.extent[axis] = tensor.extent.of[outer];
      request.box[axis] = axis == 0 ? swizzle_bytes / size : axis == 1 ? box_rows : 1;
      // The hardware wants a valid stride even where it never takes a step.
      if (axis > 0)
        request.stride[axis - 1] = request.extent[axis] == 1 ? vector_bytes / size : tensor.stride.of[outer];
    }
    return request;
  }

  const abi::kernel &kernel_;
  const abi::tile_kernel &tiles_;
  std::span<const strided *const> tensors_;
  std::byte *block_;
  axes grid_;
  u32 first_output_ = 0;
  std::map<u32, strided> copies_;
  std::vector<use> uses_;
};

} // namespace

void launch_tiles(const stream &on, const kernel_call &call, const strided *const *tensors) {
  api([&] {
    const stream_state &target = state_of(on);
    arguments given(call, tensors);
    const abi::tile_kernel *tiles = tiles_of(given.kernel());
    if (!tiles)
      refuse(given.kernel(), "it is no Tile kernel, so ox::op needs a grid");
    tile_launch launch(given, *tiles, {tensors, call.count});
    grid_1d grid{launch.bind(), tile_threads, 0};
    if (grid.blocks == 0)
      return;
    const bool on_sm_90a = target.device->load(given.kernel()).is_for_sm_90a;
    if (on_sm_90a)
      grid.dynamic_shared = tiles->dynamic_shared_sm_90a;
    plan checked = make_plan(*target.device, given.kernel(), grid, true);
    given.complete(*target.device, checked.grid);
    std::span<const use> uses = given.uses();
    bool paired = false;
    if (on_sm_90a && tiles->producer_threads != 0) {
      uses = launch.realign_inputs(target, uses);
      launch.encode_maps(*target.device->backend);
      paired = launch.make_persistent(checked, target.device->info());
    }
    target.work->begin(uses).launch(*checked.code, checked.grid, given.block(), paired);
  });
}

} // namespace ox::detail
