/*
 * The survey: walks folders in name order, files before subfolders, and queues a work item for whatever
 * differs from the catalogue.
 */
#include "base/file.h"
#include "index/scan.h"

#include <stdio.h>
#include <string.h>

enum {
    FILES_A_TRANSACTION = 128 /* of files that were named one by one, where a lock for each would dominate */
};

/* A row of `files` or of `skipped_files`. A path can have both. */
struct known_file {
    const char *path;
    int64_t file_id; /* 0 for a skipped file */
    stipple_state state;
    struct file_stamp stamp; /* `bytes` is -1 for a skipped file that is to be tried again */
};

/* What the catalogue holds for one entry of a listing, from either row. */
struct known_entry {
    int64_t file_id;
    stipple_state state;
    struct file_stamp stamp;
    bool was_skipped;
    bool is_skipped_unchanged;
};

struct comparison {
    struct scan *scan;
    const char *folder;
    const struct root *root;
    const struct listing *listing;
    struct known_entry *known_entries; /* one an entry; may be NULL for an empty listing */
    size_t last_found;
    stipple_state absent_state; /* of known files that are not listed */
};

struct file_stamp scan_read_stamp(const struct rows *rows, int first_column)
{
    return (struct file_stamp){rows_integer(rows, first_column),     rows_integer(rows, first_column + 1),
                               rows_integer(rows, first_column + 2), rows_integer(rows, first_column + 3),
                               rows_integer(rows, first_column + 4), rows_integer(rows, first_column + 5),
                               rows_integer(rows, first_column + 6)};
}

static stipple_status enqueue(struct store *store, const struct work_item *item, stipple_error *error)
{
    const struct file_stamp *stamp = &item->stamp;
    return store_run(store, "INSERT INTO temp.work_items VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     ARGS(INTEGER(item->kind), TEXT(item->path), INTEGER(item->file_id),
                          INTEGER(stamp->bytes), INTEGER(stamp->modified), INTEGER(stamp->inode),
                          INTEGER(stamp->changed), INTEGER(stamp->volume), INTEGER(stamp->rules_stamp),
                          INTEGER(stamp->sidecar_stamp), TEXT(item->sidecars), TEXT(item->reason)),
                     error);
}

/* The ctime reveals a write that kept the mtime. The inode reveals that the whole folder was replaced. */
static bool is_same_file(const struct comparison *comparison, const struct file_stamp *known,
                         const struct file_stamp *now)
{
    return known->bytes == now->bytes && known->modified == now->modified &&
           (known->changed == 0 || known->changed == now->changed) &&
           (known->inode == 0 || known->inode == now->inode || comparison->listing->has_unstable_inodes);
}

static stipple_status note_absent(const struct comparison *comparison, const struct known_file *file,
                                  stipple_state state, stipple_error *error)
{
    struct scan *scan = comparison->scan;
    bool is_here = true;
    if (file->file_id && state == STIPPLE_MISSING && file->state != STIPPLE_MISSING && comparison->folder)
        TRY(volumes_is_here(&scan->volumes, comparison->folder, file->stamp.volume, &is_here, error));
    state = is_here ? state : STIPPLE_OFFLINE;
    if (file->file_id == 0 ? state == STIPPLE_OFFLINE : state == file->state)
        return STIPPLE_OK;
    struct work_item item = {.path = file->path, .file_id = file->file_id};
    item.kind = file->file_id == 0 ? ITEM_FORGET : state == STIPPLE_OFFLINE ? ITEM_OFFLINE : ITEM_MISSING;
    return enqueue(scan->store, &item, error);
}

static stipple_status match_known(struct comparison *comparison, const struct known_file *file,
                                  stipple_error *error)
{
    const size_t at = listing_find(comparison->listing, path_name(file->path), comparison->last_found + 1);
    if (!comparison->known_entries || at >= comparison->listing->count)
        return note_absent(comparison, file, comparison->absent_state, error);

    comparison->last_found = at;
    const struct entry *entry = &comparison->listing->entries[at];
    struct known_entry *known = &comparison->known_entries[at];
    if (file->file_id == 0) {
        known->was_skipped = true;
        known->is_skipped_unchanged = is_same_file(comparison, &file->stamp, &entry->stamp);
        return STIPPLE_OK;
    }
    /* A link that dangles may lead to a disk that is unplugged. */
    if (entry->kind != ENTRY_FILE)
        return note_absent(comparison, file, entry->kind == ENTRY_BROKEN ? STIPPLE_OFFLINE : STIPPLE_MISSING,
                           error);
    known->file_id = file->file_id;
    known->state = file->state;
    known->stamp = file->stamp;
    return STIPPLE_OK;
}

#define SELECT_KNOWN(condition)                                                                              \
    "SELECT path, id, " SQL_STATE ", " SQL_STAMP " FROM files WHERE " condition                              \
    " UNION ALL SELECT path, 0, 0, iif(codec_generation = ?2 AND bytes NOT NULL, bytes, -1), modified,"      \
    " 0, changed, 0, 0, 0 FROM skipped_files WHERE " condition

static stipple_status match_rows(struct comparison *comparison, const char *sql, struct argument key,
                                 stipple_error *error)
{
    struct rows rows =
        store_select(comparison->scan->store, sql, ARGS(key, INTEGER(CODEC_GENERATION)), error);
    while (rows_next(&rows)) {
        const struct known_file file = {rows_text(&rows, 0), rows_integer(&rows, 1),
                                        (stipple_state)rows_integer(&rows, 2), scan_read_stamp(&rows, 3)};
        rows.status = match_known(comparison, &file, error);
    }
    return rows_finish(&rows);
}

static stipple_status match_path(struct comparison *comparison, const char *path, stipple_error *error)
{
    return match_rows(comparison, SELECT_KNOWN("path = ?1"), TEXT(path), error);
}

/* Matches the rows of the files directly in the folder, and notes that the folder was seen. */
static stipple_status match_folder(struct comparison *comparison, stipple_error *error)
{
    struct store *store = comparison->scan->store;
    int64_t id = 0;
    TRY(store_integer(store, "SELECT id FROM folders WHERE path = ?", ARGS(TEXT(comparison->folder)), &id,
                      error));
    if (id == 0)
        return STIPPLE_OK;
    TRY(store_run(store, "INSERT OR IGNORE INTO temp.seen_folders VALUES (?)", ARGS(INTEGER(id)), error));
    return match_rows(comparison, SELECT_KNOWN("folder_id = ?1"), INTEGER(id), error);
}

static stipple_status report(struct scan *scan, const char *path, const char *problem, int cause,
                             stipple_error *error)
{
    char reason[256];
    snprintf(reason, sizeof reason, "%s%s%s", problem, cause ? ": " : "", cause ? strerror(cause) : "");
    return enqueue(scan->store, &(struct work_item){.kind = ITEM_REPORT, .path = path, .reason = reason},
                   error);
}

static bool is_catalogue(const struct scan *scan, const struct entry *entry, const char *path)
{
    const struct stat found = {.st_dev = entry->device, .st_ino = (ino_t)entry->stamp.inode};
    return own_files_match(scan->own_files, path, &found) != NOT_OWN_FILE;
}

static stipple_status choose_volume(const struct comparison *comparison, const struct known_entry *known,
                                    bool is_unchanged, int64_t *volume, stipple_error *error)
{
    struct volumes *volumes = &comparison->scan->volumes;
    bool keeps_own = is_unchanged;
    *volume = known->stamp.volume;
    if (!keeps_own && known->file_id)
        TRY(volumes_is_here(volumes, comparison->folder, *volume, &keeps_own, error));
    return keeps_own ? STIPPLE_OK : volumes_current(volumes, comparison->folder, volume, error);
}

static stipple_status compare_file(const struct comparison *comparison, const struct entry *entry,
                                   const struct known_entry *known, const char *path, const struct root *root,
                                   stipple_error *error)
{
    struct scan *scan = comparison->scan;
    if (is_catalogue(scan, entry, path) || (known->is_skipped_unchanged && !scan->retry && !scan->reread))
        return STIPPLE_OK;
    struct work_item item = {
        .kind = ITEM_READ, .path = path, .file_id = known->file_id, .stamp = entry->stamp};
    item.stamp.rules_stamp = root ? root->stamp : 0;
    const bool is_unchanged = known->file_id && !known->was_skipped && !scan->reread &&
                              is_same_file(comparison, &known->stamp, &entry->stamp);
    if (!is_unchanged || known->stamp.sidecar_stamp != entry->stamp.sidecar_stamp)
        item.sidecars = entry->sidecars ? entry->sidecars : "";

    if (is_unchanged) {
        scan->counts.unchanged++;
        if (known->state == STIPPLE_PRESENT && known->stamp.rules_stamp == item.stamp.rules_stamp &&
            known->stamp.changed == item.stamp.changed && !item.sidecars)
            return STIPPLE_OK;
        item.kind = ITEM_REFRESH;
    }
    TRY(choose_volume(comparison, known, is_unchanged, &item.stamp.volume, error));
    return enqueue(scan->store, &item, error);
}

static stipple_status compare_entry(const struct comparison *comparison, size_t index, const char *path,
                                    struct text_list *subfolders, stipple_error *error)
{
    struct scan *scan = comparison->scan;
    const struct entry *entry = &comparison->listing->entries[index];
    const struct known_entry *known = &comparison->known_entries[index];
    const struct work_item forget = {.kind = ITEM_FORGET, .path = path};
    const bool is_folder = entry->kind == ENTRY_FOLDER || entry->kind == ENTRY_FOLDER_LINK;
    struct root *own_root = rules_find(&scan->rules, path, strlen(path));
    if ((own_root && own_root->is_forgotten) ||
        (!(own_root && own_root->is_named) && rules_exclude(comparison->root, path, is_folder))) {
        scan->counts.excluded++;
        return known->was_skipped ? enqueue(scan->store, &forget, error) : STIPPLE_OK;
    }
    if (own_root)
        own_root->is_visited = true;

    switch (entry->kind) {
    case ENTRY_FILE:
        return compare_file(comparison, entry, known, path, own_root ? own_root : comparison->root, error);
    case ENTRY_FOLDER:
        TRY(text_list_add(subfolders, path, strlen(path), error));
        /* Remembering where another disk begins lets its files go offline, and not missing. */
        if (!own_root && entry->device != comparison->listing->device)
            TRY(text_list_add(&scan->mount_points, path, strlen(path), error));
        return known->was_skipped ? enqueue(scan->store, &forget, error) : STIPPLE_OK;
    case ENTRY_FOLDER_LINK:
        return report(scan, path, "a link to a folder, which is not followed; index it by name", 0, error);
    case ENTRY_BROKEN:
        return report(scan, path, entry->is_link ? "a broken link" : "cannot be examined", entry->cause,
                      error);
    case ENTRY_SPECIAL:
        scan->counts.ignored++;
        return STIPPLE_OK;
    default:
        return STIPPLE_OK;
    }
}

/* `only` names the one file to compare, or is NULL for the whole folder. */
static stipple_status compare_entries(struct comparison *comparison, const char *only,
                                      struct text_list *subfolders, stipple_error *error)
{
    TRY(only ? match_path(comparison, only, error) : match_folder(comparison, error));

    const size_t folder_size = strcmp(comparison->folder, "/") == 0 ? 0 : strlen(comparison->folder);
    struct buffer path = {0};
    stipple_status status = buffer_append(&path, comparison->folder, folder_size, error);
    if (status == STIPPLE_OK)
        status = buffer_append(&path, "/", 1, error);
    for (size_t i = 0; status == STIPPLE_OK && i < comparison->listing->count; i++) {
        const char *name = comparison->listing->entries[i].name;
        path.size = folder_size + 1;
        status = buffer_append(&path, name, strlen(name) + 1, error);
        if (status == STIPPLE_OK && (!only || strcmp(only, (const char *)path.bytes) == 0))
            status = compare_entry(comparison, i, (const char *)path.bytes, subfolders, error);
    }
    buffer_release(&path);
    return status;
}

static stipple_status compare(struct scan *scan, const char *folder, const char *only,
                              const struct listing *listing, stipple_state absent_state,
                              struct text_list *subfolders, stipple_error *error)
{
    scan->surveyed += listing->count;
    TRY(work_report(&scan->catalogue->work, "Looking", scan->surveyed, 0, error));
    struct comparison comparison = {
        .scan = scan,
        .folder = folder,
        .root = rules_governing(&scan->rules, folder),
        .listing = listing,
        .known_entries = array_zeroed(listing->count, sizeof(struct known_entry)),
        .absent_state = absent_state,
    };
    if (!comparison.known_entries)
        return FAIL_NO_MEMORY(error);
    stipple_status status = store_begin_read(scan->store, error);
    if (status == STIPPLE_OK)
        status = store_end(scan->store, compare_entries(&comparison, only, subfolders, error), error);
    free(comparison.known_entries);
    return status;
}

static stipple_status survey_folder(struct scan *scan, const char *folder, stipple_error *error)
{
    const bool is_offline_root = rules_find(&scan->rules, folder, strlen(folder)) &&
                                 disk_state(&scan->rules, folder, true) == STIPPLE_OFFLINE;
    struct listing listing;
    struct text_list subfolders = {0};
    stipple_status status = listing_of_folder(folder, &listing, error);
    if (status == STIPPLE_OK && listing.cause)
        status = report(scan, folder, "the folder cannot be listed", listing.cause, error);
    else if (status == STIPPLE_OK)
        status = compare(scan, folder, NULL, &listing, is_offline_root ? STIPPLE_OFFLINE : STIPPLE_MISSING,
                         &subfolders, error);
    listing_release(&listing);
    for (size_t i = 0; status == STIPPLE_OK && i < subfolders.count; i++)
        status = survey_folder(scan, subfolders.items[i], error);
    text_list_release(&subfolders);
    return status;
}

static stipple_status survey_file(struct scan *scan, const char *path, stipple_error *error)
{
    char *folder = path_folder(path);
    struct listing listing = {0};
    struct text_list subfolders = {0};
    stipple_status status = folder ? listing_of_file(path, &listing, error) : FAIL_NO_MEMORY(error);
    /* Without its folder open, the kind of file system is not known. The ctime is enough. */
    listing.has_unstable_inodes = true;
    const bool is_offline = listing.count == 0 && disk_state(&scan->rules, path, false) == STIPPLE_OFFLINE;
    if (status == STIPPLE_OK)
        status = compare(scan, folder, path, &listing, is_offline ? STIPPLE_OFFLINE : STIPPLE_MISSING,
                         &subfolders, error);
    text_list_release(&subfolders);
    listing_release(&listing);
    free(folder);
    return status;
}

static bool is_folder_now(const char *path)
{
    struct stat status;
    return disk_stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Takes the file at `*next` and some of those that follow it. */
static stipple_status survey_files(struct scan *scan, const struct text_list *paths, size_t *next,
                                   stipple_error *error)
{
    do
        TRY(survey_file(scan, paths->items[(*next)++], error));
    while (*next % FILES_A_TRANSACTION != 0 && *next < paths->count && !is_folder_now(paths->items[*next]));
    return STIPPLE_OK;
}

static stipple_status survey_paths(struct scan *scan, const struct text_list *paths, stipple_error *error)
{
    struct comparison with_nothing = {
        .scan = scan, .listing = &(struct listing){0}, .absent_state = STIPPLE_MISSING};
    for (size_t next = 0; next < paths->count;) {
        if (is_folder_now(paths->items[next])) {
            /* It may have been unreadable last time. */
            TRY(match_path(&with_nothing, paths->items[next], error));
            TRY(survey_folder(scan, paths->items[next++], error));
        } else {
            TRY(store_begin_read(scan->store, error));
            TRY(store_end(scan->store, survey_files(scan, paths, &next, error), error));
        }
    }
    return STIPPLE_OK;
}

static stipple_status list_unseen(struct scan *scan, struct text_list *folders, stipple_error *error)
{
    static const char sql[] =
        "SELECT path FROM folders WHERE id NOT IN temp.seen_folders AND " SQL_WITHIN("path", "?1");
    for (size_t i = 0; i < scan->scopes.count; i++)
        TRY(store_texts(scan->store, sql, ARGS(TEXT(scan->scopes.items[i])), folders, error));
    return STIPPLE_OK;
}

/* Deals with the known folders that the walk did not come upon. */
static stipple_status survey_unseen(struct scan *scan, stipple_error *error)
{
    const struct listing nothing = {0};
    struct text_list folders = {0};
    TRY(store_begin_read(scan->store, error));
    stipple_status status = store_end(scan->store, list_unseen(scan, &folders, error), error);
    for (size_t i = 0; status == STIPPLE_OK && i < folders.count; i++) {
        /* One that is still there was excluded, and its files stay as they are. */
        const stipple_state state = disk_state(&scan->rules, folders.items[i], true);
        if (state != STIPPLE_PRESENT)
            status = compare(scan, folders.items[i], NULL, &nothing, state, NULL, error);
    }
    text_list_release(&folders);
    return status;
}

stipple_status scan_survey(struct scan *scan, stipple_error *error)
{
    TRY(store_script(
        scan->store,
        "CREATE TEMP TABLE IF NOT EXISTS seen_folders (id INTEGER PRIMARY KEY);"
        "CREATE TEMP TABLE IF NOT EXISTS work_items (id INTEGER PRIMARY KEY, kind, path, file_id, bytes,"
        " modified, inode, changed, volume, rules_stamp, sidecar_stamp, sidecars, reason);"
        "DELETE FROM temp.seen_folders; DELETE FROM temp.work_items",
        error));
    TRY(survey_paths(scan, &scan->scopes, error));
    /* A path that was asked for by name is visited even under a folder that is left out. */
    for (size_t i = 0; i < scan->rules.count; i++) {
        struct root *root = &scan->rules.roots[i];
        struct stat status;
        if (root->is_named && !root->is_visited && rules_is_under_wanted(root) &&
            disk_stat(root->path, &status) == 0)
            TRY(survey_paths(scan, &(struct text_list){.items = &root->path, .count = 1}, error));
    }
    TRY(survey_unseen(scan, error));
    if (scan->mount_points.count == 0)
        return STIPPLE_OK;
    TRY(store_begin(scan->store, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; status == STIPPLE_OK && i < scan->mount_points.count; i++)
        status =
            rules_store_root(scan->store, &(struct root_options){.path = scan->mount_points.items[i]}, error);
    return store_end(scan->store, status, error);
}
