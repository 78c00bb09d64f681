#include "vulkan/pipeline.hpp"
#include <cstring>

namespace ox::detail::vulkan {

/// The module, with a request to keep infinities, NaNs and the sign of zero where the device can. One that
/// always asked would not load on other devices. Our modules have one entry point.
static std::vector<u32> with_exact_floats(const portable::pipeline_request &request, const adapter &device) {
  constexpr u32 header_words = 5, op_extension = 10, op_entry_point = 15, op_execution_mode = 16,
                op_capability = 17;
  constexpr u32 preserve_mode = 4461, preserve_capability = 4466; // SignedZeroInfNanPreserve
  constexpr char extension[24] = "SPV_KHR_float_controls";
  std::vector<u32> words(request.code.size() / sizeof(u32));
  std::memcpy(words.data(), request.code.data(), words.size() * sizeof(u32));

  const auto opcode = [&](std::size_t at) { return at + 2 < words.size() ? words[at] & 0xffff : 0; };
  const auto next = [&](std::size_t at) { return at + std::max(words[at] >> 16, 1U); };
  std::size_t extensions = header_words;
  while (opcode(extensions) == op_capability)
    extensions = next(extensions);
  std::size_t entry = extensions;
  while (opcode(entry) != 0 && opcode(entry) != op_entry_point)
    entry = next(entry);
  if (opcode(entry) != op_entry_point || next(entry) > words.size())
    return words;

  std::vector<u32> modes;
  if (device.preserves_float32)
    modes = {4 << 16 | op_execution_mode, words[entry + 2], preserve_mode, 32};
  if (device.preserves_float64 && (request.features & abi::shader_float64) != 0)
    modes.insert(modes.end(), {4 << 16 | op_execution_mode, words[entry + 2], preserve_mode, 64});
  if (modes.empty())
    return words;
  u32 needs[9] = {2 << 16 | op_capability, preserve_capability, 7 << 16 | op_extension};
  std::memcpy(&needs[3], extension, sizeof extension);
  words.insert(words.begin() + static_cast<std::ptrdiff_t>(next(entry)), modes.begin(), modes.end());
  words.insert(words.begin() + static_cast<std::ptrdiff_t>(extensions), std::begin(needs), std::end(needs));
  return words;
}

void pipeline::make_layouts(const logical_device &device) {
  std::vector<VkDescriptorSetLayoutBinding> entries(bindings.size());
  for (u32 number = 0; number < bindings.size(); ++number)
    entries[number] = {number, descriptor_type(bindings[number]), 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr};
  auto set = make<VkDescriptorSetLayoutCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO);
  set.bindingCount = static_cast<u32>(entries.size());
  set.pBindings = entries.data();
  OX_VULKAN_CREATE(set_layout, device.api, vkCreateDescriptorSetLayout, &set);

  auto whole = make<VkPipelineLayoutCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO);
  whole.setLayoutCount = 1;
  whole.pSetLayouts = &set_layout.handle;
  OX_VULKAN_CREATE(layout, device.api, vkCreatePipelineLayout, &whole);
}

pipeline::pipeline(const logical_device &device, const portable::pipeline_request &request)
    : portable::pipeline(request), set_layout(device.handle, device.api.vkDestroyDescriptorSetLayout),
      layout(device.handle, device.api.vkDestroyPipelineLayout),
      code(device.handle, device.api.vkDestroyPipeline) {
  make_layouts(device);

  auto source = make<VkShaderModuleCreateInfo>(VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
  const std::vector<u32> words = with_exact_floats(request, device.physical);
  source.codeSize = words.size() * sizeof(u32);
  source.pCode = words.data();
  owned<VkShaderModule> module(device.handle, device.api.vkDestroyShaderModule);
  OX_VULKAN_CREATE(module, device.api, vkCreateShaderModule, &source);

  std::vector<VkSpecializationMapEntry> entries(request.constants.size());
  for (u32 id = 0; id < request.constants.size(); ++id)
    entries[id] = {id, static_cast<u32>(id * sizeof(u32)), sizeof(u32)};
  const VkSpecializationInfo constants{static_cast<u32>(entries.size()), entries.data(),
                                       entries.size() * sizeof(u32), request.constants.data()};

  auto whole = make<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
  whole.layout = layout.handle;
  VkPipelineShaderStageCreateInfo &stage = whole.stage;
  stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
  stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
  stage.module = module.handle;
  stage.pName = "main";
  stage.pSpecializationInfo = &constants;
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo warps{
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, nullptr, abi::warp_size};
  if ((request.features & abi::shader_subgroups) != 0) {
    stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    chain(stage, warps);
  }
  const VkResult result = code.create(device.api.vkCreateComputePipelines, nullptr, 1, &whole);
  if (result != VK_SUCCESS)
    raise(is_out_of_memory(result) ? errc::out_of_memory : errc::driver, "cannot load kernel '", request.name,
          "' on ", device.physical.info.name, ": vkCreateComputePipelines failed: ", explain(result));
}

} // namespace ox::detail::vulkan
