// CUDA's streams, and the events, mailboxes and graphs that go with them.
#include "cuda/function.hpp"
#include "descriptor.hpp"
#include "report.hpp"
#include <algorithm>
#include <array>
#include <cstring>

namespace ox::detail::cuda {

namespace {

/// Handles with a meaning of their own. Null is the legacy stream too.
constexpr u64 legacy_stream = 1, per_thread_stream = 2;

bool is_done(const driver &api, result code, const char *call) {
  if (code != not_ready)
    api.check(code, call);
  return code == success;
}

class signal final : public detail::signal {
public:
  signal(std::shared_ptr<device> owner, bool timed) : device_(std::move(owner)) {
    OX_CUDA_IN(*device_, cuEventCreate, &native, timed ? 0 : event_untimed);
  }
  ~signal() override {
    device_->clean_up([&] { device_->api.cuEventDestroy(native); });
  }

  void sync() override { OX_CUDA_IN(*device_, cuEventSynchronize, native); }
  bool done() override {
    const auto current = device_->enter();
    return is_done(device_->api, device_->api.cuEventQuery(native), "cuEventQuery");
  }
  double milliseconds_since(detail::signal &start) override {
    float elapsed = 0;
    OX_CUDA_IN(*device_, cuEventElapsedTime, &elapsed, static_cast<signal &>(start).native, native);
    return elapsed;
  }

  event_handle native = nullptr;

private:
  const std::shared_ptr<device> device_;
};

class mailbox final : public detail::mailbox {
public:
  explicit mailbox(std::shared_ptr<device> owner) : device_(std::move(owner)), slot_(device_->take_slot()) {}
  ~mailbox() override {
    quietly([&] { device_->return_slot(slot_); });
  }

  [[gnu::hot]] void arm(detail::queue &next) override {
    if (armed_.load(std::memory_order_acquire))
      return;
    next.copy({to_address(&slot_.initial)}, {slot_.device_address}, sizeof slot_.initial);
    armed_ = true;
  }
  bool has_failure() override { return tag().load(std::memory_order_acquire) != 0; }
  std::optional<error> take() override {
    const std::scoped_lock lock(mutex_);
    const auto *kernel = static_cast<const abi::kernel *>(to_pointer(tag().load(std::memory_order_acquire)));
    if (!kernel)
      return std::nullopt;
    // No kernel writes here until the status on the device has been reset, which `arm` does after this.
    error failure = check_failure(*kernel, slot_.failure.site, slot_.failure.index, slot_.failure.size);
    tag() = 0;
    armed_ = false;
    return failure;
  }

  [[nodiscard]] u64 status() const { return slot_.device_address; }

private:
  std::atomic_ref<u64> tag() { return std::atomic_ref(slot_.failure.tag); }

  const std::shared_ptr<device> device_;
  status_slot &slot_;
  std::mutex mutex_;
  std::atomic<bool> armed_ = false;
};

void fill_header(const launch_command &command) {
  const abi::launch_header header{static_cast<mailbox &>(command.failures).status(),
                                  to_address(&command.code.kernel)};
  std::memcpy(command.parameters, &header, sizeof header);
}

function_handle native_of(const launch_command &command) {
  return static_cast<function &>(command.code).native_for(command.grid, command.parameters);
}

class recording final : public detail::recording {
public:
  explicit recording(std::shared_ptr<device> owner) : device_(std::move(owner)) {}
  ~recording() override {
    // The driver frees an executable graph only when its replays have ended.
    device_->clean_up([&] {
      if (executable)
        device_->api.cuGraphExecDestroy(executable);
      if (graph)
        device_->api.cuGraphDestroy(graph);
    });
  }

  void update(u64 launch, const launch_command &command) override {
    fill_header(command);
    void *parameters = command.parameters;
    const kernel_node node{native_of(command), command.grid, &parameters, nullptr};
    OX_CUDA_IN(*device_, cuGraphExecKernelNodeSetParams, executable, launches[launch], &node);
  }

  graph_handle graph = nullptr; ///< Kept because it owns the nodes.
  executable_handle executable = nullptr;
  std::vector<node_handle> launches;

private:
  const std::shared_ptr<device> device_;
};

class queue final : public detail::queue {
public:
  explicit queue(std::shared_ptr<device> owner)
      : device_(std::move(owner)), api_(device_->api), owned_(true) {
    OX_CUDA_IN(*device_, cuStreamCreate, &stream_, stream_non_blocking);
  }
  queue(std::shared_ptr<device> owner, stream_handle foreign)
      : device_(std::move(owner)), api_(device_->api), stream_(foreign) {}
  ~queue() override {
    if (owned_)
      device_->clean_up([&] { api_.cuStreamDestroy(stream_); });
  }

  void *native() override { return stream_; }

  std::optional<u64> allocate(u64 bytes) override {
    const auto current = device_->enter();
    if (device_->pool)
      if (const std::optional<u64> early = device_->before_pool.allocate(bytes, device_->info.memory))
        return early;
    u64 address = 0;
    const result code = device_->pool ? api_.cuMemAllocFromPoolAsync(&address, bytes, device_->pool, stream_)
                                      : api_.cuMemAlloc(&address, bytes);
    if (code == out_of_memory)
      return std::nullopt;
    api_.check(code, device_->pool ? "cuMemAllocFromPoolAsync" : "cuMemAlloc");
    return address;
  }
  void release(u64 address) override {
    if (device_->before_pool.release(address))
      return;
    if (device_->pool) {
      OX_CUDA_IN(*device_, cuMemFreeAsync, address, stream_);
    } else {
      sync();
      device_->release(address);
    }
  }
  void set_zero(u64 address, u64 bytes) override {
    OX_CUDA_IN(*device_, cuMemsetD8Async, address, 0, bytes, stream_);
  }
  void copy(location source, location target, u64 bytes) override {
    if (source.owner && target.owner && source.owner != target.owner)
      OX_CUDA_IN(*device_, cuMemcpyPeerAsync, target.address, static_cast<device *>(target.owner)->context,
                 source.address, static_cast<device *>(source.owner)->context, bytes, stream_);
    else
      OX_CUDA_IN(*device_, cuMemcpyAsync, target.address, source.address, bytes, stream_);
  }
  bool copy_rows(const row_copy &rows) override {
    const copy_2d request{{.address = rows.source, .pitch = rows.source_pitch},
                          {.address = rows.target, .pitch = rows.target_pitch},
                          rows.bytes,
                          rows.count};
    const auto current = device_->enter();
    // The driver may refuse a pitch that is not its own choice.
    const result code = api_.cuMemcpy2DAsync(&request, stream_);
    if (code != invalid_value)
      api_.check(code, "cuMemcpy2DAsync");
    return code == success;
  }

  [[gnu::hot]] void launch(const launch_command &command) override {
    fill_header(command);
    const abi::contract &contract = command.code.kernel.contract;
    std::array<launch_attribute, 3> attributes;
    launch_config config{command.grid, stream_, attributes.data(), 0};
    if (contract.cooperative != 0)
      attributes[config.attribute_count++] = {launch_cooperative, {1}};
    if (contract.cluster[0] != 0)
      attributes[config.attribute_count++] = cluster_of(contract);
    else if (command.paired)
      attributes[config.attribute_count++] = {launch_cluster, {2, 1, 1}};
    // Such a kernel itself waits for the one ahead, once it has set up its barriers.
    if (is_persistent(command.code) && !capture_ && !(is_open_to_capture() && capture_in_progress()))
      attributes[config.attribute_count++] = {launch_early, {1}};
    void *parameters = command.parameters;
    auto *const code = native_of(command);
    // A driver may take the context from the stream, or else refuse, which would ruin a capture.
    if (owned_ && !capture_) [[likely]] {
      const result first = api_.cuLaunchKernelEx(&config, code, &parameters, nullptr);
      if (first == success) [[likely]]
        return;
      if (first != invalid_context && first != invalid_handle)
        api_.fail(first, "cuLaunchKernelEx");
    }
    const auto current = device_->enter_to_submit();
    OX_CUDA(api_, cuLaunchKernelEx, &config, code, &parameters, nullptr);
    if (capture_)
      note_captured_launch();
  }
  void lend(callback submit) override {
    const auto current = device_->enter_to_submit();
    submit();
  }

  void record(detail::signal &point) override {
    const auto current = device_->enter_to_submit();
    OX_CUDA(api_, cuEventRecord, static_cast<signal &>(point).native, stream_);
  }
  void wait(detail::signal &point) override {
    OX_CUDA_IN(*device_, cuStreamWaitEvent, stream_, static_cast<signal &>(point).native, 0);
  }
  void sync() override { OX_CUDA_IN(*device_, cuStreamSynchronize, stream_); }
  bool done() override {
    const auto current = device_->enter();
    return is_done(api_, api_.cuStreamQuery(stream_), "cuStreamQuery");
  }

  void begin_capture() override {
    if (to_address(stream_) <= legacy_stream)
      raise(errc::invalid_argument, "CUDA cannot capture a graph from its legacy default stream; use "
                                    "context.new_stream(), or borrow another");
    auto next = std::make_unique<recording>(device_);
    // The stricter modes would forbid loading a kernel and allocating on another stream meanwhile.
    OX_CUDA_IN(*device_, cuStreamBeginCapture, stream_, capture_relaxed);
    capture_ = std::move(next);
  }
  std::vector<void *> last_captured() override {
    int status = 0;
    const node_handle *latest = nullptr;
    std::size_t count = 0;
    OX_CUDA_IN(*device_, cuStreamGetCaptureInfo, stream_, &status, nullptr, nullptr, &latest, &count);
    return {latest, latest + count};
  }
  void capture_after(const std::vector<void *> &work) override {
    std::vector<node_handle> nodes(work.size());
    std::ranges::transform(work, nodes.begin(), [](void *each) { return static_cast<node_handle>(each); });
    OX_CUDA_IN(*device_, cuStreamUpdateCaptureDependencies, stream_, nodes.data(), nodes.size(),
               capture_set_dependencies);
  }
  std::unique_ptr<detail::recording> end_capture() override {
    std::unique_ptr<recording> work = std::move(capture_);
    result code = success;
    device_->clean_up([&] { code = api_.cuStreamEndCapture(stream_, &work->graph); });
    api_.check(code, "cuStreamEndCapture");
    if (std::ranges::count(work->launches, nullptr) != 0)
      raise(errc::driver, "the driver lost track of a launch while a graph was captured");
    OX_CUDA_IN(*device_, cuGraphInstantiateWithFlags, &work->executable, work->graph, 0);
    return work;
  }
  void replay(detail::recording &work) override {
    OX_CUDA_IN(*device_, cuGraphLaunch, static_cast<recording &>(work).executable, stream_);
  }

  bool is_open_to_capture() override {
    constexpr u64 legacy_stream = 1;
    return !owned_ && to_address(stream_) > legacy_stream;
  }
  std::optional<u64> capture_in_progress() override {
    const auto current = device_->enter_to_submit();
    int status = 0;
    u64 number = 0;
    OX_CUDA(api_, cuStreamGetCaptureInfo, stream_, &status, &number, nullptr, nullptr, nullptr);
    return status != 0 ? std::optional(number) : std::nullopt;
  }

private:
  static bool is_persistent(const detail::function &code) {
    const abi::tile_kernel *tiles = tiles_of(code.kernel);
    return tiles && tiles->producer_threads != 0 && code.is_for_sm_90a;
  }

  /// What the next captured work would depend on is the node that was just added.
  void note_captured_launch() {
    capture_->launches.push_back(nullptr);
    if (const std::vector<void *> latest = last_captured(); latest.size() == 1)
      capture_->launches.back() = static_cast<node_handle>(latest[0]);
  }

  const std::shared_ptr<device> device_;
  const driver &api_;
  stream_handle stream_ = nullptr;
  const bool owned_ = false;
  std::unique_ptr<recording> capture_;
};

} // namespace

std::unique_ptr<detail::queue> device::make_queue() { return std::make_unique<queue>(shared_from_this()); }

std::unique_ptr<detail::queue> device::borrow_queue(void *native) {
  auto *const foreign = static_cast<stream_handle>(native);
  if (to_address(native) == per_thread_stream)
    raise(errc::invalid_argument,
          "cannot borrow cudaStreamPerThread, which is another stream on each thread");
  context_handle owner = nullptr;
  OX_CUDA_IN(*this, cuStreamGetCtx, foreign, &owner);
  if (owner != context)
    raise(errc::invalid_argument, "cannot borrow a stream of another CUDA context; use ox::context::borrow");
  return std::make_unique<queue>(shared_from_this(), foreign);
}

std::unique_ptr<detail::signal> device::make_signal(bool timed) {
  return std::make_unique<signal>(shared_from_this(), timed);
}

std::unique_ptr<detail::mailbox> device::make_mailbox() {
  return std::make_unique<mailbox>(shared_from_this());
}

} // namespace ox::detail::cuda
