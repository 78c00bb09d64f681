// What a back end implements. It moves bytes and runs kernels as told: checks, the order between streams
// and lifetimes are the business of the code above it. Failures are thrown as ox::error.
#pragma once

#include "support.hpp"
#include <memory>
#include <optional>
#include <ox/context.hpp>
#include <ox/launch.hpp>

namespace ox::detail {

class device;
class queue;
struct tensor_request;

/// A point in a queue. Recording it again moves it, but not for the waits that were already submitted.
class signal {
public:
  virtual ~signal() = default;
  virtual void sync() = 0;
  virtual bool done() = 0;
  /// Both are timed, done, and of one device.
  virtual double milliseconds_since(signal &start) = 0;
};

/// Where kernels leave their first failure. It must outlive them.
class mailbox {
public:
  virtual ~mailbox() = default;
  /// Called before work that may fail goes to `next`. Makes room for a failure if the last one was taken.
  virtual void arm(queue &next) = 0;
  virtual bool has_failure() = 0;
  virtual std::optional<error> take() = 0;
};

/// A kernel that is loaded on a device.
class function {
public:
  explicit function(const abi::kernel &loaded) : kernel(loaded) {}
  virtual ~function() = default;
  /// Makes a launch of this size possible. It is within the limits that the device and `resources` state.
  virtual void allow(const abi::geometry &grid) = 0;
  virtual unsigned blocks_per_multiprocessor(const abi::geometry &grid) = 0;
  /// How many blocks of this shape can run at once.
  virtual u64 resident_blocks(const abi::geometry &grid, const device_info &on) {
    return u64{blocks_per_multiprocessor(grid)} * on.multiprocessors;
  }

  const abi::kernel &kernel;
  /// Without the figures that depend on a grid.
  kernel_info resources;
  bool is_for_sm_90a = false;
};

struct launch_command {
  function &code;
  const abi::geometry &grid;
  void *parameters; ///< The back end fills the header, and copies the block before it returns.
  mailbox &failures;
  bool paired = false; ///< Blocks form clusters of two, which the contract does not ask for.
};

/// The work that a queue captured.
class recording {
public:
  virtual ~recording() = default;
  /// `launch` counts the captured launches. Replays that were submitted are not affected.
  virtual void update(u64 launch, const launch_command &command) = 0;
};

/// An address, and the device whose memory it is; none for the host's.
struct location {
  u64 address;
  device *owner = nullptr;
};

/// `count` rows of `bytes` each, which start a pitch apart.
struct row_copy {
  u64 source = 0, target = 0;
  u64 source_pitch, target_pitch;
  u64 bytes, count;
};

/// Runs work in order. Calls are made by one thread at a time, but for `sync` and `done`. Work that was
/// submitted still runs if the queue is destroyed.
class queue {
public:
  virtual ~queue() = default;
  virtual void *native() = 0;

  /// Nothing if the device has too little memory.
  virtual std::optional<u64> allocate(u64 bytes) = 0;
  virtual void release(u64 address) = 0;
  virtual void set_zero(u64 address, u64 bytes) = 0;
  virtual void copy(location source, location target, u64 bytes) = 0;
  /// Within the device. Returns false if it cannot.
  virtual bool copy_rows(const row_copy & /*rows*/) { return false; }
  virtual void launch(const launch_command &command) = 0;
  /// Lets another library submit work.
  virtual void lend(callback submit) = 0;

  virtual void record(signal &point) = 0;
  virtual void wait(signal &point) = 0;
  virtual void sync() = 0;
  virtual bool done() = 0;

  virtual void begin_capture() = 0;
  /// The captured work that the next piece will come after, and a way to choose other such work. A back end
  /// that replays all in order needs neither.
  virtual std::vector<void *> last_captured() { return {}; }
  virtual void capture_after(const std::vector<void *> & /*work*/) {}
  /// The capture is over even if this throws.
  virtual std::unique_ptr<recording> end_capture() = 0;
  virtual void replay(recording &work) = 0;

  /// Whether another library can capture a graph from it, and if so, a number for the capture in progress.
  virtual bool is_open_to_capture() { return false; }
  virtual std::optional<u64> capture_in_progress() { return std::nullopt; }
};

/// Any thread may call it. What it makes keeps it alive.
class device {
public:
  virtual ~device() = default;
  virtual void *native() = 0;

  virtual std::unique_ptr<queue> make_queue() = 0;
  virtual std::unique_ptr<queue> borrow_queue(void *native) = 0;
  virtual std::unique_ptr<signal> make_signal(bool timed) = 0;
  virtual std::unique_ptr<mailbox> make_mailbox() = 0;
  virtual std::unique_ptr<function> load(const abi::kernel &kernel) = 0;
  /// Writes the hardware's form of a valid request to `map`, if the device has tensor maps.
  virtual void encode(const tensor_request & /*request*/, void * /*map*/) {}

  virtual std::optional<u64> allocate_pinned(u64 bytes) = 0;
  virtual void release_pinned(u64 address) = 0;
  /// Frees what a queue allocated, when no work uses it.
  virtual void release(u64 address) = 0;
  /// Whether kernels can reach this foreign memory, as far as can be told.
  virtual bool reaches(u64 address, u64 bytes) = 0;
  virtual u64 free_memory() = 0;
  virtual void trim() = 0;
  /// Waits for all queues. The last resort when finer waits have failed.
  virtual void sync() = 0;

  device_info info;
};

struct driver_info {
  std::string name;
  bool is_software = false; ///< It imitates a GPU on the CPU.
};

/// A back end's entry points. They throw if it does not work on this machine.
struct provider {
  backend which;
  const char *name;
  std::vector<device_info> (*list)();
  std::shared_ptr<device> (*open)(const device_info &listed);
  driver_info (*driver)(const device_info &listed);
};

namespace cuda {
extern const provider entry;
/// Null, with the ordinal set, if `native` is a device's primary context.
std::shared_ptr<device> borrow(void *native, unsigned &ordinal);
/// What is wrong with NVIDIA's driver. Empty if it works, is not installed, or only finds no GPU.
std::string why_broken();
} // namespace cuda

namespace vulkan {
extern const provider entry;
} // namespace vulkan

namespace webgpu {
extern const provider entry;
} // namespace webgpu

namespace cpu {
extern const provider entry;
} // namespace cpu

} // namespace ox::detail
