/* Reading the options for training, and showing what training did and the models that it made. */
#include "cli/classify/training.h"

#include "cli/output.h"

#include <math.h>

#define FEW_REFUSED 0.7

static const char *const class_weights[] = {"equal", "balanced", NULL};

bool training_options_read(const struct invocation *call, stipple_train_options *options)
{
    static const char *const kernels[] = {"polynomial", "gaussian", "linear", "nearest", NULL};
    *options = (stipple_train_options){
        .descriptor = option_text(call, "descriptor"),
        .where = option_text(call, "where"),
        .labels = option_text(call, "labels"),
        .source = option_text(call, "source"),
        .always_name = option_given(call, "always-name"),
    };
    stipple_parameters *parameters = &options->parameters;
    int kernel = -1, weights = -1;
    int64_t degree = 0, seed = 0;
    if (!option_choice(call, "kernel", kernels, &kernel) || !option_integer(call, "degree", 1, 10, &degree) ||
        !option_real(call, "gamma", 1e-4, 1e4, &parameters->gamma) ||
        !option_real(call, "cost", 1e-4, 1e4, &parameters->cost) ||
        !option_choice(call, "class-weights", class_weights, &weights) ||
        !option_real(call, "whitening", 0, 0.999, &parameters->whitening) ||
        !option_integer(call, "seed", 0, UINT32_MAX, &seed))
        return false;
    parameters->kernel = (stipple_kernel)(STIPPLE_KERNEL_POLYNOMIAL + kernel);
    parameters->degree = (unsigned)degree;
    parameters->class_weights = (stipple_class_weights)(STIPPLE_WEIGHTS_EQUAL + weights);
    if (option_given(call, "whitening") && parameters->whitening == 0)
        parameters->whitening = STIPPLE_NO_WHITENING;
    options->seed = (uint32_t)seed;
    return true;
}

static const char *weights_name(const stipple_parameters *parameters)
{
    return class_weights[parameters->class_weights == STIPPLE_WEIGHTS_BALANCED];
}

static json_t *json_parameter(double value)
{
    return value > 0 ? json_share(value) : json_null();
}

json_t *training_json(const stipple_training *training)
{
    const stipple_parameters *chosen = &training->parameters;
    return or_exit(json_pack(
        "{sI sI sI sI ss? so so so ss? so sI so so so}", "classes", (json_int_t)training->class_count,
        "examples", (json_int_t)training->example_count, "support_vectors",
        (json_int_t)training->support_vector_count, "bytes", (json_int_t)training->bytes, "kernel",
        stipple_kernel_name(chosen->kernel), "degree",
        chosen->degree ? json_integer(chosen->degree) : json_null(), "gamma", json_parameter(chosen->gamma),
        "cost", json_parameter(chosen->cost), "class_weights",
        chosen->class_weights ? weights_name(chosen) : NULL, "whitening",
        json_share(fmax(chosen->whitening, 0)), "validated", (json_int_t)training->validated_count,
        "accuracy", json_share(training->accuracy), "known_accepted", json_share(training->known_accepted),
        "strangers_refused", json_share(training->strangers_refused)));
}

void training_print(const stipple_training *training)
{
    const stipple_parameters *chosen = &training->parameters;
    printf("  settings: --kernel %s", stipple_kernel_name(chosen->kernel));
    if (chosen->degree)
        printf(" --degree %u", chosen->degree);
    if (chosen->gamma > 0)
        printf(" --gamma %g", chosen->gamma);
    if (chosen->cost > 0)
        printf(" --cost %g --class-weights %s", chosen->cost, weights_name(chosen));
    printf(" --whitening %g\n", fmax(chosen->whitening, 0));
    if (training->validated_count)
        printf("  cross-validation: %.1f%% right, of %zu examples held out\n", 100 * training->accuracy,
               training->validated_count);
    if (isnan(training->known_accepted))
        return;
    printf("  unknown: the answer when no label reaches a confidence of %.0f%%, even for a taught thing\n",
           100 * STIPPLE_DEFAULT_CONFIDENCE);
    /* Hidden labels are easier to refuse than real strangers, so their share is no promise, and is not shown.
     */
    if (training->strangers_refused < FEW_REFUSED)
        puts("  these labels are alike or broad, so an untaught thing of their kind may get one of their "
             "names");
}

const char *model_descriptor(const stipple_model *model)
{
    return model->options.descriptor ? model->options.descriptor : STIPPLE_DEFAULT_KIND;
}

json_t *model_json(const stipple_model *model)
{
    json_t *row = json_pack("{so so so sb sb sI sI}", "model", json_text(model->options.model), "descriptor",
                            json_text(model_descriptor(model)), "trained_at", json_text(model->trained_at),
                            "stale", model->is_stale, "unusable", model->is_unusable, "added",
                            (json_int_t)model->added_count, "withdrawn", (json_int_t)model->withdrawn_count);
    json_object_update_new(row, training_json(&model->training));
    return row;
}
