#include "launch/arguments.hpp"
#include "launch/plan.hpp"
#include "report.hpp"
#include <ox/interop.hpp>

namespace ox::detail {

namespace {

struct prepared_state : counted {
  prepared_state(device_state &in, const grid_request &grid) : device(&in), request(grid) {}

  const ref<device_state> device;
  const grid_request request;
  plan checked; ///< Empty for OX_DEDUCE.
};

prepared_state &prepared_of(const handle &prepared) {
  return unwrap<prepared_state>(prepared, "prepared kernel");
}

[[gnu::always_inline]] inline void submit(const stream_state &on, const plan &what, arguments &given) {
  if (volume(what.grid.blocks) == 0)
    return;
  given.complete(*on.device, what.grid);
  on.work->begin(given.uses()).launch(*what.code, what.grid, given.block());
}

} // namespace

handle prepare(const context &in, const grid_request &grid, const callback *stub) {
  return api([&]() -> handle {
    auto result = make_ref<prepared_state>(state_of(in), grid);
    if (stub)
      result->checked = make_plan(*result->device, descriptor_of(*stub), grid, true);
    return result;
  });
}

kernel_info describe(const handle &prepared) {
  return api([&] {
    const prepared_state &state = prepared_of(prepared);
    const auto &[code, grid] = state.checked;
    kernel_info info = code->resources;
    info.grid = {{grid.blocks[0], grid.blocks[1], grid.blocks[2]},
                 {grid.threads[0], grid.threads[1], grid.threads[2]},
                 grid.dynamic_shared};
    info.blocks_per_multiprocessor = code->blocks_per_multiprocessor(grid);
    const u64 threads = info.blocks_per_multiprocessor * round_up(volume(grid.threads), abi::warp_size);
    info.occupancy = static_cast<double>(threads) / state.device->info().threads_per_multiprocessor;
    return info;
  });
}

[[gnu::hot]] void launch(const stream &on, const handle &prepared, const kernel_call &call) {
  api([&] {
    const stream_state &target = state_of(on);
    const prepared_state &state = prepared_of(prepared);
    arguments given(call);
    if (state.device.get() != target.device.get())
      refuse(given.kernel(), "it was prepared for ", describe(state.device->info()),
             ", but the stream is on ", describe(target.device->info()));
    if (state.checked.code && &state.checked.code->kernel == &given.kernel())
      submit(target, state.checked, given);
    else
      submit(target, make_plan(*target.device, given.kernel(), state.request, true), given);
  });
}

void launch(const stream &on, const grid_request &grid, const kernel_call &call, bool needs_contract) {
  api([&] {
    const stream_state &target = state_of(on);
    arguments given(call);
    submit(target, make_plan(*target.device, given.kernel(), grid, needs_contract), given);
  });
}

void interop(const stream &on, const kernel_call &call) {
  api([&] {
    const stream_state &target = state_of(on);
    std::vector<use> uses;
    for (const binding &given : std::span(call.arguments, call.count))
      uses.push_back(local_use(target, *given.view, given.writable));
    target.work->lend(uses, call.stub);
  });
}

} // namespace ox::detail
