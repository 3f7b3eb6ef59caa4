#include "cli/evaluation/evaluation.h"

#include "cli/output.h"

#include <stdlib.h>

enum {
    FEW_CLASSES = 10,
    FEW_PAIRS = 5,
    FEW_SUSPECTS = 10
};

const struct headline evaluation_headlines[] = {
    {"accuracy", "accuracy", "the first candidate is right"},
    {"named_accuracy", "named rightly", "as classify answers, where unknown is wrong"},
    {"unknown_share", "called unknown", "although their label was taught"},
    {"strangers_refused", "strangers refused", "called unknown, of those whose label was not taught"},
    {"average_precision", "average precision", "the mean over the labels"},
    {"retrieval_map", "retrieval mAP", "how early search finds the same label"},
    {0},
};

const char *member_percent(const json_t *object, const char *key, char text[static 16])
{
    const json_t *share = json_object_get(object, key);
    snprintf(text, 16, "%.1f%%", 100 * json_number_value(share));
    return json_is_number(share) ? text : "-";
}

char *joined_labels(const json_t *labels)
{
    char *text = NULL;
    size_t size;
    FILE *stream = or_exit(open_memstream(&text, &size));
    for (size_t i = 0; i < json_array_size(labels); i++)
        fprintf(stream, "%s%s", i ? ", " : "", json_string_value(json_array_get(labels, i)));
    fclose(stream);
    return or_exit(text);
}

char *evaluation_summary(const json_t *line)
{
    const json_t *split = json_object_get(line, "split"), *rounds = json_object_get(line, "training");
    const size_t images = member_count(line, "images");
    const size_t classes = json_array_size(json_object_get(line, "classes"));
    char *text = NULL;
    size_t size;
    FILE *stream = or_exit(open_memstream(&text, &size));
    fprintf(stream, "%zu image%s of %zu label%s, by %s: ", images, plural(images), classes, plural(classes),
            json_string_value(json_object_get(line, "descriptor")));
    const size_t tested = member_count(line, "tested") + member_count(line, "strangers");
    if (!json_array_size(rounds))
        fputs("nothing could be tested", stream);
    else if (member_count(split, "folds"))
        fprintf(stream, "tested %zu in %zu folds", tested, json_array_size(rounds));
    else
        fprintf(stream, "trained on %zu, tested %zu", images - tested - member_count(line, "left_out"),
                tested);
    fprintf(stream, " (seed %zu)", member_count(line, "seed"));
    fclose(stream);
    return or_exit(text);
}

static void add_cell(struct text_table *table, const json_t *value)
{
    char text[32];
    if (json_is_array(value)) {
        char *labels = joined_labels(value);
        text_table_add(table, labels, false);
        free(labels);
    } else if (json_is_string(value)) {
        text_table_add(table, json_string_value(value), false);
    } else {
        if (json_is_integer(value))
            snprintf(text, sizeof text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        else
            snprintf(text, sizeof text, "%.1f%%", 100 * json_number_value(value));
        text_table_add(table, json_is_number(value) ? text : "-", true);
    }
}

struct listing {
    const char *key;
    const char *title;
    size_t few;
    size_t column_count;
    const char *columns[5];
    const char *headings[5];
};

static void print_listing(const json_t *line, const struct listing *listing, bool in_full)
{
    const json_t *rows = json_object_get(line, listing->key);
    const size_t count = json_array_size(rows),
                 shown = in_full || count < listing->few ? count : listing->few;
    if (!count)
        return;
    printf("\n%s", listing->title);
    if (shown < count)
        printf(" (%zu of %zu; --all lists them all)", shown, count);
    puts(":");
    struct text_table *table = text_table_create(listing->headings, listing->column_count);
    for (size_t row = 0; row < shown; row++)
        for (size_t column = 0; column < listing->column_count; column++)
            add_cell(table, json_object_get(json_array_get(rows, row), listing->columns[column]));
    text_table_finish(table);
}

void evaluation_print(const json_t *line, bool in_full)
{
    // clang-format off
    static const struct listing listings[] = {
        {"classes", "Labels, the weakest first", FEW_CLASSES, 5,
         {"label", "tested", "accuracy", "precision", "unknown"},
         {"label", "tested", "accuracy", "precision", "unknown"}},
        {"confusions", "Most confused", FEW_PAIRS, 3,
         {"label", "taken_for", "count"},
         {"label", "taken for", "times"}},
        {"suspects", "Likely wrong labels", FEW_SUSPECTS, 4,
         {"labels", "candidate", "confidence", "path"},
         {"labelled", "looks like", "confidence", "path"}},
    };
    // clang-format on
    char *summary = evaluation_summary(line), percent[16];
    print_text(stdout, summary);
    putchar('\n');
    free(summary);
    for (const struct headline *figure = evaluation_headlines; figure->key; figure++)
        if (json_is_number(json_object_get(line, figure->key)))
            printf("  %-17s %6s  %s\n", figure->name, member_percent(line, figure->key, percent),
                   figure->meaning);
    const json_t *notes = json_object_get(line, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        print_text(stdout, json_string_value(json_array_get(notes, i)));
        putchar('\n');
    }
    for (size_t i = 0; i < sizeof listings / sizeof *listings && member_count(line, "tested"); i++)
        print_listing(line, &listings[i], in_full);
}
