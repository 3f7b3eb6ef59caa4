#include "status/check_sql.h"

#include "codec/codec.h"
#include "db/catalogue.h"

#include <stipple/classify.h>
#include <stipple/search.h>

#include <stdio.h>

struct inspection {
    stipple_catalogue *catalogue;
    stipple_fault_visitor *visit;
    void *context;
    uint64_t faults;
    uint64_t thumbnails;
    uint64_t broken_thumbnails;
};

static void note_fault(void *context, const char *fault)
{
    struct inspection *inspection = context;
    inspection->faults++;
    if (inspection->visit)
        inspection->visit(inspection->context, fault);
}

static stipple_status check_thumbnail(void *context, int64_t image_id, const uint8_t *jpeg, size_t size,
                                      stipple_error *error)
{
    (void)image_id;
    struct inspection *inspection = context;
    struct picture picture;
    const stipple_status status = jpeg ? codec_decode(jpeg, size, 1, &picture, error) : STIPPLE_DAMAGED;
    if (status == STIPPLE_NO_MEMORY)
        return status;
    if (status == STIPPLE_OK)
        image_release(&picture.image);
    else
        inspection->broken_thumbnails++;
    return work_report(&inspection->catalogue->work, "Checking", ++inspection->thumbnails, 0, error);
}

static stipple_status check_model(void *context, const stipple_model *model, stipple_error *error)
{
    (void)error;
    if (model->is_unusable) {
        char fault[256];
        snprintf(fault, sizeof fault, "the model '%s' cannot be used; train it again", model->options.model);
        note_fault(context, fault);
    }
    return STIPPLE_OK;
}

static stipple_status inspect(struct inspection *inspection, stipple_error *error)
{
    struct store *store = &inspection->catalogue->store;
    TRY(store_check(store, note_fault, inspection, error));
    TRY(store_visit_thumbnails(store, check_thumbnail, inspection, error));
    if (inspection->broken_thumbnails > 0) {
        char fault[64];
        snprintf(fault, sizeof fault, "%llu thumbnails cannot be decoded",
                 (unsigned long long)inspection->broken_thumbnails);
        note_fault(inspection, fault);
    }
    TRY(stipple_models_each(inspection->catalogue, check_model, inspection, error));
    if (inspection->faults == 0)
        return stipple_search_check(inspection->catalogue, error);
    return store_fail_damaged(store, error);
}

stipple_status stipple_check(stipple_catalogue *catalogue, stipple_fault_visitor *visit, void *context,
                             stipple_error *error)
{
    struct inspection inspection = {.catalogue = catalogue, .visit = visit, .context = context};
    return inspect(&inspection, error);
}
