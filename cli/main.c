/* Reads the command line, and runs the command. */
#include "cli/command.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/report/report.h"

#include <stipple/limits.h>

#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_OPTIONS = 48,
    FIRST_LONG_CODE = 256
};

/* The options that a command accepts, in the forms that getopt_long takes. */
struct grammar {
    struct option longs[MOST_OPTIONS + 1];
    char letters[2 * MOST_OPTIONS + 3];
    int count;
};

static void add_options(struct grammar *grammar, const struct option_spec *options)
{
    for (; options && options->name && grammar->count < MOST_OPTIONS; options++) {
        const int code = options->letter ? options->letter : FIRST_LONG_CODE + grammar->count;
        grammar->longs[grammar->count++] =
            (struct option){options->name, options->value ? required_argument : no_argument, NULL, code};
        if (options->letter)
            sprintf(strchr(grammar->letters, '\0'), "%c%s", options->letter, options->value ? ":" : "");
    }
}

/* The first word that is neither an option nor the value of a common one; `count` if there is none. */
static int find_command_word(int count, char **words)
{
    int at = 1;
    while (at < count && words[at][0] == '-')
        at += strcmp(words[at], "--db") == 0 || strcmp(words[at], "--threads") == 0 ? 2 : 1;
    return at < count ? at : count;
}

static const struct command *find_command(const char *name)
{
    for (const struct command *const *command = commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

/* Fills in the call's options, and its operands from the command's own name on. */
static enum exit_status parse_words(struct invocation *call, int count, char **words, const char **operands)
{
    /* "-" keeps the words in order whatever POSIXLY_CORRECT says, and ":" leaves the messages to us. */
    struct grammar grammar = {.letters = "-:"};
    add_options(&grammar, common_options);
    add_options(&grammar, call->command ? call->command->options : NULL);

    for (int code, at = optind;
         (code = getopt_long(count, words, grammar.letters, grammar.longs, NULL)) != -1; at = optind) {
        if (code == ':')
            return usage_error(call, "%s needs a value", words[at]);
        /* SQL can start with a comment. */
        if (code == '?' && strncmp(words[at], "-- ", 3) != 0)
            return usage_error(call, "there is no option %s here", words[at]);
        if (code == 1 || code == '?')
            operands[call->operand_count++] = words[at];
        for (int i = 0; i < grammar.count; i++) {
            if (grammar.longs[i].val != code)
                continue;
            call->options =
                or_exit(reallocarray(call->options, call->option_count + 1, sizeof *call->options));
            call->options[call->option_count++] =
                (struct given_option){grammar.longs[i].name, optarg ? optarg : ""};
        }
    }
    while (optind < count)
        operands[call->operand_count++] = words[optind++];
    return EXIT_DONE;
}

static enum exit_status run_command(struct invocation *call)
{
    int64_t threads = 0;
    if (!option_integer(call, "threads", 0, STIPPLE_MAX_THREADS, &threads))
        return EXIT_USAGE;
    call->threads = (unsigned)threads;
    call->json = option_given(call, "json");
    call->database = option_text(call, "db");
    if (call->database && !call->database[0])
        return usage_error(call, "--db needs a file name");
    if (!call->database)
        call->database = getenv("STIPPLE_DB");
    if (!call->database || !call->database[0])
        call->database = "stipple.db";

    call->operands++;
    call->operand_count--;
    if (!call->command->operands && call->operand_count > 0)
        return usage_error(call, "%s takes only options, not '%s'", call->command->name, call->operands[0]);
    return option_given(call, "html") ? report_run(call) : call->command->run(call);
}

static enum exit_status dispatch(struct invocation *call, int count, char **words, const char **operands)
{
    const int at = find_command_word(count, words);
    if (at < count && strcmp(words[at], "help") == 0) {
        const char *topic = at + 1 < count ? words[at + 1] : "";
        if (strcmp(topic, "man") == 0)
            manual_print();
        else if (topic[0] && !find_command(topic))
            return usage_error(call, "there is no command '%s'", topic);
        else
            help_print(stdout, find_command(topic));
        return EXIT_DONE;
    }
    if (at < count && !(call->command = find_command(words[at])))
        return usage_error(call, "there is no command '%s'%s", words[at],
                           at > 1 ? "; put the command before its options" : "");
    if (parse_words(call, count, words, operands) != EXIT_DONE)
        return EXIT_USAGE;

    if (option_given(call, "version")) {
        printf("stipple %s\n", stipple_version());
        return EXIT_DONE;
    }
    const bool wants_help = option_given(call, "help");
    if (wants_help || !call->command || call->operand_count == 0) {
        help_print(wants_help ? stdout : stderr, call->command);
        return wants_help ? EXIT_DONE : EXIT_USAGE;
    }
    return run_command(call);
}

static void *allocate_or_exit(size_t size)
{
    return or_exit(malloc(size));
}

int main(int count, char **words)
{
    /* A closed pipe and a file size limit become failed writes, which are reported. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    spool_start();
    /* Jansson would otherwise leave a field out silently when memory runs short. */
    json_set_alloc_funcs(allocate_or_exit, free);

    const char **operands = or_exit(calloc((size_t)count + 1, sizeof *operands));
    struct invocation call = {.operands = operands};
    enum exit_status status = dispatch(&call, count, words, operands);
    progress_clear();
    if (!output_flush() && status == EXIT_DONE)
        status = EXIT_FAILED;
    free(call.options);
    free(operands);
    return (int)status;
}
