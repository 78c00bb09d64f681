// Past the sizes in docs/backends.md, the slowest steps are left out, and the results stay right.
// REQUIRES: cuda-toolkit
// RUN: %oxcc -O2 --ox-arch=80 --ox-emit=ptx -I%root/test/programs -S -emit-llvm -c %s -o %t.ll
// RUN: FileCheck %s --check-prefix=PTX < %t.ptx
// RUN: FileCheck %s --check-prefix=CPU < %t.ll
// RUN: %oxcc %t.ll -o %t && env OX_BACKEND=cpu %t | FileCheck %s
// RUN: %if gpu %{ %on-gpu %t | FileCheck %s %}
// CHECK: PASSED: 3 cases
#include "check.hpp"
#include <cmath>

// NOLINTBEGIN(bugprone-macro-parentheses,readability-function-size)
#define EIGHT(step, n) step(n##0) step(n##1) step(n##2) step(n##3) step(n##4) step(n##5) step(n##6) step(n##7)
// clang-format off
#define SIXTY_FOUR(step, n) \
  EIGHT(step, n##0) EIGHT(step, n##1) EIGHT(step, n##2) EIGHT(step, n##3) \
  EIGHT(step, n##4) EIGHT(step, n##5) EIGHT(step, n##6) EIGHT(step, n##7)
/// For each number below 512, in octal.
#define MANY(step) \
  SIXTY_FOUR(step, 00) SIXTY_FOUR(step, 01) SIXTY_FOUR(step, 02) SIXTY_FOUR(step, 03) \
  SIXTY_FOUR(step, 04) SIXTY_FOUR(step, 05) SIXTY_FOUR(step, 06) SIXTY_FOUR(step, 07)
// clang-format on

// PTX-LABEL: .entry {{.*}}choose
// PTX-COUNT-2: brx.idx
[[kernel, launch_contract(domain = 1)]] void choose(ox::disjoint_slice<unsigned> out, unsigned x) {
  const auto i = ox::thread::index_1d();
#define CASE(n)                                                                                              \
  case n:                                                                                                    \
    x = x * n + 1;                                                                                           \
    break;
  switch (i.get()) {
    MANY(CASE)
  default:
    break;
  }
  *out.get_mut(i) = x;
}

TEST_CASE(a_long_switch) {
  auto out = ox::buffer<unsigned>::zeroed(stream, 768);
  ox::launch<choose>(stream, ox::cover(768), ox::mut(out), 3U);
  check::each(out.to_host(stream), 768, [](std::size_t i) { return i < 512 ? 3 * i + 1 : 3; });
}

// PTX-LABEL: .entry {{.*}}sines
// PTX: call.uni {{.*}}__nv_sinf
[[kernel, launch_contract(domain = 1)]] void sines(ox::disjoint_slice<float> out, float x) {
#define SINE(n) x = std::sin(x) + 1;
  MANY(SINE)
  *out.get_mut(ox::thread::index_1d()) = x;
}

TEST_CASE(many_sines) {
  auto out = ox::buffer<float>::zeroed(stream, 1);
  ox::launch<sines>(stream, ox::grid_1d{1, 1}, ox::mut(out), 0.0F);
  const float x = out.to_host(stream)[0];
  CHECK(std::abs(std::sin(x) + 1 - x) < 1e-5F);
}

// CPU: Function Attrs: {{.*}}optnone
// CPU-NEXT: define {{.*}}rotate{{.*}}.cpu
[[kernel, launch_contract(domain = 1, block = {32})]] void rotate(ox::disjoint_slice<unsigned> out) {
  unsigned x = ox::warp::lane();
#define PASS(n) x = ox::warp::shuffle(x, ox::warp::lane() + 1) + n;
  MANY(PASS)
  *out.get_mut(ox::thread::index_1d()) = x;
}
// NOLINTEND(bugprone-macro-parentheses,readability-function-size)

TEST_CASE(many_exchanges) {
  auto out = ox::buffer<unsigned>::zeroed(stream, 32);
  ox::launch<rotate>(stream, ox::cover(32), ox::mut(out));
  check::each(out.to_host(stream), 32, [](std::size_t i) { return i + 511 * 512 / 2; });
}
