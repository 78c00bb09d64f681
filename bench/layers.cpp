// Our side of layers.py: the shipped Tile kernels, on PyTorch's memory and stream. Tensors are contiguous.
#include <cstdio>
#include <ox/ox.hpp>
#include <ox/tile/library.hpp>

namespace {

using ox::bf16;
using std::size_t;
namespace kernels = ox::kernels;

const ox::context &context() {
  static const ox::context primary(ox::backend::cuda);
  return primary;
}

template <class T> auto input(T *address, auto... extents) {
  return ox::from_buffer(ox::buffer<T>::borrow(context(), address, (extents * ...)), extents...);
}

template <int... Shape, class T> auto output(T *address, auto... extents) {
  auto memory = ox::buffer<T>::borrow(context(), address, (extents * ...));
  return ox::from_buffer(ox::mut(memory), extents...).template partition<Shape...>();
}

/// All calls give the same stream.
const ox::stream &borrowed(void *native) {
  static const ox::stream only = context().borrow_stream(native);
  return only;
}

/// Returns whether the operation was enqueued.
bool start(void *stream, auto make) {
  try {
    (void)make().submit_on(borrowed(stream));
    return true;
  } catch (const ox::error &failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return false;
  }
}

bool start_sized(void *stream, size_t size, auto make) {
  return size == 1 ? start(stream, [&] { return make(std::integral_constant<int, 1>()); })
                   : start(stream, [&] { return make(std::integral_constant<int, 2>()); });
}

template <bool Causal>
bool attend(void *stream, bf16 *o, bf16 *q, bf16 *k, bf16 *v, size_t batch, size_t heads, size_t length) {
  constexpr size_t depth = 128;
  const auto shaped = [&](bf16 *each) { return input(each, batch, heads, length, depth); };
  return start(stream, [&] {
    return ox::op<OX_DEDUCE(kernels::attention<Causal>)>(
        output<1, 1, 128, depth>(o, batch, heads, length, depth), shaped(q), shaped(k), shaped(v),
        1 / __builtin_sqrtf(depth));
  });
}

} // namespace

extern "C" {

// These three take the size of a tile as 1 or 2 times the smallest.

bool add(void *stream, float *z, float *x, float *y, size_t n, size_t size) {
  return start_sized(stream, size, [&](auto times) {
    return ox::op<OX_DEDUCE(kernels::add)>(output<1024 * times>(z, n), input(x, n), input(y, n));
  });
}

bool softmax(void *stream, bf16 *y, bf16 *x, size_t rows, size_t cols, size_t size) {
  return start_sized(stream, size, [&](auto times) {
    return ox::op<OX_DEDUCE(kernels::softmax)>(output<1 * times, 4096>(y, rows, cols), input(x, rows, cols));
  });
}

bool rms_norm(void *stream, bf16 *y, bf16 *x, bf16 *weight, size_t rows, size_t cols, size_t size) {
  return start_sized(stream, size, [&](auto times) {
    return ox::op<OX_DEDUCE(kernels::rms_norm)>(output<1 * times, 4096>(y, rows, cols), input(x, rows, cols),
                                                input(weight, cols), 1e-6F);
  });
}

bool gemm(void *stream, bf16 *c, bf16 *a, bf16 *b, size_t m, size_t n, size_t k) {
  return start(stream, [&] {
    return ox::op<OX_DEDUCE(kernels::gemm)>(output<128, 256>(c, m, n), input(a, m, k), input(b, k, n));
  });
}

bool attention(void *stream, bf16 *o, bf16 *q, bf16 *k, bf16 *v, size_t batch, size_t heads, size_t length,
               size_t causal) {
  return (causal != 0 ? attend<true> : attend<false>)(stream, o, q, k, v, batch, heads, length);
}
}
