#include "launch/arguments.hpp"
#include "launch/plan.hpp"
#include "report.hpp"
#include <algorithm>
#include <cstring>
#include <ox/graph.hpp>

namespace ox {

using namespace detail;

namespace {

struct graph_state : counted {
  explicit graph_state(device_state &in) : device(&in), log{in.backend->make_mailbox(), {}, {}} {}

  /// One use for the reads and one for the writes of each allocation, so that ordering a replay costs no
  /// more for a thousand kernels than for one.
  void summarize() {
    std::unordered_map<const counted *, std::size_t> positions[2];
    uses = {{&*itself, {0, 1, true}}};
    for (const capture_log::step &step : log.steps)
      for (const auto &[memory, bytes] : step.uses) {
        const auto [at, is_new] = positions[bytes.writes ? 1 : 0].try_emplace(memory.get(), uses.size());
        if (is_new)
          uses.push_back({&*memory, bytes});
        else
          uses[at->second].bytes.include(bytes);
      }
  }

  const ref<device_state> device;
  /// Replays share a mailbox, so each counts as a write of this and comes after the one before.
  const ref<tracked> itself = make_ref<tracked>();

  std::mutex mutex;
  capture_log log;
  std::vector<capture_log::step *> launches;
  std::vector<use> uses; ///< Empty when it is out of date.
  std::unique_ptr<recording> work;
};

/// Each file has its own copy of a kernel that is a template or inline.
bool is_copy(const abi::kernel &a, const abi::kernel &b) {
  return &a == &b || (std::strcmp(a.name, b.name) == 0 && std::strcmp(a.symbol, b.symbol) == 0 &&
                      std::memcmp(&a.contract, &b.contract, sizeof a.contract) == 0);
}

grid_request request_for(const capture_log::step &launch) {
  const auto &[blocks, threads, shared] = launch.grid;
  grid_request request =
      grid_3d{{blocks[0], blocks[1], blocks[2]}, {threads[0], threads[1], threads[2]}, shared};
  if (const u32 rank = launch.code->kernel.contract.domain; rank != 0)
    request.rank = rank;
  return request;
}

graph_state &graph_of(const handle &graph) { return unwrap<graph_state>(graph, "graph"); }

} // namespace

handle detail::capture(const stream &on, callback work) {
  return api([&]() -> handle {
    // `work` might drop the caller's last handle.
    const ref stream(&state_of(on));
    timeline &source = *stream->work;
    auto result = make_ref<graph_state>(*stream->device);
    source.begin_capture(result->log);
    try {
      work();
    } catch (...) {
      quietly([&] { source.end_capture(); });
      throw;
    }
    result->work = source.end_capture();
    for (capture_log::step &step : result->log.steps)
      if (step.code)
        result->launches.push_back(&step);
    return result;
  });
}

void detail::update(const handle &graph, u64 launch, const kernel_call &call) {
  api([&] {
    graph_state &state = graph_of(graph);
    arguments given(call);
    if (launch >= state.launches.size())
      raise(errc::invalid_argument, "cannot update launch ", launch, " of a graph that has ",
            state.launches.size());
    capture_log::step &step = *state.launches[launch];
    if (!is_copy(given.kernel(), step.code->kernel))
      raise(errc::invalid_argument, "launch ", launch, " of the graph is of kernel '", step.code->kernel.name,
            "', not of '", given.kernel().name, "'");
    function *code = step.code;
    if (&code->kernel != &given.kernel())
      code = make_plan(*state.device, given.kernel(), request_for(step), false).code;
    given.complete(*state.device, step.grid);
    std::vector<capture_log::held_use> uses = capture_log::hold(given.uses());

    const std::scoped_lock lock(state.mutex);
    state.work->update(launch, {*code, step.grid, given.block(), *state.log.failures});
    step.uses.swap(uses);
    state.uses.clear();
  });
}

void graph::replay(const stream &on) const {
  api([&] {
    graph_state &state = graph_of(state_);
    const stream_state &target = state_of(on);
    if (state.device.get() != target.device.get())
      raise(errc::invalid_argument, "a graph of ", describe(state.device->info()),
            " cannot run on a stream of ", describe(target.device->info()));
    const std::scoped_lock lock(state.mutex);
    if (state.uses.empty())
      state.summarize();
    target.work->begin_now(state.uses, "a replay").replay(*state.work, state.log.failures);
  });
}

std::size_t graph::launch_count() const {
  return api([&] { return graph_of(state_).launches.size(); });
}

} // namespace ox
