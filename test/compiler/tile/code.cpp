// The shipped kernels keep their tiles in registers, and ptxas does not have to serialise their wgmma.
// REQUIRES: ptxas
// RUN: %oxcc -O2 --ox-targets=cuda --ox-arch=sm_90a -DFACTOR=ox::fp8_e4m3 --ox-emit=ptx %s -o %t.90.ptx 2>&1 | count 0
// RUN: %oxcc -O2 --ox-targets=cuda --ox-arch=sm_80 --ox-emit=ptx %s -o %t.80.ptx 2>&1 | count 0
// RUN: FileCheck %s --check-prefix=PTX < %t.90.ptx
// RUN: ptxas -v -arch sm_90a %t.90.ptx -o %t.cubin > %t.log 2>&1
// RUN: ptxas -v -arch sm_80 %t.80.ptx -o %t.cubin >> %t.log 2>&1
// RUN: FileCheck %s --check-prefix=SPILLS --implicit-check-not=serialized --implicit-check-not=ignored < %t.log
// RUN: FileCheck %s --check-prefix=STACK < %t.log
#include <ox/ox.hpp>
#include <ox/tile/library.hpp>

// The tensor cores of sm_80 have no fp8.
#ifndef FACTOR
#define FACTOR bf16
#endif

using ox::bf16;
using ox::tile_out;
namespace kernels = ox::kernels;
template <int Rank, class T = bf16> using in = ox::tensor_view<const T, Rank>;

// PTX-DAG: cp.async.bulk.tensor.2d
// PTX-DAG: .multicast::cluster
// PTX-DAG: cluster_nctarank
// PTX-DAG: cp.async.bulk.tensor.2d.global.shared
// PTX-DAG: wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16
// PTX-DAG: wgmma.wait_group.sync.aligned 1;
void (*gemm)(tile_out<bf16, 128, 256>, in<2>, in<2>) = kernels::gemm;
// PTX-DAG: wgmma.mma_async.sync.aligned.m64n256k32.f32.e4m3.e4m3
void (*linear)(tile_out<bf16, 128, 256>, in<2, FACTOR>, in<2, FACTOR>, in<1>,
               float) = kernels::linear<kernels::gelu>;
// See `product::renew`.
// PTX-DAG: cp.async.bulk.tensor.4d.shared
// PTX-DAG: @ox_never ld.volatile.shared
void (*attention)(tile_out<bf16, 1, 1, 128, 128>, in<4>, in<4>, in<4>, float) = kernels::attention<true>;
void (*add)(tile_out<float, 1024>, in<1, float>, in<1, float>) = kernels::add;
void (*softmax)(tile_out<bf16, 2, 4096>, in<2>) = kernels::softmax;
void (*rms_norm)(tile_out<bf16, 2, 4096>, in<2>, in<1>, float) = kernels::rms_norm;
void (*layer_norm)(tile_out<bf16, 2, 4096>, in<2>, in<1>, in<1>, float) = kernels::layer_norm;
void (*rotary)(tile_out<bf16, 1, 1, 16, 128>, in<4>, int, float) = kernels::rotary;

// SPILLS-COUNT-16: , 0 bytes spill stores, 0 bytes spill loads
// The sine and cosine of `rotary` keep a table on the stack, for huge angles.
// STACK-COUNT-14: {{^ *}}0 bytes stack frame
