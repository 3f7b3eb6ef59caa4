/*
 * What lies around a photo on the disk: its companions (sidecars, videos and RAW files of the same name), and
 * the library of another program that may own it.
 */
#include "dupes/keepers/keepers.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    TAKEOUT_NAME_LENGTH = 46 /* Google Takeout cuts a JSON file's name after so many bytes, or characters */
};

struct folder {
    char *path;
    bool is_managed;
    bool is_listed;
    bool is_unreadable;
    struct text_list others; /* the names of what is no picture, in order without regard to case */
};

static bool matches_any(const char *name, const char *const *globs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(globs[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* By the name of a package, or by the file with which immich, Nextcloud or PhotoPrism marks its store. */
static stipple_status is_library(const char *path, bool *is_one, stipple_error *error)
{
    static const char *const packages[] = {
        "*.photoslibrary",     "*.photolibrary", "*.migratedphotolibrary",
        "iPhoto Library",      "*.aplibrary",    "*.migratedaplibrary",
        "Photo Booth Library", "*.lrlibrary",    "*.lrdata",
        "*.cocatalog",         "*.fcpbundle",    "*.imovielibrary",
        "*.library",           "*.app",
    };
    static const char *const markers[] = {".immich", ".ocdata", ".ncdata", ".ppstorage"};
    *is_one = matches_any(path_name(path), packages, COUNT_OF(packages));
    for (size_t i = 0; i < COUNT_OF(markers) && !*is_one; i++) {
        char *marker = path_join(path, markers[i]);
        if (!marker)
            return FAIL_NO_MEMORY(error);
        *is_one = access(marker, F_OK) == 0;
        free(marker);
    }
    return STIPPLE_OK;
}

static int compare_folders(const void *a, const void *b)
{
    return strcmp(((const struct folder *)a)->path, ((const struct folder *)b)->path);
}

static void destroy_folder(void *pointer)
{
    struct folder *folder = pointer;
    text_list_release(&folder->others);
    free(folder->path);
    free(folder);
}

void folder_cache_release(struct folder_cache *cache)
{
    tdestroy(cache->tree, destroy_folder);
    cache->tree = NULL;
}

/* The folder that holds `path`. Call it with the mutex held. */
static stipple_status find_folder(struct folder_cache *cache, const char *path, struct folder **found,
                                  stipple_error *error)
{
    struct folder *folder = calloc(1, sizeof *folder), *parent = NULL;
    if (!folder || !(folder->path = path_folder(path))) {
        free(folder);
        return FAIL_NO_MEMORY(error);
    }
    struct folder **node = tfind(folder, &cache->tree, compare_folders);
    stipple_status status = node ? STIPPLE_OK : is_library(folder->path, &folder->is_managed, error);
    if (!node && status == STIPPLE_OK && strlen(folder->path) > 1)
        status = find_folder(cache, folder->path, &parent, error);
    folder->is_managed |= parent && parent->is_managed;
    if (!node && status == STIPPLE_OK && !(node = tsearch(folder, &cache->tree, compare_folders)))
        status = FAIL_NO_MEMORY(error);
    *found = node ? *node : NULL;
    if (*found != folder)
        destroy_folder(folder);
    return status;
}

stipple_status companions_is_managed(struct folder_cache *cache, const char *path, bool *is_managed,
                                     stipple_error *error)
{
    struct folder *folder = NULL;
    pthread_mutex_lock(&cache->mutex);
    const stipple_status status = find_folder(cache, path, &folder, error);
    pthread_mutex_unlock(&cache->mutex);
    *is_managed = folder && folder->is_managed;
    return status;
}

/* Another picture of the same name is a photo in its own right, but a RAW belongs with its JPEG. */
static bool is_picture(const char *name)
{
    static const char *const extensions[] = {"jpg", "jpeg", "jpe", "jfif", "png", "webp", "heic", "heif",
                                             "hif", "avif", "jxl", "gif",  "bmp", "tif",  "tiff"};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < COUNT_OF(extensions); i++)
        if (strcasecmp(dot + 1, extensions[i]) == 0)
            return true;
    return false;
}

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(*(const char *const *)a, *(const char *const *)b);
}

static stipple_status list_folder(struct folder *folder, stipple_error *error)
{
    DIR *stream = opendir(folder->path);
    if (!stream && errno == ENOMEM)
        return FAIL_NO_MEMORY(error);
    stipple_status status = STIPPLE_OK;
    text_list_release(&folder->others);
    for (const struct dirent *entry; stream && status == STIPPLE_OK && (errno = 0, entry = readdir(stream));)
        if (entry->d_type != DT_DIR && !is_picture(entry->d_name))
            status = text_list_add(&folder->others, entry->d_name, strlen(entry->d_name), error);
    folder->is_unreadable = !stream || errno != 0;
    if (stream)
        closedir(stream);
    if (folder->others.count > 1)
        qsort(folder->others.items, folder->others.count, sizeof(char *), compare_names);
    folder->is_listed = status == STIPPLE_OK;
    return status;
}

/* Adds the paths of the names that start with `size` bytes of `start` and end with `end`. */
static stipple_status add_matches(const struct folder *folder, const char *own, const char *start,
                                  size_t size, const char *end, struct text_list *paths, stipple_error *error)
{
    char *const *names = folder->others.items;
    size_t low = 0;
    for (size_t high = folder->others.count; low < high;)
        if (strncasecmp(names[(low + high) / 2], start, size) < 0)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    for (; low < folder->others.count && strncasecmp(names[low], start, size) == 0; low++) {
        const size_t length = strlen(names[low]);
        if (strcmp(names[low], own) == 0 || length < strlen(end) ||
            strcasecmp(names[low] + length - strlen(end), end) != 0)
            continue;
        char *path = path_join(folder->path, names[low]);
        const stipple_status status =
            path ? text_list_add(paths, path, strlen(path), error) : FAIL_NO_MEMORY(error);
        free(path);
        TRY(status);
    }
    return STIPPLE_OK;
}

/* The parts of a name such as a(1).jpg. */
struct name {
    const char *text;
    int plain;                   /* the length of "a" */
    int stem;                    /* of "a(1)" */
    char json_end[NAME_MAX + 8]; /* "(1).json" */
};

static struct name split_name(const char *path)
{
    struct name name = {.text = path_name(path)};
    const char *text = name.text, *dot = strrchr(text, '.');
    name.stem = (int)(dot ? (size_t)(dot - text) : strlen(text));
    const char *number =
        name.stem > 0 && text[name.stem - 1] == ')' ? memrchr(text, '(', (size_t)name.stem) : NULL;
    name.plain = number ? (int)(number - text) : name.stem;
    snprintf(name.json_end, sizeof name.json_end, "%.*s.json", name.stem - name.plain, text + name.plain);
    return name;
}

/* a.jpg has a.xmp, a.jpg.xmp, a.mov and the like. In a Takeout, a(1).jpg has a.jpg(1).json. */
static stipple_status list_companions(struct folder_cache *cache, const char *path, struct text_list *paths,
                                      bool *is_known, stipple_error *error)
{
    struct folder *folder = NULL;
    pthread_mutex_lock(&cache->mutex);
    stipple_status status = find_folder(cache, path, &folder, error);
    if (status == STIPPLE_OK && !folder->is_listed)
        status = list_folder(folder, error);
    pthread_mutex_unlock(&cache->mutex);
    TRY(status);
    *is_known = !folder->is_unreadable;

    const struct name name = split_name(path);
    char start[2 * NAME_MAX + 8];
    snprintf(start, sizeof start, "%.*s.", name.stem, name.text);
    TRY(add_matches(folder, name.text, start, strlen(start), "", paths, error));
    snprintf(start, sizeof start, "%.*s.", name.plain, name.text);
    if (name.plain < name.stem)
        TRY(add_matches(folder, name.text, start, strlen(start), name.json_end, paths, error));
    /* Each cut is looked up whole, since thousands of names may start alike. */
    for (int cut = TAKEOUT_NAME_LENGTH; cut <= name.plain; cut++) {
        snprintf(start, sizeof start, "%.*s%s", cut, name.text, name.json_end);
        TRY(add_matches(folder, name.text, start, strlen(start) + 1, "", paths, error));
    }
    return STIPPLE_OK;
}

static bool starts_with(const char *name, const char *start, size_t size)
{
    return strncasecmp(name, start, size) == 0 && name[size] == '.';
}

/* a.xmp serves both a.jpg and a.png. But a.jpg.xmp is not a.png's, nor is a.b.xmp a.jpg's beside a.b.jpg. */
static bool also_serves(const char *companion, const char *path, const char *holder)
{
    const struct name own = split_name(path), other = split_name(holder);
    const char *name = path_name(companion);
    if (other.plain < other.stem && own.plain == own.stem && strcasestr(name, other.json_end))
        return true; /* a.jpg(1).json only looks like a.jpg's */
    return other.stem >= own.stem && starts_with(name, other.text, (size_t)other.stem) &&
           starts_with(name, own.text, (size_t)own.stem) && !starts_with(name, own.text, strlen(own.text));
}

static stipple_status has_equal(const char *companion, bool is_shared, const struct text_list *others,
                                bool *has_one, stipple_error *error)
{
    *has_one = false;
    for (size_t i = 0; i < others->count && !*has_one; i++)
        if (strcmp(companion, others->items[i]) == 0)
            *has_one = is_shared;
        else if (file_compare(companion, others->items[i], has_one, NULL) == STIPPLE_NO_MEMORY)
            return FAIL_NO_MEMORY(error);
    return STIPPLE_OK;
}

stipple_status companions_are_held(struct folder_cache *cache, const char *holder, const char *path,
                                   bool *are_held, stipple_error *error)
{
    struct text_list own = {0}, held = {0};
    stipple_status status = list_companions(cache, path, &own, are_held, error);
    if (status == STIPPLE_OK && *are_held && own.count > 0)
        status = list_companions(cache, holder, &held, are_held, error);
    for (size_t i = 0; status == STIPPLE_OK && *are_held && i < own.count; i++)
        status = has_equal(own.items[i], also_serves(own.items[i], path, holder), &held, are_held, error);
    text_list_release(&own);
    text_list_release(&held);
    return status;
}
