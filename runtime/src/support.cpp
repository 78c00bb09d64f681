#include "support.hpp"
#include "platform.hpp"
#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace ox {

namespace {
constinit thread_local error_trap *innermost_trap = nullptr;
constinit std::atomic<bool> forked = false;
} // namespace

error_trap::error_trap() noexcept : outer_(std::exchange(innermost_trap, this)) {}

error_trap::~error_trap() {
  clear();
  innermost_trap = outer_;
}

void error_trap::clear() noexcept { delete std::exchange(state_, nullptr); }

namespace detail {

bool is_trapping() { return innermost_trap != nullptr; }

bool trap(const error &failure) {
  if (!innermost_trap)
    return false;
  error *&first = internals::state(*innermost_trap);
  if (!first)
    first = new error(failure);
  return true;
}

void stop(const std::string &message) {
  std::fprintf(stderr, "ox: %s\n", message.c_str());
  std::abort();
}

[[gnu::hot]] bool is_forked() { return forked.load(std::memory_order_relaxed); }

void start_runtime() {
  static std::once_flag once;
  std::call_once(once, [] {
    platform::in_forked_child([] { forked = true; });
    // Devices stay open, and the CPU's has threads that run this code.
    platform::stay_loaded();
  });
}

void handle::retain(counted *object) noexcept { object->references_.fetch_add(1, std::memory_order_relaxed); }

void handle::release(counted *object) noexcept {
  // A forked child must not free what belongs to its parent, nor wait for threads that it does not have.
  if (object->references_.fetch_sub(1, std::memory_order_acq_rel) == 1 && !is_forked())
    delete object;
}

const void *identity(void **slot) {
  const std::atomic_ref<void *> shared(*slot);
  void *key = shared.load(std::memory_order_acquire);
  if (key)
    return key;
  auto *fresh = new char;
  if (shared.compare_exchange_strong(key, fresh))
    return fresh;
  delete fresh;
  return key;
}

} // namespace detail
} // namespace ox
