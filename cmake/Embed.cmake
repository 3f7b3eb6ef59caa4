# stipple_embed(OUTPUT.c TABLE FILE...) writes a C file that defines
#
#     const struct embedded_file TABLE[];    /* {name, bytes, size} for each FILE, then {NULL} */
#
# Each file's bytes are followed by a zero that `size` leaves out, so text can be used as a string.

if(CMAKE_SCRIPT_MODE_FILE)
  set(arrays "#include \"embedded.h\"\n")
  set(rows "")
  foreach(path IN LISTS FILES)
    get_filename_component(name ${path} NAME)
    string(MAKE_C_IDENTIFIER "file_${name}" array)
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND arrays "static const unsigned char ${array}[] = {${bytes}0};\n")
    string(APPEND rows "{\"${name}\", ${array}, sizeof ${array} - 1},\n")
  endforeach()
  file(WRITE ${OUTPUT} "${arrays}const struct embedded_file ${TABLE}[] = {\n${rows}{0}};\n")
  return()
endif()

function(stipple_embed output table)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DTABLE=${table} "-DFILES=${ARGN}"
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
endfunction()

include_directories(${CMAKE_CURRENT_LIST_DIR})
