# The libraries of codec/ beyond those in cmake/Libraries.cmake.

# libpng needs zlib too, so it is always there.
find_package(ZLIB REQUIRED)
target_link_libraries(stipple_core PUBLIC ZLIB::ZLIB)

option(STIPPLE_WEBP "Read WebP, where libwebp is installed" ON)
option(STIPPLE_HEIF "Read HEIC and AVIF, where libheif is installed" ON)
option(STIPPLE_RAW "Read camera RAW, where LibRaw is installed" ON)

# An optional library is not linked but loaded on first use, by the name that STIPPLE_<FORMAT>_LIBRARY gives.
# A static program can load nothing.
set(stipple_formats "")
foreach(entry "webp;libwebpdemux" "heif;libheif" "raw;libraw_r")
  list(POP_FRONT entry format package)
  string(TOUPPER ${format} name)
  if(STIPPLE_${name} AND NOT STIPPLE_STATIC)
    pkg_check_modules(${name} QUIET ${package})
  endif()
  if(STIPPLE_${name} AND NOT STIPPLE_STATIC AND ${name}_FOUND)
    get_filename_component(file ${${name}_LIBDIR}/${package}.so REALPATH)
    string(REGEX MATCH "${package}\\.so(\\.[0-9]+)?" file ${file})
    target_compile_definitions(stipple_core PUBLIC STIPPLE_${name}_LIBRARY="${file}")
    target_include_directories(stipple_core SYSTEM PRIVATE ${${name}_INCLUDE_DIRS})
    list(APPEND stipple_formats ${format})
  else()
    set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/formats/${format}.c PROPERTIES HEADER_FILE_ONLY ON)
  endif()
endforeach()

message(STATUS "Optional image formats: ${stipple_formats}")
