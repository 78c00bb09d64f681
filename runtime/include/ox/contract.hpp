/// \file
/// What a kernel asks of its launches: `[[launch_contract(...)]]` and `ox::require`.
#pragma once // IWYU pragma: private, include <ox/device.hpp>

#include <ox/detail/compiler.hpp>
#include <type_traits>

namespace ox {

/// A condition on the kernel's arguments and grid. Every launch evaluates it on the host and is refused
/// if it is false, so the compiler may rely on it.
inline void require(bool condition) { detail::__ox_require(condition); }

namespace detail {

/// Wider than the descriptor's fields, so that the compiler can report a value that does not fit.
struct contract_value {
  long long count = 0;
  long long values[3] = {};

  constexpr contract_value() = default;
  template <class... T>
    requires(sizeof...(T) <= 3 && ((std::is_integral_v<T> || std::is_enum_v<T>) && ...))
  constexpr contract_value(T... given) : count(sizeof...(T)), values{static_cast<long long>(given)...} {}
};

struct contract_keys {
  contract_value keys[7];
};

} // namespace detail
} // namespace ox

/// `[[launch_contract(key = value, ...)]]`, with these keys:
///   domain = 1, 2 or 3            the rank of the grid
///   block = {x, y, z}             the exact shape of a block
///   dynamic_shared = bytes        the least dynamic shared memory
///   min_compute_capability = 90   or {9, 0}
///   coordinates = 32              all extents fit in 32 bits, which makes checks cheaper
///   cluster = {x, y, z}           blocks in a cluster
///   cooperative = true            all blocks are resident at once
/// The keys are variables of a lambda, so that they do not become global names. The compiler reads them
/// in this order.
#define launch_contract(...)                                                                                 \
  launch_contract([] {                                                                                       \
    ::ox::detail::contract_value domain, block, dynamic_shared, min_compute_capability, coordinates,         \
        cluster, cooperative;                                                                                \
    (void)(__VA_ARGS__);                                                                                     \
    return ::ox::detail::contract_keys{                                                                      \
        {domain, block, dynamic_shared, min_compute_capability, coordinates, cluster, cooperative}};         \
  }())
