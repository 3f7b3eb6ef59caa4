# `cmake --install`, and the Debian package that `cpack` makes.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/stipple)

install(TARGETS stipple)
install(FILES stipple.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME stipple)
install(FILES ../README.md ../CHANGELOG.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs ../examples TYPE DOC)

if(TARGET stipple_sqlite)
  install(TARGETS stipple_sqlite DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

if(TARGET stipple_shared)
  install(TARGETS stipple_shared EXPORT stipple)
  install(DIRECTORY ../engine/include/stipple TYPE INCLUDE)
  install(EXPORT stipple NAMESPACE stipple:: FILE stipple-config.cmake DESTINATION ${package_folder})
  write_basic_package_version_file(stipple-config-version.cmake COMPATIBILITY SameMajorVersion)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/stipple-config-version.cmake DESTINATION ${package_folder})

  # Relative to the file itself, so that it holds for any --prefix.
  file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(stipple.pc.in stipple.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/stipple.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

# The program writes its own man page, so a cross build needs an emulator for it.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  add_custom_command(OUTPUT stipple.1 COMMAND stipple help man > stipple.1 DEPENDS stipple)
  add_custom_target(manual ALL DEPENDS stipple.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/stipple.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The stipple contributors")
set(CPACK_PACKAGE_DESCRIPTION
    "Indexes photos as small descriptors with labels, finds similar ones and copies,\nand learns to name what they show.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/triggers)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS sqlite3)
# Optional libraries are loaded when first needed, so dpkg-shlibdeps cannot see them.
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/Recommends.cmake)
include(CPack)
