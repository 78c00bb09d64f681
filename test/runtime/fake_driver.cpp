#include "fake_driver.hpp"
#include "cuda/device.hpp"
#include "device_state.hpp"
#include "fake_device.hpp"
#include <algorithm>
#include <gtest/gtest.h>

namespace ox::detail::cuda::fake {

namespace {

struct block_of_memory {
  std::size_t bytes;
  bool on_device;
  bool released = false; ///< A stream will free it.
};

test::fake_driver *settings = nullptr;
std::recursive_mutex mutex;
thread_local context_handle current = nullptr;
context_object contexts[3] = {{0}, {1}, {0}};
std::deque<work_list> work_lists;
std::map<u64, block_of_memory> memory;
std::map<const void *, const char *> objects;
bool dead = false;
thread_local int capture_mode = 0;
u64 captures_begun = 0, strict_captures = 0;

template <class T> T *create(const char *what, T object = {}) {
  T *made = new T(std::move(object));
  objects[made] = what;
  return made;
}

template <class T> void destroy(T *object) {
  ASSERT_EQ(objects.erase(object), 1U) << "a handle is destroyed that is not live";
  delete object;
}

result allocate(u64 *address, std::size_t bytes, bool on_device) {
  if (bytes > settings->memory - (on_device ? settings->memory_in_use : 0))
    return out_of_memory;
  settings->memory_in_use += on_device ? bytes : 0;
  *address = to_address(std::memset(operator new(bytes, std::align_val_t{256}), 0xab, bytes));
  memory[*address] = {bytes, on_device};
  return success;
}

void release(u64 address) {
  const block_of_memory block = memory.at(address);
  settings->memory_in_use -= block.on_device ? block.bytes : 0;
  memory.erase(address);
  operator delete(to_pointer(address), std::align_val_t{256});
}

void enqueue(stream_handle stream, std::function<void()> run, bool frees = false) {
  EXPECT_EQ(stream->context, current) << "a stream is used outside its context";
  if (graph_object *graph = stream->capture.get()) {
    node_object &added = graph->nodes.emplace_back(node_object{std::move(run), graph->nodes.size(), {}});
    for (const node_object *earlier : std::exchange(graph->latest, {&added}))
      added.after.push_back(earlier->position);
  } else {
    stream->work->items.push_back({std::move(run), frees});
  }
}

work_list &uncaptured(stream_handle stream) {
  EXPECT_FALSE(stream->capture) << "this call would break a capture";
  return *stream->work;
}

int device_attribute(int which) {
  const std::map<int, int> values{{device_max_block_x, 1024},      {device_max_block_x + 1, 1024},
                                  {device_max_block_x + 2, 64},    {device_max_grid_x, 0x7fffffff},
                                  {device_max_grid_x + 1, 65535},  {device_max_grid_x + 2, 65535},
                                  {device_multiprocessors, 4},     {device_multiprocessor_threads, 2048},
                                  {device_major, settings->major}, {device_minor, settings->minor},
                                  {device_max_shared, 227 * 1024}, {device_has_pools, settings->has_pools}};
  return values.at(which);
}

// The entry points. Those that cannot fail by themselves return nothing.
// NOLINTBEGIN(readability-identifier-naming)
// clang-format off
result cuInit(unsigned) { return settings->gpus == 0 ? 100 : success; }
void cuDriverGetVersion(int *version) { *version = 12040; }
void cuGetErrorName(result code, const char **name) { *name = code == 100 ? "NO_DEVICE" : "FAKE_ERROR"; }
void cuGetErrorString(result, const char **meaning) { *meaning = "as the test asked"; }
void cuDeviceGetCount(int *count) { *count = settings->gpus; }
void cuDeviceGet(int *gpu, int ordinal) { *gpu = ordinal; }
void cuDeviceGetName(char *name, int size, int) { std::strncpy(name, "Fake GPU", size); }
void cuDeviceGetAttribute(int *value, int which, int) { *value = device_attribute(which); }
void cuDeviceTotalMem(std::size_t *bytes, int) { *bytes = settings->memory; }
void cuDevicePrimaryCtxGetState(int gpu, unsigned *, int *active) { *active = contexts[gpu].retained; }
void cuDevicePrimaryCtxRetain(context_handle *context, int gpu) { ++(*context = &contexts[gpu])->retained; }
void cuDevicePrimaryCtxRelease(int gpu) { --contexts[gpu].retained; }
void cuCtxGetCurrent(context_handle *context) { *context = current; }
void cuCtxSetCurrent(context_handle context) { current = context; }
void cuCtxGetDevice(int *gpu) { *gpu = current->gpu; }
void cuCtxSynchronize() { test::fake_driver::finish(); }

void cuMemGetInfo(std::size_t *free, std::size_t *) { *free = settings->memory - settings->memory_in_use; }
result cuMemAlloc(u64 *address, std::size_t bytes) { return allocate(address, bytes, true); }
void cuMemFree(u64 address) { release(address); }
void cuMemFreeHost(void *address) { release(to_address(address)); }
void cuMemPoolCreate(pool_handle *pool, const pool_properties *) { *pool = create<pool_object>("pool"); }
void cuMemPoolDestroy(pool_handle pool) { destroy(pool); }
void cuMemPoolSetAttribute(pool_handle, int, void *) {}
void cuMemPoolTrimTo(pool_handle, std::size_t) {}

void cuStreamDestroy(stream_handle stream) { destroy(stream); }
void cuStreamGetCtx(stream_handle stream, context_handle *context) { *context = stream->context; }
void cuEventDestroy(event_handle event) { destroy(event); }
result cuEventQuery(event_handle event) { return event->work->finished >= event->position ? success : not_ready; }
void cuEventSynchronize(event_handle event) { event->work->run_until(event->position, dead); }

void cuModuleUnload(module_handle module) { destroy(module); }
void cuModuleGetFunction(function_handle *f, module_handle in, const char *) { *f = &in->functions.emplace_back(); }
void cuThreadExchangeStreamCaptureMode(int *mode) { std::swap(*mode, capture_mode); }
void cuGraphDestroy(graph_handle graph) { destroy(graph); }
void cuGraphExecDestroy(executable_handle executable) { destroy(executable); }
// clang-format on

result cuMemHostAlloc(void **pointer, std::size_t bytes, unsigned) {
  u64 address = 0;
  const result code = allocate(&address, bytes, false);
  *pointer = to_pointer(address);
  return code;
}
result cuMemAllocFromPoolAsync(u64 *address, std::size_t bytes, pool_handle, stream_handle stream) {
  uncaptured(stream);
  const result code = allocate(address, bytes, true);
  // The memory may be another buffer's until the stream gets here.
  if (code == success)
    enqueue(stream, [at = to_pointer(*address), bytes] { std::memset(at, 0xab, bytes); });
  return code;
}
void cuMemFreeAsync(u64 address, stream_handle stream) {
  uncaptured(stream);
  EXPECT_FALSE(std::exchange(memory.at(address).released, true)) << "memory is freed twice";
  enqueue(stream, [=] { release(address); }, true);
}
void cuMemcpyAsync(u64 target, u64 source, std::size_t bytes, stream_handle stream) {
  enqueue(stream, [=] { std::memcpy(to_pointer(target), to_pointer(source), bytes); });
}
void cuMemcpy2DAsync(const copy_2d *rows, stream_handle stream) {
  for (std::size_t row = 0; row < rows->rows; ++row)
    cuMemcpyAsync(rows->target.address + row * rows->target.pitch,
                  rows->source.address + row * rows->source.pitch, rows->row_bytes, stream);
}
void cuMemcpyPeerAsync(u64 target, context_handle, u64 source, context_handle, std::size_t bytes,
                       stream_handle stream) {
  cuMemcpyAsync(target, source, bytes, stream);
}
void cuMemsetD8Async(u64 target, unsigned char value, std::size_t bytes, stream_handle stream) {
  enqueue(stream, [=] { std::memset(to_pointer(target), value, bytes); });
}
result cuPointerGetAttribute(void *value, int, u64 address) {
  if (std::ranges::none_of(memory,
                           [&](const auto &block) { return address - block.first < block.second.bytes; }))
    return invalid_value;
  *static_cast<u64 *>(value) = address;
  return success;
}

void cuStreamCreate(stream_handle *stream, unsigned) {
  *stream = create("stream", stream_object{current, &work_lists.emplace_back(), nullptr});
}
result cuStreamQuery(stream_handle stream) {
  return uncaptured(stream).finished == stream->work->items.size() ? success : not_ready;
}
void cuStreamSynchronize(stream_handle stream) {
  uncaptured(stream).run_until(stream->work->items.size(), dead);
}
void cuStreamWaitEvent(stream_handle stream, event_handle event, unsigned) {
  uncaptured(stream);
  enqueue(stream, [point = *event]() mutable { cuEventSynchronize(&point); });
}
void cuEventCreate(event_handle *event, unsigned flags) {
  *event = create("event", event_object{.timed = (flags & event_untimed) == 0});
}
void cuEventRecord(event_handle event, stream_handle stream) {
  *event = {event->timed, &uncaptured(stream), stream->work->items.size()};
}
result cuEventElapsedTime(float *elapsed, event_handle start, event_handle end) {
  // Each piece of work takes a millisecond.
  *elapsed = static_cast<float>(end->position) - static_cast<float>(start->position);
  return start->timed && end->timed ? std::max(cuEventQuery(start), cuEventQuery(end)) : invalid_value;
}

result cuModuleLoadDataEx(module_handle *module, const void *image, unsigned, int *, void **values) {
  const auto *name = static_cast<const char *>(image);
  if (settings->bad_images.contains(name)) {
    std::strncpy(static_cast<char *>(values[0]), "line 5: unsupported .version", to_address(values[1]));
    return 222;
  }
  settings->loaded_images.emplace_back(name);
  *module = create<module_object>("module");
  return success;
}
void cuFuncGetAttribute(int *value, int which, function_handle) {
  *value = which == function_max_threads ? 1024 : which == function_registers ? 40 : 0;
}
void cuTensorMapEncodeTiled(void *map, int, u32, void *, const u64 *, const u64 *, const u32 *, const u32 *,
                            int, int, int, int) {
  EXPECT_EQ(to_address(map) % 64, 0U) << "a tensor map is misaligned";
}
void cuFuncSetAttribute(function_handle function, int which, int value) {
  if (which == function_max_dynamic_shared)
    function->max_dynamic_shared = value;
}
void cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, function_handle, int threads, std::size_t) {
  *blocks = 1536 / threads;
}
void cuOccupancyMaxActiveClusters(int *clusters, function_handle, const launch_config *config) {
  // One multiprocessor is left over.
  *clusters = static_cast<int>(3 * (1536 / volume(config->grid.threads)) / volume(config->grid.blocks));
}
result cuLaunchKernelEx(const launch_config *config, function_handle function, void **parameters, void **) {
  if (config->stream->context != current) {
    EXPECT_FALSE(config->stream->capture) << "a refused launch would break a capture";
    return current ? invalid_handle : invalid_context;
  }
  settings->launch_attributes.clear();
  for (const launch_attribute &given : std::span(config->attributes, config->attribute_count))
    settings->launch_attributes[given.id].assign(given.values, given.values + 3);
  enqueue(config->stream, bind_kernel(function, config->grid, *parameters));
  return success;
}

void cuStreamBeginCapture(stream_handle stream, int mode) {
  stream->capture = std::make_unique<graph_object>();
  stream->capture->number = captures_begun++;
  stream->capture->is_strict = mode != capture_relaxed;
  strict_captures += stream->capture->is_strict ? 1 : 0;
}
void cuStreamEndCapture(stream_handle stream, graph_handle *graph) {
  strict_captures -= stream->capture->is_strict ? 1 : 0;
  objects[ *graph = stream->capture.release()] = "graph";
}
void cuStreamGetCaptureInfo(stream_handle stream, int *active, u64 *number, graph_handle *,
                            const node_handle **latest, std::size_t *count) {
  *active = stream->capture != nullptr;
  if (*active && number)
    *number = stream->capture->number;
  if (!*active || !latest)
    return;
  *latest = stream->capture->latest.data();
  *count = stream->capture->latest.size();
}
void cuStreamUpdateCaptureDependencies(stream_handle stream, node_handle *nodes, std::size_t count,
                                       unsigned) {
  stream->capture->latest.assign(nodes, nodes + count);
}
void cuGraphInstantiateWithFlags(executable_handle *executable, graph_handle graph, unsigned long long) {
  *executable = create("executable graph", executable_object{graph->nodes});
}
void cuGraphExecKernelNodeSetParams(executable_handle executable, node_handle node,
                                    const kernel_node *kernel) {
  executable->nodes[node->position].run = bind_kernel(kernel->function, kernel->grid, *kernel->parameters);
}
/// Of the nodes that may run, the one that was captured last goes first.
void cuGraphLaunch(executable_handle executable, stream_handle stream) {
  const auto &nodes = executable->nodes;
  for (std::set<std::size_t> done; done.size() < nodes.size();) {
    const auto next = std::find_if(nodes.rbegin(), nodes.rend(), [&](const node_object &node) {
      return !done.contains(node.position) &&
             std::ranges::all_of(node.after, [&](std::size_t earlier) { return done.contains(earlier); });
    });
    enqueue(stream, next->run);
    done.insert(next->position);
  }
}
// NOLINTEND(readability-identifier-naming)

/// Nobody could do anything about the failure of one of these, so they take effect even then.
bool always_acts(std::string_view name) {
  return name.ends_with("Destroy") || name.ends_with("Release") || name == "cuModuleUnload" ||
         name == "cuMemFree" || name == "cuMemFreeHost" || name == "cuStreamEndCapture";
}

/// A launch answers with an error instead, which the runtime expects.
bool needs_context(std::string_view name) {
  return !always_acts(name) && !name.starts_with("cuDevice") && !name.ends_with("Current") &&
         name != "cuInit" && name != "cuLaunchKernelEx";
}

bool ruins_strict_capture(std::string_view name) {
  return name.starts_with("cuModule") || name.ends_with("Query") || name.ends_with("Synchronize") ||
         name.find("Alloc") != std::string_view::npos || name.starts_with("cuMemFree");
}

template <class Result, class... Parameters>
result call(const char *name, Result (*body)(Parameters...), std::type_identity_t<Parameters>... arguments) {
  const std::scoped_lock lock(mutex);
  bool fails = false;
  if (!std::string_view(name).starts_with("cuGetError")) {
    settings->calls.push_back(name);
    fails = dead || settings->calls.size() == settings->failing_call;
    dead = fails && settings->failure_sticks;
    EXPECT_TRUE(fails || current || !needs_context(name)) << name << " is called with no current context";
    EXPECT_FALSE(strict_captures != 0 && capture_mode != capture_relaxed && ruins_strict_capture(name))
        << name << " would ruin a capture";
  }
  result code = success;
  if (!fails || always_acts(name)) {
    if constexpr (std::is_void_v<Result>)
      body(arguments...);
    else
      code = body(arguments...);
  }
  return fails ? settings->failure : code;
}

} // namespace

} // namespace ox::detail::cuda::fake

namespace ox::test {

namespace fake = detail::cuda::fake;

fake_driver::fake_driver() {
  fake::settings = this;
  fake::current = nullptr;
  fake::dead = false;
  fake::capture_mode = 0;
#define OX_BIND(name, suffix, parameters)                                                                    \
  table.name = [](auto... arguments) { return fake::call(#name, fake::name, arguments...); };
  OX_CUDA_ENTRY_POINTS(OX_BIND)
#undef OX_BIND
}

fake_driver::~fake_driver() {
  finish();
  fake::work_lists.clear();
  for (const auto &[object, what] : std::exchange(fake::objects, {}))
    ADD_FAILURE() << "leaked: a " << what;
  for (const auto &[address, block] : std::exchange(fake::memory, {}))
    ADD_FAILURE() << "leaked: " << block.bytes << " bytes";
  for (auto &context : fake::contexts)
    EXPECT_EQ(std::exchange(context.retained, 0), 0) << "leaked: a primary context";
  fake::settings = nullptr;
}

context fake_driver::open(unsigned ordinal) const {
  namespace cuda = detail::cuda;
  return detail::make_context(cuda::device::open(table, cuda::list_devices(table).at(ordinal), nullptr));
}

detail::cuda::context_handle fake_driver::foreign_context() { return &fake::contexts[2]; }

void fake_driver::finish_all_but(detail::cuda::stream_handle late) {
  const std::scoped_lock lock(fake::mutex);
  for (auto &work : fake::work_lists)
    if (!late || &work != late->work)
      work.run_until(work.items.size(), fake::dead);
}

std::size_t fake_driver::count(std::string_view entry_point) const {
  return std::ranges::count(calls, entry_point);
}

} // namespace ox::test
