# Compiles each family of kernels once for each instruction set, and sets `kernel_objects`.

file(GLOB family_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/families/*.c)
set(family_list "")
foreach(source IN LISTS family_sources)
  get_filename_component(family ${source} NAME_WE)
  string(APPEND family_list "KERNEL_FAMILY(${family})\n")
endforeach()
file(CONFIGURE OUTPUT kernel_families.inc CONTENT "${family_list}")

set(kernel_objects "")
macro(add_kernel_level level)
  add_library(kernels_${level} OBJECT ${family_sources} kernels/table.c)
  string(TOUPPER ${level} level_name)
  target_compile_definitions(kernels_${level} PRIVATE KERNEL_LEVEL=${level} KERNELS_${level_name})
  target_compile_options(kernels_${level} PRIVATE ${ARGN})
  list(APPEND kernel_objects $<TARGET_OBJECTS:kernels_${level}>)
endmacro()

add_kernel_level(scalar)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernel_level(avx2 -mavx2 -mbmi2 -mpopcnt)
  add_kernel_level(avx512 -mavx512f -mavx512bw -mavx512vl -mavx512dq -mavx512vnni -mbmi2 -mpopcnt)
endif()
