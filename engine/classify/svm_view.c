/* A classifier's SVM in LIBSVM's terms. */
#include "classify/classifier.h"

#include "base/memory.h"

stipple_status stipple_classifier_svm(const stipple_classifier *classifier, stipple_svm *svm,
                                      stipple_error *error)
{
    const struct model_header *header = classifier->model.header;
    if (!header->weight_size)
        return FAIL(error, STIPPLE_NOT_FOUND, "the model '%s' has no SVM; train it, on at least two labels",
                    classifier->stored.options.model);
    /* LIBSVM's linear kernel has no gamma, so the coefficients take it over. */
    const bool is_linear = !header->kernel.gaussian && header->kernel.offset == 0;
    const stipple_kernel curved =
        header->kernel.gaussian ? STIPPLE_KERNEL_GAUSSIAN : STIPPLE_KERNEL_POLYNOMIAL;
    *svm = (stipple_svm){
        .kernel = is_linear ? STIPPLE_KERNEL_LINEAR : curved,
        .degree = header->kernel.degree,
        .gamma = header->kernel.gamma,
        .coef0 = header->kernel.offset,
        .length = header->length,
        .class_count = header->class_count,
        .labels = (const char *const *)classifier->labels.items,
        .starts = classifier->model.starts,
        .inputs = classifier->model.inputs,
    };
    return STIPPLE_OK;
}

bool stipple_classifier_coefficients(const stipple_classifier *classifier, size_t class_index, size_t example,
                                     double *coefficients)
{
    const struct model_header *header = classifier->model.header;
    const double factor = !header->kernel.gaussian && header->kernel.offset == 0 ? header->kernel.gamma : 1;
    bool supports = false;
    for (uint32_t rival = 0; rival < header->class_count; rival++)
        if (rival != class_index) {
            *coefficients =
                factor * model_coefficient(&classifier->model, (uint32_t)class_index, rival, example);
            supports |= *coefficients++ != 0;
        }
    return supports;
}

double stipple_classifier_rho(const stipple_classifier *classifier, size_t first, size_t second)
{
    return model_rule(&classifier->model, (uint32_t)first, (uint32_t)second)->offset;
}

stipple_status stipple_classifier_inputs(const stipple_classifier *classifier, const void *vectors,
                                         size_t count, int8_t *inputs, stipple_error *error)
{
    const stipple_kind *kind = &classifier->kind.shape;
    int8_t *bytes = array_new(count, kind->length);
    if (!bytes)
        return FAIL_NO_MEMORY(error);
    vectors_to_bytes(kind, classifier->stored.vector_scale, vectors, count, bytes);
    model_inputs(&classifier->model, bytes, count, inputs);
    free(bytes);
    return STIPPLE_OK;
}
