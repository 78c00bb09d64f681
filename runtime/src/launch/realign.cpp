#include "launch/realign.hpp"

namespace ox::detail {

namespace {

constexpr u64 line_bytes = 128, fewest_bytes = u64{64} << 10, most_bytes = u64{1} << 30;

/// With no addresses yet.
std::optional<row_copy> rows_of(const strided &tensor) {
  const u32 last = tensor.extent.rank - 1;
  const u64 size = tensor.elements.shape.element_size, bytes = tensor.extent.of[last] * size;
  row_copy rows{
      .source_pitch = bytes, .target_pitch = round_up(bytes, line_bytes), .bytes = bytes, .count = 1};
  for (u32 axis = last; axis-- > 0;) {
    if (tensor.extent.of[axis] == 1)
      continue;
    const u64 pitch = tensor.stride.of[axis] * size;
    if (rows.count == 1 ? pitch < bytes : pitch != rows.count * rows.source_pitch)
      return std::nullopt;
    if (rows.count == 1)
      rows.source_pitch = pitch;
    rows.count *= tensor.extent.of[axis];
  }
  return tensor.stride.of[last] == 1 ? std::optional(rows) : std::nullopt;
}

} // namespace

std::optional<strided> realign(const stream_state &on, const strided &tensor) {
  std::optional<row_copy> rows = is_empty(tensor) ? std::nullopt : rows_of(tensor);
  if (!rows || rows->count * rows->bytes < fewest_bytes || rows->count > most_bytes / rows->target_pitch ||
      on.work->is_captured_by_another())
    return std::nullopt;
  const u64 size = tensor.elements.shape.element_size;
  const std::optional<window> room = try_allocate(on, rows->count * rows->target_pitch / size, size);
  if (!room)
    return std::nullopt;

  rows->source = tensor.elements.shape.address;
  rows->target = room->shape.address;
  const use uses[] = {use_of(tensor.elements, false), use_of(*room, true)};
  if (!on.work->begin(uses)->copy_rows(*rows))
    return std::nullopt;

  const u32 last = tensor.extent.rank - 1;
  axes stride{tensor.extent.rank};
  stride.of[last] = 1;
  for (u32 axis = last; axis-- > 0;)
    stride.of[axis] =
        axis + 1 == last ? rows->target_pitch / size : stride.of[axis + 1] * tensor.extent.of[axis + 1];
  return tensor_over(*room, tensor.extent, &stride);
}

} // namespace ox::detail
