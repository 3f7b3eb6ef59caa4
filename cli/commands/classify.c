#include "cli/answers.h"
#include "cli/output.h"
#include "cli/queries.h"

#include <stdlib.h>

struct answering {
    const struct invocation *call;
    stipple_catalogue *catalogue;
    stipple_classifier *classifier;
};

static stipple_status print_answer(const struct answering *answering, const char *path,
                                   const stipple_answer *answer, stipple_error *error)
{
    if (!answering->call->json) {
        answer_print_line(path, answer);
        return answer_print_nearest(answering->catalogue, answer, error);
    }
    json_t *line = or_exit(json_pack("{so}", "path", json_text(path)));
    const stipple_status status = answer_add_json(line, answering->catalogue, answer, error);
    print_json(line);
    return status;
}

static stipple_status answer_batch(void *context, const char *const *paths, const void *vectors, size_t count,
                                   stipple_error *error)
{
    const struct answering *answering = context;
    stipple_answer *answers = or_exit(calloc(count, sizeof *answers));
    stipple_status status =
        stipple_classify(answering->classifier, vectors, count, answering->call->threads, answers, error);
    for (size_t i = 0; i < count && status == STIPPLE_OK; i++)
        status = print_answer(answering, paths[i], &answers[i], error);
    free(answers);
    return status;
}

static enum exit_status classify_images(const struct invocation *call, stipple_catalogue *catalogue)
{
    struct answering answering = {.call = call, .catalogue = catalogue};
    stipple_describer *describer = NULL;
    stipple_error error;
    stipple_status status =
        stipple_classifier_open(catalogue, option_text(call, "model"), &answering.classifier, &error);
    if (status == STIPPLE_OK)
        status = stipple_describer_create(catalogue, stipple_classifier_kind(answering.classifier)->name,
                                          &describer, &error);
    const enum exit_status result = status == STIPPLE_OK
                                        ? queries_answer(call, describer, "path", answer_batch, &answering)
                                        : conclude(status, &error);
    stipple_describer_destroy(describer);
    stipple_classifier_close(answering.classifier);
    return result;
}

static enum exit_status classify_rows(const struct invocation *call, stipple_catalogue *catalogue)
{
    const stipple_filter filter = {.where = option_text(call, "where")};
    stipple_prediction_counts counts;
    stipple_error error;
    const stipple_status status =
        stipple_predictions_make(catalogue, option_text(call, "model"), &filter, &counts, &error);
    if (status != STIPPLE_OK)
        return conclude(status, &error);
    const size_t predicted = counts.named + counts.unknown;
    if (call->json)
        print_json(json_pack("{sI sI sI sI}", "predicted", (json_int_t)predicted, "named",
                             (json_int_t)counts.named, "unknown", (json_int_t)counts.unknown, "skipped",
                             (json_int_t)counts.skipped));
    else
        printf("%zu prediction%s stored: %zu named, %zu unknown\n", predicted, plural(predicted),
               counts.named, counts.unknown);
    if (counts.skipped)
        say("left out %zu image%s with no vector of the model's kind", counts.skipped,
            plural(counts.skipped));
    return EXIT_DONE;
}

static enum exit_status run(const struct invocation *call)
{
    const bool by_condition = option_given(call, "where");
    if (by_condition == (call->operand_count > 0))
        return usage_error(call, by_condition ? "give images or --where, but not both"
                                              : "name at least one image, or choose photos with --where");
    stipple_catalogue *catalogue = open_catalogue(call, by_condition ? STIPPLE_WRITE : STIPPLE_READ);
    if (!catalogue)
        return EXIT_FAILED;
    const enum exit_status result =
        by_condition ? classify_rows(call, catalogue) : classify_images(call, catalogue);
    stipple_catalogue_close(catalogue);
    return result;
}

const struct command classify_command = {
    .name = "classify",
    .section = SECTION_RECOGNISE,
    .operands = "IMAGE...",
    .summary = "say what images show, or that it is unknown",
    .details = "Prints the label or \"unknown\", the candidates with their confidence, and the\n"
               "nearest examples. Labels given since training count at once.\n"
               "\n"
               "With --where in place of images, it classifies catalogued photos into the table\n"
               "`predictions`, which `stipple accept` can turn into labels.",
    .example = "stipple classify photo.jpg\n"
               "stipple classify --where 'image_id NOT IN (SELECT image_id FROM photo_labels)'",
    .options =
        (const struct option_spec[]){
            {"model", 0, "NAME", "the model to ask (default: " STIPPLE_DEFAULT_MODEL ")"},
            WHERE_OPTION("store predictions for these photos"),
            {0},
        },
    .run = run,
};
