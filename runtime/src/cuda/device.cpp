#include "cuda/device.hpp"
#include "platform.hpp"
#include <algorithm>
#include <array>
#include <ox/detail/tensor_request.hpp>

namespace ox::detail::cuda {

namespace {

int handle_of(const driver &api, unsigned ordinal) {
  int found = 0;
  OX_CUDA(api, cuDeviceGet, &found, static_cast<int>(ordinal));
  return found;
}

unsigned attribute(const driver &api, int gpu, int which) {
  int value = 0;
  OX_CUDA(api, cuDeviceGetAttribute, &value, which, gpu);
  return static_cast<unsigned>(value);
}

device_info query(const driver &api, unsigned ordinal) {
  const int gpu = handle_of(api, ordinal);
  std::array<char, 256> name{};
  OX_CUDA(api, cuDeviceGetName, name.data(), name.size() - 1, gpu);
  device_info info{.name = name.data(),
                   .backend = backend::cuda,
                   .ordinal = ordinal,
                   .compute_capability =
                       attribute(api, gpu, device_major) * 10 + attribute(api, gpu, device_minor),
                   .multiprocessors = attribute(api, gpu, device_multiprocessors),
                   .threads_per_multiprocessor = attribute(api, gpu, device_multiprocessor_threads),
                   .max_shared = attribute(api, gpu, device_max_shared)};
  OX_CUDA(api, cuDeviceTotalMem, &info.memory, gpu);
  for (int axis = 0; axis < 3; ++axis) {
    info.max_blocks[axis] = attribute(api, gpu, device_max_grid_x + axis);
    info.max_threads[axis] = attribute(api, gpu, device_max_block_x + axis);
  }
  return info;
}

bool is_primary(const driver &api, int gpu, context_handle context) {
  unsigned flags = 0;
  int active = 0;
  OX_CUDA(api, cuDevicePrimaryCtxGetState, gpu, &flags, &active);
  if (active == 0)
    return false;
  context_handle primary = nullptr;
  OX_CUDA(api, cuDevicePrimaryCtxRetain, &primary, gpu);
  api.cuDevicePrimaryCtxRelease(gpu);
  return primary == context;
}

} // namespace

std::vector<device_info> list_devices(const driver &api) {
  if (const result code = api.cuInit(0); code != success)
    raise(errc::unavailable, "the cuda back end is not available: cuInit failed: ", api.explain(code));
  int count = 0;
  OX_CUDA(api, cuDeviceGetCount, &count);
  if (count == 0)
    raise(errc::unavailable, "the cuda back end is not available: the driver finds no GPU");
  std::vector<device_info> listed;
  for (unsigned ordinal = 0; std::cmp_less(ordinal, count); ++ordinal)
    listed.push_back(query(api, ordinal));
  return listed;
}

std::shared_ptr<detail::device> borrow(const driver &api, void *native, unsigned &ordinal) {
  if (!native)
    raise(errc::invalid_argument, "cannot borrow a null CUDA context");
  auto *const foreign = static_cast<context_handle>(native);
  const std::vector<device_info> listed = list_devices(api);
  int gpu = 0;
  {
    const current_context current(api, foreign);
    OX_CUDA(api, cuCtxGetDevice, &gpu);
  }
  for (ordinal = 0; ordinal + 1 < listed.size() && handle_of(api, ordinal) != gpu;)
    ++ordinal;
  return is_primary(api, gpu, foreign) ? nullptr : device::open(api, listed[ordinal], foreign);
}

std::shared_ptr<detail::device> borrow(void *native, unsigned &ordinal) {
  return borrow(system_driver(), native, ordinal);
}

std::string why_broken() try {
  if (std::string ignored; !platform::open_library(platform::cuda_driver_name, ignored))
    return "";
  const result code = system_driver().cuInit(0);
  return code == success || code == no_device || code == stub_library
             ? ""
             : "NVIDIA's driver is installed, but cuInit failed: " + system_driver().explain(code);
} catch (const error &failure) {
  return failure.what();
}

static std::vector<device_info> list_system() { return list_devices(system_driver()); }

static std::shared_ptr<detail::device> open_system(const device_info &listed) {
  return device::open(system_driver(), listed, nullptr);
}

static driver_info describe_driver(const device_info &) {
  int version = 0;
  OX_CUDA(system_driver(), cuDriverGetVersion, &version);
  return {text("NVIDIA, CUDA ", version / 1000, ".", version % 1000 / 10)};
}

constinit const provider entry{backend::cuda, "cuda", list_system, open_system, describe_driver};

std::shared_ptr<device> device::open(const driver &api, const device_info &listed, context_handle foreign) {
  auto self = std::make_shared<device>(api);
  self->info = listed;
  self->context = foreign;
  const int gpu = handle_of(api, listed.ordinal);
  if (!foreign) {
    OX_CUDA(api, cuDevicePrimaryCtxRetain, &self->context, gpu);
    self->retained_ = gpu;
  }
  if (attribute(api, gpu, device_has_pools) != 0) {
    // A pool of our own can keep its memory across syncs, without changing the default pool for others.
    const pool_properties properties{allocation_pinned, 0, location_device, gpu, nullptr, {}};
    OX_CUDA_IN(*self, cuMemPoolCreate, &self->pool, &properties);
    u64 keep_all = ~u64{0};
    OX_CUDA_IN(*self, cuMemPoolSetAttribute, self->pool, pool_release_threshold, &keep_all);
  }
  return self;
}

device::~device() {
  if (context)
    clean_up([&] {
      for (const auto &[key, module] : modules_)
        api.cuModuleUnload(module);
      for (const u64 page : device_pages_)
        api.cuMemFree(page);
      for (const u64 page : pinned_pages_)
        api.cuMemFreeHost(to_pointer(page));
      before_pool.trim();
      if (pool)
        api.cuMemPoolDestroy(pool);
    });
  if (retained_)
    api.cuDevicePrimaryCtxRelease(*retained_);
}

std::optional<u64> device::allocate_pinned(u64 bytes) {
  const auto current = enter();
  void *memory = nullptr;
  const result code = api.cuMemHostAlloc(&memory, bytes, host_portable | host_mapped);
  if (code == out_of_memory)
    return std::nullopt;
  api.check(code, "cuMemHostAlloc");
  // With unified addressing, which every 64-bit system has, kernels use the host's address.
  return to_address(memory);
}

void device::release_pinned(u64 address) {
  clean_up([&] { api.cuMemFreeHost(to_pointer(address)); });
}

void device::release(u64 address) {
  if (!before_pool.release(address))
    clean_up([&] { api.cuMemFree(address); });
}

bool device::reaches(u64 address, u64 bytes) {
  const auto current = enter();
  for (const u64 end : {address, address + bytes - 1}) {
    u64 on_device = 0;
    const result code = api.cuPointerGetAttribute(&on_device, pointer_on_device, end);
    if (code != invalid_value)
      api.check(code, "cuPointerGetAttribute");
    if (on_device != end)
      return false;
  }
  return true;
}

u64 device::free_memory() {
  std::size_t free = 0, total = 0;
  OX_CUDA_IN(*this, cuMemGetInfo, &free, &total);
  return free;
}

void device::trim() {
  const auto current = enter();
  before_pool.trim();
  if (pool)
    OX_CUDA(api, cuMemPoolTrimTo, pool, 0);
}

void device::sync() { OX_CUDA_IN(*this, cuCtxSynchronize); }

status_slot &device::take_slot() {
  const std::scoped_lock lock(slots_mutex_);
  if (free_slots_.empty()) {
    constexpr u64 count = 64, device_stride = 128;
    const auto current = enter();
    u64 on_device = 0;
    OX_CUDA(api, cuMemAlloc, &on_device, count * device_stride);
    device_pages_.push_back(on_device);
    void *pinned = nullptr;
    OX_CUDA(api, cuMemHostAlloc, &pinned, count * sizeof(status_slot), host_portable | host_mapped);
    pinned_pages_.push_back(to_address(pinned));
    for (u64 i = 0; i < count; ++i) {
      status_slot *slot = static_cast<status_slot *>(pinned) + i;
      *slot = {{}, {0, {}, to_address(&slot->failure)}, on_device + i * device_stride};
      free_slots_.push_back(slot);
    }
  }
  status_slot &slot = *free_slots_.back();
  free_slots_.pop_back();
  slot.failure = {};
  return slot;
}

void device::return_slot(status_slot &slot) {
  const std::scoped_lock lock(slots_mutex_);
  free_slots_.push_back(&slot);
}

void device::encode(const tensor_request &request, void *map) {
  constexpr unsigned first_with_tensor_maps = 90;
  if (info.compute_capability < first_with_tensor_maps)
    return;
  std::array<u64, max_tensor_rank> pitch{};
  std::array<u32, max_tensor_rank> box{}, steps{};
  for (u32 axis = 1; axis < request.rank; ++axis)
    pitch[axis - 1] = request.stride[axis - 1] * request.element_size;
  std::ranges::copy(request.box, box.begin());
  steps.fill(1);
  // The zeros ask for no interleaving, and for zero outside the tensor.
  OX_CUDA_IN(*this, cuTensorMapEncodeTiled, map, static_cast<int>(request.type), request.rank,
             to_pointer(request.address), request.extent, pitch.data(), box.data(), steps.data(), 0,
             request.swizzle, tensor_l2_128_bytes, 0);
}

} // namespace ox::detail::cuda
