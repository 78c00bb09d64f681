// Far past each limit, the refusal is still clear. test/compiler has the limits' edges.
// RUN: %verify=expected -Xclang -verify-ignore-unexpected=note %s
// RUN: %verify=types -Xclang -verify-ignore-unexpected=note -DTYPES %s
#include <cassert>
#include <ox/device.hpp>

struct huge {
  char bytes[1ULL << 33];
};

#ifndef TYPES

// expected-error@+1 {{parameter 'value' of kernel 'parameter' takes 8589934592 bytes, and the limit is 32764}}
[[kernel]] void parameter(huge value) {}
// expected-error@+1 {{the element type 'huge' takes 8589934592 bytes, and the limit is 4194304}}
[[kernel]] void element(ox::slice<const huge> values) {}

// expected-error@+1 {{needs 4398046511104 bytes of local memory for each thread, and the limit is 512000}}
[[kernel]] void local(int i) {
  int values[1ULL << 40];
  values[i] = 1;
  assert(values[1]);
}

const int table[1 << 30] = {1};
const int *const tables[] = {table, table + 1};
// expected-error@+1 {{kernel 'constants' needs 4294967312 bytes of constant tables, and the limit is 8388608}}
[[kernel]] void constants(int i) { [[unsafe]] assert(tables[i][i]); }

// NOLINTBEGIN(bugprone-macro-repeated-side-effects)
#define SEVEN(x) x x x x x x x
// expected-error@+1 {{a kernel cannot use loops or backward jumps nested more than 48 deep}}
[[kernel]] void nested(int n) { SEVEN(SEVEN(for (int i = 0; i < n; ++i))) assert(i != 5); }

// expected-error@+2 {{a kernel cannot use an integer of 65536 bits; the limit is 2048}}
[[kernel]] void wide(unsigned n) {
  const unsigned _BitInt(65536) big = n;
  assert(big * big >> n != 5);
}

[[kernel]] void vector(int n) {
  // expected-error@+1 {{a kernel cannot use a vector of 2048 elements; the limit is 1024}}
  const int many [[gnu::vector_size(8192)]] = {n};
  assert((many * many)[n]);
}

[[kernel, launch_contract(domain = 1, block = {64})]] void hashed(unsigned n) {
  ox::shared<unsigned, 64> cells;
  const unsigned t = ox::thread::local_x();
  unsigned x = t;
  SEVEN(SEVEN(x = x * x + n + t;))
  cells[x] = 1; // expected-error {{cannot prove that kernel 'hashed' has no data race on 'cells'}}
}

// expected-error@+2 {{proving kernel 'pairs' free of races takes more than the limit of 200000000 steps}}
// NOLINTNEXTLINE(readability-function-size)
[[kernel, launch_contract(domain = 1, block = {64})]] void pairs(ox::slice<const unsigned> in) {
  ox::shared<unsigned, 64> cells;
  const unsigned t = ox::thread::local_x();
  SEVEN(SEVEN(SEVEN(SEVEN(if (in[__COUNTER__] > t) cells[t] += 1;))))
}

// It has 2^49 paths, and is accepted.
[[kernel]] void walk(unsigned n) {
  int cells[200] = {}, *at = cells + 100;
  SEVEN(SEVEN(at = (n /= 2) % 2 != 0 ? at + 1 : at - 1;))
  *at = 1;
  assert(cells[101]);
}
// NOLINTEND(bugprone-macro-repeated-side-effects)

#else

// types-error@ox/shared.hpp:* 2 {{a kernel has 48 KB of static shared memory at most [ox-device]}}
// types-error@ox/shared.hpp:* {{shared memory is aligned to a power of two up to 1024 bytes [ox-device]}}
[[kernel]] void shared() {
  const ox::shared<int, 1ULL << 62> many;
  const ox::shared<huge, 1> large;
  const ox::shared<int, 1, 48> odd;
}

#endif
