#include "catalogue/exchange/output.h"

#include "base/file.h"
#include "base/path.h"
#include "catalogue/catalogue.h"
#include "codec/codec.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ROWS_BETWEEN_REPORTS = 1024,
    MOST_DRAFTS = 1000
};

static stipple_status fail_to_write(stipple_error *error)
{
    return FAIL(error, STIPPLE_IO, "cannot be written: %s; choose another place, or free some space",
                strerror(errno));
}

static stipple_status check_contents(const stipple_output *output, const struct buffer *head,
                                     stipple_error *error)
{
    static const char sqlite_mark[] = "SQLite format 3";
    const char *format;
    int64_t image_id;
    if ((codec_identify(head->bytes, head->size, &format, NULL) != STIPPLE_NOT_IMAGE &&
         !codec_is_own_png(head->bytes, head->size)) ||
        (output->catalogue &&
         stipple_photos_find(output->catalogue, output->target, &image_id, NULL) == STIPPLE_OK))
        return FAIL(error, STIPPLE_INVALID,
                    "this is a photo, and those are never overwritten; choose another name");
    if (output->replace != STIPPLE_REPLACE_DATABASE && head->size >= sizeof sqlite_mark &&
        memcmp(head->bytes, sqlite_mark, sizeof sqlite_mark) == 0)
        return FAIL(error, STIPPLE_INVALID, "a database is there already; choose another name");
    return STIPPLE_OK;
}

static stipple_status check_existing(const stipple_output *output, const struct stat *target,
                                     stipple_error *error)
{
    /* This comes first, since closing a descriptor of the catalogue would drop SQLite's locks. */
    struct stat own;
    if (output->catalogue && stat(stipple_catalogue_path(output->catalogue), &own) == 0 &&
        own.st_dev == target->st_dev && own.st_ino == target->st_ino)
        return FAIL(error, STIPPLE_INVALID, "this is the catalogue itself");
    if (access(output->target, W_OK) != 0)
        return fail_to_write(error);
    int file;
    TRY(file_open(output->target, &file, error));
    struct buffer head = {0};
    stipple_status status = file_read_up_to(file, CODEC_HEAD_SIZE, &head, error);
    close(file);
    if (status == STIPPLE_OK)
        status = check_contents(output, &head, error);
    buffer_release(&head);
    return status;
}

static bool is_journal(const stipple_output *output)
{
    const char *own = stipple_catalogue_path(output->catalogue);
    if (strncmp(output->target, own, strlen(own)) != 0)
        return false;
    const char *suffix = output->target + strlen(own);
    return strcmp(suffix, "-journal") == 0 || strcmp(suffix, "-wal") == 0;
}

/* Not mkstemp, whose files ignore the user's umask. */
static stipple_status open_draft(stipple_output *output, stipple_error *error)
{
    const int folder_size = (int)(path_name(output->target) - output->target);
    for (int attempt = 0; !output->stream; attempt++) {
        char *draft;
        if (asprintf(&draft, "%.*s.stipple-%ld-%d", folder_size, output->target, (long)getpid(), attempt) < 0)
            return FAIL_NO_MEMORY(error);
        output->stream = fopen(draft, "wxe");
        const bool tries_again = !output->stream && errno == EEXIST && attempt < MOST_DRAFTS;
        const stipple_status status = output->stream || tries_again ? STIPPLE_OK : fail_to_write(error);
        if (output->stream)
            output->draft = draft;
        else
            free(draft);
        TRY(status);
    }
    return STIPPLE_OK;
}

static bool is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static stipple_status open_stream(stipple_output *output, stipple_error *error)
{
    if (is_standard_output(output->name)) {
        output->stream = stdout;
        return STIPPLE_OK;
    }
    struct stat old;
    const bool exists = output->replace != STIPPLE_REPLACE_NOTHING && stat(output->name, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        output->stream = fopen(output->name, "we");
        return output->stream ? STIPPLE_OK : fail_to_write(error);
    }
    output->target = exists ? realpath(output->name, NULL) : path_absolute(output->name);
    if (!output->target)
        return fail_to_write(error);
    if (output->catalogue && is_journal(output))
        return FAIL(error, STIPPLE_INVALID, "this name belongs to the catalogue's journal");
    if (exists)
        TRY(check_existing(output, &old, error));
    TRY(open_draft(output, error));
    /* A private file stays private. Disks that have no permissions refuse, harmlessly. */
    if (exists)
        fchmod(fileno(output->stream), old.st_mode & 0666);
    return STIPPLE_OK;
}

stipple_status stipple_output_open(stipple_catalogue *catalogue, const char *path, stipple_replace replace,
                                   stipple_output **output, stipple_error *error)
{
    *output = NULL;
    stipple_output *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    *made = (stipple_output){.catalogue = catalogue, .replace = replace, .name = strdup(path)};
    const stipple_status status = made->name ? open_stream(made, error) : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK) {
        *output = made;
        return STIPPLE_OK;
    }
    error_name(error, path);
    return stipple_output_close(&made, 1, status, error);
}

stipple_status output_open_database(stipple_catalogue *catalogue, const char *path, bool may_replace,
                                    stipple_output **output, stipple_error *error)
{
    /* Opening a pipe would wait for its reader. */
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if ((exists && !S_ISREG(old.st_mode)) || is_standard_output(path))
        return FAIL(error, STIPPLE_INVALID, "%s: a catalogue must be an ordinary file", path);
    if (exists && !may_replace)
        return FAIL(error, STIPPLE_INVALID, "%s: already exists; choose another name, or use --force", path);
    return stipple_output_open(catalogue, path, STIPPLE_REPLACE_DATABASE, output, error);
}

FILE *stipple_output_stream(const stipple_output *output)
{
    return output->stream;
}

static stipple_status named(const stipple_output *output, stipple_status status, stipple_error *error)
{
    if (status != STIPPLE_OK)
        error_name(error, output->stream == stdout ? "standard output" : output->name);
    return status;
}

stipple_status stipple_output_step(stipple_output *output, stipple_error *error)
{
    if (ferror(output->stream))
        return named(output, fail_to_write(error), error);
    /* A progress bar would run into the rows on a terminal. */
    if (output->rows++ % ROWS_BETWEEN_REPORTS != 0 || !output->draft || !output->catalogue)
        return STIPPLE_OK;
    return catalogue_report(output->catalogue, "Exporting", output->rows, 0, error);
}

/* The disk must have a file before it replaces another, or a power cut could lose both. */
static stipple_status finish(const stipple_output *output, stipple_error *error)
{
    const bool syncs = output->draft && output->replace != STIPPLE_REPLACE_NOTHING;
    if (fflush(output->stream) != 0 || ferror(output->stream) ||
        (syncs && fsync(fileno(output->stream)) != 0))
        return fail_to_write(error);
    return STIPPLE_OK;
}

static stipple_status publish(stipple_output *output, stipple_error *error)
{
    const unsigned flags = output->replace == STIPPLE_REPLACE_NOTHING ? RENAME_NOREPLACE : 0;
    if (renameat2(AT_FDCWD, output->draft, AT_FDCWD, output->target, flags) == 0) {
        free(output->draft);
        output->draft = NULL;
        return STIPPLE_OK;
    }
    /* NFS lacks that flag, but a link too refuses to replace. */
    return errno == EINVAL && link(output->draft, output->target) == 0 ? STIPPLE_OK : fail_to_write(error);
}

static stipple_status check_distinct(stipple_output *const *outputs, size_t index, stipple_error *error)
{
    const stipple_output *output = outputs[index];
    for (size_t i = 0; i < index; i++)
        if (outputs[i] && outputs[i]->target && output->target &&
            strcmp(outputs[i]->target, output->target) == 0)
            return FAIL(error, STIPPLE_INVALID, "one file cannot take two outputs");
    return STIPPLE_OK;
}

stipple_status stipple_output_close(stipple_output *const *outputs, size_t count, stipple_status status,
                                    stipple_error *error)
{
    for (size_t i = 0; i < count && status == STIPPLE_OK; i++) {
        if (!outputs[i])
            continue;
        status = check_distinct(outputs, i, error);
        status = named(outputs[i], status == STIPPLE_OK ? finish(outputs[i], error) : status, error);
    }
    for (size_t i = 0; i < count; i++) {
        stipple_output *output = outputs[i];
        if (!output)
            continue;
        if (output->stream && output->stream != stdout && fclose(output->stream) != 0 && status == STIPPLE_OK)
            status = named(output, fail_to_write(error), error);
        if (output->draft && status == STIPPLE_OK)
            status = named(output, publish(output, error), error);
        if (output->draft)
            unlink(output->draft);
        free(output->draft);
        free(output->target);
        free(output->name);
        free(output);
    }
    return status;
}
