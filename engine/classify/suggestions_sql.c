#include "classify/suggestions_sql.h"

#include "db/statement.h"

stipple_status store_visit_suggestions(struct store *store, const char *model,
                                       stipple_suggestion_visitor *visit, void *context, stipple_error *error)
{
    struct rows rows =
        store_select(store,
                     "SELECT image_id, label, confidence FROM predictions WHERE model = ? AND label NOT NULL"
                     " AND NOT EXISTS (SELECT 1 FROM removed_labels AS removed"
                     " WHERE (removed.image_id, removed.label) = (predictions.image_id, predictions.label))"
                     " ORDER BY confidence, image_id",
                     ARGS(TEXT(model)), error);
    while (rows_next(&rows))
        rows.status = visit(context, rows_integer(&rows, 0), rows_text(&rows, 1), rows_real(&rows, 2), error);
    return rows_finish(&rows);
}
