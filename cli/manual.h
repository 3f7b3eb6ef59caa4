#ifndef STIPPLE_CLI_MANUAL_H
#define STIPPLE_CLI_MANUAL_H

/* Prints the man page, in roff, from the same text as --help. */
void manual_print(void);

#endif
