# The libraries that every build needs. Optional ones are found beside the code that uses them.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

if(STIPPLE_STATIC)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  # What the static archives need in turn: LIBSVM is C++, and libpng uses zlib.
  string(APPEND CMAKE_C_STANDARD_LIBRARIES " -lstdc++ -lz -lm")
  add_compile_options(-ffunction-sections -fdata-sections)
  add_link_options(-static -s -Wl,--gc-sections)
endif()

pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.38)
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET libjpeg libpng libexif lcms2 expat libxxhash libutf8proc)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)

# These two ship no pkg-config file.
find_library(LIBSVM_LIBRARY svm REQUIRED)
find_library(LIBCSV_LIBRARY csv REQUIRED)
