# Each file in commands/ defines the command of its name.
file(GLOB command_sources CONFIGURE_DEPENDS commands/*.c)
set(command_list "")
foreach(source IN LISTS command_sources)
  get_filename_component(command ${source} NAME_WE)
  string(APPEND command_list "COMMAND(${command}_command)\n")
endforeach()
file(CONFIGURE OUTPUT commands.inc CONTENT "${command_list}")

file(GLOB cli_sources CONFIGURE_DEPENDS *.c)
add_executable(stipple ${cli_sources} ${command_sources})
target_include_directories(stipple PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(stipple PRIVATE stipple_static PkgConfig::JANSSON)

include(${PROJECT_SOURCE_DIR}/importers/Importers.cmake OPTIONAL)
include(web/Web.cmake OPTIONAL)
