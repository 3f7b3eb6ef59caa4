/* Counts what a catalogue holds. */
#include <stipple/upkeep.h>

#include "db/catalogue.h"
#include "db/images.h"
#include "db/statement.h"
#include "kernels/kernels.h"
#include "labels/labels.h"

static stipple_status summarise(struct store *store, stipple_summary *summary, stipple_error *error)
{
    const struct {
        uint64_t *count;
        const char *sql;
    } counts[] = {
        {&summary->photos, "SELECT count(*) FROM files"},
        {&summary->images, "SELECT count(*) FROM images"},
        /* The first test looks redundant, but lets SQLite use the partial index absent_files. */
        {&summary->offline,
         "SELECT count(*) FROM files WHERE state <> 'present' AND origin = 'file' AND state = 'offline'"},
        {&summary->missing,
         "SELECT count(*) FROM files WHERE state <> 'present' AND origin = 'file' AND state = 'missing'"},
        {&summary->labels, "SELECT count(DISTINCT label) FROM photo_labels"},
        {&summary->labelled, "SELECT count(DISTINCT file_id) FROM photo_labels"},
        {&summary->problems, "SELECT count(*) FROM problems"},
        {&summary->without_keypoints, "SELECT count(*) FROM (" SQL_UNMEASURED ")"},
        {&summary->provisional_keypoints,
         "SELECT count(*) FROM keypoints INDEXED BY provisional_keypoints WHERE source = 'thumbnail'"
         " AND version = " SQL_NUMBER(KEYPOINTS_VERSION)},
    };
    int64_t count = 0, page_size = 0;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        TRY(store_integer(store, counts[i].sql, NO_ARGS, &count, error));
        *counts[i].count = (uint64_t)count;
    }
    TRY(store_integer(store, "PRAGMA page_count", NO_ARGS, &count, error));
    TRY(store_integer(store, "PRAGMA page_size", NO_ARGS, &page_size, error));
    summary->bytes = (uint64_t)(count * page_size);
    return labels_count_unplaced(store, &summary->unplaced, error);
}

#define UNDER_THE_ROOT SQL_WITHIN("path", "root.path")

stipple_status stipple_summarise(stipple_catalogue *catalogue, stipple_summary *summary, stipple_error *error)
{
    TRY(store_begin_read(&catalogue->store, error));
    return store_end(&catalogue->store, summarise(&catalogue->store, summary, error), error);
}

stipple_status stipple_tally(stipple_catalogue *catalogue, stipple_topic topic, stipple_tally_visitor *visit,
                             void *context, stipple_error *error)
{
    static const char *const queries[] = {
        [STIPPLE_ROOTS] = "SELECT path, '', (SELECT count(*) FROM files WHERE " UNDER_THE_ROOT ")"
                          " FROM roots AS root WHERE is_named >= 0"
                          " AND EXISTS (SELECT 1 FROM folders WHERE " UNDER_THE_ROOT ") ORDER BY path",
        [STIPPLE_FOLDERS] =
            "SELECT folders.path, '', count(*) FROM folders JOIN files ON folder_id = folders.id"
            " WHERE folders.path <> '' GROUP BY 1 ORDER BY 1",
        [STIPPLE_KINDS] =
            "SELECT kind, length || ' ' || type, (SELECT count(*) FROM vectors WHERE kind_id = id)"
            " FROM descriptor_kinds ORDER BY id",
        [STIPPLE_PROBLEM_CAUSES] = "SELECT coalesce(format, 'other'), reason, count(*) FROM problems"
                                   " GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2",
        [STIPPLE_PROBLEMS] = "SELECT path, reason, 1 FROM problems ORDER BY path",
    };
    if ((size_t)topic >= COUNT_OF(queries))
        return FAIL(error, STIPPLE_INVALID, "there is no topic %d", (int)topic);
    struct rows rows = store_select(&catalogue->store, queries[topic], NO_ARGS, error);
    while (rows_next(&rows))
        rows.status =
            visit(context, rows_text(&rows, 0), rows_text(&rows, 1), (uint64_t)rows_integer(&rows, 2), error);
    return rows_finish(&rows);
}

const char *stipple_cpu_level(void)
{
    return kernels_get()->level;
}
