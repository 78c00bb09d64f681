// The part of the CUDA driver API that the runtime uses, declared here so that it builds without a toolkit.
#pragma once

#include "support.hpp"
#include <cstddef>

namespace ox::detail::cuda {

using result = int;
using context_handle = struct context_object *;
using stream_handle = struct stream_object *;
using event_handle = struct event_object *;
using pool_handle = struct pool_object *;
using module_handle = struct module_object *;
using function_handle = struct function_object *;
using graph_handle = struct graph_object *;
using node_handle = struct node_object *;
using executable_handle = struct executable_object *;

// clang-format off
/// Our name, cuda.h's name and the value. A test compares them with cuda.h.
#define OX_CUDA_CONSTANTS(X) \
  X(success, CUDA_SUCCESS, 0) \
  X(invalid_value, CUDA_ERROR_INVALID_VALUE, 1) \
  X(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY, 2) \
  X(stub_library, CUDA_ERROR_STUB_LIBRARY, 34) \
  X(device_unavailable, CUDA_ERROR_DEVICE_UNAVAILABLE, 46) \
  X(no_device, CUDA_ERROR_NO_DEVICE, 100) \
  X(invalid_context, CUDA_ERROR_INVALID_CONTEXT, 201) \
  X(invalid_handle, CUDA_ERROR_INVALID_HANDLE, 400) \
  X(not_ready, CUDA_ERROR_NOT_READY, 600) \
  X(illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS, 700) \
  X(launch_timeout, CUDA_ERROR_LAUNCH_TIMEOUT, 702) \
  X(device_assert, CUDA_ERROR_ASSERT, 710) \
  X(hardware_stack_error, CUDA_ERROR_HARDWARE_STACK_ERROR, 714) \
  X(launch_failed, CUDA_ERROR_LAUNCH_FAILED, 719) \
  X(device_max_block_x, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2) \
  X(device_max_grid_x, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5) \
  X(device_multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
  X(device_multiprocessor_threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39) \
  X(device_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(device_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(device_max_shared, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
  X(device_has_pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 115) \
  X(function_max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0) \
  X(function_static_shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1) \
  X(function_local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3) \
  X(function_registers, CU_FUNC_ATTRIBUTE_NUM_REGS, 4) \
  X(function_max_dynamic_shared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8) \
  X(function_large_clusters, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 14) \
  X(launch_cooperative, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 2) \
  X(launch_cluster, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 4) \
  X(launch_early, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6) \
  X(jit_error_log, CU_JIT_ERROR_LOG_BUFFER, 5) \
  X(jit_error_log_size, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6) \
  X(pointer_on_device, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, 3) \
  X(pool_release_threshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 4) \
  X(allocation_pinned, CU_MEM_ALLOCATION_TYPE_PINNED, 1) \
  X(location_device, CU_MEM_LOCATION_TYPE_DEVICE, 1) \
  X(memory_unified, CU_MEMORYTYPE_UNIFIED, 4) \
  X(host_portable, CU_MEMHOSTALLOC_PORTABLE, 1) \
  X(host_mapped, CU_MEMHOSTALLOC_DEVICEMAP, 2) \
  X(stream_non_blocking, CU_STREAM_NON_BLOCKING, 1) \
  X(event_untimed, CU_EVENT_DISABLE_TIMING, 2) \
  X(tensor_l2_128_bytes, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 2) \
  X(capture_set_dependencies, CU_STREAM_SET_CAPTURE_DEPENDENCIES, 1) \
  X(capture_relaxed, CU_STREAM_CAPTURE_MODE_RELAXED, 2)

#define OX_DEFINE(name, original, value) inline constexpr int name = value;
OX_CUDA_CONSTANTS(OX_DEFINE)
#undef OX_DEFINE

/// Errors that are newer than CUDA 12.0's cuda.h, or about as new.
inline constexpr int contained = 226, tensor_memory_leak = 721, mps_client_terminated = 810,
                     external_device = 911;
// clang-format on

/// CUmemPoolProps
struct pool_properties {
  int allocation_type, handle_types, location_type, location_id;
  void *security;
  unsigned char reserved[64];
};

/// CUDA_MEMCPY2D
struct copy_2d {
  struct side {
    std::size_t x = 0, y = 0;
    int memory_type = memory_unified;
    void *host = nullptr;
    u64 address = 0;
    void *array = nullptr;
    std::size_t pitch = 0;
  } source, target;
  std::size_t row_bytes, rows;
};

/// CUlaunchAttribute
struct launch_attribute {
  int id;
  alignas(8) unsigned values[16];
};

/// CUlaunchConfig
struct launch_config {
  abi::geometry grid;
  stream_handle stream;
  launch_attribute *attributes;
  unsigned attribute_count;
};

/// CUDA_KERNEL_NODE_PARAMS_v1
struct kernel_node {
  function_handle function;
  abi::geometry grid;
  void **parameters, **extra;
};

// clang-format off
/// The name, the suffix of the version that we call, and the parameters. All are in CUDA 12.0.
#define OX_CUDA_ENTRY_POINTS(X) \
  X(cuInit, , (unsigned)) \
  X(cuDriverGetVersion, , (int *)) \
  X(cuGetErrorName, , (result, const char **)) \
  X(cuGetErrorString, , (result, const char **)) \
  X(cuDeviceGetCount, , (int *)) \
  X(cuDeviceGet, , (int *, int)) \
  X(cuDeviceGetName, , (char *, int, int)) \
  X(cuDeviceGetAttribute, , (int *, int, int)) \
  X(cuDeviceTotalMem, _v2, (std::size_t *, int)) \
  X(cuDevicePrimaryCtxGetState, , (int, unsigned *, int *)) \
  X(cuDevicePrimaryCtxRetain, , (context_handle *, int)) \
  X(cuDevicePrimaryCtxRelease, _v2, (int)) \
  X(cuCtxGetCurrent, , (context_handle *)) \
  X(cuCtxSetCurrent, , (context_handle)) \
  X(cuCtxGetDevice, , (int *)) \
  X(cuCtxSynchronize, , ()) \
  X(cuMemGetInfo, _v2, (std::size_t *, std::size_t *)) \
  X(cuMemAlloc, _v2, (u64 *, std::size_t)) \
  X(cuMemFree, _v2, (u64)) \
  X(cuMemHostAlloc, , (void **, std::size_t, unsigned)) \
  X(cuMemFreeHost, , (void *)) \
  X(cuMemPoolCreate, , (pool_handle *, const pool_properties *)) \
  X(cuMemPoolDestroy, , (pool_handle)) \
  X(cuMemPoolSetAttribute, , (pool_handle, int, void *)) \
  X(cuMemPoolTrimTo, , (pool_handle, std::size_t)) \
  X(cuMemAllocFromPoolAsync, , (u64 *, std::size_t, pool_handle, stream_handle)) \
  X(cuMemFreeAsync, , (u64, stream_handle)) \
  X(cuMemcpyAsync, , (u64, u64, std::size_t, stream_handle)) \
  X(cuMemcpy2DAsync, _v2, (const copy_2d *, stream_handle)) \
  X(cuMemcpyPeerAsync, , (u64, context_handle, u64, context_handle, std::size_t, stream_handle)) \
  X(cuMemsetD8Async, , (u64, unsigned char, std::size_t, stream_handle)) \
  X(cuPointerGetAttribute, , (void *, int, u64)) \
  X(cuStreamCreate, , (stream_handle *, unsigned)) \
  X(cuStreamDestroy, _v2, (stream_handle)) \
  X(cuStreamGetCtx, , (stream_handle, context_handle *)) \
  X(cuStreamQuery, , (stream_handle)) \
  X(cuStreamSynchronize, , (stream_handle)) \
  X(cuStreamWaitEvent, , (stream_handle, event_handle, unsigned)) \
  X(cuEventCreate, , (event_handle *, unsigned)) \
  X(cuEventDestroy, _v2, (event_handle)) \
  X(cuEventRecord, , (event_handle, stream_handle)) \
  X(cuEventQuery, , (event_handle)) \
  X(cuEventSynchronize, , (event_handle)) \
  X(cuEventElapsedTime, , (float *, event_handle, event_handle)) \
  X(cuModuleLoadDataEx, , (module_handle *, const void *, unsigned, int *, void **)) \
  X(cuModuleUnload, , (module_handle)) \
  X(cuModuleGetFunction, , (function_handle *, module_handle, const char *)) \
  X(cuFuncGetAttribute, , (int *, int, function_handle)) \
  X(cuFuncSetAttribute, , (function_handle, int, int)) \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, , (int *, function_handle, int, std::size_t)) \
  X(cuOccupancyMaxActiveClusters, , (int *, function_handle, const launch_config *)) \
  X(cuLaunchKernelEx, , (const launch_config *, function_handle, void **, void **)) \
  X(cuTensorMapEncodeTiled, , (void *, int, u32, void *, const u64 *, const u64 *, const u32 *, const u32 *, \
                               int, int, int, int)) \
  X(cuThreadExchangeStreamCaptureMode, , (int *)) \
  X(cuStreamBeginCapture, _v2, (stream_handle, int)) \
  X(cuStreamEndCapture, , (stream_handle, graph_handle *)) \
  X(cuStreamGetCaptureInfo, _v2, (stream_handle, int *, u64 *, graph_handle *, const node_handle **, \
                                  std::size_t *)) \
  X(cuStreamUpdateCaptureDependencies, , (stream_handle, node_handle *, std::size_t, unsigned)) \
  X(cuGraphDestroy, , (graph_handle)) \
  X(cuGraphInstantiateWithFlags, , (executable_handle *, graph_handle, unsigned long long)) \
  X(cuGraphExecDestroy, , (executable_handle)) \
  X(cuGraphExecKernelNodeSetParams, , (executable_handle, node_handle, const kernel_node *)) \
  X(cuGraphLaunch, , (executable_handle, stream_handle))
// clang-format on

/// Every call goes through one of these, so a test can put a fake in the driver's place.
struct driver {
#define OX_DECLARE(name, suffix, parameters) result(*name) parameters = nullptr;
  OX_CUDA_ENTRY_POINTS(OX_DECLARE) // NOLINT(readability-identifier-naming)
#undef OX_DECLARE

  /// Such as "CUDA_ERROR_NO_DEVICE (no CUDA-capable device is detected)".
  [[nodiscard]] std::string explain(result code) const;
  [[noreturn]] void fail(result code, const char *call) const;
  void check(result code, const char *call) const {
    if (code != success)
      fail(code, call);
  }
};

/// Whether every later call of the process fails in the same way.
bool is_sticky(result code);

/// Calls an entry point, and throws if it fails.
#define OX_CUDA(table, name, ...) (table).check((table).name(__VA_ARGS__), #name)

/// Loads a driver library. Throws if it is missing or too old.
driver load_driver(const char *library);
/// The machine's driver, which is loaded on first use.
const driver &system_driver();

} // namespace ox::detail::cuda
