// Tile kernels against nvcc, cuBLAS and cuBLASLt. layers.py has the peers that need Python.
// FLAGS: -L%cuda/lib64 -Wl,-rpath,%cuda/lib64 -lcublas -lcublasLt
// NEEDS: %cuda/include/cublasLt.h
#include "data.hpp"

#include <array>
#include <ox/autotune.hpp>
#include <ox/tile/library.hpp>

void peer_add(bench::native_stream stream, float *z, const float *x, const float *y, std::size_t n);
void peer_gemm(bench::native_stream stream, void *c, const void *a, const void *b, int m, int n, int k);
void peer_linear(bench::native_stream stream, void *y, const void *x, const void *weights, const void *bias,
                 int m, int n, int k);

namespace {

using bench::native;
using ox::bf16;
using std::size_t;
namespace kernels = ox::kernels;

constexpr bench::tolerance rounding{.relative = 1.0 / 128, .absolute = 0.02, .samples = 331};

template <class T, int M, int N>
[[kernel]] void matmul(ox::tile_out<T, M, N> c, ox::tensor_view<const bf16, 2> a,
                       ox::tensor_view<const bf16, 2> b) {
  auto sum = ox::zeros_like<float>(c);
  for (auto [x, y] : ox::along_k<64>(a.rows_of(c), b.cols_of(c)))
    sum = ox::mma(x, y, sum);
  c.store(ox::cast<T>(sum));
}

void add(const ox::stream &stream, size_t n) {
  const std::string name = "tile/add/" + std::to_string(n);
  if (!bench::wanted(name))
    return;
  const bench::input<float> x(stream, n), y(stream, n);
  auto z = ox::buffer<float>::uninitialized(stream, n);
  const auto ours = [&] {
    (void)ox::op<OX_DEDUCE(kernels::add)>(ox::from_buffer(ox::mut(z), n).partition<1024>(),
                                          ox::from_buffer(x.device, n), ox::from_buffer(y.device, n))
        .submit_on(stream);
  };
  bench::compare(
      native(stream),
      {.name = name,
       .title = "Tile add, " + std::to_string(n) + " floats",
       .work = 12e-9 * n,
       .unit = "GB/s",
       .target = 0.99,
       .ours = {"oxcc", ours},
       .peer = {"nvcc, float4", [&] { peer_add(native(stream), z.native(), x.native(), y.native(), n); }},
       .spoil = [&] { bench::poison(stream, z); },
       .verify =
           [&] {
             return bench::holds(stream, z, [&](size_t i) { return x[i] + y[i]; }, {.absolute = 1e-6});
           }});
}

std::string size_of(int m, int n, int k, const std::string &times) {
  return std::to_string(m) + times + std::to_string(n) + times + std::to_string(k);
}

void gemm(const ox::stream &stream, int m, int n, int k, double target, const bench::row_group &group = {}) {
  const std::string name = "tile/gemm/" + size_of(m, n, k, "x");
  if (!bench::wanted(name))
    return;
  const bench::input<bf16> a(stream, size_t{1} * m * k), b(stream, size_t{1} * k * n);
  auto c = ox::buffer<bf16>::uninitialized(stream, size_t{1} * m * n);
  const auto product = [&]<int M, int N>(ox::shape<M, N>) {
    return ox::op<OX_DEDUCE(matmul)>(ox::from_buffer(ox::mut(c), m, n).template partition<M, N>(),
                                     ox::from_buffer(a.device, m, k), ox::from_buffer(b.device, k, n));
  };

  bench::contender ours;
  const auto choose = [&]<int M, int N>(ox::shape<M, N> tile) {
    ours = {"oxcc, " + std::to_string(M) + " x " + std::to_string(N),
            [&, tile] { (void)product(tile).submit_on(stream); }};
    return product(tile).first().unpartition();
  };
  // Tuning copies the output to the host, and smaller tiles gain only where there are few.
  if (c.size() < size_t{1} << 25)
    ox::autotuner()
        .fastest<ox::shape<128, 256>, ox::shape<128, 128>, ox::shape<128, 64>>(name, choose)
        .sync_on(stream);
  else
    choose(ox::shape<128, 256>()).sync_on(stream);

  const auto want = [&](size_t at) {
    return bench::sum_of(k, [&](size_t i) { return a[at / n * k + i] * b[i * n + at % n]; });
  };
  bench::compare(
      native(stream),
      {.name = name,
       .title = "Tile GEMM, bf16, " + size_of(m, n, k, " x "),
       .work = 2e-12 * m * n * k,
       .unit = "TFLOP/s",
       .target = target,
       .group = group,
       .ours = ours,
       .peer = {"cuBLAS", [&] { peer_gemm(native(stream), c.native(), a.native(), b.native(), m, n, k); }},
       .spoil = [&] { bench::poison(stream, c); },
       .verify = [&] { return bench::holds(stream, c, want, rounding); }});
}

void linear(const ox::stream &stream, int m, int n, int k) {
  const std::string name = "tile/linear/" + size_of(m, n, k, "x");
  if (!bench::wanted(name))
    return;
  // Sums of a few units, where GELU bends.
  const bench::input<bf16> x(stream, size_t{1} * m * k), weights(stream, size_t{1} * n * k, -0.1, 0.1),
      bias(stream, n);
  auto y = ox::buffer<bf16>::uninitialized(stream, size_t{1} * m * n);
  const auto ours = [&] {
    (void)ox::op<OX_DEDUCE(kernels::linear<kernels::gelu>)>(
        ox::from_buffer(ox::mut(y), m, n).partition<128, 256>(), ox::from_buffer(x.device, m, k),
        ox::from_buffer(weights.device, n, k), ox::from_buffer(bias.device, n), 1.0F)
        .submit_on(stream);
  };
  const auto peer = [&] {
    peer_linear(native(stream), y.native(), x.native(), weights.native(), bias.native(), m, n, k);
  };
  const auto want = [&](size_t at) {
    const double sum = bias[at % n] + bench::sum_of(k, [&](size_t i) {
                         return x[at / n * k + i] * weights[at % n * k + i];
                       });
    return sum / 2 * (1 + std::tanh(0.7978845608 * (sum + 0.044715 * sum * sum * sum)));
  };
  bench::compare(native(stream), {.name = name,
                                  .title = "Tile GEMM + bias + GELU, bf16, " + size_of(m, n, k, " x "),
                                  .work = 2e-12 * m * n * k,
                                  .unit = "TFLOP/s",
                                  .target = 1,
                                  .ours = {"oxcc", ours},
                                  .peer = {"cuBLASLt", peer},
                                  .spoil = [&] { bench::poison(stream, y); },
                                  .verify = [&] { return bench::holds(stream, y, want, rounding); }});
}

} // namespace

int main(int count, char **words) {
  return bench::run(count, words, [] {
    const ox::context context(ox::backend::cuda);
    const auto stream = context.default_stream();
    add(stream, size_t{1} << 28);
    add(stream, 100000007);
    const auto other_shape = [&](int m, int n, int k) {
      gemm(stream, m, n, k, 0.85, {"Tile GEMM shapes", 0.95});
    };
    other_shape(1024, 1024, 1024);
    other_shape(2048, 2048, 2048);
    other_shape(128, 8192, 8192);
    gemm(stream, 4096, 4096, 4096, 1);
    linear(stream, 4096, 4096, 4096);
    other_shape(5000, 5000, 5000);
    gemm(stream, 4001, 4003, 4005, 0.85);
    other_shape(4096, 14336, 4096);
    gemm(stream, 8192, 8192, 8192, 1);
    other_shape(16384, 16384, 16384);
    // With no target: the tiles do not share out evenly among the multiprocessors, or are too few.
    for (const auto [m, n, k] : {std::array{1536, 1536, 1536},
                                 {3000, 3000, 3000},
                                 {7000, 7000, 7000},
                                 {16, 4096, 4096},
                                 {256, 256, 65536}})
      gemm(stream, m, n, k, 0);
  });
}
