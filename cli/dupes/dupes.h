/* The parts of `stipple dupes`. */
#ifndef STIPPLE_CLI_DUPES_DUPES_H
#define STIPPLE_CLI_DUPES_DUPES_H

#include "cli/command.h"
#include "cli/operands.h"

#include <stipple/dupes.h>

#include <jansson.h>

json_t *group_json(const stipple_group *group);

/* Whether the call asks for the bare paths of the spare files. */
bool spares_are_asked(const struct invocation *call);

/* Finds the groups of copies, and shows them in the form that the call asks for. */
stipple_status groups_list(const struct invocation *call, stipple_catalogue *catalogue,
                           const stipple_dupes_options *options, stipple_error *error);

enum exit_status bursts_run(const struct invocation *call);

// clang-format off
#define DECISION_OPTIONS \
    {"choose", 0, NULL, "keep the first photo named, and give up the others named, or else all its versions"}, \
    {"take-out", 0, NULL, "leave the photos named out of every group"}, \
    {"not-copies", 0, NULL, "remember that the photos named are not copies of each other"}, \
    {"decisions", 0, NULL, "list what was decided in those three ways"}, \
    {"reconsider", 0, NULL, "take that back, for the photos named"}
// clang-format on

bool decisions_are_asked(const struct invocation *call);

/* False once it has reported that those options do not go with the rest of the call. */
bool decisions_check_usage(const struct invocation *call);

stipple_status decisions_run(const struct invocation *call, stipple_catalogue *catalogue,
                             const struct path_list *list, stipple_error *error);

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
