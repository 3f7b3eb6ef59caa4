/* The table of commands, and what they all need: their options, the catalogue, and reporting failure. */
#include "cli/command.h"

#include "cli/output.h"
#include "cli/progress.h"

#include <stipple/sql.h>

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define COMMAND(name) extern const struct command name;
#include "commands.inc"
#undef COMMAND

const struct command *const commands[] = {
#define COMMAND(name) &(name),
#include "commands.inc" /* NOLINT(readability-duplicate-include) */
#undef COMMAND
    NULL,
};

const struct option_spec common_options[] = {
    {"db", 0, "FILE", "the catalogue (default: $STIPPLE_DB, else stipple.db)"},
    {"json", 0, NULL, "print JSON Lines"},
    {"threads", 0, "N", "threads to use (default: one a core)"},
    {"help", 'h', NULL, "show this help"},
    {"version", 0, NULL, "show the version"},
    {0},
};

const char *option_text(const struct invocation *call, const char *name)
{
    for (size_t i = call->option_count; i-- > 0;)
        if (strcmp(call->options[i].name, name) == 0)
            return call->options[i].value;
    return NULL;
}

bool option_given(const struct invocation *call, const char *name)
{
    return option_text(call, name) != NULL;
}

const char **option_all(const struct invocation *call, const char *name, size_t *count)
{
    *count = 0;
    if (!option_given(call, name))
        return NULL;
    const char **values = or_exit(calloc(call->option_count, sizeof *values));
    for (size_t i = 0; i < call->option_count; i++)
        if (strcmp(call->options[i].name, name) == 0)
            values[(*count)++] = call->options[i].value;
    return values;
}

bool option_integer(const struct invocation *call, const char *name, int64_t lowest, int64_t highest,
                    int64_t *value)
{
    const char *text = option_text(call, name);
    if (!text)
        return true;
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (errno == 0 && end != text && *end == '\0' && *value >= lowest && *value <= highest)
        return true;
    usage_error(call, "--%s takes a whole number from %lld to %lld, not '%s'", name, (long long)lowest,
                (long long)highest, text);
    return false;
}

bool option_real(const struct invocation *call, const char *name, double lowest, double highest,
                 double *value)
{
    const char *text = option_text(call, name);
    if (!text)
        return true;
    char *end;
    *value = strtod(text, &end);
    if (end != text && *end == '\0' && *value >= lowest && *value <= highest)
        return true;
    usage_error(call, "--%s takes a number from %g to %g, not '%s'", name, lowest, highest, text);
    return false;
}

bool option_choice(const struct invocation *call, const char *name, const char *const *choices, int *value)
{
    const char *text = option_text(call, name);
    if (!text)
        return true;
    char listed[256] = "";
    for (int i = 0; choices[i]; i++) {
        if (strcasecmp(text, choices[i]) == 0) {
            *value = i;
            return true;
        }
        const size_t used = strlen(listed);
        snprintf(listed + used, sizeof listed - used, "%s%s",
                 i == 0           ? ""
                 : choices[i + 1] ? ", "
                                  : " or ",
                 choices[i]);
    }
    usage_error(call, "--%s takes %s, not '%s'", name, listed, text);
    return false;
}

enum exit_status usage_error(const struct invocation *call, const char *format, ...)
{
    char problem[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    say("%s", problem);
    fprintf(stderr, "Try 'stipple %s%s--help'.\n", call->command ? call->command->name : "",
            call->command ? " " : "");
    return EXIT_USAGE;
}

bool announce_wait(void *unused, const char *path)
{
    (void)unused;
    static atomic_flag is_announced = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_announced))
        say("%s: another program is using it; waiting for up to 30 seconds", path);
    return !interrupt_seen();
}

stipple_catalogue *open_catalogue(const struct invocation *call, stipple_access access)
{
    stipple_catalogue *catalogue;
    stipple_error error;
    const stipple_status status =
        stipple_catalogue_open_with_notice(call->database, access, announce_wait, NULL, &catalogue, &error);
    if (conclude(status, &error) != EXIT_DONE)
        return NULL;
    /* Even with no --where, a stored model's condition may use the SQL functions. */
    if (conclude(stipple_sql_enable(catalogue, &error), &error) != EXIT_DONE) {
        stipple_catalogue_close(catalogue);
        return NULL;
    }
    stipple_catalogue_set_threads(catalogue, call->threads);
    stipple_catalogue_set_progress(catalogue, progress_show, NULL);
    spool_watch(catalogue);
    return catalogue;
}

void close_catalogue(stipple_catalogue *catalogue, bool succeeded)
{
    spool_watch(NULL);
    if (succeeded)
        stipple_catalogue_close(catalogue);
    else
        stipple_catalogue_abandon(catalogue);
}

/* The library says what would put a failure right, and this program says how. */
static const char *const remedies[] = {
    [STIPPLE_REMEDY_CREATE] = "make one with `stipple index FOLDER`, or name one with --db",
    [STIPPLE_REMEDY_OTHER_CATALOGUE] = "name it with --db",
    [STIPPLE_REMEDY_RECOVER] = "run `stipple status` on it",
    [STIPPLE_REMEDY_CHECK] = "run `stipple check`",
    [STIPPLE_REMEDY_BACK_UP] = "run `stipple backup`",
    [STIPPLE_REMEDY_INDEX] = "run `stipple index`",
    [STIPPLE_REMEDY_REPACK] = "run: stipple sql 'DELETE FROM packed_chunks'",
    [STIPPLE_REMEDY_REBUILD] = "run: stipple sql 'DELETE FROM keypoint_segments'",
    [STIPPLE_REMEDY_SEARCH_WHOLE] = "`stipple similar` compares whole pictures",
    [STIPPLE_REMEDY_LABEL] = ("see `stipple learn`, `stipple label add`, `stipple index --label-from folder` "
                              "and `--source keywords`"),
    [STIPPLE_REMEDY_OTHER_MODEL] = "`stipple status` lists them",
    [STIPPLE_REMEDY_FORGET_BACKGROUND] = "run `stipple learn --forget-background`",
    [STIPPLE_REMEDY_OVERWRITE] = "use --force",
    [STIPPLE_REMEDY_OTHER_FOLDER] = "use --to",
    [STIPPLE_REMEDY_SEND_MJPEG] = "use `rpicam-vid --codec mjpeg --flush`, `ffmpeg -f mjpeg`, or --raw",
};

struct hinted with_remedy(const char *message, stipple_remedy remedy, const char *descriptor)
{
    struct hinted hinted;
    const char *hint = remedy < sizeof remedies / sizeof *remedies ? remedies[remedy] : NULL;
    if (remedy == STIPPLE_REMEDY_DESCRIBE)
        snprintf(hinted.text, sizeof hinted.text, "%s (run `stipple index --descriptor %s`)", message,
                 descriptor);
    else if (hint)
        snprintf(hinted.text, sizeof hinted.text, "%s (%s)", message, hint);
    else
        snprintf(hinted.text, sizeof hinted.text, "%s", message);
    return hinted;
}

struct hinted with_hint(const stipple_error *error)
{
    return with_remedy(error->message, error->remedy, error->descriptor);
}

enum exit_status conclude(stipple_status status, const stipple_error *error)
{
    if (status == STIPPLE_OK)
        return EXIT_DONE;
    say("%s", with_hint(error).text);
    return EXIT_FAILED;
}
