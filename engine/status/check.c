/* Checks a catalogue's tables, thumbnails, keypoints, models and packed vectors for damage. */
#include <stipple/upkeep.h>

#include "codec/codec.h"
#include "db/catalogue.h"
#include "db/images.h"
#include "db/statement.h"
#include "descriptors/kinds.h"

#include <stipple/classify.h>
#include <stipple/search.h>

#include <stdio.h>
#include <string.h>

enum {
    BLOBS_A_READ = 128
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
    uint64_t blobs;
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

/* Each gives STIPPLE_NO_MEMORY, or else STIPPLE_OK if the blob is sound. */
static stipple_status try_thumbnail(const uint8_t *jpeg, size_t size)
{
    struct picture picture;
    TRY(codec_decode(jpeg, size, 1, &picture, NULL));
    picture_release(&picture);
    return STIPPLE_OK;
}

static stipple_status try_keypoints(const uint8_t *blob, size_t size)
{
    struct keypoints keypoints;
    TRY(keypoints_unpack(blob, size, &keypoints, NULL));
    const bool is_sound = keypoints.width > 0;
    keypoints_release(&keypoints);
    return is_sound ? STIPPLE_OK : STIPPLE_DAMAGED;
}

#define NEXT_BLOBS " image_id > ? ORDER BY 1 LIMIT ?"

static const struct blob_table {
    const char *sql;
    stipple_status (*try_blob)(const uint8_t *blob, size_t size);
    const char *fault;
} blob_tables[] = {
    {"SELECT image_id, jpeg FROM thumbnails WHERE" NEXT_BLOBS, try_thumbnail, "thumbnails cannot be decoded"},
    {"SELECT image_id, points FROM keypoints WHERE +version = " SQL_NUMBER(
         KEYPOINTS_VERSION) " AND" NEXT_BLOBS,
     try_keypoints, "rows of keypoints are damaged, and the next scan makes them again if they are deleted"},
};

/* Reads a few at a time, so that writers get their turn. */
static stipple_status check_blobs(struct inspection *inspection, const struct blob_table *table,
                                  stipple_error *error)
{
    uint64_t broken = 0;
    int64_t first_broken = 0;
    for (int64_t next = INT64_MIN, count = BLOBS_A_READ; count == BLOBS_A_READ;) {
        struct rows rows = store_select(&inspection->catalogue->store, table->sql,
                                        ARGS(INTEGER(next), INTEGER(BLOBS_A_READ)), error);
        for (count = 0; rows_next(&rows); count++) {
            size_t size;
            const uint8_t *blob = rows_blob(&rows, 1, &size);
            const stipple_status status = blob ? table->try_blob(blob, size) : STIPPLE_DAMAGED;
            next = rows_integer(&rows, 0);
            if (status != STIPPLE_OK && broken++ == 0)
                first_broken = next;
            rows.status = status == STIPPLE_NO_MEMORY ? FAIL_NO_MEMORY(error)
                                                      : work_report(&inspection->catalogue->work, "Checking",
                                                                    ++inspection->blobs, 0, error);
        }
        TRY(rows_finish(&rows));
    }
    if (broken > 0) {
        char fault[192];
        snprintf(fault, sizeof fault, "%llu %s; the first has the image_id %lld", (unsigned long long)broken,
                 table->fault, (long long)first_broken);
        note_fault(inspection, fault, NULL);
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
    for (size_t i = 0; i < COUNT_OF(blob_tables); i++)
        TRY(check_blobs(inspection, &blob_tables[i], error));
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
