# The libraries that every build needs. Optional ones are found beside the code that uses them.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.38)
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET libjpeg libpng libexif lcms2 expat libxxhash)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)

# These two ship no pkg-config file.
find_library(LIBSVM_LIBRARY svm REQUIRED)
find_library(LIBCSV_LIBRARY csv REQUIRED)
