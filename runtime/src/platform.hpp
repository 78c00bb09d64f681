// All that the runtime needs from the operating system beyond standard C++.
#pragma once

#include <cstdint>
#include <functional>
#include <ox/context.hpp>
#include <string>

namespace ox::detail::platform {

extern const char *const cuda_driver_name;
extern const char *const vulkan_loader_name;
extern const char *const webgpu_library_name;

/// The library stays loaded. Returns null, and says why, if it cannot be loaded.
void *open_library(const char *name, std::string &why_not);
void *find_symbol(void *library, const char *name);

/// Runs `step` with one more entry, "NAME=value", in the environment. Other threads may read that meanwhile,
/// but not call this.
void with_variable(const char *entry, const std::function<void()> &step);

/// Whether the `--ox-targets` of the program's objects speak for a back end: CUDA and the CPU unless some
/// object left them out, and the others if some object asked for them.
bool is_targeted(backend which);

/// If the runtime is a part of a shared library, makes `dlclose` leave that in memory.
void stay_loaded();
void in_forked_child(void (*handler)());

/// The cores that this process may use.
unsigned core_count();
std::string processor_name();
std::uint64_t total_memory();
std::uint64_t free_memory();

} // namespace ox::detail::platform
