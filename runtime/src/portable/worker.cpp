#include "portable/worker.hpp"
#include "report.hpp"
#include <algorithm>
#include <chrono>
#include <cstring>

namespace ox::detail::portable {

namespace {

constexpr u64 most_unfinished_commands = 4096;

double host_milliseconds() {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

} // namespace

bool failure_record::claim_reset() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(needs_reset_, false);
}

bool failure_record::has_failure() {
  const std::scoped_lock lock(mutex_);
  return failure_.has_value();
}

std::optional<error> failure_record::take() {
  const std::scoped_lock lock(mutex_);
  const std::optional<abi::shader_failure> found = std::exchange(failure_, std::nullopt);
  if (!found)
    return std::nullopt;
  needs_reset_ = is_stale_ = true;
  return check_failure(*static_cast<const abi::kernel *>(to_pointer(found->tag)), found->site, found->index,
                       found->size);
}

void failure_record::deliver(const abi::shader_failure &found, bool was_reset) {
  const std::scoped_lock lock(mutex_);
  is_stale_ = is_stale_ && !was_reset;
  if (!is_stale_ && found.claimed != 0)
    failure_ = found;
}

worker::worker(gpu &driver, heap &memory)
    : gpu_(driver), uniforms_(memory.allocate_internal(most_uniform_bytes)) {
  if (!quietly([&] { thread_ = std::thread([this] { serve(); }); }))
    raise(errc::out_of_memory, "the system cannot start another thread for a device");
}

worker::~worker() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_one();
  thread_.join();
}

void worker::throw_if_lost() const {
  if (lost_)
    throw error(*lost_);
}

u64 worker::post(std::shared_ptr<const command> work) {
  std::unique_lock lock(mutex_);
  has_progress_.wait(lock, [&] { return lost_ || posted_ - finished_ < most_unfinished_commands; });
  throw_if_lost();
  pending_.push_back(std::move(work));
  has_work_.notify_one();
  return ++posted_;
}

void worker::await(u64 number) {
  std::unique_lock lock(mutex_);
  has_progress_.wait(lock, [&] { return lost_ || finished_ >= number; });
  throw_if_lost();
}

void worker::await_all() {
  std::unique_lock lock(mutex_);
  const u64 last = posted_;
  lock.unlock();
  await(last);
}

bool worker::has_finished(u64 number) {
  const std::scoped_lock lock(mutex_);
  throw_if_lost();
  return finished_ >= number;
}

void worker::serve() try {
  while (true) {
    std::unique_lock lock(mutex_);
    has_work_.wait(lock, [&] { return stopping_ || !pending_.empty() || !in_flight_.empty(); });
    std::vector<std::shared_ptr<const command>> taken = std::exchange(pending_, {});
    lock.unlock();
    if (taken.empty() && in_flight_.empty())
      return;
    if (taken.empty()) {
      finish_oldest();
      continue;
    }
    for (std::shared_ptr<const command> &work : taken) {
      std::visit([&](const auto &kind) { encode(kind); }, *work);
      work.reset();
      ++encoded_;
      if (open_.ended_at)
        submit();
    }
    submit();
  }
} catch (const std::exception &failure) {
  const std::scoped_lock lock(mutex_);
  lost_.emplace(errc::driver, text(failure.what(), "; the device cannot be used again in this process"));
  has_progress_.notify_all();
}

bool worker::is_being_written(std::span<const std::byte> memory) const {
  const auto writes = [&](const batch &work) {
    return std::ranges::any_of(work.written, [&](std::span<const std::byte> other) {
      return std::less()(memory.data(), other.data() + other.size()) &&
             std::less()(other.data(), memory.data() + memory.size());
    });
  };
  return writes(open_) || std::ranges::any_of(in_flight_, writes);
}

void worker::encode(const upload &work) {
  if (is_being_written({work.source, work.target.bytes}))
    finish_all();
  for (u64 done = 0; done < work.target.bytes; done += transfer_bytes) {
    const u64 bytes = std::min(work.target.bytes - done, transfer_bytes);
    make_room(bytes);
    open_.steps.emplace_back(upload{work.source + done, work.target.part(done, bytes)});
  }
}

void worker::encode(const download &work) {
  for (u64 done = 0; done < work.source.bytes; done += transfer_bytes) {
    const u64 bytes = std::min(work.source.bytes - done, transfer_bytes);
    make_room(bytes);
    open_.steps.emplace_back(download{work.source.part(done, bytes), work.target + done});
    open_.written.emplace_back(work.target + done, bytes);
  }
}

void worker::encode(const copy &work) {
  make_room(0);
  open_.steps.emplace_back(work);
}

void worker::encode(const zero &work) {
  make_room(0);
  open_.steps.emplace_back(work);
}

void worker::encode(const kernel_launch &work) {
  for (const upload &input : work.before)
    encode(input);
  const auto &blocks = work.grid.blocks;
  const auto &most = work.workgroups;
  for (u64 z = 0; z < blocks[2]; z += most[2])
    for (u64 y = 0; y < blocks[1]; y += most[1])
      for (u64 x = 0; x < blocks[0]; x += most[0])
        encode_part(work, {static_cast<u32>(x), static_cast<u32>(y), static_cast<u32>(z)});
  for (const download &output : work.after)
    encode(output);
}

void worker::encode_part(const kernel_launch &work, const std::array<u32, 3> &first) {
  const u64 bytes = round_up(work.uniform.size(), granule);
  if (open_.uniforms.size() + bytes > most_uniform_bytes)
    submit();
  make_room(0);

  abi::shader_launch part{};
  part.dynamic_shared = work.grid.dynamic_shared;
  dispatch call{work.code, work.bindings, {}};
  for (unsigned axis = 0; axis < 3; ++axis) {
    part.first_block[axis] = first[axis];
    part.blocks[axis] = work.grid.blocks[axis];
    call.workgroups[axis] = std::min(work.grid.blocks[axis] - first[axis], work.workgroups[axis]);
  }
  const u64 offset = open_.uniforms.size();
  open_.uniforms.resize(offset + bytes);
  std::memcpy(&open_.uniforms[offset], work.uniform.data(), work.uniform.size());
  std::memcpy(&open_.uniforms[offset], &part, sizeof part);
  call.bindings[abi::launch_binding] = {uniforms_, offset, work.uniform.size()};
  open_.steps.emplace_back(std::move(call));
  watch(work.failures);
}

void worker::encode(const reset &work) {
  encode(zero{work.failures->memory});
  watch(work.failures).was_reset = true;
}

void worker::encode(const timestamp &work) { open_.ended_at = work.milliseconds; }

void worker::encode(const host_work &work) {
  finish_all();
  work.run();
}

worker::watched &worker::watch(const std::shared_ptr<failure_record> &record) {
  const auto known = std::ranges::find(open_.failures, record, &watched::record);
  return known != open_.failures.end() ? *known : open_.failures.emplace_back(watched{record});
}

void worker::make_room(u64 staged) {
  if (open_.steps.size() >= most_steps || open_.staged + staged > transfer_bytes)
    submit();
  open_.staged += staged;
}

void worker::submit() {
  if (open_.steps.empty() && !open_.ended_at) {
    if (in_flight_.empty())
      publish(encoded_);
    else
      in_flight_.back().last_command = encoded_;
    return;
  }
  if (in_flight_.size() == batches_in_flight)
    finish_oldest();
  batch &next = in_flight_.emplace_back(std::exchange(open_, {}));
  next.last_command = encoded_;
  if (!next.uniforms.empty())
    next.steps.insert(next.steps.begin(), upload{next.uniforms.data(), {uniforms_, 0, next.uniforms.size()}});
  for (watched &box : next.failures)
    next.steps.emplace_back(download{box.record->memory, reinterpret_cast<std::byte *>(&box.found)});
  gpu_.submit(next.steps);
}

void worker::finish_oldest() {
  const std::optional<double> ended = gpu_.finish();
  const batch &oldest = in_flight_.front();
  for (const watched &box : oldest.failures)
    box.record->deliver(box.found, box.was_reset);
  if (oldest.ended_at)
    *oldest.ended_at = ended.value_or(host_milliseconds());
  // Whoever waits to trim the pool must find its buffers unused.
  const u64 finished = oldest.last_command;
  in_flight_.pop_front();
  publish(finished);
}

void worker::finish_all() {
  submit();
  while (!in_flight_.empty())
    finish_oldest();
}

void worker::publish(u64 finished) {
  const std::scoped_lock lock(mutex_);
  finished_ = finished;
  has_progress_.notify_all();
}

} // namespace ox::detail::portable
