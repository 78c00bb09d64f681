// A thread has 128 elements of this tile. Unrolled, their code would take seconds to compile.
// RUN: %oxcc -O2 --ox-targets=cpu -fno-vectorize -fno-slp-vectorize -S -emit-llvm %s -o - \
// RUN:   -ftime-trace=%t.json -ftime-trace-granularity=0 | FileCheck %s
// RUN: grep -q '"ox: CPU code","args":{"detail":"scaled"}' %t.json
#include <ox/tile/kernel.hpp>

// CHECK: = fmul
// CHECK-NOT: = fmul
[[kernel]] void scaled(ox::tile_out<float, 128, 256> y, ox::tensor_view<const float, 2> x) {
  y.store(ox::load_like(x, y) * 3.0F);
}
