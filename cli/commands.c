#include "cli/commands.h"

#define COMMAND(name) extern const struct command name;
#include "commands.inc"
#undef COMMAND

const struct command *const commands[] = {
#define COMMAND(name) &(name),
#include "commands.inc"
    NULL,
};

const struct option_spec common_options[] = {
    {"db", 0, "FILE", "the catalogue (default: $STIPPLE_DB, else stipple.db)"},
    {"json", 0, NULL, "print JSON Lines"},
    {"threads", 0, "N", "threads to use (default: one a core)"},
    {"help", 'h', NULL, "show this help"},
    {"version", 0, NULL, "show the version"},
    {0},
};
