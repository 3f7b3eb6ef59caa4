/*
 * Decides whether a person's labels follow a file that holds a new picture. They do if that is an edit of the
 * old one. It waits for the end of a scan, when it is known which photos were only renamed.
 */
#include "index/overwrites_sql.h"

#include "align/same_picture.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "db/images.h"
#include "index/scan.h"

#include <ctype.h>
#include <string.h>

enum {
    BATCH = 256
};

struct decision {
    int64_t id;
    struct overwrite overwrite;
    struct buffer thumbnails[2]; /* empty unless they are to be compared */
};

/* Editors keep an original as a.jpg~, a_original.jpg or Originals/a.jpg. Any other name is a renumbering. */
static bool was_renamed(const struct text_list *paths)
{
    const char *name = path_name(paths->items[0]), *dot = strrchr(name, '.');
    const size_t stem = dot ? (size_t)(dot - name) : strlen(name);
    for (size_t i = 1; i < paths->count; i++) {
        const char *other = path_name(paths->items[i]);
        if (strncmp(other, name, stem) == 0 && !isalnum((unsigned char)other[stem]))
            return false;
    }
    return paths->count > 1;
}

static stipple_status read_decision(struct store *store, struct decision *decision, stipple_error *error)
{
    struct overwrite *overwrite = &decision->overwrite;
    TRY(store_get_overwrite(store, decision->id, overwrite, error));
    if (!overwrite->has_labels || !overwrite->may_be_edit || was_renamed(&overwrite->paths)) {
        overwrite->is_edit = false;
        return STIPPLE_OK;
    }
    for (size_t i = 0; i < 2 && !overwrite->is_edit; i++)
        TRY(store_get_thumbnail(store, overwrite->images[i], &decision->thumbnails[i], error));
    return STIPPLE_OK;
}

static stipple_status compare(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker;
    struct decision *decision = (struct decision *)context + index;
    bool *is_edit = &decision->overwrite.is_edit;
    struct image images[2] = {0};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < 2 && status == STIPPLE_OK; i++)
        status = codec_read_thumbnail(&decision->thumbnails[i], &images[i], error);
    const bool can_compare = images[0].rgb && images[1].rgb;
    if (status == STIPPLE_OK && can_compare)
        status = same_picture(&images[0], &images[1], is_edit, error);
    if (status == STIPPLE_OK && can_compare && !*is_edit)
        status = resembles_edit(&images[0], &images[1], is_edit, error);
    image_release(&images[0]);
    image_release(&images[1]);
    return status;
}

/* A batch ends before a picture that an earlier row of it may give labels to. */
static stipple_status read_batch(struct store *store, const int64_t *ids, size_t most, struct decision *batch,
                                 size_t *count, stipple_error *error)
{
    for (*count = 0; *count < most; ++*count) {
        struct decision *decision = &batch[*count];
        decision->id = ids[*count];
        TRY(read_decision(store, decision, error));
        for (const struct decision *earlier = batch; earlier < decision; earlier++)
            if (earlier->overwrite.may_be_edit &&
                earlier->overwrite.images[1] == decision->overwrite.images[0])
                return STIPPLE_OK;
    }
    return STIPPLE_OK;
}

static stipple_status record_batch(struct scan *scan, const struct decision *batch, size_t count,
                                   stipple_error *error)
{
    for (size_t i = 0; i < count; i++)
        TRY(store_decide_overwrite(scan->store, batch[i].id, batch[i].overwrite.is_edit,
                                   &scan->counts.carried, &scan->counts.unplaced, error));
    return STIPPLE_OK;
}

static stipple_status decide_batch(struct scan *scan, const int64_t *ids, size_t most, struct decision *batch,
                                   size_t *count, stipple_error *error)
{
    struct store *store = scan->store;
    TRY(store_begin_read(store, error));
    TRY(store_end(store, read_batch(store, ids, most, batch, count, error), error));
    TRY(parallel_for(scan->catalogue->work.threads, *count, compare, batch, error));
    TRY(store_begin(store, error));
    return store_end(store, record_batch(scan, batch, *count, error), error);
}

stipple_status scan_settle_overwrites(struct scan *scan, stipple_error *error)
{
    struct id_list ids = {0};
    stipple_status status = store_list_overwrites(scan->store, &ids, error);
    for (size_t done = 0, count = 0; status == STIPPLE_OK && done < ids.count; done += count) {
        struct decision batch[BATCH] = {0};
        status = work_report(&scan->catalogue->work, "Comparing", done, ids.count, error);
        if (status == STIPPLE_OK)
            status =
                decide_batch(scan, ids.items + done, size_min(BATCH, ids.count - done), batch, &count, error);
        for (struct decision *decision = batch; decision < batch + BATCH; decision++) {
            text_list_release(&decision->overwrite.paths);
            buffer_release(&decision->thumbnails[0]);
            buffer_release(&decision->thumbnails[1]);
        }
    }
    id_list_release(&ids);
    return status;
}
