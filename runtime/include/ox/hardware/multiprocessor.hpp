/// \file
/// Clocks, and the roles that the warps of a block can take.
#pragma once

#include <ox/ptx.hpp>
#include <ox/thread.hpp>

namespace ox {

namespace detail {

template <ptx_text Name, u32 First, class T = u32, ptx_effect Effect = ptx_effect::pure>
T special_register() {
  static constexpr auto name = "%" + Name;
  needs(name.characters, First);
  T value = 0;
  ptx<"mov.u%1 %0, %%" + Name + ";", Effect>(out(value), imm<sizeof(T) * 8>);
  return value;
}

template <ptx_text Direction, unsigned Count> void set_registers() {
  static_assert(Count >= 24 && Count <= 256 && Count % 8 == 0, "the count is a multiple of 8 from 24 to 256");
  if (__ox_arch() != sm_100a && __ox_arch() != sm_120a)
    needs("setmaxnreg", sm_90a, sm_90a);
  ptx<"setmaxnreg." + Direction + ".sync.aligned.u32 %0;">(imm<Count>);
}

} // namespace detail

namespace multiprocessor {
/// The one that runs the thread at this moment. The numbers may have gaps.
inline unsigned id() {
  return detail::special_register<"smid", detail::sm_80, unsigned, ptx_effect::ordered>();
}
/// Its cycles, and the device's time in nanoseconds. The compiler moves no memory access across these.
inline std::uint64_t cycles() {
  return detail::special_register<"clock64", detail::sm_80, std::uint64_t, ptx_effect::memory>();
}
inline std::uint64_t nanoseconds() {
  return detail::special_register<"globaltimer", detail::sm_80, std::uint64_t, ptx_effect::memory>();
}
} // namespace multiprocessor

namespace thread {
/// Gives way for up to twice that time, and at most a millisecond.
inline void sleep(unsigned nanoseconds) {
  detail::needs("nanosleep", detail::sm_80);
  ptx<"nanosleep.u32 %0;">(nanoseconds);
}
} // namespace thread

namespace warp {
/// True in one lane, the same each time; all 32 must call it. ptxas knows that what it guards runs in one
/// thread, and makes faster code of TMA there than under a test of the lane. From sm_90.
inline bool elect() {
  detail::needs("elect.sync", detail::sm_90);
  bool chosen = false;
  ptx<"elect.sync _|%0, 0xffffffff;", ptx_effect::ordered>(out(chosen));
  return chosen;
}
} // namespace warp

/// Four warps in a row, from a multiple of four.
namespace warpgroup {

inline constexpr unsigned size = 4 * warp::size;

/// Its number in the block; all lanes of a warp must call it. It needs no `[[unsafe]]`. The shuffle shows
/// ptxas that they agree, so that addresses made from it stay in uniform registers.
inline unsigned id() { return detail::__ox_shuffle(detail::shuffle_mode::index, thread::local() / size, 0); }

/// Gives registers back to the block, or waits until it can take more, so that each thread has `Count`. All
/// threads of the warpgroup call it, in a kernel with `[[launch_bounds(threads, 1)]]`. For sm_90a and the
/// later specific architectures.
template <unsigned Count> void shrink_registers() { detail::set_registers<"dec", Count>(); }
template <unsigned Count> void grow_registers() { detail::set_registers<"inc", Count>(); }

} // namespace warpgroup

} // namespace ox
