/* `stipple describe`: printing the descriptors of images, and drawing their stages. */
#include "cli/output.h"
#include "cli/queries.h"

#include <stipple/explain.h>
#include <stipple/export.h>

#include <stdlib.h>

struct printing {
    const struct invocation *call;
    const stipple_kind *kind;
};

static double value_at(const stipple_kind *kind, const void *vector, size_t index)
{
    return kind->type == STIPPLE_INT8 ? (double)((const int8_t *)vector)[index]
                                      : ((const float *)vector)[index];
}

static void print_vector_json(const char *path, const stipple_kind *kind, const void *vector)
{
    json_t *values = json_array();
    for (size_t i = 0; i < kind->length; i++) {
        const double value = value_at(kind, vector, i);
        json_array_append_new(values,
                              kind->type == STIPPLE_INT8 ? json_integer((int)value) : json_real(value));
    }
    print_json(json_pack("{so so so}", "path", json_text(path), "descriptor", json_text(kind->name), "vector",
                         values));
}

static stipple_status print_vectors(void *context, const char *const *paths, const void *vectors,
                                    size_t count, stipple_error *error)
{
    (void)error;
    const struct printing *printing = context;
    for (size_t i = 0; i < count; i++) {
        const void *vector = (const uint8_t *)vectors + i * printing->kind->size;
        if (printing->call->json) {
            print_vector_json(paths[i], printing->kind, vector);
            continue;
        }
        print_text(stdout, paths[i]);
        for (size_t k = 0; k < printing->kind->length; k++)
            printf("%c%.9g", k == 0 ? '\t' : ' ', value_at(printing->kind, vector, k));
        putchar('\n');
    }
    return STIPPLE_OK;
}

/* Closes the output. */
static enum exit_status explain(const char *image_path, stipple_output *output)
{
    stipple_picture *picture;
    stipple_error error;
    void *png = NULL;
    size_t size = 0;
    stipple_status status = stipple_picture_read(image_path, &picture, &error);
    if (status == STIPPLE_OK)
        status = stipple_explain(picture, &png, &size, &error);
    if (status == STIPPLE_OK)
        fwrite(png, 1, size, stipple_output_stream(output));
    status = stipple_output_close(&output, 1, status, &error);
    free(png);
    stipple_picture_destroy(picture);
    return conclude(status, &error);
}

static enum exit_status run(const struct invocation *call)
{
    const char *explanation = option_text(call, "explain");
    if (explanation && call->operand_count != 1)
        return usage_error(call, "--explain takes the PNG file to write, and then one image");
    if (call->operand_count == 0)
        return usage_error(call, "name at least one image");

    const stipple_replace replace =
        option_given(call, "force") ? STIPPLE_REPLACE_FILE : STIPPLE_REPLACE_REPORT;
    stipple_output *drawing = NULL;
    stipple_error error;
    if (explanation &&
        conclude(stipple_output_open(NULL, explanation, replace, &drawing, &error), &error) != EXIT_DONE)
        return EXIT_FAILED;

    /* The catalogue is opened only for a kind that cannot do without. */
    const char *kind = option_text(call, "descriptor");
    stipple_catalogue *catalogue = NULL;
    stipple_describer *describer;
    stipple_status status = stipple_describer_create(NULL, kind, &describer, &error);
    if (status == STIPPLE_NOT_FOUND &&
        stipple_catalogue_open(call->database, STIPPLE_READ, &catalogue, NULL) == STIPPLE_OK)
        status = stipple_describer_create(catalogue, kind, &describer, &error);

    enum exit_status result = conclude(status, &error);
    if (status == STIPPLE_OK) {
        struct printing printing = {call, stipple_describer_kind(describer)};
        result = queries_answer(call, describer, NULL, "path", print_vectors, &printing);
    }
    if (result == EXIT_DONE && explanation)
        result = explain(call->operands[0], drawing);
    else
        stipple_output_close(&drawing, 1, STIPPLE_CANCELLED, &error);
    stipple_describer_destroy(describer);
    stipple_catalogue_close(catalogue);
    return result;
}

const struct command describe_command = {
    .name = "describe",
    .section = SECTION_ASK,
    .operands = "IMAGE...",
    .summary = "print the descriptors of images",
    .details = "sdpf2 and sdpf need no catalogue. pca-bow and pca-bow-dog use the vocabulary\n"
               "that `index --descriptor` has learnt. Join kinds with +, as in sdpf2+pca-bow.",
    .example = "stipple describe photo.jpg --descriptor sdpf --json\n"
               "stipple describe photo.jpg --explain stages.png",
    .options =
        (const struct option_spec[]){
            {"descriptor", 0, "NAME", "the kind of descriptor (default: " STIPPLE_DEFAULT_KIND ")"},
            {"explain", 0, "FILE.png", "also draw the stages of sdpf, and the salience of sdpf2"},
            {"force", 0, NULL, "let --explain replace a file that is not an earlier drawing"},
            {0},
        },
    .run = run,
};
