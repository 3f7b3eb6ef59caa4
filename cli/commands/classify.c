#include "cli/camera/options.h"
#include "cli/camera/recogniser.h"
#include "cli/camera/watch.h"
#include "cli/output.h"
#include "cli/queries.h"
#include "cli/report/report.h"

#include <stdlib.h>

struct answering {
    struct recogniser *recogniser;
    struct query_scene scene;
};

static stipple_status answer_batch(void *context, const char *const *paths, const void *vectors, size_t count,
                                   stipple_error *error)
{
    const struct answering *answering = context;
    const struct recogniser *recogniser = answering->recogniser;
    stipple_answer *answers = or_exit(calloc(count, sizeof *answers));
    stipple_status status =
        stipple_classify(recogniser->classifier, vectors, count, recogniser->call->threads, answers, error);
    for (size_t i = 0; i < count && status == STIPPLE_OK; i++) {
        stipple_scene_settle(recogniser->scene, &answering->scene.sightings[i], &answers[i]);
        const struct recognition recognition = {answering->scene.sightings[i], answers[i]};
        status = recogniser_print_file(recogniser, paths[i], &recognition, error);
    }
    free(answers);
    return status;
}

static enum exit_status classify_images(const struct invocation *call, stipple_catalogue *catalogue,
                                        const struct camera_options *camera)
{
    struct recogniser recogniser;
    stipple_error error;
    enum exit_status result =
        conclude(recogniser_open(&recogniser, call, catalogue, &camera->scene, &error), &error);
    struct answering answering = {&recogniser, {.scene = recogniser.scene}};
    if (result == EXIT_DONE && camera->is_stream)
        result = watch_stream(&recogniser, camera);
    else if (result == EXIT_DONE)
        result = queries_answer_in_scene(call, recogniser.describer, &answering.scene, "path", answer_batch,
                                         &answering);
    recogniser_close(&recogniser);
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
    struct camera_options camera;
    if (!camera_options_read(call, 0, &camera))
        return EXIT_USAGE;
    if ((by_condition || camera.is_stream) && option_given(call, "html"))
        return usage_error(call, "--html needs image files; `stipple serve` shows stored predictions");
    if (by_condition && option_given(call, "crop"))
        return usage_error(call, "--where uses stored descriptors, which --crop cannot change");
    stipple_catalogue *catalogue = open_catalogue(call, by_condition ? STIPPLE_WRITE : STIPPLE_READ);
    if (!catalogue)
        return EXIT_FAILED;
    const enum exit_status result =
        by_condition ? classify_rows(call, catalogue) : classify_images(call, catalogue, &camera);
    close_catalogue(catalogue, true);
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
               "\"-\" reads a camera's stream from standard input, and prints a line a frame. Before\n"
               "a learnt background, only the object counts, and an empty scene is \"nothing there\".\n"
               "\n"
               "With --where in place of images, it classifies catalogued photos into the table\n"
               "`predictions`, which `stipple accept` can turn into labels.",
    .example = "stipple classify photo.jpg\n"
               "rpicam-vid -n -t 0 --codec mjpeg --flush -o - | stipple classify --smooth 5 --json -\n"
               "stipple classify --where 'image_id NOT IN (SELECT image_id FROM photo_labels)'",
    .options =
        (const struct option_spec[]){
            {"model", 0, "NAME", "the model to ask (default: " STIPPLE_DEFAULT_MODEL ")"},
            WHERE_OPTION("store predictions for these photos"),
            {"smooth", 0, "N", "give the commonest answer of a stream's last N frames"},
            CAMERA_OPTIONS,
            HTML_OPTION,
            {0},
        },
    .run = run,
    .report = report_classify,
};
