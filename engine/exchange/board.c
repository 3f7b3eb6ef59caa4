/* A small catalogue for a board. Its model is a copy if it has the same examples, and is otherwise trained
 * again. */
#include "exchange/board_sql.h"

#include "base/memory.h"
#include "camera/captures_sql.h"
#include "classify/models_sql.h"
#include "classify/training_set.h"
#include "db/migrate.h"
#include "db/selection.h"
#include "exchange/replace.h"
#include "exchange/unnamed.h"

#include <stipple/search.h>

#include <fnmatch.h>
#include <string.h>

enum {
    EXAMPLES_IN_A_SLICE = 256
};

struct packing {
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

/* As it was typed, or composed as labels are. */
static bool fits(const struct packing *job, size_t index, const char *label)
{
    const char *const spellings[] = {job->options->labels[index], job->composed.items[index]};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strcmp(spellings[i], label) == 0 || fnmatch(spellings[i], label, 0) == 0)
            return true;
    return false;
}

static bool is_chosen(const struct packing *job, const char *label)
{
    for (size_t i = 0; i < job->options->label_count; i++)
        if (fits(job, i, label))
            return true;
    return job->options->label_count == 0;
}

static stipple_status take_pattern(struct packing *job, size_t index, stipple_error *error)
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

static stipple_status copy_model(struct packing *job, stipple_error *error)
{
    struct store *store = &job->catalogue->store;
    const char *name = job->options->model ? job->options->model : STIPPLE_DEFAULT_MODEL;
    TRY(store_get_model(store, name, &job->model, error));
    if (!job->model.id && strcmp(name, STIPPLE_DEFAULT_MODEL) != 0)
        return FAIL(error, STIPPLE_NOT_FOUND, "%s: there is no model called '%s'", store_path(store), name);
    job->model.options = train_options_complete(&job->model.options);
    TRY(kind_resolve(job->catalogue, job->model.options.descriptor, &job->kind, error));
    return store_board_begin(store, &job->board->store, job->model.options.descriptor, job->model.id, error);
}

static stipple_status choose_examples(struct packing *job, stipple_error *error)
{
    TRY(labelling_read_stored(job->catalogue, &job->model, &job->kind, &job->labelling, error));
    for (size_t i = 0; i < job->options->label_count; i++)
        TRY(take_pattern(job, i, error));
    return selection_make(&job->catalogue->store, &(stipple_filter){.where = job->options->where},
                          &job->selection, error);
}

static stipple_status copy_slice(struct packing *job, size_t first, stipple_error *error)
{
    struct store *from = &job->catalogue->store;
    for (size_t i = first; i < size_min(first + EXAMPLES_IN_A_SLICE, job->labelling.count); i++) {
        const struct example *example = &job->labelling.items[i];
        const char *label = job->labelling.labels.items[example->class_index];
        bool is_there = false;
        if (is_chosen(job, label) && selection_has_image(&job->selection, example->image))
            TRY(store_image_has_file(from, example->image, &is_there, error));
        if (!is_there)
            continue;
        TRY(store_board_add_example(from, &job->board->store, example->image, label, error));
        job->counts->examples++;
        job->counts->labels += label != job->last_label;
        job->last_label = label;
    }
    return STIPPLE_OK;
}

/* Writers get their turn between slices. */
static stipple_status copy(struct packing *job, stipple_error *error)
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

static stipple_status settle_model(struct packing *job, stipple_error *error)
{
    job->counts->was_trained = true;
    TRY(stipple_models_each(job->board, note_staleness, &job->counts->was_trained, error));
    if (!job->counts->was_trained)
        return store_board_settle_model(&job->board->store, error);
    stipple_train_options options = job->model.options;
    options.model = options.where = options.labels = options.source = NULL;
    return stipple_train(job->board, &options, NULL, error);
}

static stipple_status pack(struct packing *job, const stipple_output *output, stipple_error *error)
{
    if (!(job->board = calloc(1, sizeof *job->board)))
        return FAIL_NO_MEMORY(error);
    bool is_older;
    TRY(store_open_unnamed(&job->board->store, output->temporary.file, output->name, error));
    TRY(migrate_apply(&job->board->store, true, &is_older, error));
    job->board->work = job->catalogue->work;

    struct store *board = &job->board->store;
    TRY(store_begin(board, error));
    TRY(store_end(board, copy(job, error), error));
    TRY(settle_model(job, error));
    TRY(stipple_search_pack(job->board, error));
    return store_board_compact(board, error);
}

stipple_status stipple_export_board(stipple_catalogue *catalogue, const char *path,
                                    const stipple_board_options *options, stipple_board_counts *counts,
                                    stipple_error *error)
{
    *counts = (stipple_board_counts){0};
    stipple_output *output;
    TRY(replace_begin(catalogue, path, options->may_replace ? OVER_ANY_FILE : OVER_NOTHING, &output, error));
    struct packing job = {.catalogue = catalogue, .options = options, .counts = counts};
    const stipple_status status = pack(&job, output, error);
    stipple_catalogue_close(job.board);
    text_list_release(&job.composed);
    stored_model_release(&job.model);
    labelling_release(&job.labelling);
    selection_release(&job.selection);
    return replace_end(output, status, NULL, error);
}
