/* Text tables. The first rows are held back to set the widths of the columns. */
#include "cli/output.h"

#include <stdlib.h>
#include <string.h>

enum {
    HELD_ROWS = 1000,
    WIDEST_COLUMN = 120 /* a longer value is printed whole, and pushes only its own row out of line */
};

struct column {
    size_t width;
    bool has_numbers;
};

struct text_table {
    size_t column_count;
    struct column *columns;
    char **cells; /* the headings, then the rows that are held */
    size_t cell_count;
    bool has_begun;
};

static size_t character_count(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

static char *escaped(const char *text)
{
    char *copy = NULL;
    size_t size;
    FILE *stream = or_exit(open_memstream(&copy, &size));
    print_text(stream, text);
    fclose(stream);
    return or_exit(copy);
}

static void print_cell(const struct text_table *table, size_t index, const char *text)
{
    const struct column *column = &table->columns[index];
    const size_t width = character_count(text);
    const int padding = width < column->width ? (int)(column->width - width) : 0;
    const bool is_last = index + 1 == table->column_count;
    printf("%*s%s", column->has_numbers ? padding : 0, "", text);
    printf("%*s", is_last ? 0 : column->has_numbers ? 2 : padding + 2, is_last ? "\n" : "");
}

static void print_rule(const struct text_table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        char rule[WIDEST_COLUMN + 1] = {0};
        print_cell(table, i, memset(rule, '-', table->columns[i].width));
    }
}

static void print_held(struct text_table *table)
{
    for (size_t i = 0; i < table->cell_count; i++) {
        print_cell(table, i % table->column_count, table->cells[i]);
        free(table->cells[i]);
        if (!table->has_begun && i + 1 == table->column_count)
            print_rule(table);
    }
    table->has_begun = true;
    table->cell_count = 0;
}

struct text_table *text_table_create(const char *const *headings, size_t column_count)
{
    struct text_table *table = or_exit(malloc(sizeof *table));
    *table = (struct text_table){
        .column_count = column_count,
        .columns = or_exit(calloc(column_count, sizeof *table->columns)),
        .cells = or_exit(calloc(column_count * HELD_ROWS, sizeof *table->cells)),
    };
    for (size_t i = 0; i < column_count; i++)
        text_table_add(table, headings[i], false);
    return table;
}

void text_table_add(struct text_table *table, const char *text, bool is_number)
{
    struct column *column = &table->columns[table->cell_count % table->column_count];
    char *cell = escaped(text);
    table->cells[table->cell_count++] = cell;
    if (!table->has_begun) {
        const size_t width = character_count(cell);
        if (width > column->width)
            column->width = width < WIDEST_COLUMN ? width : WIDEST_COLUMN;
        column->has_numbers |= is_number;
    }
    if (table->cell_count == table->column_count * HELD_ROWS)
        print_held(table);
}

void text_table_finish(struct text_table *table)
{
    if (!table)
        return;
    print_held(table);
    free(table->cells);
    free(table->columns);
    free(table);
}
