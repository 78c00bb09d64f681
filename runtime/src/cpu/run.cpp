#include "cpu/run.hpp"
#include "cpu/checker.hpp"
#include "report.hpp"
#include <algorithm>

namespace ox::detail::cpu {

namespace {

/// The memory of the block that a thread is running. It is kept from one launch to the next.
std::byte *block_memory(u64 bytes) {
  struct alignas(abi::cpu_memory_alignment) page {
    std::byte bytes[abi::cpu_memory_alignment];
  };
  thread_local std::vector<page> pages;
  pages.resize(std::max<u64>({pages.size(), divide_up(bytes, sizeof(page)), 1}));
  return pages.front().bytes;
}

class launch_job final : public job {
public:
  launch_job(const abi::kernel &kernel, const abi::geometry &grid, const void *parameters, mailbox &failures,
             u64 batch, checker *checks)
      : job(volume(grid.blocks), batch), kernel_(kernel), grid_(grid), parameters_(parameters),
        failures_(failures), checks_(checks) {}

private:
  struct block : abi::cpu_block {
    launch_job *job;
  };

  static launch_job &of(abi::cpu_block *running) { return *static_cast<block *>(running)->job; }

  /// Threads that wait for others give up from now on.
  bool is_first_to_fail() {
    const std::atomic_ref flag(failed_);
    return flag.load() == 0 && flag.exchange(1) == 0;
  }

  static void fail(abi::cpu_block *running, u32 site, u64 index, u64 size) {
    if (launch_job &self = of(running); self.is_first_to_fail() && !self.failures_.has_failure())
      self.failures_.post(check_failure(self.kernel_, site, index, size));
  }

  static void diverge(abi::cpu_block *running, u32 thread, u32 site, u32 other_thread, u32 other_site) {
    launch_job &self = of(running);
    if (!self.is_first_to_fail())
      return;
    const auto state = [&](u32 number, u32 at) {
      const std::string who = "thread " + coordinates(number, self.grid_.threads);
      if (at == abi::no_site)
        return who + " has ended";
      return text(who, " waits in ", self.kernel_.sites[at].text, " at ", place(self.kernel_, at));
    };
    const auto &blocks = self.grid_.blocks;
    const u64 number = (u64{running->id[2]} * blocks[1] + running->id[1]) * blocks[0] + running->id[0];
    self.failures_.post(
        {errc::divergent_barrier,
         text("divergent barrier in kernel '", self.kernel_.name, "', block ", coordinates(number, blocks),
              ": ", state(thread, site), ", but ", state(other_thread, other_site))});
  }

  static void access(abi::cpu_block *running, u32 site, u32 thread, const void *address, u64 size) {
    if (launch_job &self = of(running); !self.failures_.has_failure())
      self.guarded([&] {
        if (const auto race = self.checks_->access(site, thread, to_address(address), size))
          self.failures_.post(*race);
      });
  }

  static void order(abi::cpu_block *running, u32 warp) { of(running).checks_->order(warp); }

  template <class Step> void guarded(const Step &step) {
    if (!quietly(step))
      failures_.post({errc::out_of_memory, text("out of memory while running kernel '", kernel_.name, "'")});
  }

  void work() override {
    guarded([&] { run_blocks(); });
  }

  void run_blocks() {
    const u64 dynamic_at = round_up(kernel_.static_shared, abi::cpu_memory_alignment);
    const u64 scratch_at = dynamic_at + round_up(grid_.dynamic_shared, abi::cpu_memory_alignment);
    std::byte *memory = block_memory(scratch_at + kernel_.cpu_scratch);
    block running{
        {grid_, {}, memory, memory + dynamic_at, memory + scratch_at, fail, diverge, access, order, &failed_},
        this};

    auto &id = running.id;
    for (u64 number = 0, end = 0; take(number, end);) {
      const u64 row = number / grid_.blocks[0];
      id[0] = static_cast<u32>(number % grid_.blocks[0]);
      id[1] = static_cast<u32>(row % grid_.blocks[1]);
      id[2] = static_cast<u32>(row / grid_.blocks[1]);
      for (; number < end; ++number) {
        if (checks_)
          checks_->begin_block(running);
        kernel_.cpu(parameters_, &running);
        for (unsigned axis = 0; axis < 3 && ++id[axis] == grid_.blocks[axis]; ++axis)
          id[axis] = 0;
      }
    }
  }

  const abi::kernel &kernel_;
  const abi::geometry &grid_;
  const void *parameters_;
  mailbox &failures_;
  checker *checks_;
  u32 failed_ = 0;
};

} // namespace

std::optional<error> mailbox::take() {
  const std::scoped_lock lock(mutex_);
  full_ = false;
  return std::exchange(failure_, std::nullopt);
}

void mailbox::post(const error &failure) {
  const std::scoped_lock lock(mutex_);
  if (!failure_)
    failure_ = failure;
  full_ = true;
}

void run_kernel(pool &threads, const abi::kernel &kernel, const abi::geometry &grid, const void *parameters,
                mailbox &failures) {
  const u64 blocks = volume(grid.blocks);
  if (kernel.cpu_checks_races == 0) {
    // Batches make the shared counter cheap for small blocks, and many of them even out the load.
    constexpr u64 batches_per_thread = 16;
    launch_job work(kernel, grid, parameters, failures,
                    divide_up(blocks, threads.size() * batches_per_thread), nullptr);
    threads.run(work);
    return;
  }
  // As one batch, the blocks run one after another, so a report is the same in every run.
  checker checks(kernel, grid, parameters);
  launch_job work(kernel, grid, parameters, failures, blocks, &checks);
  threads.run(work);
  if (const auto &unwritten = checks.unwritten_read())
    failures.post(*unwritten);
}

} // namespace ox::detail::cpu
