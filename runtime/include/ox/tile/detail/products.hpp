// Products of matrices on each kind of hardware. This is trusted code: it reads shared memory at coordinates
// that are inside by the shapes.
#pragma once

#include <ox/hardware/multiprocessor.hpp>
#include <ox/hardware/wgmma.hpp>
#include <ox/tile/detail/staging.hpp>

namespace ox::detail::tiles {

/// The hardware library names tf32 by its storage.
template <class T> using hardware_t = std::conditional_t<std::is_same_v<T, tf32>, float, T>;

/// A factor in shared memory. `Outer` is M for the left one and N for the right.
template <class T, int Outer, int K, bool KMajor> struct shared_factor {
  using type = T;
  static constexpr bool in_registers = false, suits_wgmma = KMajor || sizeof(T) == 2, k_major = KMajor;
  static constexpr int rows = KMajor ? Outer : K, cols = KMajor ? K : Outer;

  [[nodiscard]] const T *at(u32 outer, u32 k) const {
    return staged_at<rows, cols, T>(offset, KMajor ? outer : k, KMajor ? k : outer);
  }

  [[nodiscard]] auto descriptor(u32 outer, u32 k) const {
    const auto &matrix = *shared_at<staging<hardware_t<T>, rows, cols>>(offset);
    if constexpr (KMajor)
      return ox::k_major(matrix, outer, k);
    else
      return ox::mn_major(matrix, k, outer);
  }

  /// 16 by 32 bytes, as `fragment::in_a` says.
  template <std::size_t N> void load(hardware_t<T> (&to)[N], u32 outer, u32 k, u32 /*block*/ = 0) const {
    const u32 lane = this_thread() % abi::warp_size;
    if constexpr (KMajor) {
      warp::load_matrices(to, at(outer + lane % 16, k + lane / 16 * N));
    } else if constexpr (sizeof(T) == 2) {
      warp::load_matrices<true>(to, at(outer + lane / 8 % 2 * 8, k + lane / 16 * 8 + lane % 8));
    } else {
#pragma unroll
      for (u32 i = 0; i < N; ++i)
        to[i] = *at(outer + fragment::in_a<T>(i).row, k + fragment::in_a<T>(i).col);
    }
  }

  u32 offset;
};

/// A left factor of 16-bit elements, whose layout is already that of the tensor cores' fragments.
template <class T, int K, std::size_t Held> struct register_factor {
  using type = T;
  static constexpr bool in_registers = true, suits_wgmma = true;

  void load(T (&to)[8], u32 /*outer*/, u32 k, u32 block) const {
    __builtin_memcpy(to, &values[(block * K + k) / 2], sizeof to);
  }

  const T (&values)[Held];
};

template <class Sum, class A, class B, int M, int N, int K> struct product {
  static constexpr extents shape = extents_of<M, N>;
  static constexpr layout held = layout_of(shape);
  /// A warpgroup has so many blocks of 64 rows, each of this width. One instruction goes `depth` along K.
  static constexpr u32 blocks = most(M / (2 * group_rows), 1), width = splits_columns(shape) ? N / 2 : N;
  static constexpr u32 depth = 32 / sizeof(A), size = held.size();
  /// A `float` factor is multiplied exactly, so it stays off the tensor cores.
  static constexpr bool suits_cores =
      is_matrix(shape) && width >= 16 && K >= depth && one_of<Sum, float, int> && !one_of<A, float, double> &&
      !std::is_same_v<B, float> && mma_types<Sum, hardware_t<A>, hardware_t<B>>;

  static bool on_cores() { return suits_cores && runs_on(mma_fp8<A> ? sm_89 : sm_80); }

  /// With `is_zero`, so is all of the sum.
  template <class Left, class Right>
  [[ox::unsafe]] static void by_cores(Sum (&sum)[size], Left a, Right b, bool is_zero) {
    if constexpr (suits_cores) {
      // A descriptor of a transposed factor starts at a panel.
      if constexpr (Left::suits_wgmma && Right::suits_wgmma && width <= 256 &&
                    (Right::k_major || width == N || width * sizeof(B) >= panel_bytes))
        if (on_sm_90a())
          return by_warpgroups(sum, a, b, is_zero);
      by_warps(sum, a, b);
    }
  }

  template <class Left, class Right>
  [[ox::unsafe]] static void by_threads(Sum (&sum)[size], Left a, Right b) {
    const u32 together = on_gpu() ? size : least(size, cpu_group);
#pragma nounroll
    for (u32 first = 0; first < size; first += together) {
      const u32 mine = index_in<held>(first);
      Sum part[size];
#pragma unroll
      for (u32 i = 0; i < together; ++i)
        part[i] = sum[first + i];
#pragma nounroll
      for (u32 k = 0; k < K; ++k) {
#pragma unroll
        for (u32 i = 0; i < together; ++i) {
          const u32 index = spread<held.registers>(i);
          part[i] =
              static_cast<Sum>(part[i] + tiles::convert_element<Sum>(*a.at(mine / N | index / N, k)) *
                                             tiles::convert_element<Sum>(*b.at(mine % N | index % N, k)));
        }
      }
#pragma unroll
      for (u32 i = 0; i < together; ++i)
        sum[first + i] = part[i];
    }
  }

private:
  template <class Left, class Right> static void by_warps(Sum (&sum)[size], Left a, Right b) {
    const u32 corner = spread<held.threads>(this_thread() & ~(abi::warp_size - 1));
#pragma unroll
    for (u32 k = 0; k < K; k += depth) {
#pragma unroll
      for (u32 block = 0; block < blocks; ++block) {
        hardware_t<A> left[depth / 2];
        a.load(left, corner / N + block * 2 * group_rows, k, block);
#pragma unroll
        for (u32 col = 0; col < width; col += 16) {
          hardware_t<B> both[depth / 2];
          b.load(both, corner % N + col, k);
          tiles::for_constants<2>([&](auto half) {
            constexpr u32 word = depth / 8;
            hardware_t<B> right[2 * word];
            __builtin_memcpy(right, &both[half * word], 4);
            __builtin_memcpy(&right[word], &both[(half + 2) * word], 4);
            Sum four[4];
            const u32 first = (block * width + col) / 2 + 4 * half;
            tiles::for_constants<4>([&](auto i) { four[i] = sum[first + i]; });
            warp::mma(four, left, right);
            tiles::for_constants<4>([&](auto i) { sum[first + i] = four[i]; });
          });
        }
      }
    }
  }

  /// ptxas 13.0 reuses the registers of a wgmma's factor that a loop does not change, though the next
  /// iteration needs them. A load that never happens makes the factor a new value each time. The compiler
  /// knows this text.
  static void renew(A (&fragment)[8]) {
    const u32 one = special_register<"nctaid.y", sm_80>();
    ptx<"{ .reg .pred ox_never; setp.ne.u32 ox_never, %1, 1; @ox_never ld.volatile.shared.v4.b32 %0, [%1]; "
        "}">(in_out(fragment), one);
  }

  /// It waits for its own work, so a sum is never in flight outside. In a loop the compiler may wait later.
  template <class Left, class Right>
  static void by_warpgroups(Sum (&sum)[size], Left a, Right b, bool is_zero) {
    const u32 group = this_warp() / 4;
    const u32 row = M > group_rows ? group * group_rows : 0, col = M > group_rows ? 0 : group * width;
    tiles::for_constants<blocks>([&](auto block) {
      Sum part[width / 2];
#pragma unroll
      for (u32 i = 0; i < width / 2; ++i)
        part[i] = sum[block * width / 2 + i];
      if constexpr (Left::in_registers) {
        // The tensor cores start on the first half of the factor while ptxas has the rest computed.
        constexpr u32 batch = most(K / depth / 2, 1U);
        detail::pin_registers(part);
        tiles::for_constants<K / depth / batch>([&](auto number) {
          A left[batch][8];
          tiles::for_constants<batch>([&](auto k) {
            a.load(left[k], 0, (number * batch + k) * depth, block);
            renew(left[k]);
          });
          wgmma::fence(left);
          tiles::for_constants<batch>([&](auto k) {
            constexpr u32 first = (number * batch + k) * depth;
            wgmma::mma(part, left[k], b.descriptor(col, first), first > 0 || !is_zero);
          });
        });
      } else {
        wgmma::fence(part);
        const u32 top = row + block * 2 * group_rows;
#pragma unroll
        for (u32 k = 0; k < K; k += depth)
          wgmma::mma(part, a.descriptor(top, k), b.descriptor(col, k), k > 0 || !is_zero);
      }
      wgmma::commit();
      wgmma::wait(part);
#pragma unroll
      for (u32 i = 0; i < width / 2; ++i)
        sum[block * width / 2 + i] = part[i];
    });
  }
};

} // namespace ox::detail::tiles
