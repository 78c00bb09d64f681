find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT OX_CUDA)
  list(FILTER sources EXCLUDE REGEX "toolkit_test")
endif()
# cuda.h renames the driver's entry points with macros, which must not reach the other files.
set_source_files_properties(toolkit_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

function(ox_runtime_tests target)
  add_executable(${target} EXCLUDE_FROM_ALL ${sources} ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include ${PROJECT_SOURCE_DIR}/runtime/src)
  target_link_libraries(${target} PRIVATE GTest::gmock GTest::gtest ${CMAKE_DL_LIBS})
  target_compile_definitions(${target} PRIVATE OX_STORED="${PROJECT_SOURCE_DIR}/test/programs/compatibility/Inputs")
  if(OX_CUDA)
    target_include_directories(${target} SYSTEM PRIVATE ${OX_CUDA}/include)
    target_compile_definitions(${target} PRIVATE OX_DRIVER_STUB="${OX_CUDA}/lib64/stubs/libcuda.so")
  endif()
endfunction()

# Quick to rebuild while working on the runtime. clang-tidy takes its flags from this one.
ox_runtime_tests(runtime-tests)
target_link_libraries(runtime-tests PRIVATE ox)

# The suite runs these two, each with the library's sources compiled into it.
get_target_property(library ox SOURCES)
list(TRANSFORM library PREPEND ${PROJECT_SOURCE_DIR}/runtime/)
# Of Vulkan and WebGPU they have what needs no driver.
file(GLOB portable CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/src/portable/*.cpp)
list(FILTER portable EXCLUDE REGEX "adapter\\.cpp$")
list(APPEND library ${portable})
set_source_files_properties(${library} PROPERTIES UNITY_GROUP library)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP tests)
# It defines what ox/detail/compiler.hpp gives other bodies.
set_source_files_properties(${PROJECT_SOURCE_DIR}/runtime/src/markers.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set(asan -fsanitize=address,undefined -fno-sanitize-recover=all)
set(tsan -fsanitize=thread)
foreach(sanitizer asan tsan)
  set(target runtime-tests-${sanitizer})
  ox_runtime_tests(${target} ${library})
  target_compile_options(${target} PRIVATE -O0 -g1 ${${sanitizer}})
  target_link_options(${target} PRIVATE ${${sanitizer}})
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ON
    UNITY_BUILD_MODE GROUP
    # The library's own names, and its using-directives, must come after the public headers.
    UNITY_BUILD_CODE_BEFORE_INCLUDE "#include <ox/autotune.hpp>"
    EXPORT_COMPILE_COMMANDS OFF
    OUTPUT_NAME ${sanitizer})
  add_dependencies(tests ${target})
endforeach()
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
