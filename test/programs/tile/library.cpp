// The shipped kernels against references in double precision. products.cpp has `gemm`.
#include "tile/running.hpp"

#include <ox/tile/library.hpp>

using ox::bf16;
using std::size_t;
namespace kernels = ox::kernels;

static double sum_of(size_t count, auto term) {
  double sum = 0;
  for (size_t i = 0; i < count; ++i)
    sum += term(i);
  return sum;
}

TEST_CASE(linear_with_gelu) {
  const matrix<bf16> x(70, 72), weights(40, 72);
  const matrix<float> bias(1, 40);
  const auto got =
      run<OX_DEDUCE(kernels::linear<kernels::gelu>)>(stream, ox::zeros<float>(70, 40).partition<64, 32>(),
                                                     x.tensor(), weights.tensor(), bias.shaped(40), 0.03125F);
  check::each(
      got, 70 * 40,
      [&](size_t i) {
        const double y =
            sum_of(72, [&](size_t k) { return x(i / 40, k) * weights(i % 40, k); }) / 32 + bias(0, i % 40);
        return y / 2 * (1 + std::tanh(0.7978845608 * (y + 0.044715 * y * y * y)));
      },
      2e-3);
}

// Only the last tile is cut short, in the middle of a run. With an offset none is aligned.
TEST_CASE(add_of_an_odd_length) {
  constexpr size_t count = 2 * 1024 + 7, room = count + 9;
  const matrix<bf16> x(1, room, -60, 60);
  const auto input = x.shaped(room).sync_on(stream);
  for (const size_t first : {0, 1}) {
    auto whole = ox::ones<bf16>(room).sync_on(stream).into_buffer();
    ox::op<OX_DEDUCE(kernels::add)>(
        ox::from_buffer(ox::mut(whole), room).slice(0, first, count).partition<1024>(),
        input.slice(0, first, count), input.slice(0, 8, count))
        .sync_on(stream);
    check::each(whole.to_host(stream), room,
                [&](size_t i) { return i - first < count ? x(0, i) + x(0, i - first + 8) : 1; });
  }
}

TEST_CASE(softmax_and_norms) {
  constexpr size_t rows = 5, cols = 1000;
  const matrix<float> x(rows, cols, -2, 6), weight(1, cols), bias(1, cols);
  const auto output = [] { return ox::zeros<float>(rows, cols).partition<2, 1024>(); };
  const auto mean = [&](size_t i, auto f) {
    return sum_of(cols, [&](size_t k) { return f(x(i / cols, k)); }) / cols;
  };
  const auto exp = [](double v) { return std::exp(v); };
  const auto square = [](double v) { return v * v; };

  check::each(
      run<OX_DEDUCE(kernels::softmax)>(stream, output(), x.tensor()), rows * cols,
      [&](size_t i) { return exp(x.values[i]) / mean(i, exp) / cols; }, 1e-7);
  check::each(
      run<OX_DEDUCE(kernels::rms_norm)>(stream, output(), x.tensor(), weight.shaped(cols), 0.5F), rows * cols,
      [&](size_t i) { return x.values[i] / std::sqrt(mean(i, square) + 0.5) * weight(0, i % cols); }, 1e-5);
  check::each(
      run<OX_DEDUCE(kernels::layer_norm)>(stream, output(), x.tensor(), weight.shaped(cols),
                                          bias.shaped(cols), 0.5F),
      rows * cols,
      [&](size_t i) {
        const double centre = mean(i, [](double v) { return v; });
        return (x.values[i] - centre) / std::sqrt(mean(i, square) - centre * centre + 0.5) *
                   weight(0, i % cols) +
               bias(0, i % cols);
      },
      1e-5);
  check::throws({"softmax", "x.extent(1) <= Cols"}, [&] {
    run<OX_DEDUCE(kernels::softmax)>(stream, ox::zeros<float>(1, 1025).partition<2, 1024>(),
                                     ox::zeros<float>(1, 1025));
  });
}

TEST_CASE(rotary) {
  const matrix<float> x(2 * 3 * 21, 64);
  const auto got = run<OX_DEDUCE(kernels::rotary)>(
      stream, ox::zeros<float>(2, 3, 21, 64).partition<1, 1, 16, 64>(), x.shaped(2, 3, 21, 64), 5, 10000.0F);
  check::each(
      got, x.values.size(),
      [&](size_t i) {
        const double angle =
            static_cast<double>(5 + i / 64 % 21) * std::pow(10000.0, -static_cast<double>(i % 32) / 32);
        return x.values[i] * std::cos(angle) + x.values[i ^ 32] * std::sin(i % 64 < 32 ? -angle : angle);
      },
      1e-4);
}

template <bool Causal, int Step, int D, class T>
void attends(const ox::stream &stream, size_t queries, size_t keys) {
  constexpr size_t batch = 2, heads = 4, groups = 2;
  const matrix<T> q(batch * heads * queries, D, -2, 2), k(batch * groups * keys, D, -2, 2),
      v(k.rows, D, -2, 2);
  const auto got = run<OX_DEDUCE(kernels::attention<Causal, Step>)>(
      stream, ox::zeros<T>(batch, heads, queries, D).template partition<1, 1, 128, D>(),
      q.shaped(batch, heads, queries, D), k.shaped(batch, groups, keys, D), v.shaped(batch, groups, keys, D),
      0.125F);
  std::vector<double> weights;
  check::each(
      got, q.values.size(),
      [&](size_t i) {
        const size_t row = i / D, first = row / queries / (heads / groups) * keys;
        if (i % D == 0) {
          weights.resize(Causal ? keys - queries + row % queries + 1 : keys);
          for (size_t j = 0; j < weights.size(); ++j)
            weights[j] = std::exp(sum_of(D, [&](size_t d) { return q(row, d) * k(first + j, d); }) / 8);
        }
        return sum_of(weights.size(), [&](size_t j) { return weights[j] * v(first + j, i % D); }) /
               sum_of(weights.size(), [&](size_t j) { return weights[j]; });
      },
      0.015);
}

TEST_CASE(attention) {
  attends<true, 128, 128, bf16>(stream, 140, 530);
  attends<true, 128, 128, bf16>(stream, 129, 129);
  attends<false, 64, 64, ox::half>(stream, 130, 333);
}
