// The forms that lavapipe never runs are valid too, and a kernel asks only for the features that it uses.
// REQUIRES: spirv-val
// DEFINE: %{validate} = env PYTHONPATH=%root/test/tools %python -B %S/Inputs/validate.py
// RUN: %oxcc --ox-targets=vulkan -c %s -o %t.o
// RUN: %{validate} %t.o | FileCheck %s --match-full-lines
// RUN: %oxcc --ox-targets=cpu -c %s -o %t.o && %{validate} %t.o | count 0
#include <cmath>
#include <ox/device.hpp>

// CHECK: Shader GroupNonUniformBallot GroupNonUniformShuffle
// CHECK-NEXT: Shader
[[kernel, launch_contract(domain = 1)]] void warps(ox::slice<const double> in, ox::disjoint_slice<double> out) {
  const auto i = ox::thread::index_1d();
  const unsigned lanes = ox::warp::match(in[i.get()]) & ox::warp::ballot(i.get() % 3 == 0);
  ox::warp::sync();
  *out.get_mut(i) = ox::warp::shuffle(in[i.get()], lanes);
}

// CHECK-NEXT: Shader Float64 Int64 Int64Atomics
[[kernel, launch_contract(domain = 1)]] void wide(ox::atomic_slice<long> counts, ox::atomic_slice<double> sums) {
  const long before = counts[0].fetch_max(7, ox::memory_order::acq_rel);
  counts[1].store(before);
  sums[0].fetch_add(std::sin(static_cast<double>(before)));
}
