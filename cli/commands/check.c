/* `stipple check`: looking for damage in the catalogue. */
#include "cli/command.h"
#include "cli/output.h"

#include <stipple/upkeep.h>

static void print_fault(void *context, const char *fault, stipple_remedy remedy, const char *descriptor)
{
    const struct hinted hinted = with_remedy(fault, remedy, descriptor);
    /* SQLite's own findings have no remedy, and can be longer than an error's message. */
    const char *text = remedy ? hinted.text : fault;
    json_t *faults = context;
    if (faults) {
        json_array_append_new(faults, json_text(text));
    } else {
        print_text(stdout, text);
        putchar('\n');
    }
}

static enum exit_status run(const struct invocation *call)
{
    stipple_catalogue *catalogue = open_catalogue(call, STIPPLE_READ);
    if (!catalogue)
        return EXIT_FAILED;
    json_t *faults = call->json ? json_array() : NULL;
    stipple_error error;
    const stipple_status status = stipple_check_with_remedies(catalogue, print_fault, faults, &error);
    close_catalogue(catalogue, true);
    if (faults)
        print_json(json_pack("{sb so}", "ok", status == STIPPLE_OK, "faults", faults));
    else if (status == STIPPLE_OK)
        puts("ok");
    output_flush();
    return conclude(status, &error);
}

const struct command check_command = {
    .name = "check",
    .section = SECTION_UPKEEP,
    .summary = "look for damage in the catalogue",
    .details = "It reads every page, descriptor, thumbnail, keypoint and model, and no original.",
    .example = "stipple check && stipple backup photos-backup.db",
    .run = run,
};
