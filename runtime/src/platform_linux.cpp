#include "platform.hpp"
#include "support.hpp"
#include <algorithm>
#include <cstdlib>
#include <dlfcn.h>
#include <fstream>
#include <list>
#include <pthread.h>
#include <sched.h>
#include <thread>
#include <unistd.h>
#include <vector>

// An object with kernels defines one of these for each way in which its targets differ from the default.
extern "C" [[gnu::weak]] const char __ox_without_cuda, __ox_without_cpu, __ox_with_vulkan,
    __ox_with_webgpu; // NOLINT(readability-identifier-naming)

namespace ox::detail::platform {

const char *const cuda_driver_name = "libcuda.so.1";
const char *const vulkan_loader_name = "libvulkan.so.1";
const char *const webgpu_library_name = "libwgpu_native.so";

void *open_library(const char *name, std::string &why_not) {
  void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    why_not = dlerror();
  return library;
}

void *find_symbol(void *library, const char *name) { return dlsym(library, name); }

// setenv frees the list that a getenv may be reading. Here both lists stay whole and alive for good.
void with_variable(const char *entry, const std::function<void()> &step) {
  static auto &lists = *new std::list<std::vector<char *>>;
  const std::atomic_ref current(environ);
  char **const original = current.load();
  std::vector<char *> &longer = lists.emplace_back(1, const_cast<char *>(entry));
  for (char **each = original; each && *each; ++each)
    longer.push_back(*each);
  longer.push_back(nullptr);
  current.store(longer.data());
  const on_exit restore([&] {
    char **ours = longer.data();
    current.compare_exchange_strong(ours, original);
  });
  step();
}

bool is_targeted(backend which) {
  switch (which) {
  case backend::cuda:
    return &__ox_without_cuda == nullptr;
  case backend::vulkan:
    return &__ox_with_vulkan != nullptr;
  case backend::webgpu:
    return &__ox_with_webgpu != nullptr;
  default:
    return &__ox_without_cpu == nullptr;
  }
}

void stay_loaded() {
  static const char inside = 0;
  if (Dl_info self; dladdr(&inside, &self) != 0)
    dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

void in_forked_child(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

unsigned core_count() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    return CPU_COUNT(&allowed);
  return std::max(1U, std::thread::hardware_concurrency());
}

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);)
    if (const auto colon = line.find(": "); line.starts_with("model name") && colon != std::string::npos)
      return line.substr(colon + 2);
  return "CPU";
}

static std::uint64_t page_bytes(int which) {
  return static_cast<std::uint64_t>(sysconf(which)) * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
}

std::uint64_t total_memory() { return page_bytes(_SC_PHYS_PAGES); }
std::uint64_t free_memory() { return page_bytes(_SC_AVPHYS_PAGES); }

} // namespace ox::detail::platform
