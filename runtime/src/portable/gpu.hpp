// What Vulkan and WebGPU each supply: buffers, pipelines, and one queue that runs batches of steps in order.
// The rest of this folder makes a back end of that.
#pragma once

#include "backend.hpp"
#include <array>
#include <span>
#include <string_view>
#include <variant>

namespace ox::detail::portable {

/// Every buffer's size is a multiple of this, and no device asks a binding for more alignment.
inline constexpr u64 granule = 256;
/// No more batches than this are submitted and not finished.
inline constexpr std::size_t batches_in_flight = 2;
/// What a batch may hold, besides an upload of its uniforms and, for each step, a download of a failure.
/// Large transfers go in pieces, so that the host copies one while the device copies another.
inline constexpr u64 most_steps = 256, most_uniform_bytes = u64{1} << 20, transfer_bytes = u64{7} << 20;
/// So the transfers of a batch `measure` no more than this.
inline constexpr u64 most_staged_bytes = transfer_bytes + most_uniform_bytes + (3 * most_steps + 1) * granule;

struct limits {
  u64 buffer_bytes;
  u64 binding_bytes;
  u64 uniform_bytes;
  u32 binding_alignment;
  u32 storage_bindings;
  u32 workgroups[3];        ///< In one dispatch.
  u32 threads;              ///< In a workgroup of one dimension.
  u32 subgroup_threads = 0; ///< Likewise, with `abi::shader_subgroups`.
  u32 shared_bytes;
  u32 features = 0; ///< As in `abi::shader`.
  abi::shader_format format;
};

/// A buffer of the device. It must not outlive its `gpu`.
class storage {
public:
  explicit storage(u64 size) : bytes(size) {}
  storage(const storage &) = delete;
  storage &operator=(const storage &) = delete;
  virtual ~storage() = default;

  const u64 bytes;
};

struct range {
  std::shared_ptr<storage> memory;
  u64 offset = 0, bytes = 0;

  [[nodiscard]] u64 end() const { return offset + bytes; }
  [[nodiscard]] range part(u64 first, u64 count) const { return {memory, offset + first, count}; }
};

enum class binding_kind : std::uint8_t { unused, uniform, input, output };

struct pipeline_request {
  const char *name;
  std::string_view code;
  std::vector<binding_kind> bindings; ///< By number.
  std::vector<u32> constants;         ///< By id.
  u32 features = 0;
};

/// It must not outlive its `gpu`.
class pipeline {
public:
  explicit pipeline(const pipeline_request &request) : bindings(request.bindings) {}
  pipeline(const pipeline &) = delete;
  pipeline &operator=(const pipeline &) = delete;
  virtual ~pipeline() = default;

  const std::vector<binding_kind> bindings;
};

// The steps. Ranges that are not bindings may start and end at any byte, and are not empty.
struct upload {
  const std::byte *source; ///< Is read by `submit`.
  range target;
};
struct download {
  range source;
  std::byte *target; ///< Is written by `finish`.
};
struct copy {
  range source, target;
};
struct zero {
  range target;
};
struct dispatch {
  std::shared_ptr<pipeline> code;
  std::vector<range> bindings;
  std::array<u32, 3> workgroups;
};
using step = std::variant<upload, download, copy, zero, dispatch>;

struct batch_size {
  /// Room for each transfer from a multiple of `granule`, with a word to spare.
  u64 uploaded = 0, downloaded = 0;
  u32 bindings = 0;
};
batch_size measure(std::span<const step> steps);

/// The bytes before the first whole word of 4 bytes, the whole words, and the rest. Any may be empty.
std::array<range, 3> split_at_words(const range &whole);

class gpu {
public:
  virtual ~gpu() = default;

  /// Null if there is too little memory. Any thread may call this and the next two.
  virtual std::shared_ptr<storage> allocate(u64 bytes) = 0;
  virtual std::shared_ptr<pipeline> compile(const pipeline_request &request) = 0;
  /// Nothing if the API does not tell.
  virtual std::optional<u64> free_memory() = 0;

  /// Starts a batch, in which each step sees all that the steps and batches before it did. The steps stay
  /// alive until it is finished. One thread calls this and `finish`.
  virtual void submit(std::span<const step> steps) = 0;
  /// Waits for the oldest batch. Returns when it ended in milliseconds, if the device has a clock.
  virtual std::optional<double> finish() = 0;

  portable::limits limits{};
};

std::shared_ptr<detail::device> make_device(const device_info &listed, std::unique_ptr<gpu> driver);

} // namespace ox::detail::portable
