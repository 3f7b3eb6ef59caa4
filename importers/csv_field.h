/* Fields of CSV and TSV that a spreadsheet takes as text, and never as a formula. */
#ifndef STIPPLE_IMPORTERS_CSV_FIELD_H
#define STIPPLE_IMPORTERS_CSV_FIELD_H

#include <stdbool.h>
#include <stdio.h>

/*
 * Writes text, in quotes if need be, with an apostrophe before whatever would start a formula. Numbers are
 * best written directly, so that a negative one stays a number. False if memory ran out.
 */
bool csv_field_write(FILE *stream, const char *text);

/* Takes those apostrophes out again, in place. */
void csv_field_restore(char *text);

#endif
