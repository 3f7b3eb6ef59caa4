/*
 * Moving a whole folder's rows to a new path: when asked to (stipple_relocate), and when a scan is given a
 * new folder that holds the files of an offline root.
 */
#include "base/file.h"
#include "codec/picture.h"
#include "db/selection.h"
#include "index/scan.h"

#include <string.h>
#include <strings.h>

enum {
    SAMPLED_FILES = 32
};

/*
 * Paths are rewritten in two stages. First the old folder is replaced by a tab, which starts no real path,
 * and then the tab by the new folder. So a folder can move into itself, and rows that are already at the new
 * place can be dealt with in between.
 */
// clang-format off
#define DETACH_AND_SET(table, more) \
    "UPDATE " table " SET path = char(9) || substr(path, length(:old) + 1)" more " WHERE " SQL_WITHIN("path", ":old")
#define DETACH(table) DETACH_AND_SET(table, "")
#define IS_DETACHED(column) "(" column " >= char(9) AND " column " < char(10))"
#define NEW_PATH(column) "(:new || substr(" column ", 2))"
#define ATTACH(table) \
    "UPDATE OR REPLACE " table " SET path = " NEW_PATH("path") ", folder_id = (SELECT new.id FROM folders AS old" \
    " JOIN folders AS new ON new.path = " NEW_PATH("old.path") " WHERE old.id = folder_id) WHERE " IS_DETACHED("path")
#define NEAREST(option) "(SELECT " option " FROM left_behind WHERE " option " NOT NULL ORDER BY length(path) DESC)"

/* Numbers :old and :new alike in every step, whichever of them it uses. */
#define STEP(sql) "WITH folders_given AS (SELECT :old, :new) " sql

static const char *const steps[] = {
    /* A folder keeps its own options, and those that it inherited from roots above. */
    STEP(", left_behind AS (SELECT * FROM roots WHERE " SQL_WITHIN(":old", "path")
         " AND NOT " SQL_WITHIN(":new", "path") ")"
         " INSERT OR REPLACE INTO roots SELECT :old, 1, group_concat(labels, char(10)),"
         " " NEAREST("label_from_folder") ", " NEAREST("label_pattern") ", group_concat(excludes, char(10))"
         " FROM left_behind GROUP BY 1"),
    /* The folder's own name may be a label. */
    STEP("UPDATE files SET rules_stamp = NULL WHERE folder_id = (SELECT id FROM folders WHERE path = :old)"),
    STEP("DELETE FROM skipped_files WHERE path = :old"),
    STEP("UPDATE overwrites SET path = :new || substr(path, length(:old) + 1) WHERE " SQL_WITHIN("path", ":old")),
    STEP("UPDATE removed_files SET path = :new || substr(path, length(:old) + 1), is_relocated = 1"
         " WHERE " SQL_WITHIN("path", ":old")),
    STEP("UPDATE removed_files SET destination = :new || substr(destination, length(:old) + 1),"
         " landmark = :new || substr(landmark, length(:old) + 1) WHERE " SQL_WITHIN("landmark", ":old")),
    STEP(DETACH("roots")),
    STEP(DETACH("folders")),
    /* The next scan takes the inodes and ctimes of the new place on trust. */
    STEP(DETACH_AND_SET("files", ", inode = NULL, changed = nullif(min(changed, 0), 0)") " AND path <> :old"),
    STEP(DETACH_AND_SET("skipped_files", ", changed = NULL")),
    /* Where both places were indexed, the old row stays if it is the same image, and otherwise the new. */
    STEP("DELETE FROM files WHERE id IN (SELECT iif(old.image_id = new.image_id, new.id, old.id) FROM files AS old"
         " JOIN files AS new ON new.path = " NEW_PATH("old.path") " WHERE " IS_DETACHED("old.path") ")"),
    STEP("INSERT OR IGNORE INTO folders (path) SELECT " NEW_PATH("path") " FROM folders WHERE " IS_DETACHED("path")),
    STEP(ATTACH("files")),
    STEP(ATTACH("skipped_files")),
    STEP("INSERT INTO roots SELECT " NEW_PATH("path") ", is_named, labels, label_from_folder, label_pattern, excludes"
         " FROM roots WHERE " IS_DETACHED("path") SQL_MERGE_ROOTS),
    STEP("DELETE FROM roots WHERE " IS_DETACHED("path")),
    STEP("DELETE FROM folders WHERE " IS_DETACHED("path")),
};
// clang-format on

/* Rewrites every path at or under `old_folder`, inside the caller's transaction. */
static stipple_status rewrite_paths(struct store *store, const char *old_folder, const char *new_folder,
                                    uint64_t *files, stipple_error *error)
{
    int64_t count = 0;
    TRY(store_integer(store, "SELECT count(*) FROM files WHERE path <> ?1 AND " SQL_WITHIN("path", "?1"),
                      ARGS(TEXT(old_folder)), &count, error));
    *files = (uint64_t)count;
    for (size_t i = 0; count > 0 && i < COUNT_OF(steps); i++)
        TRY(store_run(store, steps[i], ARGS(TEXT(old_folder), TEXT(new_folder)), error));
    return STIPPLE_OK;
}

/* Gives `to`, and the folders under it, the options of the roots at the same places under `from`. */
static stipple_status copy_roots(struct store *store, const char *from, const char *to, stipple_error *error)
{
    return store_run(
        store,
        "INSERT OR IGNORE INTO roots SELECT ?2 || substr(path, length(?1) + 1), is_named, labels,"
        " label_from_folder, label_pattern, excludes FROM roots WHERE " SQL_WITHIN("path", "?1"),
        ARGS(TEXT(from), TEXT(to)), error);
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
static bool has_picture(char *path, const struct catalogued_file *file)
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

static stipple_status match_file(void *context, const struct catalogued_file *file, bool *is_last,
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
    *is_last = match->absent > 0 && (match->has_same_files || match->found + match->absent >= SAMPLED_FILES);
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
        return copy_roots(scan->store, match->root, match->folder, error);
    uint64_t files = 0;
    TRY(rewrite_paths(scan->store, match->root, match->folder, &files, error));
    scan->counts.moved += files;
    return copy_roots(scan->store, match->folder, match->root, error);
}

struct key_search {
    const char *root;
    struct text_list *keys;
    size_t files;
};

static stipple_status add_key(void *context, const struct catalogued_file *file, bool *is_last,
                              stipple_error *error)
{
    struct key_search *search = context;
    if (file->state == STIPPLE_MISSING)
        return STIPPLE_OK;
    *is_last = ++search->files == SAMPLED_FILES;
    const char *name = file->path + strlen(search->root) + 1;
    struct buffer key = {0};
    stipple_status status = buffer_append(&key, name, strcspn(name, "/"), error);
    if (status == STIPPLE_OK)
        status = buffer_append(&key, search->root, strlen(search->root), error);
    if (status == STIPPLE_OK)
        status = text_list_add(search->keys, (const char *)key.bytes, key.size, error);
    buffer_release(&key);
    return status;
}

/* Some file systems ignore case. */
static int compare_keys(const void *a, const void *b)
{
    return strcasecmp(*(char *const *)a, *(char *const *)b);
}

/*
 * To save trying every new folder against every offline root, the first few names in each root are listed. A
 * key is such a name followed by its root's path, and they are sorted.
 */
static stipple_status list_keys(struct scan *scan, struct text_list *keys, stipple_error *error)
{
    for (const struct root *root = scan->rules.roots; root < scan->rules.roots + scan->rules.count; root++)
        if (disk_state(&scan->rules, root->path, true) == STIPPLE_OFFLINE)
            TRY(catalogued_files_visit(scan->store, root->path, ANY_VOLUME, add_key,
                                       &(struct key_search){root->path, keys, 0}, error));
    if (keys->count > 0)
        qsort(keys->items, keys->count, sizeof *keys->items, compare_keys);
    return STIPPLE_OK;
}

static stipple_status add_roots_with_name(const struct text_list *keys, const char *name,
                                          struct text_list *roots, stipple_error *error)
{
    char *text = text_from_path(name), *start = text ? path_join(text, "") : NULL;
    free(text);
    if (!start)
        return FAIL_NO_MEMORY(error);
    size_t at = 0;
    for (size_t end = keys->count; at < end;) {
        const size_t middle = at + (end - at) / 2;
        if (strcasecmp(keys->items[middle], start) < 0)
            at = middle + 1;
        else
            end = middle;
    }
    stipple_status status = STIPPLE_OK;
    const size_t size = strlen(start);
    for (; status == STIPPLE_OK && at < keys->count && strncasecmp(keys->items[at], start, size) == 0; at++)
        status = text_list_add(roots, keys->items[at] + size - 1, strlen(keys->items[at] + size - 1), error);
    free(start);
    return status;
}

static stipple_status list_likely_roots(const struct text_list *keys, const char *folder,
                                        struct text_list *roots, stipple_error *error)
{
    DIR *listing = keys->count > 0 ? disk_open_folder(folder) : NULL;
    if (!listing)
        return STIPPLE_OK;
    stipple_status status = STIPPLE_OK;
    for (const struct dirent *entry; status == STIPPLE_OK && (entry = readdir(listing));)
        status = add_roots_with_name(keys, entry->d_name, roots, error);
    closedir(listing);
    if (roots->count > 0)
        qsort(roots->items, roots->count, sizeof *roots->items, compare_keys);
    return status;
}

static stipple_status follow_first_match(struct scan *scan, const struct text_list *roots, const char *folder,
                                         stipple_error *error)
{
    for (size_t i = 0; i < roots->count; i++) {
        if (i > 0 && strcmp(roots->items[i], roots->items[i - 1]) == 0)
            continue;
        struct root_match match = {.root = roots->items[i], .folder = folder};
        TRY(catalogued_files_visit(scan->store, match.root, ANY_VOLUME, match_file, &match, error));
        if (match.found > 0 && (match.absent == 0 || match.has_same_files)) {
            TRY(store_begin(scan->store, error));
            return store_end(scan->store, follow(scan, &match, error), error);
        }
    }
    return STIPPLE_OK;
}

static stipple_status follow_root(struct scan *scan, const struct text_list *keys, const char *folder,
                                  stipple_error *error)
{
    struct text_list roots = {0};
    stipple_status status = list_likely_roots(keys, folder, &roots, error);
    if (status == STIPPLE_OK)
        status = follow_first_match(scan, &roots, folder, error);
    text_list_release(&roots);
    return status;
}

static stipple_status follow_if_new(struct scan *scan, const char *folder, struct text_list *keys,
                                    stipple_error *error)
{
    bool is_known = false;
    TRY(store_knows_path(scan->store, folder, &is_known, error));
    if (!is_known && !scan->rules.roots) {
        TRY(rules_load(scan->store, &scan->rules, error));
        TRY(list_keys(scan, keys, error));
    }
    return is_known ? STIPPLE_OK : follow_root(scan, keys, folder, error);
}

stipple_status scan_follow_roots(struct scan *scan, const stipple_index_options *options,
                                 stipple_error *error)
{
    struct text_list keys = {0};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; status == STIPPLE_OK && i < options->path_count; i++) {
        struct stat given;
        if (stat(options->paths[i], &given) != 0 || !S_ISDIR(given.st_mode))
            continue;
        char *folder = rules_absolute_text(options->paths[i]);
        status = folder ? follow_if_new(scan, folder, &keys, error) : FAIL_NO_MEMORY(error);
        free(folder);
    }
    rules_release(&scan->rules);
    text_list_release(&keys);
    return status;
}

static stipple_status set_state_from_disk(void *context, const struct catalogued_file *file, bool *is_last,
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
    TRY(rewrite_paths(store, old_folder, new_folder, files, error));
    if (*files == 0)
        return FAIL(error, STIPPLE_NOT_FOUND, "%s: no catalogued photo is under this folder", old_folder);
    return catalogued_files_visit(store, new_folder, ANY_VOLUME, set_state_from_disk, store, error);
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
