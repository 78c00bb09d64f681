#include "launch/tensor_map.hpp"
#include "layout.hpp"
#include "report.hpp"
#include <algorithm>
#include <array>
#include <cstring>

namespace ox::detail {

namespace {

constexpr u64 granule = 16, longest_extent = u64{1} << 32, longest_pitch = (u64{1} << 40) - granule;

/// Elements from the first to the last. It cannot overflow, since extents and strides have been checked.
unsigned __int128 reach(const tensor_request &request) {
  unsigned __int128 elements = request.extent[0];
  for (u32 axis = 1; axis < request.rank; ++axis)
    elements += static_cast<unsigned __int128>(request.extent[axis] - 1) * request.stride[axis - 1];
  return elements;
}

/// Whether each axis steps over all of those with smaller strides, so that no element has two names.
bool is_nested(const tensor_request &request) {
  std::array<std::pair<u64, u64>, max_tensor_rank - 1> axes{};
  for (u32 axis = 1; axis < request.rank; ++axis)
    axes[axis - 1] = {request.stride[axis - 1], request.extent[axis]};
  std::ranges::sort(axes);
  u64 covered = request.extent[0];
  for (const auto &[stride, extent] : axes) {
    if (extent <= 1)
      continue;
    if (stride < covered)
      return false;
    covered += (extent - 1) * stride;
  }
  return true;
}

} // namespace

std::optional<tensor_request> check_tensor_map(const abi::kernel &kernel, const abi::parameter &parameter,
                                               const void *bytes, const window &view) {
  tensor_request request;
  std::memcpy(&request, bytes, sizeof request);
  if (request.tag != tensor_request::expected_tag)
    return std::nullopt;
  const auto reject = [&](const auto &...reason) {
    refuse(kernel, "the tensor map '", parameter.name, "' ", reason...);
  };

  if (!view.memory.get())
    reject("has no buffer: it was moved from, or never made");
  if (request.address % granule != 0)
    reject("must be aligned to 16 bytes, but starts ", request.address % granule,
           " bytes past such a boundary");
  for (u32 axis = 0; axis < request.rank; ++axis) {
    if (request.extent[axis] == 0 || request.extent[axis] > longest_extent)
      reject("has an extent of ", request.extent[axis], ", but the range is 1 to ", longest_extent);
    if (axis == 0)
      continue;
    u64 &stride = request.stride[axis - 1];
    // The hardware wants a valid stride even where it never takes a step.
    if (request.extent[axis] == 1)
      stride = granule / request.element_size;
    if (stride > longest_pitch / request.element_size || stride * request.element_size % granule != 0)
      reject("has a stride of ", stride, " elements of ", request.element_size,
             " bytes, but strides must be multiples of 16 bytes, below 2^40");
  }
  if (request.address != view.shape.address || reach(request) > span(view.shape))
    reject("reaches beyond the ", span(view.shape), " elements that it was made from");
  if (request.writes && !is_nested(request))
    reject("is an output, and its strides let it overlap itself");
  return request;
}

} // namespace ox::detail
