/* --help and the man page. */
#ifndef STIPPLE_CLI_HELP_H
#define STIPPLE_CLI_HELP_H

#include "cli/command.h"

#include <stdio.h>

/* The help of one command, or with NULL the list of them all. */
void help_print(FILE *stream, const struct command *command);

/* Prints the man page, in roff, from the same text as --help. */
void manual_print(void);

#endif
