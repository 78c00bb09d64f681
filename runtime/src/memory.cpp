#include "memory.hpp"
#include <algorithm>
#include <cstring>

namespace ox::detail {

namespace {

[[noreturn]] void raise_out_of_memory(device_state &in, u64 count, u64 element_size) {
  raise(errc::out_of_memory, "out of memory: cannot allocate ", count, " elements of ", element_size,
        " bytes on ", describe(in.info()), ", which has ", in.backend->free_memory(), " of ",
        in.info().memory, " bytes free");
}

bool is_addressable(u64 count, u64 element_size) { return count <= abi::max_extent / element_size; }

window cover_allocation(const ref<allocation> &memory, u64 address, u64 count, u64 element_size) {
  memory->whole = {address, address + count * element_size, true};
  return {memory, {.address = address, .extent = {count, 1, 1}, .element_size = element_size}};
}

std::optional<window> try_allocate_on(device_state &in, timeline &stream, allocation::kind origin, u64 count,
                                      u64 element_size) {
  const auto memory = make_ref<allocation>(in, origin);
  if (count == 0)
    return cover_allocation(memory, 0, 0, element_size);

  // Until it has an address, the use must stand for any.
  const use all[] = {{&*memory, {0, ~u64{0}, true}}};
  // A buffer made during a capture exists from now on, and is the same in every replay.
  timeline::turn turn = stream.try_begin(all);
  if (!turn)
    turn = in.housekeeping->try_begin(all);
  const std::optional<u64> address = turn->allocate(count * element_size);
  return address ? std::optional(cover_allocation(memory, *address, count, element_size)) : std::nullopt;
}

window allocate_on(device_state &in, timeline &stream, allocation::kind origin, u64 count, u64 element_size) {
  if (!is_addressable(count, element_size))
    raise_out_of_memory(in, count, element_size);
  std::optional<window> memory = try_allocate_on(in, stream, origin, count, element_size);
  if (!memory) {
    // Memory that is waiting to be freed, or lies in the pool in smaller pieces, may make up the lack.
    in.await();
    in.backend->trim();
    memory = try_allocate_on(in, stream, origin, count, element_size);
  }
  if (!memory)
    raise_out_of_memory(in, count, element_size);
  return *memory;
}

void set_zero(timeline &stream, const use &target) {
  if (target.bytes.begin != target.bytes.end)
    stream.begin({&target, 1})->set_zero(target.bytes.begin, target.bytes.end - target.bytes.begin);
}

/// Where a copy on this stream finds the view.
location locate(const stream_state &on, const window &view) {
  const allocation &memory = memory_of(view);
  if (memory.home.info().backend != on.device->info().backend)
    raise(errc::invalid_argument, "a stream of ", describe(on.device->info()), " cannot copy a buffer of ",
          describe(memory.home.info()), "; go through to_host");
  return {view.shape.address,
          memory.origin == allocation::kind::pinned ? nullptr : memory.home.backend.get()};
}

void check_counts(u64 source, u64 target) {
  if (source != target)
    raise(errc::invalid_argument, "cannot copy ", source, " elements to a place for ", target);
}

} // namespace

allocation::~allocation() {
  if (whole.begin == whole.end)
    return;
  device &owner = *home.backend;
  const bool pooled = origin == kind::pooled || origin == kind::global;
  if (pooled && quietly([&] { release_in_order(); }))
    return;
  if (!quietly([&] { await_uses(); }))
    quietly([&] { owner.sync(); });
  quietly([&] {
    if (pooled)
      owner.release(whole.begin);
    else if (origin == kind::pinned)
      owner.release_pinned(whole.begin);
  });
}

void allocation::release_in_order() {
  // The stream that used it can reuse it at once. But it should not stall for other streams that did too.
  const std::vector<history::entry> last = uses.conflicts(whole);
  const bool alone = !last.empty() && last.back().on->runs_on == home.backend.get() &&
                     std::ranges::all_of(last, [&](const history::entry &e) {
                       return e.on == last.back().on || e.on->has_ended(e.ticket);
                     });
  timeline::turn turn = alone ? last.back().on->try_begin({}) : timeline::turn();
  if (!turn) {
    for (const history::entry &e : last)
      if (!e.on->has_ended(e.ticket))
        home.housekeeping->wait(e.on->now());
    turn = home.housekeeping->try_begin({});
  }
  turn->release(whole.begin);
}

void allocation::await_uses() {
  for (const history::entry &e : uses.conflicts(whole)) {
    const bool caller_orders = origin == kind::borrowed && e.on->origin == timeline::kind::borrowed;
    if (!caller_orders && !e.on->has_ended(e.ticket))
      e.on->now().await();
  }
}

use local_use(const stream_state &on, const window &view, bool writes) {
  if (const allocation &memory = memory_of(view); !memory.is_visible_to(*on.device))
    raise(errc::invalid_argument, "a stream of ", describe(on.device->info()), " cannot use a buffer of ",
          describe(memory.home.info()));
  return use_of(view, writes);
}

window allocate(const stream &on, u64 count, u64 element_size) {
  return api([&] {
    const stream_state &s = state_of(on);
    return allocate_on(*s.device, *s.work, allocation::kind::pooled, count, element_size);
  });
}

std::optional<window> try_allocate(const stream_state &on, u64 count, u64 element_size) {
  return try_allocate_on(*on.device, *on.work, allocation::kind::pooled, count, element_size);
}

window allocate_global(device_state &in, u64 count, u64 element_size) {
  window memory = allocate_on(in, *in.housekeeping, allocation::kind::global, count, element_size);
  set_zero(*in.housekeeping, use_of(memory, true));
  return memory;
}

window allocate_pinned(const context &in, u64 count, u64 element_size) {
  return api([&] {
    device_state &home = state_of(in);
    const auto memory = make_ref<allocation>(home, allocation::kind::pinned);
    if (count == 0)
      return cover_allocation(memory, 0, 0, element_size);
    const std::optional<u64> address = is_addressable(count, element_size)
                                           ? home.backend->allocate_pinned(count * element_size)
                                           : std::nullopt;
    if (!address)
      raise(errc::out_of_memory, "out of memory: cannot allocate ", count, " elements of ", element_size,
            " bytes in pinned host memory");
    std::memset(to_pointer(*address), 0, count * element_size);
    return cover_allocation(memory, *address, count, element_size);
  });
}

window borrow(const context &in, const void *address, u64 count, u64 element_size, u64 alignment) {
  return api([&] {
    device_state &home = state_of(in);
    const u64 begin = to_address(address);
    if (begin % alignment != 0)
      raise(errc::invalid_argument, "cannot borrow memory that is not aligned to ", alignment,
            " bytes, as its elements must be");
    if (count != 0 && (!address || !is_addressable(count, element_size) ||
                       !home.backend->reaches(begin, count * element_size)))
      raise(errc::invalid_argument, "cannot borrow ", count,
            " elements at this address: it is not memory that ", describe(home.info()), " can reach");
    return cover_allocation(make_ref<allocation>(home, allocation::kind::borrowed), begin, count,
                            element_size);
  });
}

void set_zero(const stream &on, const window &target) {
  api([&] {
    const stream_state &s = state_of(on);
    set_zero(*s.work, local_use(s, target, true));
  });
}

void copy(const stream &on, const window &source, const window &target) {
  api([&] {
    const stream_state &s = state_of(on);
    const location from = locate(s, source), to = locate(s, target);
    check_counts(source.shape.extent[0], target.shape.extent[0]);
    if (overlap(source.shape, target.shape))
      raise(errc::invalid_argument, "the source and the target of a copy overlap");
    const use uses[] = {use_of(source, false), use_of(target, true)};
    if (const u64 bytes = span_bytes(source.shape))
      s.work->begin(uses)->copy(from, to, bytes);
  });
}

void copy_from_host(const stream &on, const void *source, u64 count, const window &target) {
  api([&] {
    const char *const what = "a copy from memory that is not a pinned_buffer";
    const stream_state &s = state_of(on);
    const location to = locate(s, target);
    check_counts(count, target.shape.extent[0]);
    if (count == 0)
      return;
    const use uses[] = {use_of(target, true)};
    s.work->begin_now(uses, what)->copy({to_address(source)}, to, span_bytes(target.shape));
    s.work->drain(what);
  });
}

void copy_to_host(const stream &on, const window &source, void *target, u64 count) {
  api([&] {
    const char *const what = "a copy to memory that is not a pinned_buffer";
    const stream_state &s = state_of(on);
    const location from = locate(s, source);
    check_counts(source.shape.extent[0], count);
    const use uses[] = {use_of(source, false)};
    if (count != 0)
      s.work->begin_now(uses, what)->copy(from, {to_address(target)}, span_bytes(source.shape));
    sync(*s.work, what);
  });
}

void *await_host_access(const window &pinned, bool writes) {
  return api([&] {
    const use access = use_of(pinned, writes);
    for (const history::entry &e : access.memory->uses.conflicts(access.bytes))
      if (!e.on->has_ended(e.ticket))
        e.on->now().sync();
    return to_pointer(pinned.shape.address);
  });
}

} // namespace ox::detail
