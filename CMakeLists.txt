cmake_minimum_required(VERSION 3.18)
project(stipple VERSION 0.1.0 LANGUAGES C DESCRIPTION "Image retrieval and cataloguing in one SQLite file")

option(STIPPLE_TESTS "Build the tests and benchmarks, where cmocka is installed" ON)
option(STIPPLE_STATIC "Build just the program, as one file, with no optional library" OFF)
option(STIPPLE_WERROR "Treat compiler warnings as errors" OFF)
set(STIPPLE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GNUInstallDirs)
include(Compiler)
include(Libraries)
include(Embed)

add_subdirectory(engine)
add_subdirectory(cli)
add_subdirectory(tools)
add_subdirectory(packaging)

# What `cmake --install` needs, without the tests.
add_custom_target(product)
foreach(target IN ITEMS stipple stipple_shared stipple_sqlite manual)
  if(TARGET ${target})
    add_dependencies(product ${target})
  endif()
endforeach()

if(STIPPLE_TESTS AND CMOCKA_FOUND AND NOT STIPPLE_STATIC)
  enable_testing()
  add_subdirectory(tests)
endif()
