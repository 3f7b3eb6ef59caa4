# Programs that regenerate fitted tables. They are built only when named.

add_executable(sdpf2_features EXCLUDE_FROM_ALL sdpf2_features.c)
target_include_directories(sdpf2_features PRIVATE ${PROJECT_SOURCE_DIR}/engine ${PROJECT_BINARY_DIR}/engine)
target_link_libraries(sdpf2_features PRIVATE stipple_static)
