// RUN: %verify=expected,vulkan -Xclang -verify-ignore-unexpected=note --ox-targets=vulkan %s
// RUN: %verify=expected,webgpu -Xclang -verify-ignore-unexpected=note --ox-targets=webgpu %s
#include <cmath>
#include <cstdio>
#include <ox/device.hpp>
#include <ox/hardware/cluster.hpp>
#include <ox/ptx.hpp>

#define KERNEL [[kernel, launch_contract(domain = 1)]] void

KERNEL cuda_features(int n) {
  [[unsafe]] {
    ox::ptx<"exit;">(); // expected-error-re {{inline PTX is not available on {{Vulkan|WebGPU}} [ox-target]}}
  }
  std::printf("%d\n", n); // expected-error {{printf is not available}}
}

KERNEL behind_a_test_of_the_target(int n) {
  if (ox::arch::is_cuda() || ox::arch::number() != 0 || ox::arch::is_vulkan() == ox::arch::is_webgpu())
    std::printf("%d\n", n);
  if (ox::arch::is_vulkan())
    std::printf("%d\n", n); // vulkan-error {{printf is not available on Vulkan}}
}

KERNEL doubles(ox::slice<const double> in, ox::slice<double> copies, ox::slice<float> out) {
  const std::size_t i = ox::thread::index_1d().get();
  copies[i] = in[i];
  out[i] *= static_cast<float>(2 * M_PI);
  out[i] += out[i] * 0.1; // webgpu-error {{arithmetic in 'double' is not available on WebGPU [ox-target]}}
}

KERNEL atomics(ox::atomic_slice<unsigned long> wide, ox::atomic_slice<unsigned> flags) {
  wide[0].fetch_add(1);                         // webgpu-error {{an atomic operation on 64 bits is not}}
  flags[0].store(1, ox::memory_order::release); // webgpu-error {{an atomic operation that is not relaxed}}
  ox::fence();                                  // webgpu-error {{a fence is not available}}
  ox::shared<unsigned long, 1> total;
  total.atomic(0).fetch_add(1); // expected-error {{an atomic operation on 64 bits}}
}

[[unsafe]] KERNEL raw_pointers(float *out, std::size_t address) {
  *out = 1;                              // expected-error {{memory behind a pointer that the host passes}}
  *reinterpret_cast<int *>(address) = 1; // expected-error {{memory behind a pointer that the host passes}}
}

constexpr unsigned table[1 << 15] = {1, 2};
KERNEL large_table(ox::slice<unsigned> out) {
  const std::size_t i = ox::thread::index_1d().get();
  out[i] = table[out[i]]; // expected-error {{a constant table of 128 KiB or more is not available}}
}

KERNEL bessel(ox::slice<float> out) {
  const std::size_t i = ox::thread::index_1d().get();
  out[i] = j0f(out[i]); // expected-error {{'j0f' is not available}}
}
