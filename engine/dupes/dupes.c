/*
 * Finding the groups of copies: clusters the images, reads each cluster's files from the catalogue, and has
 * keepers/ decide which of them stay. Also stores the groups, and checks a spare again before it is removed.
 */
#include "base/file.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "codec/budget.h"
#include "db/statement.h"
#include "dupes/keepers/keepers.h"
#include "dupes/near_duplicates.h"

#include <stipple/dupes.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    CLUSTERS_A_BATCH = 256
};

const char *stipple_role_name(stipple_role role)
{
    static const char *const names[] = {"keep",    "exact",  "edited",  "linked", "raw",
                                        "changed", "absent", "version", "backup", "protected"};
    return (size_t)role < COUNT_OF(names) ? names[role] : "unknown";
}

const char *stipple_difference_name(stipple_difference difference)
{
    static const char *const names[] = {
        "smaller",       "larger",     "enlarged",     "recompressed",  "cropped",       "wider",
        "bordered",      "turned",     "mirrored",     "other tones",   "other colours", "sharper or softer",
        "other content", "more depth", "more media",   "more metadata", "companions",    "more labels",
        "less metadata", "less media", "not compared",
    };
    _Static_assert(1 << (COUNT_OF(names) - 1) == STIPPLE_LAST_DIFFERENCE, "each difference has a name");
    return difference && difference <= STIPPLE_LAST_DIFFERENCE ? names[__builtin_ctz(difference)] : "unknown";
}

const char *stipple_differences_text(unsigned differences, char text[STIPPLE_DIFFERENCES_SIZE])
{
    text[0] = '\0';
    for (unsigned one = 1; one <= STIPPLE_LAST_DIFFERENCE; one *= 2) {
        const size_t used = strlen(text);
        if (differences & one)
            snprintf(text + used, STIPPLE_DIFFERENCES_SIZE - used, "%s%s", used ? ", " : "",
                     stipple_difference_name((stipple_difference)one));
    }
    return text;
}

/* Adds the root of each cluster of near-duplicates, and each other image that has several files. */
static stipple_status add_cluster_roots(struct store *store, const struct selection *selection,
                                        struct cluster_list *list, stipple_error *error)
{
    struct id_list roots = {0}, others = {0};
    stipple_status status =
        store_ids(store, "SELECT image_id FROM files GROUP BY 1 HAVING count(*) > 1 ORDER BY 1", NO_ARGS,
                  &roots, error);
    for (size_t i = 0; i < list->count && status == STIPPLE_OK; i++) {
        status = id_list_add(&roots, list->items[i].root_id, error);
        if (status == STIPPLE_OK)
            status = id_list_add(&others, list->items[i].image_id, error);
    }
    id_list_sort(&roots);
    id_list_sort(&others);
    for (size_t i = 0; i < roots.count && status == STIPPLE_OK; i++)
        if (selection_has_image(selection, roots.items[i]) && !id_list_has(&others, roots.items[i]))
            status = cluster_list_add(list, roots.items[i], roots.items[i], error);
    id_list_release(&roots);
    id_list_release(&others);
    return status;
}

static int compare_roots(const void *first, const void *second)
{
    const struct clustered_image *a = first, *b = second;
    return a->root_id != b->root_id ? RISING(a->root_id, b->root_id) : RISING(a->image_id, b->image_id);
}

static int compare_groups(const void *first, const void *second)
{
    const stipple_group *a = first, *b = second;
    return a->spare_bytes != b->spare_bytes ? RISING(b->spare_bytes, a->spare_bytes)
                                            : strcmp(a->copies[0].path, b->copies[0].path);
}

struct dupes_search {
    stipple_catalogue *catalogue;
    struct selection selection;
    struct selection kept;
    struct cluster_list images;
    struct folder_cache folders;
    struct compare_cache *caches; /* one for each thread */
    struct cluster batch[CLUSTERS_A_BATCH];
    size_t batch_count;
    size_t done; /* of the images */
    size_t group_capacity;
};

/* A path up to and with its last dot. */
#define STEM "rtrim(f.path, replace(f.path, '.', ''))"

static const char files_of_image[] =
    "SELECT f.id, f.path, width, height, bytes, modified, keeper_id, format IS 'raw',"
    " instr(substr(f.path, length(" STEM ") + 1), '/') = 0 AND EXISTS ("
    "  SELECT 1 FROM files AS other CROSS JOIN images AS raw ON raw.id = other.image_id"
    "  WHERE other.path > " STEM " AND other.path < " STEM " || '~' AND raw.format = 'raw'),"
    " file_id NOT NULL AND keeper_id IS NULL, hash"
    " FROM files AS f JOIN images AS i ON i.id = image_id LEFT JOIN copy_choices ON file_id = f.id"
    " WHERE image_id = ? AND " SQL_IS_ON_A_DISK;

/* Adds a row of files_of_image to the last cluster of the batch. */
static stipple_status add_file(struct dupes_search *search, int64_t image_id, const struct rows *row,
                               stipple_error *error)
{
    struct cluster *cluster = &search->batch[search->batch_count - 1];
    const char *path = rows_text(row, 1);
    if (!path) /* only in a damaged catalogue */
        return STIPPLE_OK;
    if (!array_reserve(&cluster->files, &cluster->capacity, cluster->count + 1, sizeof(struct group_file)))
        return FAIL_NO_MEMORY(error);
    const int64_t file_id = rows_integer(row, 0);
    const bool is_raw = rows_integer(row, 7), is_beside_raw = rows_integer(row, 8),
               is_taken_out = rows_integer(row, 9);
    struct group_file *file = &cluster->files[cluster->count++];
    *file = (struct group_file){
        .copy = {.image_id = image_id,
                 .file_id = file_id,
                 .path = strdup(path),
                 .width = (uint32_t)rows_integer(row, 2),
                 .height = (uint32_t)rows_integer(row, 3),
                 .bytes = (uint64_t)rows_integer(row, 4),
                 .is_raw_or_mate = is_raw || is_beside_raw},
        .modified = rows_integer(row, 5),
        .keeper_id = rows_integer(row, 6),
        .is_raw = is_raw,
        .is_beside_raw = is_beside_raw,
        .is_left_out = is_taken_out || !selection_has_file(&search->selection, file_id),
        .is_in_kept_folder = selection_has_file(&search->kept, file_id),
    };
    size_t hash_size;
    const void *hash = rows_blob(row, 10, &hash_size);
    if (hash_size == sizeof file->hash)
        memcpy(file->hash, hash, hash_size);
    if (!file->copy.path)
        return FAIL_NO_MEMORY(error);
    return store_texts(row->store, "SELECT DISTINCT label FROM photo_labels WHERE file_id = ? ORDER BY 1",
                       ARGS(INTEGER(file_id)), &file->labels, error);
}

/* Reads the files of the next clusters, from `*next` on. */
static stipple_status gather(struct dupes_search *search, size_t *next, stipple_error *error)
{
    const struct clustered_image *images = search->images.items;
    for (const size_t first = *next; *next < search->images.count; ++*next) {
        const bool starts_cluster = *next == first || images[*next].root_id != images[*next - 1].root_id;
        if (starts_cluster && search->batch_count == CLUSTERS_A_BATCH)
            break;
        search->batch_count += starts_cluster;
        const int64_t image_id = images[*next].image_id;
        struct rows rows =
            store_select(&search->catalogue->store, files_of_image, ARGS(INTEGER(image_id)), error);
        while (rows_next(&rows))
            rows.status = add_file(search, image_id, &rows, error);
        TRY(rows_finish(&rows));
    }
    return STIPPLE_OK;
}

static stipple_status group_one(void *context, size_t index, unsigned worker, stipple_error *error)
{
    struct dupes_search *search = context;
    search->caches[worker].folders = &search->folders;
    if (worker == 0)
        TRY(work_report(&search->catalogue->work, "comparing files", search->done + index,
                        search->images.count, error));
    return cluster_make_groups(&search->batch[index], &search->caches[worker], error);
}

static stipple_status group_batch(struct dupes_search *search, stipple_dupes *dupes, stipple_error *error)
{
    struct store *store = &search->catalogue->store;
    size_t next = search->done;
    TRY(store_begin_read(store, error));
    TRY(store_end(store, gather(search, &next, error), error));
    uint64_t most = 0;
    for (size_t i = 0; i < search->batch_count; i++) {
        const uint64_t bytes = compare_cache_bytes(search->batch[i].files, search->batch[i].count);
        most = bytes > most ? bytes : most;
    }
    const unsigned threads = budget_threads(parallel_threads(search->catalogue->work.threads), most);
    TRY(parallel_for(threads, search->batch_count, group_one, search, error));
    search->done = next;
    for (size_t i = 0; i < search->batch_count; i++)
        for (stipple_dupes *found = &search->batch[i].found; found->count > 0;) {
            if (!array_reserve(&dupes->groups, &search->group_capacity, dupes->count + 1,
                               sizeof *dupes->groups))
                return FAIL_NO_MEMORY(error);
            dupes->groups[dupes->count++] = found->groups[--found->count];
        }
    return STIPPLE_OK;
}

static stipple_status add_ids(struct id_list *list, const struct id_list *more, stipple_error *error)
{
    for (size_t i = 0; i < more->count; i++)
        TRY(id_list_add(list, more->items[i], error));
    id_list_sort(list);
    return STIPPLE_OK;
}

static stipple_status select_photos(struct dupes_search *search, const stipple_dupes_options *options,
                                    stipple_error *error)
{
    struct store *store = &search->catalogue->store;
    TRY(selection_make(store, options->filter, &search->selection, error));
    if (options->kept_folder_count == 0)
        return STIPPLE_OK;
    /* A file that is indexed from here on is left out, since it may be in a kept folder. */
    TRY(selection_list_everything(store, &search->selection, error));
    const stipple_filter kept = {.paths = options->kept_folders, .path_count = options->kept_folder_count};
    TRY(selection_make(store, &kept, &search->kept, error));
    TRY(add_ids(&search->selection.files, &search->kept.files, error));
    return add_ids(&search->selection.images, &search->kept.images, error);
}

static void keep_cluster_of(struct cluster_list *images, int64_t image_id)
{
    int64_t root_id = 0;
    for (size_t i = 0; i < images->count; i++)
        root_id = images->items[i].image_id == image_id ? images->items[i].root_id : root_id;
    size_t kept = 0;
    for (size_t i = 0; i < images->count; i++)
        if (images->items[i].root_id == root_id)
            images->items[kept++] = images->items[i];
    images->count = kept;
}

static stipple_status find(struct dupes_search *search, const stipple_dupes_options *options,
                           stipple_dupes *dupes, stipple_error *error)
{
    struct cluster_list *images = &search->images;
    TRY(select_photos(search, options, error));
    if (!options->exact_only)
        TRY(near_duplicates_find(search->catalogue, &search->selection, images, error));
    TRY(add_cluster_roots(&search->catalogue->store, &search->selection, images, error));
    if (options->image_id != 0)
        keep_cluster_of(images, options->image_id);
    if (images->count > 1)
        qsort(images->items, images->count, sizeof *images->items, compare_roots);
    while (search->done < images->count) {
        const stipple_status status = group_batch(search, dupes, error);
        while (search->batch_count > 0)
            cluster_release(&search->batch[--search->batch_count]);
        TRY(status);
    }
    if (dupes->count > 1)
        qsort(dupes->groups, dupes->count, sizeof *dupes->groups, compare_groups);
    return STIPPLE_OK;
}

stipple_status stipple_dupes_find(stipple_catalogue *catalogue, const stipple_dupes_options *options,
                                  stipple_dupes *dupes, stipple_error *error)
{
    *dupes = (stipple_dupes){0};
    struct dupes_search search = {
        .catalogue = catalogue,
        .folders = {.mutex = PTHREAD_MUTEX_INITIALIZER},
        .caches = array_zeroed(parallel_threads(catalogue->work.threads), sizeof(struct compare_cache)),
    };
    const stipple_status status =
        search.caches ? find(&search, options ? options : &(stipple_dupes_options){0}, dupes, error)
                      : FAIL_NO_MEMORY(error);
    free(search.caches);
    free(search.images.items);
    folder_cache_release(&search.folders);
    selection_release(&search.selection);
    selection_release(&search.kept);
    return status;
}

void stipple_dupes_release(stipple_dupes *dupes)
{
    for (size_t i = 0; i < dupes->count; i++) {
        for (size_t k = 0; k < dupes->groups[i].count; k++)
            free(dupes->groups[i].copies[k].path);
        free(dupes->groups[i].copies);
    }
    free(dupes->groups);
    *dupes = (stipple_dupes){0};
}

static stipple_status replace_groups(struct store *store, const stipple_dupes *dupes, stipple_error *error)
{
    TRY(store_run(store, "DELETE FROM grouped_files", NO_ARGS, error));
    for (const stipple_group *group = dupes->groups; group < dupes->groups + dupes->count; group++)
        for (const stipple_copy *copy = group->copies; copy < group->copies + group->count; copy++) {
            char text[STIPPLE_DIFFERENCES_SIZE];
            const bool is_spare = copy->role == STIPPLE_SPARE_EXACT || copy->role == STIPPLE_SPARE_EDITED;
            TRY(store_run(
                store,
                "INSERT INTO grouped_files SELECT id, ?3, ?4, ?5, ?6 FROM files"
                " WHERE (id, image_id) = (?1, ?2)",
                ARGS(INTEGER(copy->file_id), INTEGER(copy->image_id), INTEGER(group - dupes->groups + 1),
                     TEXT(stipple_role_name(copy->role)),
                     is_spare ? INTEGER(group->copies[copy->twin].file_id) : NULL_VALUE,
                     TEXT(copy->role == STIPPLE_KEEP ? group->why
                                                     : stipple_differences_text(copy->differences, text))),
                error));
        }
    return STIPPLE_OK;
}

stipple_status stipple_dupes_store(stipple_catalogue *catalogue, const stipple_dupes *dupes,
                                   stipple_error *error)
{
    bool is_writable = false;
    TRY(store_is_writable(&catalogue->store, &is_writable, error));
    if (!is_writable)
        return STIPPLE_OK;
    TRY(store_begin(&catalogue->store, error));
    return store_end(&catalogue->store, replace_groups(&catalogue->store, dupes, error), error);
}

/* The spare comes first. Hashes are not cryptographic, so exact copies are compared byte by byte. */
static stipple_status confirm(const stipple_copy *pair[2], char *paths[2], stipple_error *error)
{
    struct stat status[2];
    for (size_t i = 0; i < 2; i++) {
        if (lstat(paths[i], &status[i]) != 0)
            return FAIL(error, STIPPLE_IO, "%s: %s", pair[i]->path, strerror(errno));
        if (stamp_of(&status[i]) != pair[i]->stamp)
            return FAIL(error, STIPPLE_INVALID, "%s has changed since it was compared", pair[i]->path);
    }
    bool are_same = true;
    if (pair[0]->role == STIPPLE_SPARE_EXACT)
        TRY(file_compare(paths[0], paths[1], &are_same, error));
    return are_same ? STIPPLE_OK
                    : FAIL(error, STIPPLE_INVALID, "its bytes differ from those of %s", pair[1]->path);
}

stipple_status stipple_dupes_confirm(stipple_catalogue *catalogue, const stipple_group *group, size_t index,
                                     bool edited_too, stipple_error *error)
{
    (void)catalogue;
    if (index >= group->count)
        return FAIL(error, STIPPLE_INVALID, "the group has no copy %zu", index);
    const stipple_copy *spare = &group->copies[index], *pair[] = {spare, &group->copies[spare->twin]};
    if (spare->role != STIPPLE_SPARE_EXACT && !(edited_too && spare->role == STIPPLE_SPARE_EDITED))
        return FAIL(error, STIPPLE_INVALID, "it is not spare");
    char *paths[] = {stipple_path_bytes(pair[0]->path), stipple_path_bytes(pair[1]->path)};
    const stipple_status status = paths[0] && paths[1] ? confirm(pair, paths, error) : FAIL_NO_MEMORY(error);
    free(paths[0]);
    free(paths[1]);
    return status;
}
