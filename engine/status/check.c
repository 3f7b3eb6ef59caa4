/* Checks a catalogue's tables, thumbnails, models and packed vectors for damage. */
#include <stipple/upkeep.h>

#include "codec/codec.h"
#include "db/catalogue.h"
#include "db/statement.h"
#include "descriptors/kinds.h"

#include <stipple/classify.h>
#include <stipple/search.h>

#include <stdio.h>
#include <string.h>

enum {
    THUMBNAILS_A_READ = 128
};

/* Each row is a fault, in words. */
static const char *const inspections[] = {
    "SELECT replace(replace(integrity_check, '*** in database main ***' || char(10), ''), char(10), '; ')"
    " FROM pragma_integrity_check",
    "SELECT count(*) || ' rows of ' || \"table\" || ' refer to a row of ' || parent || ' that is gone'"
    " FROM pragma_foreign_key_check GROUP BY \"table\", parent",
    "SELECT count(*) || ' ' || kind || ' vectors have the wrong size'"
    " FROM vectors JOIN descriptor_kinds ON id = kind_id WHERE typeof(vector) <> 'blob'"
    " OR length(vector) <> \"length\" * iif(type = 'int8', 1, 4) GROUP BY kind",
    "SELECT count(*) || ' images have no thumbnail' FROM images"
    " WHERE format IS NOT NULL AND id NOT IN (SELECT image_id FROM thumbnails) GROUP BY NULL",
};

static const char lacking_vectors[] =
    "SELECT count(*) || ' images have no ' || kind || ' descriptor'"
    " FROM descriptor_kinds AS k, thumbnails AS t WHERE kind = ? AND version <> 0"
    " AND NOT EXISTS (SELECT 1 FROM vectors WHERE kind_id = k.id AND image_id = t.image_id) GROUP BY kind";

struct inspection {
    stipple_catalogue *catalogue;
    stipple_fault_remedy_visitor *visit;
    void *context;
    uint64_t faults;
    uint64_t thumbnails;
    uint64_t broken_thumbnails;
};

/* `descriptor` is NULL unless indexing with it would mend the fault. */
static void note_fault(struct inspection *inspection, const char *text, const char *descriptor)
{
    inspection->faults++;
    if (inspection->visit)
        inspection->visit(inspection->context, text,
                          descriptor ? STIPPLE_REMEDY_DESCRIBE : STIPPLE_REMEDY_NONE,
                          descriptor ? descriptor : "");
}

/* The descriptor, unless it is NULL, is the argument of the query. */
static stipple_status note_faults(struct inspection *inspection, const char *sql, const char *descriptor,
                                  stipple_error *error)
{
    struct rows rows = store_select(&inspection->catalogue->store, sql,
                                    descriptor ? ARGS(TEXT(descriptor)) : NO_ARGS, error);
    while (rows_next(&rows)) {
        const char *fault = rows_text(&rows, 0);
        if (fault && strcmp(fault, "ok") != 0)
            note_fault(inspection, fault, descriptor);
    }
    return rows_finish(&rows);
}

static stipple_status check_tables(struct inspection *inspection, stipple_error *error)
{
    for (size_t i = 0; i < COUNT_OF(inspections); i++)
        TRY(note_faults(inspection, inspections[i], NULL, error));
    for (size_t i = 0; i < registry_count(inspection->catalogue); i++) {
        const struct descriptor *descriptor = registry_at(inspection->catalogue, i);
        if (descriptor->is_always_stored)
            TRY(note_faults(inspection, lacking_vectors, descriptor->name, error));
    }
    return STIPPLE_OK;
}

static stipple_status check_thumbnail(struct inspection *inspection, const uint8_t *jpeg, size_t size,
                                      stipple_error *error)
{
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

/* Reads a few at a time, so that writers get their turn. */
static stipple_status check_thumbnails(struct inspection *inspection, stipple_error *error)
{
    for (int64_t next = INT64_MIN, count = THUMBNAILS_A_READ; count == THUMBNAILS_A_READ;) {
        struct rows rows =
            store_select(&inspection->catalogue->store,
                         "SELECT image_id, jpeg FROM thumbnails WHERE image_id > ? ORDER BY 1 LIMIT ?",
                         ARGS(INTEGER(next), INTEGER(THUMBNAILS_A_READ)), error);
        for (count = 0; rows_next(&rows); count++) {
            size_t size;
            const uint8_t *jpeg = rows_blob(&rows, 1, &size);
            next = rows_integer(&rows, 0);
            rows.status = check_thumbnail(inspection, jpeg, size, error);
        }
        TRY(rows_finish(&rows));
    }
    return STIPPLE_OK;
}

static stipple_status check_model(void *context, const stipple_model *model, stipple_error *error)
{
    (void)error;
    if (model->is_unusable) {
        char fault[256];
        snprintf(fault, sizeof fault, "the model '%s' cannot be used; train it again", model->options.model);
        note_fault(context, fault, NULL);
    }
    return STIPPLE_OK;
}

static stipple_status inspect(struct inspection *inspection, stipple_error *error)
{
    struct store *store = &inspection->catalogue->store;
    TRY(check_tables(inspection, error));
    TRY(check_thumbnails(inspection, error));
    if (inspection->broken_thumbnails > 0) {
        char fault[64];
        snprintf(fault, sizeof fault, "%llu thumbnails cannot be decoded",
                 (unsigned long long)inspection->broken_thumbnails);
        note_fault(inspection, fault, NULL);
    }
    TRY(stipple_models_each(inspection->catalogue, check_model, inspection, error));
    if (inspection->faults == 0)
        return stipple_search_check(inspection->catalogue, error);
    return store_fail_damaged(store, error);
}

stipple_status stipple_check_with_remedies(stipple_catalogue *catalogue, stipple_fault_remedy_visitor *visit,
                                           void *context, stipple_error *error)
{
    struct inspection inspection = {.catalogue = catalogue, .visit = visit, .context = context};
    return inspect(&inspection, error);
}

struct text_visitor {
    stipple_fault_visitor *visit;
    void *context;
};

static void visit_text(void *context, const char *fault, stipple_remedy remedy, const char *descriptor)
{
    (void)remedy, (void)descriptor;
    const struct text_visitor *visitor = context;
    visitor->visit(visitor->context, fault);
}

stipple_status stipple_check(stipple_catalogue *catalogue, stipple_fault_visitor *visit, void *context,
                             stipple_error *error)
{
    return stipple_check_with_remedies(catalogue, visit ? visit_text : NULL,
                                       &(struct text_visitor){visit, context}, error);
}
