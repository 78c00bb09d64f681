/// \file
/// Work that another library submits to our streams.
#pragma once // IWYU pragma: private, include <ox/host.hpp>

#include <ox/detail/call.hpp>

namespace ox {

namespace detail {
void interop(const stream &on, const kernel_call &call);
} // namespace detail

/// Calls `submit` with the address of each buffer, which is a pointer to const unless it is in `ox::mut`,
/// and with the stream's CUDA context current. What `submit` puts on `on.native()` is then ordered, and
/// keeps the buffers alive, as a launch does. On the CPU the stream is idle, and `submit` does the work.
template <class Submit, class... Buffers>
void interop(const stream &on, Submit &&submit, const Buffers &...buffers) {
  const auto call = [&] {
    submit(__builtin_bit_cast(typename detail::argument<Buffers>::pointer,
                              detail::internals::state(buffers).shape.address)...);
  };
  const detail::binding bindings[] = {detail::argument<Buffers>::bind(buffers)..., {}};
  detail::interop(on, {detail::callback(&call), bindings, sizeof...(Buffers)});
}

} // namespace ox
