#include "portable/adapter.hpp"
#include "support.hpp"
#include <cstdlib>
#include <mutex>

namespace ox::detail::portable {

void adapter::complete(unsigned ordinal) {
  const u32 threads = std::min(limits.threads, abi::max_block_threads);
  info.ordinal = ordinal;
  info.max_shared = limits.shared_bytes;
  // CUDA's limits: a large grid is split, and a workgroup has one dimension whatever the block's shape.
  std::ranges::copy(std::array{0x7fffffffU, 65535U, 65535U}, info.max_blocks);
  std::ranges::copy(std::array{threads, threads, std::min(threads, 64U)}, info.max_threads);
  // Only extensions tell these, but programs size their grids by them.
  constexpr unsigned usual_multiprocessors = 16;
  if (info.multiprocessors == 0)
    info.multiprocessors = kind == adapter_kind::software ? platform::core_count() : usual_multiprocessors;
  if (info.threads_per_multiprocessor == 0)
    info.threads_per_multiprocessor = threads;
}

void *open_library(const char *name, std::string &why_not) {
  void *library = platform::open_library(name, why_not);
  if (std::string ignored; !library && *OX_PORTABLE_LIBRARIES)
    library = platform::open_library(text(OX_PORTABLE_LIBRARIES, "/", name).c_str(), ignored);
  return library;
}

void with_software_driver(const std::function<void()> &step) {
  // wgpu calls the loader itself, and so the environment is the only way to name a driver.
  static constinit std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (*OX_SOFTWARE_DRIVER && !std::getenv("VK_ICD_FILENAMES") && !std::getenv("VK_DRIVER_FILES"))
    platform::with_variable("VK_ICD_FILENAMES=" OX_SOFTWARE_DRIVER, step);
}

} // namespace ox::detail::portable
