#include "operations/choices.hpp"
#include "tensor.hpp"
#include <algorithm>
#include <ox/autotune.hpp>

namespace ox::detail {

namespace {

struct autotuner_state : counted {
  std::mutex mutex;
  std::optional<choice_file> file;
  choices known;
};

std::string escaped(const std::string &field) {
  std::string result;
  for (const char c : field)
    result += c == '\\' ? "\\\\" : c == '\t' ? "\\t" : c == '\n' ? "\\n" : std::string(1, c);
  return result;
}

/// Devices of one model share their choices. A part of a GPU has fewer multiprocessors, and so its own.
std::string question_for(const device_info &device, const std::string &key,
                         const std::vector<std::string> &shapes) {
  std::string question = text(to_string(device.backend), ", ", escaped(device.name), ", ",
                              device.multiprocessors, " multiprocessors\t", escaped(key), "\t");
  for (const std::string &shape : shapes)
    question += text(&shape == shapes.data() ? "" : ", ", shape);
  return question;
}

/// The median of a few replays, or of more if they are short.
double milliseconds_of(const graph &work, const stream &on) {
  constexpr std::size_t fewest = 3, most = 31;
  constexpr double budget = 30;
  std::vector<double> times;
  for (double total = 0; times.size() < fewest || (times.size() < most && total < budget);) {
    // The device is still busy with this when the timed replay arrives, so the host's share does not count.
    work.replay(on);
    const event start = on.record();
    work.replay(on);
    total += times.emplace_back(on.record().milliseconds_since(start));
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

u32 time_all(const stream &on, const std::string &key, candidates &among,
             const std::vector<std::string> &shapes) {
  std::optional<u32> first, best;
  double best_time = 0;
  std::string refusals;
  for (u32 number = 0; number < shapes.size(); ++number) {
    trial tried;
    try {
      tried = call_user(is_trapping(), [&] { return among.attempt(number, on); });
    } catch (const error &failure) {
      if (failure.code() != errc::launch_refused)
        throw;
      refusals += text("\n  ", shapes[number], ": ", failure.what());
      continue;
    }
    first = first.value_or(number);
    if (!tried.agrees)
      raise(errc::invalid_argument, "cannot tune '", key, "': the shapes ", shapes[*first], " and ",
            shapes[number], " give different results; element ", tried.where.position, " is ",
            std::to_string(tried.where.wanted), " and ", std::to_string(tried.where.got));
    const double time = call_user(is_trapping(), [&] { return milliseconds_of(tried.work, on); });
    if (!best || time < best_time) {
      best = number;
      best_time = time;
    }
  }
  if (!best)
    raise(errc::launch_refused, "cannot tune '", key, "': no shape can be launched", refusals);
  return *best;
}

} // namespace

handle open_autotuner(const std::string &file) {
  return api([&]() -> handle {
    auto state = make_ref<autotuner_state>();
    if (!file.empty())
      state->known = state->file.emplace(file).read();
    return state;
  });
}

u32 choose_shape(const handle &autotuner, const stream &on, const std::string &key, candidates &among) {
  return api([&] {
    auto &state = unwrap<autotuner_state>(autotuner, "autotuner");
    std::vector<std::string> shapes;
    shapes.reserve(among.shapes.size());
    for (const axes &each : among.shapes)
      shapes.push_back(describe(each));
    const std::string question = question_for(state_of(on).device->info(), key, shapes);

    std::unique_lock lock(state.mutex);
    if (const auto known = state.known.find(question); known != state.known.end())
      if (const auto shape = std::ranges::find(shapes, known->second); shape != shapes.end())
        return static_cast<u32>(shape - shapes.begin());
    // A candidate may itself use this autotuner.
    lock.unlock();
    if (state_of(on).work->is_capturing())
      raise(errc::invalid_argument, "cannot tune '", key, "' while a graph is captured; run it once before");
    const u32 best = time_all(on, key, among, shapes);
    lock.lock();
    state.known[question] = shapes[best];
    if (state.file)
      state.file->add(question, shapes[best]);
    return best;
  });
}

} // namespace ox::detail
