// No back end can block until the first of several signals is reached, so the thread polls. It hands that job
// to a new thread before it goes on with a wait that is due, and there is none while nothing waits.
#include "operations/waiter.hpp"
#include "support.hpp"
#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

namespace ox::detail {

namespace {

class waiter {
public:
  static waiter &instance() {
    static auto &only = *new waiter;
    return only;
  }

  void add(wait added) {
    const std::scoped_lock lock(mutex_);
    if (!find_poller())
      raise(errc::out_of_memory, "the system cannot start a thread to await an operation");
    waits_.push_back(std::move(added));
    news_.notify_one();
  }

private:
  using clock = std::chrono::steady_clock;

  bool find_poller() {
    return polled_ = polled_ || quietly([&] { std::thread([this] { run(); }).detach(); });
  }

  void run() {
    std::unique_lock lock(mutex_);
    do {
      polled_ = true;
      std::list<wait> due = next_due(lock);
      polled_ = false;
      // If there is no thread to be had, the others wait until this one is back.
      if (!waits_.empty())
        find_poller();
      lock.unlock();
      if (due.front().go_on())
        due.clear();
      lock.lock();
      waits_.splice(waits_.end(), due);
      news_.notify_one();
    } while (!polled_ && !waits_.empty());
  }

  /// A pause is a small part of the time that has passed, so short work is seen at once and long work costs
  /// few polls.
  std::list<wait> next_due(std::unique_lock<std::mutex> &lock) {
    constexpr clock::duration longest_pause = std::chrono::milliseconds(1);
    for (clock::time_point since = clock::now();;) {
      const auto found = std::ranges::find_if(waits_, [](const wait &each) { return each.is_due(); });
      if (found != waits_.end()) {
        std::list<wait> due;
        due.splice(due.end(), waits_, found);
        return due;
      }
      if (news_.wait_for(lock, std::min((clock::now() - since) / 16, longest_pause)) ==
          std::cv_status::no_timeout)
        since = clock::now();
    }
  }

  std::mutex mutex_;
  std::condition_variable news_;
  std::list<wait> waits_;
  bool polled_ = false;
};

} // namespace

void await_in_background(wait added) { waiter::instance().add(std::move(added)); }

} // namespace ox::detail
