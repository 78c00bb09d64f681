#include "vulkan/adapter.hpp"

namespace ox::detail::vulkan {

namespace {

/// What a physical device says of itself. The structure of an extension that it lacks stays zero.
struct answers {
  answers(const instance &api, VkPhysicalDevice device);

  [[nodiscard]] bool has(std::string_view name) const {
    return std::ranges::any_of(extensions,
                               [&](const VkExtensionProperties &e) { return name == e.extensionName; });
  }
  [[nodiscard]] bool has_subgroups_of_32() const {
    constexpr VkSubgroupFeatureFlags needed =
        VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
    return size_control.subgroupSizeControl && size_control.computeFullSubgroups &&
           sizes.minSubgroupSize <= abi::warp_size && abi::warp_size <= sizes.maxSubgroupSize &&
           (sizes.requiredSubgroupSizeStages & subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) !=
               0 &&
           (subgroups.supportedOperations & needed) == needed;
  }

  std::vector<VkExtensionProperties> extensions;
  VkPhysicalDeviceProperties2 core{};
  VkPhysicalDeviceMaintenance3Properties allocations{};
  VkPhysicalDeviceMaintenance4Properties buffers{};
  VkPhysicalDeviceSubgroupProperties subgroups{};
  VkPhysicalDeviceSubgroupSizeControlProperties sizes{};
  VkPhysicalDeviceDriverProperties driver{};
  VkPhysicalDeviceFloatControlsProperties floats{};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{};
  VkPhysicalDeviceShaderCorePropertiesAMD amd{};
  VkPhysicalDeviceFeatures2 features{};
  VkPhysicalDeviceSubgroupSizeControlFeatures size_control{};
  VkPhysicalDeviceShaderAtomicInt64Features atomics{};
};

answers::answers(const instance &api, VkPhysicalDevice device)
    : extensions(enumerate<VkExtensionProperties>([&](u32 *count, VkExtensionProperties *items) {
        OX_VULKAN(api, vkEnumerateDeviceExtensionProperties, device, nullptr, count, items);
      })) {
  const auto ask = [&](auto &base, auto &part, VkStructureType type, const char *extension) {
    part.sType = type;
    if (!extension || has(extension))
      chain(base, part);
  };
  core.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2;
  ask(core, allocations, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES, nullptr);
  ask(core, subgroups, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES, nullptr);
  ask(core, buffers, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
      VK_KHR_MAINTENANCE_4_EXTENSION_NAME);
  ask(core, sizes, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES,
      VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
  ask(core, driver, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES,
      VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME);
  ask(core, floats, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES,
      VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME);
  ask(core, nvidia, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV,
      VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME);
  ask(core, amd, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD,
      VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME);
  api.vkGetPhysicalDeviceProperties2(device, &core);

  features.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
  ask(features, size_control, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
      VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
  ask(features, atomics, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_INT64_FEATURES,
      VK_KHR_SHADER_ATOMIC_INT64_EXTENSION_NAME);
  api.vkGetPhysicalDeviceFeatures2(device, &features);
}

portable::limits limits_of(const answers &device) {
  const VkPhysicalDeviceLimits &own = device.core.properties.limits;
  const u64 allocation = device.allocations.maxMemoryAllocationSize, buffer = device.buffers.maxBufferSize;
  portable::limits limits{};
  limits.buffer_bytes = buffer != 0 ? std::min(allocation, buffer) : allocation;
  limits.binding_bytes = own.maxStorageBufferRange;
  limits.uniform_bytes = own.maxUniformBufferRange;
  limits.binding_alignment = static_cast<u32>(own.minStorageBufferOffsetAlignment);
  limits.storage_bindings = std::min({own.maxPerStageDescriptorStorageBuffers,
                                      own.maxDescriptorSetStorageBuffers, own.maxPerStageResources - 1});
  std::ranges::copy(own.maxComputeWorkGroupCount, limits.workgroups);
  limits.threads = std::min(own.maxComputeWorkGroupInvocations, own.maxComputeWorkGroupSize[0]);
  limits.subgroup_threads =
      std::min(device.sizes.maxComputeWorkgroupSubgroups, abi::warp_size) * abi::warp_size;
  limits.shared_bytes = own.maxComputeSharedMemorySize;
  limits.format = abi::shader_format::spirv;
  return limits;
}

void choose_features(const answers &device, adapter &result) {
  const VkPhysicalDeviceFeatures &has = device.features.features;
  result.features.shaderFloat64 = has.shaderFloat64;
  result.features.shaderInt64 = has.shaderInt64;
  if (has.shaderFloat64)
    result.limits.features |= abi::shader_float64;
  if (has.shaderInt64 && device.atomics.shaderBufferInt64Atomics) {
    result.limits.features |= abi::shader_int64_atomics;
    result.extensions.push_back(VK_KHR_SHADER_ATOMIC_INT64_EXTENSION_NAME);
  }
  if (device.has_subgroups_of_32()) {
    result.limits.features |= abi::shader_subgroups;
    result.extensions.push_back(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
  }
  result.preserves_float32 = device.floats.shaderSignedZeroInfNanPreserveFloat32 != 0;
  result.preserves_float64 = device.floats.shaderSignedZeroInfNanPreserveFloat64 != 0;
  if (result.preserves_float32 || result.preserves_float64)
    result.extensions.push_back(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME);
  result.has_budget = device.has(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
}

void describe(const answers &device, adapter &result) {
  const VkPhysicalDeviceProperties &core = device.core.properties;
  const VkPhysicalDeviceType type = core.deviceType;
  result.kind = type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? portable::adapter_kind::discrete
                : type == VK_PHYSICAL_DEVICE_TYPE_CPU        ? portable::adapter_kind::software
                                                             : portable::adapter_kind::other;
  result.driver =
      text(*device.driver.driverName ? text(device.driver.driverName, " ", device.driver.driverInfo)
                                     : text("version ", core.driverVersion),
           ", Vulkan ", VK_API_VERSION_MAJOR(core.apiVersion), ".", VK_API_VERSION_MINOR(core.apiVersion));

  const VkPhysicalDeviceMemoryProperties memory = result.memory();
  device_info &info = result.info;
  for (u32 i = 0; i < memory.memoryHeapCount; ++i)
    if (const VkMemoryHeap &heap = memory.memoryHeaps[i];
        (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0 && heap.size > info.memory) {
      info.memory = heap.size;
      result.local_heap = i;
    }
  info.name = core.deviceName;
  info.backend = backend::vulkan;
  const VkPhysicalDeviceShaderCorePropertiesAMD &amd = device.amd;
  info.multiprocessors = device.nvidia.shaderSMCount + amd.shaderEngineCount *
                                                           amd.shaderArraysPerEngineCount *
                                                           amd.computeUnitsPerShaderArray;
  info.threads_per_multiprocessor = device.nvidia.shaderWarpsPerSM * abi::warp_size;
}

std::optional<adapter> examine(const instance &api, VkPhysicalDevice handle) {
  VkPhysicalDeviceProperties basics{};
  api.vkGetPhysicalDeviceProperties(handle, &basics);
  const auto families = enumerate<VkQueueFamilyProperties>([&](u32 *count, VkQueueFamilyProperties *items) {
    api.vkGetPhysicalDeviceQueueFamilyProperties(handle, count, items);
  });
  const auto family = std::ranges::find_if(
      families, [](const VkQueueFamilyProperties &f) { return (f.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0; });
  if (basics.apiVersion < VK_API_VERSION_1_1 || family == families.end())
    return std::nullopt;

  const answers device(api, handle);
  adapter result{};
  result.api = api;
  result.handle = handle;
  result.queue_family = static_cast<u32>(family - families.begin());
  result.timestamp_bits = family->timestampValidBits;
  result.nanoseconds_per_tick = basics.limits.timestampPeriod;
  result.limits = limits_of(device);
  choose_features(device, result);
  describe(device, result);
  return result;
}

std::vector<adapter> search() {
  std::vector<adapter> found;
  const std::optional<instance> api = make_instance();
  if (!api)
    return found;
  // A driver whose hardware is missing may fail here. It then lists nothing.
  const auto handles = enumerate<VkPhysicalDevice>([&](u32 *count, VkPhysicalDevice *items) {
    if (api->vkEnumeratePhysicalDevices(api->handle, count, items) < VK_SUCCESS)
      *count = 0;
  });
  for (VkPhysicalDevice handle : handles)
    if (std::optional<adapter> usable = examine(*api, handle))
      found.push_back(std::move(*usable));
  return found;
}

} // namespace

VkPhysicalDeviceMemoryProperties adapter::memory(VkPhysicalDeviceMemoryBudgetPropertiesEXT *budget) const {
  auto answer =
      make<VkPhysicalDeviceMemoryProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2);
  answer.pNext = has_budget ? budget : nullptr;
  api.vkGetPhysicalDeviceMemoryProperties2(handle, &answer);
  return answer.memoryProperties;
}

const std::vector<adapter> &adapters() {
  static const auto &all = *new std::vector(portable::find_adapters(search));
  if (all.empty())
    raise(errc::unavailable,
          "the vulkan back end finds no device with Vulkan 1.1; install the Vulkan driver of "
          "your GPU, or Mesa's lavapipe to run on the CPU");
  return all;
}

logical_device::logical_device(const adapter &chosen) : physical(chosen), api(chosen.api) {
  const float priority = 1;
  auto queues = make<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
  queues.queueFamilyIndex = chosen.queue_family;
  queues.queueCount = 1;
  queues.pQueuePriorities = &priority;

  auto request = make<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  request.queueCreateInfoCount = 1;
  request.pQueueCreateInfos = &queues;
  request.enabledExtensionCount = static_cast<u32>(chosen.extensions.size());
  request.ppEnabledExtensionNames = chosen.extensions.data();
  request.pEnabledFeatures = &chosen.features;
  VkPhysicalDeviceShaderAtomicInt64Features atomics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_INT64_FEATURES, nullptr, VK_TRUE, VK_FALSE};
  if ((chosen.limits.features & abi::shader_int64_atomics) != 0)
    chain(request, atomics);
  VkPhysicalDeviceSubgroupSizeControlFeatures size_control{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES, nullptr, VK_TRUE, VK_TRUE};
  if ((chosen.limits.features & abi::shader_subgroups) != 0)
    chain(request, size_control);
  OX_VULKAN(api, vkCreateDevice, chosen.handle, &request, nullptr, &handle);
  api.vkGetDeviceQueue(handle, chosen.queue_family, 0, &queue);
}

} // namespace ox::detail::vulkan
