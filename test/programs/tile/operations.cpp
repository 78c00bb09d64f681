// Each operation on tiles against a scalar reference, on tensors that are no multiple of the tile. The shapes
// cover both layouts, and tiles with fewer elements than a block has threads.
// FLAGS: --ox-check-races
#include "tile/running.hpp"

#include <array>
#include <cassert>
#include <ox/tile/library.hpp>

using ox::bf16;
using std::size_t;

template <class F, class T, int Rows, int Cols, class U>
[[kernel]] void unary(ox::tile_out<T, Rows, Cols> y, ox::tensor_view<const U, 2> x, F f) {
  y.store(ox::cast<T>(f(ox::load_like(x, y))));
}

/// `want(at, row, col)` gets the elements of one padded tile, and a position in it.
template <int Rows, int Cols, class T = float, class U = T>
void on_tiles(const ox::stream &stream, auto f, auto want, double tolerance = 0,
              check::location where = check::location::current()) {
  // The first width allows vector accesses, and the second does not.
  for (const size_t cols : {Cols + 8, Cols + 3}) {
    const matrix<U> x(2 * Rows + 1, cols);
    const auto got = run<OX_DEDUCE(unary)>(
        stream, ox::zeros<T>(x.rows, cols).template partition<Rows, Cols>(), x.tensor(), f);
    check::each(
        got, x.rows * cols,
        [&](size_t i) {
          const size_t row = i / cols % Rows, col = i % cols % Cols;
          const auto at = [&](size_t r, size_t c) { return x(i / cols - row + r, i % cols - col + c); };
          return want(at, row, col);
        },
        tolerance, where);
  }
}

TEST_CASE(loads_and_stores_every_size) {
  const auto same = [](const auto &x) { return x; };
  const auto element = [](auto at, size_t r, size_t c) { return at(r, c); };
  on_tiles<4, 512, double, std::int8_t>(stream, same, element);
  on_tiles<64, 64, bf16, float>(stream, same, element);
  on_tiles<128, 32, std::int64_t, ox::half>(stream, same, element);
  on_tiles<8, 128, bool, short>(stream, same, [](auto at, size_t r, size_t c) { return at(r, c) != 0; });
  on_tiles<2, 2, ox::tf32, ox::fp8_e4m3>(stream, same, element);
}

TEST_CASE(arithmetic_and_comparisons) {
  on_tiles<8, 32>(
      stream,
      [](auto x) {
        auto y = ox::select((x > 1 && x != 3) || !(x >= -2), x * x - 1, 2 / (ox::abs(x) + 1));
        y -= ox::max(-x, 1) + ox::min(x, 0.5F);
        return ox::fma(y, 2, x);
      },
      [](auto at, size_t r, size_t c) {
        const float x = at(r, c), y = (x > 1 && x != 3) || x < -2 ? x * x - 1 : 2 / (std::abs(x) + 1);
        return (y - std::max(-x, 1.0F) - std::min(x, 0.5F)) * 2 + x;
      },
      1e-6);
}

TEST_CASE(integers_divide_by_zero_and_do_not_promote) {
  on_tiles<8, 32, int, std::int8_t>(
      stream,
      [](auto x) {
        const auto bits = ox::bit_cast<std::uint8_t>(((x << 6) | (~x & 3)) ^ (x >> 1));
        return ox::cast<int>(bits) + 256 * ox::cast<int>(12 / x + 7 % x);
      },
      [](auto at, size_t r, size_t c) {
        const int x = static_cast<int>(at(r, c));
        return (((x * 64 | (~x & 3)) ^ x >> 1) & 255) + 256 * (x == 0 ? 7 : 12 / x + 7 % x);
      });
}

// Distinct weights, so that two functions that changed places would show.
#define MATH(in)                                                                                             \
  in exp(x) + 2 * in exp2(x) + 3 * in expm1(x) + 4 * in log(p) + 5 * in log2(p) + 6 * in log10(p) +          \
      7 * in log1p(p) + 8 * in sqrt(p) + 9 * in cbrt(x) + 10 * in pow(p, x) + 11 * in hypot(x, p) +          \
      12 * in sin(x) + 13 * in cos(x) + 14 * in tan(x) + 15 * in asin(x) + 16 * in acos(x) +                 \
      17 * in atan(x) + 18 * in atan2(x, p) + 19 * in sinh(x) + 20 * in cosh(x) + 21 * in tanh(x) +          \
      22 * in asinh(x) + 23 * in acosh(p) + 24 * in atanh(x) + 25 * in erf(x) + 26 * in erfc(x) +            \
      27 * in tgamma(p) + 28 * in lgamma(p) + 29 * in floor(x) + 30 * in ceil(x) + 31 * in trunc(p) +        \
      32 * in round(x) + 33 * in rint(x) + 34 * in fmod(x, p) + 35 * in remainder(p, p - x) +                \
      36 * in copysign(p, x) + 37 * in fdim(p, x) + 38 * in fmin(x, p) + 39 * in fmax(x, p) +                \
      41 * in nearbyint(x) + 42 * in logb(p)

TEST_CASE(cmath) {
  on_tiles<8, 32>(
      stream,
      [](auto whole) {
        const auto x = whole / 8, p = x + 2;
        return MATH(ox::) + 40 * ox::rsqrt(p) + ox::cast<float>(ox::isnan(ox::sqrt(x))) +
               2 * ox::cast<float>(ox::isinf(1 / x)) +
               4 * ox::cast<float>(ox::isfinite(1 / x) && ox::signbit(x));
      },
      [](auto at, size_t r, size_t c) {
        const double x = at(r, c) / 8, p = x + 2;
        return MATH(std::) + 40 / std::sqrt(p) + (x < 0 ? 5 : 0) + (x == 0 ? 2 : 0);
      },
      1e-5);
}

TEST_CASE(approximations_and_activations) {
  namespace fast = ox::fast;
  on_tiles<8, 32, float, ox::fp8_e5m2>(
      stream,
      [](auto small) {
        const auto x = ox::cast<float>(small) / 4, p = x + 2;
        return fast::exp(x) + 2 * fast::exp2(x) + 3 * fast::log(p) + 4 * fast::log2(p) + 5 * fast::sqrt(p) +
               6 * fast::rsqrt(p) + 7 * fast::reciprocal(p) + 8 * fast::sin(x) + 9 * fast::cos(x) +
               10 * fast::tanh(x) + 11 * ox::map(ox::kernels::relu(), x) +
               12 * ox::map(ox::kernels::silu(), x);
      },
      [](auto at, size_t r, size_t c) {
        const double x = at(r, c) / 4, p = x + 2;
        return std::exp(x) + 2 * std::exp2(x) + 3 * std::log(p) + 4 * std::log2(p) + 5 * std::sqrt(p) +
               6 / std::sqrt(p) + 7 / p + 8 * std::sin(x) + 9 * std::cos(x) + 10 * std::tanh(x) +
               11 * std::max(x, 0.0) + 12 * x / (1 + std::exp(-x));
      },
      5e-3);
}

TEST_CASE(assignments_and_a_scan_of_products) {
  const auto mixed = [](auto x) {
    x *= 4099;
    x %= 1000;
    x <<= 7;
    x |= 5;
    x ^= 0x1234;
    x >>= 1;
    x &= 0x7f7f;
    return x /= 3;
  };
  on_tiles<8, 32, std::uint16_t, int>(
      stream, [=](auto x) { return mixed(ox::scan_product<0>(ox::cast<std::uint16_t>(x + 5))); },
      [=](auto at, size_t r, size_t c) {
        std::uint16_t product = 1;
        for (size_t k = 0; k <= r; ++k)
          product *= static_cast<int>(at(k, c)) + 5;
        return mixed(product);
      });
}

template <int Rows, int Cols> void reduces(const ox::stream &stream) {
  on_tiles<Rows, Cols>(
      stream,
      [](auto x) {
        const auto spread = x + ox::iota<float, Rows, 1>();
        return ox::reduce_sum<1>(x) + 4096 * ox::reduce_max<0>(x * ox::iota<float, Cols>() - spread);
      },
      [](auto at, size_t r, size_t c) {
        float sum = 0, largest = -1e9;
        for (size_t k = 0; k < Cols; ++k)
          sum += at(r, k);
        for (size_t k = 0; k < Rows; ++k)
          largest = std::max(largest, at(k, c) * c - at(k, c) - k);
        return sum + 4096 * largest;
      });
}

TEST_CASE(reductions_broadcast_back) {
  reduces<4, 512>(stream);
  reduces<16, 8>(stream);
  reduces<64, 32>(stream);
  reduces<256, 4>(stream);
}

TEST_CASE(argmax_products_and_a_users_function) {
  on_tiles<8, 64, int>(
      stream,
      [](auto x) {
        const auto odd = ox::reduce<-1>(x, [](int a, int b) { return a ^ b; }) & 15;
        return ((ox::argmax<1>(x) * 8 + ox::argmin<0>(x)) * 16 + odd) * 512 +
               ox::reduce_product<0>((x & 1) + 1) + ox::reduce_min<0>(x);
      },
      [](auto at, size_t r, size_t c) {
        int best = 0, worst = 0, odd = 0, product = 1;
        for (int k = 0; k < 64; ++k) {
          best = at(r, k) > at(r, best) ? k : best;
          odd ^= static_cast<int>(at(r, k));
        }
        for (int k = 0; k < 8; ++k) {
          worst = at(k, c) < at(worst, c) ? k : worst;
          product *= (static_cast<int>(at(k, c)) & 1) + 1;
        }
        return ((best * 8 + worst) * 16 + (odd & 15)) * 512 + product + static_cast<int>(at(worst, c));
      });
}

template <int Rows, int Cols> void scans(const ox::stream &stream) {
  on_tiles<Rows, Cols>(
      stream,
      [](auto x) {
        const auto last_positive = [](float a, float b) { return b > 0 ? b : a; };
        return 16 * ox::scan_sum<1>(x) + ox::scan<0>(x, last_positive);
      },
      [](auto at, size_t r, size_t c) {
        float sum = 0;
        for (size_t k = 0; k <= c; ++k)
          sum += at(r, k);
        while (r > 0 && at(r, c) <= 0)
          --r;
        return 16 * sum + at(r, c);
      });
}

TEST_CASE(scans_keep_their_order) {
  scans<4, 256>(stream);
  scans<64, 16>(stream);
}

TEST_CASE(permute_and_reshape) {
  on_tiles<16, 64>(
      stream, [](auto x) { return ox::reshape<16, 64>(ox::permute<2, 0, 1>(ox::reshape<4, 32, 8>(x))); },
      [](auto at, size_t r, size_t c) {
        const size_t to = r * 64 + c, from = to % 128 * 8 + to / 128;
        return at(from / 64, from % 64);
      });
  // Larger than the scratch memory.
  on_tiles<128, 64, double>(
      stream, [](auto x) { return ox::reshape<128, 64>(ox::transpose(x)); },
      [](auto at, size_t r, size_t c) { return at((r * 64 + c) % 128, r / 2); });
}

TEST_CASE(extract_concat_and_broadcast) {
  on_tiles<8, 32>(
      stream,
      [](auto x) {
        const auto swapped = ox::concat<1>(ox::extract<8, 16>(x, 0, 1), ox::extract<8, 16>(x, 0, 0));
        const auto third = ox::broadcast<4, 32>(ox::extract<1, 32>(x, 2, 0));
        return 16 * swapped + ox::concat<0>(third, ox::extract<4, 32>(x, 2, 0) + ox::full_like(third, 7));
      },
      [](auto at, size_t r, size_t c) { return 16 * at(r, c ^ 16) + (r < 4 ? at(2, c) : 7); });
}

TEST_CASE(scalars_from_tiles_steer_loops) {
  on_tiles<8, 32>(
      stream,
      [](auto x) {
        while (ox::any(x < ox::iota<float, 8, 1>()))
          x += 1;
        return ox::map([](float a, float b) { return a * b; }, x, ox::extract<1, 1>(x, 0, 0).item());
      },
      [](auto at, size_t r, size_t c) {
        float raised = 0;
        for (size_t i = 0; i < 256; ++i)
          raised = std::max(raised, static_cast<float>(i >> 5) - at(i / 32, i % 32));
        return (at(r, c) + raised) * (at(0, 0) + raised);
      });
}

/// Each thread takes its own copy of the scalar into the result.
[[kernel]] void sum_of_squares(ox::tile_out<float, 256> y, float step) {
  const auto x = ox::iota<float, 16>() * step + 1 / step;
  y.store(ox::reduce_sum<0>(x * x).item());
}

TEST_CASE(a_scalar_from_a_tile_is_the_same_in_all_threads) {
  for (int i = 1; i < 30; ++i) {
    const auto got =
        run<sum_of_squares>(stream, ox::zeros<float>(256).partition<256>(), 0.37F * static_cast<float>(i));
    check::each(got, 256, [&](size_t) { return got[0]; });
  }
}

[[kernel]] void rank_5(ox::tile_out<int, 1, 2, 2, 4, 8> y, ox::tensor_view<const int, 5> x,
                       ox::tensor_view<const int, 1> bias) {
  const auto next = ox::load<1, 2, 2, 4, 8>(x, {y.id(0), y.id(1), y.id(2), y.id(3) - 1, y.id(4)}, 50);
  y.store(y.load() + next + 100 * ox::load_like(bias, y));
  y.store(y.load() + x(1, 2, 0, 3, 4) + y.count(3) + x.extent(1));
}

TEST_CASE(five_axes_any_coordinates_and_reading_an_output) {
  const matrix<int> x(2 * 3 * 5 * 9, 11), bias(1, 11);
  const auto got = run<rank_5>(stream, ox::ones<int>(2, 3, 5, 9, 11).partition<1, 2, 2, 4, 8>(),
                               x.shaped(2, 3, 5, 9, 11), bias.shaped(11));
  check::each(got, x.values.size(), [&](size_t i) {
    return 1 + (i / 11 % 9 < 4 ? 50 : x(i / 11 - 4, i % 11)) + 100 * bias(0, i % 11) + x(25 * 9 + 3, 4) + 3 +
           3;
  });
}

[[kernel]] void look_up(ox::tile_out<float, 16, 8> y, ox::tensor_view<const float, 2> table,
                        ox::tensor_view<const int, 1> rows) {
  const auto wanted = ox::reshape<16, 1>(ox::load<16>(rows, {y.id(0)}));
  assert(ox::all(wanted < 100));
  y.store(ox::gather(table, -9, wanted, ox::iota<int, 8>() + 8 * y.id(1)));
}

TEST_CASE(gather_pads_and_assertions_fail) {
  const matrix<float> table(5, 10);
  matrix<int> rows(1, 37, -1, 5);
  const auto launch = [&] {
    return run<look_up>(stream, ox::zeros<float>(37, 11).partition<16, 8>(), table.tensor(), rows.shaped(37));
  };
  check::each(launch(), 37 * 11, [&](size_t i) {
    const float row = rows(0, i / 11);
    return row < 0 || row == 5 || i % 11 == 10 ? -9 : table(static_cast<size_t>(row), i % 11);
  });
  rows.values[20] = 100;
  check::throws({"look_up", "wanted < 100"}, launch);
}

/// Offsets that only the kernel knows, beside a tile and among tiles.
[[kernel]] void walks(ox::tile_out<bool, 256> y, ox::tensor_view<const bool, 1> x, int number, int tile) {
  struct {
    bool before[2] = {false, true};
    ox::tile<bool, 256> tiles[2];
    bool after[2] = {};
  } all;
  all.tiles[1] = ox::load_like(x, y);
  const bool *numbers = all.before;
  const auto *tiles = all.tiles;
  y.store(tiles[tile] != numbers[number]);
}

TEST_CASE(bool_tensors_and_pointers_that_stay_in_their_member) {
  const matrix<int> x(1, 300, 0, 1);
  const auto launch = [&](int number, int tile) {
    return run<walks>(stream, ox::zeros<bool>(300).partition<256>(), x.shaped(300).convert<bool>(), number,
                      tile);
  };
  check::each(launch(0, 1), 300, [&](size_t i) { return x(0, i) != 0; });
  check::each(launch(1, 1), 300, [&](size_t i) { return x(0, i) == 0; });
  check::each(launch(1, 0), 300, [](size_t) { return true; });
  check::throws({"operations.cpp:", "has run into a tile or a view"}, [&] { launch(2, 0); });
  check::throws({"operations.cpp:", "has left its array of tiles"}, [&] { launch(0, 2); });
}

/// Copies between places that only the kernel knows, and a reference that stays in memory beside a tile.
[[kernel]] void shuffled(ox::tile_out<float, 1024> y, ox::tensor_view<const float, 1> x, unsigned i) {
  struct entry {
    int weight;
    ox::tile<float, 1024> values;
  };
  std::array<entry, 3> entries{};
  for (int k = 0; entry &each : entries) {
    ++k;
    each = {k, ox::full_like(y, static_cast<float>(10 * k))};
  }
  std::swap(entries[i], entries[(i + 1) % 3]);
  entries[2 - i].values = entries[0].values;
  const auto finish = [last = entries[2], &x, &y] {
    y.store(last.values * last.weight + ox::load_like(x, y));
  };
  finish();
}

TEST_CASE(tiles_in_arrays_and_closures) {
  for (const auto [i, want] : {std::pair{0U, 61}, {1U, 41}, {2U, 11}})
    check::each(run<shuffled>(stream, ox::zeros<float>(1030).partition<1024>(), ox::ones<float>(1030), i),
                1030, [&](size_t) { return want; });
}

[[kernel]] void tally(ox::tile_out<int, 64> copy, ox::tensor_view<int, 1> totals,
                      ox::tensor_view<const int, 1> x) {
  const auto values = ox::load_like(x, copy, 0);
  copy.store(values);
  ox::scatter_add(totals, values, values + 3);
  ox::atomic_add(totals, {2}, ox::extract<4>(values, 1));
  ox::atomic_max(totals, {12}, ox::reduce_max<0>(values));
  ox::atomic_min(totals, {13}, ox::reduce_min<0>(values));
}

TEST_CASE(atomic_accumulation) {
  const matrix<int> x(1, 300);
  std::vector<int> want(14);
  for (size_t i = 0; i < 300; ++i) {
    const int value = static_cast<int>(x(0, i));
    want[8 + i % 4] += i % 64 / 4 == 1 ? value : 0;
    if (value >= -3)
      want[value + 3] += value;
  }
  want[12] = 4;
  want[13] = -4;
  auto [copy, totals, input] =
      ox::op<tally>(ox::zeros<int>(300).partition<64>(), ox::mut(ox::zeros<int>(14)), x.shaped(300))
          .sync_on(stream);
  check::equal(std::move(totals).to_host().sync_on(stream), want);
}

[[kernel]] void two_outputs(ox::tile_out<float, 4, 512> twice, ox::tile_out<float, 4, 1> sums,
                            ox::tensor_view<const float, 2> x) {
  const auto values = ox::load_like(x, twice);
  twice.store(2 * values);
  sums.store(ox::reduce_sum<1>(values));
}

TEST_CASE(several_outputs_and_any_strides) {
  constexpr size_t rows = 9, cols = 8, wide = 24;
  const matrix<float> x(wide, wide);
  const auto whole = x.tensor().sync_on(stream);
  const auto checks = [&](ox::tensor<const float, 2> input, size_t first, auto at) {
    auto target = ox::ones<float>(rows, wide).sync_on(stream).into_buffer();
    auto [twice, sums, same] =
        ox::op<two_outputs>(
            ox::from_buffer(ox::mut(target), rows, wide).slice(1, first, cols).partition<4, 512>(),
            ox::zeros<float>(rows, 1).partition<4, 1>(), input)
            .sync_on(stream);
    check::each(target.to_host(stream), rows * wide,
                [&](size_t i) { return i % wide - first < cols ? 2 * at(i / wide, i % wide - first) : 1; });
    check::each(std::move(sums).unpartition().to_host().sync_on(stream), rows, [&](size_t r) {
      float sum = 0;
      for (size_t c = 0; c < cols; ++c)
        sum += at(r, c);
      return sum;
    });
  };
  for (const size_t first : {4, 5}) {
    checks(whole.slice(0, 2, rows).slice(1, first, cols), first,
           [&](size_t r, size_t c) { return x(r + 2, c + first); });
    checks(whole.transpose().slice(0, 0, rows).slice(1, first, cols), first,
           [&](size_t r, size_t c) { return x(c + first, r); });
  }
  checks(whole.slice(0, 3, 1).slice(1, 0, cols).broadcast(rows, cols), 0,
         [&](size_t, size_t c) { return x(3, c); });
}

[[kernel]] void copy_and_sum(ox::tile_out<float, 64, 64> copy, ox::tile_out<float, 1, 64> sums,
                             ox::tensor_view<const float, 2> x) {
  const auto values = ox::load_like(x, copy);
  copy.store(values);
  sums.store(ox::reduce_sum<0>(values));
}

TEST_CASE(outputs_of_both_layouts_get_the_same_tile) {
  constexpr size_t side = 64, tiles = 3;
  const matrix<float> x(tiles * side, side);
  auto [copy, sums, same] =
      ox::op<copy_and_sum>(ox::zeros<float>(x.rows, side).partition<side, side>(),
                           ox::zeros<float>(tiles, side).partition<1, side>(), x.tensor())
          .sync_on(stream);
  check::each(std::move(sums).unpartition().to_host().sync_on(stream), tiles * side, [&](size_t i) {
    float sum = 0;
    for (size_t r = 0; r < side; ++r)
      sum += x(i / side * side + r, i % side);
    return sum;
  });
}
