/// \file
/// Choosing a device.
#pragma once // IWYU pragma: private, include <ox/host.hpp>

#include <cstddef>
#include <cstdint>
#include <ox/error.hpp>
#include <ox/stream.hpp>
#include <string>
#include <vector>

// A few functions share strings or vectors with the library, and would link whatever layout those have here.
#if defined(_GLIBCXX_USE_CXX11_ABI) && !_GLIBCXX_USE_CXX11_ABI
#define OX_DETAIL_SHARES_STRINGS [[gnu::error("call this from a file without _GLIBCXX_USE_CXX11_ABI=0")]]
#else
#define OX_DETAIL_SHARES_STRINGS
#endif
#ifdef _GLIBCXX_DEBUG
#define OX_DETAIL_SHARES_CONTAINERS [[gnu::error("call this from a file without _GLIBCXX_DEBUG")]]
#else
#define OX_DETAIL_SHARES_CONTAINERS OX_DETAIL_SHARES_STRINGS
#endif

namespace ox {

enum class backend : std::uint8_t {
  /// What the environment's `OX_BACKEND` names; else the first of CUDA, Vulkan and WebGPU that is in the
  /// program's `--ox-targets` and has a GPU; else the CPU.
  automatic,
  cuda,
  cpu,
  vulkan,
  webgpu,
};

/// "cuda", "vulkan", "webgpu" or "cpu", as `OX_BACKEND` spells it.
const char *to_string(backend which);

struct device_info {
  /// The name and version of its driver.
  [[nodiscard]] std::string driver() const;

  std::string name;
  ox::backend backend = ox::backend::automatic;
  unsigned ordinal = 0;            ///< Among the devices of its back end.
  unsigned compute_capability = 0; ///< 90 for 9.0; 0 on other back ends than CUDA.
  unsigned multiprocessors = 0;    ///< Cores on the CPU; a guess where a driver does not tell.
  unsigned threads_per_multiprocessor = 0;
  std::size_t memory = 0;     ///< Bytes.
  std::size_t max_shared = 0; ///< Bytes for one block.
  unsigned max_blocks[3] = {};
  unsigned max_threads[3] = {};
};

/// The devices of all back ends that work on this machine: CUDA, Vulkan, WebGPU, and last the CPU.
OX_DETAIL_SHARES_CONTAINERS std::vector<device_info> devices();

/// The use of one device. Contexts of the same device share its buffers and kernels. Streams, buffers
/// and all else made from a context may outlive it.
class context {
public:
  context() : context(backend::automatic) {}
  /// Throws, and says why, if that back end or device is missing.
  explicit context(backend which, unsigned ordinal = 0);
  /// Works in a `CUcontext`, which must outlive all that is made from the result.
  static context borrow(void *native);

  OX_DETAIL_SHARES_STRINGS [[nodiscard]] const device_info &device() const;

  /// A stream that this context and its copies share. It is not CUDA's null stream.
  [[nodiscard]] stream default_stream() const { return default_stream_; }
  [[nodiscard]] stream new_stream() const;
  /// Works on a `CUstream` of this context, which must outlive the result and its copies. Its owner may
  /// capture a graph from it, which then records launches, copies and zeroing of borrowed memory.
  [[nodiscard]] stream borrow_stream(void *native) const;

  /// As `stream::sync` for all streams of the device, destroyed ones too, and for the graphs that other
  /// libraries have captured from borrowed streams.
  void sync() const;

  /// Bytes that the device has free. What buffers have given back stays in a pool until `trim`.
  [[nodiscard]] std::size_t free_memory() const;
  /// Waits for the device, and returns the pool's unused memory to the system.
  void trim() const;

  /// The `CUcontext`; null on other back ends.
  [[nodiscard]] void *native() const;

private:
  friend detail::internals;
  explicit context(detail::handle device);

  detail::handle state_;
  stream default_stream_;
};

} // namespace ox
