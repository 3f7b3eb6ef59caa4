#include "cli/output.h"

#include "cli/command.h"

#include <stipple/classify.h>

#define USUAL_CONFIDENCE 0.9

static enum exit_status run(const struct invocation *call)
{
    double confidence = USUAL_CONFIDENCE;
    if (!option_real(call, "confidence", 0, 1, &confidence))
        return EXIT_USAGE;
    stipple_catalogue *catalogue = open_catalogue(call, STIPPLE_WRITE);
    if (!catalogue)
        return EXIT_FAILED;
    const stipple_filter filter = {.where = option_text(call, "where"),
                                   .paths = call->operand_count ? call->operands : NULL,
                                   .path_count = call->operand_count};
    size_t accepted;
    stipple_error error;
    const stipple_status status = stipple_predictions_accept(catalogue, option_text(call, "model"), &filter,
                                                             confidence, &accepted, &error);
    close_catalogue(catalogue, true);
    if (status == STIPPLE_OK && call->json)
        print_json(json_pack("{sI}", "accepted", (json_int_t)accepted));
    else if (status == STIPPLE_OK)
        printf("%zu prediction%s accepted, at a confidence of %g or more\n", accepted, plural(accepted),
               confidence);
    return conclude(status, &error);
}

const struct command accept_command = {
    .name = "accept",
    .section = SECTION_RECOGNISE,
    .operands = "[PATH...]",
    .summary = "turn stored predictions into labels",
    .details = "Takes the predictions that `stipple classify --where` stored. The new labels\n"
               "have the source \"accepted\". A label that was removed from an image stays off.",
    .example =
        "stipple accept --confidence 0.95\n"
        "stipple accept --where \"image_id IN (SELECT image_id FROM predictions WHERE label = 'mug')\"",
    .options =
        (const struct option_spec[]){
            {"confidence", 0, "P", "the least confidence to accept, from 0 to 1 (default: 0.9)"},
            {"model", 0, "NAME", "whose predictions (default: " STIPPLE_DEFAULT_MODEL ")"},
            WHERE_OPTION("only these photos"),
            {0},
        },
    .run = run,
};
