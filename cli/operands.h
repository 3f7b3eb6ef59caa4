/* A command's operands: paths, where "-" stands for a list on standard input, and the names of formats. */
#ifndef STIPPLE_CLI_OPERANDS_H
#define STIPPLE_CLI_OPERANDS_H

#include "cli/command.h"

/* All of standard input, with a NUL after it. False once it has reported a failure. Free it either way. */
bool input_read(char **input, size_t *size);

/* Ends the question that is on standard error, and reads whether the answer is yes. */
bool input_confirms(void);

/* False once it has reported that a picture stands where the label was left out, as in `label add *.jpg`. */
bool operand_is_label(const struct invocation *call, const char *operand);

struct path_list {
    const char **paths; /* NULL if there was no operand */
    size_t count;
    char *input; /* holds those that were read */
};

/*
 * Takes the call's operands from `first` on. The list has a path a line, or is separated by NULs if it has
 * any. False once it has reported a failure. Release the list either way.
 */
bool path_list_gather(const struct invocation *call, size_t first, struct path_list *list);
void path_list_release(struct path_list *list);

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
