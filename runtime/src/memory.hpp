// The memory behind buffers.
#pragma once

#include "device_state.hpp"
#include "layout.hpp"

namespace ox::detail {

class allocation : public tracked {
public:
  enum class kind : std::uint8_t { pooled, global, pinned, borrowed };

  allocation(device_state &in, kind of)
      : home(in), origin(of), keep_alive_(of == kind::global ? nullptr : &in) {
    is_borrowed = of == kind::borrowed;
  }
  ~allocation() override;

  /// Whether kernels on `other` can use it.
  [[nodiscard]] bool is_visible_to(const device_state &other) const {
    return &home == &other || (origin == kind::pinned && home.info().backend == other.info().backend);
  }

  device_state &home;
  const kind origin;
  byte_range whole = {0, 0, true};
  /// What `lend_tensor` has lent. The flag spares a launch the lock that guards the list.
  std::vector<const lattice *> loans;
  std::atomic<bool> has_loans = false;

private:
  void release_in_order();
  void await_uses();

  /// Empty for a global, which its device owns.
  const ref<device_state> keep_alive_;
};

inline allocation &memory_of(const window &view) { return unwrap<allocation>(view.memory, "buffer"); }

inline byte_range bytes_of(const layout &view, bool writes) {
  return {view.address, view.address + span_bytes(view), writes};
}

inline use use_of(const window &view, bool writes) {
  return {&memory_of(view), bytes_of(view.shape, writes)};
}

/// As `use_of`, for work that needs the memory to be on the stream's device.
use local_use(const stream_state &on, const window &view, bool writes);

/// Nothing if the memory is not to be had without waiting.
std::optional<window> try_allocate(const stream_state &on, u64 count, u64 element_size);
window allocate_global(device_state &in, u64 count, u64 element_size);

} // namespace ox::detail
