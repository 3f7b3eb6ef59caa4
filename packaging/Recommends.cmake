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

# Where libheif's decoders are packages of their own, it reads nothing without them.
execute_process(COMMAND dpkg-query --show "--showformat=\${Depends} \${Recommends} \${Suggests}" libheif1
                OUTPUT_VARIABLE offered ERROR_QUIET)
if(recommended MATCHES libheif AND offered MATCHES libheif-plugin-)
  list(APPEND recommended libheif-plugin-libde265 "libheif-plugin-dav1d | libheif-plugin-aomdec")
endif()
list(JOIN recommended ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
