# Language, warnings and sanitizers for every target.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)

# Fused multiply-adds round differently, and results must be the same on every CPU.
add_compile_options(-ffp-contract=off -fno-math-errno)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wvla -Wmissing-prototypes -Wformat=2)
add_link_options(-Wl,--as-needed)

if(STIPPLE_WERROR)
  add_compile_options(-Werror)
endif()

if(STIPPLE_SANITIZE)
  add_compile_options(-fsanitize=${STIPPLE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${STIPPLE_SANITIZE})
endif()
