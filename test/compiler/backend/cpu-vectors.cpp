// The CPU's loop over threads is vectorised, also in each round of a strided loop.
// RUN: %oxcc -std=c++20 -O2 -march=x86-64-v3 --ox-targets=cpu -S -emit-llvm %s -o - | FileCheck %s
#include <ox/device.hpp>

using in = ox::slice<const float>;
using out = ox::disjoint_slice<float>;

// CHECK-LABEL: define {{.*}}guarded{{.*}}.cpu(
// CHECK: store <8 x float>
[[kernel, launch_contract(domain = 1)]] void guarded(in x, out y) {
  const auto me = ox::thread::index_1d();
  if (auto mine = y.get_mut(me))
    *mine += x[me.get()];
}

// CHECK-LABEL: define {{.*}}exact_block{{.*}}.cpu(
// CHECK: store <8 x float>
[[kernel, launch_contract(domain = 1, block = {256})]] void exact_block(in x, out y) {
  for (const auto i : ox::thread::grid_stride(y.size()))
    *y.get_mut(i) += x[i.get()];
}

// CHECK-LABEL: define {{.*}}odd_block{{.*}}.cpu(
// CHECK: store <8 x float>
[[kernel, launch_contract(domain = 1, block = {96})]] void odd_block(in x, out y) {
  for (const auto i : ox::thread::grid_stride(y.size()))
    *y.get_mut(i) += x[i.get()];
}

// CHECK-LABEL: define {{.*}}any_block{{.*}}.cpu(
// CHECK: store <8 x float>
[[kernel, launch_contract(domain = 1)]] void any_block(in x, out y) {
  for (const auto i : ox::thread::grid_stride(y.size()))
    *y.get_mut(i) += x[i.get()];
}

// CHECK-LABEL: define {{.*}}within_a_block{{.*}}.cpu(
// CHECK: fadd {{.*}}<8 x float>
[[kernel, launch_contract(domain = 1, block = {128})]] void within_a_block(in x, out y) {
  float sum = 0;
  for (std::size_t i = ox::thread::local_x(); i < x.size(); i += 128)
    sum += x[i];
  if (auto mine = y.get_mut(ox::thread::index_1d()))
    *mine = sum;
}
