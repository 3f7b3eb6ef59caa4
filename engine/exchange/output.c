/* Files that are exported: deciding what one may replace, and writing it through base/atomic_output.h. */
#include "exchange/output.h"

#include "base/file.h"
#include "codec/codec.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ROWS_BETWEEN_REPORTS = 1024
};

struct stipple_output_batch {
    stipple_catalogue *catalogue;
    struct atomic_batch outputs;
};

static stipple_status refuse(const stipple_output *output, const char *reason, stipple_error *error)
{
    return FAIL(error, STIPPLE_INVALID, "%s: %s; choose another name", output->name, reason);
}

stipple_status output_read_head(const stipple_output *output, size_t size, struct buffer *head,
                                stipple_error *error)
{
    int file;
    stipple_status status = file_open(output->target, &file, error);
    if (status == STIPPLE_OK) {
        status = file_read_up_to(file, size, head, error);
        close(file);
    }
    if (status == STIPPLE_OK && (status = buffer_append(head, "", 1, error)) == STIPPLE_OK)
        head->size--;
    else
        error_name(error, output->name);
    return status;
}

#define HAS_AT(head, offset, magic) has_at(head, offset, magic, sizeof(magic) - 1)

static bool has_at(const struct buffer *head, size_t offset, const char *magic, size_t size)
{
    return head->size >= offset + size && memcmp(head->bytes + offset, magic, size) == 0;
}

bool output_is_database(const struct buffer *head)
{
    return HAS_AT(head, 0, "SQLite format 3\0");
}

static bool is_journal(const struct buffer *head)
{
    return HAS_AT(head, 0, "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7") || HAS_AT(head, 0, "\x37\x7f\x06");
}

/* MPEG-TS has only a G at the start of each packet. */
static bool has_packets(const struct buffer *head, size_t first, size_t size)
{
    return HAS_AT(head, first, "G") && HAS_AT(head, first + size, "G") &&
           HAS_AT(head, first + 2 * size, "G") && memchr(head->bytes, '\0', head->size);
}

static bool is_video(const struct buffer *head)
{
    const bool is_quicktime = HAS_AT(head, 4, "moov") || HAS_AT(head, 4, "mdat") || HAS_AT(head, 4, "wide") ||
                              HAS_AT(head, 4, "free");
    return HAS_AT(head, 4, "ftyp") || (is_quicktime && memchr(head->bytes, '\0', head->size)) ||
           (HAS_AT(head, 0, "RIFF") && HAS_AT(head, 8, "AVI ")) || HAS_AT(head, 0, "\x1a\x45\xdf\xa3") ||
           HAS_AT(head, 0, "\x30\x26\xb2\x75") || HAS_AT(head, 0, "FLV\1") || HAS_AT(head, 0, "OggS\0") ||
           HAS_AT(head, 0, "YUV4MPEG2") || HAS_AT(head, 0, "\0\0\1") || HAS_AT(head, 0, "\0\0\0\1") ||
           has_packets(head, 0, 188) || has_packets(head, 4, 192);
}

/* The name decides for formats whose magic bytes are unknown here, and for files whose start is damaged. */
static bool has_extension(const char *path, const char *extensions)
{
    const char *dot = strrchr(path_name(path), '.');
    char word[16];
    return dot && snprintf(word, sizeof word, "%s ", dot) < (int)sizeof word && strcasestr(extensions, word);
}

static bool is_own_report(const struct buffer *head)
{
    return codec_is_own_png(head->bytes, head->size) ||
           (HAS_AT(head, 0, "<!doctype html>\n") && strstr((const char *)head->bytes, "\n<title>stipple "));
}

static bool is_picture(const stipple_output *output, const struct buffer *head)
{
    const char *format;
    int64_t image_id;
    return (codec_identify(head->bytes, head->size, &format, NULL) != STIPPLE_NOT_IMAGE &&
            !is_own_report(head)) ||
           has_extension(output->target, ".jpg .jpeg .heic .psd .xcf .svg .exr .tga ") ||
           (output->catalogue &&
            stipple_photos_find(output->catalogue, output->target, &image_id, NULL) == STIPPLE_OK);
}

static stipple_status check_contents(const stipple_output *output, const struct buffer *head,
                                     stipple_error *error)
{
    /* An empty file may be replaced, since mktemp or the shell may have just made it. */
    if (head->size == 0)
        return STIPPLE_OK;
    if (is_picture(output, head))
        return refuse(output, "this is a photo, and those are never overwritten", error);
    if (is_video(head) ||
        has_extension(output->target, ".mp4 .mov .m4v .avi .mkv .webm .mts .mpg .3gp .mxf .dv "))
        return refuse(output, "this is a video, and those are never overwritten", error);
    if (is_journal(head) || (output->replace != STIPPLE_REPLACE_DATABASE && output_is_database(head)))
        return refuse(output, "a database is there already", error);
    if (output->replace == STIPPLE_REPLACE_NOTHING ||
        (output->replace == STIPPLE_REPLACE_REPORT && !is_own_report(head)))
        return output_refuse_existing(output->name, error);
    return STIPPLE_OK;
}

static stipple_status check_existing(const stipple_output *output, stipple_error *error)
{
    if (access(output->target, W_OK) != 0)
        return atomic_output_fail(output->name, error);
    struct buffer head = {0};
    stipple_status status = output_read_head(output, CODEC_HEAD_SIZE, &head, error);
    if (status == STIPPLE_OK)
        status = check_contents(output, &head, error);
    buffer_release(&head);
    return status;
}

bool output_is_standard(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static stipple_status open_stream(stipple_output *output, stipple_error *error)
{
    if (output_is_standard(output->name)) {
        output->stream = stdout;
        return STIPPLE_OK;
    }
    struct stat old = {0};
    output->replaces = !output->batch && stat(output->name, &old) == 0;
    if (output->replaces && !S_ISREG(old.st_mode)) {
        output->stream = fopen(output->name, "we");
        return output->stream ? STIPPLE_OK : atomic_output_fail(output->name, error);
    }
    output->target = output->batch ? path_absolute(output->name) : atomic_output_target(output->name);
    if (!output->target)
        return atomic_output_fail(output->name, error);
    const enum own_file own =
        output->catalogue ? own_files_match(store_own_files(&output->catalogue->store), output->target, &old)
                          : NOT_OWN_FILE;
    if (own != NOT_OWN_FILE)
        return refuse(output,
                      own == OWN_DATABASE ? "this is the catalogue itself"
                                          : "this name belongs to the catalogue's journal",
                      error);
    if (output->replaces)
        TRY(check_existing(output, error));
    if (!atomic_output_open(&output->temporary, output->target))
        return atomic_output_fail(output->name, error);
    if (output->batch)
        TRY(atomic_batch_add(&output->batch->outputs, &output->temporary, output->target, error));
    else
        atomic_output_clear_abandoned(output->target);
    if (output->replaces)
        atomic_output_inherit(&output->temporary, &old);
    output->stream = atomic_output_stream(&output->temporary);
    return output->stream ? STIPPLE_OK : atomic_output_fail(output->name, error);
}

void output_free(stipple_output *output)
{
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    atomic_output_close(&output->temporary);
    free(output->target);
    free(output->name);
    free(output);
}

static stipple_status open_output(stipple_output settings, const char *path, stipple_output **output,
                                  stipple_error *error)
{
    *output = NULL;
    stipple_output *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    *made = settings;
    made->temporary = NO_ATOMIC_OUTPUT;
    made->name = strdup(path);
    const stipple_status status = made->name ? open_stream(made, error) : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        *output = made;
    else
        output_free(made);
    return status;
}

stipple_status stipple_output_open(stipple_catalogue *catalogue, const char *path, stipple_replace replace,
                                   stipple_output **output, stipple_error *error)
{
    return open_output((stipple_output){.catalogue = catalogue, .replace = replace}, path, output, error);
}

FILE *stipple_output_stream(const stipple_output *output)
{
    return output->stream;
}

static stipple_status fail_to_write(const stipple_output *output, stipple_error *error)
{
    return atomic_output_fail(output_is_standard(output->name) ? "standard output" : output->name, error);
}

stipple_status stipple_output_step(stipple_output *output, stipple_error *error)
{
    if (ferror(output->stream))
        return fail_to_write(output, error);
    /* A progress bar would run into the rows on a terminal. */
    if (output->rows++ % ROWS_BETWEEN_REPORTS != 0 || !output->target || !output->catalogue)
        return STIPPLE_OK;
    return work_report(&output->catalogue->work, "Exporting", output->rows, 0, error);
}

/* The disk must have a file before it replaces another, or a power cut could lose both. */
static stipple_status finish(stipple_output *output, stipple_error *error)
{
    FILE *stream = output->stream;
    if (fflush(stream) != 0 || ferror(stream))
        return fail_to_write(output, error);
    output->stream = NULL;
    if ((stream != stdout && fclose(stream) != 0) ||
        (output->target && !output->batch && fsync(output->temporary.file) != 0))
        return fail_to_write(output, error);
    return STIPPLE_OK;
}

static stipple_status commit(stipple_output *output, stipple_error *error)
{
    if (!atomic_output_commit(&output->temporary, output->target, output->replaces))
        return errno == EEXIST ? refuse(output, "a file of this name has appeared meanwhile", error)
                               : fail_to_write(output, error);
    return output->batch || atomic_output_sync_folder(output->target) ? STIPPLE_OK
                                                                      : fail_to_write(output, error);
}

static stipple_status check_distinct(stipple_output *const *outputs, size_t index, stipple_error *error)
{
    const stipple_output *output = outputs[index];
    for (size_t i = 0; i < index; i++)
        if (outputs[i] && outputs[i]->target && output->target &&
            strcmp(outputs[i]->target, output->target) == 0)
            return refuse(output, "one file cannot take two outputs", error);
    return STIPPLE_OK;
}

stipple_status stipple_output_close(stipple_output *const *outputs, size_t count, stipple_status status,
                                    stipple_error *error)
{
    for (size_t i = 0; i < count && status == STIPPLE_OK; i++)
        if (outputs[i] && (status = check_distinct(outputs, i, error)) == STIPPLE_OK)
            status = finish(outputs[i], error);
    for (size_t i = 0; i < count; i++) {
        if (!outputs[i])
            continue;
        if (outputs[i]->target && status == STIPPLE_OK)
            status = commit(outputs[i], error);
        output_free(outputs[i]);
    }
    return status;
}

stipple_status stipple_output_batch_begin(stipple_catalogue *catalogue, stipple_output_batch **batch,
                                          stipple_error *error)
{
    *batch = calloc(1, sizeof **batch);
    if (!*batch)
        return FAIL_NO_MEMORY(error);
    (*batch)->catalogue = catalogue;
    return STIPPLE_OK;
}

stipple_status stipple_output_batch_open(stipple_output_batch *batch, const char *path,
                                         stipple_output **output, stipple_error *error)
{
    return open_output((stipple_output){.catalogue = batch->catalogue, .batch = batch}, path, output, error);
}

stipple_status stipple_output_batch_end(stipple_output_batch *batch, stipple_status status,
                                        stipple_error *error)
{
    status = atomic_batch_end(&batch->outputs, status, error);
    free(batch);
    return status;
}
