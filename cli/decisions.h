/* The options of `dupes` by which a person overrules it. */
#ifndef STIPPLE_CLI_DECISIONS_H
#define STIPPLE_CLI_DECISIONS_H

#include "cli/operands.h"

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

#endif
