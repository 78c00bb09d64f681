/// \file
/// Lazy operations. Building one touches no device; `sync_on`, `sync`, `start_on` and `co_await` run it.
/// An operation runs once, so its members take it by move.
#pragma once // IWYU pragma: private, include <ox/host.hpp>

#include <ox/detail/strided.hpp>
#include <ox/detail/task.hpp>
#include <ox/graph.hpp>
#include <tuple>

namespace ox {

template <class T> class shared_operation;
template <class T> class pending;
template <class T> class captured;
template <class T, int Rank> class tensor;
template <class T, int... Shape> class partitioned;

namespace detail {

template <class F, class... Values> auto call_or_nothing(F &function, Values &&...values) {
  if constexpr (std::is_void_v<std::invoke_result_t<F &, Values...>>) {
    function(std::forward<Values>(values)...);
    return std::tuple<>();
  } else {
    return function(std::forward<Values>(values)...);
  }
}

template <class T> inline constexpr bool is_tuple = false;
template <class... T> inline constexpr bool is_tuple<std::tuple<T...>> = true;
template <class T> inline constexpr bool is_tensor = false;
template <class T, int Rank> inline constexpr bool is_tensor<tensor<T, Rank>> = true;
template <class T> inline constexpr bool is_partition = false;
template <class T, int... Shape> inline constexpr bool is_partition<partitioned<T, Shape...>> = true;
template <class T> inline constexpr bool is_buffer = false;
template <class T> inline constexpr bool is_buffer<buffer<T>> = true;
template <class T> inline constexpr bool is_buffer<pinned_buffer<T>> = true;

template <class F, class T> auto call_with_value(F &function, T &value) {
  if constexpr (is_tuple<T> && !std::is_invocable_v<F &, T>)
    return std::apply([&](auto &...parts) { return detail::call_or_nothing(function, std::move(parts)...); },
                      value);
  else
    return detail::call_or_nothing(function, std::move(value));
}

/// A copyable form of the value.
template <class T> auto shareable(T value) {
  if constexpr (is_tuple<T>)
    return std::apply([](auto &...parts) { return std::make_tuple(detail::shareable(std::move(parts))...); },
                      value);
  else if constexpr (is_partition<T>)
    return std::move(value).unpartition().share();
  else if constexpr (is_tensor<T>)
    return std::move(value).share();
  else
    return value;
}

} // namespace detail

/// Work that gives a `T`. Dropping it before it runs does nothing. Work with no value gives `std::tuple<>`.
template <class T> class [[nodiscard("an operation does nothing until it is run")]] operation {
public:
  using value_type = T;

  operation() = default;
  operation(operation &&) noexcept = default;
  operation &operator=(operation &&) noexcept = default;

  /// False if it was moved from, or never made.
  [[nodiscard]] bool valid() const { return state_.task.get() != nullptr; }

  /// Runs it after the stream's earlier work, and waits. Throws a refusal, or the failure of a kernel.
  T sync_on(const stream &on) && { return start_at(&on).get(); }
  /// The same on a stream of its own, on the device that `ox::context()` chooses.
  T sync() && { return start_at(nullptr).get(); }
  /// These submit the work and do not wait for it.
  pending<T> start_on(const stream &on) && { return start_at(&on); }
  pending<T> start() && { return start_at(nullptr); }
  pending<T> operator co_await() && { return start_at(nullptr); }
  /// Submits all the work and gives the value at once, as a launch would: the stream's next sync throws a
  /// kernel's failure, and a graph that is being captured records it. It may not need a result on the host.
  T submit_on(const stream &on) && {
    const detail::future<T> work = std::move(state_);
    detail::record_task(on, work.task);
    return work.take(work.task.get() && work.result->value);
  }

  /// Records the work as a graph, and runs none of it. It may not need a result on the host.
  captured<T> capture_on(const stream &on) && {
    const detail::future<T> work = std::move(state_);
    graph recorded = graph::capture(on, [&] { detail::record_task(on, work.task); });
    return captured<T>(std::move(recorded), work.take(work.task.get() && work.result->value));
  }

  /// Gives the value to `function`, or the parts of a tuple if it takes those. It is called as soon as the
  /// work before it is submitted, and may return a value, an operation or nothing.
  template <class F> auto then(F function) && {
    return detail::after(
        detail::task_kind::ordered,
        [function = std::move(function)](const stream &, T &&value) mutable {
          return detail::call_with_value(function, value);
        },
        std::move(*this));
  }

  /// For several uses of one run. Tensors in the value become read-only.
  auto share() && {
    auto once = detail::after(
        detail::task_kind::shared,
        [](const stream &, T &&value) { return detail::shareable(std::move(value)); }, std::move(*this));
    return detail::internals::make<shared_operation<typename decltype(once)::value_type>>(
        std::move(detail::internals::state(once)));
  }

  /// One part of a tuple.
  template <std::size_t Position>
    requires detail::is_tuple<T>
  auto get() && {
    return std::move(*this).then([](T &&parts) { return std::get<Position>(std::move(parts)); });
  }
  auto first() &&
    requires detail::is_tuple<T>
  {
    return std::move(*this).template get<0>();
  }

  /// The rest apply the member of that name to a tensor or a partition.
  template <int... Shape> auto partition() && {
    return std::move(*this).then([](T &&t) { return std::move(t).template partition<Shape...>(); });
  }
  auto unpartition() && {
    return std::move(*this).then([](T &&t) { return std::move(t).unpartition(); });
  }
  auto to_host() && {
    return std::move(*this).then([](T &&t) { return std::move(t).to_host(); });
  }
  template <class To> auto convert() && {
    return std::move(*this).then([](T &&t) { return std::move(t).template convert<To>(); });
  }
  auto reshape(auto... extents) && {
    return std::move(*this).then([=](T &&t) { return std::move(t).reshape(extents...); });
  }
  auto slice(std::size_t axis, std::size_t first, std::size_t count) && {
    return std::move(*this).then([=](T &&t) { return std::move(t).slice(axis, first, count); });
  }
  auto permute(auto... order) && {
    return std::move(*this).then([=](T &&t) { return std::move(t).permute(order...); });
  }
  auto transpose() && {
    return std::move(*this).then([](T &&t) { return std::move(t).transpose(); });
  }
  auto broadcast(auto... extents) && {
    return std::move(*this).then([=](T &&t) { return std::move(t).broadcast(extents...); });
  }

private:
  friend detail::internals;

  pending<T> start_at(const stream *on) {
    pending<T> started;
    started.work_ = std::move(state_);
    started.execution_ = detail::start_task(on, started.work_.task);
    return started;
  }

  detail::future<T> state_;
};

/// From `operation::share`. Its work runs once, with the first use that needs it; if that fails, all uses do.
/// Copies stand for the same work. `ox::op` and `ox::zip` take one as they take an operation.
template <class T> class shared_operation {
  static_assert(std::is_copy_constructible_v<T>, "only tensors and values that can be copied can be shared");

public:
  using value_type = T;

  /// An operation that gives a copy of the value.
  operation<T> use() const {
    auto copy = [](const stream &, const T &value) { return value; };
    return detail::after(detail::task_kind::ordered, copy, detail::internals::make<operation<T>>(state_));
  }

private:
  friend detail::internals;
  detail::future<T> state_;
};

/// An operation in flight. Dropping it cancels the steps that were not yet submitted, and does not wait.
/// Those that were still run, and keep their memory until they end.
template <class T> class [[nodiscard]] pending {
public:
  pending() = default;
  pending(pending &&) noexcept = default;
  pending &operator=(pending other) noexcept {
    std::swap(work_, other.work_);
    std::swap(execution_, other.execution_);
    return *this;
  }
  ~pending() { detail::cancel_execution(execution_); }

  [[nodiscard]] bool valid() const { return execution_.get() != nullptr; }
  /// Submits the steps that have become possible, and tells whether `get` would return or throw at once.
  [[nodiscard]] bool done() const { return detail::poll_execution(execution_); }
  /// Waits, as `operation::sync_on` does.
  T get() && {
    const pending last = std::move(*this);
    return last.work_.take(detail::finish_execution(last.execution_));
  }

  /// A coroutine that has to wait goes on in a thread of the runtime.
  [[nodiscard]] bool await_ready() const { return done(); }
  template <class Coroutine> bool await_suspend(Coroutine waiting) const {
    return detail::notify_execution(
        execution_, [](void *address) { Coroutine::from_address(address).resume(); }, waiting.address());
  }
  T await_resume() { return std::move(*this).get(); }

private:
  friend operation<T>;
  detail::future<T> work_;
  detail::handle execution_;
};

/// From `operation::capture_on`. Every replay uses the same memory: it reads what the tensors that were lent
/// hold at that time (see `tensor::assign`), and overwrites the result.
template <class T> class captured {
public:
  /// Submits the work, and does not wait.
  void replay(const stream &on) const { state_.replay(on); }
  operation<std::tuple<>> replay() const {
    return detail::after(detail::task_kind::ordered, [recorded = state_](const stream &on) {
      recorded.replay(on);
      return std::tuple<>();
    });
  }

  /// The operation's value. The elements of its tensors are those of the last replay.
  [[nodiscard]] const T &result() const { return result_; }

private:
  friend detail::internals;
  friend operation<T>;
  captured(graph recorded, T result) : state_(std::move(recorded)), result_(std::move(result)) {}

  graph state_;
  T result_;
};

namespace detail {

template <class T> inline constexpr bool is_shared_operation = false;
template <class T> inline constexpr bool is_shared_operation<shared_operation<T>> = true;

template <class T> auto to_operation(T &&given) {
  using plain = std::remove_cvref_t<T>;
  constexpr bool moved = std::is_same_v<T, plain>;
  if constexpr (is_operation<plain>) {
    static_assert(moved, "an operation runs once: pass it with std::move, or share() it [ox-moved]");
    return plain(static_cast<plain &&>(const_cast<plain &>(given)));
  } else if constexpr (is_shared_operation<plain>) {
    return given.use();
  } else if constexpr (is_tensor<plain>) {
    if constexpr (moved && !std::is_copy_constructible_v<plain>)
      return detail::ready(std::forward<T>(given));
    else
      return detail::ready(given.lend(), lend_tensor(internals::state(given)));
  } else if constexpr (!moved && is_buffer<plain>) {
    return detail::ready(std::as_const(given).view());
  } else {
    static_assert(moved || std::is_copy_constructible_v<plain>,
                  "an operation takes its outputs by move: pass this with std::move [ox-moved]");
    return detail::ready(std::forward<T>(given));
  }
}

} // namespace detail

/// An operation that gives `value`. A tensor that is not moved is lent, and such a buffer gives a view.
template <class T> auto just(T &&value) { return detail::to_operation(std::forward<T>(value)); }

/// The tuple of the operations' values. They run side by side, each on a stream of its own, and the work that
/// follows waits for all. In a captured graph, only CUDA keeps them side by side.
template <class... Operations> auto zip(Operations &&...operations) {
  return detail::after(
      detail::task_kind::concurrent,
      [](const stream &, auto &&...values) {
        return std::tuple<std::remove_cvref_t<decltype(values)>...>(std::move(values)...);
      },
      detail::to_operation(std::forward<Operations>(operations))...);
}

/// An operation that calls `submit(stream)`, for work that is not lazy: `ox::launch`, `ox::copy` or
/// `ox::interop`. It may return a value, an operation or nothing.
template <class F> auto with_stream(F submit) {
  return detail::after(detail::task_kind::ordered, [submit = std::move(submit)](const stream &on) mutable {
    return detail::call_or_nothing(submit, on);
  });
}

} // namespace ox
