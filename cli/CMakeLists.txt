# Each file in commands/ defines the command of its name.
file(GLOB command_sources CONFIGURE_DEPENDS commands/*.c)
set(command_list "")
foreach(source IN LISTS command_sources)
  get_filename_component(command ${source} NAME_WE)
  string(APPEND command_list "COMMAND(${command}_command)\n")
endforeach()
file(CONFIGURE OUTPUT commands.inc CONTENT "${command_list}")

file(GLOB cli_sources CONFIGURE_DEPENDS *.c camera/*.c classify/*.c dupes/*.c evaluation/*.c search/*.c)
add_executable(stipple ${cli_sources} ${command_sources})
target_include_directories(stipple PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})

# Loading the C++ runtime for LIBSVM would add a millisecond to every command, so it is linked in if it can be.
if(NOT STIPPLE_STATIC AND NOT STIPPLE_SANITIZE)
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES -l:libsvm.a -l:libstdc++.a -static-libgcc m)
  check_c_source_compiles("char svm_train(void); int main(void) { return svm_train(); }" HAVE_LIBSVM_ARCHIVE)
  if(HAVE_LIBSVM_ARCHIVE)
    target_link_libraries(stipple PRIVATE -Wl,-u,svm_train,--gc-sections,--exclude-libs,ALL ${CMAKE_REQUIRED_LIBRARIES})
  endif()
  unset(CMAKE_REQUIRED_LIBRARIES)
endif()

target_link_libraries(stipple PRIVATE stipple_static PkgConfig::JANSSON)

include(${PROJECT_SOURCE_DIR}/importers/Importers.cmake)
include(report/Report.cmake)
include(web/Web.cmake)
