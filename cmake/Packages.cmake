# `cpack` in the build folder makes a relocatable archive and a .deb of what `cmake --install` installs.
install(FILES LICENSE README.md DESTINATION share/doc/oxcc)
install(DIRECTORY docs examples bench DESTINATION share/doc/oxcc
        PATTERN .clang-tidy EXCLUDE PATTERN build EXCLUDE PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The oxcc project" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION "oxcc is Clang with a plugin that checks kernels for races and bounds, and compiles
them for GPUs and the CPU.")
set(CPACK_PACKAGE_FILE_NAME oxcc-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The plugin links no library of LLVM's: it takes them from the Clang that loads it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-${OX_LLVM_MAJOR} (>= 1:${OX_LLVM_VERSION}~)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "cmake, make, clang-tools-${OX_LLVM_MAJOR}, libclang-rt-${OX_LLVM_MAJOR}-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gdb, libvulkan1, mesa-vulkan-drivers, spirv-cross")
include(CPack)
