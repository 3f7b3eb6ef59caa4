/* Storing and loading the roots, and applying their excludes and label options to a path. */
#include "index/rules.h"

#include "base/file.h"
#include "db/statement.h"
#include "labels/labels.h"

#include <fnmatch.h>
#include <string.h>
#include <xxhash.h>

static stipple_status split_lines(const char *text, struct text_list *lines, stipple_error *error)
{
    while (text && *text) {
        const size_t size = strcspn(text, "\n");
        if (size > 0)
            TRY(text_list_add(lines, text, size, error));
        text += size + (text[size] == '\n');
    }
    return STIPPLE_OK;
}

stipple_status rules_store_root(struct store *store, const struct root_options *root, stipple_error *error)
{
    const stipple_switch from_folder = root->label_from_folder;
    return store_run(store, "INSERT INTO roots VALUES (?, ?, ?, ?, ?, ?)" SQL_MERGE_ROOTS,
                     ARGS(TEXT(root->path), INTEGER(root->is_named), TEXT(root->labels),
                          from_folder == STIPPLE_AS_BEFORE ? NULL_VALUE : INTEGER(from_folder == STIPPLE_ON),
                          TEXT(root->label_pattern), TEXT(root->excludes)),
                     error);
}

static stipple_status add_root(struct rules *rules, const struct rows *row, stipple_error *error)
{
    if (!array_reserve(&rules->roots, &rules->capacity, rules->count + 1, sizeof *rules->roots))
        return FAIL_NO_MEMORY(error);
    struct root *root = &rules->roots[rules->count++];
    *root = (struct root){.path = strdup(rows_text(row, 0)),
                          .is_named = rows_integer(row, 1) > 0,
                          .is_forgotten = rows_integer(row, 1) < 0,
                          .label_from_folder = rows_is_null(row, 3)   ? STIPPLE_AS_BEFORE
                                               : rows_integer(row, 3) ? STIPPLE_ON
                                                                      : STIPPLE_OFF};
    const char *pattern = rows_text(row, 4);
    if (!root->path || (pattern && !(root->label_pattern = strdup(pattern))))
        return FAIL_NO_MEMORY(error);
    TRY(split_lines(rows_text(row, 2), &root->labels, error));
    return split_lines(rows_text(row, 5), &root->excludes, error);
}

static const struct root *find_above(const struct rules *rules, const char *path)
{
    for (size_t size = strlen(path); size-- > 1;) {
        const struct root *root = path[size] == '/' ? rules_find(rules, path, size) : NULL;
        if (root)
            return root;
    }
    return strcmp(path, "/") == 0 ? NULL : rules_find(rules, "/", 1);
}

static const char *pattern_of(const struct root *root)
{
    while (root && !root->label_pattern)
        root = root->parent;
    return root ? root->label_pattern : "";
}

static void inherit(const struct rules *rules, struct root *root)
{
    root->parent = find_above(rules, root->path);
    if (root->parent && root->label_from_folder == STIPPLE_AS_BEFORE)
        root->label_from_folder = root->parent->label_from_folder;

    const char *pattern = pattern_of(root);
    uint64_t stamp = XXH3_64bits_withSeed(pattern, strlen(pattern), root->label_from_folder == STIPPLE_ON);
    for (const struct root *above = root; above; above = above->parent)
        for (size_t i = 0; i < above->labels.count; i++)
            stamp = XXH3_64bits_withSeed(above->labels.items[i], strlen(above->labels.items[i]), stamp);
    root->stamp = (int64_t)stamp;
}

stipple_status rules_load(struct store *store, struct rules *rules, stipple_error *error)
{
    *rules = (struct rules){0};
    struct rows rows = store_select(
        store,
        "SELECT path, is_named, labels, label_from_folder, label_pattern, excludes FROM roots ORDER BY path",
        NO_ARGS, error);
    while (rows_next(&rows))
        rows.status = add_root(rules, &rows, error);
    TRY(rows_finish(&rows));
    for (size_t i = 0; i < rules->count; i++)
        inherit(rules, &rules->roots[i]);
    return STIPPLE_OK;
}

void rules_release(struct rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        free(rules->roots[i].path);
        free(rules->roots[i].label_pattern);
        text_list_release(&rules->roots[i].labels);
        text_list_release(&rules->roots[i].excludes);
    }
    free(rules->roots);
    if (rules->compiled_pattern)
        regfree(&rules->regex);
    *rules = (struct rules){0};
}

struct root *rules_find(const struct rules *rules, const char *path, size_t size)
{
    for (size_t low = 0, high = rules->count; low < high;) {
        struct root *root = &rules->roots[(low + high) / 2];
        const int order = strncmp(root->path, path, size);
        if (order == 0 && root->path[size] == '\0')
            return root;
        if (order < 0)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    return NULL;
}

const struct root *rules_governing(const struct rules *rules, const char *path)
{
    const struct root *root = rules_find(rules, path, strlen(path));
    return root ? root : find_above(rules, path);
}

/* Previews, bins and resource forks that other programs keep among the photos. */
static bool is_clutter(const char *name, bool is_folder)
{
    static const char *const folders[] = {
        ".*",
        "@eaDir",
        "#recycle",
        "#snapshot",
        "@Recycle",
        "$RECYCLE.BIN",
        "System Volume Information",
        "lost+found",
        "__MACOSX",
        "*.lrdata",
    };
    for (size_t i = 0; is_folder && i < COUNT_OF(folders); i++)
        if (fnmatch(folders[i], name, FNM_CASEFOLD) == 0)
            return true;
    return name[0] == '.' && name[1] == '_';
}

/* A glob with no slash is tried on the name, and any other on each ending of the path. */
static bool glob_matches(const char *glob, const char *path)
{
    if (!strchr(glob, '/'))
        return fnmatch(glob, path_name(path), 0) == 0;
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
        if (fnmatch(glob, slash + 1, 0) == 0)
            return true;
    return fnmatch(glob, path, 0) == 0;
}

bool rules_exclude(const struct root *root, const char *path, bool is_folder)
{
    for (; root; root = root->parent)
        for (size_t i = 0; i < root->excludes.count; i++)
            if (glob_matches(root->excludes.items[i], path))
                return true;
    return is_clutter(path_name(path), is_folder);
}

stipple_status rules_compile_pattern(const char *pattern, regex_t *regex, stipple_error *error)
{
    /* regcomp would take these for plain letters and a plain repeat, and so label the wrong files. */
    for (const char *at = pattern; *at; at += at[0] == '\\' && at[1] ? 2 : 1) {
        if (at[0] == '\\' && (at[1] == 'd' || at[1] == 'D'))
            return FAIL(error, STIPPLE_INVALID, "the label pattern is POSIX, which spells \\d as [0-9]");
        if ((at[0] == '*' || at[0] == '+') && at[1] == '?')
            return FAIL(error, STIPPLE_INVALID,
                        "the label pattern is POSIX, which has no lazy repeats; try [^_]+");
    }
    const int result = regcomp(regex, pattern, REG_EXTENDED);
    if (result == 0)
        return STIPPLE_OK;
    char cause[128];
    regerror(result, regex, cause, sizeof cause);
    return FAIL(error, STIPPLE_INVALID, "the label pattern '%s' is wrong: %s", pattern, cause);
}

static stipple_status derive(struct store *store, int64_t file_id, const char *start, size_t size,
                             const char *source, stipple_error *error)
{
    char *label = strndup(start, size);
    if (!label)
        return FAIL_NO_MEMORY(error);
    label_replace_controls(label);
    const stipple_status status = label_derive(store, file_id, label, source, error);
    free(label);
    return status;
}

static stipple_status label_by_pattern(struct rules *rules, struct store *store, const char *pattern,
                                       const char *name, int64_t file_id, stipple_error *error)
{
    if (!rules->compiled_pattern || strcmp(pattern, rules->compiled_pattern) != 0) {
        if (rules->compiled_pattern)
            regfree(&rules->regex);
        rules->compiled_pattern = NULL;
        TRY(rules_compile_pattern(pattern, &rules->regex, error));
        rules->compiled_pattern = pattern;
    }
    regmatch_t matches[2];
    if (regexec(&rules->regex, name, 2, matches, 0) != 0)
        return STIPPLE_OK;
    const regmatch_t match = matches[rules->regex.re_nsub > 0];
    if (match.rm_so < 0)
        return STIPPLE_OK;
    return derive(store, file_id, name + match.rm_so, (size_t)(match.rm_eo - match.rm_so), "pattern", error);
}

stipple_status rules_label(struct rules *rules, struct store *store, const char *path, int64_t file_id,
                           int64_t image_id, bool is_new, stipple_error *error)
{
    if (!is_new) {
        TRY(labels_clear_derived(store, file_id, "folder", error));
        TRY(labels_clear_derived(store, file_id, "pattern", error));
    }
    const struct root *root = rules_governing(rules, path);
    for (const struct root *above = root; above; above = above->parent)
        for (size_t i = 0; i < above->labels.count; i++)
            TRY(label_offer(store, image_id, above->labels.items[i], error));

    const char *name = path_name(path);
    const char *slash = name > path + 1 ? memrchr(path, '/', (size_t)(name - 1 - path)) : NULL;
    if (root && root->label_from_folder == STIPPLE_ON && slash)
        TRY(derive(store, file_id, slash + 1, (size_t)(name - 2 - slash), "folder", error));
    const char *pattern = pattern_of(root);
    return pattern[0] ? label_by_pattern(rules, store, pattern, name, file_id, error) : STIPPLE_OK;
}

char *rules_absolute_text(const char *path)
{
    char *absolute = path_absolute(path);
    char *text = absolute ? text_from_path(absolute) : NULL;
    free(absolute);
    return text;
}

bool rules_is_under_wanted(const struct root *root)
{
    while ((root = root->parent))
        if (root->is_wanted)
            return true;
    return false;
}
