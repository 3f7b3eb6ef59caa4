/* A table for a person. Its first rows settle the widths of the columns, so any number can pass through. */
#ifndef STIPPLE_CLI_TABLE_H
#define STIPPLE_CLI_TABLE_H

#include <stdbool.h>
#include <stddef.h>

struct text_table;

struct text_table *text_table_create(const char *const *headings, size_t column_count);

/* Fills the next cell, row by row. Numbers go to the right. */
void text_table_add(struct text_table *table, const char *text, bool is_number);

/* Prints what is left, and releases the table. Accepts NULL. */
void text_table_finish(struct text_table *table);

#endif
