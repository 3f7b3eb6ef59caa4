/*
 * Paths first trade the old folder for a tab, which starts no real path, and then the tab for the new one.
 * So a folder can move into itself, and rows that are already at the new place can be dealt with between.
 */
#include "db/files.h"
#include "db/statement.h"

// clang-format off
#define LIFT_AND_SET(table, more) \
    "UPDATE " table " SET path = char(9) || substr(path, length(:old) + 1)" more " WHERE " SQL_WITHIN("path", ":old")
#define LIFT(table) LIFT_AND_SET(table, "")
#define IS_LIFTED(column) "(" column " >= char(9) AND " column " < char(10))"
#define LANDED(column) "(:new || substr(" column ", 2))"
#define LAND(table) \
    "UPDATE OR REPLACE " table " SET path = " LANDED("path") ", folder_id = (SELECT new.id FROM folders AS old" \
    " JOIN folders AS new ON new.path = " LANDED("old.path") " WHERE old.id = folder_id) WHERE " IS_LIFTED("path")
#define NEAREST(option) "(SELECT " option " FROM left_behind WHERE " option " NOT NULL ORDER BY length(path) DESC)"

/* Numbers :old and :new alike in every step, whichever of them it uses. */
#define STEP(sql) "WITH folders_given AS (SELECT :old, :new) " sql

static const char *const steps[] = {
    /* A folder takes along its own options, and those of the roots that it leaves. */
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
    STEP(LIFT("roots")),
    STEP(LIFT("folders")),
    /* The next scan takes the inodes and ctimes of the new place on trust. */
    STEP(LIFT_AND_SET("files", ", inode = NULL, changed = nullif(min(changed, 0), 0)") " AND path <> :old"),
    STEP(LIFT_AND_SET("skipped_files", ", changed = NULL")),
    /* Where both places were indexed, the old row stays if it is the same image, and otherwise the new. */
    STEP("DELETE FROM files WHERE id IN (SELECT iif(old.image_id = new.image_id, new.id, old.id) FROM files AS old"
         " JOIN files AS new ON new.path = " LANDED("old.path") " WHERE " IS_LIFTED("old.path") ")"),
    STEP("INSERT OR IGNORE INTO folders (path) SELECT " LANDED("path") " FROM folders WHERE " IS_LIFTED("path")),
    STEP(LAND("files")),
    STEP(LAND("skipped_files")),
    STEP("INSERT INTO roots SELECT " LANDED("path") ", is_named, labels, label_from_folder, label_pattern, excludes"
         " FROM roots WHERE " IS_LIFTED("path") SQL_MERGE_ROOTS),
    STEP("DELETE FROM roots WHERE " IS_LIFTED("path")),
    STEP("DELETE FROM folders WHERE " IS_LIFTED("path")),
};
// clang-format on

stipple_status store_relocate(struct store *store, const char *old_folder, const char *new_folder,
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
