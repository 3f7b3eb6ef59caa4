/* `stipple classify`: recognising image files or a stream, or storing predictions for catalogued photos. */
#include "cli/camera/camera.h"
#include "cli/classify/answers.h"
#include "cli/output.h"
#include "cli/report/report.h"

#include <math.h>
#include <stdlib.h>

enum {
    BATCH_SIZE = 256
};

static stipple_status show_file(const struct invocation *call, stipple_catalogue *catalogue, const char *path,
                                const stipple_recognition *recognition, stipple_error *error)
{
    struct answer answer;
    const stipple_status status = answer_look_up(&answer, catalogue, recognition, error);
    if (prints_text(call))
        answer_print(path, &answer);
    if (call->json)
        print_json(answer_json(json_pack("{so}", "path", json_text(path)), &answer));
    if (call->report)
        answer_report(call->report, path, &answer);
    answer_release(&answer);
    return status;
}

static enum exit_status classify_files(const struct invocation *call, stipple_catalogue *catalogue,
                                       const struct camera_options *options)
{
    stipple_recognition *recognitions = or_exit(calloc(BATCH_SIZE, sizeof *recognitions));
    stipple_error *outcomes = or_exit(calloc(BATCH_SIZE, sizeof *outcomes)), error;
    stipple_recogniser *recogniser;
    stipple_status status = camera_open_recogniser(call, catalogue, options, &recogniser, &error);
    bool has_unread = false;
    for (size_t first = 0; first < call->operand_count && status == STIPPLE_OK && output_flush();
         first += BATCH_SIZE) {
        const char *const *paths = call->operands + first;
        const size_t left = call->operand_count - first, count = left < BATCH_SIZE ? left : BATCH_SIZE;
        status =
            stipple_recognise_files(recogniser, paths, count, call->threads, recognitions, outcomes, &error);
        for (size_t i = 0; i < count && status == STIPPLE_OK; i++) {
            if (outcomes[i].status == STIPPLE_OK) {
                status = show_file(call, catalogue, paths[i], &recognitions[i], &error);
            } else {
                query_show_error(call, "path", paths[i], &outcomes[i]);
                has_unread = true;
            }
        }
    }
    stipple_recogniser_close(recogniser);
    free(outcomes);
    free(recognitions);
    return conclude(status, &error) != EXIT_DONE || has_unread ? EXIT_FAILED : EXIT_DONE;
}

static enum exit_status classify_rows(const struct invocation *call, stipple_catalogue *catalogue,
                                      double least_confidence)
{
    const stipple_filter filter = {.where = option_text(call, "where")};
    stipple_prediction_counts counts;
    stipple_error error;
    const char *model = option_text(call, "model");
    const stipple_status status =
        isnan(least_confidence) ? stipple_predictions_make(catalogue, model, &filter, &counts, &error)
                                : stipple_predictions_make_with_confidence(catalogue, model, &filter,
                                                                           least_confidence, &counts, &error);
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
    if ((by_condition || camera.is_stream) && call->report)
        return usage_error(call, "--html needs image files; `stipple serve` shows stored predictions");
    if (by_condition && option_given(call, "crop"))
        return usage_error(call, "--where uses stored descriptors, which --crop cannot change");
    stipple_catalogue *catalogue = open_catalogue(call, by_condition ? STIPPLE_WRITE : STIPPLE_READ);
    if (!catalogue)
        return EXIT_FAILED;
    const enum exit_status result = by_condition ? classify_rows(call, catalogue, camera.least_confidence)
                                    : camera.is_stream ? watch_stream(call, catalogue, &camera)
                                                       : classify_files(call, catalogue, &camera);
    close_catalogue(catalogue, true);
    return result;
}

const struct command classify_command = {
    .name = "classify",
    .section = SECTION_RECOGNISE,
    .operands = "IMAGE...",
    .summary = "say what images show, or that it is unknown",
    .details = "Prints the label or \"unknown\", the candidates with their confidence, and the\n"
               "nearest examples. Labels given since training count at once. A thing with print or\n"
               "a pattern on it is found in clutter too, from one picture. Several may be in view:\n"
               "--json lists them as `objects`, with their corners, and --html outlines them.\n"
               "\n"
               "\"-\" reads a camera's stream from standard input, and prints a line a frame. Before\n"
               "a learnt background, only the object counts, and an empty scene is \"nothing there\".\n"
               "--changes prints only \"TIME appeared LABEL\" and \"TIME left LABEL\", once that has\n"
               "held for 5 frames, or for those of --smooth.\n"
               "\n"
               "With --where in place of images, it classifies catalogued photos into the table\n"
               "`predictions`, which `stipple accept` can turn into labels.",
    .example = "stipple classify photo.jpg\n"
               "rpicam-vid -n -t 0 --codec mjpeg --flush -o - | stipple classify --changes -\n"
               "stipple classify --where 'image_id NOT IN (SELECT image_id FROM photo_labels)'",
    .options =
        (const struct option_spec[]){
            {"model", 0, "NAME", "the model to ask (default: " STIPPLE_DEFAULT_MODEL ")"},
            {"confidence", 0, "P", "the least confidence for a name, from 0 to 1 (default: 0.5)"},
            WHERE_OPTION("store predictions for these photos"),
            {"smooth", 0, "N", "give the commonest answer of a stream's last N frames"},
            {"changes", 0, NULL, "print a line only when a thing appears or leaves"},
            CAMERA_OPTIONS,
            HTML_OPTION,
            {0},
        },
    .run = run,
};
