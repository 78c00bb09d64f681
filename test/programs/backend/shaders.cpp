// What shaders lack and the compiler makes up for: integers of other widths than 32 bits, pointers, jumps,
// <cmath>, and threads that fail or are elsewhere while others wait. The host runs the same functions.
// BACKEND: vulkan webgpu
#include "check.hpp"
#include <array>
#include <bit>
#include <cstring>

namespace {

using std::uint32_t, std::uint64_t;

template <class F, class T>
[[kernel, launch_contract(domain = 1, block = {64})]] void map(F f, ox::slice<const uint64_t> in, ox::disjoint_slice<T> out) {
  const auto i = ox::thread::index_1d();
  if (auto result = out.get_mut(i))
    *result = f(in[2 * i.get()], in[2 * i.get() + 1]);
}

/// Pairs of numbers of all lengths, and of those at the edges of a word.
std::vector<uint64_t> pairs() {
  std::vector<uint64_t> all;
  const uint64_t edges[] = {0, 1, 0x80, 0x8000, 1U << 31, ~0U, 1ULL << 32, 1ULL << 63, ~0ULL};
  for (const uint64_t first : edges)
    for (const uint64_t second : edges)
      all.insert(all.end(), {first, second});
  while (all.size() < 2000)
    all.push_back(check::random_bits() >> check::random_bits() % 2 * (check::random_bits() % 64));
  return all;
}

/// `f` gives an array, and `agree` takes a position in it and two values.
template <class F, class Agree> void compare(ox::stream &stream, F f, Agree agree) {
  using result = decltype(f(0, 0));
  const std::vector<uint64_t> in = pairs();
  auto out = ox::buffer<result>::zeroed(stream, in.size() / 2);
  ox::launch<map<F, result>>(stream, ox::cover(out.size()), f, ox::buffer<uint64_t>::from_host(stream, in),
                             ox::mut(out));
  const std::vector<result> got = out.to_host(stream);
  for (std::size_t i = 0; i < got.size(); ++i) {
    const result wanted = f(in[2 * i], in[2 * i + 1]);
    for (std::size_t k = 0; k < wanted.size(); ++k)
      if (!agree(got[i][k], wanted[k]))
        check::fail("result " + check::show(k) + " for " + check::show(in[2 * i]) + " and " +
                    check::show(in[2 * i + 1]) + " is " + check::show(got[i][k]) + ", expected " +
                    check::show(wanted[k]));
  }
}

template <class F> void compare(ox::stream &stream, F f) {
  compare(stream, f, [](auto got, auto wanted) { return check::matches(got, wanted, 0); });
}

template <class U> std::array<U, 12> integer_operations(U a, U b) {
  using signed_type = std::make_signed_t<U>;
  const unsigned by = b % (8 * sizeof(U));
  const auto x = static_cast<signed_type>(a), y = static_cast<signed_type>(b),
             divisor = static_cast<signed_type>(y == 0 || y == -1 ? 3 : y);
  U wrapped = 0;
  signed_type signed_wrapped = 0;
  const unsigned overflows =
      __builtin_mul_overflow(a, b, &wrapped) + 2 * __builtin_sub_overflow(x, y, &signed_wrapped);
  const auto all = [](auto... values) { return std::array{static_cast<U>(values)...}; };
  return all(wrapped + a - b, a / (b | 1) ^ a % (b | 1), x / divisor, x % divisor, (a << by) ^ (a >> by),
             x >> by, std::rotl(a, by) ^ __builtin_elementwise_bitreverse(b), std::min(x, y) ^ std::max(a, b),
             std::popcount(a) + 3 * std::countl_zero(a) + 5 * std::countr_zero(b),
             overflows + 4 * (x < y) + 8 * (a <= b), __builtin_elementwise_add_sat(x, y), signed_wrapped);
}

TEST_CASE(integers_of_each_width) {
  compare(stream, [](uint64_t a, uint64_t b) { return integer_operations<std::uint8_t>(a, b); });
  compare(stream, [](uint64_t a, uint64_t b) { return integer_operations<std::uint16_t>(a, b); });
  compare(stream, [](uint64_t a, uint64_t b) { return integer_operations<uint64_t>(a, b); });
  compare(stream, [](uint64_t a, uint64_t b) {
    const unsigned __int128 product = static_cast<unsigned __int128>(a) * b;
    const float real = static_cast<float>(static_cast<std::int64_t>(a));
    return std::array<uint64_t, 5>{static_cast<uint64_t>(product >> b % 128), __builtin_bswap64(a),
                                   std::bit_cast<uint32_t>(real),
                                   std::bit_cast<uint32_t>(static_cast<float>(b)),
                                   static_cast<uint64_t>(static_cast<std::int64_t>(real / 4))};
  });
}

TEST_CASE(math_is_within_its_bounds) {
  const auto functions = [](uint64_t a, uint64_t b) {
    const float x = static_cast<float>(static_cast<std::int16_t>(a)) / 4096,
                y = static_cast<float>(b % 1000 + 1) / 16;
    const float any = std::bit_cast<float>(static_cast<uint32_t>(a) | 1U << 23);
    return std::array{std::exp(8 * x),
                      std::log(any),
                      std::sin(any),
                      std::cos(x),
                      std::pow(y, x),
                      std::atan2(x, y),
                      std::tanh(x),
                      std::erfc(x),
                      std::log1p(x / 512),
                      std::fmod(any, y),
                      std::round(x * y),
                      std::fmin(any, x),
                      static_cast<float>(std::isnan(any) + 2 * std::isnormal(any))};
  };
  compare(stream, functions, [](float got, float wanted) {
    return check::matches(got, wanted, 0) || std::abs(got - wanted) <= std::abs(wanted) * 0x1p-21F;
  });
}

TEST_CASE(signs_change_no_other_bit) {
  compare(stream, [](uint64_t a, uint64_t b) {
    const auto bits = static_cast<uint32_t>(a);
    const float x = std::bit_cast<float>(static_cast<uint32_t>(b));
    return std::array{std::bit_cast<uint32_t>(-x), std::bit_cast<uint32_t>(std::abs(x)),
                      std::bit_cast<uint32_t>(std::copysign(x, std::bit_cast<float>(bits))),
                      std::bit_cast<uint32_t>(x) | 1U << 31};
  });
}

TEST_CASE(short_floats_round_as_on_the_host) {
  compare(stream, [](uint64_t a, uint64_t b) {
    const auto x = std::bit_cast<ox::half>(static_cast<std::uint16_t>(a)),
               y = std::bit_cast<ox::half>(static_cast<std::uint16_t>(b));
    const auto z = std::bit_cast<ox::half>(static_cast<std::uint16_t>(a >> 16));
    return std::array<float, 3>{x * y + z, ox::fma(x, y, z), ox::bf16(static_cast<float>(x))};
  });
}

struct [[gnu::packed]] record {
  char tag;
  uint64_t wide;
  short narrow;
};

constexpr const char *words[] = {"one", "three", "eleven"};

TEST_CASE(pointers_and_bytes) {
  compare(stream, [](uint64_t a, uint64_t b) {
    record records[3] = {};
    records[a % 3] = {static_cast<char>(b), a, static_cast<short>(b >> 8)};
    unsigned char bytes[40] = {};
    std::memcpy(bytes + 3, records, sizeof records);
    int first[5] = {1, 2, 3, 4, 5}, second[5] = {6, 7, 8, 9, 10};
    (a % 2 ? first : second)[b % 5] = static_cast<int>(a);
    uint64_t letters = 0;
    [[unsafe]] {
      std::memmove(bytes + b % 8, bytes + 4, a % 32);
      for (const char *letter = words[b % 3]; *letter != 0; ++letter)
        letters = letters * 31 + *letter;
    }
    return std::array<uint64_t, 4>{records[b % 3].wide + records[b % 3].narrow, bytes[a % 40], letters,
                                   static_cast<uint32_t>(first[a % 5] ^ second[a % 5])};
  });
}

template <int N> uint32_t chain(uint32_t x) {
  if constexpr (N == 0)
    return x;
  else
    return x % (N + 7) == 0 ? x / N : chain<N - 1>(x * 5 + N);
}

TEST_CASE(any_control_flow) {
  compare(stream, [](uint64_t a, uint64_t b) {
    uint32_t x = a, steps = b % 16;
    if (b & 16)
      goto middle;
  top:
    for (uint32_t k = 0; k < x % 5; ++k)
      switch ((x + k) % 7) {
      case 0:
        continue;
      case 1:
        goto done;
      case 2:
        x += 11;
        [[fallthrough]];
      case 5:
        goto middle;
      default:
        x ^= x >> 3;
      }
    x *= 3;
  middle:
    x += steps;
    if (steps-- > 0)
      goto top;
  done:
    return std::array{x, chain<80>(a)};
  });
}

TEST_CASE(one_branch_to_both_entries_of_a_loop) {
  compare(stream, [](uint64_t a, uint64_t b) {
    auto x = static_cast<uint32_t>(a);
    volatile uint32_t steps = 0;
    if (b & 1)
      goto add;
  triple:
    x = x * 3 + 1;
  add:
    x += 5;
    steps = steps + 1;
    if (steps == 6)
      return std::array{x};
    if (x & 4)
      goto triple;
    goto add;
  });
}

[[kernel, launch_contract(domain = 1, block = {96})]]
void warps_apart(ox::slice<const unsigned> rounds, ox::disjoint_slice<unsigned> out) {
  const unsigned t = ox::thread::local_x();
  unsigned value = t;
  if (t < 32)
    value += ox::warp::shuffle_down(value, 1);
  else
    value += ox::warp::count(t % 3 == 0);
  if (ox::warp::id() != 1)
    for (unsigned left = rounds[ox::warp::id()]; left > 0; --left)
      value += ox::warp::shuffle_xor(value, left);
  ox::block::sync();
  *out.get_mut(ox::thread::index_1d()) = value + std::popcount(ox::warp::match(uint64_t{t % 4} << 40));
}

TEST_CASE(warps_go_their_own_ways) {
  const std::vector<unsigned> rounds{2, 9, 5};
  auto out = ox::buffer<unsigned>::zeroed(stream, 96);
  ox::launch<warps_apart>(stream, ox::cover(96), ox::buffer<unsigned>::from_host(stream, rounds),
                          ox::mut(out));
  std::vector<unsigned> wanted(96);
  for (unsigned t = 0; t < 96; ++t)
    wanted[t] = t + (t < 32 ? std::min(t + 1, 31U) : t < 64 ? 11 : 10);
  for (const unsigned warp : {0, 2})
    for (unsigned left = rounds[warp]; left > 0; --left) {
      const std::vector<unsigned> before = wanted;
      for (unsigned t = 32 * warp; t < 32 * warp + 32; ++t)
        wanted[t] += before[t ^ left];
    }
  check::each(out.to_host(stream), 96, [&](std::size_t t) { return wanted[t] + 8; });
}

constexpr unsigned gather_line = __LINE__ + 9;

/// Only a failed check may end the loop in time.
template <bool Loaded>
[[kernel, launch_contract(domain = 1, block = {64})]]
void gather(ox::slice<const unsigned> from, uint64_t rounds, ox::disjoint_slice<unsigned> out) {
  ox::shared<unsigned, 64> passed;
  unsigned sum = 0;
  for (uint64_t round = 0; round < (Loaded ? from[0] : rounds); ++round) {
    passed[ox::thread::local_x()] = from[round + ox::thread::local_x()];
    ox::block::sync();
    sum += passed[63 - ox::thread::local_x()];
    ox::block::sync();
  }
  *out.get_mut(ox::thread::index_1d()) = sum;
}

TEST_CASE(a_failed_thread_breaks_no_barrier) {
  auto out = ox::buffer<unsigned>::zeroed(stream, 64);
  const auto run = [&]<bool Loaded>(unsigned size, uint64_t rounds) {
    auto from =
        ox::buffer<unsigned>::from_host(stream, std::vector<unsigned>(size, static_cast<unsigned>(rounds)));
    ox::launch<gather<Loaded>>(stream, ox::cover(64), from, rounds, ox::mut(out));
    return out.to_host(stream);
  };
  const std::string place =
      "shaders.cpp:" + std::to_string(gather_line) + ": index 70 is out of bounds for 'from' of size 70";
  check::equal(run.operator()<true>(70, 7), std::vector<unsigned>(64, 49));
  check::equal(run.operator()<false>(70, 7), std::vector<unsigned>(64, 49));
  check::throws({place}, [&] { run.operator()<true>(70, ~0U); });
  check::throws({place}, [&] { run.operator()<false>(70, ~0ULL); });
}

/// The loop ends only when every thread has counted down.
template <bool ByWarp>
[[kernel, launch_contract(domain = 1, block = {64})]]
void count_down(ox::slice<const int> step, int left, ox::disjoint_slice<int> rounds) {
  int round = 0;
  for (; ByWarp ? ox::warp::any(left > 0) : ox::block::any(left > 0); ++round)
    left -= left > 0 ? step[ox::thread::local_x()] : 0;
  *rounds.get_mut(ox::thread::index_1d()) = round;
}

TEST_CASE(no_loop_waits_for_a_failed_thread) {
  auto rounds = ox::buffer<int>::zeroed(stream, 64);
  const auto run = [&]<bool ByWarp>(unsigned size) {
    auto step = ox::buffer<int>::from_host(stream, std::vector<int>(size, 1));
    ox::launch<count_down<ByWarp>>(stream, ox::cover(64), step, 2500, ox::mut(rounds));
    return rounds.to_host(stream);
  };
  check::equal(run.operator()<false>(64), std::vector<int>(64, 2500));
  check::equal(run.operator()<true>(64), std::vector<int>(64, 2500));
  check::throws({"index 63 is out of bounds for 'step'"}, [&] { run.operator()<false>(63); });
  check::throws({"index 63 is out of bounds for 'step'"}, [&] { run.operator()<true>(63); });
}

// Both tested drivers have SignedZeroInfNanPreserve. WebGPU cannot ask for it.
TEST_CASE(vulkan_keeps_infinities_and_the_sign_of_zero) {
  if (context.device().backend == ox::backend::vulkan)
    compare(stream, [](uint64_t a, uint64_t) {
      const auto x = std::bit_cast<float>(static_cast<uint32_t>(a % 2 << 31 | (a & 2 ? 0x7f800000 : 0)));
      const auto bits = [](float y) {
        const auto all = std::bit_cast<uint32_t>(y);
        return all << 1 > 0xff000000 ? ~0U : all;
      };
      // NOLINTNEXTLINE(misc-redundant-expression): it is a NaN for an infinity
      return std::array{bits(x - x), bits(x * 0.0F), bits(x + 0.0F), bits(0.0F - x)};
    });
}

TEST_CASE(fmin_and_fmax_skip_a_nan) {
  compare(stream, [](uint64_t a, uint64_t b) {
    const auto nan = std::bit_cast<float>(0x7fc00000U | static_cast<uint32_t>(b));
    const auto x = static_cast<float>(a % 100);
    return std::array{std::fmin(x, nan), std::fmin(nan, x), std::fmax(x, nan), std::fmax(nan, x)};
  });
}

[[kernel, launch_contract(domain = 1)]]
void tally(ox::atomic_slice<int> extremes, ox::atomic_slice<float> sum, ox::atomic_slice<ox::half> halves) {
  const auto i = static_cast<int>(ox::thread::index_1d().get());
  extremes[0].fetch_min(50 - i);
  extremes[1].fetch_max(i - 500);
  sum[0].fetch_add(static_cast<float>(i));
  halves[i % 3].fetch_add(ox::half(1.0F));
}

TEST_CASE(atomics_that_need_a_loop) {
  auto extremes = ox::buffer<int>::from_host(stream, std::vector{0, -1000});
  auto sum = ox::buffer<float>::zeroed(stream, 1);
  auto halves = ox::buffer<ox::half>::zeroed(stream, 3);
  ox::launch<tally>(stream, ox::grid_1d{3, 40}, ox::mut(extremes), ox::mut(sum), ox::mut(halves));
  check::equal(extremes.to_host(stream), std::vector{-69, -381});
  check::equal(sum.to_host(stream)[0], 119 * 60);
  check::each(halves.to_host(stream), 3, [](std::size_t) { return 40; });
}

/// Its four stages take 64 KiB.
[[kernel]] void fold_rows(ox::tile_out<int, 32, 128> sums, ox::tensor_view<const int, 2> in) {
  auto sum = ox::zeros_like<int>(sums);
  for (const auto &part : ox::along_k<128>(in.rows_of(sums)))
    sum = sum + part;
  sums.store(sum);
}

TEST_CASE(tiles_that_exceed_shared_memory) {
  // More blocks than one dispatch has room for.
  constexpr std::size_t rows = 32 * 520, cols = 131;
  const std::vector<int> in = check::random<int>(rows * cols);
  auto sums = ox::op<fold_rows>(ox::zeros<int>(rows, 4).partition<32, 128>(), ox::from_host(in, rows, cols));
  check::each(std::move(sums).first().unpartition().to_host().sync_on(stream), rows * 4, [&](std::size_t i) {
    const std::size_t at = i / 4 * cols + i % 4;
    return in[at] + (i % 4 < 3 ? in[at + 128] : 0);
  });
}

} // namespace
