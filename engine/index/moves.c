/* Following files and folders to their new places. */
#include "base/file.h"
#include "codec/picture.h"
#include "db/selection.h"
#include "index/overwrites_sql.h"
#include "index/scan.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    FILES_TO_KNOW_A_FOLDER = 32
};

struct departures {
    struct scan *scan;
    struct id_list files;
    struct text_list roots; /* one a file */
};

/* A copy whose twin is on an unplugged disk has not moved, unless it is the very same file. */
static stipple_status note_if_gone_from(struct departures *departures, const struct departure *departure,
                                        const char *folder, stipple_error *error)
{
    struct volumes *volumes = &departures->scan->volumes;
    const stipple_state state = disk_state(volumes->rules, departure->path, false);
    bool is_gone = state != STIPPLE_PRESENT && departure->has_same_inode;
    if (state == STIPPLE_MISSING && !is_gone)
        TRY(volumes_is_here(volumes, folder, departure->volume, &is_gone, error));
    if (!is_gone)
        return STIPPLE_OK;
    const char *root = volumes_root(volumes, folder);
    TRY(text_list_add(&departures->roots, root, strlen(root), error));
    return id_list_add(&departures->files, departure->file_id, error);
}

static stipple_status note_if_gone(void *context, const struct departure *departure, stipple_error *error)
{
    char *folder = path_folder(departure->path);
    const stipple_status status =
        folder ? note_if_gone_from(context, departure, folder, error) : FAIL_NO_MEMORY(error);
    free(folder);
    return status;
}

static stipple_status complete_moves(struct scan *scan, const struct departures *departures,
                                     stipple_error *error)
{
    for (size_t i = 0; i < departures->files.count; i++) {
        int64_t arrival = 0;
        TRY(scan_complete_move(scan->store, departures->files.items[i], departures->roots.items[i],
                               scan->volumes.new_volume, &arrival, error));
        scan->counts.moved += arrival != 0;
        scan->counts.added -= id_list_has(&scan->added_arrivals, arrival);
    }
    TRY(store_tidy_overwrites(scan->store, error));
    return scan_clear_arrivals(scan->store, error);
}

stipple_status scan_settle_moves(struct scan *scan, stipple_error *error)
{
    struct departures departures = {.scan = scan};
    stipple_status status = scan_visit_departures(scan->store, note_if_gone, &departures, error);
    if (status == STIPPLE_OK && (status = store_begin(scan->store, error)) == STIPPLE_OK)
        status = store_end(scan->store, complete_moves(scan, &departures, error), error);
    id_list_release(&departures.files);
    text_list_release(&departures.roots);
    return status;
}

/* What a folder holds of an offline root. */
struct root_match {
    const char *root;
    const char *folder;
    size_t found;
    size_t absent;
    bool has_same_files; /* and not copies of them */
};

/* A name and a size prove little: two memory cards of uncompressed RAW files have all of theirs in common. */
static bool has_picture(char *path, const struct placed_file *file)
{
    struct stat status;
    if (disk_stat(path, &status) != 0 || status.st_size != file->stamp.bytes)
        return false;
    if (disk_stamp(&status).modified == file->stamp.modified)
        return true;
    struct buffer contents = {0};
    const char *format;
    uint8_t hash[CODEC_HASH_SIZE];
    text_to_path(path);
    const bool is_there = picture_read_file(path, &contents, NULL, &format, NULL) == STIPPLE_OK &&
                          codec_hash(contents.bytes, contents.size, hash, NULL) == STIPPLE_OK &&
                          memcmp(hash, file->hash, sizeof hash) == 0;
    buffer_release(&contents);
    return is_there;
}

static stipple_status match_file(void *context, const struct placed_file *file, bool *is_last,
                                 stipple_error *error)
{
    struct root_match *match = context;
    if (file->state == STIPPLE_MISSING)
        return STIPPLE_OK;
    char *path = path_join(match->folder, file->path + strlen(match->root) + 1);
    if (!path)
        return FAIL_NO_MEMORY(error);
    match->has_same_files = match->has_same_files || (file->stamp.inode && disk_has_file(path, &file->stamp));
    ++*(has_picture(path, file) ? &match->found : &match->absent);
    free(path);
    *is_last = match->absent > 0 &&
               (match->has_same_files || match->found + match->absent >= FILES_TO_KNOW_A_FOLDER);
    return STIPPLE_OK;
}

/*
 * Only a folder that holds every file takes a root's rows. It may be a backup, so the old place stays a root,
 * and is scanned if it comes back. One that holds some of the very same files takes just the options, and the
 * scan follows those files one by one.
 */
static stipple_status follow(struct scan *scan, const struct root_match *match, stipple_error *error)
{
    if (match->absent > 0)
        return store_copy_roots(scan->store, match->root, match->folder, error);
    uint64_t files = 0;
    TRY(store_relocate(scan->store, match->root, match->folder, &files, error));
    scan->counts.moved += files;
    return store_copy_roots(scan->store, match->folder, match->root, error);
}

struct clue_search {
    const char *root;
    struct text_list *clues;
    size_t files;
};

static stipple_status add_clue(void *context, const struct placed_file *file, bool *is_last,
                               stipple_error *error)
{
    struct clue_search *search = context;
    if (file->state == STIPPLE_MISSING)
        return STIPPLE_OK;
    *is_last = ++search->files == FILES_TO_KNOW_A_FOLDER;
    const char *name = file->path + strlen(search->root) + 1;
    struct buffer clue = {0};
    stipple_status status = buffer_append(&clue, name, strcspn(name, "/"), error);
    if (status == STIPPLE_OK)
        status = buffer_append(&clue, search->root, strlen(search->root), error);
    if (status == STIPPLE_OK)
        status = text_list_add(search->clues, (const char *)clue.bytes, clue.size, error);
    buffer_release(&clue);
    return status;
}

/* Some file systems ignore case. */
static int compare_clues(const void *a, const void *b)
{
    return strcasecmp(*(char *const *)a, *(char *const *)b);
}

stipple_status scan_list_clues(struct scan *scan, struct text_list *clues, stipple_error *error)
{
    for (const struct root *root = scan->rules.roots; root < scan->rules.roots + scan->rules.count; root++)
        if (disk_state(&scan->rules, root->path, true) == STIPPLE_OFFLINE)
            TRY(store_visit_files_under(scan->store, root->path, ANY_VOLUME, add_clue,
                                        &(struct clue_search){root->path, clues, 0}, error));
    if (clues->count > 0)
        qsort(clues->items, clues->count, sizeof *clues->items, compare_clues);
    return STIPPLE_OK;
}

static stipple_status add_roots_with_name(const struct text_list *clues, const char *name,
                                          struct text_list *roots, stipple_error *error)
{
    char *text = text_from_path(name), *start = text ? path_join(text, "") : NULL;
    free(text);
    if (!start)
        return FAIL_NO_MEMORY(error);
    size_t at = 0;
    for (size_t end = clues->count; at < end;) {
        const size_t middle = at + (end - at) / 2;
        if (strcasecmp(clues->items[middle], start) < 0)
            at = middle + 1;
        else
            end = middle;
    }
    stipple_status status = STIPPLE_OK;
    const size_t size = strlen(start);
    for (; status == STIPPLE_OK && at < clues->count && strncasecmp(clues->items[at], start, size) == 0; at++)
        status =
            text_list_add(roots, clues->items[at] + size - 1, strlen(clues->items[at] + size - 1), error);
    free(start);
    return status;
}

static stipple_status list_likely_roots(const struct text_list *clues, const char *folder,
                                        struct text_list *roots, stipple_error *error)
{
    DIR *listing = clues->count > 0 ? disk_open_folder(folder) : NULL;
    if (!listing)
        return STIPPLE_OK;
    stipple_status status = STIPPLE_OK;
    for (const struct dirent *entry; status == STIPPLE_OK && (entry = readdir(listing));)
        status = add_roots_with_name(clues, entry->d_name, roots, error);
    closedir(listing);
    if (roots->count > 0)
        qsort(roots->items, roots->count, sizeof *roots->items, compare_clues);
    return status;
}

static stipple_status follow_first_match(struct scan *scan, const struct text_list *roots, const char *folder,
                                         stipple_error *error)
{
    for (size_t i = 0; i < roots->count; i++) {
        if (i > 0 && strcmp(roots->items[i], roots->items[i - 1]) == 0)
            continue;
        struct root_match match = {.root = roots->items[i], .folder = folder};
        TRY(store_visit_files_under(scan->store, match.root, ANY_VOLUME, match_file, &match, error));
        if (match.found > 0 && (match.absent == 0 || match.has_same_files)) {
            TRY(store_begin(scan->store, error));
            return store_end(scan->store, follow(scan, &match, error), error);
        }
    }
    return STIPPLE_OK;
}

stipple_status scan_follow_root(struct scan *scan, const struct text_list *clues, const char *folder,
                                stipple_error *error)
{
    struct text_list roots = {0};
    stipple_status status = list_likely_roots(clues, folder, &roots, error);
    if (status == STIPPLE_OK)
        status = follow_first_match(scan, &roots, folder, error);
    text_list_release(&roots);
    return status;
}

static stipple_status set_state_from_disk(void *context, const struct placed_file *file, bool *is_last,
                                          stipple_error *error)
{
    *is_last = false;
    if (file->state == STIPPLE_MISSING)
        return STIPPLE_OK;
    struct stat status;
    return store_set_file_state(
        context, file->id, disk_stat(file->path, &status) == 0 ? STIPPLE_PRESENT : STIPPLE_OFFLINE, error);
}

static stipple_status relocate(struct store *store, const char *old_folder, const char *new_folder,
                               uint64_t *files, stipple_error *error)
{
    if (strcmp(old_folder, "/") == 0 || strcmp(new_folder, "/") == 0)
        return FAIL(error, STIPPLE_INVALID, "relocate the folders under /, not / itself");
    TRY(store_relocate(store, old_folder, new_folder, files, error));
    if (*files == 0)
        return FAIL(error, STIPPLE_NOT_FOUND, "%s: no catalogued photo is under this folder", old_folder);
    return store_visit_files_under(store, new_folder, ANY_VOLUME, set_state_from_disk, store, error);
}

stipple_status stipple_relocate(stipple_catalogue *catalogue, const char *old_folder, const char *new_folder,
                                uint64_t *files, stipple_error *error)
{
    struct store *store = &catalogue->store;
    char *old_text = NULL, *new_text = NULL;
    TRY(store_begin_bulk(store, error));
    stipple_status status = store_resolve_path(store, old_folder, &old_text, error);
    if (status == STIPPLE_OK)
        status = store_resolve_path(store, new_folder, &new_text, error);
    if (status == STIPPLE_OK)
        status = relocate(store, old_text, new_text, files, error);
    free(old_text);
    free(new_text);
    return store_end_bulk(store, status, error);
}
