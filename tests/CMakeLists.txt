# Each test_*.c is a cmocka program, and each test_*.py a unittest module that drives the built program.

include_directories(${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/engine
                    ${PROJECT_BINARY_DIR}/engine)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_compile_options(-Wno-conversion -Wno-unused-parameter -O1)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC stipple_static PkgConfig::CMOCKA $<TARGET_NAME_IF_EXISTS:stipple_importers>)

# tests/codec/test_jpeg.c is the test codec_jpeg.
function(name_test path result)
  file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR} ${path})
  string(REGEX REPLACE "/test_(.*)\\.[a-z]+$" "_\\1" name ${name})
  string(REPLACE "/" "_" name ${name})
  set(${result} ${name} PARENT_SCOPE)
endfunction()

# The core tests are those of arithmetic, which CI also runs on ARM.
add_custom_target(core_tests)
file(GLOB_RECURSE c_tests CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS c_tests)
  name_test(${source} name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 600)
  if(name MATCHES "^(base|kernels|keypoints|image|descriptors_sdpf|camera_segment|search_nearest|classify_model)")
    add_dependencies(core_tests ${name})
    set_property(TEST ${name} APPEND PROPERTY LABELS core)
  endif()
endforeach()

# The system's Python is the one that sees the distribution's Pillow and NumPy.
find_program(STIPPLE_PYTHON python3 HINTS /usr/bin)
file(GLOB cli_tests CONFIGURE_DEPENDS */test_*.py)
foreach(source IN LISTS cli_tests)
  name_test(${source} name)
  get_filename_component(module ${source} NAME_WE)
  get_filename_component(folder ${source} DIRECTORY)
  add_test(NAME ${name} COMMAND ${STIPPLE_PYTHON} -B -m unittest --verbose ${module} WORKING_DIRECTORY ${folder})
  set_tests_properties(${name} PROPERTIES LABELS cli TIMEOUT 900 ENVIRONMENT
                       "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/cli;STIPPLE_BUILD=${PROJECT_BINARY_DIR};STIPPLE_SANITIZE=${STIPPLE_SANITIZE}")
  # The longest start first, so that none is left to run alone at the end.
  if(name MATCHES "faults|crashes|camera|stream|model|rescan|kinds|histories")
    set_tests_properties(${name} PROPERTIES COST 1000)
  endif()
endforeach()

# Programs that the benchmarks and accuracy checks run: `cmake --build build --target bench_programs`.
add_custom_target(bench_programs)
file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.c)
foreach(source IN LISTS bench_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${source})
  target_compile_options(bench_${name} PRIVATE -O3)
  target_link_libraries(bench_${name} PRIVATE test_support)
  add_dependencies(bench_programs bench_${name})
endforeach()

# libFuzzer targets, for scripts/fuzz. Other builds only compile them, so that they cannot rot.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
add_custom_target(fuzz_programs)
foreach(source IN LISTS fuzz_sources)
  get_filename_component(name ${source} NAME_WE)
  if(STIPPLE_SANITIZE MATCHES fuzzer)
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzz_programs fuzz_${name})
  else()
    add_library(fuzz_${name} OBJECT ${source})
  endif()
  target_compile_options(fuzz_${name} PRIVATE -Wno-missing-prototypes)
  target_link_libraries(fuzz_${name} PRIVATE test_support)
endforeach()

# project_install runs the example. Here it gets the same warnings as the rest.
add_library(example OBJECT ../examples/lookup.c)
target_link_libraries(example PRIVATE stipple_static)

# Libraries that tests preload, to make the system fail.
foreach(name scarce_memory no_locks)
  add_library(${name} MODULE faults/${name}.c)
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
