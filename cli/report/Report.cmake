# Reports share the page's colours. libresolv is the part of the C library that has base64.
file(GLOB report_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
file(GLOB report_styles CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cli/*/*.css)
stipple_embed(${CMAKE_CURRENT_BINARY_DIR}/report_styles.c report_styles
              ${PROJECT_SOURCE_DIR}/cli/web/page/theme.css ${report_styles})
target_sources(stipple PRIVATE ${report_sources} ${CMAKE_CURRENT_BINARY_DIR}/report_styles.c)
target_link_libraries(stipple PRIVATE resolv)
