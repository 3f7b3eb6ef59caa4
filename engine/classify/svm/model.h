/*
 * A trained model. In memory it is the very block of bytes that the catalogue stores, so loading is one read
 * and a check. The block is the header, then the arrays of struct model in their order there.
 */
#ifndef STIPPLE_CLASSIFY_SVM_MODEL_H
#define STIPPLE_CLASSIFY_SVM_MODEL_H

#include "classify/examples/examples.h"
#include "classify/unknown/whitening.h"
#include "kernels/families/svm.h"
#include "kernels/families/vector.h"

#include <stdbool.h>

#define KERNEL_MAX_DEGREE 10

/* (gamma x.y + offset)^degree, of which the linear kernel is a case, or exp(-gamma |x - y|^2). */
struct kernel {
    uint32_t gaussian;
    uint32_t degree;
    double gamma;
    double offset;
};

static inline bool kernel_is_valid(const struct kernel *kernel)
{
    const double largest = 1e6;
    return kernel->degree >= 1 && kernel->degree <= KERNEL_MAX_DEGREE && kernel->gamma > 0 &&
           kernel->gamma <= largest && kernel->offset >= 0 && kernel->offset <= largest;
}

static inline void kernel_values(const struct kernel *kernel, const struct kernels *cpu, const int32_t *dots,
                                 const uint32_t *distances, size_t count, double *values)
{
    if (kernel->gaussian)
        cpu->svm->gaussian(distances, count, kernel->gamma, values);
    else
        cpu->svm->polynomial(dots, count, kernel->gamma, kernel->offset, kernel->degree, values);
}

static inline uint32_t squared_norm(const struct kernels *cpu, const int8_t *vector, size_t length)
{
    int32_t dot;
    cpu->vector->dots(vector, 1, vector, 1, length, &dot);
    return (uint32_t)dot;
}

#define PROFILE_MAX_ROWS 65

/* Turns evidence (see unknown/novelty.h) and margins into confidence. */
struct calibration {
    double typical_limit; /* the mean of the classes' limits */
    double typical_rival; /* 0 where that evidence is not used */
    double sharpness;     /* the log odds that one unit of margin gives a class over its rival */
};

struct model_header {
    uint32_t format;
    uint32_t length; /* of a vector */
    uint32_t class_count;
    uint32_t example_count;
    uint32_t weight_size; /* 1 or 2 bytes; 0 if there is no SVM, and the nearest example decides */
    uint32_t whitened;
    uint32_t profile_rows; /* of each class; 0 if the model never answers "unknown" */
    uint32_t profiles_whitened;
    double unit; /* the length of a typical vector, before whitening */
    struct kernel kernel;
    struct calibration calibration;
};

/* The first class wins if step * (its weighted kernel values - the second's) > offset. */
struct pair_rule {
    float step;
    float offset;
};

/* Projects a vector, less the class's centre, on one row of a profile: scale * (row . vector) - shift. */
struct profile_axis {
    float scale;
    float shift;
};

struct model {
    struct model_header *header; /* the start of the block, which the model owns */
    size_t size;
    int64_t *images;                    /* of each example; examples are in order of class, then of image */
    struct pair_rule *rules;            /* for classes (0, 1), (0, 2) ... (1, 2) ... */
    uint32_t *starts;                   /* each class's first example, and then the example count */
    uint32_t *norms;                    /* squared, of each input */
    struct whitening whitening;         /* makes vectors into inputs */
    struct whitening profile_whitening; /* makes vectors into what the profiles describe */
    float *limits; /* for each class, the residual at which a query is as likely unknown as known */
    struct profile_axis *profile_axes;
    int8_t *profiles; /* for each class, its centre and then its directions */
    void *weights;    /* for each class, for each other class, for each example: alpha in steps */
    int8_t *inputs;   /* the examples' vectors, whitened if the model is */
};

/* Allocates a model of the header's shape, with zeroed arrays. */
stipple_status model_create(struct model *model, const struct model_header *header, stipple_error *error);

/* Checks untrusted bytes and makes them the model. They come from malloc, and are freed on failure. */
stipple_status model_adopt(struct model *model, void *bytes, size_t size, stipple_error *error);
void model_release(struct model *model);

/* The length of a typical input. */
static inline double model_input_unit(const struct model_header *header)
{
    return header->whitened ? whitening_unit(header->length) : header->unit;
}

/* Writes the inputs that the SVM sees for `count` vectors. */
void model_inputs(const struct model *model, const int8_t *vectors, size_t count, int8_t *inputs);

/* LIBSVM's coefficient, alpha times y, of an example of class `own` in its pair with `rival`. */
double model_coefficient(const struct model *model, uint32_t own, uint32_t rival, size_t example);

static inline uint32_t model_class_size(const struct model *model, uint32_t class_index)
{
    return model->starts[class_index + 1] - model->starts[class_index];
}

static inline struct pair_rule *model_rule(const struct model *model, uint32_t first, uint32_t second)
{
    const size_t classes = model->header->class_count;
    return &model->rules[first * (2 * classes - first - 1) / 2 + (second - first - 1)];
}

/* Where in `weights` those of class `own` against `rival` begin. */
static inline size_t model_weights_at(const struct model *model, uint32_t own, uint32_t rival)
{
    return (size_t)model->starts[own] * (model->header->class_count - 1) +
           (size_t)(rival - (rival > own)) * model_class_size(model, own);
}

#endif
