/* `stipple import`: reading labels or vectors that were made elsewhere. */
#include "cli/operands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "importers/labels.h"
#include "importers/scratch.h"
#include "importers/vectors.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_NOTES = 10
};

static const char *shown(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

/* NULL once it has reported why not. */
static FILE *open_input(const char *path)
{
    FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!stream)
        say("%s: %s", path, errno == ENOENT ? "no such file" : strerror(errno));
    return stream;
}

static void close_input(FILE *stream)
{
    if (stream && stream != stdin)
        fclose(stream);
}

/* Paths inside a file can be relative to the folder that holds it. */
static stipple_status begin(stipple_catalogue *catalogue, const char *path, stipple_import **import,
                            stipple_error *error)
{
    char *copy = or_exit(strdup(path));
    const stipple_status status = stipple_import_begin(catalogue, dirname(copy), import, error);
    free(copy);
    return status;
}

static enum exit_status refuse(const char *path, const stipple_error *error)
{
    say("%s%s%s; nothing was imported", path ? shown(path) : "", path ? ": " : "", with_hint(error).text);
    return EXIT_FAILED;
}

/* Before the catalogue is opened, so that a slow writer of a pipe keeps no other program waiting. */
static bool gather(FILE *streams[static 2], const char *path)
{
    stipple_error error;
    if (scratch_gather(streams, &error) == STIPPLE_OK)
        return true;
    refuse(path, &error);
    return false;
}

struct labelling {
    const struct invocation *call;
    stipple_import *import;
    uint64_t matched;
    uint64_t unmatched;
    uint64_t outdated; /* rows with a label that was left out */
};

static stipple_status take_row(void *context, const struct label_row *row, stipple_error *error)
{
    struct labelling *labelling = context;
    stipple_row_changes changes;
    const stipple_status status = stipple_import_labels_by_hash(labelling->import, row->name, row->hash,
                                                                row->labels, row->count, &changes, error);
    if (status == STIPPLE_OK && changes.is_renamed && row->count > 0)
        say("%s: line %llu: '%s' is now another picture; the row goes to the one that has its hash",
            shown(labelling->call->operands[1]), (unsigned long long)row->line, row->name);
    if (status == STIPPLE_OK && changes.outdated && labelling->outdated++ < MOST_NOTES)
        say("%s: line %llu: '%s' has lost the label '%s' since the export; to add it again, clear the row's "
            "hash",
            shown(labelling->call->operands[1]), (unsigned long long)row->line, row->name, changes.outdated);
    labelling->matched += status == STIPPLE_OK;
    if (status != STIPPLE_NOT_FOUND)
        return status;
    labelling->unmatched++;
    say("%s: line %llu: %s", shown(labelling->call->operands[1]), (unsigned long long)row->line,
        with_hint(error).text);
    return STIPPLE_OK;
}

static stipple_status read_labels(struct labelling *labelling, FILE *stream, stipple_error *error)
{
    const struct invocation *call = labelling->call;
    struct label_reader reader = {.path_column = option_text(call, "path-column"),
                                  .label_column = option_text(call, "label-column"),
                                  .take = take_row,
                                  .context = labelling};
    stipple_status status = lines_open(&reader.lines, stream, option_text(call, "encoding"), error);
    if (status == STIPPLE_OK)
        status =
            format_is(call, "jsonl") ? jsonl_read_labels(&reader, error) : csv_read_labels(&reader, error);
    label_reader_release(&reader);
    if (status == STIPPLE_OK && labelling->unmatched > 0 && !option_given(call, "skip-unmatched"))
        return FAIL(error, STIPPLE_NOT_FOUND, "%llu unmatched row%s, which --skip-unmatched would leave out",
                    (unsigned long long)labelling->unmatched, plural(labelling->unmatched));
    return status;
}

static enum exit_status apply_labels(const struct invocation *call, stipple_catalogue *catalogue,
                                     FILE *stream)
{
    struct labelling labelling = {.call = call};
    stipple_import_counts counts;
    stipple_error error;
    if (begin(catalogue, call->operands[1], &labelling.import, &error) != STIPPLE_OK)
        return refuse(NULL, &error);
    const stipple_status status = read_labels(&labelling, stream, &error);
    if (stipple_import_end(labelling.import, status, &counts, &error) != STIPPLE_OK)
        return refuse(status != STIPPLE_OK ? call->operands[1] : NULL, &error);

    progress_clear();
    if (labelling.outdated > MOST_NOTES)
        say("%s: in all, %llu rows have a label that was left out for that reason", shown(call->operands[1]),
            (unsigned long long)labelling.outdated);
    if (call->json)
        print_json(json_pack("{sI sI sI}", "matched", (json_int_t)labelling.matched, "unmatched",
                             (json_int_t)labelling.unmatched, "added", (json_int_t)counts.labels));
    else
        printf("%llu label%s added; %llu row%s matched, %llu unmatched\n", (unsigned long long)counts.labels,
               plural(counts.labels), (unsigned long long)labelling.matched, plural(labelling.matched),
               (unsigned long long)labelling.unmatched);
    return EXIT_DONE;
}

static enum exit_status import_labels(const struct invocation *call)
{
    FILE *streams[2] = {open_input(call->operands[1]), NULL};
    const bool is_ready = streams[0] && gather(streams, call->operands[1]);
    stipple_catalogue *catalogue = is_ready ? open_catalogue(call, STIPPLE_WRITE) : NULL;
    const enum exit_status result = catalogue ? apply_labels(call, catalogue, streams[0]) : EXIT_FAILED;
    close_catalogue(catalogue, true);
    close_input(streams[0]);
    return result;
}

/* What the options say; -1 where they do not. */
struct storage {
    int type;
    int metric;
};

/* Options come first, then what the kind already is, and then what suits the file. */
static stipple_kind choose_kind(stipple_catalogue *catalogue, const char *name, struct storage storage,
                                const struct npy *npy)
{
    stipple_kind kind = {.type = npy->type == 'i' && npy->width == 1 ? STIPPLE_INT8 : STIPPLE_FLOAT32};
    stipple_error unused;
    const bool exists = vectors_find_kind(catalogue, name, &kind, &unused) == STIPPLE_OK;
    if (storage.type >= 0)
        kind.type = (stipple_value_type)storage.type;
    if (storage.metric >= 0)
        kind.metric = (stipple_metric)storage.metric;
    else if (!exists)
        kind.metric = kind.type == STIPPLE_INT8 ? STIPPLE_L2 : STIPPLE_COSINE;
    snprintf(kind.name, sizeof kind.name, "%s", name);
    kind.length = npy->length;
    return kind;
}

static enum exit_status apply_vectors(const struct invocation *call, struct vector_source *source,
                                      struct storage storage)
{
    stipple_catalogue *catalogue = open_catalogue(call, STIPPLE_CREATE);
    if (!catalogue)
        return EXIT_FAILED;
    const stipple_kind kind = choose_kind(catalogue, option_text(call, "descriptor"), storage, &source->npy);
    source->catalogue = catalogue;
    stipple_import *import;
    stipple_import_counts counts;
    stipple_error error;
    interrupt_catch();
    stipple_status status = begin(catalogue, source->names_path ? source->names_path : ".", &import, &error);
    if (status == STIPPLE_OK)
        status = stipple_import_end(import, vectors_import(import, source, &kind, &error), &counts, &error);
    close_catalogue(catalogue, status == STIPPLE_OK);
    if (status != STIPPLE_OK)
        return refuse(NULL, &error);

    progress_clear();
    if (call->json)
        print_json(json_pack("{so sI sI sI}", "descriptor", json_text(kind.name), "length",
                             (json_int_t)kind.length, "attached", (json_int_t)counts.attached, "added",
                             (json_int_t)counts.added));
    else
        printf("vectors of %zu values: %llu for rows that were there, %llu as new rows\n", kind.length,
               (unsigned long long)counts.attached, (unsigned long long)counts.added);
    return EXIT_DONE;
}

static enum exit_status open_vectors(const struct invocation *call, struct vector_source *source, FILE *array,
                                     FILE *names, struct storage storage)
{
    stipple_error error;
    if (npy_open(&source->npy, array, &error) != STIPPLE_OK)
        return refuse(source->path, &error);
    if (names && lines_open(&source->names, names, option_text(call, "encoding"), &error) != STIPPLE_OK)
        return refuse(source->names_path, &error);
    return apply_vectors(call, source, storage);
}

static enum exit_status import_vectors(const struct invocation *call)
{
    struct storage storage = {-1, -1};
    if (!option_choice(call, "type", (const char *const[]){"int8", "float32", NULL}, &storage.type) ||
        !option_choice(call, "metric", (const char *const[]){"l2", "cosine", NULL}, &storage.metric))
        return EXIT_USAGE;
    const char *name = option_text(call, "descriptor"), *names_path = option_text(call, "names");
    if (!name || strlen(name) >= sizeof(stipple_kind){0}.name)
        return usage_error(call, "give the vectors a short name, as in --descriptor clip");
    if (strcmp(call->operands[1], "-") == 0 && (!names_path || strcmp(names_path, "-") == 0))
        return usage_error(call, "an array on standard input needs a file of --names");

    FILE *streams[2] = {open_input(call->operands[1]), NULL};
    streams[1] = streams[0] && names_path ? open_input(names_path) : NULL;
    const bool is_ready = streams[0] && (streams[1] || !names_path) && gather(streams, call->operands[1]);
    struct vector_source source = {.path = shown(call->operands[1]),
                                   .names_path = names_path ? shown(names_path) : NULL};
    const enum exit_status result =
        is_ready ? open_vectors(call, &source, streams[0], streams[1], storage) : EXIT_FAILED;
    npy_close(&source.npy);
    lines_close(&source.names);
    close_input(streams[0]);
    close_input(streams[1]);
    return result;
}

static enum exit_status run(const struct invocation *call)
{
    static const char for_labels[] = " path-column label-column skip-unmatched encoding ";
    static const struct exchange_format formats[] = {
        {"csv", for_labels, import_labels, false},
        {"tsv", for_labels, import_labels, false},
        {"jsonl", for_labels, import_labels, false},
        {"npy", " descriptor names type metric encoding ", import_vectors, false},
        {0},
    };
    return run_format(call, formats);
}

const struct command import_command = {
    .name = "import",
    .section = SECTION_EXCHANGE,
    .operands = "csv|tsv|jsonl|npy FILE",
    .summary = "bring in labels from a table, or vectors from NumPy",
    .details = "A table needs a column of paths and one of labels. A path can be absolute,\n"
               "relative, or just a file's name. Rows that match no photo are reported by line,\n"
               "and stop the import unless --skip-unmatched is given.\n"
               "\n"
               "An array has a vector a row. A name that matches a photo gives it the vector,\n"
               "and any other becomes a row of its own.\n"
               "\n"
               "An import applies whole or not at all. FILE \"-\" is standard input.",
    .example = "stipple import csv labels.csv\n"
               "stipple import npy clip.npy --descriptor clip --names paths.txt",
    .options =
        (const struct option_spec[]){
            {"path-column", 0, "NAME", "the heading of the paths, if it is an unusual one"},
            {"label-column", 0, "NAME", "the heading of the labels, likewise"},
            {"skip-unmatched", 0, NULL, "import the rows that match, even if others do not"},
            {"encoding", 0, "NAME", "of text that is not UTF-8, such as windows-1252"},
            {"descriptor", 0, "NAME", "npy: what to call these vectors"},
            {"names", 0, "FILE", "npy: a path or name for each row, one a line"},
            {"type", 0, "TYPE", "npy: store float32, or int8 (the default for an int8 array)"},
            {"metric", 0, "METRIC", "npy: cosine, or l2 (the default for int8)"},
            {0},
        },
    .run = run,
};
