# `stipple serve`. libmicrohttpd brings GnuTLS, so it is loaded only by that command, and is not linked.

option(STIPPLE_SERVE "Build `stipple serve`, where libmicrohttpd is installed" ON)
if(STIPPLE_SERVE AND NOT STIPPLE_STATIC)
  pkg_check_modules(HTTP QUIET libmicrohttpd>=0.9.71)
endif()

if(STIPPLE_SERVE AND NOT STIPPLE_STATIC AND HTTP_FOUND)
  get_filename_component(file ${HTTP_LIBDIR}/libmicrohttpd.so REALPATH)
  string(REGEX MATCH "libmicrohttpd\\.so(\\.[0-9]+)?" file ${file})
  file(GLOB web_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
  target_sources(stipple PRIVATE ${web_sources})
  target_compile_definitions(stipple PRIVATE STIPPLE_HTTP_LIBRARY="${file}")
  target_include_directories(stipple SYSTEM PRIVATE ${HTTP_INCLUDE_DIRS})
  target_link_libraries(stipple PRIVATE ${CMAKE_DL_LIBS})
  file(GLOB page_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/page/*)
  stipple_embed(${CMAKE_CURRENT_BINARY_DIR}/page_files.c page_files ${page_files})
  target_sources(stipple PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_files.c)
endif()
