find_package(Threads REQUIRED)

add_library(ox STATIC
  src/absent.cpp
  src/capture.cpp
  src/context.cpp
  src/descriptor.cpp
  src/device_state.cpp
  src/dlpack.cpp
  src/foreign_graphs.cpp
  src/layout.cpp
  src/markers.cpp
  src/memory.cpp
  src/permutation.cpp
  src/platform_linux.cpp
  src/report.cpp
  src/stream.cpp
  src/support.cpp
  src/tensor.cpp
  src/timeline.cpp
  src/cpu/checker.cpp
  src/cpu/device.cpp
  src/cpu/pool.cpp
  src/cpu/queue.cpp
  src/cpu/run.cpp
  src/cuda/device.cpp
  src/cuda/driver.cpp
  src/cuda/first_blocks.cpp
  src/cuda/function.cpp
  src/cuda/queue.cpp
  src/launch/arguments.cpp
  src/launch/graph.cpp
  src/launch/launch.cpp
  src/launch/plan.cpp
  src/launch/tensor_map.cpp
  src/launch/realign.cpp
  src/launch/tiles.cpp
  src/operations/autotune.cpp
  src/operations/choices.cpp
  src/operations/execution.cpp
  src/operations/schedule.cpp
  src/operations/waiter.cpp)
target_include_directories(ox PUBLIC include PRIVATE src)
target_precompile_headers(ox PRIVATE <algorithm> <array> <atomic> <memory> <mutex> <optional> <span> <stdexcept>
                          <string> <unordered_map> <vector>)
target_link_libraries(ox PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(ox PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(Portable.cmake)
