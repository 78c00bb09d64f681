// An operation in flight, and the three ways to bring it to its end: waiting, polling, and the waiter.
#include "operations/schedule.hpp"
#include "operations/waiter.hpp"
#include <algorithm>

namespace ox::detail {

namespace {

/// Streams of the default device that no operation is using. One each keeps their failures apart.
class idle_streams {
public:
  static idle_streams &instance() {
    static auto &only = *new idle_streams;
    return only;
  }

  stream take() {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return context().default_stream();
    }
    stream last = std::move(idle_.back());
    idle_.pop_back();
    return last;
  }
  void give_back(const stream &idle) {
    const std::scoped_lock lock(mutex_);
    if (idle_.size() < most)
      idle_.push_back(idle);
  }

private:
  static constexpr std::size_t most = 16;
  std::mutex mutex_;
  std::vector<stream> idle_;
};

class execution : public counted {
public:
  execution(const stream *on, const handle &root)
      : stream_(on ? *on : idle_streams::instance().take()), borrowed_(!on) {
    if (state_of(stream_).work->is_capturing())
      raise(errc::invalid_argument,
            "running an operation is not possible on a stream while a graph is captured "
            "from it; use capture_on or submit_on");
    work_.emplace(stream_, root);
    submit();
  }

  /// Goes through the rounds whose work has ended, or through all. Returns whether it is over.
  bool progress(bool wait) {
    std::unique_lock lock(mutex_);
    while (work_ && !cancelled_) {
      try {
        if (wait) {
          const std::vector<point> awaited = points_;
          lock.unlock();
          const on_exit again([&] { lock.lock(); });
          for (const point &each : awaited)
            each.at.await();
        } else if (!round_has_ended()) {
          return false;
        }
        if (!cancelled_)
          end_round();
      } catch (...) {
        failure_ = std::current_exception();
        work_.reset();
      }
    }
    return true;
  }

  /// Whether `progress` would get somewhere without waiting.
  bool is_due() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    bool due = lock.owns_lock();
    quietly([&] { due = due && (!work_ || cancelled_ || round_has_ended()); });
    return due;
  }

  void rethrow() {
    const std::scoped_lock lock(mutex_);
    if (failure_)
      std::rethrow_exception(failure_);
  }

  void cancel() {
    const std::scoped_lock lock(mutex_);
    cancelled_ = true;
    if (!submitting_)
      work_.reset();
  }
  bool is_cancelled() {
    const std::scoped_lock lock(mutex_);
    return cancelled_;
  }

private:
  struct point {
    std::shared_ptr<timeline> on;
    checkpoint at;
  };

  [[nodiscard]] bool round_has_ended() const {
    return std::ranges::all_of(points_, [](const point &each) { return each.at.reached->done(); });
  }

  void submit() {
    submitting_ = true;
    const on_exit done([&] { submitting_ = false; });
    is_last_round_ = work_->advance();
    points_.clear();
    for (const stream &each : work_->awaited())
      points_.push_back({state_of(each).work, state_of(each).work->record_untimed()});
  }

  void end_round() {
    try {
      for (const point &each : points_) {
        each.at.sync();
        each.on->forget(each.at);
      }
    } catch (const error &) {
      work_->spoil_shared(std::current_exception());
      throw;
    }
    if (!is_last_round_) {
      submit();
      return;
    }
    work_.reset();
    // After a failure or a cancellation the stream may hold work that fails yet, so it is not used again.
    if (borrowed_)
      idle_streams::instance().give_back(stream_);
  }

  const stream stream_;
  const bool borrowed_;
  /// Held while the user's functions run, which may cancel this very execution.
  std::recursive_mutex mutex_;
  std::optional<schedule> work_; ///< Nothing once it is over.
  std::vector<point> points_;
  std::exception_ptr failure_;
  bool is_last_round_ = false, submitting_ = false, cancelled_ = false;
};

execution &execution_of(const handle &running) { return unwrap<execution>(running, "pending operation"); }

} // namespace

handle start_task(const stream *on, const handle &task) {
  return api([&]() -> handle {
    task_of(task);
    return make_ref<execution>(on, task);
  });
}

bool poll_execution(const handle &execution) {
  // With an error_trap, an error counts as the end: `get` then has it too.
  return !api([&] { return !execution_of(execution).progress(false); });
}

bool finish_execution(const handle &execution) {
  return api([&] {
    execution_of(execution).progress(true);
    execution_of(execution).rethrow();
    return true;
  });
}

bool notify_execution(const handle &execution, void (*resume)(void *), void *address) {
  return api([&] {
    // It lives as long as `go_on` holds it.
    auto &awaited = execution_of(execution);
    auto go_on = [running = ref(&awaited), resume, address]() mutable {
      if (!running->progress(false))
        return false;
      const bool wanted = !running->is_cancelled();
      // The program may end as soon as the coroutine goes on.
      running = {};
      if (wanted)
        resume(address);
      return true;
    };
    await_in_background({[&awaited] { return awaited.is_due(); }, std::move(go_on)});
    return true;
  });
}

void cancel_execution(const handle &execution) noexcept {
  if (execution.get() && !is_forked())
    quietly([&] { execution_of(execution).cancel(); });
}

void record_task(const stream &on, const handle &task) {
  api([&] {
    schedule work(on, task);
    const bool captured = state_of(on).work->is_capturing();
    const on_exit spoil([&] {
      if (captured)
        work.spoil_shared(std::make_exception_ptr(error(
            errc::invalid_argument, "this shared operation was captured, so its value exists only in that "
                                    "graph; to use it elsewhere too, run it before the capture")));
    });
    if (!work.advance())
      raise(errc::invalid_argument, "an operation that brings a result to the host ",
            captured ? "cannot be captured; call to_host on the result of a replay"
                     : "needs sync_on or start_on, not submit_on");
  });
}

void stop_without_result() {
  stop("an operation failed, and the type of its value has no default constructor");
}

} // namespace ox::detail
