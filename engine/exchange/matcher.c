/* Paths are sorted as if spelt backwards, so that all those with one ending lie together. */
#include "exchange/exchange.h"

#include "base/memory.h"
#include "base/path.h"
#include "db/files.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* A path, or that path without its extension. */
struct ending {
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
static int compare_backwards(const struct ending *a, const struct ending *b)
{
    for (size_t back = 1; back <= size_min(a->size, b->size); back++) {
        const int difference = folded(a->path[a->size - back]) - folded(b->path[b->size - back]);
        if (difference)
            return difference;
    }
    return 0;
}

static int by_ending(const void *first, const void *second)
{
    const struct ending *a = first, *b = second;
    const int order = compare_backwards(a, b);
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

struct loading {
    struct matcher *matcher;
    bool is_missing;
};

static stipple_status add_path(void *context, const char *path, int64_t file_id, int64_t image_id,
                               stipple_error *error)
{
    const struct loading *loading = context;
    struct matcher *matcher = loading->matcher;
    char *composed = text_composed(path);
    const stipple_status status =
        composed ? text_list_add(&matcher->paths, composed, strlen(composed), error) : FAIL_NO_MEMORY(error);
    free(composed);
    TRY(status);
    path = matcher->paths.items[matcher->paths.count - 1];
    if (!array_reserve(&matcher->endings, &matcher->capacity, matcher->count + 2, sizeof *matcher->endings))
        return FAIL_NO_MEMORY(error);
    struct ending ending = {path, strlen(path), {file_id, image_id}, loading->is_missing};
    matcher->endings[matcher->count++] = ending;
    const char *dot = strrchr(path_name(path), '.');
    if (dot) {
        ending.size = (size_t)(dot - path);
        matcher->endings[matcher->count++] = ending;
    }
    return STIPPLE_OK;
}

static stipple_status load(struct matcher *matcher, stipple_error *error)
{
    for (int is_missing = 0; is_missing < 2; is_missing++)
        TRY(store_visit_paths(matcher->store, is_missing, add_path, &(struct loading){matcher, is_missing},
                              error));
    if (matcher->count > 1)
        qsort(matcher->endings, matcher->count, sizeof *matcher->endings, by_ending);
    matcher->is_loaded = true;
    return STIPPLE_OK;
}

/* The first path that ends with `wanted`, if any does. */
static size_t lower_bound(const struct matcher *matcher, const struct ending *wanted)
{
    size_t low = 0;
    for (size_t high = matcher->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (by_ending(&matcher->endings[middle], wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool ends_with(const struct matcher *matcher, size_t index, const struct ending *wanted)
{
    return index < matcher->count && matcher->endings[index].size >= wanted->size &&
           compare_backwards(&matcher->endings[index], wanted) == 0;
}

/* `wanted` starts with a slash, so that only whole names fit. */
static stipple_status find_by_ending(const struct matcher *matcher, const struct ending *wanted,
                                     bool allows_stems, const struct ending **found, stipple_error *error)
{
    const struct ending *best = NULL, *rival = NULL;
    int best_rank = -1;
    for (size_t i = lower_bound(matcher, wanted); ends_with(matcher, i, wanted); i++) {
        const struct ending *ending = &matcher->endings[i];
        const bool is_whole = ending->path[ending->size] == '\0';
        const bool is_exact =
            memcmp(ending->path + ending->size - wanted->size, wanted->path, wanted->size) == 0;
        const int rank = 4 * is_whole + 2 * is_exact + !ending->is_missing;
        if ((!is_whole && !allows_stems) || rank < best_rank)
            continue;
        if (rank > best_rank) {
            best = ending;
            rival = NULL;
            best_rank = rank;
        } else if (ending->match.image_id != best->match.image_id) {
            rival = ending;
        }
    }
    if (rival)
        return FAIL(error, STIPPLE_NOT_FOUND, "'%s' could be %s or %s; give more of its path",
                    wanted->path + 1, best->path, rival->path);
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

/* Fails if the name, from that folder, is a file that is neither indexed nor a link to the one at `chosen`.
 */
static stipple_status refuse_stranger(struct store *store, const char *folder, const char *name,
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

/* The name is tried as it was given, as the chosen photo spells it, and if it is a stem, with usual endings.
 */
static stipple_status refuse_strangers(const struct matcher *matcher, const char *folder, const char *name,
                                       const struct ending *chosen, size_t fitting_size, stipple_error *error)
{
    static const char *const endings[] = {"jpg", "JPG", "jpeg", "png", "PNG", "heic", "HEIC"};
    const char *spelling = chosen->path + chosen->size - fitting_size + (name[0] != '/');
    TRY(refuse_stranger(matcher->store, folder, name, chosen->path, error));
    if (strcmp(spelling, name) != 0)
        TRY(refuse_stranger(matcher->store, folder, spelling, chosen->path, error));
    for (size_t i = 0; chosen->path[chosen->size] != '\0' && i < COUNT_OF(endings); i++) {
        char whole[FILENAME_MAX];
        snprintf(whole, sizeof whole, "%s.%s", name, endings[i]);
        TRY(refuse_stranger(matcher->store, folder, whole, chosen->path, error));
    }
    return STIPPLE_OK;
}

/* `slashed` is a slash and then the name, composed. */
static stipple_status find_inexact(const struct matcher *matcher, const char *name, const char *slashed,
                                   bool allows_stems, struct match *match, stipple_error *error)
{
    /* Asking the disk is slow, and of no use unless some photo has this file name. */
    const char *last = strrchr(slashed, '/');
    const struct ending file_name = {.path = last, .size = strlen(last)};
    if (!ends_with(matcher, lower_bound(matcher, &file_name), &file_name))
        return STIPPLE_OK;

    const char *folder = name[0] == '/' ? NULL : matcher->folder;
    if (folder)
        TRY(find_from(matcher->store, folder, name, match, error));
    if (match->file_id)
        return STIPPLE_OK;
    TRY(find_from(matcher->store, NULL, name, match, error));
    if (match->file_id)
        return folder ? refuse_stranger(matcher->store, folder, name, name, error) : STIPPLE_OK;

    const char *text = slashed + (name[0] == '/' ? 1 : strncmp(name, "./", 2) == 0 ? 2 : 0);
    const struct ending wanted = {.path = text, .size = strlen(text)}, *chosen;
    TRY(find_by_ending(matcher, &wanted, allows_stems, &chosen, error));
    if (!chosen)
        return STIPPLE_OK;
    if (folder)
        TRY(refuse_strangers(matcher, folder, name, chosen, wanted.size, error));
    if (!folder || strcmp(folder, ".") != 0)
        TRY(refuse_strangers(matcher, NULL, name, chosen, wanted.size, error));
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
    free(matcher->endings);
}
