#include "timeline.hpp"
#include <algorithm>
#include <ranges>

namespace ox::detail {

namespace {

/// Guards every history. It is never held while work is submitted or awaited.
constinit std::mutex history_mutex;

void advance(progress &ended, u64 ticket) {
  u64 known = ended.load();
  while (known < ticket && !ended.compare_exchange_weak(known, ticket)) {
  }
}

} // namespace

void byte_range::include(const byte_range &other) {
  *this = {std::min(begin, other.begin), std::max(end, other.end), writes || other.writes};
}

std::vector<history::entry> history::conflicts(const byte_range &bytes) const {
  std::vector<entry> found;
  const std::scoped_lock lock(history_mutex);
  std::ranges::copy_if(entries_, std::back_inserter(found),
                       [&](const entry &e) { return e.bytes.conflicts(bytes); });
  return found;
}

void history::add(timeline &on, u64 ticket, const byte_range &bytes) {
  // In a loop of launches, the new use repeats one of the latest. That case touches no reference count.
  for (entry &e : std::views::reverse(entries_))
    if (e.on.get() == &on && e.bytes.begin == bytes.begin && e.bytes.end == bytes.end &&
        e.bytes.writes == bytes.writes) {
      e.ticket = ticket;
      return;
    }
  add_new(on, ticket, bytes);
}

[[gnu::noinline]] void history::add_new(timeline &on, u64 ticket, const byte_range &bytes) {
  const auto is_own = [&](const entry &e) { return e.on.get() == &on; };
  // A write has waited for what it covers, so whoever waits for the write waits for those too.
  std::erase_if(entries_, [&](const entry &e) {
    return e.on->has_ended(e.ticket) || ((bytes.writes || is_own(e)) && bytes.covers(e.bytes));
  });
  if (std::cmp_greater_equal(std::ranges::count_if(entries_, is_own), entries_per_timeline))
    merge_closest(on);
  entries_.push_back({on.shared_from_this(), ticket, bytes});
}

/// Of the successive uses by `on`, merges the two that take in the fewest bytes. Those bytes are where
/// other streams may then wait needlessly.
void history::merge_closest(const timeline &on) {
  entry *previous = nullptr, *first = nullptr, *second = nullptr;
  u64 least = 0;
  for (entry &e : entries_) {
    if (e.on.get() != &on)
      continue;
    if (previous) {
      byte_range both = e.bytes;
      both.include(previous->bytes);
      if (!first || both.end - both.begin < least) {
        least = both.end - both.begin;
        first = previous;
        second = &e;
      }
    }
    previous = &e;
  }
  second->bytes.include(first->bytes);
  second->ticket = std::max(second->ticket, first->ticket);
  entries_.erase(entries_.begin() + (first - entries_.data()));
}

void checkpoint::await() const {
  if (reached)
    reached->sync();
  // Work that failed does not count as ended, so that whoever uses its results still learns of the failure.
  if (!has_failure())
    for (const position &p : after)
      advance(*p.on, p.ticket);
}

void checkpoint::sync() const {
  await();
  for (const auto &box : mailboxes)
    if (auto failure = box->take())
      throw error(*failure);
}

bool checkpoint::has_failure() const {
  return std::ranges::any_of(mailboxes, [](const auto &box) { return box->has_failure(); });
}

[[gnu::hot]] void timeline::turn::launch(function &code, const abi::geometry &grid, void *parameters,
                                         bool paired) const {
  timeline &on = *owner_;
  mailbox &failures = foreign_      ? on.graphs_->mailbox_of(*foreign_, *on.queue_)
                      : on.capture_ ? *on.capture_->failures
                                    : *on.failures_;
  if (!foreign_ && !on.capture_)
    failures.arm(*on.queue_);
  on.queue_->launch({code, grid, parameters, failures, paired});
  if (on.capture_) {
    on.capture_->steps.back().code = &code;
    on.capture_->steps.back().grid = grid;
  }
}

void timeline::turn::replay(recording &work, const std::shared_ptr<mailbox> &failures) const {
  failures->arm(*owner_->queue_);
  owner_->watch(failures);
  owner_->queue_->replay(work);
}

timeline::timeline(std::shared_ptr<device> runs_on, std::unique_ptr<queue> work, kind of,
                   foreign_graphs *graphs)
    : runs_on(runs_on.get()), origin(of), device_(std::move(runs_on)), queue_(std::move(work)),
      failures_(of == kind::internal ? nullptr : device_->make_mailbox()),
      graphs_(queue_->is_open_to_capture() ? graphs : nullptr) {}

[[gnu::hot, gnu::flatten]] timeline::turn timeline::begin(std::span<const use> uses) {
  // The usual launch has no capture to join and no stream to wait for.
  if (!graphs_) {
    turn next;
    next.owner_ = this;
    next.lock_ = std::unique_lock(mutex_);
    if (!sealed_ && !claim(uses)) [[likely]]
      return next;
  }
  return acquire(uses, true);
}

timeline::turn timeline::try_begin(std::span<const use> uses) { return acquire(uses, false); }

[[noreturn]] static void raise_in_capture(const char *what) {
  raise(errc::invalid_argument, what, " is not possible on a stream while a graph is captured from it");
}

timeline::turn timeline::begin_now(std::span<const use> uses, const char *what) {
  turn next = try_begin(uses);
  if (!next)
    raise_in_capture(what);
  return next;
}

std::optional<u64> timeline::foreign_capture() const {
  return graphs_ && !sealed_ ? queue_->capture_in_progress() : std::nullopt;
}

void timeline::refuse_capture(const char *what) const {
  if (capture_ || foreign_capture())
    raise_in_capture(what);
}

[[gnu::noinline]] timeline::turn timeline::acquire(std::span<const use> uses, bool may_capture) {
  std::unique_lock lock(mutex_);
  turn next;
  next.owner_ = this;
  const auto granted = [&] {
    next.lock_ = std::move(lock);
    return std::move(next);
  };
  next.foreign_ = foreign_capture();
  if (next.foreign_) {
    if (!may_capture)
      return {};
    if (!std::ranges::all_of(uses, [](const use &u) { return u.memory->is_borrowed; }))
      raise(
          errc::invalid_argument,
          "a graph that another library captures can use only borrowed memory, since the runtime could "
          "neither keep a buffer of its own alive for the replays nor order them; let that library allocate");
    return granted();
  }
  while (!sealed_) {
    const std::shared_ptr<timeline> earlier = claim(uses);
    if (!earlier)
      return granted();
    lock.unlock();
    const checkpoint point = earlier->now();
    lock.lock();
    if (!sealed_)
      follow(point);
  }
  if (!capture_ || !may_capture)
    return {};
  follow_branches(uses);
  capture_->steps.push_back({nullptr, {}, capture_log::hold(uses)});
  return granted();
}

/// Enters the next piece of work in the histories, or returns a timeline that it must wait for first.
std::shared_ptr<timeline> timeline::claim(std::span<const use> uses) {
  const std::scoped_lock lock(history_mutex);
  for (const use &u : uses)
    for (const history::entry &e : u.memory->uses.entries_)
      if (e.on.get() != this && e.bytes.conflicts(u.bytes) && !comes_after(e))
        return e.on;
  ++submitted_;
  for (const use &u : uses)
    u.memory->uses.add(*this, submitted_, u.bytes);
  return nullptr;
}

bool timeline::comes_after(const history::entry &earlier) const {
  return earlier.on->has_ended(earlier.ticket) || std::ranges::any_of(after_, [&](const auto &p) {
           return p.on == earlier.on->ended_ && p.ticket >= earlier.ticket;
         });
}

void timeline::follow(const checkpoint &point) {
  if (point.reached)
    queue_->wait(*point.reached);
  ++submitted_;
  std::erase_if(after_, [](const auto &p) { return p.ticket <= p.on->load(); });
  for (const checkpoint::position &p : point.after) {
    const auto known = std::ranges::find(after_, p.on, &checkpoint::position::on);
    if (known == after_.end())
      after_.push_back(p);
    else
      known->ticket = std::max(known->ticket, p.ticket);
  }
  if (origin != kind::internal)
    for (const auto &box : point.mailboxes)
      watch(box);
}

void timeline::watch(const std::shared_ptr<mailbox> &box) {
  const auto known = std::ranges::find(watched_, box, &watched::box);
  if (known != watched_.end())
    known->ticket = submitted_;
  else if (box != failures_)
    watched_.push_back({box, submitted_});
}

void timeline::lend(std::span<const use> uses, callback submit) {
  // The lock is not held meanwhile, since `submit` may call the runtime. Whoever waited for this stream in
  // between has missed the foreign work, so the uses are entered again.
  begin(uses);
  const on_exit again([&] { begin(uses); });
  queue_->lend(submit);
}

checkpoint timeline::snapshot(std::shared_ptr<signal> reached) const {
  checkpoint point{std::move(reached), after_, {}};
  point.after.push_back({ended_, submitted_});
  // Failures upstream come first: they may be the cause of our own.
  for (const watched &w : watched_)
    point.mailboxes.push_back(w.box);
  if (failures_)
    point.mailboxes.push_back(failures_);
  return point;
}

void timeline::mark() {
  std::shared_ptr<signal> point = hand_off_ ? hand_off_ : device_->make_signal(false);
  queue_->record(*point);
  hand_off_ = std::move(point);
  marked_ = submitted_;
}

/// Another library's capture begins unannounced, and then no point can be recorded for the work before it.
void timeline::leave_mark() noexcept {
  if (graphs_ && !sealed_)
    quietly([&] { mark(); });
}

checkpoint timeline::hand_off() {
  if (!foreign_capture())
    mark();
  else if (marked_ != submitted_ && !has_ended(submitted_))
    raise_in_capture("waiting for earlier work");
  return snapshot(hand_off_);
}

checkpoint timeline::now() {
  const std::scoped_lock lock(mutex_);
  return sealed_ ? *sealed_ : hand_off();
}

checkpoint timeline::record_timed() {
  const std::scoped_lock lock(mutex_);
  refuse_capture("recording an event");
  std::shared_ptr<signal> reached = device_->make_signal(true);
  queue_->record(*reached);
  return snapshot(std::move(reached));
}

checkpoint timeline::record_untimed() {
  const std::scoped_lock lock(mutex_);
  refuse_capture("recording an event");
  if (last_untimed_.use_count() != 1)
    last_untimed_ = device_->make_signal(false);
  queue_->record(*last_untimed_);
  return snapshot(last_untimed_);
}

void timeline::wait(const checkpoint &point) {
  const std::scoped_lock lock(mutex_);
  refuse_capture("waiting for an event");
  follow(point);
  leave_mark();
}

checkpoint timeline::drain(const char *what) {
  std::unique_lock lock(mutex_);
  refuse_capture(what);
  checkpoint point = snapshot(nullptr);
  lock.unlock();
  try {
    queue_->sync();
  } catch (const error &) {
    // The caller is about to lose host memory that a copy may still use.
    quietly([&] { device_->sync(); });
    throw;
  }
  point.await();
  return point;
}

bool timeline::done() {
  const std::scoped_lock lock(mutex_);
  refuse_capture("asking whether work is done");
  return queue_->done();
}

void timeline::forget(const checkpoint &ended) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(watched_, [&](const watched &w) { return w.ticket <= ended.after.back().ticket; });
}

checkpoint timeline::close() {
  const std::scoped_lock lock(mutex_);
  if (!quietly([&] { sealed_ = has_ended(submitted_) ? snapshot(nullptr) : hand_off(); })) {
    quietly([&] { device_->sync(); });
    sealed_ = snapshot(nullptr);
  }
  queue_.reset();
  hand_off_.reset();
  last_untimed_.reset();
  failures_.reset();
  watched_.clear();
  device_.reset();
  return *sealed_;
}

} // namespace ox::detail
