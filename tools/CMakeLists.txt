# Programs that regenerate fitted tables. They are built only when named.

foreach(name sdpf2_features keypoint_features)
  add_executable(${name} EXCLUDE_FROM_ALL ${name}.c)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/engine ${PROJECT_BINARY_DIR}/engine)
  target_link_libraries(${name} PRIVATE stipple_static)
endforeach()
