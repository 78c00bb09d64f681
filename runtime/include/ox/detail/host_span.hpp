// The parameter type for elements in the host's memory.
#pragma once

#include <span>
#include <type_traits>
#include <vector>

namespace ox::detail {

template <class X, class T> inline constexpr bool is_vector_of = false;
template <class T, class Allocator> inline constexpr bool is_vector_of<std::vector<T, Allocator>, T> = true;

/// Takes what a `std::span<T>` takes. A vector or a pointer goes round the span's constructors, whose
/// constraints take Clang a tenth of a small program's time to check.
template <class T> class host_span {
  using element = std::remove_const_t<T>;
  template <class X>
  static constexpr bool is_known = std::is_same_v<X, host_span> || is_vector_of<X, element>;

public:
  host_span() = default;
  /// A template, so that `{0, 2}` is not taken for a null pointer and a count.
  template <class U>
    requires std::is_convertible_v<U (*)[], T (*)[]>
  host_span(U *first, std::size_t count) : data_(first), size_(count) {}
  template <std::size_t N> host_span(T (&values)[N]) : host_span(values, N) {}
  template <class Allocator>
    requires(!std::is_same_v<element, bool>)
  host_span(std::vector<element, Allocator> &values) : host_span(values.data(), values.size()) {}
  template <class Allocator>
    requires(!std::is_same_v<element, bool> && std::is_const_v<T>)
  host_span(const std::vector<element, Allocator> &values) : host_span(values.data(), values.size()) {}

  template <class Range>
    requires(!is_known<std::remove_cvref_t<Range>>) && std::is_convertible_v<Range, std::span<T>>
  host_span(Range &&values) { // NOLINT(bugprone-forwarding-reference-overload)
    view(static_cast<Range &&>(values));
  }
  template <class First, class End>
    requires(!std::is_pointer_v<First> || !std::is_integral_v<End>) &&
            std::is_constructible_v<std::span<T>, First, End>
  host_span(First first, End end) {
    view(std::span<T>(first, end));
  }

  [[nodiscard]] T *data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

private:
  void view(std::span<T> values) { *this = {values.data(), values.size()}; }

  T *data_ = nullptr;
  std::size_t size_ = 0;
};

} // namespace ox::detail
