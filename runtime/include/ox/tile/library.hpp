/// \file
/// Tile kernels for the layers of a transformer. The output's partition chooses the tile's shape. This header
/// is no part of <ox/ox.hpp>.
#pragma once

#include <limits>
#include <ox/contract.hpp>
#include <ox/tile/kernel.hpp>

namespace ox::kernels {

/// Activations for `linear`.
struct identity {
  float operator()(float x) const { return x; }
};
struct relu {
  float operator()(float x) const { return x < 0 ? 0 : x; }
};
/// The form with `tanh`.
struct gelu {
  float operator()(float x) const {
    const float halved = 0.5F * x;
    return halved + halved * fast::tanh(x * (0.7978845608F + 0.0356774081F * (x * x)));
  }
};
struct silu {
  float operator()(float x) const { return x * fast::reciprocal(1 + fast::exp(-x)); }
};

/// Whether a factor of `gemm` is stored as it is used, or with its last two axes exchanged.
enum class stored : bool { plain, transposed };

} // namespace ox::kernels

namespace ox::detail::tiles {

inline constexpr float infinity = std::numeric_limits<float>::infinity(), log2_e = 1.442695041F;

template <kernels::stored How, class View> auto as_stored(const View &view) {
  if constexpr (How == kernels::stored::transposed)
    return view.transposed();
  else
    return view;
}

template <kernels::stored Left, kernels::stored Right, class Output, class A, class B>
auto product_for(const Output &c, const A &a, const B &b) {
  using factor = A::value_type;
  auto sum = ox::zeros_like<decltype(std::declval<factor>() * 1)>(c);
  for (auto [x, y] : ox::along_k<128 / sizeof(factor)>(tiles::as_stored<Left>(a).rows_of(c),
                                                       tiles::as_stored<Right>(b).cols_of(c)))
    sum = ox::mma(x, y, sum);
  return sum;
}

} // namespace ox::detail::tiles

namespace ox::kernels {

/// `c = a * b`. Axes before the last two are a batch, with tiles of extent 1; a factor of lower rank is
/// shared. Tiles of 128 by 256 suit large matrices. Factors of 8 bits and `tf32` are fastest with only `b`
/// transposed.
template <stored Left = stored::plain, stored Right = stored::plain, class T, int... Shape, class A,
          int RankA, class B, int RankB>
[[kernel]] void gemm(tile_out<T, Shape...> c, tensor_view<const A, RankA> a, tensor_view<const B, RankB> b) {
  c.store(ox::cast<T>(detail::tiles::product_for<Left, Right>(c, a, b)));
}

/// `y = activation(scale * x * transpose(weights) + bias)`. The scale serves fp8.
template <class Activation = identity, class T, int... Shape, class A, int Rank, class B, class Bias>
[[kernel]] void linear(tile_out<T, Shape...> y, tensor_view<const A, Rank> x, tensor_view<const B, 2> weights,
                       tensor_view<const Bias, 1> bias, float scale) {
  const auto shift = ox::load_like(bias, y); // It arrives during the product.
  const auto sum =
      ox::cast<float>(detail::tiles::product_for<stored::plain, stored::transposed>(y, x, weights));
  y.store(ox::cast<T>(ox::map(Activation(), ox::fma(sum, scale, ox::cast<float>(shift)))));
}

/// `z = x + y`.
template <class T, int... Shape, int Rank>
[[kernel]] void add(tile_out<T, Shape...> z, tensor_view<const T, Rank> x, tensor_view<const T, Rank> y) {
  z.store(ox::load_like(x, z) + ox::load_like(y, z));
}

/// Along each row. For this and the two norms, a tile must be as wide as the tensor.
template <class T, int Rows, int Cols>
[[kernel]] void softmax(tile_out<T, Rows, Cols> y, tensor_view<const T, 2> x) {
  ox::require(x.extent(0) == y.extent(0) && x.extent(1) == y.extent(1));
  ox::require(x.extent(1) <= Cols);
  const auto values = ox::cast<float>(ox::load_like(x, y, -detail::tiles::infinity));
  const auto weights = fast::exp(values - ox::reduce_max<1>(values));
  y.store(ox::cast<T>(weights * fast::reciprocal(ox::reduce_sum<1>(weights))));
}

/// `y = x / sqrt(mean(x * x) + epsilon) * weight`.
template <class T, int Rows, int Cols>
[[kernel]] void rms_norm(tile_out<T, Rows, Cols> y, tensor_view<const T, 2> x, tensor_view<const T, 1> weight,
                         float epsilon) {
  ox::require(x.extent(1) <= Cols);
  const float share = fast::reciprocal(static_cast<float>(x.extent(1)));
  const auto gain = ox::cast<float>(ox::load_like(weight, y));
  const auto values = ox::cast<float>(ox::load_like(x, y));
  const auto scale = fast::rsqrt(ox::reduce_sum<1>(values * values) * share + epsilon);
  y.store(ox::cast<T>(values * scale * gain));
}

/// `y = (x - mean(x)) / sqrt(variance(x) + epsilon) * weight + bias`.
template <class T, int Rows, int Cols>
[[kernel]] void layer_norm(tile_out<T, Rows, Cols> y, tensor_view<const T, 2> x,
                           tensor_view<const T, 1> weight, tensor_view<const T, 1> bias, float epsilon) {
  ox::require(x.extent(1) <= Cols);
  const auto values = ox::cast<float>(ox::load_like(x, y));
  const auto gain = ox::cast<float>(ox::load_like(weight, y)),
             shift = ox::cast<float>(ox::load_like(bias, y));
  const auto centred =
      ox::select(ox::iota<int, Cols>() < x.extent(1), values - ox::reduce_sum<1>(values) / x.extent(1), 0);
  const auto scale = fast::rsqrt(ox::reduce_sum<1>(centred * centred) / x.extent(1) + epsilon);
  y.store(ox::cast<T>(centred * scale * gain + shift));
}

/// Rotary embedding of `x[batch, head, position, D]`: elements d and d + D / 2 turn by the angle
/// `(first_position + position) * base^(-2 d / D)`.
template <class T, int Rows, int D>
[[kernel]] void rotary(tile_out<T, 1, 1, Rows, D> y, tensor_view<const T, 4> x, int first_position,
                       float base) {
  ox::require(x.extent(3) == D && y.extent(3) == D);
  ox::require(x.extent(0) == y.extent(0) && x.extent(1) == y.extent(1) && x.extent(2) == y.extent(2));
  const auto half = [&](int which) {
    return ox::cast<float>(ox::load<1, 1, Rows, D / 2>(x, {y.id(0), y.id(1), y.id(2), which}));
  };
  const auto low = half(0), high = half(1);
  const auto positions = ox::cast<float>(ox::iota<int, Rows, 1>() + y.id(2) * Rows + first_position);
  const auto angles = positions * ox::pow(base, ox::iota<float, D / 2>() * (-2.0F / D));
  const auto cosines = ox::cos(angles), sines = ox::sin(angles);
  y.store(
      ox::concat<3>(ox::cast<T>(low * cosines - high * sines), ox::cast<T>(high * cosines + low * sines)));
}

/// `softmax(scale * q * transpose(k)) * v` over `[batch, head, position, D]`, in one pass over `Step` keys at
/// a time. `k` and `v` may have fewer heads, each of which serves a group of `q`'s. With `Causal`, the last
/// query sees all keys, and each earlier one a key less. Tiles of 128 rows are fastest. `scale` is positive.
template <bool Causal = false, int Step = 128, class T, int Rows, int D>
[[kernel]] void attention(tile_out<T, 1, 1, Rows, D> o, tensor_view<const T, 4> q, tensor_view<const T, 4> k,
                          tensor_view<const T, 4> v, float scale) {
  using detail::tiles::infinity;
  const std::size_t queries = q.extent(2), keys = k.extent(2), heads = q.extent(1);
  ox::require(q.extent(3) == D && k.extent(3) == D && v.extent(3) == D);
  ox::require(k.extent(0) == q.extent(0) && v.extent(0) == q.extent(0) && v.extent(1) == k.extent(1));
  ox::require(k.extent(1) > 0 && heads >= k.extent(1));
  const std::size_t group = heads / detail::tiles::most<std::size_t>(k.extent(1), 1);
  ox::require(group * k.extent(1) == heads);
  ox::require(keys >= (Causal ? queries : 1) && keys < 1U << 30);
  ox::require(scale > 0);

  const std::size_t batch = o.id(0), head = o.id(1) / group;
  // How many keys the tile's first row sees.
  const int seen = static_cast<int>(Causal ? keys - queries + o.id(2) * Rows + 1 : keys);
  const std::size_t steps = (seen + (Causal ? Rows - 1 : 0) + Step - 1) / Step;
  const float factor = scale * detail::tiles::log2_e;

  const auto query = ox::load_like(q, o);
  tile<float, Rows, 1> largest(-infinity), total;
  tile<float, Rows, D> sum;
  int first = 0;
  for (auto [key, value] :
       ox::along_k<Step>(steps, k.template cols<D>(batch, head, 0), v.template cols<D>(batch, head, 0))) {
    auto scores = ox::mma(query, ox::transpose(key));
    if (first + Step > seen) {
      // Positions that did not depend on the step would be kept in registers all through the loop.
      const auto positions = (ox::iota<int, Rows, Step>() & (Step - 1)) + first;
      scores = ox::select(positions < ox::iota<int, Rows, 1>() * int{Causal} + seen, scores, -infinity);
    }
    const auto raised = ox::max(largest, ox::reduce_max<1>(scores) * factor);
    const auto weights = fast::exp2(ox::fma(scores, factor, -raised));
    const auto decay = fast::exp2(largest - raised);
    total = total * decay + ox::reduce_sum<1>(weights);
    sum = ox::mma(ox::cast<T>(weights), value, sum * decay);
    largest = raised;
    first += Step;
  }
  o.store(ox::cast<T>(sum * fast::reciprocal(total)));
}

} // namespace ox::kernels
