#include "operations/schedule.hpp"
#include <algorithm>

namespace ox::detail {

namespace {

/// What the outermost destructor of a task on this thread has yet to drop.
constinit thread_local std::vector<handle> *to_drop = nullptr;

void order(const stream &later, const checkpoint &point) { state_of(later).work->wait(point); }

bool same(const stream &a, const stream &b) { return &state_of(a) == &state_of(b); }

} // namespace

task::~task() {
  if (to_drop) {
    std::ranges::move(inputs, std::back_inserter(*to_drop));
    return;
  }
  to_drop = &inputs;
  body.reset();
  while (!inputs.empty()) {
    const handle last = std::move(inputs.back());
    inputs.pop_back();
  }
  to_drop = nullptr;
}

handle make_task(task_body *body, task_kind kind, const handle *inputs, u32 count) {
  std::unique_ptr<task_body> owned(body);
  return api([&]() -> handle {
    auto result = make_ref<task>(std::move(owned), kind);
    result->inputs.assign(inputs, inputs + count);
    std::ranges::for_each(result->inputs, task_of);
    return result;
  });
}

handle checked_task(const handle &task) {
  return api([&] { return handle(&task_of(task)); });
}

schedule::schedule(const stream &on, const handle &root) : root_(on) {
  ready_.push_back(&branches_.emplace_back(branch{on, {{ref(&task_of(root))}}, nullptr, {}}));
}

bool schedule::advance() {
  ready_.insert(ready_.end(), waiting_.rbegin(), waiting_.rend());
  waiting_.clear();
  try {
    while (!ready_.empty()) {
      branch &current = *ready_.back();
      ready_.pop_back();
      join(current);
      while (!current.stack.empty() && step(current)) {
      }
      if (current.stack.empty() && current.parent && --current.parent->running_children == 0)
        ready_.push_back(current.parent);
    }
  } catch (...) {
    // A sync of the caller's stream must still cover all that was submitted.
    for (const branch &each : branches_)
      if (!same(each.on, root_))
        quietly([&] { order(root_, state_of(each.on).work->now()); });
    throw;
  }
  return waiting_.empty();
}

bool schedule::step(branch &current) {
  frame &top = current.stack.back();
  const ref<task> work = top.work;
  const std::scoped_lock lock(work->mutex);
  if (work->failure)
    std::rethrow_exception(work->failure);
  timeline &line = *state_of(current.on).work;
  const bool branches = work->kind == task_kind::concurrent && work->inputs.size() > 1;
  if (work->done) {
    current.stack.pop_back();
  } else if (top.next_input == work->inputs.size()) {
    if (work->kind == task_kind::on_host && !std::exchange(top.waited, true)) {
      waiting_.push_back(&current);
      return false;
    }
    if (std::exchange(top.in_graph, false))
      line.join_branches();
    run(*work, current.on);
  } else if (branches && !line.is_capturing()) {
    top.next_input = work->inputs.size();
    fork(current, *work);
    return false;
  } else {
    if (branches && std::exchange(top.in_graph, true))
      line.next_branch();
    else if (branches)
      line.begin_branches();
    current.stack.push_back({ref(&task_of(work->inputs[top.next_input++]))});
  }
  return true;
}

void schedule::run(task &work, const stream &on) {
  try {
    handle more = call_user(trapping_, [&] { return work.body->run(on); });
    if (more.get()) {
      work.inputs.push_back(std::move(more));
      return;
    }
  } catch (...) {
    work.failure = std::current_exception();
    work.inputs.clear();
    throw;
  }
  work.done = true;
  work.inputs.clear();
  if (work.kind == task_kind::shared)
    shared_.emplace_back(&work);
}

void schedule::fork(branch &parent, const task &work) {
  const checkpoint start = state_of(parent.on).work->now();
  for (const handle &input : work.inputs) {
    const bool stays = parent.children.empty() || task_of(input).kind == task_kind::ready;
    const stream on = stays ? parent.on : state_of(root_).side(forks_++ % stream_state::for_branches);
    if (!same(on, parent.on))
      order(on, start);
    parent.children.push_back(branches_.insert(branches_.end(), {on, {{ref(&task_of(input))}}, &parent, {}}));
  }
  parent.running_children = parent.children.size();
  std::transform(parent.children.rbegin(), parent.children.rend(), std::back_inserter(ready_),
                 [](place child) { return &*child; });
}

void schedule::join(branch &parent) {
  for (const place child : std::exchange(parent.children, {})) {
    if (!same(child->on, parent.on))
      order(parent.on, state_of(child->on).work->now());
    branches_.erase(child);
  }
}

std::vector<stream> schedule::awaited() const {
  std::vector<stream> streams;
  for (const branch *each : waiting_)
    if (std::ranges::none_of(streams, [&](const stream &known) { return same(known, each->on); }))
      streams.push_back(each->on);
  return waiting_.empty() ? std::vector{root_} : streams;
}

void schedule::spoil_shared(const std::exception_ptr &failure) const {
  for (const ref<task> &each : shared_) {
    const std::scoped_lock lock(each->mutex);
    each->failure = failure;
  }
}

} // namespace ox::detail
