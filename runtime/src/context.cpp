#include "device_state.hpp"
#include "platform.hpp"
#include <algorithm>
#include <array>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <map>

namespace ox {

using namespace detail;

namespace {

/// In the order of preference.
constexpr std::array providers{&cuda::entry, &vulkan::entry, &webgpu::entry, &cpu::entry};

const provider *find_provider(backend which) {
  const auto *const found = std::ranges::find(providers, which, &provider::which);
  return found == providers.end() ? nullptr : *found;
}

std::vector<device_info> list_or_none(const provider &source) {
  std::vector<device_info> listed;
  quietly([&] { listed = source.list(); });
  return listed;
}

/// A GPU that the program has code for; else the CPU, or what imitates a GPU on it.
const provider &best_provider() {
  const provider *software = nullptr, *first_targeted = nullptr;
  for (const provider *candidate : providers) {
    if (!platform::is_targeted(candidate->which))
      continue;
    first_targeted = first_targeted ? first_targeted : candidate;
    const std::vector<device_info> listed = list_or_none(*candidate);
    if (listed.empty())
      continue;
    if (!candidate->driver(listed.front()).is_software)
      return *candidate;
    software = software ? software : candidate;
  }
  if (software)
    return *software;
  // Opening it says why it is not available.
  if (first_targeted && first_targeted != &cuda::entry)
    return *first_targeted;
  return list_or_none(cuda::entry).empty() ? cpu::entry : cuda::entry;
}

/// A machine without a GPU is no surprise, but one whose driver is broken would only seem slow.
void warn_of_broken_driver(const provider &chosen) {
  static constinit std::atomic_flag asked;
  if (&chosen == &cuda::entry || !platform::is_targeted(backend::cuda) || asked.test_and_set())
    return;
  if (const std::string fault = cuda::why_broken(); !fault.empty())
    std::fprintf(stderr,
                 "ox: warning: %s; using the %s back end, which OX_BACKEND=%s chooses without this warning\n",
                 fault.c_str(), chosen.name, chosen.name);
}

const provider &choose_provider(backend which) {
  if (const provider *named = find_provider(which))
    return *named;
  const char *setting = std::getenv("OX_BACKEND");
  if (!setting || !*setting) {
    const provider &best = best_provider();
    warn_of_broken_driver(best);
    return best;
  }

  std::string name = setting, choices;
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  for (const provider *p : providers) {
    if (name == p->name)
      return *p;
    choices += text(choices.empty() ? "" : ", ", p->name);
  }
  raise(errc::invalid_argument, "OX_BACKEND is '", setting, "', which is no back end; the choices are ",
        choices);
}

/// Devices stay open until the process ends: opening one is slow, and nothing is left to do at exit.
handle open_device(backend which, unsigned ordinal) {
  static constinit std::mutex mutex;
  static auto &opened = *new std::map<std::pair<backend, unsigned>, handle>;

  start_runtime();
  const provider &source = choose_provider(which);
  const std::scoped_lock lock(mutex);
  handle &state = opened[{source.which, ordinal}];
  if (!state.get()) {
    const std::vector<device_info> listed = source.list();
    if (ordinal >= listed.size())
      raise(errc::unavailable, "there is no ", source.name, " device ", ordinal, "; this machine has ",
            listed.size());
    state = make_ref<device_state>(source.open(listed[ordinal]));
  }
  return state;
}

stream make_stream(device_state &in, std::unique_ptr<queue> work, timeline::kind origin) {
  return internals::make<stream, handle>(make_ref<stream_state>(in, std::move(work), origin));
}

} // namespace

const char *to_string(backend which) {
  const provider *named = find_provider(which);
  return named ? named->name : "automatic";
}

std::string device_info::driver() const {
  return api([&] {
    const provider *source = find_provider(backend);
    if (!source || ordinal >= source->list().size())
      raise(errc::invalid_argument, "this device_info does not describe a device of this machine");
    return source->driver(*this).name;
  });
}

std::vector<device_info> devices() {
  return api([] {
    start_runtime();
    std::vector<device_info> all;
    for (const provider *source : providers)
      std::ranges::move(list_or_none(*source), std::back_inserter(all));
    return all;
  });
}

context::context(handle device) : state_(std::move(device)) {
  if (state_.get())
    default_stream_ = new_stream();
}

context::context(backend which, unsigned ordinal)
    : context(api([&] { return open_device(which, ordinal); })) {}

context context::borrow(void *native) {
  return context(api([&]() -> handle {
    start_runtime();
    unsigned ordinal = 0;
    if (std::shared_ptr<detail::device> foreign = cuda::borrow(native, ordinal))
      return make_ref<device_state>(std::move(foreign));
    return open_device(backend::cuda, ordinal);
  }));
}

context detail::make_context(std::shared_ptr<device> opened) {
  return internals::construct<context>(handle(make_ref<device_state>(std::move(opened))));
}

const device_info &context::device() const {
  static const auto &none = *new device_info;
  const device_info *info = api([&] { return &state_of(*this).info(); });
  return info ? *info : none;
}

stream context::new_stream() const {
  return api([&] {
    device_state &in = state_of(*this);
    return make_stream(in, in.backend->make_queue(), timeline::kind::own);
  });
}

stream context::borrow_stream(void *native) const {
  return api([&] {
    device_state &in = state_of(*this);
    return make_stream(in, in.backend->borrow_queue(native), timeline::kind::borrowed);
  });
}

void context::sync() const {
  api([&] {
    const std::vector<checkpoint> ends = state_of(*this).now();
    std::ranges::for_each(ends, &checkpoint::await);
    std::ranges::for_each(ends, &checkpoint::sync);
    state_of(*this).graphs.sync();
  });
}

std::size_t context::free_memory() const {
  return api([&] { return state_of(*this).backend->free_memory(); });
}

void context::trim() const {
  api([&] {
    device_state &in = state_of(*this);
    in.await();
    in.backend->trim();
  });
}

void *context::native() const {
  return api([&] { return state_of(*this).backend->native(); });
}

} // namespace ox
