/* Escaping CSV fields that a spreadsheet would take for a formula, and undoing that. */
#include "importers/csv_field.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

/* A spreadsheet that expects another separator splits the field there, quoted or not. */
static bool can_start_cell(char previous)
{
    return previous == '\0' || strchr(";\t\r\n", previous);
}

/* Apostrophes that were there already get one more, so that restoring is exact. */
static bool is_formula(const char *cell)
{
    const char first = cell[strspn(cell, "'\" ")];
    return first != '\0' && strchr("=+-@\t\r", first);
}

bool csv_field_write(FILE *stream, const char *text)
{
    char *guarded = calloc(strlen(text) + 1, 2);
    if (!guarded)
        return false;
    size_t size = 0;
    for (char previous = '\0'; *text; previous = *text++) {
        if (can_start_cell(previous) && is_formula(text))
            guarded[size++] = '\'';
        guarded[size++] = *text;
    }
    if (strpbrk(guarded, ",;\"\t\r\n") || (size > 0 && (guarded[0] == ' ' || guarded[size - 1] == ' ')))
        csv_fwrite(stream, guarded, size);
    else
        fputs(guarded, stream);
    free(guarded);
    return true;
}

void csv_field_restore(char *text)
{
    char *kept = text;
    for (char previous = '\0'; *text; previous = *text++)
        if (!(*text == '\'' && can_start_cell(previous) && is_formula(text)))
            *kept++ = *text;
    *kept = '\0';
}
