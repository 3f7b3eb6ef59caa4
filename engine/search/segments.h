/* The catalogue's inverted file of keypoints (schema/016_find.sql): reading it, keeping it and checking it.
 */
#ifndef STIPPLE_SEARCH_SEGMENTS_H
#define STIPPLE_SEARCH_SEGMENTS_H

#include "db/catalogue.h"
#include "db/statement.h"
#include "search/find/retrieve.h"

/* Use it inside store_begin_read. */
struct collection stored_collection(struct store *store);

/* Makes segments where many images have none, or have changed. It can be stopped or killed at any time. */
stipple_status segments_update(stipple_catalogue *catalogue, stipple_error *error);

/* STIPPLE_DAMAGED if a segment differs from the keypoints that it stands for. Call it inside
 * store_begin_read. */
stipple_status segments_check(struct store *store, stipple_error *error);

/* The rest is shared by the files that do those. */

struct segment {
    int64_t id;
    int64_t first_id;
    int64_t last_id;
    int64_t images;
};

/* A zeroed struct is empty. Release `items` with free. */
struct segment_list {
    struct segment *items;
    size_t count;
    size_t capacity;
};

/* The segments that are finished and of today's version, in the order of their ranges. */
stipple_status segments_list(struct store *store, struct segment_list *list, stipple_error *error);

/* Of a block of postings, counted from 0. The directory comes before the first. */
static inline int64_t segment_block_id(const struct segment *segment, int64_t block)
{
    return (segment->id << 20) + block + 1;
}

enum {
    DIRECTORY_BLOCK = -1
};

/* A segment, as a source for a ballot. */
struct segment_reader {
    struct segment_source source;
    struct store *store;
    struct segment segment;
    struct rows blocks;
    struct directory directory;
    bool is_changed[SEGMENT_IDS];
};

/* Close it even on failure. */
stipple_status segment_reader_open(struct store *store, const struct segment *segment,
                                   struct segment_reader **opened, stipple_error *error);
void segment_reader_close(struct segment_reader *reader);

typedef void keypoints_visitor(void *context, int64_t image_id, const struct keypoints *keypoints);

/* Visits the keypoints of a range of images in rising order, from the table itself. */
stipple_status keypoints_each(struct store *store, int64_t first_id, int64_t last_id,
                              keypoints_visitor *visit, void *context, stipple_error *error);

#define FAIL_SEGMENT(error, store)                                                                           \
    FAIL_WITH(error, STIPPLE_DAMAGED, STIPPLE_REMEDY_REBUILD,                                                \
              "%s: the index of its keypoints is damaged; "                                                  \
              "it is built again once the rows of keypoint_segments are deleted",                            \
              store_path(store))

#endif
