// The peers of tile.cpp. Matrices are bf16 and lie by rows, and sums are floats.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <stdexcept>

static void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(cublasGetStatusString(status));
}

static void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(cudaGetErrorString(status));
}

/// What NVIDIA recommends for Hopper.
constexpr size_t workspace_bytes = 32 << 20;
constexpr float one = 1, zero = 0;

static void *workspace() {
  static void *memory = nullptr;
  if (!memory)
    check(cudaMalloc(&memory, workspace_bytes));
  return memory;
}

template <bool HasRest>
__global__ void add(float4 *__restrict__ z, const float4 *__restrict__ x, const float4 *__restrict__ y,
                    unsigned n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (HasRest && i >= n / 4) {
    for (unsigned k = 4 * i; k < n; ++k)
      ((float *)z)[k] = ((const float *)x)[k] + ((const float *)y)[k];
    return;
  }
  const float4 a = x[i], b = y[i];
  z[i] = {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

void peer_add(cudaStream_t stream, float *z, const float *x, const float *y, size_t n) {
  const auto kernel = n % 1024 == 0 ? add<false> : add<true>;
  kernel<<<(n + 1023) / 1024, 256, 0, stream>>>((float4 *)z, (const float4 *)x, (const float4 *)y, n);
}

/// Always on the same stream.
void peer_gemm(cudaStream_t stream, void *c, const void *a, const void *b, int m, int n, int k) {
  static cublasHandle_t cublas = nullptr;
  if (!cublas) {
    check(cublasCreate(&cublas));
    check(cublasSetStream(cublas, stream));
    check(cublasSetWorkspace(cublas, workspace(), workspace_bytes));
  }
  check(cublasGemmEx(cublas, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, CUDA_R_16BF, n, a, CUDA_R_16BF, k,
                     &zero, c, CUDA_R_16BF, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

namespace {

/// A product with bias and GELU, by the algorithm that cuBLASLt ranks first.
struct fused_product {
  cublasLtHandle_t handle;
  cublasLtMatmulDesc_t operation;
  cublasLtMatrixLayout_t weights, input, output;
  cublasLtMatmulHeuristicResult_t choice;

  fused_product(const void *bias, int m, int n, int k) {
    check(cublasLtCreate(&handle));
    check(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_GELU_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    check(cublasLtMatrixLayoutCreate(&weights, CUDA_R_16BF, k, n, k));
    check(cublasLtMatrixLayoutCreate(&input, CUDA_R_16BF, k, m, k));
    check(cublasLtMatrixLayoutCreate(&output, CUDA_R_16BF, n, m, n));
    cublasLtMatmulPreference_t preference;
    check(cublasLtMatmulPreferenceCreate(&preference));
    check(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                               &workspace_bytes, sizeof workspace_bytes));
    int found = 0;
    check(cublasLtMatmulAlgoGetHeuristic(handle, operation, weights, input, output, output, preference, 1,
                                         &choice, &found));
    if (found == 0)
      throw std::runtime_error("cuBLASLt has no algorithm for this product");
  }

  template <class T> void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    check(cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof value));
  }
};

} // namespace

/// Always with the same bias and sizes.
void peer_linear(cudaStream_t stream, void *y, const void *x, const void *weights, const void *bias, int m,
                 int n, int k) {
  static const fused_product p(bias, m, n, k);
  check(cublasLtMatmul(p.handle, p.operation, &one, weights, p.weights, x, p.input, &zero, y, p.output, y,
                       p.output, &p.choice.algo, workspace(), workspace_bytes, stream));
}
