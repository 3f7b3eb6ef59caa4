/* The public searches: from a filter to allowed images, and from nearest images to their files. */
#include "search/search.h"

#include "db/files.h"
#include "db/photos_sql.h"
#include "db/selection.h"

#include <stipple/search.h>

struct searching {
    stipple_catalogue *catalogue;
    const stipple_search *search;
    struct kind kind;
    struct space space;
    struct selection selection;
    struct nearest_result result;
};

/* Inside store_begin_read. Follow it with finish, even on failure. */
static stipple_status find_images(struct searching *searching, size_t k, stipple_error *error)
{
    stipple_catalogue *catalogue = searching->catalogue;
    const stipple_search *search = searching->search;
    TRY(kind_resolve(catalogue, search->kind, &searching->kind, error));
    TRY(selection_make(&catalogue->store, search->filter, &searching->selection, error));
    searching->space = kind_space(&searching->kind);
    const struct nearest_request request = {
        .queries = search->vectors,
        .query_count = search->count,
        .k = k,
        .allowed = searching->selection.is_everything ? NULL : &searching->selection.images,
        .threads = catalogue->work.threads,
    };
    return catalogue_nearest(catalogue, &searching->kind, &request, &searching->result, error);
}

static stipple_status finish(struct searching *searching, stipple_status status, stipple_error *error)
{
    selection_release(&searching->selection);
    free(searching->result.neighbours);
    return store_end(&searching->catalogue->store, status, error);
}

stipple_status stipple_search_images(stipple_catalogue *catalogue, const stipple_search *search,
                                     stipple_neighbour *neighbours, size_t *found, stipple_error *error)
{
    *found = 0;
    TRY(store_begin_read(&catalogue->store, error));
    struct searching searching = {.catalogue = catalogue, .search = search};
    const stipple_status status = find_images(&searching, search->k, error);
    const struct nearest_result *result = &searching.result;
    for (size_t query = 0; query < search->count; query++)
        for (size_t rank = 0; rank < result->count; rank++) {
            const struct neighbour *near = &result->neighbours[query * result->stride + rank];
            neighbours[query * search->k + rank] =
                (stipple_neighbour){near->id, space_distance_of_sum(&searching.space, near->sum)};
        }
    *found = result->count;
    return finish(&searching, status, error);
}

/* One query's way down its ranking. */
struct matching {
    const struct searching *searching;
    stipple_match_visitor *visit;
    void *context;
    size_t query;
    int64_t own_file_id;
    size_t wanted;
    double distance;
};

static stipple_status match_photo(void *context, const stipple_photo *photo, stipple_error *error)
{
    struct matching *matching = context;
    const struct searching *searching = matching->searching;
    if (matching->wanted == 0 || photo->file_id == matching->own_file_id ||
        !selection_has_file(&searching->selection, photo->file_id))
        return STIPPLE_OK;
    matching->wanted--;
    return matching->visit(matching->context, matching->query, photo, matching->distance, error);
}

static stipple_status find_own_file(struct matching *matching, stipple_error *error)
{
    const char *const *paths = matching->searching->search->own_paths;
    struct store *store = &matching->searching->catalogue->store;
    if (!paths || !paths[matching->query])
        return STIPPLE_OK;
    char *text;
    int64_t image_id;
    TRY(store_resolve_path(store, paths[matching->query], &text, error));
    const stipple_status status = store_find_file(store, text, &matching->own_file_id, &image_id, error);
    free(text);
    return status;
}

static stipple_status match_query(struct matching *matching, stipple_error *error)
{
    const struct searching *searching = matching->searching;
    TRY(find_own_file(matching, error));
    const struct nearest_result *result = &searching->result;
    for (size_t rank = 0; rank < result->count && matching->wanted > 0; rank++) {
        const struct neighbour *near = &result->neighbours[matching->query * result->stride + rank];
        matching->distance = space_distance_of_sum(&searching->space, near->sum);
        TRY(store_visit_image(&searching->catalogue->store, near->id, match_photo, matching, error));
    }
    return STIPPLE_OK;
}

stipple_status stipple_search_photos(stipple_catalogue *catalogue, const stipple_search *search,
                                     stipple_match_visitor *visit, void *context, stipple_error *error)
{
    TRY(store_begin_read(&catalogue->store, error));
    struct searching searching = {.catalogue = catalogue, .search = search};
    /* Every image has a file, but one of them may have only the query's own. */
    stipple_status status = find_images(&searching, size_min(search->k, SIZE_MAX - 1) + 1, error);
    for (size_t query = 0; query < search->count && status == STIPPLE_OK; query++) {
        struct matching matching = {
            .searching = &searching, .visit = visit, .context = context, .query = query, .wanted = search->k};
        status = match_query(&matching, error);
    }
    return finish(&searching, status, error);
}

stipple_status stipple_distance(stipple_catalogue *catalogue, const char *kind, const void *a, const void *b,
                                double *distance, stipple_error *error)
{
    struct kind resolved;
    TRY(kind_resolve(catalogue, kind, &resolved, error));
    const struct space space = kind_space(&resolved);
    return space_distance(&space, a, b, distance, error);
}
