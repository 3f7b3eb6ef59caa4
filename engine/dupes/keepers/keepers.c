/*
 * The rule: a file is spare only if a file that stays holds everything that it holds.
 *
 * Files are taken in turn, the likeliest keeper first. Each is compared with the few nearest that stay so
 * far. It becomes the spare of one that holds it; or else stays, and takes the place of any that it holds.
 */
#include "dupes/keepers/keepers.h"

#include "base/memory.h"

#include <string.h>

enum {
    MOST_RIVALS = 8,
    USUAL_RIVALS = 2,
    MOST_CONSIDERED = 1024 /* of those that stay, which bounds the time for each file of a vast group */
};

struct grouping {
    struct comparer *comparer;
    struct member *members;
    size_t count;
    struct member **staying;
    size_t staying_count;
};

static bool is_chosen(const struct member *member)
{
    return member->row.keeper_id == member->row.file_id;
}

static bool must_stay(const struct member *member)
{
    return is_chosen(member) || member->is_in_kept_folder || member->is_managed || member->is_linked;
}

/* Time and path come last, and so decide only between files that hold each other. */
static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    const int orders[] = {
        RISING(a->is_left_out, b->is_left_out),
        RISING(a->presence, b->presence),
        RISING(is_chosen(b), is_chosen(a)),
        RISING(must_stay(b), must_stay(a)),
        RISING(a->row.is_raw, b->row.is_raw),
        RISING((uint64_t)b->row.width * b->row.height, (uint64_t)a->row.width * a->row.height),
        RISING(b->row.bytes, a->row.bytes),
        RISING(b->row.is_beside_raw, a->row.is_beside_raw),
        RISING(b->labels.count, a->labels.count),
        RISING(a->row.modified, b->row.modified),
        RISING(strlen(a->copy.path), strlen(b->copy.path)),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return strcmp(a->copy.path, b->copy.path);
}

static stipple_status look_on_disk(struct grouping *grouping, stipple_error *error)
{
    struct member *members = grouping->members, *end = members + grouping->count;
    struct id_list link_targets = {0};
    stipple_status status = STIPPLE_OK;
    for (struct member *member = members; status == STIPPLE_OK && member < end; member++) {
        status = member_look(member, grouping->comparer->folders, error);
        if (status == STIPPLE_OK && member->presence == SYMBOLIC_LINK)
            status = id_list_add(&link_targets, (int64_t)member->status.st_ino, error);
    }
    id_list_sort(&link_targets);
    for (struct member *member = members; member < end; member++)
        member->is_linked =
            member->presence == REAL_FILE &&
            (member->status.st_nlink > 1 || id_list_has(&link_targets, (int64_t)member->status.st_ino));
    id_list_release(&link_targets);
    qsort(members, grouping->count, sizeof *members, compare_members);
    while (grouping->count > 0 && members[grouping->count - 1].is_left_out)
        grouping->count--;
    return status;
}

/* A copy on another disk is a backup, unless a person has said which is the archive. */
static bool may_hold(const struct member *holder, const struct member *member)
{
    return !must_stay(member) && holder->presence == REAL_FILE &&
           !may_be_one_file(&holder->status, &member->status) &&
           (holder->status.st_dev == member->status.st_dev || holder->is_in_kept_folder);
}

static uint64_t distance_between(const struct member *a, const struct member *b)
{
    if (a->copy.image_id == b->copy.image_id)
        return a->row.bytes != b->row.bytes;
    if (!a->preview || !b->preview)
        return UINT32_MAX;
    const bool is_other = inventory_is_other_exposure(&a->inventory, &b->inventory);
    return ((uint64_t)is_other << 32) + 2 + preview_distance(a->preview, b->preview);
}

/* Those that stay and are nearest to the file, or were chosen in its place. */
static stipple_status find_rivals(struct grouping *grouping, struct member *member,
                                  struct member *rivals[MOST_RIVALS + 1], size_t *count, stipple_error *error)
{
    uint64_t distances[MOST_RIVALS + 1];
    *count = 0;
    for (size_t i = 0; i < grouping->staying_count; i++) {
        if (i == MOST_CONSIDERED / 2)
            i = size_max(i, grouping->staying_count - MOST_CONSIDERED / 2);
        struct member *rival = grouping->staying[i];
        if (!may_hold(rival, member) && !may_hold(member, rival))
            continue;
        TRY(member_read(grouping->comparer, rival, error));
        TRY(member_read(grouping->comparer, member, error));
        const uint64_t distance =
            member->row.keeper_id == rival->row.file_id ? 0 : distance_between(rival, member);
        size_t place = *count;
        for (; place > 0 && distances[place - 1] > distance; place--) {
            distances[place] = distances[place - 1];
            rivals[place] = rivals[place - 1];
        }
        distances[place] = distance;
        rivals[place] = rival;
        *count = size_min(*count + 1, MOST_RIVALS);
    }
    return STIPPLE_OK;
}

/* Makes the file a spare of `holder` if it can be one. */
static stipple_status offer(struct grouping *grouping, struct member *holder, struct member *member,
                            stipple_error *error)
{
    if (!may_hold(holder, member))
        return STIPPLE_OK;
    bool is_held = false;
    unsigned differences = 0;
    TRY(member_compare(grouping->comparer, holder, member, &is_held, &differences, error));
    const bool is_given_up = is_chosen(holder) && member->row.keeper_id == holder->row.file_id &&
                             holder->presence == REAL_FILE && member->presence == REAL_FILE;
    member->holder = is_held || is_given_up ? holder : NULL;
    member->copy.is_given_up = is_given_up && !is_held;
    if (member->holder || !member->compared_with || holder == grouping->members) {
        member->compared_with = holder;
        member->copy.differences = differences;
    }
    return STIPPLE_OK;
}

static stipple_status place(struct grouping *grouping, struct member *member, bool may_displace,
                            stipple_error *error);

/* What a file held is placed afresh, since a spare is only ever the spare of what it was compared with. */
static stipple_status displace(struct grouping *grouping, struct member *displaced, stipple_error *error)
{
    size_t kept = 0;
    for (size_t i = 0; i < grouping->staying_count; i++)
        if (grouping->staying[i] != displaced)
            grouping->staying[kept++] = grouping->staying[i];
    grouping->staying_count = kept;
    for (struct member *member = grouping->members; member < grouping->members + grouping->count; member++)
        if (member->holder == displaced) {
            member->holder = NULL;
            TRY(place(grouping, member, false, error));
        }
    return STIPPLE_OK;
}

static stipple_status place(struct grouping *grouping, struct member *member, bool may_displace,
                            stipple_error *error)
{
    struct member *rivals[MOST_RIVALS + 1];
    size_t count = 0;
    if (!must_stay(member))
        TRY(find_rivals(grouping, member, rivals, &count, error));
    /* Previews hardly tell one page of a form from another, so what looks like a lesser copy gets more tries.
     */
    for (size_t i = 0; i < count && !member->holder; i++)
        if (i < USUAL_RIVALS || member->row.bytes < rivals[i]->row.bytes - rivals[i]->row.bytes / 8)
            TRY(offer(grouping, rivals[i], member, error));
    if (member->holder || member->presence != REAL_FILE)
        return STIPPLE_OK;
    grouping->staying[grouping->staying_count++] = member;
    for (size_t i = 0; may_displace && i < size_min(count, USUAL_RIVALS + 1); i++) {
        TRY(offer(grouping, member, rivals[i], error));
        if (rivals[i]->holder)
            TRY(displace(grouping, rivals[i], error));
    }
    return STIPPLE_OK;
}

static bool is_other_exposure(const struct member *a, const struct member *b)
{
    return a->copy.image_id != b->copy.image_id && inventory_is_other_exposure(&a->inventory, &b->inventory);
}

/* Numbers the exposures, which thumbnails and whole seconds could not tell apart. Gives their count. */
static size_t number_exposures(const struct grouping *grouping, const struct member **firsts)
{
    size_t count = 0;
    for (size_t i = 0; i < grouping->staying_count; i++) {
        struct member *member = grouping->staying[i];
        size_t exposure = count > MOST_CONSIDERED ? count - MOST_CONSIDERED : 0;
        while (exposure < count && is_other_exposure(firsts[exposure], member))
            exposure++;
        if (exposure == count || !firsts[exposure]->inventory.taken.is_known)
            firsts[exposure] = member;
        member->exposure = exposure;
        count += exposure == count;
    }
    for (struct member *member = grouping->members; member < grouping->members + grouping->count; member++) {
        if (member->holder) {
            member->exposure = member->holder->exposure;
            member->holder->held_count++;
        }
        for (size_t i = 0; member->presence != REAL_FILE && i < size_min(count, MOST_CONSIDERED); i++)
            member->exposure = firsts[i]->copy.image_id == member->copy.image_id ? i : member->exposure;
    }
    return size_max(count, 1);
}

/* Puts each exposure's files together, with the one that holds the most first. */
static int compare_places(const void *first, const void *second)
{
    const struct member *a = *(struct member *const *)first, *b = *(struct member *const *)second;
    const int orders[] = {
        RISING(a->exposure, b->exposure),     RISING(a->presence, b->presence),
        RISING(is_chosen(b), is_chosen(a)),   RISING(a->holder != NULL, b->holder != NULL),
        RISING(a->row.is_raw, b->row.is_raw), RISING(b->held_count, a->held_count),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return RISING(a, b);
}

static stipple_role role_of(const struct member *member, const struct member *keeper)
{
    if (member->presence != REAL_FILE)
        return member->presence == SYMBOLIC_LINK ? STIPPLE_LINKED
               : member->presence == NO_FILE     ? STIPPLE_ABSENT
                                                 : STIPPLE_CHANGED;
    if (member == keeper)
        return STIPPLE_KEEP;
    if (member->holder && member->holder->presence == REAL_FILE)
        return members_have_same_bytes(member, member->holder) ? STIPPLE_SPARE_EXACT : STIPPLE_SPARE_EDITED;
    if (member->is_linked || may_be_one_file(&member->status, &keeper->status))
        return STIPPLE_LINKED;
    if (member->is_in_kept_folder || member->is_managed)
        return STIPPLE_PROTECTED;
    if (member->status.st_dev != keeper->status.st_dev)
        return STIPPLE_BACKUP;
    return member->copy.is_raw_or_mate ? STIPPLE_RAW_OR_MATE : STIPPLE_OTHER_VERSION;
}

static const char *why_kept(const struct member *keeper, const stipple_group *group)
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
static bool is_worth_showing(struct member *const *members, size_t count)
{
    if (count == 2 && members[0]->row.is_raw != members[1]->row.is_raw && members[0]->row.is_beside_raw &&
        members[1]->row.is_beside_raw)
        return false;
    for (size_t i = 1; i < count; i++)
        if (members[i]->presence == NO_FILE || !may_be_one_file(&members[0]->status, &members[i]->status))
            return true;
    return false;
}

/* A second copy of a picture that cannot be spare is not worth reading. */
static stipple_status compare_with_keeper(struct comparer *comparer, struct member *keeper,
                                          struct member *member, stipple_error *error)
{
    if (member->holder || member->compared_with == keeper || member == keeper)
        return STIPPLE_OK;
    bool is_held;
    member->copy.differences = 0;
    if (member->presence != REAL_FILE || (member->copy.image_id == keeper->copy.image_id && !member->is_read))
        return STIPPLE_OK;
    return member_compare(comparer, keeper, member, &is_held, &member->copy.differences, error);
}

static stipple_status make_group(struct comparer *comparer, struct member **members, size_t count,
                                 stipple_dupes *found, stipple_error *error)
{
    for (size_t i = 0; i < count; i++) {
        TRY(compare_with_keeper(comparer, members[0], members[i], error));
        members[i]->copy.twin = i;
    }
    stipple_copy *copies = array_new(count, sizeof *copies);
    if (!copies)
        return FAIL_NO_MEMORY(error);
    stipple_group *group = &found->groups[found->count++];
    *group = (stipple_group){.copies = copies, .count = count, .is_exact = true};
    for (size_t i = 0; i < count; i++) {
        stipple_copy *copy = &copies[i];
        *copy = members[i]->copy;
        members[i]->copy.path = NULL;
        copy->role = role_of(members[i], members[0]);
        const bool is_spare = copy->role == STIPPLE_SPARE_EXACT || copy->role == STIPPLE_SPARE_EDITED;
        copy->twin = is_spare ? members[i]->holder->copy.twin : 0;
        copy->is_given_up = copy->is_given_up && is_spare;
        copy->differences = i > 0 ? copy->differences : 0;
        group->is_exact = group->is_exact && copy->image_id == copies[0].image_id;
        group->exact_bytes += copy->role == STIPPLE_SPARE_EXACT ? copy->bytes : 0;
        group->spare_bytes += is_spare ? copy->bytes : 0;
    }
    group->why = why_kept(members[0], group);
    return STIPPLE_OK;
}

static stipple_status make_groups(struct grouping *grouping, struct member **order, stipple_dupes *found,
                                  stipple_error *error)
{
    struct comparer *comparer = grouping->comparer;
    TRY(look_on_disk(grouping, error));
    comparer->needs_pixels = false;
    for (size_t i = 0; i < grouping->count && grouping->members[i].presence == REAL_FILE; i++)
        comparer->needs_pixels |= grouping->members[i].copy.image_id != grouping->members[0].copy.image_id;
    for (struct member *member = grouping->members; member < grouping->members + grouping->count; member++) {
        if (member->presence == REAL_FILE && comparer->needs_pixels)
            TRY(member_read(comparer, member, error));
        if (member->presence == REAL_FILE)
            TRY(place(grouping, member, true, error));
    }

    found->groups =
        array_new(number_exposures(grouping, (const struct member **)order), sizeof *found->groups);
    if (!found->groups)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < grouping->count; i++)
        order[i] = &grouping->members[i];
    qsort(order, grouping->count, sizeof(struct member *), compare_places);
    for (size_t first = 0, end = 0; first < grouping->count; first = end) {
        while (end < grouping->count && order[end]->exposure == order[first]->exposure)
            end++;
        if (is_worth_showing(order + first, end - first))
            TRY(make_group(comparer, order + first, end - first, found, error));
    }
    return STIPPLE_OK;
}

stipple_status candidates_group(struct candidates *candidates, struct comparer *comparer,
                                stipple_error *error)
{
    if (candidates->count < 2)
        return STIPPLE_OK;
    struct member **lists = array_new(2 * candidates->count, sizeof(struct member *));
    struct grouping grouping = {comparer, candidates->members, candidates->count, lists, 0};
    const stipple_status status =
        lists ? make_groups(&grouping, lists + candidates->count, &candidates->found, error)
              : FAIL_NO_MEMORY(error);
    comparer_clear(comparer);
    free(lists);
    return status;
}

void candidates_release(struct candidates *candidates)
{
    for (size_t i = 0; i < candidates->count; i++)
        member_release(&candidates->members[i]);
    free(candidates->members);
    stipple_dupes_release(&candidates->found);
    *candidates = (struct candidates){0};
}
