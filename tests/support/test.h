/* cmocka, with the headers that it needs first. */
#ifndef STIPPLE_TEST_H
#define STIPPLE_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>
#include <stipple/error.h>

/* cmocka leaves a failed test by longjmp, which static analysis cannot see. */
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_non_null
#undef assert_int_equal
#define assert_true(condition) ((condition) ? (void)0 : abort())
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_int_equal(a, b) assert_true((uintmax_t)(a) == (uintmax_t)(b))
#endif

#define assert_ok(call) assert_int_equal(call, STIPPLE_OK)
#define assert_near(value, expected, tolerance) check_near(value, expected, tolerance, __FILE__, __LINE__)

void check_near(double value, double expected, double tolerance, const char *file, int line);

#endif
