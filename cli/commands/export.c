/* `stipple export`: writing labels, vectors and models in other formats. */
#include "cli/operands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "importers/labels.h"
#include "importers/libsvm.h"
#include "importers/xmp.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum part {
    ROWS,
    NAMES,
    CLASSES,
    PART_COUNT
};

struct exporting {
    const struct invocation *call;
    stipple_catalogue *catalogue;
    stipple_filter filter;
    stipple_output *outputs[PART_COUNT];
    stipple_output_batch *sidecars;
    uint64_t written;
    uint64_t kept;   /* sidecars that already existed */
    uint64_t absent; /* photos whose files are not present */
};

/* False once it has reported why not. */
static bool start(const struct invocation *call, struct exporting *job)
{
    *job = (struct exporting){.call = call,
                              .catalogue = open_catalogue(call, STIPPLE_READ),
                              .filter.where = option_text(call, "where")};
    interrupt_catch();
    return job->catalogue != NULL;
}

static stipple_status write_labels(void *context, const stipple_photo *photo, stipple_error *error)
{
    struct exporting *job = context;
    if (photo->label_count == 0 && !option_given(job->call, "unlabelled"))
        return STIPPLE_OK;
    FILE *stream = stipple_output_stream(job->outputs[ROWS]);
    TRY(format_is(job->call, "jsonl")
            ? jsonl_write_labels(stream, photo, error)
            : csv_write_labels(stream, format_is(job->call, "tsv") ? '\t' : ',', photo, error));
    job->written++;
    return stipple_output_step(job->outputs[ROWS], error);
}

static stipple_status write_vectors(struct exporting *job, stipple_error *error)
{
    const struct invocation *call = job->call;
    struct vector_export export = {job->catalogue,      option_text(call, "descriptor"),
                                   &job->filter,        job->outputs[ROWS],
                                   job->outputs[NAMES], 0};
    const char *model = option_text(call, "model");
    const stipple_status status = format_is(call, "npy") ? vectors_export_npy(&export, error)
                                  : format_is(call, "libsvm")
                                      ? libsvm_export_rows(&export, model, job->outputs[CLASSES], error)
                                      : libsvm_export_model(&export, model, job->outputs[CLASSES], error);
    job->written = export.count;
    return status;
}

static stipple_status write_table(struct exporting *job, stipple_error *error)
{
    const struct invocation *call = job->call;
    FILE *stream = stipple_output_stream(job->outputs[ROWS]);
    if (option_given(call, "bom"))
        fputs("\xef\xbb\xbf", stream);
    if (!format_is(call, "jsonl"))
        fputs(format_is(call, "tsv") ? "path\tlabel\t" HASH_HEADING "\n" : "path,label," HASH_HEADING "\n",
              stream);
    return stipple_photos_each(job->catalogue, &job->filter, write_labels, job, error);
}

static enum exit_status export_files(const struct invocation *call,
                                     stipple_status write(struct exporting *, stipple_error *))
{
    const char *paths[PART_COUNT] = {call->operands[1], option_text(call, "names"),
                                     option_text(call, "classes")};
    int printed = 0;
    for (size_t i = 0; i < PART_COUNT; i++)
        printed += paths[i] && (strcmp(paths[i], "-") == 0 || strcmp(paths[i], "/dev/stdout") == 0);
    if (printed > 1)
        return usage_error(call, "only one file can go to standard output");
    if (option_given(call, "model") && option_given(call, "descriptor"))
        return usage_error(call, "a model has its own descriptor; give --model or --descriptor");
    struct exporting job;
    if (!start(call, &job))
        return EXIT_FAILED;
    stipple_error error;
    const stipple_replace replace =
        option_given(call, "force") ? STIPPLE_REPLACE_FILE : STIPPLE_REPLACE_NOTHING;
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < PART_COUNT && status == STIPPLE_OK; i++)
        if (paths[i])
            status = stipple_output_open(job.catalogue, paths[i], replace, &job.outputs[i], &error);
    if (status == STIPPLE_OK)
        status = write(&job, &error);
    status = stipple_output_close(job.outputs, PART_COUNT, status, &error);
    close_catalogue(job.catalogue, true);
    if (status != STIPPLE_OK || printed)
        return conclude(status, &error);

    progress_clear();
    if (call->json)
        print_json(json_pack("{sI}", "exported", (json_int_t)job.written));
    else
        printf("%llu %s%s exported\n", (unsigned long long)job.written,
               format_is(call, "libsvm-model") ? "support vector" : "photo", plural(job.written));
    return EXIT_DONE;
}

static enum exit_status export_table(const struct invocation *call)
{
    return export_files(call, write_table);
}

static enum exit_status export_vectors(const struct invocation *call)
{
    return export_files(call, write_vectors);
}

static stipple_status write_sidecar(void *context, const stipple_photo *photo, stipple_error *error)
{
    struct exporting *job = context;
    if (photo->label_count == 0)
        return STIPPLE_OK;
    if (!progress_show(NULL, "Exporting", job->written, 0))
        return FAIL(error, STIPPLE_CANCELLED, "stopped");
    const char *folder = job->call->operand_count > 1 ? job->call->operands[1] : NULL;
    char *original = or_exit(stipple_path_bytes(photo->path));
    char *path = or_exit(xmp_sidecar_path(photo, folder, option_given(job->call, "lightroom")));
    struct stat found;
    stipple_status status = STIPPLE_OK;
    /* Catalogued paths are untrusted: only an absolute one with no ".." is safe to put under a folder. */
    if (original[0] != '/' || strstr(original, "/../") || (!folder && stat(original, &found) != 0)) {
        job->absent++;
    } else if (lstat(path, &found) == 0) {
        say("%s: left as it was", path);
        job->kept++;
    } else {
        status = xmp_write_sidecar(job->sidecars, path, photo, error);
        job->written++;
    }
    free(path);
    free(original);
    return status;
}

static enum exit_status export_sidecars(const struct invocation *call)
{
    if (call->operand_count > 1 && strcmp(call->operands[1], "-") == 0)
        return usage_error(call, "sidecars are files; name a folder, or none to put them beside the photos");
    struct exporting job;
    if (!start(call, &job))
        return EXIT_FAILED;
    stipple_error error;
    stipple_status status = stipple_output_batch_begin(job.catalogue, &job.sidecars, &error);
    if (status == STIPPLE_OK) {
        status = stipple_photos_each(job.catalogue, &job.filter, write_sidecar, &job, &error);
        status = stipple_output_batch_end(job.sidecars, status, &error);
    }
    close_catalogue(job.catalogue, true);
    progress_clear();
    if (status == STIPPLE_OK && call->json)
        print_json(json_pack("{sI sI sI}", "exported", (json_int_t)job.written, "existing",
                             (json_int_t)job.kept, "absent", (json_int_t)job.absent));
    else if (status == STIPPLE_OK)
        printf("%llu sidecar%s written, %llu there already, %llu for photos that are out of reach\n",
               (unsigned long long)job.written, plural(job.written), (unsigned long long)job.kept,
               (unsigned long long)job.absent);
    return conclude(status, &error);
}

static enum exit_status export_board(const struct invocation *call)
{
    struct exporting job;
    if (!start(call, &job))
        return EXIT_FAILED;
    stipple_board_options options = {.model = option_text(call, "model"),
                                     .where = job.filter.where,
                                     .may_replace = option_given(call, "force")};
    const char **labels = option_all(call, "label", &options.label_count);
    options.labels = labels;
    stipple_board_counts counts;
    stipple_error error;
    const stipple_status status =
        stipple_export_board(job.catalogue, call->operands[1], &options, &counts, &error);
    close_catalogue(job.catalogue, true);
    free(labels);
    progress_clear();
    if (status == STIPPLE_OK && call->json)
        print_json(json_pack("{sI sI sb}", "labels", (json_int_t)counts.labels, "examples",
                             (json_int_t)counts.examples, "trained", counts.was_trained));
    else if (status == STIPPLE_OK)
        printf("%llu label%s and %llu example%s exported, with %s\n", (unsigned long long)counts.labels,
               plural(counts.labels), (unsigned long long)counts.examples, plural(counts.examples),
               counts.was_trained ? "a model trained on them" : "their model");
    return conclude(status, &error);
}

static enum exit_status run(const struct invocation *call)
{
    static const struct exchange_format formats[] = {
        {"csv", " where unlabelled bom force ", export_table, false},
        {"tsv", " where unlabelled bom force ", export_table, false},
        {"jsonl", " where unlabelled force ", export_table, false},
        {"xmp", " where lightroom ", export_sidecars, true},
        {"npy", " where descriptor names force ", export_vectors, false},
        {"libsvm", " where descriptor model names classes force ", export_vectors, false},
        {"libsvm-model", " model classes force ", export_vectors, false},
        {"board", " where model label force ", export_board, false},
        {0},
    };
    return run_format(call, formats);
}

const struct command export_command = {
    .name = "export",
    .section = SECTION_EXCHANGE,
    .operands = "FORMAT FILE",
    .summary = "write out labels, vectors, a model, or a catalogue for a board",
    .details = "  csv, tsv, jsonl   each photo's path, labels and hash\n"
               "  xmp [FOLDER]      sidecars, beside the photos or under FOLDER; none is replaced\n"
               "  npy               descriptors, a row a photo\n"
               "  libsvm            rows, as the trained model sees them\n"
               "  libsvm-model      that model, for svm-predict\n"
               "  board             a small catalogue of one model and its examples\n"
               "\n"
               "A file appears whole or not at all. It replaces another only with --force, and\n"
               "never a picture, a video or a database. FILE \"-\" is standard output.",
    .example = "stipple export csv labels.csv --where \"taken_at >= '2024'\"\n"
               "stipple export npy vectors.npy --names paths.txt\n"
               "stipple export board pi.db --label mug --label 'bolt *'",
    .options =
        (const struct option_spec[]){
            WHERE_OPTION("only these photos"),
            {"unlabelled", 0, NULL, "csv, tsv, jsonl: list photos that have no label too"},
            {"bom", 0, NULL, "csv, tsv: start with the mark by which Excel knows UTF-8"},
            {"lightroom", 0, NULL, "xmp: write a.xmp, and not a.jpg.xmp"},
            {"descriptor", 0, "NAME", "npy, libsvm: this kind, as it is stored"},
            {"names", 0, "FILE", "npy, libsvm: write each row's path here"},
            {"classes", 0, "FILE", "libsvm, libsvm-model: write class n's label on line n"},
            {"model", 0, "NAME", "libsvm, libsvm-model, board: this model, else `default`"},
            {"label", 0, "GLOB", "board: only these labels; can be repeated"},
            {"force", 0, NULL, "replace files that exist; for board, a catalogue too"},
            {0},
        },
    .run = run,
};
