# The libraries of codec/ beyond those in cmake/Libraries.cmake.

# libpng needs zlib too, so it is always there.
find_package(ZLIB REQUIRED)
target_link_libraries(stipple_core PUBLIC ZLIB::ZLIB)
