#include "store/predictions.h"

#include "store/statement.h"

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

stipple_status store_delete_predictions(struct store *store, const char *model, stipple_error *error)
{
    return store_run(store, "DELETE FROM predictions WHERE model = ?", ARGS(TEXT(model)), error);
}

stipple_status store_accept_prediction(struct store *store, const char *model, int64_t image_id,
                                       double least_confidence, bool *accepted, stipple_error *error)
{
    static const char sql[] =
        "INSERT INTO image_labels SELECT image_id, label, 'accepted' FROM predictions AS guess"
        " WHERE image_id = ?1 AND model = ?2 AND confidence >= ?3"
        " AND (EXISTS (SELECT 1 FROM image_labels WHERE label = guess.label)"
        "  OR EXISTS (SELECT 1 FROM file_labels WHERE label = guess.label))"
        " AND label NOT IN (SELECT label FROM photo_labels WHERE image_id = ?1)"
        " AND label NOT IN (SELECT label FROM image_labels WHERE image_id = ?1)"
        " AND label NOT IN (SELECT label FROM removed_labels WHERE image_id = ?1)";
    TRY(store_run(store, sql, ARGS(INTEGER(image_id), TEXT(model), REAL(least_confidence)), error));
    *accepted = store_changes(store) > 0;
    return STIPPLE_OK;
}
