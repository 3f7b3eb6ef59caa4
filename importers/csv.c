/* Labels as CSV or TSV. The header is the first line that names both columns, and it shows the separator. */
#include "importers/csv_field.h"
#include "importers/labels.h"

#include <stipple/limits.h>

#include <csv.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_TITLE_LINES = 100,
    HASH_DIGITS = sizeof(stipple_photo){0}.hash - 1
};

enum role {
    UNUSED,
    PATH,
    HASH,
    LABEL,
    LABEL_LIST
};

struct table {
    struct label_reader *reader;
    struct csv_parser parser;
    char *cells; /* of the present record, each with its NUL */
    size_t size;
    size_t count;
    size_t filled; /* cells up to the last that is not empty */
    bool is_complete;
    uint8_t *roles; /* of each column; NULL until the header is found */
    size_t width;
};

/* The cells are never longer than the record, whose length is checked as it is read. */
static void take_cell(void *text, size_t size, void *context)
{
    struct table *table = context;
    if (size > 0) {
        memcpy(table->cells + table->size, text, size);
        table->filled = table->count + 1;
    }
    table->size += size;
    table->cells[table->size++] = '\0';
    table->count++;
}

static void end_record(int ending, void *context)
{
    (void)ending;
    ((struct table *)context)->is_complete = true;
}

static void start_record(struct table *table)
{
    table->size = table->count = table->filled = 0;
    table->is_complete = false;
}

static stipple_status feed(struct table *table, const char *text, stipple_error *error)
{
    const size_t size = strlen(text);
    return csv_parse(&table->parser, text, size, take_cell, end_record, table) == size
               ? STIPPLE_OK
               : FAIL_NO_MEMORY(error);
}

static char *next_cell(char *cell)
{
    return cell + strlen(cell) + 1;
}

static stipple_status make_roles(struct table *table, stipple_error *error)
{
    table->width = table->count;
    table->roles = calloc(table->width + 1, 1);
    return table->roles ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

/* Columns that fit labels equally well, such as "tag 1" and "tag 2", all count. */
static stipple_status try_as_header(struct table *table, stipple_error *error)
{
    int best_path = 0, best_label = 0;
    size_t path_column = 0;
    char *cell = table->cells;
    for (size_t i = 0; i < table->count; i++, cell = next_cell(cell)) {
        const int as_label = heading_fits_labels(table->reader, cell);
        const int as_path = as_label ? 0 : heading_fits_paths(table->reader, cell);
        best_label = as_label > best_label ? as_label : best_label;
        path_column = as_path > best_path ? i : path_column;
        best_path = as_path > best_path ? as_path : best_path;
    }
    if (!best_path || !best_label)
        return STIPPLE_OK;
    TRY(make_roles(table, error));
    cell = table->cells;
    for (size_t i = 0; i < table->count; i++, cell = next_cell(cell))
        if (heading_fits_labels(table->reader, cell) == best_label)
            table->roles[i] = heading_is_plural(cell) ? LABEL_LIST : LABEL;
        else if (heading_is_hash(cell))
            table->roles[i] = HASH;
    table->roles[path_column] = PATH;
    return STIPPLE_OK;
}

static bool is_hash(const char *cell)
{
    return strlen(cell) == HASH_DIGITS && strspn(cell, "0123456789abcdefABCDEF") == HASH_DIGITS;
}

/* Other text there is a label that has spilt over, but a spreadsheet rounds a hash that has only digits. */
static stipple_status take_hash(struct label_row *row, const char *cell, stipple_error *error)
{
    row->hash = cell;
    if (is_hash(cell) || cell[0] == '\0' || (isdigit((unsigned char)cell[0]) && strcasestr(cell, "e+")))
        return STIPPLE_OK;
    return FAIL(error, STIPPLE_INVALID,
                "line %llu has '%s' in the column " HASH_HEADING
                "; give each label a row, and put quotes round "
                "one that holds the separator",
                (unsigned long long)row->line, cell);
}

static stipple_status send_record(struct table *table, stipple_error *error)
{
    struct label_reader *reader = table->reader;
    if (table->filled > table->width)
        return FAIL(error, STIPPLE_INVALID,
                    "line %llu has %zu cells, but the table has %zu columns; put quotes round a cell that "
                    "holds the separator",
                    (unsigned long long)reader->row.line, table->filled, table->width);
    reader->row.name = "";
    reader->row.hash = NULL;
    char *cell = table->cells;
    for (size_t i = 0; i < table->filled; i++) {
        char *next = next_cell(cell);
        csv_field_restore(cell);
        if (table->roles[i] == PATH)
            reader->row.name = cell;
        else if (table->roles[i] == HASH && !heading_is_hash(cell))
            TRY(take_hash(&reader->row, cell, error));
        else if (table->roles[i] == LABEL)
            TRY(label_row_add(&reader->row, cell, error));
        else if (table->roles[i] == LABEL_LIST)
            TRY(label_row_add_list(&reader->row, cell, error));
        cell = next;
    }
    const struct label_row *row = &reader->row;
    const bool is_header_again = row->count > 0 && !strpbrk(row->name, "0123456789/") &&
                                 heading_fits_paths(reader, row->name) &&
                                 heading_fits_labels(reader, row->labels[0]);
    if (is_header_again || (row->count == 0 && row->name[0] == '#')) {
        reader->row.count = 0;
        return STIPPLE_OK;
    }
    return label_reader_send(reader, error);
}

static bool has_extension(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && isalpha((unsigned char)dot[1]) && strlen(dot) >= 4 && strlen(dot) <= 5 && !strchr(dot, ' ');
}

/* A first row of a file name and one more cell needs no header, nor do rows grepped from an export. */
static stipple_status try_as_data(struct table *table, stipple_error *error)
{
    const bool has_hash = table->filled == 3 && is_hash(next_cell(next_cell(table->cells)));
    if ((table->filled != 2 && !has_hash) || !has_extension(table->cells) || table->reader->path_column ||
        table->reader->label_column)
        return STIPPLE_OK;
    table->count = table->filled;
    TRY(make_roles(table, error));
    memcpy(table->roles, (const uint8_t[]){PATH, LABEL, HASH}, table->width);
    table->reader->row.line = table->reader->lines.number;
    return send_record(table, error);
}

/* Leaves the parser with the separator that suited. */
static stipple_status try_separators(struct table *table,
                                     stipple_status attempt(struct table *, stipple_error *),
                                     stipple_error *error)
{
    for (const char *separator = "\t;,|"; *separator && !table->roles; separator++) {
        csv_set_delim(&table->parser, (unsigned char)*separator);
        start_record(table);
        TRY(feed(table, table->reader->lines.text, error));
        csv_fini(&table->parser, take_cell, end_record, table);
        TRY(attempt(table, error));
    }
    return STIPPLE_OK;
}

static stipple_status find_header(struct table *table, stipple_error *error)
{
    const struct label_reader *reader = table->reader;
    struct lines *lines = &table->reader->lines;
    for (size_t attempts = 0; attempts < MOST_TITLE_LINES && !table->roles;) {
        TRY(lines_next(lines, error));
        if (!lines->text)
            break;
        if (lines->text[strspn(lines->text, " \t;,\"")] == '\0')
            continue;
        TRY(try_separators(table, try_as_header, error));
        if (attempts++ == 0)
            TRY(try_separators(table, try_as_data, error));
    }
    if (table->roles)
        return STIPPLE_OK;
    return FAIL(error, STIPPLE_INVALID,
                "no header names the columns '%s' and '%s'; add one, or name yours with --path-column and "
                "--label-column",
                reader->path_column ? reader->path_column : "path",
                reader->label_column ? reader->label_column : "label");
}

/* A record goes on over further lines while a quote is open. It has no cells at the end of the file. */
static stipple_status read_record(struct table *table, stipple_error *error)
{
    struct lines *lines = &table->reader->lines;
    const unsigned long long first = table->reader->row.line = lines->number + 1;
    start_record(table);
    for (size_t size = 0; !table->is_complete;) {
        TRY(lines_next(lines, error));
        if (!lines->text && size == 0)
            return STIPPLE_OK;
        if (!lines->text)
            return FAIL(error, STIPPLE_INVALID, "line %llu opens a quote that is never closed", first);
        size += strlen(lines->text) + 2;
        if (size > STIPPLE_MAX_LINE_BYTES + 2)
            return FAIL(error, STIPPLE_TOO_LARGE,
                        "line %llu opens a quote that is not closed within %d bytes", first,
                        STIPPLE_MAX_LINE_BYTES);
        TRY(feed(table, lines->text, error));
        TRY(feed(table, lines->ending[0] ? lines->ending : "\n", error));
    }
    return STIPPLE_OK;
}

static stipple_status read_table(struct table *table, stipple_error *error)
{
    TRY(find_header(table, error));
    for (;;) {
        TRY(read_record(table, error));
        if (!table->is_complete)
            return STIPPLE_OK;
        TRY(send_record(table, error));
    }
}

stipple_status csv_read_labels(struct label_reader *reader, stipple_error *error)
{
    struct table table = {.reader = reader, .cells = malloc(STIPPLE_MAX_LINE_BYTES + 2)};
    if (!table.cells)
        return FAIL_NO_MEMORY(error);
    csv_init(&table.parser, CSV_REPALL_NL);
    const stipple_status status = read_table(&table, error);
    csv_free(&table.parser);
    free(table.cells);
    free(table.roles);
    return status;
}

stipple_status csv_write_labels(FILE *stream, char separator, const stipple_photo *photo,
                                stipple_error *error)
{
    for (size_t i = 0; i < photo->label_count || i == 0; i++) {
        if (!csv_field_write(stream, photo->path))
            return FAIL_NO_MEMORY(error);
        fputc(separator, stream);
        if (photo->label_count > 0 && !csv_field_write(stream, photo->labels[i]))
            return FAIL_NO_MEMORY(error);
        fprintf(stream, "%c%s\n", separator, photo->hash);
    }
    return STIPPLE_OK;
}
