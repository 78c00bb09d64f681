// Turns batches of steps into command buffers.
#include "vulkan/memory.hpp"
#include "vulkan/pipeline.hpp"
#include <bit>
#include <cstring>

namespace ox::detail::vulkan {

namespace {

using portable::range;

std::shared_ptr<buffer> host_buffer(allocator &memory, u64 bytes) {
  std::shared_ptr<buffer> result = memory.for_staging(bytes);
  if (!result)
    raise(errc::out_of_memory, "out of memory: Vulkan has no ", bytes,
          " bytes for copies to and from the host");
  return result;
}

/// All that one batch needs until it has finished. Frames take turns.
class frame {
public:
  frame(const logical_device &device, allocator &memory, VkBuffer zeros);

  void submit(std::span<const portable::step> steps);
  /// Returns the device's timestamp, if it has those.
  std::optional<u64> finish();

private:
  struct arrival {
    u64 staged_at, bytes;
    std::byte *target;
  };

  void reserve(const portable::batch_size &size);
  void barrier(VkPipelineStageFlags stages, VkAccessFlags accesses) const;
  void copy(VkBuffer source, u64 from, VkBuffer target, u64 to, u64 bytes) const;
  u64 stage(u64 bytes) { return std::exchange(staged_, staged_ + round_up(bytes, portable::granule)); }

  void encode(const portable::upload &step);
  void encode(const portable::download &step);
  void encode(const portable::copy &step) const;
  void encode(const portable::zero &step) const;
  void encode(const portable::dispatch &step) const;

  const logical_device &device_;
  const instance &api_;
  VkBuffer zeros_;
  owned<VkCommandPool> pool_{device_.handle, api_.vkDestroyCommandPool};
  owned<VkFence> fence_{device_.handle, api_.vkDestroyFence};
  owned<VkQueryPool> clock_{device_.handle, api_.vkDestroyQueryPool};
  owned<VkDescriptorPool> descriptors_{device_.handle, api_.vkDestroyDescriptorPool};
  u32 descriptor_capacity_ = 0;
  VkCommandBuffer commands_ = nullptr;
  /// Has its full size from the start, since work that is already queued has no way to be refused.
  const std::shared_ptr<buffer> staging_;
  u64 staged_ = 0;
  std::vector<arrival> arrivals_;
};

constexpr VkPipelineStageFlags working_stages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags reads =
    VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

frame::frame(const logical_device &device, allocator &memory, VkBuffer zeros)
    : device_(device), api_(device.api), zeros_(zeros),
      staging_(host_buffer(memory, portable::most_staged_bytes)) {
  const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                     VK_COMMAND_POOL_CREATE_TRANSIENT_BIT, device.physical.queue_family};
  OX_VULKAN_CREATE(pool_, api_, vkCreateCommandPool, &pool);
  const VkCommandBufferAllocateInfo one{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool_.handle,
                                        VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  OX_VULKAN(api_, vkAllocateCommandBuffers, device.handle, &one, &commands_);
  const auto fence = make<VkFenceCreateInfo>(VK_STRUCTURE_TYPE_FENCE_CREATE_INFO);
  OX_VULKAN_CREATE(fence_, api_, vkCreateFence, &fence);
  const VkQueryPoolCreateInfo clock{
      VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0, VK_QUERY_TYPE_TIMESTAMP, 1, 0};
  if (device.physical.timestamp_bits != 0)
    OX_VULKAN_CREATE(clock_, api_, vkCreateQueryPool, &clock);
}

void frame::reserve(const portable::batch_size &size) {
  if (size.uploaded + size.downloaded > staging_->bytes)
    stop("a batch has more transfers than its staging buffer holds");
  if (size.bindings <= descriptor_capacity_) {
    if (descriptors_.handle)
      OX_VULKAN(api_, vkResetDescriptorPool, device_.handle, descriptors_.handle, 0);
    return;
  }
  descriptors_.reset();
  const u32 count = descriptor_capacity_ = std::bit_ceil(size.bindings);
  const VkDescriptorPoolSize kinds[] = {{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, count},
                                        {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, count}};
  const VkDescriptorPoolCreateInfo pool{
      VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, count, 2, kinds};
  OX_VULKAN_CREATE(descriptors_, api_, vkCreateDescriptorPool, &pool);
}

void frame::submit(std::span<const portable::step> steps) {
  reserve(portable::measure(steps));
  staged_ = 0;
  arrivals_.clear();
  OX_VULKAN(api_, vkResetCommandPool, device_.handle, pool_.handle, 0);
  const VkCommandBufferBeginInfo once{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                      VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, nullptr};
  OX_VULKAN(api_, vkBeginCommandBuffer, commands_, &once);
  for (const portable::step &step : steps) {
    // A barrier also waits for the batches before this one.
    barrier(working_stages, reads | writes);
    std::visit([&](const auto &kind) { encode(kind); }, step);
  }
  barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  if (clock_.handle) {
    api_.vkCmdResetQueryPool(commands_, clock_.handle, 0, 1);
    api_.vkCmdWriteTimestamp(commands_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, clock_.handle, 0);
  }
  OX_VULKAN(api_, vkEndCommandBuffer, commands_);

  auto work = make<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
  work.commandBufferCount = 1;
  work.pCommandBuffers = &commands_;
  OX_VULKAN(api_, vkQueueSubmit, device_.queue, 1, &work, fence_.handle);
}

std::optional<u64> frame::finish() {
  OX_VULKAN(api_, vkWaitForFences, device_.handle, 1, &fence_.handle, VK_TRUE, ~u64{0});
  OX_VULKAN(api_, vkResetFences, device_.handle, 1, &fence_.handle);
  for (const arrival &each : arrivals_)
    std::memcpy(each.target, staging_->mapped + each.staged_at, each.bytes);
  if (!clock_.handle)
    return std::nullopt;
  u64 ticks = 0;
  OX_VULKAN(api_, vkGetQueryPoolResults, device_.handle, clock_.handle, 0, 1, sizeof ticks, &ticks,
            sizeof ticks, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
  return ticks;
}

void frame::barrier(VkPipelineStageFlags stages, VkAccessFlags accesses) const {
  const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, writes, accesses};
  api_.vkCmdPipelineBarrier(commands_, working_stages, stages, 0, 1, &all, 0, nullptr, 0, nullptr);
}

void frame::copy(VkBuffer source, u64 from, VkBuffer target, u64 to, u64 bytes) const {
  if (const VkBufferCopy region{from, to, bytes}; bytes != 0)
    api_.vkCmdCopyBuffer(commands_, source, target, 1, &region);
}

void frame::encode(const portable::upload &step) {
  const u64 at = stage(step.target.bytes);
  std::memcpy(staging_->mapped + at, step.source, step.target.bytes);
  copy(staging_->handle(), at, handle_of(step.target), step.target.offset, step.target.bytes);
}

void frame::encode(const portable::download &step) {
  const u64 at = stage(step.source.bytes);
  copy(handle_of(step.source), step.source.offset, staging_->handle(), at, step.source.bytes);
  arrivals_.push_back({at, step.source.bytes, step.target});
}

void frame::encode(const portable::copy &step) const {
  copy(handle_of(step.source), step.source.offset, handle_of(step.target), step.target.offset,
       step.source.bytes);
}

void frame::encode(const portable::zero &step) const {
  const auto [head, words, tail] = portable::split_at_words(step.target);
  VkBuffer target = handle_of(step.target);
  copy(zeros_, 0, target, head.offset, head.bytes);
  if (words.bytes != 0)
    api_.vkCmdFillBuffer(commands_, target, words.offset, words.bytes, 0);
  copy(zeros_, 0, target, tail.offset, tail.bytes);
}

void frame::encode(const portable::dispatch &step) const {
  const auto &kernel = static_cast<const pipeline &>(*step.code);
  const VkDescriptorSetAllocateInfo one{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                        descriptors_.handle, 1, &kernel.set_layout.handle};
  VkDescriptorSet set = nullptr;
  OX_VULKAN(api_, vkAllocateDescriptorSets, device_.handle, &one, &set);

  const auto count = static_cast<u32>(step.bindings.size());
  std::vector<VkDescriptorBufferInfo> buffers(count);
  std::vector<VkWriteDescriptorSet> entries(count);
  for (u32 number = 0; number < count; ++number) {
    const range &bound = step.bindings[number];
    buffers[number] = {handle_of(bound), bound.offset, bound.bytes};
    entries[number] = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                       nullptr,
                       set,
                       number,
                       0,
                       1,
                       descriptor_type(kernel.bindings[number]),
                       nullptr,
                       &buffers[number],
                       nullptr};
  }
  api_.vkUpdateDescriptorSets(device_.handle, count, entries.data(), 0, nullptr);
  api_.vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.code.handle);
  api_.vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.layout.handle, 0, 1, &set, 0,
                               nullptr);
  api_.vkCmdDispatch(commands_, step.workgroups[0], step.workgroups[1], step.workgroups[2]);
}

class gpu final : public portable::gpu {
public:
  explicit gpu(const adapter &chosen) : device_(chosen), zeros_(host_buffer(memory_, portable::granule)) {
    limits = chosen.limits;
    std::memset(zeros_->mapped, 0, zeros_->bytes);
    for (std::optional<frame> &each : frames_)
      each.emplace(device_, memory_, zeros_->handle());
  }
  ~gpu() override { device_.api.vkDeviceWaitIdle(device_.handle); }

  std::shared_ptr<portable::storage> allocate(u64 bytes) override { return memory_.on_device(bytes); }
  std::shared_ptr<portable::pipeline> compile(const portable::pipeline_request &request) override {
    return std::make_shared<pipeline>(device_, request);
  }
  std::optional<u64> free_memory() override {
    const adapter &physical = device_.physical;
    if (!physical.has_budget)
      return std::nullopt;
    auto budget = make<VkPhysicalDeviceMemoryBudgetPropertiesEXT>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
    (void)physical.memory(&budget);
    const u64 most = std::min<u64>(budget.heapBudget[physical.local_heap], physical.info.memory);
    return most - std::min(most, budget.heapUsage[physical.local_heap]);
  }

  void submit(std::span<const portable::step> steps) override {
    frames_[submitted_++ % frames_.size()]->submit(steps);
  }
  std::optional<double> finish() override {
    const std::optional<u64> ticks = frames_[finished_++ % frames_.size()]->finish();
    if (!ticks)
      return std::nullopt;
    // The counter may have few bits, and wrap around.
    if (finished_ > 1)
      elapsed_ticks_ += (*ticks - last_ticks_) & (~u64{0} >> (64 - device_.physical.timestamp_bits));
    last_ticks_ = *ticks;
    return static_cast<double>(elapsed_ticks_) * device_.physical.nanoseconds_per_tick / 1e6;
  }

private:
  const logical_device device_;
  allocator memory_{device_};
  /// Vulkan fills only whole words, so other bytes are copied from here.
  const std::shared_ptr<buffer> zeros_;
  std::array<std::optional<frame>, portable::batches_in_flight> frames_;
  u64 submitted_ = 0, finished_ = 0, last_ticks_ = 0, elapsed_ticks_ = 0;
};

} // namespace

constinit const provider entry = portable::make_provider<adapters, gpu>(backend::vulkan, "vulkan");

} // namespace ox::detail::vulkan
