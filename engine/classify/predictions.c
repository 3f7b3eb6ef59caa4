/*
 * Predictions for catalogued images: making them from stored vectors and keypoints, offering them as
 * suggestions, and accepting them as labels.
 */
#include "base/memory.h"
#include "classify/classifier.h"
#include "classify/object_answers.h"
#include "db/catalogue.h"
#include "db/label_rules.h"
#include "db/selection.h"
#include "db/statement.h"

#include <stipple/classify.h>

#include <stipple/suggestions.h>

#include <time.h>

/* Replaces any earlier prediction by that model. */
static stipple_status put_prediction(struct store *store, const char *model, int64_t image_id,
                                     const stipple_answer *answer, stipple_error *error)
{
    const struct stipple_candidate best =
        answer->candidate_count ? answer->candidates[0] : (struct stipple_candidate){0};
    return store_run(
        store, "INSERT OR REPLACE INTO predictions VALUES (?, ?, ?, ?, ?)",
        ARGS(INTEGER(image_id), TEXT(model), TEXT(answer->label), REAL(best.confidence), TEXT(best.label)),
        error);
}

/* Drops those, in a range of ids, whose image was removed while they were computed. */
static stipple_status drop_orphan_predictions(struct store *store, int64_t first_image, int64_t last_image,
                                              stipple_error *error)
{
    return store_run(store,
                     "DELETE FROM predictions WHERE image_id BETWEEN ? AND ?"
                     " AND NOT EXISTS (SELECT 1 FROM images WHERE id = image_id)",
                     ARGS(INTEGER(first_image), INTEGER(last_image)), error);
}

/* The images whose predictions came with an older format, and so may be from a model since replaced. */
static stipple_status list_unchecked(struct store *store, const char *model, struct id_list *images,
                                     stipple_error *error)
{
    return store_ids(store,
                     "SELECT image_id FROM models CROSS JOIN predictions ON model = name"
                     " WHERE name = ? AND has_unchecked_predictions",
                     ARGS(TEXT(model)), images, error);
}

/* Keeps such a prediction only if it agrees with the present model's answer, which is NULL for none. */
static stipple_status check_prediction(struct store *store, const char *model, int64_t image_id,
                                       const stipple_answer *answer, stipple_error *error)
{
    TRY(store_run(
        store, "DELETE FROM predictions WHERE image_id = ?1 AND model = ?2 AND (?3 OR label IS NOT ?4)",
        ARGS(INTEGER(image_id), TEXT(model), INTEGER(!answer), TEXT(answer ? answer->label : NULL)), error));
    if (!answer || !answer->label)
        return STIPPLE_OK;
    return store_run(store, "UPDATE predictions SET confidence = ?3 WHERE image_id = ?1 AND model = ?2",
                     ARGS(INTEGER(image_id), TEXT(model), REAL(answer->candidates[0].confidence)), error);
}

static stipple_status set_checked(struct store *store, const char *model, stipple_error *error)
{
    return store_run(store, "UPDATE models SET has_unchecked_predictions = 0 WHERE name = ?",
                     ARGS(TEXT(model)), error);
}

enum {
    BATCH = 1536,
    MOST_ATTEMPTS = 5,
    LABELS_A_SLICE = 8192,
    NANOSECONDS_BETWEEN_SLICES = 15000000 /* longer than a waiting program takes to try again */
};

struct predicting {
    stipple_catalogue *catalogue;
    const char *model;
    const double *least_confidence; /* NULL for the model's own */
    bool is_check; /* of predictions that an older format left, and not the making of new ones */
    stipple_prediction_counts counts;
    stipple_classifier *classifier;
    struct gallery gallery;
    bool is_replaced; /* another program has replaced the model */
    uint8_t *vectors;
    bool has_vector[BATCH];
    int64_t answered[BATCH]; /* the images that have one */
    stipple_answer answers[BATCH];
};

static stipple_status read_batch(struct predicting *predicting, const int64_t *images, size_t count,
                                 size_t *found, stipple_error *error)
{
    const struct kind *kind = &predicting->classifier->kind;
    for (size_t i = 0; i < count; i++) {
        const stipple_status status = kind_get_vector(predicting->catalogue, kind, images[i],
                                                      predicting->vectors + *found * kind->shape.size, error);
        if (status != STIPPLE_OK && status != STIPPLE_NOT_FOUND)
            return status;
        predicting->has_vector[i] = status == STIPPLE_OK;
        predicting->answered[*found] = images[i];
        *found += predicting->has_vector[i];
    }
    return STIPPLE_OK;
}

static stipple_status write_batch(struct predicting *predicting, const int64_t *images, size_t count,
                                  stipple_error *error)
{
    struct store *store = &predicting->catalogue->store;
    stipple_prediction_counts *counts = &predicting->counts;
    bool has_model;
    TRY(stored_model_is_current(store, &predicting->classifier->stored, &has_model, error));
    predicting->is_replaced = !has_model;
    if (!has_model)
        return FAIL(error, STIPPLE_BUSY, "%s: another program keeps replacing the model '%s'; try again",
                    store_path(store), predicting->model);
    for (size_t i = 0, answered = 0; i < count; i++) {
        const stipple_answer *answer = predicting->has_vector[i] ? &predicting->answers[answered++] : NULL;
        if (predicting->is_check)
            TRY(check_prediction(store, predicting->model, images[i], answer, error));
        else if (answer)
            TRY(put_prediction(store, predicting->model, images[i], answer, error));
        *(!answer ? &counts->skipped : answer->label ? &counts->named : &counts->unknown) += 1;
    }
    return drop_orphan_predictions(store, images[0], images[count - 1], error);
}

/* No lock is held while the answers are computed. */
static stipple_status predict_batch(struct predicting *predicting, const int64_t *images, size_t count,
                                    stipple_error *error)
{
    stipple_catalogue *catalogue = predicting->catalogue;
    struct store *store = &catalogue->store;
    size_t found = 0;
    TRY(store_begin_read(store, error));
    TRY(store_end(store, read_batch(predicting, images, count, &found, error), error));
    TRY(stipple_classify(predicting->classifier, predicting->vectors, found, catalogue->work.threads,
                         predicting->answers, error));
    TRY(objects_answer_stored(catalogue, predicting->classifier, &predicting->gallery, predicting->answered,
                              found, predicting->answers, error));
    TRY(store_begin(store, error));
    return store_end(store, write_batch(predicting, images, count, error), error);
}

static stipple_status list_images(const struct predicting *predicting, const stipple_filter *filter,
                                  struct id_list *images, stipple_error *error)
{
    if (predicting->is_check)
        return list_unchecked(&predicting->catalogue->store, predicting->model, images, error);
    return stipple_images_list(predicting->catalogue, filter, &images->items, &images->count, error);
}

static stipple_status predict_once(struct predicting *predicting, const stipple_filter *filter,
                                   stipple_error *error)
{
    predicting->counts = (stipple_prediction_counts){0};
    predicting->is_replaced = false;
    TRY(stipple_classifier_open(predicting->catalogue, predicting->model, &predicting->classifier, error));
    predicting->vectors = array_new(BATCH, predicting->classifier->kind.shape.size);
    struct id_list images = {0};
    stipple_status status = predicting->vectors ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK && predicting->least_confidence)
        status =
            stipple_classifier_set_confidence(predicting->classifier, *predicting->least_confidence, error);
    if (status == STIPPLE_OK)
        status = gallery_load(predicting->catalogue, predicting->classifier, &predicting->gallery, error);
    if (status == STIPPLE_OK)
        status = list_images(predicting, filter, &images, error);
    for (size_t first = 0; first < images.count && status == STIPPLE_OK; first += BATCH) {
        status = work_report(&predicting->catalogue->work, "classifying", first, images.count, error);
        if (status == STIPPLE_OK)
            status =
                predict_batch(predicting, images.items + first, size_min(BATCH, images.count - first), error);
    }
    id_list_release(&images);
    free(predicting->vectors);
    gallery_release(&predicting->gallery);
    stipple_classifier_close(predicting->classifier);
    return status;
}

/* Replacing a model deletes its predictions, so the work then starts again with the new one. */
static stipple_status predict_images(stipple_catalogue *catalogue, const char *model,
                                     const stipple_filter *filter, const double *least_confidence,
                                     bool is_check, stipple_prediction_counts *counts, stipple_error *error)
{
    *counts = (stipple_prediction_counts){0};
    struct predicting *predicting = array_zeroed(1, sizeof *predicting);
    if (!predicting)
        return FAIL_NO_MEMORY(error);
    predicting->catalogue = catalogue;
    predicting->model = model ? model : STIPPLE_DEFAULT_MODEL;
    predicting->least_confidence = least_confidence;
    predicting->is_check = is_check;
    stipple_status status = predict_once(predicting, filter, error);
    for (int attempt = 1; predicting->is_replaced && attempt < MOST_ATTEMPTS; attempt++)
        status = predict_once(predicting, filter, error);
    *counts = predicting->counts;
    free(predicting);
    return status;
}

stipple_status stipple_predictions_make(stipple_catalogue *catalogue, const char *model,
                                        const stipple_filter *filter, stipple_prediction_counts *counts,
                                        stipple_error *error)
{
    return predict_images(catalogue, model, filter, NULL, false, counts, error);
}

stipple_status stipple_predictions_make_with_confidence(stipple_catalogue *catalogue, const char *model,
                                                        const stipple_filter *filter, double least_confidence,
                                                        stipple_prediction_counts *counts,
                                                        stipple_error *error)
{
    return predict_images(catalogue, model, filter, &least_confidence, false, counts, error);
}

static stipple_status check_inherited(stipple_catalogue *catalogue, const char *model, stipple_error *error)
{
    struct store *store = &catalogue->store;
    struct id_list images = {0};
    const stipple_status status = list_unchecked(store, model, &images, error);
    const bool has_any = images.count > 0;
    id_list_release(&images);
    if (status != STIPPLE_OK || !has_any)
        return status;
    TRY(predict_images(catalogue, model, NULL, NULL, true, &(stipple_prediction_counts){0}, error));
    TRY(store_begin(store, error));
    return store_end(store, set_checked(store, model, error), error);
}

/* Accepting predictions as labels, and undoing that. */

/* The images whose prediction an acceptance picks. Its filter plays no part. */

static stipple_status list_acceptable(struct store *store, const stipple_acceptance *acceptance,
                                      struct id_list *images, stipple_error *error)
{
    return store_ids(
        store,
        "SELECT image_id FROM predictions WHERE model = ?1 AND confidence >= ?2"
        " AND label = coalesce(?3, label)",
        ARGS(TEXT(acceptance->model), REAL(acceptance->least_confidence), TEXT(acceptance->label)), images,
        error);
}

/* Gives an image its predicted label, unless it has it, a person removed it, or no photo has it any more. */
static stipple_status accept_prediction(struct store *store, const stipple_acceptance *acceptance,
                                        int64_t image_id, size_t *count, stipple_error *error)
{
    static const char sql[] =
        "INSERT OR FAIL INTO image_labels (image_id, label, source) SELECT image_id, label, 'accepted'"
        " FROM predictions AS guess WHERE image_id = ?1 AND model = ?2 AND confidence >= ?3 AND label = "
        "coalesce(?4, label)"
        " AND (EXISTS (SELECT 1 FROM image_labels WHERE label = guess.label)"
        "  OR EXISTS (SELECT 1 FROM file_labels WHERE label = guess.label))"
        " AND NOT EXISTS (SELECT 1 FROM files CROSS JOIN file_labels ON file_id = id"
        "  WHERE image_id = ?1 AND label = guess.label)"
        " AND NOT EXISTS (SELECT 1 FROM image_labels WHERE image_id = ?1 AND label = guess.label)"
        " AND NOT EXISTS (SELECT 1 FROM removed_labels WHERE image_id = ?1 AND label = guess.label)";
    TRY(store_run(store, sql,
                  ARGS(INTEGER(image_id), TEXT(acceptance->model), REAL(acceptance->least_confidence),
                       TEXT(acceptance->label)),
                  error));
    if (store_changes(store) == 0)
        return STIPPLE_OK;
    ++*count;
    return store_run(store,
                     "INSERT OR REPLACE INTO acceptances SELECT image_id, label, model, confidence"
                     " FROM predictions WHERE image_id = ? AND model = ?",
                     ARGS(INTEGER(image_id), TEXT(acceptance->model)), error);
}

/* A label inserted by SQL has no acceptance, so it is undone only if no model or confidence is given. */
#define IS_TO_UNDO                                                                                           \
    "source = 'accepted' AND label = coalesce(?3, label) AND (?1 IS NULL AND ?2 = 0 OR EXISTS (SELECT 1"     \
    " FROM acceptances AS a WHERE a.image_id = image_labels.image_id AND a.label = image_labels.label"       \
    " AND model = coalesce(?1, model) AND confidence >= ?2))"

static stipple_status list_accepted(struct store *store, const stipple_acceptance *acceptance,
                                    struct id_list *images, stipple_error *error)
{
    return store_ids(
        store, "SELECT DISTINCT image_id FROM image_labels WHERE " IS_TO_UNDO,
        ARGS(TEXT(acceptance->model), REAL(acceptance->least_confidence), TEXT(acceptance->label)), images,
        error);
}

static stipple_status undo_acceptance(struct store *store, const stipple_acceptance *acceptance,
                                      int64_t image_id, size_t *count, stipple_error *error)
{
    TRY(store_run(store, "DELETE FROM image_labels WHERE image_id = ?4 AND " IS_TO_UNDO,
                  ARGS(TEXT(acceptance->model), REAL(acceptance->least_confidence), TEXT(acceptance->label),
                       INTEGER(image_id)),
                  error));
    *count += store_changes(store);
    return STIPPLE_OK;
}

struct accepting {
    stipple_acceptance acceptance;
    bool undoes;
    char *label; /* as the catalogue spells it */
    struct id_list images;
};

static stipple_status choose_images(struct store *store, struct accepting *job, stipple_error *error)
{
    if (job->acceptance.label)
        TRY(store_resolve_label(store, job->acceptance.label, &job->label, error));
    job->acceptance.label = job->label;
    struct id_list *images = &job->images;
    struct selection selection;
    stipple_status status = selection_make(store, job->acceptance.filter, &selection, error);
    if (status == STIPPLE_OK && !job->undoes)
        status = selection_list_everything(store, &selection, error);
    if (status == STIPPLE_OK)
        status = (job->undoes ? list_accepted : list_acceptable)(store, &job->acceptance, images, error);
    size_t kept = 0;
    for (size_t i = 0; i < images->count && status == STIPPLE_OK; i++)
        if (selection_has_image(&selection, images->items[i]))
            images->items[kept++] = images->items[i];
    images->count = kept;
    selection_release(&selection);
    return status;
}

static stipple_status change_slice(struct store *store, const struct accepting *job, size_t first,
                                   size_t *count, stipple_error *error)
{
    for (size_t i = first; i < size_min(first + LABELS_A_SLICE, job->images.count); i++)
        TRY((job->undoes ? undo_acceptance : accept_prediction)(store, &job->acceptance, job->images.items[i],
                                                                count, error));
    return STIPPLE_OK;
}

/* A write locks others out, so the images are chosen first. Each is checked again in its slice. */
static stipple_status change_labels(stipple_catalogue *catalogue, struct accepting *job, size_t *count,
                                    stipple_error *error)
{
    struct store *store = &catalogue->store;
    TRY(store_begin_read(store, error));
    TRY(store_end(store, choose_images(store, job, error), error));
    for (size_t first = 0; first < job->images.count; first += LABELS_A_SLICE) {
        if (first > 0)
            nanosleep(&(struct timespec){.tv_nsec = NANOSECONDS_BETWEEN_SLICES}, NULL);
        TRY(work_report(&catalogue->work, "labelling", first, job->images.count, error));
        size_t changed = 0;
        TRY(store_begin(store, error));
        TRY(store_end(store, change_slice(store, job, first, &changed, error), error));
        *count += changed;
    }
    return STIPPLE_OK;
}

static stipple_status accept_or_undo(stipple_catalogue *catalogue, stipple_acceptance acceptance, bool undoes,
                                     size_t *count, stipple_error *error)
{
    *count = 0;
    if (!(acceptance.least_confidence >= 0 && acceptance.least_confidence <= 1))
        return FAIL(error, STIPPLE_INVALID, "a confidence runs from 0 to 1");
    if (!undoes) {
        acceptance.model = acceptance.model ? acceptance.model : STIPPLE_DEFAULT_MODEL;
        TRY(check_inherited(catalogue, acceptance.model, error));
    }
    struct accepting job = {.acceptance = acceptance, .undoes = undoes};
    const stipple_status status = change_labels(catalogue, &job, count, error);
    id_list_release(&job.images);
    free(job.label);
    return status;
}

stipple_status stipple_accept(stipple_catalogue *catalogue, const stipple_acceptance *acceptance,
                              size_t *accepted, stipple_error *error)
{
    return accept_or_undo(catalogue, *acceptance, false, accepted, error);
}

stipple_status stipple_accept_undo(stipple_catalogue *catalogue, const stipple_acceptance *acceptance,
                                   size_t *undone, stipple_error *error)
{
    return accept_or_undo(catalogue, *acceptance, true, undone, error);
}

stipple_status stipple_predictions_accept(stipple_catalogue *catalogue, const char *model,
                                          const stipple_filter *filter, double least_confidence,
                                          size_t *accepted, stipple_error *error)
{
    return stipple_accept(catalogue, &(stipple_acceptance){model, filter, NULL, least_confidence}, accepted,
                          error);
}

/* The model's named predictions, least certain first, without those that a person turned down. */
static stipple_status visit_suggestions(struct store *store, const char *model,
                                        const struct selection *unlabelled, stipple_suggestion_visitor *visit,
                                        void *context, stipple_error *error)
{
    struct rows rows =
        store_select(store,
                     "SELECT image_id, label, confidence FROM predictions WHERE model = ? AND label NOT NULL"
                     " AND NOT EXISTS (SELECT 1 FROM removed_labels AS removed"
                     " WHERE (removed.image_id, removed.label) = (predictions.image_id, predictions.label))"
                     " ORDER BY confidence, image_id",
                     ARGS(TEXT(model)), error);
    while (rows_next(&rows)) {
        const int64_t image_id = rows_integer(&rows, 0);
        if (selection_has_image(unlabelled, image_id))
            rows.status = visit(context, image_id, rows_text(&rows, 1), rows_real(&rows, 2), error);
    }
    return rows_finish(&rows);
}

stipple_status stipple_suggestions_each(stipple_catalogue *catalogue, const char *model,
                                        stipple_suggestion_visitor *visit, void *context,
                                        stipple_error *error)
{
    struct store *store = &catalogue->store;
    TRY(store_begin_read(store, error));
    struct selection unlabelled;
    stipple_status status = selection_make(store, &(stipple_filter){.unlabelled = true}, &unlabelled, error);
    if (status == STIPPLE_OK)
        status = visit_suggestions(store, model ? model : STIPPLE_DEFAULT_MODEL, &unlabelled, visit, context,
                                   error);
    selection_release(&unlabelled);
    return store_end(store, status, error);
}
