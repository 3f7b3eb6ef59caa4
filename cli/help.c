/* --help and the man page, which are both made from the commands' own structs. */
#include "cli/help.h"

#include "cli/command.h"

#include <stdio.h>
#include <string.h>

enum {
    OPTION_COLUMN = 26,
    LINE_WIDTH = 80
};

/* Continues a line that has reached `column`, wrapping under OPTION_COLUMN. */
static void print_wrapped(FILE *stream, int column, const char *text)
{
    for (bool is_first = true; *text; is_first = false) {
        const int size = (int)strcspn(text, " ");
        if (is_first ? column >= OPTION_COLUMN : column + 1 + size > LINE_WIDTH) {
            fputc('\n', stream);
            column = 0;
        }
        column +=
            fprintf(stream, "%*s %.*s", column < OPTION_COLUMN ? OPTION_COLUMN - column : 0, "", size, text);
        text += size + (text[size] == ' ');
    }
    fputc('\n', stream);
}

static void print_options(FILE *stream, const struct option_spec *options)
{
    for (const struct option_spec *option = options; option && option->name; option++) {
        int column = option->letter ? fprintf(stream, "  -%c, ", option->letter) : fprintf(stream, "      ");
        column += fprintf(stream, "--%s%s%s", option->name, option->value ? " " : "",
                          option->value ? option->value : "");
        print_wrapped(stream, column, option->help);
    }
}

static void print_example(FILE *stream, const char *lines)
{
    fputs("\nExample:\n", stream);
    while (*lines) {
        const int size = (int)strcspn(lines, "\n");
        fprintf(stream, "  %.*s\n", size, lines);
        lines += size + (lines[size] == '\n');
    }
}

static void print_overview(FILE *stream)
{
    static const char *const headings[] = {
        [SECTION_ADD] = "Add photos",
        [SECTION_ASK] = "Search",
        [SECTION_RECOGNISE] = "Recognise",
        [SECTION_EXCHANGE] = "Exchange",
        [SECTION_UPKEEP] = "Look after the catalogue",
    };
    fputs("Usage: stipple COMMAND [OPTION...]\n\n"
          "Indexes photos into one SQLite file, finds similar ones, and names what they show.\n",
          stream);
    for (enum section section = SECTION_ADD; section <= SECTION_UPKEEP; section++) {
        fprintf(stream, "\n%s:\n", headings[section]);
        for (const struct command *const *command = commands; *command; command++)
            if ((*command)->section == section)
                fprintf(stream, "  %-10s %s\n", (*command)->name, (*command)->summary);
    }
    fputs("\nOptions of every command:\n", stream);
    print_options(stream, common_options);
    print_example(stream, "stipple index photos --label-from folder\n"
                          "stipple train\n"
                          "stipple classify photo.jpg\n"
                          "stipple similar --help");
}

void help_print(FILE *stream, const struct command *command)
{
    if (!command) {
        print_overview(stream);
        return;
    }
    fprintf(stream, "Usage: stipple %s [OPTION...]%s%s\n\n", command->name, command->operands ? " " : "",
            command->operands ? command->operands : "");
    fprintf(stream, "%s: %s.\n", command->name, command->summary);
    if (command->details)
        fprintf(stream, "\n%s\n", command->details);
    fputs("\nOptions:\n", stream);
    print_options(stream, command->options);
    print_options(stream, common_options);
    print_example(stream, command->example);
}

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

static void print_roff_options(const struct option_spec *options)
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
    print_roff_options(command->options);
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
    print_roff_options(common_options);
    puts(".SH COMMANDS");
    for (const struct command *const *command = commands; *command; command++)
        print_command(*command);
    puts(".SH ENVIRONMENT\n.TP\n.B STIPPLE_DB\nThe catalogue, where \\-\\-db is not given.\n"
         ".TP\n.B STIPPLE_CPU\nCaps the instruction set: scalar, avx2, avx512 or neon.\n"
         ".SH EXIT STATUS\n0 when done, 1 on failure, and 2 for wrong usage.\n"
         ".SH SEE ALSO\n.BR sqlite3 (1)");
}
