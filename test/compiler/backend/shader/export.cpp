// REQUIRES: spirv-val
// RUN: %oxcc --ox-targets=cpu --ox-emit=spirv %s -o %t.spv && spirv-val --target-env vulkan1.1 %t.spv
// RUN: spirv-dis %t.spv | FileCheck %s --check-prefix=SPIRV
// RUN: %python -m json.tool --compact %t.spv.json | FileCheck %s --check-prefix=JSON
// RUN: %oxcc --ox-targets=cpu --ox-emit=wgsl %s -o - | FileCheck %s --check-prefix=WGSL
// RUN: %oxcc --ox-targets=cpu --ox-emit=msl %s -o - | FileCheck %s --check-prefix=METAL
// RUN: %oxcc --ox-targets=cpu --ox-emit=hlsl %s -o %t.hlsl
// RUN: glslangValidator -V -D -S comp -e main -DOX_KERNEL=0 %t.hlsl -o %t.0.spv && spirv-val %t.0.spv
// RUN: glslangValidator -V -D -S comp -e main -DOX_KERNEL=1 %t.hlsl -o %t.1.spv && spirv-val %t.1.spv
// RUN: glslangValidator -V -D -S comp -e main -DOX_KERNEL=2 %t.hlsl -o %t.2.spv && spirv-val %t.2.spv
// RUN: not env PATH=/nowhere %oxcc --ox-targets=cpu --ox-emit=msl %s -o - 2>&1 | FileCheck %s --check-prefix=NO-TOOL
#include <ox/device.hpp>

// SPIRV: OpEntryPoint GLCompute %{{.*}} "scale_kernel"
// SPIRV: OpEntryPoint GLCompute %{{.*}} "block_sums_kernel"
// SPIRV: OpDecorate %scale_kernel_view2 NonWritable
// METAL: #if OX_KERNEL == 0
// METAL: kernel void scale_kernel(constant {{.*}} {{\[\[}}buffer(0)]]
// METAL: kernel void block_sums_kernel(
// METAL: threadgroup_barrier(mem_flags::mem_threadgroup);
// NO-TOOL: error: cannot generate code for MSL: that needs the program 'spirv-cross', which is not on the PATH

// JSON: {"version":1,"language":"spirv","kernels":[{"name":"scale","entry":"scale_kernel","block":null,
// JSON-SAME: "bindings":[{"binding":0,"name":"launch","type":"uniform","size":112},
// JSON-SAME: {"binding":1,"name":"failure","type":"storage","size":32},
// JSON-SAME: {"binding":2,"name":"in","type":"read-only-storage","parameter":1},
// JSON-SAME: {"binding":3,"name":"out","type":"storage","parameter":3}],
// JSON-SAME: "parameters":[{"name":"by","kind":"value","offset":48,"size":4},
// JSON-SAME: {"name":"in","kind":"input","offset":56,"size":16,"rank":1,"element_size":4,"alignment":4},
// JSON-SAME: "line":[[@LINE+6]],"kind":"bounds","text":"in"}
[[kernel, launch_contract(domain = 1)]]
void scale(float by, ox::slice<const float> in, ox::slice<const float> /*unused*/,
           ox::disjoint_slice<float> out) {
  const auto i = ox::thread::index_1d();
  if (auto result = out.get_mut(i))
    *result = by * in[i.get()];
}

// Neither the bounds checks nor the barriers leave a flag, a vote or a loop.
// JSON-SAME: "block":[64,1,1],"max_threads":64,"shared_bytes":256,
// WGSL-LABEL: @compute @workgroup_size(64)
// WGSL-NOT: {{loop|atomic|storageBarrier|: bool;}}
// WGSL-COUNT-7: workgroupBarrier();
// WGSL-NOT: {{loop|atomic|Barrier}}
[[kernel, launch_contract(domain = 1, block = {64})]]
void block_sums(ox::slice<const float> in, ox::slice<float> sums) {
  ox::shared<float, 64> partial;
  const unsigned t = ox::thread::local_x();
  const std::size_t i = ox::thread::index_1d().get();
  partial[t] = i < in.size() ? in[i] : 0;
  ox::block::sync();
  for (unsigned stride = 32; stride > 0; stride /= 2) {
    if (t < stride)
      partial[t] += partial[t + stride];
    ox::block::sync();
  }
  if (t == 0)
    sums[ox::block::id_x()] = partial[0];
}

// A vote, a swap and a wide product, which SPIRV-Cross must be spared in part.
// WGSL: // awkward
[[kernel, launch_contract(domain = 1)]] void awkward(ox::slice<const unsigned long> in, ox::atomic_slice<float> sum) {
  for (unsigned long i = 0; i < in[0]; ++i) {
    ox::block::sync();
    sum[0].fetch_add(static_cast<float>(in[i] * in[i + 1]));
  }
}
