// The order between streams. Each allocation remembers its latest uses, and work that conflicts with one on
// another stream first waits for that stream. Events are recorded only then, so one stream needs none.
#pragma once

#include "foreign_graphs.hpp"
#include <mutex>
#include <span>

namespace ox::detail {

class timeline;

/// The pieces of work on a timeline are numbered from 1. This is the last that is known to have ended.
using progress = std::atomic<u64>;

/// Bytes of an allocation, by address.
struct byte_range {
  u64 begin, end;
  bool writes;

  [[nodiscard]] bool conflicts(const byte_range &other) const {
    return (writes || other.writes) && begin < other.end && other.begin < end;
  }
  /// Whether all that conflicts with `other` conflicts with this too.
  [[nodiscard]] bool covers(const byte_range &other) const {
    return (writes || !other.writes) && begin <= other.begin && other.end <= end;
  }
  void include(const byte_range &other);
};

/// The uses of an allocation that later work may have to wait for.
class history {
public:
  struct entry {
    std::shared_ptr<timeline> on;
    u64 ticket;
    byte_range bytes;
  };

  history() { entries_.reserve(entries_per_timeline); }
  /// The uses that conflict with `bytes`, ended or not, with the latest last.
  [[nodiscard]] std::vector<entry> conflicts(const byte_range &bytes) const;

private:
  friend timeline;
  /// Beyond this many, two are merged, so that one stream never makes the list grow.
  static constexpr std::size_t entries_per_timeline = 8;

  void add(timeline &on, u64 ticket, const byte_range &bytes);
  void add_new(timeline &on, u64 ticket, const byte_range &bytes);
  void merge_closest(const timeline &on);

  std::vector<entry> entries_;
};

/// Memory that the runtime keeps track of.
class tracked : public counted {
public:
  history uses;
  bool is_borrowed = false;
};

struct use {
  tracked *memory;
  byte_range bytes;
};

/// A point on a timeline, and all that is known to come before it.
struct checkpoint {
  struct position {
    std::shared_ptr<progress> on;
    u64 ticket;
  };

  std::shared_ptr<signal> reached; ///< Null if there is nothing left to wait for.
  std::vector<position> after;
  std::vector<std::shared_ptr<mailbox>> mailboxes;

  /// Waits on the host, and leaves failures where they are.
  void await() const;
  /// Waits on the host, and throws the first failure.
  void sync() const;
  [[nodiscard]] bool has_failure() const;
};

/// What a stream collects in place of running it.
struct capture_log {
  struct held_use {
    ref<tracked> memory;
    byte_range bytes;
  };
  struct step {
    function *code; ///< Null for work that is no kernel.
    abi::geometry grid;
    std::vector<held_use> uses;
  };

  struct branch {
    std::size_t end; ///< The step after its last.
    std::vector<void *> last_work;
  };
  struct fork {
    std::size_t start;
    std::vector<void *> last_work;
    std::vector<branch> ended;
  };

  std::shared_ptr<mailbox> failures;
  std::vector<step> steps;
  std::vector<fork> forks; ///< Those that are open, the innermost last.

  static std::vector<held_use> hold(std::span<const use> uses);
};

/// A stream as the runtime sees it. It outlives its queue for as long as some history names it.
class timeline : public std::enable_shared_from_this<timeline> {
public:
  enum class kind : std::uint8_t { own, borrowed, internal };

  /// The right to submit one piece of work, which comes after all that conflicts with it.
  class turn {
  public:
    turn() = default;
    turn(turn &&) = default;
    turn &operator=(turn &&) = default;
    ~turn() {
      if (lock_.owns_lock() && owner_->graphs_ && !foreign_)
        owner_->leave_mark();
    }

    explicit operator bool() const { return lock_.owns_lock(); }
    queue *operator->() const { return owner_->queue_.get(); }
    /// Also tells a capture of it.
    void launch(function &code, const abi::geometry &grid, void *parameters, bool paired = false) const;
    void replay(recording &work, const std::shared_ptr<mailbox> &failures) const;

  private:
    friend timeline;
    timeline *owner_ = nullptr;
    std::unique_lock<std::mutex> lock_;
    std::optional<u64> foreign_; ///< The capture of another library's that the work goes into.
  };

  timeline(std::shared_ptr<device> runs_on, std::unique_ptr<queue> work, kind of,
           foreign_graphs *graphs = nullptr);

  /// For work that a capture can record.
  turn begin(std::span<const use> uses);
  /// For work that must run now. The turn is false during a capture and after `close`.
  turn try_begin(std::span<const use> uses);
  /// The same, but that is an error which names `what`.
  turn begin_now(std::span<const use> uses, const char *what);
  void lend(std::span<const use> uses, callback submit);

  /// The point after all work so far, leaving out what is being captured.
  checkpoint now();
  /// These two give a point whose signal stays where it is. The second costs far less.
  checkpoint record_timed();
  checkpoint record_untimed();
  void wait(const checkpoint &point);
  /// Waits for all work so far. The result's `sync` only looks for failures.
  checkpoint drain(const char *what);
  bool done();
  /// Drops the mailboxes that only the work before `ended` could have written.
  void forget(const checkpoint &ended);

  void begin_capture(capture_log &log);
  std::unique_ptr<recording> end_capture();
  bool is_capturing();
  bool is_captured_by_another();
  /// During a capture of ours, the work between these calls makes branches of the graph, which may nest. A
  /// branch comes after another only from the point on where their uses conflict. In another library's
  /// capture they stay in order.
  void begin_branches();
  void next_branch();
  void join_branches();
  /// Gives up the queue. Returns the end of its work.
  checkpoint close();

  [[nodiscard]] void *native() const { return queue_->native(); }
  [[nodiscard]] bool has_ended(u64 ticket) const { return ticket <= ended_->load(std::memory_order_acquire); }

  const device *const runs_on; ///< Only to compare: it may be gone after `close`.
  const kind origin;

private:
  struct watched {
    std::shared_ptr<mailbox> box;
    u64 ticket; ///< The latest work that may depend on it.
  };

  turn acquire(std::span<const use> uses, bool may_capture);
  std::shared_ptr<timeline> claim(std::span<const use> uses);
  [[nodiscard]] bool comes_after(const history::entry &earlier) const;
  void follow(const checkpoint &point);
  void watch(const std::shared_ptr<mailbox> &box);
  [[nodiscard]] checkpoint snapshot(std::shared_ptr<signal> reached) const;
  checkpoint hand_off();
  void mark();
  void leave_mark() noexcept;
  [[nodiscard]] std::optional<u64> foreign_capture() const;
  void refuse_capture(const char *what) const;
  void follow_branches(std::span<const use> uses);
  void also_follow(const capture_log::branch &earlier);

  const std::shared_ptr<progress> ended_ = std::make_shared<progress>(0);

  /// Held while submitting. Nobody holds those of two timelines.
  std::mutex mutex_;
  std::shared_ptr<device> device_;
  std::unique_ptr<queue> queue_;
  u64 submitted_ = 0;
  std::shared_ptr<mailbox> failures_;
  std::vector<checkpoint::position> after_;
  std::vector<watched> watched_;
  std::shared_ptr<signal> hand_off_, last_untimed_;
  u64 marked_ = 0;               ///< The work that `hand_off_` comes after.
  foreign_graphs *const graphs_; ///< Null unless another library can capture from the queue.
  /// Set during a capture and after `close`, when no more can be recorded on the queue.
  std::optional<checkpoint> sealed_;
  capture_log *capture_ = nullptr;
};

} // namespace ox::detail
