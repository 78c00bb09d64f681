#include "cuda/function.hpp"
#include <algorithm>
#include <array>
#include <cstring>
#include <span>

namespace ox::detail::cuda {

namespace {

bool is_cubin(const abi::image &image) { return image.format == abi::image_format::cubin; }

bool runs_on(const abi::image &image, u32 capability) {
  if (image.arch_specific != 0)
    return image.arch == capability;
  return image.arch <= capability && (!is_cubin(image) || image.arch / 10 == capability / 10);
}

/// The images that can run, the best first. A cubin loads a thousand times as fast as PTX compiles.
std::vector<const abi::image *> candidates(const abi::kernel &kernel, u32 capability) {
  std::vector<const abi::image *> usable;
  std::ranges::copy_if(std::span(kernel.images, kernel.image_count), std::back_inserter(usable),
                       [&](const abi::image *image) { return runs_on(*image, capability); });
  std::ranges::sort(usable, std::ranges::greater(), [](const abi::image *image) {
    return std::tuple(is_cubin(*image), image->arch, image->arch_specific);
  });
  return usable;
}

std::string name_of(const abi::image &image) {
  return text(is_cubin(image) ? "cubin" : "PTX", " for sm_", image.arch, image.arch_specific != 0 ? "a" : "");
}

std::string dotted(u32 version) { return text(version / 10, ".", version % 10); }

/// The newest PTX that a driver reads. The two numbers move in step, but CUDA 12.6 brought no new PTX.
u32 ptx_version_of(u32 cuda_major, u32 cuda_minor) {
  return (cuda_major - 4) * 10 + cuda_minor - (cuda_major == 12 && cuda_minor >= 6 ? 1 : 0);
}

[[noreturn]] void raise_no_image(const abi::kernel &kernel, const device_info &info) {
  if (kernel.image_count == 0)
    raise(errc::unavailable, "kernel '", kernel.name,
          "' cannot run on CUDA: ", kernel.why_no_cuda ? kernel.why_no_cuda : "it has no code for it");
  constexpr u32 oldest = 80;
  if (info.compute_capability < oldest)
    raise(errc::unavailable, "kernel '", kernel.name, "' cannot run on ", info.name,
          ", of compute capability ", dotted(info.compute_capability), ": oxcc needs ", dotted(oldest),
          " or later; OX_BACKEND=cpu runs it on the CPU");
  std::string present;
  for (const abi::image *image : std::span(kernel.images, kernel.image_count))
    present += text(present.empty() ? "" : ", ", name_of(*image));
  raise(errc::unavailable, "kernel '", kernel.name, "' has no code for ", info.name, " (sm_",
        info.compute_capability, "), only ", present, "; build it with --ox-arch=sm_",
        info.compute_capability);
}

bool is_small(const abi::kernel &kernel, const abi::geometry &grid, const void *parameters) {
  u64 largest = 0;
  for (unsigned axis = 0; axis < 3; ++axis)
    largest = std::max(largest, u64{grid.blocks[axis]} * grid.threads[axis]);
  for (const abi::parameter &p : std::span(kernel.parameters, kernel.parameter_count)) {
    if (p.kind != abi::parameter_kind::input && p.kind != abi::parameter_kind::output)
      continue;
    // An `abi::view` has its address, its extents and its strides.
    const auto word = [&](u32 number) {
      u64 value = 0;
      std::memcpy(&value, static_cast<const std::byte *>(parameters) + p.offset + number * sizeof value,
                  sizeof value);
      largest = std::max(largest, value);
      return value;
    };
    u64 span = word(1);
#pragma nounroll
    for (u32 axis = 1; axis < p.rank; ++axis)
      span += (std::max<u64>(word(1 + axis), 1) - 1) * word(p.rank + axis);
    largest = std::max(largest, span);
  }
  return largest <= abi::small_launch;
}

} // namespace

std::pair<module_handle, const abi::image *> device::load_module(const abi::kernel &kernel, bool only_ptx) {
  std::vector<const abi::image *> images = candidates(kernel, info.compute_capability);
  std::erase_if(images, [&](const abi::image *image) { return only_ptx && is_cubin(*image); });
  if (images.empty())
    raise_no_image(kernel, info);

  const std::scoped_lock lock(modules_mutex_);
  std::string attempts;
  for (const abi::image *image : images) {
    const void *key = identity(image->slot);
    if (const auto known = modules_.find(key); known != modules_.end())
      return {known->second, image};

    std::array<char, 4096> log{};
    std::array options{jit_error_log, jit_error_log_size};
    std::array values{static_cast<void *>(log.data()), to_pointer(log.size() - 1)};
    module_handle module = nullptr;
    const result code =
        api.cuModuleLoadDataEx(&module, image->data, options.size(), options.data(), values.data());
    if (code == success)
      return {modules_[key] = module, image};
    if (code == out_of_memory || is_sticky(code))
      api.fail(code, "cuModuleLoadDataEx");
    attempts += text("\n  ", name_of(*image), ", of PTX version ", dotted(image->ptx_version), ": ",
                     api.explain(code), log[0] != 0 ? "; the driver's log: " : "", log.data());
  }
  int version = 0;
  OX_CUDA(api, cuDriverGetVersion, &version);
  const auto major = static_cast<u32>(version / 1000), minor = static_cast<u32>(version % 1000 / 10);
  raise(errc::driver, "cannot load kernel '", kernel.name, "' on ", info.name, ". The driver is for CUDA ",
        major, ".", minor, " and reads PTX up to version ", dotted(ptx_version_of(major, minor)),
        ". It refused:", attempts);
}

std::unique_ptr<detail::function> device::load(const abi::kernel &kernel) {
  const auto current = enter();
  const auto [module, image] = load_module(kernel, false);
  auto loaded = std::make_unique<function>(shared_from_this(), kernel, module);
  loaded->is_for_sm_90a = image->arch == 90 && image->arch_specific != 0;
  return loaded;
}

function::function(std::shared_ptr<device> owner, const abi::kernel &loaded, module_handle module)
    : detail::function(loaded), device_(std::move(owner)), native_(find_in(module)) {
  const driver &api = device_->api;
  const auto attribute = [&](int which) {
    int value = 0;
    OX_CUDA(api, cuFuncGetAttribute, &value, which, native_);
    return static_cast<unsigned>(value);
  };
  resources.registers = attribute(function_registers);
  resources.local_memory = attribute(function_local_bytes);
  resources.static_shared = attribute(function_static_shared);
  resources.max_threads = std::min(attribute(function_max_threads), abi::max_block_threads);
}

function_handle function::find_in(module_handle module) const {
  function_handle found = nullptr;
  OX_CUDA(device_->api, cuModuleGetFunction, &found, module, kernel.symbol);
  constexpr u64 portable_cluster = 8;
  if (volume(kernel.contract.cluster) > portable_cluster)
    OX_CUDA(device_->api, cuFuncSetAttribute, found, function_large_clusters, 1);
  return found;
}

[[gnu::hot]] function_handle function::native_for(const abi::geometry &grid, const void *parameters) {
  if (kernel.version < 2 || kernel.narrow_cubins == 0 || is_small(kernel, grid, parameters))
    return native_;
  if (!wide_) {
    const auto current = device_->enter();
    function_handle found = find_in(device_->load_module(kernel, true).first);
    allow_all_shared(found);
    wide_ = found;
  }
  return wide_;
}

/// Asking for the most, once, means that no launch can lower the limit under another.
void function::allow_all_shared(function_handle code) const {
  OX_CUDA_IN(*device_, cuFuncSetAttribute, code, function_max_dynamic_shared,
             static_cast<int>(device_->info.max_shared - resources.static_shared));
}

void function::allow(const abi::geometry &grid) {
  constexpr u64 without_opt_in = u64{48} * 1024;
  if (resources.static_shared + grid.dynamic_shared <= without_opt_in || has_all_shared_)
    return;
  allow_all_shared(native_);
  has_all_shared_ = true;
}

unsigned function::blocks_per_multiprocessor(const abi::geometry &grid) {
  int blocks = 0;
  OX_CUDA_IN(*device_, cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, native_,
             static_cast<int>(volume(grid.threads)), grid.dynamic_shared);
  return static_cast<unsigned>(blocks);
}

launch_attribute cluster_of(const abi::contract &contract) {
  const auto &size = contract.cluster;
  return {launch_cluster, {size[0], std::max(size[1], 1U), std::max(size[2], 1U)}};
}

u64 function::resident_blocks(const abi::geometry &grid, const device_info &on) {
  if (kernel.contract.cluster[0] == 0)
    return detail::function::resident_blocks(grid, on);
  // A cluster lies within one group of multiprocessors, so some of each group may be left over.
  launch_attribute cluster = cluster_of(kernel.contract);
  launch_config config{grid, nullptr, &cluster, 1};
  std::copy_n(cluster.values, 3, config.grid.blocks);
  int clusters = 0;
  OX_CUDA_IN(*device_, cuOccupancyMaxActiveClusters, &clusters, native_, &config);
  return clusters * volume(config.grid.blocks);
}

} // namespace ox::detail::cuda
