/* All the commands, and the options that they share. */
#ifndef STIPPLE_CLI_COMMANDS_H
#define STIPPLE_CLI_COMMANDS_H

#include "cli/command.h"

/* In order of name, ending with NULL. */
extern const struct command *const commands[];

extern const struct option_spec common_options[];

#endif
