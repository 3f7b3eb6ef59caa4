/*
 * Choosing the keepers. A file is spare only if a file that stays has everything that it has.
 *
 * Files are taken in turn, the likeliest keeper first. Each is compared with the few nearest that stay so
 * far. It becomes the spare of one that holds it; or else stays, and takes the place of any that it holds.
 */
#include "dupes/keepers/keepers.h"

#include "base/memory.h"

#include <string.h>

enum {
    MOST_NEAREST = 8,
    USUAL_NEAREST = 2,
    MOST_CONSIDERED = 1024 /* of those that stay, which bounds the time for each file of a vast group */
};

struct grouping {
    struct compare_cache *cache;
    struct group_file *files;
    size_t count;
    struct group_file **staying;
    size_t staying_count;
};

static bool is_chosen(const struct group_file *file)
{
    return file->keeper_id == file->copy.file_id;
}

static bool must_stay(const struct group_file *file)
{
    return is_chosen(file) || file->is_in_kept_folder || file->is_managed || file->is_linked;
}

/* Time and path come last, and so decide only between files that hold each other. */
static int compare_preference(const void *first, const void *second)
{
    const struct group_file *a = first, *b = second;
    const int orders[] = {
        RISING(a->is_left_out, b->is_left_out),
        RISING(a->presence, b->presence),
        RISING(is_chosen(b), is_chosen(a)),
        RISING(must_stay(b), must_stay(a)),
        RISING(a->is_raw, b->is_raw),
        RISING((uint64_t)b->copy.width * b->copy.height, (uint64_t)a->copy.width * a->copy.height),
        RISING(b->copy.bytes, a->copy.bytes),
        RISING(b->is_beside_raw, a->is_beside_raw),
        RISING(b->labels.count, a->labels.count),
        RISING(a->modified, b->modified),
        RISING(strlen(a->copy.path), strlen(b->copy.path)),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return strcmp(a->copy.path, b->copy.path);
}

static stipple_status stat_files(struct grouping *grouping, stipple_error *error)
{
    struct group_file *files = grouping->files, *end = files + grouping->count;
    struct id_list link_targets = {0};
    stipple_status status = STIPPLE_OK;
    for (struct group_file *file = files; status == STIPPLE_OK && file < end; file++) {
        status = group_file_stat(file, grouping->cache->folders, error);
        if (status == STIPPLE_OK && file->presence == SYMBOLIC_LINK)
            status = id_list_add(&link_targets, (int64_t)file->status.st_ino, error);
    }
    id_list_sort(&link_targets);
    for (struct group_file *file = files; file < end; file++)
        file->is_linked =
            file->presence == REAL_FILE &&
            (file->status.st_nlink > 1 || id_list_has(&link_targets, (int64_t)file->status.st_ino));
    id_list_release(&link_targets);
    qsort(files, grouping->count, sizeof *files, compare_preference);
    while (grouping->count > 0 && files[grouping->count - 1].is_left_out)
        grouping->count--;
    return status;
}

/* A copy on another disk is a backup, unless a person has said which is the archive. */
static bool may_hold(const struct group_file *holder, const struct group_file *file)
{
    return !must_stay(file) && holder->presence == REAL_FILE &&
           !may_be_one_file(&holder->status, &file->status) &&
           (holder->status.st_dev == file->status.st_dev || holder->is_in_kept_folder);
}

static uint64_t distance_between(const struct group_file *a, const struct group_file *b)
{
    if (a->copy.image_id == b->copy.image_id)
        return a->copy.bytes != b->copy.bytes;
    if (!a->preview || !b->preview)
        return UINT32_MAX;
    const bool is_other = inventory_is_other_exposure(&a->inventory, &b->inventory);
    return ((uint64_t)is_other << 32) + 2 + preview_distance(a->preview, b->preview);
}

/* Those that stay and are nearest to the file, or were chosen in its place. */
static stipple_status find_nearest(struct grouping *grouping, struct group_file *file,
                                   struct group_file *nearest[MOST_NEAREST + 1], size_t *count,
                                   stipple_error *error)
{
    uint64_t distances[MOST_NEAREST + 1];
    *count = 0;
    for (size_t i = 0; i < grouping->staying_count; i++) {
        if (i == MOST_CONSIDERED / 2)
            i = size_max(i, grouping->staying_count - MOST_CONSIDERED / 2);
        struct group_file *other = grouping->staying[i];
        if (!may_hold(other, file) && !may_hold(file, other))
            continue;
        TRY(group_file_read(grouping->cache, other, error));
        TRY(group_file_read(grouping->cache, file, error));
        const uint64_t distance = file->keeper_id == other->copy.file_id ? 0 : distance_between(other, file);
        size_t place = *count;
        for (; place > 0 && distances[place - 1] > distance; place--) {
            distances[place] = distances[place - 1];
            nearest[place] = nearest[place - 1];
        }
        distances[place] = distance;
        nearest[place] = other;
        *count = size_min(*count + 1, MOST_NEAREST);
    }
    return STIPPLE_OK;
}

/* Makes the file a spare of `holder` if it can be one. */
static stipple_status try_as_spare(struct grouping *grouping, struct group_file *holder,
                                   struct group_file *file, stipple_error *error)
{
    if (!may_hold(holder, file))
        return STIPPLE_OK;
    bool is_held = false;
    unsigned differences = 0;
    TRY(group_file_compare(grouping->cache, holder, file, &is_held, &differences, error));
    const bool is_given_up = is_chosen(holder) && file->keeper_id == holder->copy.file_id &&
                             holder->presence == REAL_FILE && file->presence == REAL_FILE;
    file->holder = is_held || is_given_up ? holder : NULL;
    file->copy.is_given_up = is_given_up && !is_held;
    if (file->holder || !file->compared_with || holder == grouping->files) {
        file->compared_with = holder;
        file->copy.differences = differences;
    }
    return STIPPLE_OK;
}

static stipple_status place(struct grouping *grouping, struct group_file *file, bool may_displace,
                            stipple_error *error);

/* What a file held is placed afresh, since a spare is only ever the spare of what it was compared with. */
static stipple_status displace(struct grouping *grouping, struct group_file *displaced, stipple_error *error)
{
    size_t kept = 0;
    for (size_t i = 0; i < grouping->staying_count; i++)
        if (grouping->staying[i] != displaced)
            grouping->staying[kept++] = grouping->staying[i];
    grouping->staying_count = kept;
    for (struct group_file *file = grouping->files; file < grouping->files + grouping->count; file++)
        if (file->holder == displaced) {
            file->holder = NULL;
            TRY(place(grouping, file, false, error));
        }
    return STIPPLE_OK;
}

static stipple_status place(struct grouping *grouping, struct group_file *file, bool may_displace,
                            stipple_error *error)
{
    struct group_file *nearest[MOST_NEAREST + 1];
    size_t count = 0;
    if (!must_stay(file))
        TRY(find_nearest(grouping, file, nearest, &count, error));
    /* Pages of a form have like previews, so what looks like a lesser copy gets more tries. */
    for (size_t i = 0; i < count && !file->holder; i++)
        if (i < USUAL_NEAREST || file->copy.bytes < nearest[i]->copy.bytes - nearest[i]->copy.bytes / 8)
            TRY(try_as_spare(grouping, nearest[i], file, error));
    if (file->holder || file->presence != REAL_FILE)
        return STIPPLE_OK;
    grouping->staying[grouping->staying_count++] = file;
    for (size_t i = 0; may_displace && i < size_min(count, USUAL_NEAREST + 1); i++) {
        TRY(try_as_spare(grouping, file, nearest[i], error));
        if (nearest[i]->holder)
            TRY(displace(grouping, nearest[i], error));
    }
    return STIPPLE_OK;
}

static bool is_other_exposure(const struct group_file *a, const struct group_file *b)
{
    return a->copy.image_id != b->copy.image_id && inventory_is_other_exposure(&a->inventory, &b->inventory);
}

/* Numbers the exposures, which thumbnails and whole seconds could not tell apart. Gives their count. */
static size_t number_exposures(const struct grouping *grouping, const struct group_file **firsts)
{
    size_t count = 0;
    for (size_t i = 0; i < grouping->staying_count; i++) {
        struct group_file *file = grouping->staying[i];
        size_t exposure = count > MOST_CONSIDERED ? count - MOST_CONSIDERED : 0;
        while (exposure < count && is_other_exposure(firsts[exposure], file))
            exposure++;
        if (exposure == count || !firsts[exposure]->inventory.taken.is_known)
            firsts[exposure] = file;
        file->exposure = exposure;
        count += exposure == count;
    }
    for (struct group_file *file = grouping->files; file < grouping->files + grouping->count; file++) {
        if (file->holder) {
            file->exposure = file->holder->exposure;
            file->holder->held_count++;
        }
        for (size_t i = 0; file->presence != REAL_FILE && i < size_min(count, MOST_CONSIDERED); i++)
            file->exposure = firsts[i]->copy.image_id == file->copy.image_id ? i : file->exposure;
    }
    return size_max(count, 1);
}

/* Puts each exposure's files together, with the one that holds the most first. */
static int compare_output_order(const void *first, const void *second)
{
    const struct group_file *a = *(struct group_file *const *)first, *b = *(struct group_file *const *)second;
    const int orders[] = {
        RISING(a->exposure, b->exposure),   RISING(a->presence, b->presence),
        RISING(is_chosen(b), is_chosen(a)), RISING(a->holder != NULL, b->holder != NULL),
        RISING(a->is_raw, b->is_raw),       RISING(b->held_count, a->held_count),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return RISING(a, b);
}

static stipple_role role_of(const struct group_file *file, const struct group_file *keeper)
{
    if (file->presence != REAL_FILE)
        return file->presence == SYMBOLIC_LINK ? STIPPLE_LINKED
               : file->presence == NO_FILE     ? STIPPLE_ABSENT
                                               : STIPPLE_CHANGED;
    if (file == keeper)
        return STIPPLE_KEEP;
    if (file->holder && file->holder->presence == REAL_FILE)
        return group_files_have_same_bytes(file, file->holder) ? STIPPLE_SPARE_EXACT : STIPPLE_SPARE_EDITED;
    if (file->is_linked || may_be_one_file(&file->status, &keeper->status))
        return STIPPLE_LINKED;
    if (file->is_in_kept_folder || file->is_managed)
        return STIPPLE_PROTECTED;
    if (file->status.st_dev != keeper->status.st_dev)
        return STIPPLE_BACKUP;
    return file->copy.is_raw_or_mate ? STIPPLE_RAW_OR_MATE : STIPPLE_OTHER_VERSION;
}

static const char *why_kept(const struct group_file *keeper, const stipple_group *group)
{
    if (keeper->presence != REAL_FILE)
        return NULL;
    if (must_stay(keeper))
        return is_chosen(keeper)           ? "you chose it"
               : keeper->is_in_kept_folder ? "it is in a folder that is kept"
               : keeper->is_managed        ? "it is in another program's library"
                                           : "links lead to it";
    if (group->spare_bytes > group->exact_bytes)
        return "it holds all that its spares do, and more";
    if (!group->is_exact)
        return keeper->held_count > 0 ? "its spares have the same bytes, and no version holds it"
                                      : "it is only the largest, and may not be the original";
    return keeper->held_count > 0
               ? "its spares have the same bytes, and it comes first by labels, age and name"
               : "it is only the first, and none of these is spare";
}

/* A file and its links are one file, and a RAW and its JPEG are one photo. */
static bool is_worth_showing(struct group_file *const *files, size_t count)
{
    if (count == 2 && files[0]->is_raw != files[1]->is_raw && files[0]->is_beside_raw &&
        files[1]->is_beside_raw)
        return false;
    for (size_t i = 1; i < count; i++)
        if (files[i]->presence == NO_FILE || !may_be_one_file(&files[0]->status, &files[i]->status))
            return true;
    return false;
}

/* A second copy of a picture that cannot be spare is not worth reading. */
static stipple_status compare_with_keeper(struct compare_cache *cache, struct group_file *keeper,
                                          struct group_file *file, stipple_error *error)
{
    if (file->holder || file->compared_with == keeper || file == keeper)
        return STIPPLE_OK;
    bool is_held;
    file->copy.differences = 0;
    if (file->presence != REAL_FILE || (file->copy.image_id == keeper->copy.image_id && !file->is_read))
        return STIPPLE_OK;
    return group_file_compare(cache, keeper, file, &is_held, &file->copy.differences, error);
}

static stipple_status make_group(struct compare_cache *cache, struct group_file **files, size_t count,
                                 stipple_dupes *found, stipple_error *error)
{
    for (size_t i = 0; i < count; i++) {
        TRY(compare_with_keeper(cache, files[0], files[i], error));
        files[i]->copy.twin = i;
    }
    stipple_copy *copies = array_new(count, sizeof *copies);
    if (!copies)
        return FAIL_NO_MEMORY(error);
    stipple_group *group = &found->groups[found->count++];
    *group = (stipple_group){.copies = copies, .count = count, .is_exact = true};
    for (size_t i = 0; i < count; i++) {
        stipple_copy *copy = &copies[i];
        *copy = files[i]->copy;
        files[i]->copy.path = NULL;
        copy->role = role_of(files[i], files[0]);
        const bool is_spare = copy->role == STIPPLE_SPARE_EXACT || copy->role == STIPPLE_SPARE_EDITED;
        copy->twin = is_spare ? files[i]->holder->copy.twin : 0;
        copy->is_given_up = copy->is_given_up && is_spare;
        copy->differences = i > 0 ? copy->differences : 0;
        group->is_exact = group->is_exact && copy->image_id == copies[0].image_id;
        group->exact_bytes += copy->role == STIPPLE_SPARE_EXACT ? copy->bytes : 0;
        group->spare_bytes += is_spare ? copy->bytes : 0;
    }
    group->why = why_kept(files[0], group);
    return STIPPLE_OK;
}

static stipple_status make_groups(struct grouping *grouping, struct group_file **order, stipple_dupes *found,
                                  stipple_error *error)
{
    struct compare_cache *cache = grouping->cache;
    TRY(stat_files(grouping, error));
    cache->needs_pixels = false;
    for (size_t i = 0; i < grouping->count && grouping->files[i].presence == REAL_FILE; i++)
        cache->needs_pixels |= grouping->files[i].copy.image_id != grouping->files[0].copy.image_id;
    for (struct group_file *file = grouping->files; file < grouping->files + grouping->count; file++) {
        if (file->presence == REAL_FILE && cache->needs_pixels)
            TRY(group_file_read(cache, file, error));
        if (file->presence == REAL_FILE)
            TRY(place(grouping, file, true, error));
    }

    found->groups =
        array_new(number_exposures(grouping, (const struct group_file **)order), sizeof *found->groups);
    if (!found->groups)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < grouping->count; i++)
        order[i] = &grouping->files[i];
    qsort(order, grouping->count, sizeof(struct group_file *), compare_output_order);
    for (size_t first = 0, end = 0; first < grouping->count; first = end) {
        while (end < grouping->count && order[end]->exposure == order[first]->exposure)
            end++;
        if (is_worth_showing(order + first, end - first))
            TRY(make_group(cache, order + first, end - first, found, error));
    }
    return STIPPLE_OK;
}

stipple_status cluster_make_groups(struct cluster *cluster, struct compare_cache *cache, stipple_error *error)
{
    if (cluster->count < 2)
        return STIPPLE_OK;
    struct group_file **lists = array_new(2 * cluster->count, sizeof(struct group_file *));
    struct grouping grouping = {cache, cluster->files, cluster->count, lists, 0};
    const stipple_status status = lists
                                      ? make_groups(&grouping, lists + cluster->count, &cluster->found, error)
                                      : FAIL_NO_MEMORY(error);
    compare_cache_clear(cache);
    free(lists);
    return status;
}

void cluster_release(struct cluster *cluster)
{
    for (size_t i = 0; i < cluster->count; i++)
        group_file_release(&cluster->files[i]);
    free(cluster->files);
    stipple_dupes_release(&cluster->found);
    *cluster = (struct cluster){0};
}
