// From the call of a kernel's stub to a parameter block that is safe to run.
#pragma once

#include "descriptor.hpp"
#include "memory.hpp"
#include <array>
#include <span>

namespace ox::detail {

/// Calls a stub only to learn its descriptor.
const abi::kernel &descriptor_of(callback stub);

/// Lives on the stack for one launch. Its arrays are left uninitialised, since that would cost more than
/// all the checks.
class arguments {
public:
  /// `tensors` is as for `launch_tiles`, which alone gives it.
  explicit arguments(const kernel_call &call, const strided *const *tensors = nullptr);

  /// Fills in constants and globals, and makes every check that depends on an argument.
  void complete(device_state &in, const abi::geometry &grid);

  [[nodiscard]] const abi::kernel &kernel() const { return *kernel_; }
  [[nodiscard]] void *block() { return block_.data(); }
  [[nodiscard]] std::span<const use> uses() const { return {uses_, view_count_}; }

private:
  struct bound_view {
    const abi::parameter *parameter;
    const layout *shape;
  };
  static constexpr std::size_t usual_views = 32;

  const window &argument_for(u32 position) const;
  void track(const abi::parameter &parameter, const window &view, const byte_range &bytes,
             const device_state &in);
  template <bool OneRow>
  void bind(const abi::parameter &parameter, const window &view, const device_state &in);
  void bind_tensor_map(const abi::parameter &parameter, const window &view, const device_state &in);
  [[nodiscard]] lattice elements_of(const bound_view &view) const;
  void check_overlaps() const;
  void check_loans() const;
  [[noreturn]] void explain_precondition(const abi::geometry &grid) const;
  [[nodiscard]] std::string list_values() const;

  alignas(abi::parameter_alignment) std::array<std::byte, round_up(abi::max_parameter_bytes, 128)> block_;
  const kernel_call &call_;
  const strided *const *tensors_;
  const abi::kernel *kernel_;

  std::array<use, usual_views> usual_uses_;
  std::array<bound_view, usual_views> usual_bound_;
  std::vector<use> many_uses_;
  std::vector<bound_view> many_bound_;
  use *uses_ = usual_uses_.data();
  bound_view *bound_ = usual_bound_.data();
  std::size_t view_count_ = 0;
};

} // namespace ox::detail
