/* `stipple relocate`: following a folder that has moved. */
#include "cli/command.h"
#include "cli/output.h"

#include <stipple/index.h>

#include <sys/stat.h>

static enum exit_status run(const struct invocation *call)
{
    if (call->operand_count != 2)
        return usage_error(call, "give the old folder and the new one");
    struct stat status;
    if (!option_given(call, "force") && (stat(call->operands[1], &status) != 0 || !S_ISDIR(status.st_mode))) {
        say("%s: no such folder; add --force if it is on another machine", call->operands[1]);
        return EXIT_FAILED;
    }
    stipple_catalogue *catalogue = open_catalogue(call, STIPPLE_WRITE);
    if (!catalogue)
        return EXIT_FAILED;

    uint64_t files = 0;
    stipple_error error;
    const enum exit_status result =
        conclude(stipple_relocate(catalogue, call->operands[0], call->operands[1], &files, &error), &error);
    close_catalogue(catalogue, true);
    if (result == EXIT_DONE && call->json)
        print_json(json_pack("{sI}", "relocated", (json_int_t)files));
    else if (result == EXIT_DONE)
        printf("%llu photo%s relocated\n", (unsigned long long)files, plural(files));
    return result;
}

const struct command relocate_command = {
    .name = "relocate",
    .section = SECTION_UPKEEP,
    .operands = "OLD NEW",
    .summary = "tell the catalogue that a folder is somewhere else now",
    .details = "Ids, labels and options stay, and no photo is read.",
    .example = "stipple relocate /media/disk /mnt/photos",
    .options =
        (const struct option_spec[]){
            {"force", 0, NULL, "accept a NEW that does not exist here"},
            {0},
        },
    .run = run,
};
