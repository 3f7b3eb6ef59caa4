/*
 * Exports a small catalogue for a board: one model, its examples and the backgrounds. Images keep their ids,
 * which the model holds. The model is copied if it has the same examples, and is otherwise trained again.
 */
#include "base/memory.h"
#include "classify/models.h"
#include "classify/training_set.h"
#include "db/images.h"
#include "db/selection.h"
#include "db/statement.h"
#include "db/store.h"
#include "descriptors/redescribe.h"
#include "exchange/exchange.h"
#include "exchange/output.h"

#include <stipple/classify.h>
#include <stipple/search.h>

#include <fnmatch.h>
#include <string.h>

#define CHOSEN_KINDS                                                                                         \
    "(SELECT id FROM descriptor_kinds WHERE instr('+sdpf2+sdpf+' || ?1 || '+', '+' || kind || '+'))"

/* Copies the standard kinds, those of the model's descriptor, and any stored model, as the default one. */
static stipple_status copy_model_rows(struct store *from, struct store *board, const char *descriptor,
                                      int64_t model_id, stipple_error *error)
{
    static const struct transfer kinds[] = {
        {"SELECT id, kind, version, type, length, metric FROM descriptor_kinds WHERE id IN " CHOSEN_KINDS,
         "INSERT INTO descriptor_kinds VALUES (?, ?, ?, ?, ?, ?)"},
        {"SELECT kind_id, image_count, data FROM vocabularies WHERE kind_id IN " CHOSEN_KINDS,
         "INSERT INTO vocabularies VALUES (?, ?, ?)"},
    };
    /* Every label there is an example, so what picked them here is dropped. */
    static const struct transfer model[] = {
        {"SELECT trained_at, descriptor, descriptor_stamp, vector_scale, options, report"
         " FROM models WHERE id = ?",
         "INSERT INTO models (id, " MODEL_COLUMNS ") VALUES (1, '" STIPPLE_DEFAULT_MODEL "', ?, ?, ?, ?, -1,"
         " json_remove(?, '$.where', '$.labels', '$.source'), ?)"},
        {"SELECT class, label FROM model_labels WHERE model_id = ?",
         "INSERT INTO model_labels VALUES (1, ?, ?)"},
        {"SELECT data FROM model_data WHERE model_id = ?", "INSERT INTO model_data VALUES (1, ?)"},
    };
    static const struct transfer backgrounds = {
        "SELECT id, learnt_at, width, height, slack, pixels FROM backgrounds",
        "INSERT INTO backgrounds VALUES (?, ?, ?, ?, ?, ?)"};
    TRY(transfer_all(from, board, &backgrounds, 1, NO_ARGS, error));
    TRY(transfer_all(from, board, kinds, COUNT_OF(kinds), ARGS(TEXT(descriptor)), error));
    return transfer_all(from, board, model, COUNT_OF(model), ARGS(INTEGER(model_id)), error);
}

#define FIRST_FILE "(SELECT id FROM files WHERE image_id = ?1 ORDER BY state <> 'present', id LIMIT 1)"

/* Copies the image with one of its paths, but no date or place. An image can come with several labels. */
static stipple_status copy_example(struct store *from, struct store *board, int64_t image_id,
                                   const char *label, stipple_error *error)
{
    static const struct transfer image[] = {
        {"SELECT id, label, captured_at FROM captures"
         " WHERE id = (SELECT capture_id FROM images WHERE id = ?)",
         "INSERT OR IGNORE INTO captures VALUES (?, ?, ?)"},
        {"SELECT id, hash, format, width, height, capture_id, sharpness, sharpness_source"
         " FROM images WHERE id = ?",
         "INSERT OR IGNORE INTO images (id, hash, format, width, height, capture_id, sharpness,"
         " sharpness_source) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"},
        {"SELECT image_id, jpeg FROM thumbnails WHERE image_id = ?",
         "INSERT OR IGNORE INTO thumbnails VALUES (?, ?)"},
        {SQL_SELECT_KEYPOINTS " WHERE image_id = ?", SQL_PUT_KEYPOINTS},
        {"SELECT kind_id, image_id, vector FROM vectors WHERE kind_id IN (SELECT id FROM descriptor_kinds) "
         "AND image_id = ?",
         "INSERT OR IGNORE INTO vectors SELECT id, ?2, ?3 FROM descriptor_kinds WHERE id = ?1"},
        {"SELECT kind_id, image_id FROM provisional_vectors WHERE image_id = ?",
         "INSERT OR IGNORE INTO provisional_vectors SELECT ?2, id, 0 FROM descriptor_kinds WHERE id = ?1"},
        {"SELECT id, path FROM folders WHERE id = (SELECT folder_id FROM files WHERE id = " FIRST_FILE ")",
         "INSERT OR IGNORE INTO folders (id, path) VALUES (?, ?)"},
        {"SELECT id, path, folder_id, image_id, bytes, origin FROM files WHERE id = " FIRST_FILE,
         "INSERT OR IGNORE INTO files (id, path, folder_id, image_id, bytes, origin, state)"
         " VALUES (?, ?, ?, ?, ?, ?, 'offline')"},
    };
    TRY(transfer_all(from, board, image, COUNT_OF(image), ARGS(INTEGER(image_id)), error));
    return store_run(board, "INSERT INTO image_labels VALUES (?, ?, 'user')",
                     ARGS(INTEGER(image_id), TEXT(label)), error);
}

enum {
    EXAMPLES_IN_A_SLICE = 256
};

struct board_export {
    stipple_catalogue *catalogue;
    stipple_catalogue *board;
    const stipple_board_options *options;
    stipple_board_counts *counts;
    struct text_list composed; /* the options' labels */
    struct stored_model model;
    struct kind kind;
    struct labelling labelling;
    const char *last_label; /* that was copied */
    struct selection selection;
};

/* Whether the label fits a pattern, as that was typed or in composed form (NFC). */
static bool fits(const struct board_export *job, size_t index, const char *label)
{
    const char *const spellings[] = {job->options->labels[index], job->composed.items[index]};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strcmp(spellings[i], label) == 0 || fnmatch(spellings[i], label, 0) == 0)
            return true;
    return false;
}

static bool is_chosen(const struct board_export *job, const char *label)
{
    for (size_t i = 0; i < job->options->label_count; i++)
        if (fits(job, i, label))
            return true;
    return job->options->label_count == 0;
}

static stipple_status take_pattern(struct board_export *job, size_t index, stipple_error *error)
{
    const char *pattern = job->options->labels[index];
    char *composed = text_composed(pattern);
    const stipple_status status =
        composed ? text_list_add(&job->composed, composed, strlen(composed), error) : FAIL_NO_MEMORY(error);
    free(composed);
    TRY(status);
    for (size_t i = 0; i < job->labelling.labels.count; i++)
        if (fits(job, index, job->labelling.labels.items[i]))
            return STIPPLE_OK;
    return FAIL(error, STIPPLE_NOT_FOUND, "the model has no label like '%s'", pattern);
}

static stipple_status copy_model(struct board_export *job, stipple_error *error)
{
    struct store *store = &job->catalogue->store;
    const char *name = job->options->model ? job->options->model : STIPPLE_DEFAULT_MODEL;
    TRY(stored_model_read(store, name, &job->model, error));
    if (!job->model.id && strcmp(name, STIPPLE_DEFAULT_MODEL) != 0)
        return FAIL(error, STIPPLE_NOT_FOUND, "%s: there is no model called '%s'", store_path(store), name);
    job->model.options = train_options_complete(job->catalogue, &job->model.options);
    TRY(kind_resolve(job->catalogue, job->model.options.descriptor, &job->kind, error));
    return copy_model_rows(store, &job->board->store, job->model.options.descriptor, job->model.id, error);
}

static stipple_status choose_examples(struct board_export *job, stipple_error *error)
{
    TRY(labelling_read_stored(job->catalogue, &job->model, &job->kind, &job->labelling, error));
    for (size_t i = 0; i < job->options->label_count; i++)
        TRY(take_pattern(job, i, error));
    return selection_make(&job->catalogue->store, &(stipple_filter){.where = job->options->where},
                          &job->selection, error);
}

static stipple_status copy_slice(struct board_export *job, size_t first, stipple_error *error)
{
    struct store *from = &job->catalogue->store;
    for (size_t i = first; i < size_min(first + EXAMPLES_IN_A_SLICE, job->labelling.count); i++) {
        const struct example *example = &job->labelling.items[i];
        const char *label = job->labelling.labels.items[example->class_index];
        int64_t is_there = false;
        if (is_chosen(job, label) && selection_has_image(&job->selection, example->image))
            TRY(store_integer(from, "SELECT 1 FROM files WHERE image_id = ?", ARGS(INTEGER(example->image)),
                              &is_there, error));
        if (!is_there)
            continue;
        TRY(copy_example(from, &job->board->store, example->image, label, error));
        job->counts->examples++;
        job->counts->labels += label != job->last_label;
        job->last_label = label;
    }
    return STIPPLE_OK;
}

/* Writers get their turn between slices. */
static stipple_status copy(struct board_export *job, stipple_error *error)
{
    struct store *from = &job->catalogue->store;
    TRY(store_begin_read(from, error));
    TRY(store_end(from, copy_model(job, error), error));
    TRY(choose_examples(job, error));
    for (size_t first = 0; first < job->labelling.count; first += EXAMPLES_IN_A_SLICE) {
        TRY(work_report(&job->catalogue->work, "Exporting", first, job->labelling.count, error));
        TRY(kind_begin_read(job->catalogue, &job->kind, error));
        TRY(store_end(from, copy_slice(job, first, error), error));
    }
    if (job->counts->examples == 0)
        return FAIL(error, STIPPLE_NOT_FOUND,
                    "%s: no labelled photo was chosen, so there is nothing to export", store_path(from));
    return STIPPLE_OK;
}

static stipple_status note_staleness(void *is_stale, const stipple_model *model, stipple_error *error)
{
    (void)error;
    *(bool *)is_stale = model->is_stale;
    return STIPPLE_OK;
}

static stipple_status train_if_stale(struct board_export *job, stipple_error *error)
{
    job->counts->was_trained = true;
    TRY(stipple_models_each(job->board, note_staleness, &job->counts->was_trained, error));
    /* Recording that the model agrees with the labels saves comparing them whenever it is opened. */
    if (!job->counts->was_trained)
        return store_script(&job->board->store,
                            "UPDATE models SET label_clock = (SELECT ticks FROM label_clock)", error);
    stipple_train_options options = job->model.options;
    options.model = options.where = options.labels = options.source = NULL;
    return stipple_train(job->board, &options, NULL, error);
}

static stipple_status write_board(struct board_export *job, const stipple_output *output,
                                  stipple_error *error)
{
    if (!(job->board = calloc(1, sizeof *job->board)))
        return FAIL_NO_MEMORY(error);
    bool is_older;
    TRY(fd_vfs_open(&job->board->store, output->temporary.file, output->name, error));
    TRY(migrate_apply(&job->board->store, true, &is_older, error));
    job->board->work = job->catalogue->work;

    struct store *board = &job->board->store;
    TRY(store_begin(board, error));
    TRY(store_end(board, copy(job, error), error));
    TRY(redescribe_unmeasured(job->board, error));
    TRY(train_if_stale(job, error));
    TRY(stipple_search_pack(job->board, error));
    /* VACUUM drops a replaced model's pages. It would fill the journal, which is in memory and not needed. */
    sqlite3_db_config(board->connection, SQLITE_DBCONFIG_DEFENSIVE, 0, NULL); /* or the pragma is ignored */
    return store_script(board, "PRAGMA journal_mode = OFF; VACUUM", error);
}

stipple_status stipple_export_board(stipple_catalogue *catalogue, const char *path,
                                    const stipple_board_options *options, stipple_board_counts *counts,
                                    stipple_error *error)
{
    *counts = (stipple_board_counts){0};
    stipple_output *output;
    TRY(replace_begin(catalogue, path, options->may_replace ? OVER_ANY_FILE : OVER_NOTHING, &output, error));
    struct board_export job = {.catalogue = catalogue, .options = options, .counts = counts};
    const stipple_status status = write_board(&job, output, error);
    stipple_catalogue_close(job.board);
    text_list_release(&job.composed);
    stored_model_release(&job.model);
    labelling_release(&job.labelling);
    selection_release(&job.selection);
    return replace_end(output, status, NULL, error);
}
