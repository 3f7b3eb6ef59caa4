#include "cli/formats.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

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
