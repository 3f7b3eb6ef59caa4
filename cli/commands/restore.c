/* `stipple restore`: putting a backup in the catalogue's place. */
#include "cli/command.h"
#include "cli/output.h"
#include "cli/progress.h"

#include <stipple/backup.h>

#include <stdlib.h>

static enum exit_status run(const struct invocation *call)
{
    if (call->operand_count != 1)
        return usage_error(call, "name one backup");
    interrupt_catch();
    const stipple_restore_callbacks callbacks = {.progress = progress_show, .notice = announce_wait};
    char *kept;
    stipple_error error;
    const stipple_status status =
        stipple_restore(call->database, call->operands[0], &callbacks, &kept, &error);
    if (status != STIPPLE_OK)
        return conclude(status, &error);

    progress_clear();
    if (call->json) {
        print_json(json_pack("{so so}", "restored", json_text(call->database), "kept", json_text(kept)));
    } else {
        print_text(stdout, call->database);
        fputs(kept ? " is restored; the catalogue that it replaced is kept as " : " is restored", stdout);
        print_text(stdout, kept ? kept : "");
        putchar('\n');
    }
    free(kept);
    return EXIT_DONE;
}

const struct command restore_command = {
    .name = "restore",
    .section = SECTION_UPKEEP,
    .operands = "FILE",
    .summary = "put a backup in the place of the catalogue",
    .details = "FILE is checked first, and only read. The catalogue may be in use, damaged or\n"
               "absent. The one that is replaced is kept beside it, under a name that is shown.",
    .example = "stipple restore /media/spare/photos.db",
    .options = (const struct option_spec[]){{0}},
    .run = run,
};
