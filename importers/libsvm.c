/* Exporting rows and models in LIBSVM's text formats. */
#include "importers/libsvm.h"

#include <stipple/classify.h>
#include <stipple/labels.h>

#include <stdlib.h>
#include <string.h>

struct writing {
    struct vector_export *export;
    stipple_classifier *classifier; /* NULL for stored values */
    stipple_svm svm;
    stipple_kind kind;
    struct numbered_label {
        char *label;
        size_t number;
    } * classes; /* in order of label, once they are all there */
    size_t class_count;
    FILE *class_stream;
    int8_t *inputs;
    double *coefficients;
};

static stipple_status add_class(void *context, const char *label, uint64_t photos, stipple_error *error)
{
    (void)photos;
    struct writing *writing = context;
    const size_t count = writing->class_count;
    if ((count & (count - 1)) == 0) {
        struct numbered_label *grown = reallocarray(writing->classes, 2 * count + 1, sizeof *grown);
        if (!grown)
            return FAIL_NO_MEMORY(error);
        writing->classes = grown;
    }
    writing->classes[count] = (struct numbered_label){strdup(label), count + 1};
    if (!writing->classes[writing->class_count++].label)
        return FAIL_NO_MEMORY(error);
    if (writing->class_stream)
        fprintf(writing->class_stream, "%s\n", label);
    return STIPPLE_OK;
}

static int by_label(const void *a, const void *b)
{
    return strcmp(((const struct numbered_label *)a)->label, ((const struct numbered_label *)b)->label);
}

static size_t class_of(const struct writing *writing, const stipple_photo *photo)
{
    for (size_t i = 0; i < photo->label_count && writing->classes; i++) {
        const struct numbered_label wanted = {(char *)photo->labels[i], 0};
        const struct numbered_label *found =
            bsearch(&wanted, writing->classes, writing->class_count, sizeof wanted, by_label);
        if (found)
            return found->number;
    }
    return 0;
}

static void write_values(FILE *stream, stipple_value_type type, const void *values, size_t length)
{
    const int8_t *bytes = values;
    const float *floats = values;
    for (size_t i = 0; i < length; i++)
        if (type == STIPPLE_INT8 && bytes[i] != 0)
            fprintf(stream, " %zu:%d", i + 1, bytes[i]);
        else if (type == STIPPLE_FLOAT32 && floats[i] != 0)
            fprintf(stream, " %zu:%.9g", i + 1, floats[i]);
    fputc('\n', stream);
}

static stipple_status write_row(void *context, const stipple_vector_row *row, stipple_error *error)
{
    const struct writing *writing = context;
    FILE *stream = stipple_output_stream(writing->export->rows);
    fprintf(stream, "%zu", class_of(writing, row->photo));
    if (writing->classifier) {
        TRY(stipple_classifier_inputs(writing->classifier, row->vector, 1, writing->inputs, error));
        write_values(stream, STIPPLE_INT8, writing->inputs, writing->svm.length);
    } else {
        write_values(stream, writing->kind.type, row->vector, writing->kind.length);
    }
    return vectors_end_row(writing->export, row->photo, error);
}

struct model_state {
    const char *name;
    bool has_svm;
    bool is_stale;
};

static stipple_status note_model(void *context, const stipple_model *model, stipple_error *error)
{
    (void)error;
    struct model_state *state = context;
    if (strcmp(model->options.model, state->name) == 0) {
        state->has_svm = model->training.support_vector_count > 0;
        state->is_stale = model->is_stale;
    }
    return STIPPLE_OK;
}

static stipple_status examine(stipple_catalogue *catalogue, const char *model, struct model_state *state,
                              stipple_error *error)
{
    *state = (struct model_state){.name = model ? model : STIPPLE_DEFAULT_MODEL};
    return stipple_models_each(catalogue, note_model, state, error);
}

static stipple_status open_model(struct writing *writing, const char *model, stipple_error *error)
{
    TRY(stipple_classifier_open(writing->export->catalogue, model, &writing->classifier, error));
    TRY(stipple_classifier_svm(writing->classifier, &writing->svm, error));
    writing->kind = *stipple_classifier_kind(writing->classifier);
    writing->inputs = malloc(writing->svm.length);
    writing->coefficients = calloc(writing->svm.class_count, sizeof *writing->coefficients);
    if (!writing->inputs || !writing->coefficients)
        return FAIL_NO_MEMORY(error);
    for (size_t c = 0; c < writing->svm.class_count; c++)
        TRY(add_class(writing, writing->svm.labels[c], 0, error));
    return STIPPLE_OK;
}

static stipple_status write_rows(struct writing *writing, const char *model, stipple_error *error)
{
    const struct vector_export *export = writing->export;
    struct model_state state;
    TRY(examine(export->catalogue, model, &state, error));
    if (!export->kind && (model || state.has_svm)) {
        TRY(open_model(writing, model, error));
    } else {
        /* Numbered over all photos, so that the parts of a split agree. */
        TRY(vectors_find_kind(export->catalogue, export->kind, &writing->kind, error));
        TRY(stipple_labels_each(export->catalogue, NULL, add_class, writing, error));
    }
    if (writing->classes)
        qsort(writing->classes, writing->class_count, sizeof *writing->classes, by_label);
    return stipple_vectors_each(export->catalogue, writing->kind.name, export->filter, write_row, writing,
                                error);
}

static size_t count_supports(const struct writing *writing, size_t first_class, size_t end_class)
{
    size_t count = 0;
    for (size_t c = first_class; c < end_class; c++)
        for (size_t example = writing->svm.starts[c]; example < writing->svm.starts[c + 1]; example++)
            count += stipple_classifier_coefficients(writing->classifier, c, example, writing->coefficients);
    return count;
}

static void write_model_header(const struct writing *writing, FILE *stream)
{
    const stipple_svm *svm = &writing->svm;
    fputs("svm_type c_svc\nkernel_type ", stream);
    if (svm->kernel == STIPPLE_KERNEL_POLYNOMIAL)
        fprintf(stream, "polynomial\ndegree %u\ngamma %.17g\ncoef0 %.17g\n", svm->degree, svm->gamma,
                svm->coef0);
    else if (svm->kernel == STIPPLE_KERNEL_GAUSSIAN)
        fprintf(stream, "rbf\ngamma %.17g\n", svm->gamma);
    else
        fputs("linear\n", stream);
    fprintf(stream, "nr_class %zu\ntotal_sv %zu\nrho", svm->class_count,
            count_supports(writing, 0, svm->class_count));
    for (size_t first = 0; first < svm->class_count; first++)
        for (size_t second = first + 1; second < svm->class_count; second++)
            fprintf(stream, " %.17g", stipple_classifier_rho(writing->classifier, first, second));
    fputs("\nlabel", stream);
    for (size_t c = 0; c < svm->class_count; c++)
        fprintf(stream, " %zu", c + 1);
    fputs("\nnr_sv", stream);
    for (size_t c = 0; c < svm->class_count; c++)
        fprintf(stream, " %zu", count_supports(writing, c, c + 1));
    fputs("\nSV\n", stream);
}

static stipple_status write_model(struct writing *writing, const char *model, stipple_error *error)
{
    struct vector_export *export = writing->export;
    struct model_state state;
    TRY(examine(export->catalogue, model, &state, error));
    if (state.is_stale)
        return FAIL(error, STIPPLE_INVALID,
                    "labels have changed since the model '%s' was trained; train it again", state.name);
    TRY(open_model(writing, model, error));

    const stipple_svm *svm = &writing->svm;
    FILE *stream = stipple_output_stream(export->rows);
    write_model_header(writing, stream);
    for (size_t c = 0; c < svm->class_count; c++)
        for (size_t example = svm->starts[c]; example < svm->starts[c + 1]; example++) {
            if (!stipple_classifier_coefficients(writing->classifier, c, example, writing->coefficients))
                continue;
            for (size_t rival = 0; rival + 1 < svm->class_count; rival++)
                fprintf(stream, "%s%.17g", rival ? " " : "", writing->coefficients[rival]);
            write_values(stream, STIPPLE_INT8, svm->inputs + example * svm->length, svm->length);
            export->count++;
            TRY(stipple_output_step(export->rows, error));
        }
    return STIPPLE_OK;
}

static stipple_status run(stipple_status write(struct writing *, const char *, stipple_error *),
                          struct vector_export *export, const char *model, stipple_output *classes,
                          stipple_error *error)
{
    struct writing writing = {.export = export,
                              .class_stream = classes ? stipple_output_stream(classes) : NULL};
    const stipple_status status = write(&writing, model, error);
    stipple_classifier_close(writing.classifier);
    for (size_t i = 0; i < writing.class_count; i++)
        free(writing.classes[i].label);
    free(writing.classes);
    free(writing.inputs);
    free(writing.coefficients);
    return status;
}

stipple_status libsvm_export_rows(struct vector_export *export, const char *model, stipple_output *classes,
                                  stipple_error *error)
{
    return run(write_rows, export, model, classes, error);
}

stipple_status libsvm_export_model(struct vector_export *export, const char *model, stipple_output *classes,
                                   stipple_error *error)
{
    return run(write_model, export, model, classes, error);
}
