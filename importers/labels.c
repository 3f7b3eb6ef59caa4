/* What tables of labels share: recognising their headings, and splitting lists of labels. */
#include "importers/labels.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    BEST_FIT = 100
};

/* The likeliest first. */
static const char *const path_words[] = {"path",         "filepath",   "fullpath", "imagepath", "photopath",
                                         "relativepath", "sourcefile", "file",     "filename",  "imagefile",
                                         "imagename",    "image",      "photo",    "picture",   "img",
                                         "name",         NULL};

/* In pairs that fit equally, of which the second holds a list, as XMP's subject does. */
static const char *const label_words[] = {"label",      "labels", "labelname", "labelnames", "classname",
                                          "classnames", "class",  "classes",   "keyword",    "keywords",
                                          "tag",        "tags",   "category",  "categories", "subjectname",
                                          "subject",    NULL};

/* Only letters count, so "File Name" is "filename", and "Tag 2" is "tag". */
static bool spells(const char *heading, const char *word)
{
    for (; *heading; heading++)
        if (isalpha((unsigned char)*heading) && tolower((unsigned char)*heading) != *word++)
            return false;
    return *word == '\0';
}

static int fit(const char *heading, const char *chosen, const char *const *words)
{
    if (chosen)
        return strcasecmp(heading, chosen) == 0;
    for (int i = 0; words[i]; i++)
        if (spells(heading, words[i]))
            return BEST_FIT - i;
    return 0;
}

int heading_fits_paths(const struct label_reader *reader, const char *heading)
{
    return fit(heading, reader->path_column, path_words);
}

int heading_fits_labels(const struct label_reader *reader, const char *heading)
{
    return (fit(heading, reader->label_column, label_words) + 1) / 2;
}

bool heading_is_hash(const char *heading)
{
    return spells(heading, "stipplehash");
}

bool heading_is_plural(const char *heading)
{
    return fit(heading, NULL, label_words) % 2 == 1;
}

stipple_status label_row_add(struct label_row *row, const char *label, stipple_error *error)
{
    if (label[strspn(label, " ")] == '\0')
        return STIPPLE_OK;
    if (row->count == row->capacity) {
        const char **grown = reallocarray(row->labels, 2 * row->capacity + 8, sizeof *grown);
        if (!grown)
            return FAIL_NO_MEMORY(error);
        row->labels = grown;
        row->capacity = 2 * row->capacity + 8;
    }
    row->labels[row->count++] = label;
    return STIPPLE_OK;
}

/* As pandas writes a list: ['cat', "Jo's dog"]. */
static stipple_status add_quoted_items(struct label_row *row, char *list, stipple_error *error)
{
    while (list && (list = strpbrk(list, "'\""))) {
        const char quote[] = {*list++, '\0'};
        TRY(label_row_add(row, strsep(&list, quote), error));
    }
    return STIPPLE_OK;
}

stipple_status label_row_add_list(struct label_row *row, char *list, stipple_error *error)
{
    if (list[0] == '[' && list[strlen(list) - 1] == ']' && strchr("'\"]", list[1]))
        return add_quoted_items(row, list, error);
    /* With semicolons about, a comma is part of a label, as in "Smith, Jo; beach". */
    const char *separators = strchr(list, ';') ? ";\r\n" : ",\r\n";
    while (list) {
        char *label = strsep(&list, separators);
        for (char *end = label + strlen(label); end > label && end[-1] == ' ';)
            *--end = '\0';
        TRY(label_row_add(row, label + strspn(label, " "), error));
    }
    return STIPPLE_OK;
}

stipple_status label_reader_send(struct label_reader *reader, stipple_error *error)
{
    struct label_row *row = &reader->row;
    stipple_status status = STIPPLE_OK;
    if (row->name[0])
        status = reader->take(reader->context, row, error);
    else if (row->count > 0)
        status = FAIL(error, STIPPLE_INVALID, "the label '%s' has no path beside it", row->labels[0]);
    row->count = 0;
    if (status != STIPPLE_OK)
        lines_name_error(error, row->line);
    return status;
}

void label_reader_release(struct label_reader *reader)
{
    lines_close(&reader->lines);
    free(reader->row.labels);
}
