#include "classify/suggestions_sql.h"

#include "db/catalogue.h"
#include "db/selection.h"

#include <stipple/classify.h>

struct sieve {
    struct selection unlabelled;
    stipple_suggestion_visitor *visit;
    void *context;
};

static stipple_status pass_if_unlabelled(void *context, int64_t image_id, const char *label,
                                         double confidence, stipple_error *error)
{
    const struct sieve *sieve = context;
    return selection_has_image(&sieve->unlabelled, image_id)
               ? sieve->visit(sieve->context, image_id, label, confidence, error)
               : STIPPLE_OK;
}

stipple_status stipple_suggestions_each(stipple_catalogue *catalogue, const char *model,
                                        stipple_suggestion_visitor *visit, void *context,
                                        stipple_error *error)
{
    struct store *store = &catalogue->store;
    struct sieve sieve = {.visit = visit, .context = context};
    TRY(store_begin_read(store, error));
    stipple_status status =
        selection_make(store, &(stipple_filter){.unlabelled = true}, &sieve.unlabelled, error);
    if (status == STIPPLE_OK)
        status = store_visit_suggestions(store, model ? model : STIPPLE_DEFAULT_MODEL, pass_if_unlabelled,
                                         &sieve, error);
    selection_release(&sieve.unlabelled);
    return store_end(store, status, error);
}
