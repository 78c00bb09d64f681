// Holds our declarations of the driver API against the toolkit's.
#include "cuda/driver.hpp"
#include <cuda.h>
#include <cudaTypedefs.h>
#include <gtest/gtest.h>

namespace ox::detail::cuda {
namespace {

#define OX_COMPARE(name, original, value) static_assert(name == static_cast<int>(original));
OX_CUDA_CONSTANTS(OX_COMPARE)
#undef OX_COMPARE

static_assert(sizeof(pool_properties) == sizeof(CUmemPoolProps) &&
              offsetof(pool_properties, location_type) == offsetof(CUmemPoolProps, location));
static_assert(sizeof(copy_2d) == sizeof(CUDA_MEMCPY2D) &&
              offsetof(copy_2d, target.address) == offsetof(CUDA_MEMCPY2D, dstDevice));
static_assert(sizeof(launch_attribute) == sizeof(CUlaunchAttribute) &&
              offsetof(launch_attribute, values) == offsetof(CUlaunchAttribute, value));
static_assert(sizeof(launch_config) == sizeof(CUlaunchConfig) &&
              offsetof(launch_config, stream) == offsetof(CUlaunchConfig, hStream));
static_assert(sizeof(kernel_node) == sizeof(CUDA_KERNEL_NODE_PARAMS_v1) &&
              offsetof(kernel_node, parameters) == offsetof(CUDA_KERNEL_NODE_PARAMS_v1, kernelParams));

template <class... Ours, class... Theirs>
constexpr bool is_alike(result (*)(Ours...), CUresult (*)(Theirs...)) {
  return ((sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>) && ...);
}

// CUDA 13's cuda.h declares only the next versions of these.
#if CUDA_VERSION >= 13000
constexpr PFN_cuStreamGetCaptureInfo_v11030 cuStreamGetCaptureInfo_v2 = nullptr; // NOLINT(*-naming)
#undef cuStreamUpdateCaptureDependencies
// NOLINTNEXTLINE(*-naming)
constexpr PFN_cuStreamUpdateCaptureDependencies_v11030 cuStreamUpdateCaptureDependencies = nullptr;
#endif

#define OX_COMPARE(name, suffix, parameters)                                                                 \
  static_assert(is_alike(std::add_pointer_t<result parameters>(), std::decay_t<decltype(name##suffix)>()));
OX_CUDA_ENTRY_POINTS(OX_COMPARE)
#undef OX_COMPARE

TEST(Toolkit, ItsStubDriverHasEveryEntryPoint) {
  EXPECT_EQ(load_driver(OX_DRIVER_STUB).cuInit(0), CUDA_ERROR_STUB_LIBRARY);
}

} // namespace
} // namespace ox::detail::cuda
