# Run by cpack: recommends the packages of the optional libraries that this build was made against.

foreach(library IN ITEMS libwebpdemux libheif libraw_r libmicrohttpd)
  execute_process(COMMAND pkg-config --variable=libdir ${library} OUTPUT_VARIABLE folder
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  get_filename_component(file ${folder}/${library}.so REALPATH)
  get_filename_component(file ${file} NAME)
  execute_process(COMMAND dpkg-query --search */${file} OUTPUT_VARIABLE owner ERROR_QUIET)
  if(folder AND owner MATCHES "^([^:]+):")
    list(APPEND recommended ${CMAKE_MATCH_1})
  endif()
endforeach()
list(JOIN recommended ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
