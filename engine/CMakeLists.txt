include_directories(${CMAKE_CURRENT_SOURCE_DIR} include ${CMAKE_CURRENT_BINARY_DIR})
add_compile_definitions(STIPPLE_VERSION="${PROJECT_VERSION}")

include(kernels/Kernels.cmake)

# Folders that work on plain memory, and know nothing of SQLite. tests/project/test_layers.py holds them to it.
set(plain_folders
    base image codec align keypoints
    descriptors/sdpf descriptors/sdpf2 descriptors/pca_bow descriptors/explain
    search/exact search/find
    dupes/compare
    classify/objects classify/examples classify/svm classify/unknown classify/evaluate/measures
    camera/frames camera/segment)
list(TRANSFORM plain_folders APPEND /*.c)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS ${plain_folders})
add_library(stipple_core OBJECT ${core_sources} kernels/cpu.c)
target_link_libraries(stipple_core PUBLIC PkgConfig::CODECS ${LIBSVM_LIBRARY} Threads::Threads m)
if(STIPPLE_STATIC) # which can load no library
  set_source_files_properties(base/library.c PROPERTIES HEADER_FILE_ONLY ON)
else()
  target_link_libraries(stipple_core PUBLIC ${CMAKE_DL_LIBS})
endif()
include(codec/Formats.cmake)

file(GLOB schema_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/schema/*.sql)
stipple_embed(${CMAKE_CURRENT_BINARY_DIR}/schema.c schema_files ${schema_files})
target_sources(stipple_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/schema.c)

# The rest may call SQLite, so the extension compiles it again for itself.
file(GLOB_RECURSE sqlite_sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sqlite_sources ${core_sources})
list(FILTER sqlite_sources EXCLUDE REGEX "/engine/(kernels/|sql/extension\\.c$)")
add_library(stipple_catalogue OBJECT ${sqlite_sources})
target_link_libraries(stipple_catalogue PUBLIC PkgConfig::SQLITE)

add_library(stipple_static STATIC ${kernel_objects})
target_link_libraries(stipple_static PUBLIC stipple_core stipple_catalogue)
target_include_directories(stipple_static PUBLIC include)

if(STIPPLE_STATIC)
  return()
endif()

add_library(stipple_shared SHARED ${kernel_objects})
target_link_libraries(stipple_shared PRIVATE stipple_core stipple_catalogue)
target_include_directories(stipple_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(stipple_shared PROPERTIES OUTPUT_NAME stipple EXPORT_NAME stipple VERSION ${PROJECT_VERSION}
                                                SOVERSION ${PROJECT_VERSION_MAJOR})

include(sql/Extension.cmake)
