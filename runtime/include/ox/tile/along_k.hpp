/// \file
/// Loops whose loads run ahead of them.
#pragma once // IWYU pragma: private, include <ox/tile/kernel.hpp>

#include <ox/tile/detail/ring.hpp>

namespace ox {

namespace detail::tiles {
struct staged_access {
  template <class Staged> static Staged make(staged_memory memory) { return Staged(memory); }
  template <class Staged> static staged_memory memory(const Staged &of) { return of.memory_; }
};
} // namespace detail::tiles

/// A tile of `Rows` by `Cols` that `along_k` has brought into shared memory, where `mma` reads it. Any other
/// operation takes it as a `tile`. It lasts for its iteration, so it cannot be copied, and a later use fails
/// a check: to keep the elements, assign it to a `tile`.
template <class T, int Rows, int Cols, bool Transposed> class staged_tile : detail::sealed {
public:
  using value_type = T;
  using shape_type = shape<Rows, Cols>;
  using tile_type = tile<T, Rows, Cols>;
  static constexpr int rank = 2;

  staged_tile(const staged_tile &) = delete;
  staged_tile &operator=(const staged_tile &) = delete;
  ~staged_tile() = default;

  operator tile_type() const {
    return detail::tiles::read_staged<T, (Transposed ? Cols : Rows), (Transposed ? Rows : Cols), Transposed>(
        memory_.offset());
  }

private:
  friend detail::tiles::staged_access;
  explicit staged_tile(detail::tiles::staged_memory memory) : memory_(memory) {}
  detail::tiles::staged_memory memory_;
};

/// No element moves.
template <class T, int Rows, int Cols, bool Transposed>
[[nodiscard]] auto transpose(const staged_tile<T, Rows, Cols, Transposed> &values) {
  using access = detail::tiles::staged_access;
  return access::make<staged_tile<T, Cols, Rows, !Transposed>>(access::memory(values));
}

namespace detail::tiles {

/// The strips of a loop, whose tiles lie one after the other in a stage.
template <int Step, class... Strips> struct strips {
  static constexpr u32 bytes = 0, tma_bytes = 0;
  static bool suits_tma() { return true; }
  template <u32> static void by_threads(u32 /*step*/, u32 /*offset*/) {}
  static void by_tma(u32 /*step*/, u32 /*offset*/, mbarrier & /*done*/, bool /*paired*/) {}
};

template <int Step, class First, class... Rest> struct strips<Step, First, Rest...> {
  using fetch = fetcher<First, Step>;
  using others = strips<Step, Rest...>;
  using staged = staged_tile<typename First::value_type, (First::flipped ? fetch::cols : fetch::rows),
                             (First::flipped ? fetch::rows : fetch::cols), First::flipped>;
  static constexpr u32 bytes = fetch::bytes + others::bytes, tma_bytes = fetch::tma_bytes + others::tma_bytes;

  explicit strips(const First &head, const Rest &...tail) : first(head), rest(tail...) {}

  [[nodiscard]] bool suits_tma() const { return fetch::suits_tma(first) && rest.suits_tma(); }
  template <u32 Threads> void by_threads(u32 step, u32 offset) const {
    fetch::template by_threads<Threads>(first, step, offset);
    rest.template by_threads<Threads>(step, offset + fetch::bytes);
  }
  void by_tma(u32 step, u32 offset, mbarrier &done, bool paired) const {
    fetch::by_tma(first, step, offset, done, paired);
    rest.by_tma(step, offset + fetch::bytes, done, paired);
  }

  template <std::size_t I> static auto get(staged_memory memory) {
    if constexpr (I == 0)
      return staged_access::make<staged>(memory);
    else
      return others::template get<I - 1>(memory.after(fetch::bytes));
  }

  First first;
  others rest;
};

/// The tiles of one step, for a structured binding.
template <class Strips, std::size_t Count> class step_tiles : exposed {
public:
  step_tiles(const step_tiles &) = delete;
  step_tiles &operator=(const step_tiles &) = delete;
  ~step_tiles() = default;

  template <std::size_t I> [[nodiscard]] auto get() const { return Strips::template get<I>(memory_); }

private:
  friend staged_access;
  explicit step_tiles(staged_memory memory) : memory_(memory) {}
  staged_memory memory_;
};

template <class Strips, std::size_t Count> class pipeline : exposed {
public:
  struct sentinel {};
  class iterator : exposed {
  public:
    auto operator*() const {
      if constexpr (Count == 1)
        return Strips::template get<0>(ring_->current());
      else
        return staged_access::make<step_tiles<Strips, Count>>(ring_->current());
    }
    void operator++() { ring_->advance(); }
    bool operator!=(sentinel) const { return !ring_->at_end(); }

  private:
    friend pipeline;
    explicit iterator(ring<Strips> &stages) : ring_(&stages) {}
    ring<Strips> *ring_;
  };

  pipeline(const Strips &source, u32 steps) : ring_(source, steps) {}
  iterator begin() { return iterator(ring_); }
  // Not static: a kernel may call no static function of this namespace.
  [[nodiscard]] sentinel end() const { return {}; } // NOLINT(readability-convert-member-functions-to-static)

private:
  ring<Strips> ring_;
};

/// A derived class could hide the members with its own.
template <class X> inline constexpr bool is_strip = false;
template <class T, int Rank, int Width, bool Down, bool Flipped, bool MayShare>
inline constexpr bool is_strip<strip<T, Rank, Width, Down, Flipped, MayShare>> = true;
template <class X>
concept any_strip = is_strip<X>;

} // namespace detail::tiles

/// Walks rows from left to right and columns from top to bottom, `Step` elements at a time, for at most
/// `most_steps` steps. Each step has a `staged_tile` of each strip, padded with zero. The launch is refused
/// unless all strips are equally long.
///
///     for (auto [x, y] : ox::along_k<64>(a.rows_of(c), b.cols_of(c)))
template <int Step, detail::tiles::any_strip First, detail::tiles::any_strip... Rest>
[[nodiscard]] auto along_k(std::size_t most_steps, const First &first, const Rest &...rest) {
  using namespace detail::tiles;
  (require_same_extent<First::axis, Rest::axis>(first.tensor, rest.tensor), ...);
  const detail::u64 length = detail::tensor_access::geometry(first.tensor).extent[First::axis];
  const detail::u64 steps = least<detail::u64>((length + Step - 1) / Step, most_steps);
  // A check of bounds would share its site with the line's others, which would keep blocks from pairing.
  if (steps >> 31 != 0)
    __assert_fail("along_k takes fewer than 2^31 steps", "", 0, "");
  using source = strips<Step, First, Rest...>;
  return pipeline<source, 1 + sizeof...(Rest)>(source(first, rest...), static_cast<detail::u32>(steps));
}
/// The same, to their end.
template <int Step, detail::tiles::any_strip... Strips> [[nodiscard]] auto along_k(const Strips &...each) {
  return ox::along_k<Step>(~std::size_t{0}, each...);
}

} // namespace ox

// NOLINTBEGIN(bugprone-std-namespace-modification)
template <class Strips, std::size_t Count>
struct std::tuple_size<ox::detail::tiles::step_tiles<Strips, Count>> : integral_constant<size_t, Count> {};
template <std::size_t I, class Strips, std::size_t Count>
struct std::tuple_element<I, ox::detail::tiles::step_tiles<Strips, Count>> {
  using type = decltype(Strips::template get<I>(declval<ox::detail::tiles::staged_memory>()));
};
// NOLINTEND(bugprone-std-namespace-modification)
