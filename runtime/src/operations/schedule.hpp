// Walks the tasks of an operation and submits their work. Nothing here recurses, since a loop can build a
// chain of any length.
#pragma once

#include "device_state.hpp"
#include <exception>
#include <list>
#include <ox/detail/task.hpp>

namespace ox::detail {

class task : public counted {
public:
  task(std::unique_ptr<task_body> work, task_kind of)
      : kind(of), body(std::move(work)), done(of == task_kind::ready) {}
  ~task() override;

  const task_kind kind;
  /// Only a shared task, and what lies behind it, is ever seen by two threads.
  std::mutex mutex;
  std::unique_ptr<task_body> body;
  std::vector<handle> inputs; ///< Dropped once it is done, which gives their memory back.
  bool done;
  std::exception_ptr failure;
};

inline task &task_of(const handle &operation) { return unwrap<task>(operation, "operation"); }

/// One run of a task and of all that it needs, in rounds between which the host waits for the device.
class schedule {
public:
  schedule(const stream &on, const handle &root);

  /// Submits all that it can. Returns whether that was the last of the work.
  bool advance();
  /// The streams that must finish their work so far before the next round, or before the end.
  [[nodiscard]] std::vector<stream> awaited() const;
  /// Makes later uses of the shared tasks that it ran fail. A kernel's failure alone is thrown only once.
  void spoil_shared(const std::exception_ptr &failure) const;

private:
  struct frame {
    ref<task> work;
    std::size_t next_input = 0;
    bool waited = false;
    bool in_graph = false; ///< Its inputs are being captured as branches.
  };
  struct branch;
  using place = std::list<branch>::iterator;
  /// Tasks that run in order on one stream.
  struct branch {
    stream on;
    std::vector<frame> stack;
    branch *parent = nullptr;
    std::vector<place> children;
    std::size_t running_children = 0;
  };

  /// Returns false if the branch cannot go on for now.
  bool step(branch &current);
  void run(task &work, const stream &on);
  void fork(branch &parent, const task &work);
  void join(branch &parent);

  const stream root_;
  const bool trapping_ = is_trapping();
  std::list<branch> branches_;
  std::vector<branch *> ready_, waiting_;
  std::vector<ref<task>> shared_; ///< Those that it has run.
  std::size_t forks_ = 0;
};

} // namespace ox::detail
