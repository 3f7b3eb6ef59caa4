/* The first operand of `import` and `export`. */
#ifndef STIPPLE_CLI_FORMATS_H
#define STIPPLE_CLI_FORMATS_H

#include "cli/command.h"

struct exchange_format {
    const char *name;    /* NULL ends a list */
    const char *options; /* those of the command that it takes, each between spaces */
    enum exit_status (*run)(const struct invocation *call);
    bool needs_no_file;
};

/* Runs the format that the call names, once its operands and options are seen to suit it. */
enum exit_status run_format(const struct invocation *call, const struct exchange_format *formats);

bool format_is(const struct invocation *call, const char *name);

#endif
