// An operation is a graph of tasks. The library owns and walks the graph; here are only the typed values.
#pragma once

#include <optional>
#include <ox/detail/markers.hpp>
#include <ox/stream.hpp>
#include <type_traits>

namespace ox {
template <class T> class operation;
}

namespace ox::detail {

class task_body {
public:
  task_body() = default;
  task_body(const task_body &) = delete;
  task_body &operator=(const task_body &) = delete;
  virtual ~task_body() = default;

  /// Called when all inputs have their values. It may return one more input, and is then called again.
  virtual handle run(const stream &on) = 0;
};

enum class task_kind : u32 {
  ready,      ///< It has its value from the start.
  ordered,    ///< Its inputs run one after another, on its stream.
  concurrent, ///< Each input has a stream of its own.
  on_host,    ///< It runs only when the device has finished the work of its inputs.
  shared,     ///< As `ordered`, and several tasks may use its value.
};

/// Owns `body`, even if it fails.
handle make_task(task_body *body, task_kind kind, const handle *inputs, u32 count);
/// Returns its argument, which is an error if empty.
handle checked_task(const handle &task);

/// Submits all that needs no result on the host, and returns the execution. Without a stream it takes one of
/// the default device.
handle start_task(const stream *on, const handle &task);
/// These two go on with an execution. They return whether it has ended well; only the second waits.
bool poll_execution(const handle &execution);
bool finish_execution(const handle &execution);
/// Lets a thread of the runtime finish it, and then call `resume(address)` unless it was cancelled.
bool notify_execution(const handle &execution, void (*resume)(void *), void *address);
/// Nothing more is submitted once this returns.
void cancel_execution(const handle &execution) noexcept;
/// Submits all of a task to a stream, which may be capturing, and waits for nothing.
void record_task(const stream &on, const handle &task);
/// Stops the program: an error went to an `error_trap`, and the result's type has no empty value.
[[noreturn]] void stop_without_result();

template <class T> class outcome : public task_body {
public:
  std::optional<T> value;
};

/// A task, and where it leaves its value.
template <class T> struct future {
  handle task;
  outcome<T> *result = nullptr;

  T take(bool succeeded) const {
    if (succeeded)
      return std::move(*result->value);
    if constexpr (std::is_default_constructible_v<T>)
      return T();
    else
      stop_without_result();
  }
};

template <class T> struct value_of : std::type_identity<T> {};
template <class T> struct value_of<ox::operation<T>> : std::type_identity<T> {};
template <class T>
concept is_operation = !std::is_same_v<T, typename value_of<T>::type>;

template <class T> class constant_task final : public outcome<T> {
public:
  constant_task(T given, handle loan) : loan_(std::move(loan)) { this->value.emplace(std::move(given)); }
  handle run(const stream & /*on*/) override { return {}; }

private:
  handle loan_; ///< It ends when the task that uses the value has run.
};

template <class T, class Work> class computing_task final : public outcome<T> {
public:
  explicit computing_task(Work work) : work_(std::move(work)) {}
  ~computing_task() override { drop_work(); }

  handle run(const stream &on) override {
    if constexpr (!is_operation<decltype(work_(on))>) {
      this->value.emplace(work_(on));
    } else if (rest_) {
      this->value.emplace(std::move(*rest_->value));
    } else {
      const ox::operation<T> next = work_(on);
      rest_ = internals::state(next).result;
      return checked_task(internals::state(next).task);
    }
    drop_work();
    return {};
  }

private:
  void drop_work() {
    if (std::exchange(has_work_, false))
      work_.~Work();
  }

  /// A `std::optional` for each step of a chain would take longer to compile than the step.
  union {
    Work work_;
  };
  bool has_work_ = true;
  outcome<T> *rest_ = nullptr; ///< Of the operation that `work_` returned.
};

template <class T> ox::operation<T> ready(T value, handle loan = {}) {
  auto *body = new constant_task<T>(std::move(value), std::move(loan));
  return internals::make<ox::operation<T>>(future<T>{make_task(body, task_kind::ready, nullptr, 0), body});
}

/// The operation whose value is `work(stream, values of the inputs...)`, or that of the operation it returns.
template <class Work, class... Input> auto after(task_kind kind, Work work, ox::operation<Input>... inputs) {
  auto bound = [work = std::move(work), ... results = internals::state(inputs).result](
                   const stream &on) mutable { return work(on, std::move(*results->value)...); };
  using type = value_of<decltype(bound(std::declval<const stream &>()))>::type;
  const handle tasks[] = {std::move(internals::state(inputs).task)..., {}};
  auto *body = new computing_task<type, decltype(bound)>(std::move(bound));
  return internals::make<ox::operation<type>>(
      future<type>{make_task(body, kind, tasks, sizeof...(Input)), body});
}

} // namespace ox::detail
