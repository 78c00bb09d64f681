#include "launch/arguments.hpp"
#include "launch/tensor_map.hpp"
#include "report.hpp"
#include "tensor.hpp"
#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <ox/globals.hpp>

namespace ox::detail {

namespace {

using kind = abi::parameter_kind;

struct stub_call {
  void *block;
  const abi::kernel *kernel = nullptr;
};

constinit thread_local stub_call *expected_call = nullptr;
constinit std::mutex constants_mutex;

/// Each version of the format only adds to the one before.
bool is_known(const abi::kernel &kernel) { return kernel.version <= abi::version; }

bool is_readable(const abi::kernel &kernel) {
  return is_known(kernel) && kernel.parameter_bytes <= abi::max_parameter_bytes;
}

[[gnu::always_inline]] inline const abi::kernel &call_stub(callback stub, void *block) {
  stub_call call{block};
  {
    // The conversion of an argument may itself launch a kernel, or throw.
    const on_exit restore([outer = std::exchange(expected_call, &call)] { expected_call = outer; });
    stub();
  }
  if (!call.kernel)
    raise(errc::launch_refused, "the function given to the launch is not a kernel; it needs [[kernel]], and "
                                "its file must be compiled by oxcc");
  if (!is_known(*call.kernel))
    raise(errc::unavailable, "a kernel was compiled to format version ", call.kernel->version,
          ", but this runtime reads up to version ", abi::version,
          "; link the program with the newest oxcc that compiled a part of it");
  if (!is_readable(*call.kernel))
    refuse(*call.kernel, "its parameters take ", call.kernel->parameter_bytes, " bytes, but the limit is ",
           abi::max_parameter_bytes);
  // The slot is filled when the kernel is first loaded.
  if (!std::atomic_ref(*call.kernel->slot).load(std::memory_order_relaxed))
    check_descriptor(*call.kernel);
  return *call.kernel;
}

[[gnu::always_inline]] inline void check_view(const abi::kernel &kernel, const abi::parameter &p,
                                              const layout &view, u32 rank) {
  const u64 longest = std::max({view.extent[0], view.extent[1], view.extent[2]});
  if (longest > abi::max_extent)
    refuse(kernel, "'", p.name, "' has an extent of ", longest, ", but the limit is ", abi::max_extent);
  if (kernel.contract.coordinates == 32)
    if (const u64 reach = std::max(longest, span(view)); reach >> 32 != 0)
      refuse(kernel, "its contract says coordinates = 32, but '", p.name, "' spans ", reach, " elements");
  if (is_empty(view))
    return;

  const u64 misaligned = std::max(p.alignment, 1U) - 1;
  if ((view.address & misaligned) != 0)
    refuse(kernel, "'", p.name, "' must be aligned to ", p.alignment, " bytes, but starts ",
           view.address & misaligned, " bytes past such a boundary");
  if (rank == 1)
    return;
  for (unsigned axis = 1; axis < rank; ++axis)
    if (const u64 pitch = view.stride[axis - 1] * view.element_size;
        view.extent[axis] > 1 && (pitch & misaligned) != 0)
      refuse(kernel, "every row of '", p.name, "' must be aligned to ", p.alignment, " bytes, but its ",
             axis == 1 ? "rows" : "planes", " are ", pitch, " bytes apart");
  if (p.kind == kind::output && overlaps_itself(view))
    refuse(kernel, "the output '", p.name, "' overlaps itself: it has rows of ", view.extent[0],
           " elements, a row stride of ", view.stride[0],
           rank == 3 ? text(" and a plane stride of ", view.stride[1]) : "");
}

/// Writes an `abi::view` of the parameter's rank.
[[gnu::always_inline]] inline void store_view(std::byte *target, const layout &view, u32 rank) {
  const auto put = [&](u64 value) {
    std::memcpy(target, &value, sizeof value);
    target += sizeof value;
  };
  put(view.address);
  put(view.extent[0]);
  if (rank == 1)
    return;
  put(view.extent[1]);
  if (rank == 3)
    put(view.extent[2]);
  put(view.stride[0]);
  if (rank == 3)
    put(view.stride[1]);
}

std::string operand_value(abi::site_kind type, u64 bits) {
  if (type == abi::site_kind::signed_operand)
    return text(static_cast<std::int64_t>(bits));
  if (type == abi::site_kind::unsigned_operand)
    return text(bits);
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), std::bit_cast<double>(bits)).ptr};
}

/// Collects the operands of the condition that is being evaluated.
struct operand_log {
  const abi::kernel &kernel;
  std::vector<std::string> values;

  static void observe(void *user, u32 number, u64 bits) {
    auto &log = *static_cast<operand_log *>(user);
    const abi::site &site = log.kernel.sites[number];
    if (site.kind == abi::site_kind::condition) {
      log.values.clear();
      return;
    }
    const std::string value = operand_value(site.kind, bits), line = text(site.text, " = ", value);
    if (value != site.text && std::ranges::find(log.values, line) == log.values.end())
      log.values.push_back(line);
  }
};

std::string join(const std::vector<std::string> &parts) {
  std::string result;
  for (const std::string &part : parts)
    result += text(result.empty() ? "" : ", ", part);
  return result;
}

} // namespace

const abi::kernel &descriptor_of(callback stub) { return call_stub(stub, nullptr); }

[[gnu::hot]] arguments::arguments(const kernel_call &call, const strided *const *tensors)
    : call_(call), tensors_(tensors), kernel_(&call_stub(call.stub, block_.data())) {
  if (!tensors && tiles_of(*kernel_))
    refuse(*kernel_, "it is a Tile kernel, which takes its grid from a partition; use ox::op with no grid");
  if (kernel_->parameter_count <= usual_views)
    return;
  const auto views = static_cast<std::size_t>(
      std::ranges::count_if(std::span(kernel_->parameters, kernel_->parameter_count),
                            [](const abi::parameter &p) { return is_view(p) || may_be_tensor_map(p); }));
  if (views > usual_views) {
    many_uses_.resize(views);
    many_bound_.resize(views);
    uses_ = many_uses_.data();
    bound_ = many_bound_.data();
  }
}

// Inlined into one piece, since the driver pushes all of this out of the cache between two launches.
[[gnu::hot, gnu::flatten]] void arguments::complete(device_state &in, const abi::geometry &grid) {
  for (u32 i = 0; i < kernel_->parameter_count; ++i) {
    const abi::parameter &p = kernel_->parameters[i];
    if (is_view(p)) {
      const window &view = p.global ? in.global(p.global, p.element_size) : argument_for(i);
      if (p.rank == 1 && view.shape.extent[1] == 1 && view.shape.extent[2] == 1) [[likely]]
        bind<true>(p, view, in);
      else
        bind<false>(p, view, in);
    } else if (p.kind == kind::constant) {
      const std::scoped_lock lock(constants_mutex);
      std::memcpy(&block_[p.offset], p.global, p.size);
    } else if (may_be_tensor_map(p) && i < call_.count && call_.arguments[i].view) {
      bind_tensor_map(p, *call_.arguments[i].view, in);
    }
  }
  check_overlaps();
  check_loans();
  if (kernel_->precondition &&
      kernel_->precondition(block_.data(), &grid, [](void *, u32, u64) {}, nullptr) != abi::no_site)
    explain_precondition(grid);
}

const window &arguments::argument_for(u32 position) const {
  const abi::parameter &p = kernel_->parameters[position];
  const binding given = position < call_.count ? call_.arguments[position] : binding();
  u64 address = 0;
  std::memcpy(&address, &block_[p.offset], sizeof address);
  if (!given.view || given.view->shape.address != address)
    refuse(*kernel_, "the argument for '", p.name, "' is not a buffer or a view of one");
  if (!given.view->memory.get())
    refuse(*kernel_, "the buffer for '", p.name, "' is empty: it was moved from, or never made");
  if (given.view->shape.element_size != p.element_size)
    refuse(*kernel_, "'", p.name, "' has elements of ", p.element_size, " bytes, but its buffer has ones of ",
           given.view->shape.element_size);
  if (p.kind == kind::output && !given.writable)
    refuse(*kernel_, "it writes '", p.name, "', so the argument needs ox::mut");
  return *given.view;
}

[[gnu::always_inline]] inline void arguments::track(const abi::parameter &parameter, const window &view,
                                                    const byte_range &bytes, const device_state &in) {
  allocation &memory = memory_of(view);
  if (!memory.is_visible_to(in))
    refuse(*kernel_, "'", parameter.name, "' is on ", describe(memory.home.info()), ", but the stream is on ",
           describe(in.info()));
  const std::size_t position = view_count_++;
  uses_[position] = {&memory, bytes};
  bound_[position] = {&parameter, &view.shape};
}

/// Most of the work folds away with `OneRow`.
template <bool OneRow>
void arguments::bind(const abi::parameter &parameter, const window &view, const device_state &in) {
  const layout &given = view.shape;
  const layout shape =
      OneRow ? layout{given.address, {given.extent[0], 1, 1}, {}, given.element_size} : given;
  const u32 rank = OneRow ? 1 : parameter.rank;
  track(parameter, view, bytes_of(shape, parameter.kind == kind::output), in);
  check_view(*kernel_, parameter, shape, rank);
  // What the kernel gets is what was checked, whatever conversions the argument went through.
  store_view(&block_[parameter.offset], shape, rank);
}

[[gnu::noinline]] void arguments::bind_tensor_map(const abi::parameter &parameter, const window &view,
                                                  const device_state &in) {
  void *map = &block_[parameter.offset];
  if (const std::optional<tensor_request> request = check_tensor_map(*kernel_, parameter, map, view)) {
    track(parameter, view, bytes_of(view.shape, request->writes), in);
    in.backend->encode(*request, map);
  }
}

[[gnu::noinline]] lattice arguments::elements_of(const bound_view &view) const {
  const auto position = static_cast<std::size_t>(view.parameter - kernel_->parameters);
  const strided *tensor = tensors_ && position < call_.count ? tensors_[position] : nullptr;
  return tensor ? lattice_of(*tensor) : lattice_of(*view.shape);
}

void arguments::check_loans() const {
  for (std::size_t i = 0; i < view_count_; ++i)
    if (const auto &memory = *static_cast<const allocation *>(uses_[i].memory);
        uses_[i].bytes.writes && memory.has_loans && is_lent(memory, elements_of(bound_[i])))
      refuse(*kernel_, "it would write '", bound_[i].parameter->name,
             "', which is lent to an operation that has not run; run or drop that one first");
}

void arguments::check_overlaps() const {
  for (std::size_t second = 1; second < view_count_; ++second)
    for (std::size_t first = 0; first < second; ++first)
      if (uses_[first].bytes.conflicts(uses_[second].bytes) &&
          overlap(elements_of(bound_[first]), elements_of(bound_[second]))) {
        const auto name = [&](std::size_t i) {
          const byte_range &bytes = uses_[i].bytes;
          const u64 base = static_cast<const allocation *>(uses_[i].memory)->whole.begin;
          const u64 size = bound_[i].shape->element_size;
          return text(bytes.writes ? "the output '" : "the input '", bound_[i].parameter->name,
                      "' (elements ", (bytes.begin - base) / size, " to ", (bytes.end - base) / size - 1,
                      " of its buffer)");
        };
        refuse(*kernel_, name(first), " and ", name(second), " overlap");
      }
}

[[gnu::noinline]] void arguments::explain_precondition(const abi::geometry &grid) const {
  operand_log log{*kernel_, {}};
  const u32 site = kernel_->precondition(block_.data(), &grid, operand_log::observe, &log);
  const std::string values = log.values.empty() ? list_values() : join(log.values);
  refuse(*kernel_, "ox::require(", kernel_->sites[site].text, ") at ", place(*kernel_, site), " is false",
         values.empty() ? "" : ", with ", values);
}

std::string arguments::list_values() const {
  std::vector<std::string> values;
  const bound_view *view = bound_;
  for (const abi::parameter &p : std::span(kernel_->parameters, kernel_->parameter_count)) {
    if (is_view(p)) {
      while (view->parameter != &p)
        ++view;
      const auto &extent = view->shape->extent;
      if (p.rank == 3)
        values.push_back(text(p.name, ".planes() = ", extent[2]));
      if (p.rank >= 2)
        values.push_back(text(p.name, ".rows() = ", extent[1]));
      values.push_back(text(p.name, p.rank == 1 ? ".size() = " : ".cols() = ", extent[0]));
    } else if ((p.kind == kind::integer || p.kind == kind::natural) && p.size <= sizeof(u64)) {
      u64 bits = 0;
      std::memcpy(&bits, &block_[p.offset], p.size);
      const unsigned unused = 64 - 8 * p.size;
      const std::int64_t extended = static_cast<std::int64_t>(bits << unused) >> unused;
      values.push_back(text(p.name, " = ", p.kind == kind::integer ? text(extended) : text(bits)));
    }
  }
  return join(values);
}

void set_constant(void *target, const void *source, u64 bytes) {
  const std::scoped_lock lock(constants_mutex);
  std::memmove(target, source, bytes);
}

window global_memory(const stream &on, const void *variable, u64 element_size) {
  return api([&] { return state_of(on).device->global(variable, element_size); });
}

} // namespace ox::detail

extern "C" [[gnu::hot]] void *__ox_stub(const ox::detail::abi::kernel *kernel) noexcept {
  using namespace ox::detail;
  stub_call *const call = std::exchange(expected_call, nullptr);
  if (!call)
    stop(text("kernel '", is_known(*kernel) ? kernel->name : "?",
              "' was called as a function; run it with ox::launch"));
  call->kernel = kernel;
  return is_readable(*kernel) ? call->block : nullptr;
}
