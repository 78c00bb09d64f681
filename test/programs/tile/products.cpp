// mma in each of its forms, and the loops that feed it.
// FLAGS: --ox-check-races
// ALSO: --ox-arch=sm_80
#include "tile/running.hpp"

#include <cassert>
#include <ox/tile/library.hpp>

using ox::bf16;
using ox::kernels::stored;
using std::size_t;

static float dot(const auto &a, const auto &b, size_t k) {
  float sum = 0;
  for (size_t i = 0; i < k; ++i)
    sum += a(i) * b(i);
  return sum;
}

template <class A, int M, int N, stored Left = stored::plain, stored Right = stored::plain, class T = float>
void gemm(const ox::stream &stream, size_t m, size_t n, size_t k,
          check::location where = check::location::current()) {
  constexpr bool left = Left == stored::transposed, right = Right == stored::transposed;
  const matrix<A> a(left ? k : m, left ? m : k), b(right ? n : k, right ? k : n);
  const auto got = run<OX_DEDUCE(ox::kernels::gemm<Left, Right>)>(
      stream, ox::ones<T>(m, n).template partition<M, N>(), a.tensor(), b.tensor());
  check::each(
      got, m * n,
      [&](size_t i) {
        return static_cast<T>(dot([&](size_t j) { return left ? a(j, i / n) : a(i / n, j); },
                                  [&](size_t j) { return right ? b(i % n, j) : b(j, i % n); }, k));
      },
      0, where);
}

/// Enough tiles that each persistent block takes several, which means nothing to other back ends.
static size_t many(const ox::context &context, size_t few) {
  return context.device().backend == ox::backend::cuda ? 150 * few : few;
}

// A ring has at most eight stages. The odd sizes keep TMA and cp.async out.
TEST_CASE(every_trip_count) {
  for (size_t steps = 0; steps <= 17; ++steps) {
    gemm<bf16, 128, 16>(stream, 136, 24, 64 * steps);
    gemm<bf16, 128, 16>(stream, 130, 7, steps == 0 ? 0 : 64 * steps - 3);
  }
}

// Blocks are paired along rows, along columns, both ways in turn, not at all, and without TMA.
TEST_CASE(rings_go_on_from_tile_to_tile) {
  gemm<bf16, 128, 16>(stream, 8, 16 * many(context, 4), 200);
  gemm<bf16, 128, 16>(stream, 136, 16 * many(context, 1), 200);
  gemm<bf16, 128, 16>(stream, 264, 16 * (many(context, 1) & ~size_t{1}), 72);
  gemm<bf16, 128, 16>(stream, 264, 16 * (many(context, 1) | 1), 72);
  gemm<bf16, 128, 16>(stream, 130, 16 * many(context, 1) - 1, 131);
}

TEST_CASE(transposed_factors) {
  gemm<ox::half, 64, 128, stored::transposed, stored::plain, bf16>(stream, 72, 136 * many(context, 1), 72);
  gemm<ox::half, 64, 128, stored::transposed, stored::plain, bf16>(stream, 72, 136, 200);
  // TMA cannot write this output.
  gemm<ox::half, 64, 128, stored::transposed, stored::plain, bf16>(stream, 72, 203, 200);
  gemm<bf16, 256, 16, stored::transposed, stored::transposed>(stream, 264, 24, 200);
}

TEST_CASE(other_types) {
  gemm<ox::fp8_e4m3, 64, 32, stored::plain, stored::transposed>(stream, 70, 40, 144);
  gemm<std::int8_t, 128, 16, stored::plain, stored::plain, int>(stream, 130, 32, 272);
  gemm<ox::tf32, 64, 32, stored::plain, stored::transposed>(stream, 70, 40, 100);
  gemm<double, 16, 32, stored::plain, stored::plain, double>(stream, 20, 34, 50);
}

TEST_CASE(fewer_than_64_rows) {
  gemm<bf16, 16, 128, stored::plain, stored::transposed>(stream, 20, 136, 200);
  gemm<std::int8_t, 2, 64, stored::plain, stored::plain, int>(stream, 3, 80, 144);
  gemm<ox::half, 32, 32>(stream, 40, 40, 72);
}

TEST_CASE(batches_and_a_shared_factor) {
  const matrix<bf16> a(3 * 70, 96), b(96, 40);
  const auto got = run<OX_DEDUCE(ox::kernels::gemm)>(
      stream, ox::zeros<float>(3, 70, 40).partition<1, 64, 32>(), a.shaped(3, 70, 96), b.tensor());
  check::each(got, 3 * 70 * 40, [&](size_t i) {
    return dot([&](size_t j) { return a(i / 40, j); }, [&](size_t j) { return b(j, i % 40); }, 96);
  });
}

TEST_CASE(broadcast_factors) {
  // Rows with a stride of 0 count as aligned, so TMA reads them.
  const matrix<bf16> a(1, 136), b(1, 24);
  const auto left = a.tensor().sync_on(stream), right = b.tensor().sync_on(stream);
  const auto got = run<OX_DEDUCE(ox::kernels::gemm)>(stream, ox::zeros<float>(130, 24).partition<128, 16>(),
                                                     left.broadcast(130, 136), right.broadcast(136, 24));
  check::each(got, 130 * 24, [&](size_t i) {
    return dot([&](size_t j) { return a(0, j); }, [&](size_t) { return b(0, i % 24); }, 136);
  });
}

TEST_CASE(strided_factors) {
  const matrix<bf16> a(72, 160), b(144, 40);
  const auto left = a.tensor().sync_on(stream), right = b.tensor().sync_on(stream);
  // TMA must pad at the end of the slice, though memory goes on. Only the first is aligned.
  for (const size_t first : {8, 9}) {
    const auto got = run<OX_DEDUCE(ox::kernels::gemm)>(stream, ox::zeros<float>(72, 40).partition<128, 16>(),
                                                       left.slice(1, first, 131), right.slice(0, 2, 131));
    check::each(got, 72 * 40, [&](size_t i) {
      return dot([&](size_t j) { return a(i / 40, first + j); }, [&](size_t j) { return b(j + 2, i % 40); },
                 131);
    });
  }
}

// All tiles but the last of a row leave in whole runs, or by TMA, and none may write beyond the slice.
TEST_CASE(aligned_rows_of_an_odd_length) {
  constexpr size_t rows = 72, cols = 259, wide = 264;
  const matrix<ox::half> a(8, rows), b(8, cols);
  auto whole = ox::ones<bf16>(rows, wide).sync_on(stream).into_buffer();
  ox::op<OX_DEDUCE(ox::kernels::gemm<stored::transposed, stored::plain>)>(
      ox::from_buffer(ox::mut(whole), rows, wide).slice(1, 0, cols).partition<64, 128>(), a.tensor(),
      b.tensor())
      .sync_on(stream);
  check::each(whole.to_host(stream), rows * wide, [&](size_t i) {
    return i % wide >= cols
               ? 1
               : dot([&](size_t j) { return a(j, i / wide); }, [&](size_t j) { return b(j, i % wide); }, 8);
  });
}

// On sm_90a the launch copies such a factor into aligned rows, if they are evenly spaced.
TEST_CASE(large_factors_with_odd_rows) {
  gemm<bf16, 128, 16>(stream, 131, 17, 2001);

  const matrix<bf16> a(3 * 70, 301), b(299, 9);
  const auto left = a.shaped(3, 70, 301).sync_on(stream);
  const auto right = b.tensor().sync_on(stream);
  for (const size_t rows : {70, 69}) {
    const auto step =
        ox::op<OX_DEDUCE(ox::kernels::gemm)>(ox::zeros<float>(3, rows, 9).partition<1, 64, 32>(),
                                             left.slice(1, 0, rows).slice(2, 1, 299), right)
            .first()
            .unpartition()
            .capture_on(stream);
    step.replay(stream);
    check::each(step.result().to_host().sync_on(stream), 3 * rows * 9, [&](size_t i) {
      return dot([&](size_t j) { return a(i / 9 / rows * 70 + i / 9 % rows, j + 1); },
                 [&](size_t j) { return b(j, i % 9); }, 299);
    });
  }
}

/// The left factor stays in registers around the loop, beside another that changes.
[[kernel]] void chained(ox::tile_out<float, 128, 32> c, ox::tensor_view<const bf16, 2> a,
                        ox::tensor_view<const bf16, 2> b) {
  const auto left = ox::load_like(a, c);
  auto sum = ox::zeros_like(c);
  for (const auto &each : ox::along_k<32>(b.cols_of(c)))
    sum = ox::mma(ox::cast<bf16>(ox::mma(left, ox::transpose(each))), each, sum);
  c.store(sum);
}

TEST_CASE(a_factor_that_a_loop_reuses) {
  const matrix<bf16> a(130, 32, -2, 2), b(200, 32, -2, 2);
  check::each(run<chained>(stream, ox::zeros<float>(130, 32).partition<128, 32>(), a.tensor(), b.tensor()),
              130 * 32, [&](size_t i) {
                const auto score = [&](size_t j) {
                  return dot([&](size_t d) { return a(i / 32, d); }, [&](size_t d) { return b(j, d); }, 32);
                };
                return dot(score, [&](size_t j) { return b(j, i % 32); }, 200);
              });
}

[[kernel]] void adds_to_output(ox::tile_out<float, 128, 32> c, ox::tensor_view<const bf16, 2> a,
                               ox::tensor_view<const bf16, 2> b) {
  auto sum = c.load();
  for (auto [x, y] : ox::along_k<32>(a.rows_of(c), b.cols_of(c)))
    sum = ox::mma(x, y, sum);
  c.store(sum);
}

TEST_CASE(a_sum_that_does_not_start_at_zero) {
  for (const size_t n : {40, 37})
    for (const size_t k : {0, 32, 200}) {
      const matrix<bf16> a(130, k), b(k, n);
      check::each(
          run<adds_to_output>(stream, ox::ones<float>(130, n).partition<128, 32>(), a.tensor(), b.tensor()),
          130 * n, [&](size_t i) {
            return 1 + dot([&](size_t j) { return a(i / n, j); }, [&](size_t j) { return b(j, i % n); }, k);
          });
    }
}

TEST_CASE(different_lengths_are_refused) {
  check::throws({"'a'", "'b'", "64", "72"}, [&] {
    run<OX_DEDUCE(ox::kernels::gemm)>(stream, ox::zeros<float>(8, 8).partition<128, 16>(),
                                      ox::zeros<bf16>(8, 64), ox::zeros<bf16>(72, 8));
  });
}

/// Leaves the inner loop early, enters it again, and keeps a tile beyond its iteration. Its blocks can be
/// paired.
[[kernel]] void interrupted(ox::tile_out<float, 16, 32> y, ox::tensor_view<const float, 2> x, int stop) {
  ox::tile<float, 16, 32> sum, kept;
  for (int round = 0; round < 3; ++round) {
    int step = 0;
    for (const auto &each : ox::along_k<32>(x.rows_of(y))) {
      if (step++ == stop + round)
        break;
      assert(stop >= 0 || step < 3);
      sum += 2 * each - kept;
      kept = each;
    }
  }
  y.store(sum);
}

/// Both checks are on one line, but only one block of a pair fails the second.
[[kernel]] void one_block_fails(ox::tile_out<float, 16, 32> y, ox::tensor_view<const float, 2> x, int limit) {
  const auto expect = [](bool holds) { assert(holds); };
  expect(limit > 0);
  for (const auto &each : ox::along_k<16>(x.cols_of(y)))
    expect(ox::all(each + y.id(0) < limit));
}

TEST_CASE(no_block_waits_for_one_that_failed) {
  check::throws({"holds"}, [&] {
    run<one_block_fails>(stream, ox::zeros<float>(32, 28).partition<16, 32>(), ox::ones<float>(640, 28), 2);
  });
}

TEST_CASE(a_check_fails_with_loads_in_flight) {
  constexpr size_t rows = 8192;
  check::throws({"interrupted", "step < 3"}, [&] {
    run<interrupted>(stream, ox::zeros<float>(rows, 32).partition<16, 32>(), ox::zeros<float>(rows, 516), -9);
  });
  gemm<bf16, 128, 16>(stream, 136, 24, 320);
}

[[kernel]] void outlives(ox::tile_out<float, 8, 32> y, ox::tensor_view<const float, 2> x, bool advances) {
  auto loop = ox::along_k<32>(x.rows_of(y));
  auto at = loop.begin();
  const auto first = *at;
  if (advances)
    ++at;
  y.store(first + 1);
}

TEST_CASE(a_staged_tile_lasts_for_one_step) {
  const auto launch = [&](size_t length, bool advances) {
    return run<outlives>(stream, ox::zeros<float>(8, 32).partition<8, 32>(), ox::ones<float>(8, length),
                         advances);
  };
  check::each(launch(64, false), 8 * 32, [](size_t) { return 2.0F; });
  check::throws({"products.cpp:", "only in its own step"}, [&] { launch(64, true); });
  check::throws({"only in its own step"}, [&] { launch(0, false); });
}

[[kernel]] void one_warp_fails(ox::tile_out<float, 128, 16> y, ox::tensor_view<const bf16, 2> a,
                               ox::tensor_view<const bf16, 2> b, int bad_rows) {
  const auto checked = [](float v, int row, int bad) {
    assert(row / 16 != bad);
    return v;
  };
  auto sum = ox::zeros_like(y);
  for (auto [left, right] : ox::along_k<64>(a.rows_of(y), b.cols_of(y)))
    sum = ox::map(checked, ox::mma(left, right, sum), ox::iota<int, 128, 1>(), bad_rows);
  y.store(sum);
}

TEST_CASE(a_failure_in_some_threads_ends_the_loop) {
  const auto launch = [&](int bad_rows) {
    return run<one_warp_fails>(stream, ox::zeros<float>(128, 16).partition<128, 16>(),
                               ox::ones<bf16>(128, 640), ox::ones<bf16>(640, 16), bad_rows);
  };
  check::throws({"row / 16 != bad"}, [&] { launch(3); });
  check::each(launch(8), 128 * 16, [](size_t) { return 640.0F; });
}

/// Only the consumers can make this check. Tiles differ in their steps, and read back what they stored.
[[kernel]] void checks_values(ox::tile_out<float, 256, 32> y, ox::tensor_view<const float, 2> x,
                              float limit) {
  y.store(1);
  for (const auto &each : ox::along_k<32>(y.id(0) % 7, x.rows_of(y))) {
    const auto sum = y.load() + each;
    assert(ox::all(sum < limit));
    y.store(sum);
  }
}

TEST_CASE(a_check_of_elements_stops_the_producers) {
  const size_t rows = 256 * (many(context, 2) + 5) - 3;
  for (const size_t length : {192, 193}) {
    const auto launch = [&](float limit) {
      return run<checks_values>(stream, ox::zeros<float>(rows, 32).partition<256, 32>(),
                                ox::ones<float>(rows, length), limit);
    };
    check::throws({"sum < limit"}, [&] { launch(3); });
    check::each(launch(8), rows * 32, [](size_t i) { return static_cast<float>(1 + i / 32 / 256 % 7); });
  }
}

/// The elements decide how far it loads, so no producer can run ahead.
[[kernel]] void until_large(ox::tile_out<float, 8, 32> y, ox::tensor_view<const float, 2> x, float limit) {
  ox::tile<float, 8, 32> sum;
  for (const auto &each : ox::along_k<32>(x.rows_of(y)))
    if (ox::any((sum += each) >= limit))
      break;
  y.store(sum);
}

TEST_CASE(elements_end_a_loop) {
  for (const float limit : {1.0F, 6.0F, 11.0F})
    check::each(run<until_large>(stream, ox::zeros<float>(16, 32).partition<8, 32>(),
                                 ox::ones<float>(16, 320), limit),
                16 * 32, [&](size_t) { return std::min(limit, 10.0F); });
}

TEST_CASE(breaks_and_kept_tiles) {
  const matrix<float> x(27, 300);
  for (int stop = 0; stop <= 10; ++stop)
    check::each(run<interrupted>(stream, ox::zeros<float>(27, 32).partition<16, 32>(), x.tensor(), stop),
                27 * 32, [&](size_t i) {
                  float sum = 0, kept = 0;
                  for (int round = 0; round < 3; ++round)
                    for (int step = 0; step < std::min(stop + round, 10); ++step) {
                      const float each = x(i / 32, 32 * step + i % 32);
                      sum += 2 * each - std::exchange(kept, each);
                    }
                  return sum;
                });
}

template <class T, int M>
[[kernel]] void of_values(ox::tile_out<float, M, 32> c, ox::tensor_view<const T, 2> a,
                          ox::tensor_view<const T, 2> b) {
  c.store(ox::mma(ox::load<M, 32>(a, {c.id(0), 0}), ox::transpose(ox::load<32, 32>(b, {c.id(1), 0}))));
}

template <class T, int M> void multiplies_values(const ox::stream &stream) {
  const matrix<T> a(M + 5, 30), b(35, 30);
  const auto got = run<of_values<T, M>>(stream, ox::zeros<float>(M + 5, 35).template partition<M, 32>(),
                                        a.tensor(), b.tensor());
  check::each(got, (M + 5) * 35, [&](size_t i) {
    return dot([&](size_t j) { return a(i / 35, j); }, [&](size_t j) { return b(i % 35, j); }, 30);
  });
}

TEST_CASE(factors_from_registers) {
  multiplies_values<bf16, 256>(stream);
  multiplies_values<ox::half, 64>(stream);
  multiplies_values<float, 4>(stream);
}
