/*
 * Merging catalogues. The rows of all sources are copied in one transaction (merge_sql.c). Then, with no lock
 * held, missing vectors and keypoints are computed and the sources' models are trained again.
 */
#include "exchange/exchange.h"

#include "base/file.h"
#include "classify/models.h"
#include "classify/training_set.h"
#include "db/store.h"
#include "descriptors/redescribe.h"
#include "descriptors/upgrade.h"

#include <stipple/search.h>

#include <stdlib.h>
#include <string.h>

enum {
    LOCK_WAIT_MILLISECONDS = 30000
};

typedef stipple_status source_step(struct merge *merge, stipple_catalogue *source, stipple_error *error);

/* Gives a read-only connection in the present format. Close it even on failure. */
static stipple_status open_source(const char *path, sqlite3 **connection, stipple_error *error)
{
    if (sqlite3_open_v2(path, connection, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return FAIL(error, STIPPLE_IO, "%s: cannot be opened: %s", path,
                    strerror(sqlite3_system_errno(*connection)));
    sqlite3_busy_timeout(*connection, LOCK_WAIT_MILLISECONDS);
    sqlite3_db_config(*connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    if (sqlite3_exec(*connection, "PRAGMA schema_version", NULL, NULL, NULL) == SQLITE_READONLY)
        return FAIL_WITH(error, STIPPLE_DAMAGED, STIPPLE_REMEDY_RECOVER,
                         "%s: a write to it was cut short; opening it by itself will undo that", path);

    struct store source = {.connection = *connection, .is_borrowed = true};
    bool is_older = false;
    sqlite3 *copy;
    TRY(migrate_is_older(&source, &is_older, error));
    if (!is_older)
        return STIPPLE_OK;
    TRY(migrate_copy(&source, &copy, error));
    sqlite3_close_v2(*connection);
    *connection = copy;
    return STIPPLE_OK;
}

/* The step may be NULL. */
static stipple_status visit_source(struct merge *merge, const char *path, source_step *step,
                                   stipple_error *error)
{
    /* An absolute path is never taken for a URI. */
    char *absolute = path_absolute(path);
    if (!absolute)
        return FAIL_NO_MEMORY(error);
    sqlite3 *connection = NULL;
    stipple_catalogue *source = NULL;
    stipple_status status = open_source(absolute, &connection, error);
    if (status == STIPPLE_OK)
        status = catalogue_borrow(connection, &source, error);
    if (status == STIPPLE_OK && step) {
        status = step(merge, source, error);
        if (status != STIPPLE_OK && error && strncmp(error->message, absolute, strlen(absolute)) != 0)
            error_name(error, path);
    }
    stipple_catalogue_close(source);
    sqlite3_close_v2(connection);
    free(absolute);
    return status;
}

stipple_status stipple_merge_check(const char *source, stipple_error *error)
{
    return visit_source(NULL, source, NULL, error);
}

static stipple_status compare_conditions(stipple_catalogue *source, stipple_catalogue *target,
                                         const struct stored_model *model,
                                         struct selection_comparison *comparison, stipple_error *error)
{
    bool has_run;
    TRY(stored_model_select(source, model, &comparison->there, error));
    TRY(condition_try(target, model->options.where, &comparison->here, &has_run, error));
    comparison->differs = !has_run;
    return selections_compare(&source->store, &target->store, comparison, error);
}

/*
 * A model's condition can depend on the source's own tables, ids or models. Unless it picks the same of the
 * source's photos here, it is replaced by one for those that it picked there, and any that are added later.
 */
static stipple_status carry_condition(stipple_catalogue *source, stipple_catalogue *target,
                                      struct stored_model *model, struct buffer *condition,
                                      stipple_error *error)
{
    if (target->add_functions && !source->add_functions &&
        target->add_functions(source->store.connection) != SQLITE_OK)
        return FAIL_NO_MEMORY(error);
    source->add_functions = target->add_functions;
    struct selection_comparison comparison = {0};
    int64_t last_image_id = 0;
    TRY(last_image_id_read(&target->store, &last_image_id, error));
    TRY(store_begin_read(&source->store, error));
    stipple_status status =
        store_end(&source->store, compare_conditions(source, target, model, &comparison, error), error);
    if (status == STIPPLE_OK && comparison.differs) {
        status = condition_for_images_and_later(&comparison.images, last_image_id, condition, error);
        model->options.where = (const char *)condition->bytes;
    }
    selection_release(&comparison.there);
    selection_release(&comparison.here);
    id_list_release(&comparison.images);
    return status;
}

/* A model holds its catalogue's ids, so it is trained again here, or left out if it has no examples. */
static stipple_status merge_model(struct merge *merge, stipple_catalogue *source, const char *name,
                                  stipple_error *error)
{
    int64_t id = 0;
    TRY(stored_model_find(&merge->target->store, name, &id, error));
    if (id != 0)
        return STIPPLE_OK;
    struct stored_model model;
    stipple_status status = stored_model_read(&source->store, name, &model, error);
    struct buffer condition = {0};
    model.options = train_options_complete(merge->target, &model.options);
    if (status == STIPPLE_OK && model.options.where)
        status = carry_condition(source, merge->target, &model, &condition, error);
    if (status == STIPPLE_OK)
        status = model.id ? models_train(merge->target, &model.options, error) : STIPPLE_NOT_FOUND;
    buffer_release(&condition);
    stored_model_release(&model);
    merge->counts.models += status == STIPPLE_OK;
    return status == STIPPLE_NOT_FOUND ? STIPPLE_OK : status;
}

static stipple_status merge_models(struct merge *merge, stipple_catalogue *source, stipple_error *error)
{
    struct text_list names = {0};
    stipple_status status = stored_models_list(&source->store, &names, error);
    for (size_t i = 0; i < names.count && status == STIPPLE_OK; i++)
        status = merge_model(merge, source, names.items[i], error);
    text_list_release(&names);
    return status;
}

/* The target is passed over, since a glob that names the sources is apt to name it too. */
static stipple_status visit_sources(struct merge *merge, const char *const *paths, size_t count,
                                    source_step *step, stipple_error *error)
{
    const struct own_files own = store_own_files(&merge->target->store);
    for (size_t i = 0; i < count; i++)
        if (own_files_match(own, paths[i], NULL) != OWN_DATABASE)
            TRY(visit_source(merge, paths[i], step, error));
    return STIPPLE_OK;
}

static stipple_status copy_rows(struct merge *merge, const char *const *sources, size_t count,
                                stipple_error *error)
{
    struct store *store = &merge->target->store;
    TRY(merge_rows_begin(store, error));
    TRY(visit_sources(merge, sources, count, merge_rows, error));
    TRY(merge_rows_end(store, error));
    /* Any later scan completes the other kinds, but one that is always stored only where it is owed. */
    for (size_t i = 0; merge->lacks_vectors && i < registry_count(merge->target); i++) {
        const struct descriptor *descriptor = registry_at(merge->target, i);
        struct stored_kind kind;
        TRY(stored_kind_find(store, descriptor->name, &kind, error));
        if (descriptor->is_always_stored)
            TRY(store_owe_vectors(store, kind.id, error));
    }
    return STIPPLE_OK;
}

/* What is computed from the rows needs no lock, and can be finished by merging again. */
static stipple_status merge_all(struct merge *merge, const char *const *sources, size_t count,
                                stipple_error *error)
{
    struct store *store = &merge->target->store;
    TRY(kinds_prepare(merge->target, &model_retrainer, error));
    TRY(store_begin_bulk(store, error));
    TRY(store_end_bulk(store, copy_rows(merge, sources, count, error), error));
    merge->counts.has_rows = true;
    for (size_t i = 0; i < merge->computed_kinds.count; i++)
        TRY(kinds_complete(merge->target, merge->computed_kinds.items[i], &model_retrainer, error));
    TRY(redescribe_unmeasured(merge->target, error));
    TRY(visit_sources(merge, sources, count, merge_models, error));
    return stipple_search_pack(merge->target, error);
}

stipple_status stipple_merge(stipple_catalogue *catalogue, const char *const *sources, size_t count,
                             stipple_merge_counts *counts, stipple_error *error)
{
    struct merge merge = {.target = catalogue};
    const stipple_status status = merge_all(&merge, sources, count, error);
    text_list_release(&merge.computed_kinds);
    *counts = merge.counts.has_rows ? merge.counts : (stipple_merge_counts){0};
    return status;
}
