/* `dupes --remove` and `dupes --undo`. */
#ifndef STIPPLE_CLI_REMOVAL_H
#define STIPPLE_CLI_REMOVAL_H

#include "cli/command.h"

#include <stipple/dupes.h>

// clang-format off
#define REMOVAL_OPTIONS \
    {"remove", 0, NULL, "move the spare files to the trash, after showing them and asking"}, \
    {"to", 0, "FOLDER", "with --remove, move them to this folder instead"}, \
    {"yes", 'y', NULL, "with --remove, do not ask"}, \
    {"dry-run", 'n', NULL, "with --remove, only show what would go"}, \
    {"undo", 0, NULL, "bring back what the last --remove took"}
// clang-format on

/* False once it has reported that those options do not go with the rest of the call. */
bool removal_check_usage(const struct invocation *call);

/* Both fail if any file could not be moved. */
stipple_status removal_remove(const struct invocation *call, stipple_catalogue *catalogue,
                              const stipple_dupes_options *search, stipple_error *error);
stipple_status removal_undo(const struct invocation *call, stipple_catalogue *catalogue,
                            stipple_error *error);

#endif
