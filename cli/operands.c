/* Reading a command's operands, and standard input. */
#include "cli/operands.h"

#include "cli/output.h"

#include <stipple/describe.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

bool input_read(char **input, size_t *size)
{
    FILE *copy = or_exit(open_memstream(input, size));
    char block[BUFSIZ];
    for (size_t got; (got = fread(block, 1, sizeof block, stdin)) > 0;)
        or_exit(fwrite(block, 1, got, copy) == got ? copy : NULL);
    const int cause = ferror(stdin) ? errno : 0;
    or_exit(fclose(copy) == 0 ? *input : NULL);
    if (cause)
        say("standard input: %s", strerror(cause));
    return !cause;
}

bool operand_is_label(const struct invocation *call, const char *operand)
{
    struct stat status;
    stipple_picture *picture;
    if (stat(operand, &status) != 0 || !S_ISREG(status.st_mode) ||
        stipple_picture_read(operand, &picture, NULL) != STIPPLE_OK)
        return true;
    stipple_picture_destroy(picture);
    usage_error(call, "'%s' is a picture; give the label first", operand);
    return false;
}

static void split_input(struct path_list *list, size_t size, char separator)
{
    char *start = list->input, *const end = list->input + size;
    if (strncmp(start, "\xef\xbb\xbf", 3) == 0)
        start += 3;
    for (char *stop; start < end; start = stop + 1) {
        stop = strchrnul(start, separator);
        *stop = '\0';
        if (separator == '\n' && stop > start && stop[-1] == '\r' && access(start, F_OK) != 0)
            stop[-1] = '\0';
        if (start[0])
            list->paths[list->count++] = start;
    }
}

bool path_list_gather(const struct invocation *call, size_t first, struct path_list *list)
{
    *list = (struct path_list){0};
    if (call->operand_count <= first)
        return true;
    size_t size = 0, most = call->operand_count + 1;
    for (size_t i = first; i < call->operand_count && !list->input; i++)
        if (strcmp(call->operands[i], "-") == 0 && !input_read(&list->input, &size))
            return false;
    const char separator = list->input && memchr(list->input, '\0', size) ? '\0' : '\n';
    for (size_t i = 0; list->input && i < size; i++)
        most += list->input[i] == separator;

    list->paths = or_exit(calloc(most, sizeof *list->paths));
    for (size_t i = first; i < call->operand_count; i++) {
        if (strcmp(call->operands[i], "-") != 0) {
            list->paths[list->count++] = call->operands[i];
        } else if (list->input && size > 0) {
            split_input(list, size, separator);
            size = 0;
        }
    }
    return true;
}

void path_list_release(struct path_list *list)
{
    free(list->paths);
    free(list->input);
}

bool input_confirms(void)
{
    fputs("? [y/N] ", stderr);
    output_flush();
    char answer[16];
    if (!fgets(answer, sizeof answer, stdin)) {
        fputs("\nThere was no answer; --yes gives one.\n", stderr);
        return false;
    }
    answer[strcspn(answer, " \r\n")] = '\0';
    return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0;
}

bool format_is(const struct invocation *call, const char *name)
{
    return call->operand_count > 0 && strcasecmp(call->operands[0], name) == 0;
}

enum exit_status run_format(const struct invocation *call, const struct exchange_format *formats)
{
    char names[128] = "";
    for (; formats->name && !format_is(call, formats->name); formats++)
        snprintf(names + strlen(names), sizeof names - strlen(names), " %s", formats->name);
    if (!formats->name)
        return usage_error(call, "give a format and then a file; the formats are:%s", names);
    if (call->operand_count == 2 ? !call->operands[1][0] : call->operand_count > 2 || !formats->needs_no_file)
        return usage_error(call, "give one file after the format");

    for (const struct option_spec *option = call->command->options; option->name; option++) {
        char word[64];
        snprintf(word, sizeof word, " %s ", option->name);
        if (option_given(call, option->name) && !strstr(formats->options, word))
            return usage_error(call, "--%s does not apply to %s", option->name, formats->name);
    }
    return formats->run(call);
}
