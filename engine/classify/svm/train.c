#include "classify/svm/train.h"

#include "classify/svm/tune.h"
#include "classify/unknown/calibrate.h"
#include "classify/unknown/profile.h"

#include <math.h>

/* Leaves no model behind on failure. */
static stipple_status fit_and_calibrate(const struct examples *examples, const struct examples *edited,
                                        struct fit_settings *settings, bool always_name,
                                        const struct model *established, const struct work *work,
                                        struct model *model, struct gate_report *report, stipple_error *error)
{
    *report = (struct gate_report){NAN, NAN};
    if (always_name || !examples->count)
        return model_fit(examples, edited, settings, work, model, error);
    settings->profiles_whitened = established ? established->header->profiles_whitened != 0
                                              : edited->count && examples->length <= WHITENING_MAX_LENGTH;
    settings->profile_rows = profile_rows_needed(examples, edited);
    if (!settings->profile_rows)
        return FAIL_NO_MEMORY(error);
    TRY(model_fit(examples, edited, settings, work, model, error));
    const stipple_status status = calibrate(model, examples, edited, established, work, report, error);
    if (status != STIPPLE_OK)
        model_release(model);
    return status;
}

static size_t count_support_vectors(const struct model *model)
{
    const uint32_t classes = model->header->weight_size ? model->header->class_count : 0;
    size_t count = 0;
    for (uint32_t own = 0; own < classes; own++)
        for (size_t e = model->starts[own]; e < model->starts[own + 1]; e++) {
            uint32_t rival = 0;
            while (rival < classes && (rival == own || model_coefficient(model, own, rival, e) == 0))
                rival++;
            count += rival < classes;
        }
    return count;
}

/* What the model really has, where that is less than was asked for. */
static stipple_parameters parameters_in_force(const struct model *model, stipple_parameters parameters)
{
    if (!model->header->whitened)
        parameters.whitening = STIPPLE_NO_WHITENING;
    if (!model->header->weight_size)
        return (stipple_parameters){.kernel = STIPPLE_KERNEL_NEAREST, .whitening = parameters.whitening};
    return parameters;
}

stipple_status model_train(const struct examples *examples, const struct examples *edited,
                           const stipple_train_options *options, const struct work *work, struct model *model,
                           stipple_training *training, stipple_error *error)
{
    *model = (struct model){0};
    TRY(parameters_check(&options->parameters, error));
    stipple_parameters given = options->parameters;
    if (examples->length > WHITENING_MAX_LENGTH)
        given.whitening = STIPPLE_NO_WHITENING;
    struct tuning tuning;
    TRY(tune(examples, edited, &given, options->seed, work, &tuning, error));

    struct fit_settings settings = parameters_settings(&tuning.parameters);
    struct gate_report gate;
    TRY(fit_and_calibrate(examples, edited, &settings, options->always_name, NULL, work, model, &gate,
                          error));
    if (tuning.sharpness > 0)
        model->header->calibration.sharpness = tuning.sharpness;
    *training = (stipple_training){
        .parameters = parameters_in_force(model, tuning.parameters),
        .class_count = examples->class_count,
        .example_count = examples->count,
        .support_vector_count = count_support_vectors(model),
        .bytes = model->size,
        .validated_count = tuning.tested,
        .accuracy = tuning.tested ? (double)tuning.right / (double)tuning.tested : NAN,
        .known_accepted = gate.known_accepted,
        .strangers_refused = gate.strangers_refused,
    };
    return STIPPLE_OK;
}

stipple_status model_supplement(const struct model *trained, const struct examples *added,
                                const struct examples *edited, const struct work *work,
                                struct model *supplement, stipple_error *error)
{
    const struct model_header *header = trained->header;
    struct fit_settings settings =
        parameters_settings(&(stipple_parameters){.kernel = STIPPLE_KERNEL_NEAREST});
    settings.borrowed_whitening = header->whitened ? &trained->whitening : NULL;
    struct gate_report gate;
    return fit_and_calibrate(added, edited, &settings, !header->profile_rows, trained, work, supplement,
                             &gate, error);
}
