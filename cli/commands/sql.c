/* `stipple sql`: running statements, and printing their rows. */
#include "cli/command.h"
#include "cli/operands.h"
#include "cli/output.h"
#include "common/error.h"
#include "importers/csv_field.h"

#include <stipple/sql.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_SHOWN_BLOB = 16
};

static bool is_number(const stipple_sql_value *value)
{
    return value->type == STIPPLE_SQL_INTEGER || value->type == STIPPLE_SQL_REAL;
}

/* A blob in hexadecimal, NULL as nothing, and anything else as SQLite writes it. The caller frees it. */
static char *text_of(const stipple_sql_value *value)
{
    if (value->type != STIPPLE_SQL_BLOB)
        return or_exit(strdup(value->bytes ? value->bytes : ""));
    char *text = or_exit(calloc(value->size + 1, 2));
    for (size_t i = 0; i < 2 * value->size; i++)
        text[i] = "0123456789abcdef"[(unsigned char)value->bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return text;
}

static void show_in_table(struct text_table **table, const stipple_sql_row *row)
{
    if (!row->values) {
        text_table_finish(*table);
        if (*table)
            putchar('\n');
        *table = text_table_create(row->names, row->column_count);
        return;
    }
    for (const stipple_sql_value *value = row->values; value < row->values + row->column_count; value++) {
        char summary[40];
        const bool is_long = value->type == STIPPLE_SQL_BLOB && value->size > LONGEST_SHOWN_BLOB;
        char *text = is_long ? NULL : text_of(value);
        if (is_long)
            snprintf(summary, sizeof summary, "(%zu bytes)", value->size);
        text_table_add(*table, is_long ? summary : text, is_number(value));
        free(text);
    }
}

static void show_as_csv(const stipple_sql_row *row)
{
    for (size_t i = 0; i < row->column_count; i++) {
        if (!row->values) {
            csv_field_write(stdout, row->names[i]);
        } else if (is_number(&row->values[i])) {
            fputs(row->values[i].bytes, stdout);
        } else if (row->values[i].type != STIPPLE_SQL_NULL) {
            char *text = text_of(&row->values[i]);
            csv_field_write(stdout, text);
            free(text);
        }
        putchar(i + 1 < row->column_count ? ',' : '\n');
    }
}

static json_t *json_of(const stipple_sql_value *value)
{
    if (value->type == STIPPLE_SQL_NULL)
        return json_null();
    if (value->type == STIPPLE_SQL_INTEGER)
        return json_integer(value->integer);
    if (value->type == STIPPLE_SQL_REAL && isfinite(value->real))
        return json_real(value->real);
    char *text = text_of(value);
    json_t *string = json_text(text);
    free(text);
    return string;
}

/* A column whose name is taken becomes "name:1" and so on, as it would in a subquery. */
static void add_column(json_t *object, const char *name, json_t *value)
{
    json_t *first_choice = json_text(name), *key = json_incref(first_choice);
    for (int repeat = 1; json_object_get(object, json_string_value(key)); repeat++) {
        json_decref(key);
        key = or_exit(json_sprintf("%s:%d", json_string_value(first_choice), repeat));
    }
    json_object_set_new(object, json_string_value(key), or_exit(value));
    json_decref(key);
    json_decref(first_choice);
}

static void show_as_json(const stipple_sql_row *row)
{
    json_t *object = or_exit(json_object());
    for (size_t i = 0; i < row->column_count; i++)
        add_column(object, row->names[i], json_of(&row->values[i]));
    /* Every digit, since these are the user's own numbers. */
    char *line = or_exit(json_dumps(object, JSON_COMPACT));
    puts(line);
    free(line);
    json_decref(object);
}

static void show_nul_separated(const stipple_sql_row *row)
{
    for (size_t i = 0; i < row->column_count; i++) {
        char *text = text_of(&row->values[i]);
        print_path(text, '\0');
        free(text);
    }
}

struct showing {
    bool as_csv;
    bool as_json;
    bool is_nul_separated;
    struct text_table *table;
};

static stipple_status show_row(void *context, const stipple_sql_row *row, stipple_error *error)
{
    struct showing *showing = context;
    if (showing->as_csv)
        show_as_csv(row);
    else if (!showing->as_json && !showing->is_nul_separated)
        show_in_table(&showing->table, row);
    else if (row->values)
        (showing->as_json ? show_as_json : show_nul_separated)(row);
    if (!ferror(stdout))
        return STIPPLE_OK;
    return FAIL(error, STIPPLE_IO, "stopped, since the output could not be written");
}

static enum exit_status show_results(const struct invocation *call, const char *sql, struct showing *showing)
{
    stipple_catalogue *catalogue = open_catalogue(call, STIPPLE_WRITE);
    if (!catalogue)
        return EXIT_FAILED;
    stipple_error error;
    const stipple_status status = stipple_sql_run(catalogue, sql, show_row, showing, &error);
    close_catalogue(catalogue, true);
    text_table_finish(showing->table);
    return conclude(status, &error);
}

static enum exit_status run(const struct invocation *call)
{
    struct showing showing = {.as_csv = option_given(call, "csv"),
                              .as_json = call->json,
                              .is_nul_separated = option_given(call, "null")};
    if (call->operand_count != 1)
        return usage_error(call, "give the SQL as one argument, in quotes");
    if (showing.as_csv + showing.as_json + showing.is_nul_separated > 1)
        return usage_error(call, "choose one of --csv, --json and -0");
    if (strcmp(call->operands[0], "-") != 0)
        return show_results(call, call->operands[0], &showing);
    char *script = NULL;
    size_t size;
    const enum exit_status result =
        input_read(&script, &size) ? show_results(call, script, &showing) : EXIT_FAILED;
    free(script);
    return result;
}

const struct command sql_command = {
    .name = "sql",
    .section = SECTION_ASK,
    .operands = "QUERY",
    .summary = "run SQL, with the image functions loaded",
    .details = "Views: photos, photo_labels, descriptors, descriptor_kinds, predictions and\n"
               "problems. Functions: stipple_describe, stipple_distance, stipple_classify,\n"
               "stipple_objects, stipple_nearest, stipple_bins and readfile. Blobs print in\n"
               "hexadecimal. In CSV, text that a spreadsheet would take for a formula gets an\n"
               "apostrophe first. "
               "QUERY \"-\" reads the SQL from standard input.",
    .example = "stipple sql 'SELECT label, count(*) FROM photo_labels GROUP BY 1'\n"
               "stipple sql \"SELECT path, distance\n"
               "  FROM stipple_nearest(stipple_describe(readfile('mug.jpg')))\n"
               "  JOIN photos USING (image_id) ORDER BY distance LIMIT 10\"",
    .options =
        (const struct option_spec[]){
            {"csv", 0, NULL, "print CSV, with a header"},
            {"null", '0', NULL, "print only the values, each ended by a NUL byte"},
            {0},
        },
    .run = run,
};
