// TMA reads only rows that start at multiples of 16 bytes. Copying a tensor into such rows takes far less
// time than a kernel loses by fetching it, tile after tile, one element at a time.
#pragma once

#include "tensor.hpp"
#include <optional>

namespace ox::detail {

/// Nothing if the tensor is too small to gain or too large to hold twice, its rows are not evenly spaced, or
/// the stream cannot make the copy.
std::optional<strided> realign(const stream_state &on, const strided &tensor);

} // namespace ox::detail
