include_directories(${CMAKE_CURRENT_SOURCE_DIR} include ${CMAKE_CURRENT_BINARY_DIR})
add_compile_definitions(STIPPLE_VERSION="${PROJECT_VERSION}")

include(kernels/Kernels.cmake)

# The layers that know nothing of SQLite.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
     base/*.c image/*.c codec/*.c descriptors/*.c search/*.c classifier/*.c)
add_library(stipple_core OBJECT ${core_sources} kernels/cpu.c)
target_link_libraries(stipple_core PUBLIC PkgConfig::CODECS ${LIBSVM_LIBRARY} Threads::Threads m)
include(codec/Formats.cmake OPTIONAL)

add_library(stipple_static STATIC ${kernel_objects})
target_link_libraries(stipple_static PUBLIC stipple_core)
target_include_directories(stipple_static PUBLIC include)
