# stipple_sqlite.so: the files that call SQLite, compiled again to go through the host's table of functions.

# SQLite loads extensions into the global namespace, so only the entry point may be seen.
set(extension_map ${CMAKE_CURRENT_BINARY_DIR}/extension.map)
file(CONFIGURE OUTPUT ${extension_map} CONTENT "{ global: sqlite3_stipplesqlite_init; local: *; };\n")

# From an archive, the linker takes only what the entry point reaches.
add_library(stipple_extension_parts STATIC ${sqlite_sources} ${kernel_objects})
target_compile_definitions(stipple_extension_parts PUBLIC STIPPLE_EXTENSION)
target_include_directories(stipple_extension_parts PUBLIC ${SQLITE_INCLUDE_DIRS})
target_link_libraries(stipple_extension_parts PUBLIC stipple_core)

add_library(stipple_sqlite MODULE sql/extension.c)
set_target_properties(stipple_sqlite PROPERTIES PREFIX "" LINK_DEPENDS ${extension_map})
target_link_libraries(stipple_sqlite PRIVATE stipple_extension_parts)
target_link_options(stipple_sqlite PRIVATE LINKER:--version-script=${extension_map})

# This catches a direct call to SQLite. Clang leaves a sanitizer's symbols for the host to supply.
if(NOT STIPPLE_SANITIZE)
  target_link_options(stipple_sqlite PRIVATE LINKER:--no-undefined)
endif()
