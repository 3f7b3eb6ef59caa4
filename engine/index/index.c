/* stipple_index: records the paths and their options, then runs the steps of a scan. */
#include "base/file.h"
#include "classify/models.h"
#include "descriptors/redescribe.h"
#include "index/scan.h"

#include <stipple/labels.h>
#include <stipple/search.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

stipple_status stipple_index_check_options(const stipple_index_options *options, stipple_error *error)
{
    if (options->path_count == 0 && (options->labels || options->label_from_folder != STIPPLE_AS_BEFORE ||
                                     options->label_pattern || options->excludes))
        return FAIL(error, STIPPLE_INVALID, "name the paths that the label and exclude options are for");
    for (size_t i = 0; i < options->path_count; i++)
        if (!options->paths[i][0])
            return FAIL(error, STIPPLE_INVALID, "a path cannot be empty");
    for (size_t i = 0; options->labels && i < options->label_count; i++)
        TRY(stipple_label_check(options->labels[i], error));
    if (options->label_pattern && options->label_pattern[0]) {
        regex_t regex;
        TRY(rules_compile_pattern(options->label_pattern, &regex, error));
        regfree(&regex);
    }
    return STIPPLE_OK;
}

/* Joins items into lines. Globs lose a leading "./" and trailing slashes, which no catalogued path has. */
static stipple_status join_lines(const char *const *items, size_t count, bool are_globs, struct buffer *lines,
                                 stipple_error *error)
{
    for (size_t i = 0; items && i < count; i++) {
        const char *item = items[i] + (are_globs && strncmp(items[i], "./", 2) == 0 ? 2 : 0);
        size_t size = strlen(item);
        while (are_globs && size > 0 && item[size - 1] == '/')
            size--;
        TRY(buffer_append(lines, "\n", i > 0, error));
        TRY(buffer_append(lines, item, size, error));
    }
    return items ? buffer_append(lines, "", 1, error) : STIPPLE_OK;
}

/* A sidecar stands for its photos, since a list of changed files names only the sidecar. */
static stipple_status add_photos_of_sidecar(struct scan *scan, const char *sidecar, stipple_error *error)
{
    static const char files_of_stem[] =
        "SELECT path FROM files WHERE path = ?1 OR (path > ?1 || '.' AND path < ?1 || '/'"
        " AND substr(path, length(?1) + 2) NOT GLOB '*[./]*')";
    char *stem = strndup(sidecar, strlen(sidecar) - SIDECAR_SUFFIX_SIZE);
    const size_t first = scan->scopes.count;
    stipple_status status =
        stem ? store_texts(scan->store, files_of_stem, ARGS(TEXT(stem)), &scan->scopes, error)
             : FAIL_NO_MEMORY(error);
    free(stem);
    for (size_t i = first; status == STIPPLE_OK && i < scan->scopes.count; i++)
        status = rules_store_root(scan->store, &(struct root_options){.path = scan->scopes.items[i]}, error);
    return status;
}

static stipple_status add_root(struct scan *scan, const char *given, const struct root_options *root,
                               stipple_error *error)
{
    struct stat status;
    const int cause = disk_stat(root->path, &status) == 0 ? 0 : errno;
    bool is_known = false;
    TRY(store_knows_path(scan->store, root->path, &is_known, error));
    if (cause && !is_known)
        return FAIL(error, STIPPLE_NOT_FOUND, "%s: %s", given, strerror(cause));
    if (!cause && S_ISREG(status.st_mode) && listing_is_sidecar(root->path))
        return add_photos_of_sidecar(scan, root->path, error);
    TRY(text_list_add(&scan->scopes, root->path, strlen(root->path), error));
    return rules_store_root(scan->store, root, error);
}

static stipple_status add_roots(struct scan *scan, const stipple_index_options *options, stipple_error *error)
{
    struct buffer labels = {0}, excludes = {0};
    stipple_status status = join_lines(options->labels, options->label_count, false, &labels, error);
    if (status == STIPPLE_OK)
        status = join_lines(options->excludes, options->exclude_count, true, &excludes, error);
    for (size_t i = 0; status == STIPPLE_OK && i < options->path_count; i++) {
        char *text = rules_absolute_text(options->paths[i]);
        const struct root_options root = {.path = text,
                                          .is_named = true,
                                          .labels = (const char *)labels.bytes,
                                          .label_from_folder = options->label_from_folder,
                                          .label_pattern = options->label_pattern,
                                          .excludes = (const char *)excludes.bytes};
        status = text ? add_root(scan, options->paths[i], &root, error) : FAIL_NO_MEMORY(error);
        free(text);
    }
    buffer_release(&labels);
    buffer_release(&excludes);
    return status;
}

/* Keeps the outermost of the paths given, in their order; with none, takes the outermost roots. */
static stipple_status choose_scopes(struct scan *scan, bool wants_all, stipple_error *error)
{
    struct rules *rules = &scan->rules;
    struct text_list *scopes = &scan->scopes;
    for (size_t i = 0; wants_all && i < rules->count; i++)
        if (!rules->roots[i].is_forgotten)
            TRY(text_list_add(scopes, rules->roots[i].path, strlen(rules->roots[i].path), error));

    for (size_t i = 0; i < scopes->count; i++) {
        struct root *root = rules_find(rules, scopes->items[i], strlen(scopes->items[i]));
        if (root && !root->is_wanted)
            root->is_wanted = true;
        else
            scopes->items[i][0] = '\0';
    }
    size_t kept = 0;
    for (size_t i = 0; i < scopes->count; i++) {
        char *path = scopes->items[i];
        if (path[0] && !rules_is_under_wanted(rules_find(rules, path, strlen(path))))
            scopes->items[kept++] = path;
        else
            free(path);
    }
    scopes->count = kept;
    return STIPPLE_OK;
}

static stipple_status prepare(struct scan *scan, const stipple_index_options *options, stipple_error *error)
{
    TRY(scan_follow_roots(scan, options, error));
    if (options->path_count > 0) {
        TRY(store_begin(scan->store, error));
        TRY(store_end(scan->store, add_roots(scan, options, error), error));
    }
    TRY(rules_load(scan->store, &scan->rules, error));
    TRY(store_integer(scan->store, "SELECT max(id) FROM images", NO_ARGS, &scan->newest_image, error));
    return choose_scopes(scan, options->path_count == 0, error);
}

/* Counts the scopes' files that are missing, offline, unreadable or no pictures. */
static stipple_status count_unread(struct scan *scan, stipple_error *error)
{
    /* One range of the index covers the scope and some of its siblings, which SQL_WITHIN then leaves out. */
    // clang-format off
    static const char sql[] =
        "SELECT * FROM (SELECT total(state = 'missing'), total(state = 'offline')"
        "  FROM files INDEXED BY absent_files WHERE state <> 'present' AND origin = 'file'"
        "  AND path >= ?1 AND path < rtrim(?1, '/') || '0' AND " SQL_WITHIN("+path", "?1") "),"
        " (SELECT count(reason), total(reason IS NULL) FROM skipped_files WHERE " SQL_WITHIN("path", "?1") ")";
    // clang-format on
    for (size_t i = 0; i < scan->scopes.count; i++) {
        struct rows rows = store_select(scan->store, sql, ARGS(TEXT(scan->scopes.items[i])), error);
        if (rows_next(&rows)) {
            scan->counts.missing += (uint64_t)rows_integer(&rows, 0);
            scan->counts.offline += (uint64_t)rows_integer(&rows, 1);
            scan->counts.problems += (uint64_t)rows_integer(&rows, 2);
            scan->counts.ignored += (uint64_t)rows_integer(&rows, 3);
        }
        TRY(rows_finish(&rows));
    }
    return STIPPLE_OK;
}

static stipple_status run(struct scan *scan, const stipple_index_options *options, stipple_error *error)
{
    TRY(stipple_index_check_options(options, error));
    scan->own_files = store_own_files(scan->store);
    if (!scan->own_files.exists)
        return FAIL(error, STIPPLE_IO, "%s: %s", store_path(scan->store), strerror(errno));
    TRY(kinds_prepare(scan->catalogue, &model_retrainer, error));
    TRY(kind_resolve_planned(scan->catalogue, options->descriptor, &(struct kind){0}, error));
    TRY(describer_for_new_images(scan->catalogue, &scan->describer, error));
    TRY(prepare(scan, options, error));

    TRY(scan_survey(scan, error));
    /* The files of a root that was relocated just now were counted as moved. */
    scan->counts.moved =
        scan->counts.moved < scan->counts.unchanged ? scan->counts.moved : scan->counts.unchanged;
    scan->counts.unchanged -= scan->counts.moved;
    TRY(scan_run_pipeline(scan, error));
    TRY(scan_resolve_overwrites(scan, error));
    TRY(scan_resolve_moves(scan, error));
    TRY(store_begin_read(scan->store, error));
    TRY(store_end(scan->store, count_unread(scan, error), error));
    TRY(kinds_complete(scan->catalogue, options->descriptor, &model_retrainer, error));
    TRY(redescribe_provisional(scan->catalogue, error));
    TRY(redescribe_unmeasured(scan->catalogue, error));
    return stipple_search_pack(scan->catalogue, error);
}

stipple_status stipple_index(stipple_catalogue *catalogue, const stipple_index_options *options,
                             stipple_index_counts *counts, stipple_error *error)
{
    struct scan scan = {.catalogue = catalogue,
                        .store = &catalogue->store,
                        .retry = options->retry,
                        .reread = options->reread};
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    scan.volumes =
        (struct volumes){.store = scan.store, .rules = &scan.rules, .new_volume = file_time(now) / 1000 + 1};
    const stipple_status status = run(&scan, options, error);
    if (counts)
        *counts = scan.counts;
    volumes_release(&scan.volumes);
    rules_release(&scan.rules);
    stipple_describer_destroy(scan.describer);
    text_list_release(&scan.scopes);
    text_list_release(&scan.mount_points);
    id_list_release(&scan.added_arrivals);
    return status;
}
