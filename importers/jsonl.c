/* Labels as JSON Lines: an object a photo, with the keys that a table's columns would have. */
#include "importers/labels.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* A whole number stands for its digits. NULL for anything else. */
static const char *as_text(json_t *value, json_t *kept)
{
    if (json_is_integer(value)) {
        value = json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
        if (json_array_append_new(kept, value) != 0)
            return NULL;
    }
    return json_is_null(value) ? "" : json_string_value(value);
}

static stipple_status add_labels(struct label_row *row, const char *key, json_t *value, json_t *kept,
                                 stipple_error *error)
{
    const size_t count = json_is_array(value) ? json_array_size(value) : 1;
    for (size_t i = 0; i < count; i++) {
        const char *label = as_text(json_is_array(value) ? json_array_get(value, i) : value, kept);
        if (!label)
            return FAIL(error, STIPPLE_INVALID, "line %llu: '%s' must be text, or a list of texts",
                        (unsigned long long)row->line, key);
        TRY(label_row_add(row, label, error));
    }
    return STIPPLE_OK;
}

static int best_fit(const struct label_reader *reader, json_t *object,
                    int fits(const struct label_reader *, const char *))
{
    int best = 0;
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) best = fits(reader, key) > best ? fits(reader, key) : best;
    return best;
}

static stipple_status send_object(struct label_reader *reader, json_t *object, json_t *kept,
                                  bool *has_label_key, stipple_error *error)
{
    struct label_row *row = &reader->row;
    const int best_path = best_fit(reader, object, heading_fits_paths);
    const int best_label = best_fit(reader, object, heading_fits_labels);
    *has_label_key |= best_label > 0;
    row->name = NULL;
    row->hash = json_string_value(json_object_get(object, HASH_HEADING));
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        if (best_label && heading_fits_labels(reader, key) == best_label)
            TRY(add_labels(row, key, value, kept, error));
        else if (best_path && heading_fits_paths(reader, key) == best_path)
            row->name = as_text(value, kept);
    }
    if (!row->name)
        return FAIL(error, STIPPLE_INVALID,
                    "line %llu is not an object with a '%s'; name another key with --path-column",
                    (unsigned long long)row->line, reader->path_column ? reader->path_column : "path");
    return label_reader_send(reader, error);
}

static stipple_status read_line(struct label_reader *reader, bool *has_label_key, stipple_error *error)
{
    reader->row.line = reader->lines.number;
    json_error_t problem;
    json_t *object = json_loads(reader->lines.text, JSON_REJECT_DUPLICATES, &problem);
    if (!object)
        return FAIL(error, STIPPLE_INVALID, "line %llu is not one JSON object: %s",
                    (unsigned long long)reader->row.line, problem.text);
    json_t *kept = json_array();
    const stipple_status status =
        kept ? send_object(reader, object, kept, has_label_key, error) : FAIL_NO_MEMORY(error);
    json_decref(kept);
    json_decref(object);
    return status;
}

stipple_status jsonl_read_labels(struct label_reader *reader, stipple_error *error)
{
    struct lines *lines = &reader->lines;
    bool has_rows = false, has_label_key = false;
    for (;;) {
        TRY(lines_next(lines, error));
        if (!lines->text)
            break;
        if (lines->text[strspn(lines->text, " \t")] == '\0')
            continue;
        has_rows = true;
        TRY(read_line(reader, &has_label_key, error));
    }
    if (has_rows && !has_label_key)
        return FAIL(error, STIPPLE_INVALID, "no line has a '%s'; name another key with --label-column",
                    reader->label_column ? reader->label_column : "label");
    return STIPPLE_OK;
}

stipple_status jsonl_write_labels(FILE *stream, const stipple_photo *photo, stipple_error *error)
{
    json_t *object = json_pack("{ss s[] ss}", "path", photo->path, "labels", HASH_HEADING, photo->hash);
    bool is_whole = object != NULL;
    for (size_t i = 0; is_whole && i < photo->label_count; i++)
        is_whole =
            json_array_append_new(json_object_get(object, "labels"), json_string(photo->labels[i])) == 0;
    char *line = is_whole ? json_dumps(object, JSON_COMPACT) : NULL;
    json_decref(object);
    if (!line)
        return FAIL(error, STIPPLE_DAMAGED, "%s: its path or a label is not UTF-8, or memory ran out",
                    photo->path);
    fprintf(stream, "%s\n", line);
    free(line);
    return STIPPLE_OK;
}
