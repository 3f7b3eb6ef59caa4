/* Results on standard output, and messages on standard error. */
#ifndef STIPPLE_CLI_OUTPUT_H
#define STIPPLE_CLI_OUTPUT_H

#include <stipple/describe.h>
#include <stipple/photos.h>

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* A line on standard error, after "stipple: ". */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* Gives back a pointer that is not NULL, and otherwise ends the program for lack of memory. */
__attribute__((returns_nonnull)) void *or_exit(void *pointer);

/* Writes a name or label for a person, with control characters as escapes so that a terminal obeys none. */
void print_text(FILE *stream, const char *text);

/* Writes a catalogued path for a program: its exact bytes, then `terminator`. */
void print_path(const char *text, char terminator);

/* Writes one line of JSON, and releases the value. Numbers keep 7 digits. */
void print_json(json_t *value);

/* The text that print_json would write, to be freed. Releases the value. */
char *json_line(json_t *value, size_t *size);

/* A copy to free, in which bytes that are not UTF-8 are escaped. SQL can store such a label. */
char *utf8_text(const char *bytes);

/* A JSON string from any bytes, such as a path that the user typed. NULL gives null. */
json_t *json_text(const char *bytes);

/* Null for a share that was not measured, which is NAN. */
json_t *json_share(double share);

/* [[x,y],[x,y],[x,y],[x,y]], to a tenth of a pixel. */
json_t *json_corners(const stipple_point corners[4]);

json_t *json_labels(const stipple_photo *photo);
json_t *json_photo(const stipple_photo *photo);

/* "s", unless the count is one. */
const char *plural(uint64_t count);

/* A size for a person, such as "1.5 MB", in the caller's `text`. */
const char *format_bytes(uint64_t bytes, char text[static 32]);

/* Sends what was printed on its way. False, once it has said why, if standard output cannot be written. */
bool output_flush(void);

/* Columns that line up, under their headings. */
struct text_table;

struct text_table *text_table_create(const char *const *headings, size_t column_count);

/* Fills the next cell, row by row. Numbers go to the right. */
void text_table_add(struct text_table *table, const char *text, bool is_number);

/* Prints what is left, and releases the table. Accepts NULL. */
void text_table_finish(struct text_table *table);

/* Replaces stdout and stderr by spooled streams, unless they are files. Call it before any output. */
void spool_start(void);

/* Output is set aside while this catalogue holds a lock. NULL before it is closed. */
void spool_watch(const stipple_catalogue *catalogue);

/* As fflush(stdout), and waits for what was set aside to be taken, unless a lock is held. */
int spool_flush(void);

#endif
