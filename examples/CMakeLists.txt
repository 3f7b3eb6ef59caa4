# A project of its own, built against an installed stipple.
cmake_minimum_required(VERSION 3.18)
project(lookup LANGUAGES C)

find_package(stipple REQUIRED)
add_executable(lookup lookup.c)
target_link_libraries(lookup PRIVATE stipple::stipple)
