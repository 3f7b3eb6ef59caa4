/* `stipple accept`: turning stored predictions into labels. */
#include "cli/output.h"

#include "cli/command.h"

#include <stipple/classify.h>

#define USUAL_CONFIDENCE 0.9

static enum exit_status run(const struct invocation *call)
{
    const bool undoes = option_given(call, "undo");
    double confidence = undoes ? 0 : USUAL_CONFIDENCE;
    if (!option_real(call, "confidence", 0, 1, &confidence))
        return EXIT_USAGE;
    stipple_catalogue *catalogue = open_catalogue(call, STIPPLE_WRITE);
    if (!catalogue)
        return EXIT_FAILED;
    const stipple_filter filter = {.where = option_text(call, "where"),
                                   .paths = call->operand_count ? call->operands : NULL,
                                   .path_count = call->operand_count};
    const stipple_acceptance acceptance = {option_text(call, "model"), &filter, option_text(call, "label"),
                                           confidence};
    size_t count;
    stipple_error error;
    const stipple_status status =
        (undoes ? stipple_accept_undo : stipple_accept)(catalogue, &acceptance, &count, &error);
    close_catalogue(catalogue, true);
    if (status == STIPPLE_OK && call->json)
        print_json(json_pack("{sI}", undoes ? "undone" : "accepted", (json_int_t)count));
    else if (status == STIPPLE_OK && undoes)
        printf("%zu accepted label%s taken back\n", count, plural(count));
    else if (status == STIPPLE_OK)
        printf("%zu prediction%s accepted, at a confidence of %g or more\n", count, plural(count),
               confidence);
    return conclude(status, &error);
}

const struct command accept_command = {
    .name = "accept",
    .section = SECTION_RECOGNISE,
    .operands = "[PATH...]",
    .summary = "turn stored predictions into labels",
    .details = "Takes the predictions that `stipple classify --where` stored. The new labels\n"
               "have the source \"accepted\". A label that was removed from an image stays off.\n"
               "\n"
               "--undo takes accepted labels back, as if they had never been accepted: all of\n"
               "them, or those that the paths and other options pick.",
    .example = "stipple accept --confidence 0.95\n"
               "stipple accept --label mug\n"
               "stipple accept --undo",
    .options =
        (const struct option_spec[]){
            {"confidence", 0, "P", "the least confidence to accept, from 0 to 1 (default: 0.9)"},
            {"model", 0, "NAME", "whose predictions (default: " STIPPLE_DEFAULT_MODEL ")"},
            {"label", 0, "LABEL", "only predictions of this label"},
            WHERE_OPTION("only these photos"),
            {"undo", 0, NULL, "take accepted labels back (default: of any model and confidence)"},
            {0},
        },
    .run = run,
};
