// Streams, events, memory, graphs, and the life of the process.
// BACKEND: cpu cuda vulkan webgpu
#include "check.hpp"
#include <array>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using std::size_t;
using ints = ox::buffer<int>;

[[kernel, launch_contract(domain = 1, block = {128})]]
void add(int extra, ox::slice<const int> in, ox::disjoint_slice<int> total) {
  const auto me = ox::thread::index_1d();
  if (auto mine = total.get_mut(me))
    *mine += in[me.get()] + extra;
}

/// Slow enough that work which fails to wait for it comes too early.
[[kernel, launch_contract(domain = 1, block = {32})]]
void fill_slowly(int value, ox::disjoint_slice<int> out) {
  if (auto mine = out.get_mut(ox::thread::index_1d())) {
    auto state = static_cast<unsigned>(*mine) | 1U;
    for (int step = 0; step < 300000; ++step)
      state = (state * state * state) | 1U;
    *mine = state == 2 * (state >> 1) + 1 && state != 0x12345679 ? value : 0;
  }
}

static void expect_all(const std::vector<int> &got, size_t size, int value,
                       check::location where = check::location::current()) {
  check::equal(got, std::vector<int>(size, value), where);
}

// Made before main and destroyed after it.
static const ox::context early_context;
static const ints early_result = [] {
  const auto stream = early_context.default_stream();
  auto total = ints::zeroed(stream, 10);
  ox::launch<add>(stream, ox::cover(10), 1, ints::from_host(stream, std::vector<int>(10, 2)), ox::mut(total));
  return total;
}();

TEST_CASE(a_launch_works_before_main) { expect_all(early_result.to_host(stream), 10, 3); }

TEST_CASE(streams_that_share_a_buffer_are_ordered) {
  auto total = ints::zeroed(stream, 32);
  const auto reader = context.new_stream();
  for (int round = 1; round <= 4; ++round) {
    const auto writer = context.new_stream();
    auto in = ints::zeroed(stream, 32);
    ox::launch<fill_slowly>(writer, ox::cover(32), round, ox::mut(in));
    ox::launch<add>(reader, ox::cover(32), 0, in, ox::mut(total));
    in.set_zero(stream);
  }
  expect_all(total.to_host(stream), 32, 10);
}

TEST_CASE(events_time_work) {
  auto data = ints::zeroed(stream, 32);
  const ox::event start = stream.record();
  ox::launch<fill_slowly>(stream, ox::cover(32), 1, ox::mut(data));
  const ox::event middle = stream.record();
  const auto other = context.new_stream();
  other.wait(middle);
  const double whole = other.record().milliseconds_since(start);
  CHECK(middle.done());
  CHECK(middle.milliseconds_since(start) > 0 && middle.milliseconds_since(start) <= whole);
}

TEST_CASE(pinned_memory_feeds_a_pipeline) {
  constexpr size_t part = 1 << 14, parts = 12, size = part * parts;
  const auto host = check::random<int>(size);
  ox::pinned_buffer<int> staging(context, size), tens(context, part);
  std::copy(host.begin(), host.end(), staging.host().begin());
  std::fill_n(tens.host().begin(), part, 10);
  auto data = ints::uninitialized(stream, size);
  const ox::stream lanes[] = {context.new_stream(), context.new_stream(), context.new_stream()};
  for (size_t first = 0; first < size; first += part) {
    const ox::stream &lane = lanes[first / part % 3];
    ox::copy(lane, staging.sub(first, part), ox::mut(data.sub(first, part)));
    ox::launch<add>(lane, ox::cover(part), 1, tens, ox::mut(data.sub(first, part)));
    ox::copy(lane, data.sub(first, part), ox::mut(staging.sub(first, part)));
  }
  const auto result = staging.host();
  check::each(std::vector(result.begin(), result.end()), size, [&](size_t i) { return host[i] + 11; });
}

TEST_CASE(any_thread_may_launch) {
  const auto ones = ints::from_host(stream, std::vector<int>(300, 1));
  auto total = ints::zeroed(stream, 300);
  const auto ready = ox::prepare<add>(context, ox::cover(300));
  std::thread threads[4];
  for (std::thread &thread : threads)
    thread = std::thread([&] {
      const auto own = context.new_stream();
      for (int round = 0; round < 50; ++round)
        ready.launch(round % 2 ? own : stream, 0, ones, ox::mut(total));
    });
  for (std::thread &thread : threads)
    thread.join();
  expect_all(total.to_host(stream), 300, 200);
}

TEST_CASE(a_failure_reaches_the_stream_that_reads_the_result) {
  auto total = ints::zeroed(stream, 4);
  const auto few = ints::zeroed(stream, 3);
  const auto other = context.new_stream();
  for (int round = 0; round < 2; ++round) {
    ox::launch<add>(other, ox::cover(4), 1, few, ox::mut(total));
    check::throws({"'add'", "streams.cpp:", "index 3", "size 3"}, [&] { (void)total.to_host(stream); });
  }
  ox::launch<add>(context.new_stream(), ox::cover(4), 1, few, ox::mut(total));
  check::throws({"index 3"}, [&] { context.sync(); });
  expect_all(total.sub(0, 3).to_host(other), 3, 3);
}

TEST_CASE(the_context_survives_running_out_of_memory) {
  check::throws({"out of memory", "bytes free"},
                [&] { (void)ints::zeroed(stream, context.device().memory / 2); });
  expect_all(ints::zeroed(stream, 1 << 20).to_host(stream), 1 << 20, 0);
  context.trim();
  CHECK(context.free_memory() > 0 && context.free_memory() <= context.device().memory);
}

TEST_CASE(a_graph_replays_and_takes_new_arguments) {
  auto total = ints::zeroed(stream, 200);
  ox::pinned_buffer<int> result(context, 200);
  auto work = ox::graph::capture(stream, [&] {
    const auto zeros = ints::zeroed(stream, 200);
    ox::launch<add>(stream, ox::cover(200), 1, zeros, ox::mut(total));
    ox::launch<add>(stream, ox::cover(200), 10, zeros, ox::mut(total));
    ox::copy(stream, total, ox::mut(result));
  });
  work.replay(stream);
  work.replay(context.new_stream());
  work.update<add>(1, 100, ints::from_host(stream, std::vector<int>(200, 1000)), ox::mut(total));
  const auto first_half = total.sub(0, total.size() / 2);
  check::throws({"overlap"}, [&] { work.update<add>(0, 1, first_half, ox::mut(total.sub(99, 9))); });
  work.replay(stream);
  check::equal(result.host()[199], 1123);

  work.update<add>(0, 1, ints::zeroed(stream, 199), ox::mut(total));
  for (int round = 0; round < 2; ++round) {
    work.replay(stream);
    check::throws({"'add'", "index 199"}, [&] { stream.sync(); });
  }
  check::throws({"captured"}, [&] { (void)ox::graph::capture(stream, [&] { stream.sync(); }); });
}

TEST_CASE(memory_can_be_borrowed) {
  ox::pinned_buffer<int> owner(context, 32);
  int *const raw = owner.host().data();
  {
    auto lent = ints::borrow(context, raw, 32);
    ox::launch<fill_slowly>(stream, ox::cover(32), 7, ox::mut(lent));
  }
  check::equal(raw[31], 7);
}

template <class Target>
concept can_be_filled = requires(ints from, ox::stream on) { from.copy_to_host(on, std::declval<Target>()); };
static_assert(can_be_filled<std::vector<int> &> && !can_be_filled<const std::vector<int> &> &&
              !can_be_filled<std::vector<int>> && !can_be_filled<std::vector<long> &>);

TEST_CASE(copies_take_what_a_span_takes) {
  const std::vector<int> want = {1, 2, 3};
  const int plain[] = {1, 2, 3};
  for (const ints &each :
       {ints::from_host(stream, want), ints::from_host(stream, std::vector(want)),
        ints::from_host(stream, plain), ints::from_host(stream, std::array{1, 2, 3}),
        ints::from_host(stream, std::span(want)), ints::from_host(stream, {want.data(), 3}),
        ints::from_host(stream, {want.begin(), want.end()})}) {
    std::vector<int> got(3);
    each.copy_to_host(stream, got);
    check::equal(got, want);
  }
}

TEST_CASE(use_after_fork_is_an_error) {
  if (fork() == 0) {
    const ox::error_trap trap;
    stream.sync();
    _exit(trap.caught() && std::string_view(trap.caught()->what()).find("fork") != std::string_view::npos
              ? 0
              : 1);
  }
  int status = -1;
  wait(&status);
  check::equal(status, 0);
}
