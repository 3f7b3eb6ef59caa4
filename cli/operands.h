/* Paths from the command line, where "-" stands for a list on standard input. */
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

#endif
