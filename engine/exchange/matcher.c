/*
 * Finds the photo that a name in an imported table stands for, by the rules in stipple/import.h. Paths are
 * sorted as if spelt backwards, so that a binary search finds all those with a given suffix.
 */
#include "exchange/exchange.h"

#include "base/file.h"
#include "base/memory.h"
#include "db/files.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* A path, or that path without its extension. */
struct suffix {
    const char *path;
    size_t size;
    struct match match;
    bool is_missing;
};

static int folded(char letter)
{
    return letter == '\\' ? '/' : letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : (unsigned char)letter;
}

/* Zero if either ends with the other. */
static int compare_backwards(const struct suffix *a, const struct suffix *b)
{
    for (size_t back = 1; back <= size_min(a->size, b->size); back++) {
        const int difference = folded(a->path[a->size - back]) - folded(b->path[b->size - back]);
        if (difference)
            return difference;
    }
    return 0;
}

static int by_suffix(const void *first, const void *second)
{
    const struct suffix *a = first, *b = second;
    const int order = compare_backwards(a, b);
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

static stipple_status add_path(struct matcher *matcher, const char *path, struct match match, bool is_missing,
                               stipple_error *error)
{
    char *composed = text_composed(path);
    const stipple_status status =
        composed ? text_list_add(&matcher->paths, composed, strlen(composed), error) : FAIL_NO_MEMORY(error);
    free(composed);
    TRY(status);
    path = matcher->paths.items[matcher->paths.count - 1];
    if (!array_reserve(&matcher->suffixes, &matcher->capacity, matcher->count + 2, sizeof *matcher->suffixes))
        return FAIL_NO_MEMORY(error);
    struct suffix suffix = {path, strlen(path), match, is_missing};
    matcher->suffixes[matcher->count++] = suffix;
    const char *dot = strrchr(path_name(path), '.');
    if (dot) {
        suffix.size = (size_t)(dot - path);
        matcher->suffixes[matcher->count++] = suffix;
    }
    return STIPPLE_OK;
}

static stipple_status load(struct matcher *matcher, stipple_error *error)
{
    struct rows rows = store_select(
        matcher->store, "SELECT path, id, image_id, state = 'missing' FROM files WHERE origin = 'file'",
        NO_ARGS, error);
    while (rows_next(&rows)) {
        const struct match match = {rows_integer(&rows, 1), rows_integer(&rows, 2)};
        rows.status = add_path(matcher, rows_text(&rows, 0), match, rows_integer(&rows, 3), error);
    }
    TRY(rows_finish(&rows));
    if (matcher->count > 1)
        qsort(matcher->suffixes, matcher->count, sizeof *matcher->suffixes, by_suffix);
    matcher->is_loaded = true;
    return STIPPLE_OK;
}

/* The first path that ends with `wanted`, if any does. */
static size_t lower_bound(const struct matcher *matcher, const struct suffix *wanted)
{
    size_t low = 0;
    for (size_t high = matcher->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (by_suffix(&matcher->suffixes[middle], wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool ends_with(const struct matcher *matcher, size_t index, const struct suffix *wanted)
{
    return index < matcher->count && matcher->suffixes[index].size >= wanted->size &&
           compare_backwards(&matcher->suffixes[index], wanted) == 0;
}

/* `wanted` starts with a slash, so that only whole names fit. */
static stipple_status find_by_suffix(const struct matcher *matcher, const struct suffix *wanted,
                                     bool allows_stems, const struct suffix **found, stipple_error *error)
{
    const struct suffix *best = NULL, *tied = NULL;
    int best_rank = -1;
    for (size_t i = lower_bound(matcher, wanted); ends_with(matcher, i, wanted); i++) {
        const struct suffix *suffix = &matcher->suffixes[i];
        const bool is_whole = suffix->path[suffix->size] == '\0';
        const bool is_exact =
            memcmp(suffix->path + suffix->size - wanted->size, wanted->path, wanted->size) == 0;
        const int rank = 4 * is_whole + 2 * is_exact + !suffix->is_missing;
        if ((!is_whole && !allows_stems) || rank < best_rank)
            continue;
        if (rank > best_rank) {
            best = suffix;
            tied = NULL;
            best_rank = rank;
        } else if (suffix->match.image_id != best->match.image_id) {
            tied = suffix;
        }
    }
    if (tied)
        return FAIL(error, STIPPLE_NOT_FOUND, "'%s' could be %s or %s; give more of its path",
                    wanted->path + 1, best->path, tied->path);
    *found = best;
    return STIPPLE_OK;
}

/* `folder` NULL is the working folder. */
static stipple_status find_from(struct store *store, const char *folder, const char *name,
                                struct match *match, stipple_error *error)
{
    char *bytes = stipple_path_bytes(name);
    char *joined = bytes && folder ? path_join(folder, bytes) : NULL;
    const char *relative = folder ? joined : bytes;
    char *absolute = relative ? path_absolute(relative) : NULL;
    char *text = absolute ? text_from_path(absolute) : NULL;
    const stipple_status status =
        text ? store_find_file(store, text, &match->file_id, &match->image_id, error) : FAIL_NO_MEMORY(error);
    free(text);
    free(absolute);
    free(joined);
    free(bytes);
    return status;
}

/* Fails if `name` in `folder` is a file that is neither indexed nor a link to the one at `chosen`. */
static stipple_status refuse_unindexed(struct store *store, const char *folder, const char *name,
                                       const char *chosen, stipple_error *error)
{
    char path[FILENAME_MAX], other[FILENAME_MAX];
    snprintf(path, sizeof path, "%s%s%s", folder ? folder : "", folder ? "/" : "", name);
    text_to_path(path + (folder ? strnlen(folder, sizeof path - 1) : 0));
    struct stat named, found;
    if (stat(path, &named) != 0 || !S_ISREG(named.st_mode))
        return STIPPLE_OK;
    snprintf(other, sizeof other, "%s", chosen);
    text_to_path(other);
    if (stat(other, &found) == 0 && found.st_dev == named.st_dev && found.st_ino == named.st_ino)
        return STIPPLE_OK;
    struct match match;
    TRY(find_from(store, folder, name, &match, error));
    return match.file_id ? STIPPLE_OK
                         : FAIL(error, STIPPLE_NOT_FOUND, "'%s' is not indexed; index %s first", name, path);
}

/* Tries the name as given, as the chosen photo spells it, and if it is a stem, with usual extensions. */
static stipple_status refuse_unindexed_spellings(const struct matcher *matcher, const char *folder,
                                                 const char *name, const struct suffix *chosen,
                                                 size_t fitting_size, stipple_error *error)
{
    static const char *const extensions[] = {"jpg", "JPG", "jpeg", "png", "PNG", "heic", "HEIC"};
    const char *spelling = chosen->path + chosen->size - fitting_size + (name[0] != '/');
    TRY(refuse_unindexed(matcher->store, folder, name, chosen->path, error));
    if (strcmp(spelling, name) != 0)
        TRY(refuse_unindexed(matcher->store, folder, spelling, chosen->path, error));
    for (size_t i = 0; chosen->path[chosen->size] != '\0' && i < COUNT_OF(extensions); i++) {
        char whole[FILENAME_MAX];
        snprintf(whole, sizeof whole, "%s.%s", name, extensions[i]);
        TRY(refuse_unindexed(matcher->store, folder, whole, chosen->path, error));
    }
    return STIPPLE_OK;
}

/* `slashed` is a slash and then the name, composed. */
static stipple_status find_inexact(const struct matcher *matcher, const char *name, const char *slashed,
                                   bool allows_stems, struct match *match, stipple_error *error)
{
    /* Asking the disk is slow, and of no use unless some photo has this file name. */
    const char *last = strrchr(slashed, '/');
    const struct suffix file_name = {.path = last, .size = strlen(last)};
    if (!ends_with(matcher, lower_bound(matcher, &file_name), &file_name))
        return STIPPLE_OK;

    const char *folder = name[0] == '/' ? NULL : matcher->folder;
    if (folder)
        TRY(find_from(matcher->store, folder, name, match, error));
    if (match->file_id)
        return STIPPLE_OK;
    TRY(find_from(matcher->store, NULL, name, match, error));
    if (match->file_id)
        return folder ? refuse_unindexed(matcher->store, folder, name, name, error) : STIPPLE_OK;

    const char *text = slashed + (name[0] == '/' ? 1 : strncmp(name, "./", 2) == 0 ? 2 : 0);
    const struct suffix wanted = {.path = text, .size = strlen(text)}, *chosen;
    TRY(find_by_suffix(matcher, &wanted, allows_stems, &chosen, error));
    if (!chosen)
        return STIPPLE_OK;
    if (folder)
        TRY(refuse_unindexed_spellings(matcher, folder, name, chosen, wanted.size, error));
    if (!folder || strcmp(folder, ".") != 0)
        TRY(refuse_unindexed_spellings(matcher, NULL, name, chosen, wanted.size, error));
    *match = chosen->match;
    return STIPPLE_OK;
}

stipple_status matcher_find(struct matcher *matcher, const char *name, bool allows_stems, struct match *match,
                            stipple_error *error)
{
    TRY(store_find_file(matcher->store, name, &match->file_id, &match->image_id, error));
    if (!match->file_id && !matcher->is_loaded)
        TRY(load(matcher, error));
    if (match->file_id || matcher->count == 0)
        return STIPPLE_OK;

    char *slashed = path_join("/", name);
    for (char *at = slashed; at && (at = strchr(at, '\\'));)
        *at = '/';
    char *composed = slashed ? text_composed(slashed) : NULL;
    const stipple_status status =
        composed ? find_inexact(matcher, slashed + 1, composed, allows_stems, match, error)
                 : FAIL_NO_MEMORY(error);
    free(composed);
    free(slashed);
    return status;
}

void matcher_release(struct matcher *matcher)
{
    text_list_release(&matcher->paths);
    free(matcher->suffixes);
}
