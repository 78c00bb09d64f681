/// \file
/// Queues of work, and points in them.
#pragma once // IWYU pragma: private, include <ox/host.hpp>

#include <ox/detail/handle.hpp>

namespace ox {

/// A point in a stream, from `stream::record`. Copies stand for the same point.
class event {
public:
  /// Waits for the work before this point, and throws if a kernel in it failed.
  void sync() const;
  [[nodiscard]] bool done() const;
  /// Waits for both events, which must be of one device, and returns the device's time between them.
  [[nodiscard]] double milliseconds_since(const event &start) const;

private:
  friend detail::internals;
  detail::handle state_;
};

/// Work that runs in order, from `context`. Copies stand for the same stream, and any thread may use one.
/// Work on two streams is also ordered if it touches the same elements and either writes them.
class stream {
public:
  /// Waits for all work so far. Throws the first failure of a kernel in it, or in what it waited for.
  void sync() const;
  /// Whether all work so far has ended.
  [[nodiscard]] bool done() const;

  [[nodiscard]] event record() const;
  /// Later work waits for `point`. The host does not.
  void wait(const event &point) const;

  /// The `CUstream`, which is also a `cudaStream_t`; null on other back ends. See `ox::interop`.
  [[nodiscard]] void *native() const;

private:
  friend detail::internals;
  detail::handle state_;
};

} // namespace ox
