# The toolchain file of scripts/cross, which sets CROSS_TRIPLET and CMAKE_SYSROOT.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CROSS_TRIPLET)
set(CMAKE_SYSTEM_NAME Linux)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR ${CROSS_TRIPLET})
set(CMAKE_C_COMPILER ${CROSS_TRIPLET}-gcc)
set(CMAKE_LIBRARY_ARCHITECTURE ${CROSS_TRIPLET})

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${CMAKE_SYSROOT}/usr/lib/${CROSS_TRIPLET}/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig)

# The compiler would look first in its own copy of the C library, which is older, and mix the two.
set(board_includes ${CMAKE_SYSROOT}/usr/include)
set(CMAKE_C_FLAGS_INIT "-isystem ${board_includes}/${CROSS_TRIPLET} -isystem ${board_includes}")
string(APPEND CMAKE_C_FLAGS_INIT " -B ${CMAKE_SYSROOT}/usr/lib/${CROSS_TRIPLET}")

# File dates past 2038 on 32 bits. Not for a dynamic build, since LibRaw's structs hold a time_t.
if(STIPPLE_STATIC)
  string(APPEND CMAKE_C_FLAGS_INIT " -D_TIME_BITS=64")
endif()
