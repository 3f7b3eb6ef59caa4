/* The assertion that cmocka lacks: a number within a tolerance. */
#include "support/test.h"

#include <math.h>

void check_near(double value, double expected, double tolerance, const char *file, int line)
{
    if (fabs(value - expected) <= tolerance)
        return;
    print_error("%.9g is not within %g of %.9g\n", value, tolerance, expected);
    _fail(file, line);
}
