/// \file
/// Running kernels. `K` is a kernel, or `OX_DEDUCE` of one. An argument for a view is a buffer or a
/// `buffer_view`, inside `ox::mut` if the kernel writes it. A launch that breaks a rule throws and does not
/// run; one with no blocks does nothing. The failure of a running kernel is thrown by the next sync.
#pragma once // IWYU pragma: private, include <ox/host.hpp>

#include <ox/detail/call.hpp>

/// A kernel template or overload set, chosen by the arguments of the launch as in an ordinary call.
#define OX_DEDUCE(...) [](const auto &...ox_arguments) { (__VA_ARGS__)(ox_arguments...); }

namespace ox {

/// What a prepared kernel takes from its device. The CPU has no figures for registers and local memory.
struct kernel_info {
  grid_3d grid;                  ///< As it will be launched.
  unsigned registers = 0;        ///< For each thread.
  std::size_t local_memory = 0;  ///< Bytes for each thread.
  std::size_t static_shared = 0; ///< Bytes for each block.
  unsigned max_threads = 0;      ///< In a block.
  unsigned blocks_per_multiprocessor = 0;
  double occupancy = 0; ///< The share of a multiprocessor's threads that those blocks fill.
};

namespace detail {

/// Without a stub, the kernel is not known until the launch.
handle prepare(const context &in, const grid_request &grid, const callback *stub);
kernel_info describe(const handle &prepared);
void launch(const stream &on, const handle &prepared, const kernel_call &call);
void launch(const stream &on, const grid_request &grid, const kernel_call &call, bool needs_contract);

} // namespace detail

/// A kernel that is loaded on a device, with a grid that has been checked. From `ox::prepare`.
template <auto K> class prepared {
public:
  /// Checks the arguments and submits the kernel. With one stream this neither allocates nor waits.
  template <class... Arguments> void launch(const stream &on, const Arguments &...arguments) const {
    detail::with_call<K>([&](const detail::kernel_call &call) { detail::launch(on, state_, call); },
                         arguments...);
  }

  [[nodiscard]] kernel_info info() const
    requires detail::known_kernel<K>
  {
    return detail::describe(state_);
  }

private:
  friend detail::internals;
  detail::handle state_;
};

/// Loads a kernel, and checks `grid` against its contract and the device's limits. With `OX_DEDUCE` the
/// kernel is not known yet, so each launch does that.
template <auto K> [[nodiscard]] prepared<K> prepare(const context &in, const detail::grid_request &grid) {
  if constexpr (detail::known_kernel<K>) {
    const auto call = [] { detail::call_with_zeros(K); };
    const detail::callback stub(&call);
    return detail::internals::make<prepared<K>>(detail::prepare(in, grid, &stub));
  } else {
    return detail::internals::make<prepared<K>>(detail::prepare(in, grid, nullptr));
  }
}

/// `prepare` and `prepared::launch` in one step.
template <auto K, class... Arguments>
void launch(const stream &on, const detail::grid_request &grid, const Arguments &...arguments) {
  detail::with_call<K>([&](const detail::kernel_call &call) { detail::launch(on, grid, call, true); },
                       arguments...);
}

/// Also launches a kernel with no contract, so it needs `[[unsafe]]`: the caller answers for the grid being
/// one that the kernel was written for. All other checks are made.
template <auto K, class... Arguments>
void launch_unchecked(const stream &on, const detail::grid_request &grid, const Arguments &...arguments) {
  detail::with_call<K>([&](const detail::kernel_call &call) { detail::launch(on, grid, call, false); },
                       arguments...);
}

} // namespace ox
