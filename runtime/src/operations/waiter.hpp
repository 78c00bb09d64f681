// Waits for any number of things with one thread.
#pragma once

#include <functional>

namespace ox::detail {

struct wait {
  /// Asked now and then. It must be quick, and must not throw.
  std::function<bool()> is_due;
  /// Runs in a thread that nobody else needs, so it may take as long as it likes. Returns false to wait
  /// again.
  std::function<bool()> go_on;
};

/// Throws if it needs a thread and the system has none.
void await_in_background(wait added);

} // namespace ox::detail
