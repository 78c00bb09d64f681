#include "support.hpp"
#include <algorithm>
#include <ox/permutation.hpp>

namespace ox::detail {

/// The first entry that repeats an earlier one, or the end.
static auto first_repeat(std::span<const u32> indices) {
  std::vector<bool> seen(indices.empty() ? 0 : u64{std::ranges::max(indices)} + 1);
  return std::ranges::find_if(indices, [&](u32 index) {
    const bool repeats = seen[index];
    seen[index] = true;
    return repeats;
  });
}

window allocate_distinct(const stream &on, const u32 *values, u64 count) {
  return api([&] {
    const std::span indices(values, count);
    if (const auto repeat = first_repeat(indices); repeat != indices.end())
      raise(errc::invalid_argument, "these indices are no permutation: entries ",
            std::ranges::find(indices, *repeat) - indices.begin(), " and ", repeat - indices.begin(),
            " are both ", *repeat);
    // A caller's trap must not let a failed copy pass, since what that leaves was never checked.
    const error_trap inner;
    window result = allocate(on, count, sizeof(u32));
    copy_from_host(on, values, count, result);
    if (inner.caught())
      throw error(*inner.caught());
    return result;
  });
}

window allocate_distinct(const stream &on, const window &values) {
  return api([&] {
    const std::vector<u32> indices = call_user(
        /*trapping=*/true, [&] { return internals::make<buffer_view<const u32>>(values).to_host(on); });
    return allocate_distinct(on, indices.data(), indices.size());
  });
}

} // namespace ox::detail
