// A timeline while a graph is captured from it, and the branches of that graph.
#include "timeline.hpp"
#include <algorithm>

namespace ox::detail {

std::vector<capture_log::held_use> capture_log::hold(std::span<const use> uses) {
  std::vector<held_use> held;
  for (const use &u : uses)
    held.push_back({ref(u.memory), u.bytes});
  return held;
}

void timeline::begin_capture(capture_log &log) {
  const std::scoped_lock lock(mutex_);
  refuse_capture("another capture");
  checkpoint before = hand_off();
  queue_->begin_capture();
  sealed_ = std::move(before);
  capture_ = &log;
}

std::unique_ptr<recording> timeline::end_capture() {
  const std::scoped_lock lock(mutex_);
  sealed_.reset();
  capture_ = nullptr;
  return queue_->end_capture();
}

bool timeline::is_capturing() {
  const std::scoped_lock lock(mutex_);
  return capture_ != nullptr || foreign_capture();
}

bool timeline::is_captured_by_another() {
  const std::scoped_lock lock(mutex_);
  return foreign_capture().has_value();
}

void timeline::begin_branches() {
  const std::scoped_lock lock(mutex_);
  if (capture_)
    capture_->forks.push_back({capture_->steps.size(), queue_->last_captured(), {}});
}

void timeline::next_branch() {
  const std::scoped_lock lock(mutex_);
  if (!capture_ || capture_->forks.empty())
    return;
  capture_log::fork &open = capture_->forks.back();
  open.ended.push_back({capture_->steps.size(), queue_->last_captured()});
  queue_->capture_after(open.last_work);
}

void timeline::join_branches() {
  const std::scoped_lock lock(mutex_);
  if (!capture_ || capture_->forks.empty())
    return;
  for (const capture_log::branch &each : capture_->forks.back().ended)
    also_follow(each);
  capture_->forks.pop_back();
}

void timeline::also_follow(const capture_log::branch &earlier) {
  std::vector<void *> both = queue_->last_captured();
  for (void *work : earlier.last_work)
    if (std::ranges::find(both, work) == both.end())
      both.push_back(work);
  queue_->capture_after(both);
}

void timeline::follow_branches(std::span<const use> uses) {
  const auto conflicts = [&](const capture_log::step &step) {
    for (const auto &[memory, bytes] : step.uses)
      for (const use &u : uses)
        if (u.memory == &*memory && u.bytes.conflicts(bytes))
          return true;
    return false;
  };
  for (const capture_log::fork &open : capture_->forks) {
    std::size_t start = open.start;
    for (const capture_log::branch &each : open.ended) {
      if (std::ranges::any_of(std::span(capture_->steps).subspan(start, each.end - start), conflicts))
        also_follow(each);
      start = each.end;
    }
  }
}

} // namespace ox::detail
