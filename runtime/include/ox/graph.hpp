/// \file
/// Work that is recorded once and submitted many times.
#pragma once // IWYU pragma: private, include <ox/host.hpp>

#include <ox/detail/call.hpp>

namespace ox {

namespace detail {
handle capture(const stream &on, callback work);
void update(const handle &graph, u64 launch, const kernel_call &call);
} // namespace detail

/// Keeps alive the buffers that its work uses. Copies stand for the same graph.
class graph {
public:
  /// Calls `work()`. What it submits to `on` is checked and recorded, and does not run. It may not wait for
  /// that stream, or use events on it.
  template <class Work> [[nodiscard]] static graph capture(const stream &on, Work &&work) {
    const auto call = [&] { work(); };
    return detail::internals::make<graph>(detail::capture(on, detail::callback(&call)));
  }

  /// Submits the work to any stream of the same device.
  void replay(const stream &on) const;

  /// How many kernel launches were recorded.
  [[nodiscard]] std::size_t launch_count() const;
  /// Gives new arguments, and the present values of its constants, to the launch with that number, which
  /// must be of `K`. They are checked as for a launch, and later replays use them.
  template <auto K, class... Arguments> void update(std::size_t launch, const Arguments &...arguments) {
    detail::with_call<K>([&](const detail::kernel_call &call) { detail::update(state_, launch, call); },
                         arguments...);
  }

private:
  friend detail::internals;
  detail::handle state_;
};

} // namespace ox
