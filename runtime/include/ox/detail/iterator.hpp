// The iterator of slices and of their parts.
#pragma once

#include <array> // For the iterator tags, without the streams that <iterator> brings along.
#include <compare>
#include <cstddef>
#include <type_traits>

namespace ox::detail {

/// A random-access iterator that checks each access as the `operator[]` of `Elements` does.
template <class T, class Elements> class checked_iterator {
  using iterator = checked_iterator;

public:
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;
  using reference = T &;
  using pointer = T *;
  using iterator_category = std::random_access_iterator_tag;

  checked_iterator() = default;
  checked_iterator(Elements of, std::size_t at) : of_(of), at_(static_cast<difference_type>(at)) {}

  T &operator[](difference_type n) const { return of_[static_cast<std::size_t>(at_ + n)]; }
  T &operator*() const { return (*this)[0]; }
  T *operator->() const { return __builtin_addressof(**this); }

  iterator &operator+=(difference_type n) {
    at_ += n;
    return *this;
  }
  iterator &operator-=(difference_type n) { return *this += -n; }
  iterator &operator++() { return *this += 1; }
  iterator &operator--() { return *this -= 1; }
  iterator operator++(int) { return ++*this - 1; }
  iterator operator--(int) { return --*this + 1; }
  friend iterator operator+(iterator at, difference_type n) { return at += n; }
  friend iterator operator+(difference_type n, iterator at) { return at += n; }
  friend iterator operator-(iterator at, difference_type n) { return at -= n; }
  friend difference_type operator-(iterator a, iterator b) { return a.at_ - b.at_; }
  friend bool operator==(iterator a, iterator b) { return a.at_ == b.at_; }
  friend std::strong_ordering operator<=>(iterator a, iterator b) { return a.at_ <=> b.at_; }

private:
  Elements of_;
  difference_type at_ = 0;
};

} // namespace ox::detail
