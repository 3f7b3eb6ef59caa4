/* The public side of `find`: from a file or its bytes to a query, and from ranked images to their photos. */
#include "codec/crop.h"
#include "codec/picture.h"
#include "db/files.h"
#include "db/images.h"
#include "search/search.h"
#include "search/segments.h"

#include <stipple/find.h>

struct finder {
    stipple_catalogue *catalogue;
    stipple_find_options options;
    stipple_finding_visitor *visit;
    void *context;
    struct query query;
    struct selection selection;
    int64_t own_file_id;
    size_t wanted;
    const struct retrieved *current;
};

static stipple_status decode_bytes(const void *context, uint32_t short_side, struct picture *picture,
                                   stipple_error *error)
{
    const struct buffer *file = context;
    return codec_decode(file->bytes, file->size, short_side, picture, error);
}

static stipple_status read_query(void *context, const struct buffer *file, const char *format,
                                 stipple_error *error)
{
    (void)format;
    struct finder *finder = context;
    struct picture picture;
    struct box box;
    if (finder->options.crop.width == 0)
        TRY(decode_bytes(file, QUERY_SHORT_SIDE, &picture, error));
    else
        TRY(crop_decode(&(struct crop_source){.decode = decode_bytes, .context = file}, &finder->options.crop,
                        DETAIL_TO_STORE, &picture, &box, error));
    const stipple_status status = query_from_image(&finder->query, picture_detail(&picture), error);
    picture_release(&picture);
    return status;
}

static stipple_status recall_query(void *context, const stipple_photo *photo, stipple_error *error)
{
    struct finder *finder = context;
    if (photo->file_id != finder->own_file_id || !photo->width || !photo->height)
        return STIPPLE_OK;
    struct box box;
    TRY(crop_find(&finder->options.crop, photo->width, photo->height, &box, error));
    const struct collection collection = stored_collection(&finder->catalogue->store);
    struct keypoints stored;
    TRY(collection.read_keypoints(collection.context, photo->image_id, &stored, error));
    const float width = (float)photo->width, height = (float)photo->height;
    if (stored.width > 0)
        query_from_stored(&finder->query, &stored,
                          &(struct rectangle){(float)box.left / width, (float)box.top / height,
                                              (float)box.right / width, (float)box.bottom / height});
    return STIPPLE_OK;
}

static stipple_status require_detail(const struct finder *finder, stipple_error *error)
{
    return query_has_detail(&finder->query)
               ? STIPPLE_OK
               : FAIL_WITH(error, STIPPLE_INVALID, STIPPLE_REMEDY_SEARCH_WHOLE,
                           "the %s has too little detail to be found in other photos",
                           finder->options.crop.width != 0 ? "crop" : "image");
}

stipple_status stipple_find_count_unready(stipple_catalogue *catalogue, uint64_t *count, stipple_error *error)
{
    int64_t unready = 0;
    const stipple_status status = store_integer(
        &catalogue->store, "SELECT count(*) FROM (" SQL_UNMEASURED ")", NO_ARGS, &unready, error);
    *count = (uint64_t)unready;
    return status;
}

/* Finding nothing in a catalogue that has no points yet would say that the thing is not there. */
static stipple_status require_keypoints(stipple_catalogue *catalogue, stipple_error *error)
{
    struct store *store = &catalogue->store;
    bool is_older = false;
    int64_t has_any = 0;
    uint64_t unready = 0;
    TRY(migrate_is_older(store, &is_older, error));
    if (!is_older)
        TRY(store_integer(store, "SELECT 1 FROM keypoints WHERE version = ?",
                          ARGS(INTEGER(KEYPOINTS_VERSION)), &has_any, error));
    if (!is_older && !has_any)
        TRY(stipple_find_count_unready(catalogue, &unready, error));
    if (is_older || unready > 0)
        return FAIL_WITH(error, STIPPLE_NOT_FOUND, STIPPLE_REMEDY_INDEX,
                         "%s: its photos have no keypoints until the next scan", store_path(store));
    return STIPPLE_OK;
}

static stipple_status match_photo(void *context, const stipple_photo *photo, stipple_error *error)
{
    struct finder *finder = context;
    if (finder->wanted == 0 || photo->file_id == finder->own_file_id ||
        !selection_has_file(&finder->selection, photo->file_id))
        return STIPPLE_OK;
    finder->wanted--;
    stipple_finding finding = {.score = finder->current->score, .is_verified = finder->current->is_verified};
    for (size_t i = 0; i < 4; i++) {
        const struct point share = finder->current->outline.corners[i];
        finding.corners[i] = (stipple_point){share.x * (float)photo->width, share.y * (float)photo->height};
    }
    return finder->visit(finder->context, photo, &finding, error);
}

static stipple_status match_image(struct finder *finder, const struct retrieved *image, stipple_error *error)
{
    finder->current = image;
    return store_visit_image(&finder->catalogue->store, image->image_id, match_photo, finder, error);
}

/* Makes up the number that was asked for with photos that got no votes. */
static stipple_status match_the_rest(struct finder *finder, const struct ranking *ranking,
                                     stipple_error *error)
{
    struct id_list ranked = {0};
    stipple_status status = selection_list_everything(&finder->catalogue->store, &finder->selection, error);
    for (size_t i = 0; i < ranking->count && status == STIPPLE_OK; i++)
        status = id_list_add(&ranked, ranking->items[i].image_id, error);
    id_list_sort(&ranked);
    const struct id_list *images = &finder->selection.images;
    for (size_t i = 0; i < images->count && finder->wanted > 0 && status == STIPPLE_OK; i++)
        if (!id_list_has(&ranked, images->items[i]))
            status = match_image(finder, &(struct retrieved){.image_id = images->items[i]}, error);
    id_list_release(&ranked);
    return status;
}

/* Each step reads for itself, so that writers get their turn. An image that goes meanwhile has no photo to
 * give. */
static stipple_status rank_images(struct finder *finder, struct ranking *ranking, stipple_error *error)
{
    struct store *store = &finder->catalogue->store;
    TRY(require_keypoints(finder->catalogue, error));
    TRY(selection_make(store, finder->options.filter, &finder->selection, error));
    struct collection collection = stored_collection(store);
    collection.allowed = finder->selection.is_everything ? NULL : &finder->selection.images;
    return retrieve(&collection, &finder->query, ranking, error);
}

static stipple_status match_ranked(struct finder *finder, const struct ranking *ranking, stipple_error *error)
{
    const size_t k = finder->options.k;
    finder->wanted = k ? k : SIZE_MAX;
    for (size_t i = 0; i < ranking->count && finder->wanted > 0 && (k || ranking->items[i].is_verified); i++)
        TRY(match_image(finder, &ranking->items[i], error));
    return k && finder->wanted > 0 ? match_the_rest(finder, ranking, error) : STIPPLE_OK;
}

static struct finder finder_for(stipple_catalogue *catalogue, const stipple_find_options *options,
                                stipple_finding_visitor *visit, void *context)
{
    struct finder finder = {.catalogue = catalogue, .visit = visit, .context = context};
    if (options)
        finder.options = *options;
    return finder;
}

/* Searches if `status` says that the query is ready, and releases the finder. */
static stipple_status finish(struct finder *finder, stipple_status status, stipple_error *error)
{
    struct store *store = &finder->catalogue->store;
    struct ranking ranking = {0};
    if (status == STIPPLE_OK)
        status = rank_images(finder, &ranking, error);
    if (status == STIPPLE_OK && (status = store_begin_read(store, error)) == STIPPLE_OK)
        status = store_end(store, match_ranked(finder, &ranking, error), error);
    free(ranking.items);
    selection_release(&finder->selection);
    query_release(&finder->query);
    return status;
}

stipple_status stipple_find(stipple_catalogue *catalogue, const void *bytes, size_t size,
                            const stipple_find_options *options, stipple_finding_visitor *visit,
                            void *context, stipple_error *error)
{
    struct finder finder = finder_for(catalogue, options, visit, context);
    const stipple_status status =
        read_query(&finder, &(struct buffer){.bytes = (uint8_t *)bytes, .size = size}, NULL, error);
    return finish(&finder, status == STIPPLE_OK ? require_detail(&finder, error) : status, error);
}

static stipple_status read_query_file(struct finder *finder, const char *path, int64_t own_image_id,
                                      stipple_error *error)
{
    const stipple_status status = picture_use_file(path, read_query, finder, error);
    if (status == STIPPLE_NOT_FOUND && own_image_id != 0)
        TRY(store_visit_image(&finder->catalogue->store, own_image_id, recall_query, finder, error));
    if (status != STIPPLE_OK && (status != STIPPLE_NOT_FOUND || finder->query.view_count == 0))
        return status;
    return require_detail(finder, error);
}

stipple_status stipple_find_file(stipple_catalogue *catalogue, const char *path,
                                 const stipple_find_options *options, stipple_finding_visitor *visit,
                                 void *context, bool *is_query_at_fault, stipple_error *error)
{
    struct finder finder = finder_for(catalogue, options, visit, context);
    int64_t own_image_id;
    if (is_query_at_fault)
        *is_query_at_fault = false;
    TRY(find_query_file(&catalogue->store, path, &finder.own_file_id, &own_image_id, error));
    const stipple_status status = read_query_file(&finder, path, own_image_id, error);
    if (status != STIPPLE_OK)
        error_name(error, path);
    if (is_query_at_fault)
        *is_query_at_fault = status != STIPPLE_OK;
    return finish(&finder, status, error);
}
