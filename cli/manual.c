#include "cli/manual.h"

#include "cli/commands.h"

#include <stdio.h>

/* Prints text so that roff takes none of it for a request or an escape, and keeps it fit to paste. */
static void print_literal(const char *text)
{
    for (const char *at = text; *at; at++) {
        if (*at == '.' && (at == text || at[-1] == '\n'))
            fputs("\\&", stdout);
        const char *escape = *at == '\\' ? "\\e" : *at == '-' ? "\\-" : *at == '\'' ? "\\(aq" : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*at);
    }
    putchar('\n');
}

static void print_block(const char *lines)
{
    puts(".PP\n.nf");
    print_literal(lines);
    puts(".fi");
}

static void print_options(const struct option_spec *options)
{
    for (const struct option_spec *option = options; option && option->name; option++) {
        fputs(".TP\n.B ", stdout);
        if (option->letter)
            printf("\\-%c, ", option->letter);
        char spelling[96];
        snprintf(spelling, sizeof spelling, "--%s%s%s", option->name, option->value ? " " : "",
                 option->value ? option->value : "");
        print_literal(spelling);
        print_literal(option->help);
    }
}

static void print_command(const struct command *command)
{
    printf(".SS stipple %s ", command->name);
    print_literal(command->operands ? command->operands : "");
    print_literal(command->summary);
    if (command->details)
        print_block(command->details);
    print_options(command->options);
    puts(".PP\nFor example:\n.RS");
    print_block(command->example);
    puts(".RE");
}

void manual_print(void)
{
    printf(".TH STIPPLE 1 \"\" \"stipple %s\"\n", stipple_version());
    puts(".SH NAME\nstipple \\- index photos into one SQLite file, find similar ones, and name what they "
         "show\n"
         ".SH SYNOPSIS\n.B stipple\n.I COMMAND\n.RI [ OPTION ...]\n"
         ".SH OPTIONS\nEvery command takes these, in any position.");
    print_options(common_options);
    puts(".SH COMMANDS");
    for (const struct command *const *command = commands; *command; command++)
        print_command(*command);
    puts(".SH ENVIRONMENT\n.TP\n.B STIPPLE_DB\nThe catalogue, where \\-\\-db is not given.\n"
         ".TP\n.B STIPPLE_CPU\nCaps the instruction set: scalar, avx2, avx512 or neon.\n"
         ".SH EXIT STATUS\n0 when done, 1 on failure, and 2 for wrong usage.\n"
         ".SH SEE ALSO\n.BR sqlite3 (1)");
}
