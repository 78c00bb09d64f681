// The back ends move and join bounds checks. Each must still fail exactly where the source says.
// BACKEND: cpu cuda vulkan webgpu
#include "../check.hpp"
#include <limits>

template <class Index>
[[kernel, launch_contract(domain = 1, block = {32})]]
void walk(ox::slice<const unsigned> in, Index first, Index step, Index count,
          ox::disjoint_slice<unsigned> out) {
  if (auto element = out.get_mut(ox::thread::index_1d())) {
    unsigned sum = 0;
    for (Index k = 0; k < count; ++k)
      sum = sum * 3 + in[first + k * step];
    *element = sum;
  }
}

template <class Index> void check_walk(ox::stream &stream, Index first, Index step, Index count) {
  const auto host = check::random<unsigned>(100);
  auto in = ox::buffer<unsigned>::from_host(stream, host);
  auto out = ox::buffer<unsigned>::zeroed(stream, 1);
  const auto run = [&] {
    ox::launch<walk<Index>>(stream, ox::cover(1), in, first, step, count, ox::mut(out));
    return out.to_host(stream)[0];
  };
  unsigned sum = 0;
  for (Index k = 0; k < count; ++k) {
    const auto index =
        static_cast<std::size_t>(static_cast<Index>(std::size_t(first) + std::size_t(k) * std::size_t(step)));
    if (index >= host.size())
      return check::throws({"checks.cpp:13", "index " + std::to_string(static_cast<long>(index)) + " "}, run);
    sum = sum * 3 + host[index];
  }
  check::equal(run(), sum);
}

template <class Index> void check_walks(ox::stream &stream) {
  // The large steps wrap around, so that both ends can be in range and the middle not.
  const auto half = static_cast<Index>(std::size_t{1} << (sizeof(Index) * 8 - 1));
  for (const Index first : {Index(0), Index(50), Index(99), Index(100), Index(-1)})
    for (const Index step : {Index(0), Index(1), Index(-1), Index(7), half, Index(half / 2), Index(half + 1)})
      for (const Index count : {0, 1, 3, 5, 8, 50, 51, 52, 100, 101})
        check_walk<Index>(stream, first, step, count);
}

TEST_CASE(loop_over_int) { check_walks<int>(stream); }
TEST_CASE(loop_over_unsigned) { check_walks<unsigned>(stream); }
TEST_CASE(loop_over_size_t) { check_walks<std::size_t>(stream); }

[[kernel, launch_contract(domain = 1, block = {1})]]
void copy_four(ox::slice<const unsigned> in, std::size_t first, ox::disjoint_slice<unsigned> out) {
  const auto run = out.get_run<4>(ox::thread::index_1d());
  for (std::size_t k = 0; k < 4; ++k)
    run[k] = in[first + k];
}

TEST_CASE(stores_before_a_failure_happen) {
  auto in = ox::buffer<unsigned>::from_host(stream, std::vector<unsigned>{1, 2, 3, 4, 5, 6});
  const auto expect = [&](std::size_t first, const std::string &index, const std::vector<unsigned> &want) {
    auto out = ox::buffer<unsigned>::zeroed(stream, 4);
    check::throws({"checks.cpp:54", "index " + index + " "}, [&] {
      ox::launch<copy_four>(stream, ox::cover(1), in, first, ox::mut(out));
      stream.sync();
    });
    check::equal(out.to_host(stream), want);
  };
  expect(3, "6", {4, 5, 6, 0});
  expect(5, "6", {6, 0, 0, 0});
  expect(SIZE_MAX, "-1", {0, 0, 0, 0});
}

[[kernel, launch_contract(domain = 1)]]
void smooth(ox::slice<const int> in, ox::disjoint_slice<int> out) {
  const auto index = ox::thread::index_1d();
  const std::size_t i = index.get();
  if (auto element = out.get_mut(index); element && i > 0)
    *element = in[i - 1] + in[i + 1];
}

TEST_CASE(guards_at_the_edges_of_a_grid) {
  const auto host = check::random<int>(301);
  auto in = ox::buffer<int>::from_host(stream, host);
  for (const std::size_t threads : {1, 50, 100, 128}) {
    auto out = ox::buffer<int>::zeroed(stream, 300);
    ox::launch<smooth>(stream, ox::grid_1d{400 / threads, threads}, in, ox::mut(out));
    check::each(out.to_host(stream), 300,
                [&](std::size_t i) { return i > 0 ? host[i - 1] + host[i + 1] : 0; });
  }
  auto longer = ox::buffer<int>::zeroed(stream, 301);
  check::throws({"checks.cpp:77", "index 301 "}, [&] {
    ox::launch<smooth>(stream, ox::grid_1d{7, 43}, in, ox::mut(longer));
    stream.sync();
  });
}

[[kernel, launch_contract(domain = 1, block = {96})]]
void fail_before_barriers(ox::slice<const unsigned> in, ox::disjoint_slice<unsigned> out) {
  const unsigned t = ox::thread::local_x();
  unsigned value = in[t % 7 == 3 ? 999 : 0];
  for (unsigned round = 0; round < in.size(); ++round) {
    ox::block::sync();
    value += ox::detail::__ox_ballot(value > round);
  }
  *out.get_mut(ox::thread::index_1d()) = value;
}

TEST_CASE(failed_threads_block_nobody) {
  auto in = ox::buffer<unsigned>::zeroed(stream, 5);
  auto out = ox::buffer<unsigned>::zeroed(stream, 96 * 500);
  check::throws({"index 999 "}, [&] {
    ox::launch<fail_before_barriers>(stream, ox::cover(96 * 500), in, ox::mut(out));
    stream.sync();
  });
}

/// A `Step` of 0 stands for `step`.
template <class Index, class End, int Step>
[[kernel, launch_contract(domain = 1, block = {1})]]
void count_up(ox::slice<const unsigned> in, Index first, End end, Index step,
              ox::disjoint_slice<unsigned> out) {
  unsigned sum = 0;
  for (Index k = first; static_cast<End>(k) < end; k += Step != 0 ? Step : step)
    sum = sum * 3 + in[k - first];
  *out.get_mut(ox::thread::index_1d()) = sum;
}

template <class Index, class End, int Step> void check_counter(ox::stream &stream) {
  const auto host = check::random<unsigned>(100);
  auto in = ox::buffer<unsigned>::from_host(stream, host);
  auto out = ox::buffer<unsigned>::zeroed(stream, 1);
  constexpr Index most = std::numeric_limits<Index>::max();
  for (const Index first : {Index(0), Index(-9), Index(most - 50), Index(most - 49)})
    for (const std::size_t length : {0, 1, 43, 49, 50, 98, 99, 105, 106}) {
      const auto end = static_cast<End>(static_cast<std::size_t>(first) + length);
      const auto run = [&] {
        ox::launch<count_up<Index, End, Step>>(stream, ox::cover(1), in, first, end, Index(7), ox::mut(out));
        return out.to_host(stream)[0];
      };
      const auto goes_on = [&](std::size_t i) {
        return static_cast<End>(static_cast<Index>(first + i)) < end;
      };
      unsigned sum = 0;
      std::size_t i = 0;
      for (; goes_on(i) && i < host.size(); i += 7)
        sum = sum * 3 + host[i];
      if (goes_on(i))
        check::throws({"index 105 "}, run);
      else
        check::equal(run(), sum);
    }
}

TEST_CASE(counters_that_wrap_past_their_end) {
  check_counter<int, int, 7>(stream);
  check_counter<int, int, 0>(stream);
  check_counter<unsigned, unsigned, 7>(stream);
  check_counter<int, std::size_t, 7>(stream);
  check_counter<unsigned, std::size_t, 0>(stream);
  check_counter<std::size_t, std::size_t, 0>(stream);
}

template <bool Block, unsigned Threads>
[[kernel, launch_contract(domain = 1, block = {Threads})]]
void in_step(ox::slice<const unsigned> in, int rounds, ox::disjoint_slice<unsigned> out) {
  const auto index = ox::thread::index_1d();
  for (int round = 0; round < rounds; ++round) {
    *out.get_mut(index) = in[round * Threads + ox::thread::local_x()];
    Block ? ox::block::sync() : ox::warp::sync();
  }
}

template <bool Block, unsigned Threads> void check_in_step(ox::stream &stream) {
  const auto host = check::random<unsigned>(3 * Threads);
  auto in = ox::buffer<unsigned>::from_host(stream, host),
       out = ox::buffer<unsigned>::zeroed(stream, Threads);
  const auto run = [&](std::size_t size) {
    ox::launch<in_step<Block, Threads>>(stream, ox::cover(Threads), in.sub(0, size), 3, ox::mut(out));
    stream.sync();
  };
  check::throws({"index " + std::to_string(host.size() - 1) + " "}, [&] { run(host.size() - 1); });
  check::each(out.to_host(stream), Threads,
              [&](std::size_t t) { return host[(t + 1 < Threads ? 2 : 1) * Threads + t]; });
  run(host.size());
  check::each(out.to_host(stream), Threads, [&](std::size_t t) { return host[2 * Threads + t]; });
}

TEST_CASE(one_thread_fails_in_the_last_round) {
  check_in_step<true, 96>(stream);
  check_in_step<true, 50>(stream);
  check_in_step<false, 96>(stream);
  check_in_step<false, 50>(stream);
}

[[kernel, launch_contract(domain = 1, block = {32})]]
void fill_rows(unsigned pitch, unsigned width, ox::slice<unsigned> out) {
  ox::require(width <= pitch);
  const unsigned row = ox::block::id_x() * 2;
  for (unsigned k = ox::thread::local_x(); k < width; k += 32)
    out[row * pitch + k] = k + 1;
}

TEST_CASE(an_index_that_wraps_into_range) {
  auto out = ox::buffer<unsigned>::zeroed(stream, 300);
  ox::launch<fill_rows>(stream, ox::grid_1d{2, 32}, 100, 100, ox::mut(out));
  check::each(out.to_host(stream), 300, [](std::size_t i) { return i / 100 == 1 ? 0 : i % 100 + 1; });
  ox::launch<fill_rows>(stream, ox::grid_1d{2, 32}, 1U << 31, 100, ox::mut(out));
  check::throws({"'out' overflowed"}, [&] { stream.sync(); });
}

// LLVM's vectoriser, left alone, reads on into the next row. `Mask` is 63, or 0 for masks that become
// constant only when the outer loop is unrolled.
template <int Mask>
[[kernel, launch_contract(domain = 1, block = {64})]]
void sum_rotated_rows(ox::slice<const unsigned char> in, ox::atomic_slice<unsigned> sums) {
  ox::shared<unsigned char, 16 * 64> rows;
  const int t = ox::thread::local_x();
  for (int row = 0; row < 16; ++row)
    rows[row * 64 + t] = in[row * 64 + t];
  ox::block::sync();
  if (t < 16)
    for (int width = 64; width >= (Mask ? 64 : 32); width /= 2) {
      unsigned sum = 0;
      for (int k = 0; k < 64; ++k)
        sum += rows[t * 64 + ((k + t) & (Mask ? Mask : width - 1))];
      sums[t].fetch_add(sum);
    }
}

template <int Mask> void check_rotated_rows(ox::stream &stream) {
  std::vector<unsigned char> host(std::size_t{16} * 64);
  for (std::size_t i = 0; i < host.size(); ++i)
    host[i] = static_cast<unsigned char>(i / 64);
  auto in = ox::buffer<unsigned char>::from_host(stream, host);
  auto sums = ox::buffer<unsigned>::zeroed(stream, 16);
  ox::launch<sum_rotated_rows<Mask>>(stream, ox::grid_1d{1, 64}, in, ox::mut(sums));
  check::each(sums.to_host(stream), 16, [](std::size_t row) { return row * (Mask ? 64 : 128); });
}

TEST_CASE(a_masked_index_stays_in_its_row) {
  check_rotated_rows<63>(stream);
  check_rotated_rows<0>(stream);
}

[[kernel, launch_contract(domain = 1, block = {32})]]
void add_small_floats(ox::half a, ox::bf16 b, ox::fp8_e4m3 c, ox::disjoint_slice<float> out) {
  ox::require(a * a > 1);
  ox::require(b + b < 8);
  ox::require(ox::fast::sqrt(c) < 3);
  if (auto element = out.get_mut(ox::thread::index_1d()))
    *element = float{a} + float{b} + float{c};
}

TEST_CASE(conditions_on_small_floats) {
  auto out = ox::buffer<float>::zeroed(stream, 1);
  const auto run = [&](float a, float b, float c) {
    ox::launch<add_small_floats>(stream, ox::cover(1), ox::half(a), ox::bf16(b), ox::fp8_e4m3(c),
                                 ox::mut(out));
  };
  run(2, 3, 4);
  check::equal(out.to_host(stream), std::vector<float>{9});
  check::throws({"a * a > 1"}, [&] { run(1, 3, 4); });
  check::throws({"b + b < 8"}, [&] { run(2, 4, 4); });
  check::throws({"sqrt(c) < 3"}, [&] { run(2, 3, 16); });
}

/// How a loop comes to wait for the thread that reads `in`.
enum class waits { in_block_vote, in_warp_vote, for_a_step, for_a_warp, for_a_block };

template <waits How>
[[kernel, launch_contract(domain = 1, block = {64})]]
void wait_for_others(ox::slice<const int> in, ox::atomic_slice<int> flags, ox::disjoint_slice<int> out) {
  const unsigned t = ox::thread::local_x();
  ox::shared<int, 1> cell;
  if (t == 0)
    cell[0] = 0;
  ox::block::sync();
  int rounds = 0;
  if constexpr (How == waits::in_block_vote) {
    for (int left = 3; ox::block::sum(left) > 0; ++rounds)
      left -= left > 0 ? in[t] : 0;
  } else if constexpr (How == waits::in_warp_vote) {
    for (int left = 3; ox::warp::count(left == 0) != 32; ++rounds)
      left -= left > 0 ? in[t] : 0;
  } else if constexpr (How == waits::for_a_step) {
    if (t == 0)
      cell[0] = in[63];
    ox::block::sync();
    for (int done = 0; done != 3; done += cell[0])
      ++rounds;
  } else if constexpr (How == waits::for_a_warp) {
    if (t == 0)
      cell.atomic(0).store(3 * in[63]);
    while (rounds == 0)
      rounds = cell.atomic(0).load();
  } else {
    // Each block waits for the one that started before it, as in a scan that looks back.
    if (t == 0) {
      const int ticket = flags[0].fetch_add(1);
      while (ticket > 0 && flags[ticket].load() == 0) {
      }
      flags[ticket + 1].store(in[ticket == 1 ? 63 : 0]);
    }
    rounds = 3;
  }
  *out.get_mut(ox::thread::index_1d()) = rounds;
}

template <waits How> void check_waiting(ox::stream &stream) {
  const auto run = [&](unsigned size) {
    auto flags = ox::buffer<int>::zeroed(stream, 5), out = ox::buffer<int>::zeroed(stream, 256);
    const auto in = ox::buffer<int>::from_host(stream, std::vector<int>(size, 1));
    ox::launch<wait_for_others<How>>(stream, ox::cover(256), in, ox::mut(flags), ox::mut(out));
    return out.to_host(stream);
  };
  check::throws({"index 63 is out of bounds for 'in'"}, [&] { run(63); });
  check::throws({"is out of bounds for 'in' of size 32"}, [&] { run(32); });
  check::equal(run(64), std::vector<int>(256, 3));
}

TEST_CASE(no_thread_waits_for_one_that_failed) {
  check_waiting<waits::in_block_vote>(stream);
  check_waiting<waits::in_warp_vote>(stream);
  check_waiting<waits::for_a_step>(stream);
  check_waiting<waits::for_a_warp>(stream);
  check_waiting<waits::for_a_block>(stream);
}

// NOLINTBEGIN(bugprone-macro-repeated-side-effects)
#define SEVEN(x) x x x x x x x

/// There are 2^49 ways to each of the two addresses.
[[kernel, launch_contract(domain = 1, block = {64})]]
void wander(ox::slice<const std::uint64_t> in, unsigned reach, ox::disjoint_slice<unsigned> out) {
  std::uint64_t bits = in[ox::thread::index_1d().get()];
  unsigned cells[100] = {}, left[2] = {}, right[2] = {};
  unsigned *at = cells + 50, *front = left, *back = right, *old = nullptr;
  SEVEN(SEVEN(bits /= 2; at = bits % 2 != 0 ? at + 1 : at - 1; old = front;
              front = (bits & 6) != 0 ? front : back; back = (bits & 6) != 0 ? back : old;))
  at[reach] = 1;
  front[1] = 1000;
  unsigned sum = left[1] + 2 * right[1];
  for (unsigned i = 0; i < 100; ++i)
    sum += i * cells[i];
  *out.get_mut(ox::thread::index_1d()) = sum;
}
// NOLINTEND(bugprone-macro-repeated-side-effects)

TEST_CASE(a_long_chain_of_choices_keeps_its_address_and_its_check) {
  std::vector<std::uint64_t> bits(64);
  for (std::uint64_t &each : bits)
    each = check::random_bits();
  auto out = ox::buffer<unsigned>::zeroed(stream, 64);
  const auto run = [&](unsigned reach) {
    ox::launch<wander>(stream, ox::cover(64), ox::buffer<std::uint64_t>::from_host(stream, bits), reach,
                       ox::mut(out));
    return out.to_host(stream);
  };
  check::each(run(0), 64, [&](std::size_t i) {
    unsigned place = 50, side = 0;
    for (unsigned step = 1; step <= 49; ++step) {
      place += (bits[i] >> step) % 2 != 0 ? 1 : -1;
      side ^= (bits[i] >> step & 6) == 0 ? 1 : 0;
    }
    return place + 1000 * (1 + side);
  });
  check::throws({"out of bounds"}, [&] { run(100); });
}

constexpr unsigned primes[] = {2, 3, 5, 7};

[[kernel, launch_contract(domain = 1, block = {64})]] void table_or_own(ox::disjoint_slice<unsigned> out) {
  const auto i = ox::thread::index_1d();
  const auto n = static_cast<unsigned>(i.get());
  unsigned own[] = {n, n + 1, n + 2, n + 3};
  own[n / 16 % 4] = 1000;
  const unsigned *fixed = n % 2 != 0 ? primes + 1 : primes + 2, *moving = primes + n % 2;
  *out.get_mut(i) =
      ((n & 2) != 0 ? fixed : own)[n / 8 % 2] * *fixed + ((n & 4) != 0 ? moving : own)[n / 8 % 2];
}

TEST_CASE(a_choice_between_a_table_and_a_local_array) {
  auto out = ox::buffer<unsigned>::zeroed(stream, 64);
  ox::launch<table_or_own>(stream, ox::cover(64), ox::mut(out));
  check::each(out.to_host(stream), 64, [](std::size_t n) {
    const std::size_t k = n / 8 % 2, own = k == n / 16 ? 1000 : n + k, first = 2 - n % 2;
    return ((n & 2) != 0 ? primes[first + k] : own) * primes[first] +
           ((n & 4) != 0 ? primes[n % 2 + k] : own);
  });
}

[[kernel, launch_contract(domain = 1, block = {64})]]
void leapfrog(ox::slice<const std::uint64_t> in, ox::disjoint_slice<unsigned> out) {
  const std::uint64_t bits = in[ox::thread::index_1d().get()];
  unsigned left[100] = {}, right[100] = {};
  unsigned *front = left, *back = right;
  for (int step = 0; step < 40; ++step) {
    unsigned *const near = front + 1, *const far = back + 2;
    const bool stays = (bits >> step) % 2 != 0;
    front = stays ? near : far;
    back = stays ? far : near;
  }
  *front = 1;
  unsigned sum = 0;
  for (unsigned i = 0; i < 100; ++i)
    sum += i * left[i] + (100 + i) * right[i];
  *out.get_mut(ox::thread::index_1d()) = sum;
}

TEST_CASE(a_loop_of_choices_is_not_made_a_chain) {
  std::vector<std::uint64_t> bits(64);
  std::ranges::generate(bits, check::random_bits);
  auto out = ox::buffer<unsigned>::zeroed(stream, 64);
  ox::launch<leapfrog>(stream, ox::cover(64), ox::buffer<std::uint64_t>::from_host(stream, bits),
                       ox::mut(out));
  check::each(out.to_host(stream), 64, [&](std::size_t i) {
    std::pair<unsigned, unsigned> at(0, 100);
    for (int step = 0; step < 40; ++step)
      at = (bits[i] >> step) % 2 != 0 ? std::pair(at.first + 1, at.second + 2)
                                      : std::pair(at.second + 2, at.first + 1);
    return at.first;
  });
}
