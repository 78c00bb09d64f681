// The physical devices, and the opening of one.
#pragma once

#include "portable/adapter.hpp"
#include "vulkan/api.hpp"

namespace ox::detail::vulkan {

struct adapter : portable::adapter {
  /// `budget` is filled if the device tells it.
  [[nodiscard]] VkPhysicalDeviceMemoryProperties
  memory(VkPhysicalDeviceMemoryBudgetPropertiesEXT *budget = nullptr) const;

  instance api;
  VkPhysicalDevice handle;
  u32 queue_family;
  u32 timestamp_bits;
  double nanoseconds_per_tick;
  u32 local_heap; ///< The largest.
  bool has_budget;
  /// Whether it can be asked to keep infinities, NaNs and the sign of zero.
  bool preserves_float32, preserves_float64;
  std::vector<const char *> extensions; ///< To enable.
  VkPhysicalDeviceFeatures features;    ///< Likewise.
};

/// Those with Vulkan 1.1 and a compute queue. Throws, and says why, if there are none.
const std::vector<adapter> &adapters();

/// A `VkDevice`, with every feature enabled that `limits.features` promises.
class logical_device {
public:
  explicit logical_device(const adapter &chosen);
  logical_device(const logical_device &) = delete;
  logical_device &operator=(const logical_device &) = delete;
  ~logical_device() { api.vkDestroyDevice(handle, nullptr); }

  const adapter &physical;
  const instance &api;
  VkDevice handle = nullptr;
  VkQueue queue = nullptr;
};

} // namespace ox::detail::vulkan
