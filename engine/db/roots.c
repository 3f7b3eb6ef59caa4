#include "db/roots.h"

#include "db/statement.h"

#include <string.h>

enum {
    FILES_A_PAGE = 128
};

stipple_status store_visit_roots(struct store *store, root_visitor *visit, void *context,
                                 stipple_error *error)
{
    struct rows rows = store_select(
        store,
        "SELECT path, is_named, labels, label_from_folder, label_pattern, excludes FROM roots ORDER BY path",
        NO_ARGS, error);
    while (rows_next(&rows)) {
        const stipple_switch from_folder = rows_is_null(&rows, 3)   ? STIPPLE_AS_BEFORE
                                           : rows_integer(&rows, 3) ? STIPPLE_ON
                                                                    : STIPPLE_OFF;
        const struct root_row root = {
            rows_text(&rows, 0), rows_integer(&rows, 1) > 0, rows_text(&rows, 2),       from_folder,
            rows_text(&rows, 4), rows_text(&rows, 5),        rows_integer(&rows, 1) < 0};
        rows.status = visit(context, &root, error);
    }
    return rows_finish(&rows);
}

stipple_status store_put_root(struct store *store, const struct root_row *root, stipple_error *error)
{
    const stipple_switch from_folder = root->label_from_folder;
    return store_run(store, "INSERT INTO roots VALUES (?, ?, ?, ?, ?, ?)" SQL_MERGE_ROOTS,
                     ARGS(TEXT(root->path), INTEGER(root->is_named), TEXT(root->labels),
                          from_folder == STIPPLE_AS_BEFORE ? NULL_VALUE : INTEGER(from_folder == STIPPLE_ON),
                          TEXT(root->label_pattern), TEXT(root->excludes)),
                     error);
}

stipple_status store_knows_path(struct store *store, const char *path, bool *is_known, stipple_error *error)
{
    int64_t found = 0;
    TRY(store_integer(store,
                      "SELECT 1 FROM roots WHERE " SQL_WITHIN(
                          "path", "?1") " UNION ALL"
                                        " SELECT 1 FROM files WHERE " SQL_WITHIN("path", "?1"),
                      ARGS(TEXT(path)), &found, error));
    *is_known = found != 0;
    return STIPPLE_OK;
}

struct page {
    struct placed_file files[FILES_A_PAGE];
    struct text_list paths;
};

static stipple_status read_page(struct store *store, const char *folder, const char *after, int64_t volume,
                                size_t most, struct page *page, stipple_error *error)
{
    struct rows rows = store_select(store,
                                    "SELECT id, path, " SQL_STATE ", bytes, modified, inode, changed, volume,"
                                    " (SELECT hash FROM images WHERE id = image_id) FROM files"
                                    " WHERE path > coalesce(?2, rtrim(?1, '/') || '/')"
                                    " AND path < rtrim(?1, '/') || '0' AND ?3 IN (-1, volume)"
                                    " ORDER BY path LIMIT ?4",
                                    ARGS(TEXT(folder), TEXT(after), INTEGER(volume), INTEGER(most)), error);
    while (rows_next(&rows)) {
        struct placed_file *file = &page->files[page->paths.count];
        *file = (struct placed_file){.id = rows_integer(&rows, 0),
                                     .state = (stipple_state)rows_integer(&rows, 2),
                                     .stamp = {.bytes = rows_integer(&rows, 3),
                                               .modified = rows_integer(&rows, 4),
                                               .inode = rows_integer(&rows, 5),
                                               .changed = rows_integer(&rows, 6),
                                               .volume = rows_integer(&rows, 7)}};
        size_t hash_size;
        const void *hash = rows_blob(&rows, 8, &hash_size);
        if (hash_size == sizeof file->hash)
            memcpy(file->hash, hash, hash_size);
        const char *path = rows_text(&rows, 1);
        rows.status = text_list_add(&page->paths, path, strlen(path), error);
    }
    return rows_finish(&rows);
}

stipple_status store_visit_files_under(struct store *store, const char *folder, int64_t volume,
                                       placed_file_visitor *visit, void *context, stipple_error *error)
{
    struct text_list earlier = {0};
    stipple_status status = STIPPLE_OK;
    /* Most visits end at the first file. */
    bool is_last = false;
    for (size_t most = 2; status == STIPPLE_OK && !is_last; most = FILES_A_PAGE) {
        struct page page = {0};
        status = read_page(store, folder, earlier.count ? earlier.items[earlier.count - 1] : NULL, volume,
                           most, &page, error);
        for (size_t i = 0; status == STIPPLE_OK && !is_last && i < page.paths.count; i++) {
            page.files[i].path = page.paths.items[i];
            status = visit(context, &page.files[i], &is_last, error);
        }
        is_last = is_last || page.paths.count < most;
        text_list_release(&earlier);
        earlier = page.paths;
    }
    text_list_release(&earlier);
    return status;
}

stipple_status store_copy_roots(struct store *store, const char *from, const char *to, stipple_error *error)
{
    return store_run(
        store,
        "INSERT OR IGNORE INTO roots SELECT ?2 || substr(path, length(?1) + 1), is_named, labels,"
        " label_from_folder, label_pattern, excludes FROM roots WHERE " SQL_WITHIN("path", "?1"),
        ARGS(TEXT(from), TEXT(to)), error);
}
