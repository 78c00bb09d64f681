// Stands in for the Vulkan loader and passes calls on to REAL_LOADER. After PASSING calls of FAILING one fails
// and, as Vulkan allows, leaves rubbish in its result.
#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan_core.h>

typedef VkResult call(void *, void *, void *, void *, void *, void *);

static call *real;
static const char *failing;

// On x86-64 and Arm, one function can stand for all that take up to six integers and pointers.
static VkResult fail_once(void *a, void *b, void *c, void *d, void *e, void *f) {
  static int calls;
  if (calls++ != (getenv("PASSING") ? atoi(getenv("PASSING")) : 0))
    return real(a, b, c, d, e, f);
  if (strstr(failing, "Submit") || strstr(failing, "Wait"))
    return VK_ERROR_DEVICE_LOST;
  memset(strstr(failing, "Pipelines") ? f : d, 0x5a, sizeof(void *));
  return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) { // NOLINT(*-naming)
  void *loader = dlopen(getenv("REAL_LOADER"), RTLD_NOW | RTLD_DEEPBIND);
  const PFN_vkVoidFunction found = ((PFN_vkGetInstanceProcAddr)dlsym(loader, __func__))(instance, name);
  failing = getenv("FAILING");
  if (strcmp(name, failing) != 0)
    return found;
  real = (call *)found;
  return (PFN_vkVoidFunction)fail_once;
}
