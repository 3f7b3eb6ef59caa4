/* What a command declares, and what it is given. */
#ifndef STIPPLE_CLI_COMMAND_H
#define STIPPLE_CLI_COMMAND_H

#include <stipple/catalogue.h>

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2
};

struct option_spec {
    const char *name;  /* without its dashes; NULL ends a list */
    char letter;       /* or 0 */
    const char *value; /* what --help calls its value; NULL for a flag */
    const char *help;
};

#define WHERE_OPTION(help)                                                                                   \
    {                                                                                                        \
        "where", 0, "SQL", help " (a condition on the view `photos`)"                                        \
    }

/* The headings of --help, in order. */
enum section {
    SECTION_ADD,
    SECTION_ASK,
    SECTION_RECOGNISE,
    SECTION_EXCHANGE,
    SECTION_UPKEEP
};

struct invocation;
struct report;

struct command {
    const char *name;
    enum section section;
    const char *operands; /* such as "IMAGE..."; NULL if it takes none */
    const char *summary;  /* one short line */
    const char *details;  /* paragraphs for its own --help, wrapped at 80 columns; may be NULL */
    const char *example;  /* one or more lines, without a last newline */
    const struct option_spec *options;
    enum exit_status (*run)(const struct invocation *call);
};

struct invocation {
    const struct command *command;
    const char *database; /* --db, else $STIPPLE_DB, else stipple.db */
    bool json;
    struct report *report; /* the page that --html asks for, or NULL */
    unsigned threads;      /* 0 for one a core */
    const char *const *operands;
    size_t operand_count;
    struct given_option {
        const char *name;
        const char *value;
    } * options;
    size_t option_count;
};

/* Text for a person is printed unless JSON or a page is asked for. Those two can go together. */
static inline bool prints_text(const struct invocation *call)
{
    return !call->json && !call->report;
}

/* The last value given for an option, "" for a flag, or NULL if it was not given. */
const char *option_text(const struct invocation *call, const char *name);
bool option_given(const struct invocation *call, const char *name);

/* Every value of an option, as an array to free; NULL if it was not given. */
const char **option_all(const struct invocation *call, const char *name, size_t *count);

/* These leave `value` alone if the option was not given. False once they have reported a wrong one. */
bool option_integer(const struct invocation *call, const char *name, int64_t lowest, int64_t highest,
                    int64_t *value);
bool option_real(const struct invocation *call, const char *name, double lowest, double highest,
                 double *value);

/* `choices` ends with NULL, and `value` becomes the index of the one given, in any letter case. */
bool option_choice(const struct invocation *call, const char *name, const char *const *choices, int *value);

/* Says what is wrong and where to find help. Gives EXIT_USAGE. */
__attribute__((format(printf, 2, 3))) enum exit_status usage_error(const struct invocation *call,
                                                                   const char *format, ...);

/* Opens the catalogue with the call's threads and a progress bar. NULL once it has reported why not. */
stipple_catalogue *open_catalogue(const struct invocation *call, stipple_access access);

/* Says once that the program waits for a lock, and gives up on Ctrl-C. */
stipple_lock_notice announce_wait;

/* For whatever open_catalogue gave. A command that did not succeed leaves no empty catalogue behind. */
void close_catalogue(stipple_catalogue *catalogue, bool succeeded);

/* Reports a failure, and gives the exit status for either outcome. */
enum exit_status conclude(stipple_status status, const stipple_error *error);

struct hinted {
    char text[sizeof(stipple_error) + 160];
};

/* The message, with the command or option that would put it right. Show every library error through this. */
struct hinted with_hint(const stipple_error *error);

/* The same, for a remedy that comes without an error. `descriptor` is as in stipple_error. */
struct hinted with_remedy(const char *message, stipple_remedy remedy, const char *descriptor);

/* In order of name, ending with NULL. */
extern const struct command *const commands[];

extern const struct option_spec common_options[];

#endif
