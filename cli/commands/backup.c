/* `stipple backup`: copying the catalogue while it may be in use. */
#include "cli/command.h"
#include "cli/output.h"
#include "cli/progress.h"

#include <stipple/backup.h>

static enum exit_status run(const struct invocation *call)
{
    if (call->operand_count != 1)
        return usage_error(call, "name the file to write");
    stipple_catalogue *catalogue = open_catalogue(call, STIPPLE_READ);
    if (!catalogue)
        return EXIT_FAILED;
    interrupt_catch();
    stipple_error error;
    const stipple_status status =
        stipple_backup(catalogue, call->operands[0], option_given(call, "force"), &error);
    close_catalogue(catalogue, true);
    progress_clear();
    if (status == STIPPLE_OK && call->json)
        print_json(json_pack("{so}", "backup", json_text(call->operands[0])));
    return conclude(status, &error);
}

const struct command backup_command = {
    .name = "backup",
    .section = SECTION_UPKEEP,
    .operands = "FILE",
    .summary = "copy the catalogue safely, even while it is in use",
    .details = "The copy is a catalogue: use it with --db, or put it back with `stipple restore`.",
    .example = "stipple backup /media/spare/photos.db",
    .options =
        (const struct option_spec[]){
            {"force", 0, NULL, "replace FILE if it exists"},
            {0},
        },
    .run = run,
};
