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

# The compiler is asked, since a 32-bit system often runs on a 64-bit kernel.
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" STIPPLE_TARGETS_X86_64)
check_symbol_exists(__aarch64__ "" STIPPLE_TARGETS_AARCH64)
check_symbol_exists(__ARM_PCS_VFP "" STIPPLE_TARGETS_ARM)

add_kernel_level(scalar)
if(STIPPLE_TARGETS_X86_64)
  add_kernel_level(avx2 -mavx2 -mbmi2 -mpopcnt)
  add_kernel_level(avx512 -mavx512f -mavx512bw -mavx512vl -mavx512dq -mavx512vnni -mbmi2 -mpopcnt)
elseif(STIPPLE_TARGETS_AARCH64)
  # Every such CPU has NEON, so the scalar level would otherwise be the same code, and no check on it.
  target_compile_options(kernels_scalar PRIVATE -fno-tree-vectorize -fno-tree-slp-vectorize)
  add_kernel_level(neon)
  add_kernel_level(neon_dot -march=armv8.2-a+dotprod -DKERNELS_NEON)
elseif(STIPPLE_TARGETS_ARM)
  add_kernel_level(neon -march=armv7-a -mfpu=neon)
endif()
