#include "catalogue/dupes/group.h"

#include "base/file.h"
#include "base/memory.h"
#include "store/dupes.h"

#include <string.h>

enum presence {
    REAL_FILE,
    SYMBOLIC_LINK,
    CHANGED_FILE,
    NO_FILE
};

struct member {
    stipple_copy copy;
    struct copy_row row;
    enum presence presence;
    bool is_linked;
    struct stat status; /* of what the path leads to */
};

struct gathering {
    const struct selection *selection;
    int64_t image_id;
    struct member *members;
    size_t count;
    size_t capacity;
    struct id_list link_targets; /* inodes */
};

static enum presence look_on_disk(const char *path, const struct copy_row *row, struct stat *status)
{
    if (lstat(path, status) != 0)
        return NO_FILE;
    if (S_ISLNK(status->st_mode))
        return stat(path, status) == 0 ? SYMBOLIC_LINK : NO_FILE;
    const bool is_as_indexed = S_ISREG(status->st_mode) && (uint64_t)status->st_size == row->bytes &&
                               file_modified(status) == row->modified;
    return is_as_indexed ? REAL_FILE : CHANGED_FILE;
}

/* A link protects its target even if the filter leaves the link out. */
static stipple_status take_file(void *context, const struct copy_row *row, stipple_error *error)
{
    struct gathering *gathering = context;
    struct member member = {
        .copy = {.image_id = gathering->image_id,
                 .width = row->width,
                 .height = row->height,
                 .bytes = row->bytes,
                 .is_raw_or_mate = row->is_raw || row->is_beside_raw},
        .row = *row,
    };
    char *path = stipple_path_bytes(row->path);
    if (!path)
        return FAIL_NO_MEMORY(error);
    member.presence = look_on_disk(path, row, &member.status);
    free(path);
    if (member.presence == SYMBOLIC_LINK)
        TRY(id_list_add(&gathering->link_targets, (int64_t)member.status.st_ino, error));
    if (!selection_has_file(gathering->selection, row->file_id))
        return STIPPLE_OK;

    if (!array_reserve(&gathering->members, &gathering->capacity, gathering->count + 1, sizeof member))
        return FAIL_NO_MEMORY(error);
    member.row.path = member.copy.path = strdup(row->path);
    if (!member.copy.path)
        return FAIL_NO_MEMORY(error);
    gathering->members[gathering->count++] = member;
    return STIPPLE_OK;
}

/*
 * The keeper is the likeliest original. A RAW is never spare anyway, so it makes way for the best file that
 * other programs can show. Of equal files, one that must stay comes first, so that the others can go.
 */
static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    const int orders[] = {
        RISING(a->presence, b->presence),
        RISING(a->row.is_raw, b->row.is_raw),
        RISING((uint64_t)b->row.width * b->row.height, (uint64_t)a->row.width * a->row.height),
        RISING(b->row.has_camera, a->row.has_camera),
        RISING(b->row.is_beside_raw, a->row.is_beside_raw),
        RISING(b->is_linked, a->is_linked),
        RISING(a->row.modified, b->row.modified),
        RISING(strlen(a->copy.path), strlen(b->copy.path)),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return strcmp(a->copy.path, b->copy.path);
}

/* Puts files that may have the same bytes together, in their present order. */
static int compare_contents(const void *first, const void *second)
{
    const struct member *a = *(struct member *const *)first, *b = *(struct member *const *)second;
    if (a->copy.image_id != b->copy.image_id)
        return RISING(a->copy.image_id, b->copy.image_id);
    return a->copy.bytes != b->copy.bytes ? RISING(a->copy.bytes, b->copy.bytes) : RISING(a, b);
}

static stipple_status find_twins(struct member *members, size_t count, stipple_error *error)
{
    struct member **order = array_new(count, sizeof(struct member *));
    if (!order)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        order[i] = &members[i];
    qsort(order, count, sizeof(struct member *), compare_contents);
    for (size_t i = 0, best = 0; i < count; i++) {
        if (order[i]->copy.image_id != order[best]->copy.image_id ||
            order[i]->copy.bytes != order[best]->copy.bytes)
            best = i;
        order[i]->copy.twin = (size_t)(order[best] - members);
    }
    free(order);
    return STIPPLE_OK;
}

static stipple_role role_of(const struct member *members, size_t index)
{
    const struct member *member = &members[index], *twin = &members[member->copy.twin];
    if (member->presence != REAL_FILE)
        return member->presence == SYMBOLIC_LINK ? STIPPLE_LINKED
               : member->presence == NO_FILE     ? STIPPLE_ABSENT
                                                 : STIPPLE_CHANGED;
    if (index == 0)
        return STIPPLE_KEEP;
    if (member->is_linked || (twin != member && may_be_one_file(&member->status, &twin->status)))
        return STIPPLE_LINKED;
    if (twin != member)
        return STIPPLE_SPARE_EXACT;
    return member->copy.is_raw_or_mate ? STIPPLE_RAW_OR_MATE : STIPPLE_SPARE_EDITED;
}

/* A file and its links are one file, and a RAW and its JPEG are one photo. */
static bool is_worth_showing(const struct member *members, size_t count)
{
    if (count == 2 && members[0].row.is_raw != members[1].row.is_raw && members[0].row.is_beside_raw &&
        members[1].row.is_beside_raw)
        return false;
    for (size_t i = 1; i < count; i++)
        if (members[i].presence == NO_FILE || !may_be_one_file(&members[0].status, &members[i].status))
            return true;
    return false;
}

static stipple_status arrange(struct gathering *gathering, stipple_group *group, stipple_error *error)
{
    struct member *members = gathering->members;
    const size_t count = gathering->count;
    id_list_sort(&gathering->link_targets);
    for (size_t i = 0; i < count; i++)
        members[i].is_linked = members[i].presence == REAL_FILE &&
                               (members[i].status.st_nlink > 1 ||
                                id_list_has(&gathering->link_targets, (int64_t)members[i].status.st_ino));
    qsort(members, count, sizeof *members, compare_members);
    if (!is_worth_showing(members, count))
        return STIPPLE_OK;
    TRY(find_twins(members, count, error));

    stipple_copy *copies = array_new(count, sizeof *copies);
    if (!copies)
        return FAIL_NO_MEMORY(error);
    *group = (stipple_group){.copies = copies, .count = count, .is_exact = true};
    for (size_t i = 0; i < count; i++) {
        copies[i] = members[i].copy;
        copies[i].role = role_of(members, i);
        group->is_exact = group->is_exact && copies[i].image_id == copies[0].image_id;
        if (copies[i].role == STIPPLE_SPARE_EXACT)
            group->exact_bytes += copies[i].bytes;
        if (copies[i].role == STIPPLE_SPARE_EXACT || copies[i].role == STIPPLE_SPARE_EDITED)
            group->spare_bytes += copies[i].bytes;
    }
    gathering->count = 0; /* the group owns the paths now */
    return STIPPLE_OK;
}

stipple_status group_make(struct store *store, const struct selection *selection,
                          const struct kinship *images, size_t image_count, stipple_group *group,
                          stipple_error *error)
{
    *group = (stipple_group){0};
    struct gathering gathering = {.selection = selection};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < image_count && status == STIPPLE_OK; i++) {
        gathering.image_id = images[i].image_id;
        status = store_visit_copies(store, gathering.image_id, take_file, &gathering, error);
    }
    if (status == STIPPLE_OK && gathering.count > 1)
        status = arrange(&gathering, group, error);
    for (size_t i = 0; i < gathering.count; i++)
        free(gathering.members[i].copy.path);
    free(gathering.members);
    id_list_release(&gathering.link_targets);
    return status;
}

void group_release(stipple_group *group)
{
    for (size_t i = 0; i < group->count; i++)
        free(group->copies[i].path);
    free(group->copies);
    *group = (stipple_group){0};
}
