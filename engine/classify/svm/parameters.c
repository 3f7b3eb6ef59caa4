#include "classify/svm/parameters.h"

#include "base/memory.h"

#define SMALLEST 1e-4
#define LARGEST 1e4

const char *stipple_kernel_name(stipple_kernel kernel)
{
    static const char *const names[] = {NULL, "polynomial", "gaussian", "linear", "nearest"};
    return (size_t)kernel < COUNT_OF(names) ? names[kernel] : NULL;
}

static bool is_open_or_moderate(double value)
{
    return value == 0 || (value >= SMALLEST && value <= LARGEST);
}

stipple_status parameters_check(const stipple_parameters *parameters, stipple_error *error)
{
    const stipple_kernel kernel = parameters->kernel;
    if ((unsigned)kernel > STIPPLE_KERNEL_NEAREST ||
        (unsigned)parameters->class_weights > STIPPLE_WEIGHTS_BALANCED)
        return FAIL(error, STIPPLE_INVALID, "there is no such kernel, or no such class weights");
    if (parameters->degree > KERNEL_MAX_DEGREE)
        return FAIL(error, STIPPLE_INVALID, "the degree must be from 1 to %d", KERNEL_MAX_DEGREE);
    if (!is_open_or_moderate(parameters->gamma) || !is_open_or_moderate(parameters->cost))
        return FAIL(error, STIPPLE_INVALID, "gamma and the cost must be from %g to %g", SMALLEST, LARGEST);
    if (parameters->whitening != STIPPLE_NO_WHITENING &&
        !(parameters->whitening >= 0 && parameters->whitening <= 0.999))
        return FAIL(error, STIPPLE_INVALID, "the whitening's strength must be from 0 to 0.999");
    if ((parameters->degree && kernel > STIPPLE_KERNEL_POLYNOMIAL) ||
        (parameters->gamma != 0 && kernel > STIPPLE_KERNEL_GAUSSIAN))
        return FAIL(error, STIPPLE_INVALID, "the %s kernel has no %s", stipple_kernel_name(kernel),
                    parameters->degree ? "degree" : "gamma");
    return STIPPLE_OK;
}

stipple_parameters parameters_complete(const stipple_parameters *given)
{
    stipple_parameters complete = *given;
    if (!complete.kernel)
        complete.kernel = STIPPLE_KERNEL_POLYNOMIAL;
    if (!complete.degree && complete.kernel == STIPPLE_KERNEL_POLYNOMIAL)
        complete.degree = 3;
    if (complete.gamma == 0 && complete.kernel <= STIPPLE_KERNEL_GAUSSIAN)
        complete.gamma = 1;
    if (complete.cost == 0 && complete.kernel != STIPPLE_KERNEL_NEAREST)
        complete.cost = 10;
    if (!complete.class_weights && complete.kernel != STIPPLE_KERNEL_NEAREST)
        complete.class_weights = STIPPLE_WEIGHTS_BALANCED;
    if (complete.whitening == 0)
        complete.whitening = 0.5;
    return complete;
}

struct fit_settings parameters_settings(const stipple_parameters *parameters)
{
    return (struct fit_settings){
        .neighbours_only = parameters->kernel == STIPPLE_KERNEL_NEAREST,
        .kernel = {.gaussian = parameters->kernel == STIPPLE_KERNEL_GAUSSIAN,
                   .degree = parameters->degree ? parameters->degree : 1,
                   .gamma = parameters->gamma > 0 ? parameters->gamma : 1,
                   .offset = parameters->kernel == STIPPLE_KERNEL_POLYNOMIAL},
        .cost = parameters->cost,
        .balanced = parameters->class_weights == STIPPLE_WEIGHTS_BALANCED,
        .whitening = parameters->whitening > 0 ? parameters->whitening : 0,
    };
}
