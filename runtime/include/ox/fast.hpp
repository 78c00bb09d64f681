/// \file
/// The GPU's approximations, each one or two instructions. There subnormal arguments and results count as
/// zero, but for `tanh`. The CPU and the host compute the exact functions instead, so results differ.
#pragma once // IWYU pragma: private, include <ox/device.hpp>

#include <ox/detail/instructions.hpp>

namespace ox::fast {

/// Within 2 units in the last place. For `divide`, `|b|` must be below 2^126.
inline float exp2(float x) { return detail::on_gpu() ? detail::instruction::exp2(x) : __builtin_exp2f(x); }
inline float sqrt(float x) { return detail::on_gpu() ? detail::instruction::sqrt(x) : __builtin_sqrtf(x); }
inline float rsqrt(float x) {
  return detail::on_gpu() ? detail::instruction::rsqrt(x) : 1 / __builtin_sqrtf(x);
}
inline float reciprocal(float x) { return detail::on_gpu() ? detail::instruction::reciprocal(x) : 1 / x; }
inline float divide(float a, float b) { return detail::on_gpu() ? detail::instruction::divide(a, b) : a / b; }

/// The error grows with the argument: about 2 + 1.2 |x| and 2 + 3 |x| units in the last place.
inline float exp(float x) { return detail::on_gpu() ? exp2(x * 1.442695041F) : __builtin_expf(x); }
inline float exp10(float x) { return detail::on_gpu() ? exp2(x * 3.321928095F) : __builtin_powf(10, x); }

/// Within 2^-21 from 0.5 to 2, and 3 units in the last place elsewhere.
inline float log2(float x) { return detail::on_gpu() ? detail::instruction::log2(x) : __builtin_log2f(x); }
inline float log(float x) { return detail::on_gpu() ? log2(x) * 0.693147181F : __builtin_logf(x); }
inline float log10(float x) { return detail::on_gpu() ? log2(x) * 0.301029996F : __builtin_log10f(x); }

/// `exp2(y * log2(x))` on every back end, so `x` must be positive.
inline float pow(float x, float y) { return exp2(y * log2(x)); }

/// Within 2^-20 from -pi to pi, and worse further out.
inline float sin(float x) { return detail::on_gpu() ? detail::instruction::sin(x) : __builtin_sinf(x); }
inline float cos(float x) { return detail::on_gpu() ? detail::instruction::cos(x) : __builtin_cosf(x); }
inline float tan(float x) { return detail::on_gpu() ? divide(sin(x), cos(x)) : __builtin_tanf(x); }

/// With a relative error of 2^-11 at most.
inline float tanh(float x) { return detail::on_gpu() ? detail::instruction::tanh(x) : __builtin_tanhf(x); }

} // namespace ox::fast
