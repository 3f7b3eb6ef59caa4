#include "classify/predictions_sql.h"

#include "db/statement.h"

stipple_status store_put_prediction(struct store *store, const char *model, int64_t image_id,
                                    const stipple_answer *answer, stipple_error *error)
{
    const struct stipple_candidate best =
        answer->candidate_count ? answer->candidates[0] : (struct stipple_candidate){0};
    return store_run(
        store, "INSERT OR REPLACE INTO predictions VALUES (?, ?, ?, ?, ?)",
        ARGS(INTEGER(image_id), TEXT(model), TEXT(answer->label), REAL(best.confidence), TEXT(best.label)),
        error);
}

stipple_status store_drop_orphan_predictions(struct store *store, int64_t first_image, int64_t last_image,
                                             stipple_error *error)
{
    return store_run(store,
                     "DELETE FROM predictions WHERE image_id BETWEEN ? AND ?"
                     " AND NOT EXISTS (SELECT 1 FROM images WHERE id = image_id)",
                     ARGS(INTEGER(first_image), INTEGER(last_image)), error);
}

stipple_status store_list_unchecked(struct store *store, const char *model, struct id_list *images,
                                    stipple_error *error)
{
    return store_ids(store,
                     "SELECT image_id FROM models CROSS JOIN predictions ON model = name"
                     " WHERE name = ? AND has_unchecked_predictions",
                     ARGS(TEXT(model)), images, error);
}

stipple_status store_check_prediction(struct store *store, const char *model, int64_t image_id,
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

stipple_status store_set_checked(struct store *store, const char *model, stipple_error *error)
{
    return store_run(store, "UPDATE models SET has_unchecked_predictions = 0 WHERE name = ?",
                     ARGS(TEXT(model)), error);
}

stipple_status store_list_acceptable(struct store *store, const stipple_acceptance *acceptance,
                                     struct id_list *images, stipple_error *error)
{
    return store_ids(
        store,
        "SELECT image_id FROM predictions WHERE model = ?1 AND confidence >= ?2"
        " AND label = coalesce(?3, label)",
        ARGS(TEXT(acceptance->model), REAL(acceptance->least_confidence), TEXT(acceptance->label)), images,
        error);
}

stipple_status store_accept_prediction(struct store *store, const stipple_acceptance *acceptance,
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

/* A label that SQL inserted as accepted has no guess behind it, so only a model or a confidence rules it out.
 */
#define IS_TO_UNDO                                                                                           \
    "source = 'accepted' AND label = coalesce(?3, label) AND (?1 IS NULL AND ?2 = 0 OR EXISTS (SELECT 1"     \
    " FROM acceptances AS a WHERE a.image_id = image_labels.image_id AND a.label = image_labels.label"       \
    " AND model = coalesce(?1, model) AND confidence >= ?2))"

stipple_status store_list_accepted(struct store *store, const stipple_acceptance *acceptance,
                                   struct id_list *images, stipple_error *error)
{
    return store_ids(
        store, "SELECT DISTINCT image_id FROM image_labels WHERE " IS_TO_UNDO,
        ARGS(TEXT(acceptance->model), REAL(acceptance->least_confidence), TEXT(acceptance->label)), images,
        error);
}

stipple_status store_undo_acceptance(struct store *store, const stipple_acceptance *acceptance,
                                     int64_t image_id, size_t *count, stipple_error *error)
{
    TRY(store_run(store, "DELETE FROM image_labels WHERE image_id = ?4 AND " IS_TO_UNDO,
                  ARGS(TEXT(acceptance->model), REAL(acceptance->least_confidence), TEXT(acceptance->label),
                       INTEGER(image_id)),
                  error));
    *count += store_changes(store);
    return STIPPLE_OK;
}
