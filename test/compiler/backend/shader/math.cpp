// The shaders' <cmath>, run on the host against the C library's functions for long double. Each bound is in
// units of the last place, and docs/shaders.md states them.
// RUN: clang++ -std=c++20 -O1 -ffp-contract=off -I%root/compiler/backend/shader/library %s -o %t && %t
#include "Special.h"
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

namespace lib = ox::library;

namespace {

int failures = 0;

template <class T> std::vector<T> samples(std::size_t count) {
  using limits = std::numeric_limits<T>;
  std::vector<T> all;
  for (const T size : {T{0}, T{0.5}, T{1}, T{2}, T{2.5}, T{3}, limits::denorm_min(), limits::min(),
                       limits::max(), limits::infinity(), limits::quiet_NaN()})
    all.insert(all.end(), {size, -size});
  std::mt19937_64 random(count);
  std::uniform_real_distribution<T> unit(-1, 1);
  while (all.size() < count)
    all.insert(all.end(), {lib::fromBits<T>(static_cast<lib::Bits<T>>(random())), unit(random),
                           1 + unit(random) / 64, 8 * unit(random), 200 * unit(random)});
  return all;
}

/// Results below `floor` count as that large.
template <class T> double distance(T got, long double exact, long double floor) {
  const auto wanted = static_cast<T>(exact);
  if (std::isnan(wanted) || std::isnan(got))
    return std::isnan(wanted) && std::isnan(got) ? 0 : INFINITY;
  if (got == wanted)
    return std::signbit(got) == std::signbit(wanted) ? 0 : INFINITY;
  const long double size = std::fmax(std::fmax(std::fabs(exact), floor), std::numeric_limits<T>::min());
  return static_cast<double>(std::fabs(got - exact) / std::ldexp(1.0L, std::ilogb(size) - lib::Fraction<T>));
}

template <class T>
void compare(const char *name, double bound, bool binary, T (*ours)(T, T),
             long double (*theirs)(long double, long double), long double floor = 0) {
  const std::vector<T> first = samples<T>(binary ? 300 : 50'000), second = binary ? first : std::vector<T>{0};
  double worst = 0;
  T at[2] = {};
  for (const T x : first)
    for (const T y : second)
      if (const double error = distance(ours(x, y), theirs(x, y), floor); error > worst) {
        worst = error;
        at[0] = x;
        at[1] = y;
      }
  std::printf("%s, %zu bytes: %.2f of %g, at %a, %a\n", name, sizeof(T), worst, bound, at[0], at[1]);
  failures += worst > bound;
}

#define UNARY(name, bound, ...)                                                                              \
  compare<T>(                                                                                                \
      #name, bound, false, [](T x, T) -> T { return lib::name(x); },                                         \
      [](long double x, long double) -> long double { return name##l(x); } __VA_OPT__(, ) __VA_ARGS__)
#define BINARY(name, bound) compare<T>(#name, bound, true, lib::name, name##l)

template <class T> void compare_all() {
  UNARY(round, 0), UNARY(logb, 0), BINARY(fmod, 0), BINARY(remainder, 0), BINARY(fdim, 0);
  UNARY(exp, 2), UNARY(exp2, 2), UNARY(exp10, 2), UNARY(expm1, 2), BINARY(pow, 2), UNARY(cbrt, 2),
      BINARY(hypot, 2);
  UNARY(log, 2), UNARY(log2, 2), UNARY(log10, 2), UNARY(log1p, 2), UNARY(sin, 2), UNARY(cos, 2),
      UNARY(tan, 4);
  UNARY(asin, 4), UNARY(acos, 4), UNARY(atan, 4), BINARY(atan2, 4), UNARY(sinh, 4), UNARY(cosh, 4),
      UNARY(tanh, 4);
  UNARY(asinh, 4), UNARY(acosh, 4), UNARY(atanh, 4), UNARY(erf, 4), UNARY(erfc, 8), UNARY(tgamma, 16);
  UNARY(lgamma, 8, 16);

  using wide = long double;
  compare<T>(
      "ldexp", 0, true, [](T x, T y) { return lib::ldexp(x, std::fabs(y) < 300 ? static_cast<int>(y) : 0); },
      [](wide x, wide y) { return std::ldexp(x, std::fabs(y) < 300 ? static_cast<int>(y) : 0); });
  compare<T>("nextafter", 0, true, lib::nextafter,
             [](wide x, wide y) -> wide { return std::nextafter(static_cast<T>(x), static_cast<T>(y)); });
  compare<T>(
      "to and from 64 bits", 0, false,
      [](T x, T) {
        return std::fabs(x) < 0x1p62
                   ? lib::fromSigned<T>(static_cast<int64_t>(lib::toLong(x) * 0x9e3779b97f4a7c15))
                   : 0;
      },
      [](wide x, wide) -> wide {
        return std::fabs(x) < 0x1p62 ? static_cast<int64_t>(static_cast<int64_t>(x) * 0x9e3779b97f4a7c15) : 0;
      });
}

} // namespace

int main() {
  compare_all<float>();
  compare_all<double>();
  return failures;
}
