/* Gives a catalogue its kinds, keeps them complete, and remakes those that are out of date. */
#include "descriptors/upgrade.h"

#include "classify/retrain.h"
#include "db/statement.h"
#include "descriptors/redescribe.h"

#define HAS_ORIGINAL(image_id)                                                                               \
    "EXISTS (SELECT 1 FROM files AS f WHERE f.image_id = " image_id " AND state = 'present')"

stipple_status store_staging_begin(struct store *store, stipple_error *error)
{
    return store_script(store,
                        "DROP TABLE IF EXISTS temp.staged_vectors;"
                        "CREATE TEMP TABLE staged_vectors (kind_id INTEGER, image_id INTEGER,"
                        " hash BLOB, is_provisional INTEGER, vector BLOB, PRIMARY KEY (kind_id, image_id))",
                        error);
}

void store_staging_end(struct store *store)
{
    store_script(store, "DROP TABLE IF EXISTS temp.staged_vectors", NULL);
}

stipple_status store_stage_vector(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                  const uint8_t hash[CODEC_HASH_SIZE], const void *vector,
                                  bool is_provisional, stipple_error *error)
{
    return store_run(store, "INSERT OR REPLACE INTO staged_vectors VALUES (?, ?, ?, ?, ?)",
                     ARGS(INTEGER(kind->id), INTEGER(image_id), BLOB(hash, CODEC_HASH_SIZE),
                          INTEGER(is_provisional), BLOB(vector, kind->shape.size)),
                     error);
}

stipple_status store_unstage_strangers(struct store *store, stipple_error *error)
{
    return store_script(
        store, "DELETE FROM staged_vectors WHERE hash IS NOT (SELECT hash FROM images WHERE id = image_id)",
        error);
}

stipple_status store_list_unstaged(struct store *store, int64_t kind_id, struct id_list *ids,
                                   stipple_error *error)
{
    return store_ids(store,
                     "SELECT image_id FROM vectors WHERE kind_id = ?1"
                     " EXCEPT SELECT image_id FROM staged_vectors WHERE kind_id = ?1 ORDER BY 1",
                     ARGS(INTEGER(kind_id)), ids, error);
}

stipple_status store_swap_staged(struct store *store, int64_t kind_id, stipple_error *error)
{
    static const char *const steps[] = {
        "DELETE FROM packed_chunks WHERE id >> 32 = ?1",
        "INSERT OR REPLACE INTO vectors SELECT kind_id, image_id, vector FROM staged_vectors"
        " CROSS JOIN images ON id = image_id WHERE kind_id = ?1",
        "DELETE FROM provisional_vectors WHERE kind_id = ?1",
        "INSERT INTO provisional_vectors SELECT id, kind_id, " HAS_ORIGINAL(
            "i.id") " FROM staged_vectors"
                    " CROSS JOIN images AS i ON id = image_id WHERE kind_id = ?1 AND is_provisional",
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        TRY(store_run(store, steps[i], ARGS(INTEGER(kind_id)), error));
    return STIPPLE_OK;
}

stipple_status store_put_remade(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                const void *vector, bool is_provisional, stipple_error *error)
{
    bool is_there;
    TRY(image_exists(store, image_id, &is_there, error));
    if (!is_there)
        return STIPPLE_OK;
    TRY(stored_kind_put_vector(store, kind, image_id, vector, error));
    return is_provisional ? provisional_mark(store, kind->id, image_id, error)
                          : provisional_unmark(store, kind, image_id, error);
}

stipple_status provisional_mark(struct store *store, int64_t kind_id, int64_t image_id, stipple_error *error)
{
    return store_run(store,
                     "INSERT OR REPLACE INTO provisional_vectors VALUES (?1, ?2, " HAS_ORIGINAL("?1") ")",
                     ARGS(INTEGER(image_id), INTEGER(kind_id)), error);
}

/* A model holds its examples' vectors, so it is trained again once one of those has been replaced. */
stipple_status provisional_unmark(struct store *store, const struct stored_kind *kind, int64_t image_id,
                                  stipple_error *error)
{
    TRY(store_run(store, "DELETE FROM provisional_vectors WHERE image_id = ? AND kind_id = ?",
                  ARGS(INTEGER(image_id), INTEGER(kind->id)), error));
    if (store_changes(store) == 0)
        return STIPPLE_OK;
    return store_run(
        store,
        "UPDATE models SET has_mended_examples = 1 WHERE NOT has_mended_examples"
        " AND instr('+' || descriptor || '+', '+' || ?2 || '+') AND ?1 <= report->>'last_image_id'"
        " AND EXISTS (SELECT 1 FROM photo_labels WHERE image_id = ?1)",
        ARGS(INTEGER(image_id), TEXT(kind->shape.name)), error);
}

stipple_status store_owe_vectors(struct store *store, int64_t kind_id, stipple_error *error)
{
    return store_run(store,
                     "INSERT OR REPLACE INTO provisional_vectors SELECT id, ?1, 1 FROM images"
                     " WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE kind_id = ?1 AND image_id = id)"
                     " AND EXISTS (SELECT 1 FROM thumbnails WHERE image_id = id)",
                     ARGS(INTEGER(kind_id)), error);
}

#define SELECT_DUE "SELECT image_id FROM provisional_vectors AS p WHERE is_due AND kind_id = ?1"

stipple_status store_has_due(struct store *store, int64_t kind_id, bool *has_any, stipple_error *error)
{
    int64_t found = 0;
    TRY(store_integer(store, "SELECT EXISTS (" SELECT_DUE ")", ARGS(INTEGER(kind_id)), &found, error));
    *has_any = found;
    return STIPPLE_OK;
}

stipple_status store_list_due(struct store *store, int64_t kind_id, struct id_list *ids, stipple_error *error)
{
    return store_ids(store, SELECT_DUE, ARGS(INTEGER(kind_id)), ids, error);
}

stipple_status store_list_owed(struct store *store, int64_t kind_id, struct id_list *ids,
                               stipple_error *error)
{
    return store_ids(store,
                     SELECT_DUE
                     " AND NOT EXISTS (SELECT 1 FROM vectors WHERE kind_id = ?1 AND image_id = p.image_id)",
                     ARGS(INTEGER(kind_id)), ids, error);
}

stipple_status store_defer_absent(struct store *store, int64_t kind_id, stipple_error *error)
{
    return store_run(store,
                     "UPDATE provisional_vectors AS p SET is_due = 0 WHERE is_due AND kind_id = ?"
                     " AND NOT " HAS_ORIGINAL("p.image_id"),
                     ARGS(INTEGER(kind_id)), error);
}

enum condition {
    ABSENT,
    SOUND,
    OUTGROWN, /* usable, but learnt from a catalogue of half the size or less */
    OUTDATED  /* made by an earlier version, or with its vocabulary damaged */
};

struct standing {
    struct kind_part part;
    enum condition condition;
    size_t picture_count; /* if it is outgrown */
};

static stipple_status examine_vocabulary(stipple_catalogue *catalogue, struct standing *standing,
                                         stipple_error *error)
{
    void *learnt;
    stipple_status status = kind_load_learnt(catalogue, &standing->part, &learnt, error);
    free(learnt);
    if (status == STIPPLE_DAMAGED) {
        standing->condition = OUTDATED;
        return STIPPLE_OK;
    }
    TRY(status);

    int64_t basis = 0;
    TRY(store_get_vocabulary_basis(&catalogue->store, standing->part.stored.id, &basis, error));
    if (basis >= KIND_SETTLED_PICTURES)
        return STIPPLE_OK;
    struct id_list pictures = {0};
    status = store_list_pictures(&catalogue->store, &pictures, error);
    standing->picture_count = pictures.count;
    if (pictures.count > 0 && (int64_t)(pictures.count / 2) >= basis)
        standing->condition = OUTGROWN;
    id_list_release(&pictures);
    return status;
}

static stipple_status examine(stipple_catalogue *catalogue, const struct descriptor *descriptor,
                              struct standing *standing, stipple_error *error)
{
    *standing = (struct standing){.part.descriptor = descriptor};
    TRY(stored_kind_find(&catalogue->store, descriptor->name, &standing->part.stored, error));
    if (standing->part.stored.id == 0)
        return STIPPLE_OK;
    TRY(kind_refuse_newer(catalogue, &standing->part, error));
    standing->condition = kind_is_current(descriptor, &standing->part.stored) ? SOUND : OUTDATED;
    return standing->condition == SOUND && descriptor->learn ? examine_vocabulary(catalogue, standing, error)
                                                             : STIPPLE_OK;
}

/* Works out the kind's row, after learning if it learns. The caller frees what was learnt, even on failure.
 */
static stipple_status plan_kind(stipple_catalogue *catalogue, const struct kind_part *part,
                                struct renewal *renewal, stipple_error *error)
{
    const struct descriptor *descriptor = part->descriptor;
    *renewal = (struct renewal){.part = *part, .old_version = part->stored.version};
    if (descriptor->learn && !(renewal->learnt = descriptor_memory(descriptor->learnt_size)))
        return FAIL_NO_MEMORY(error);
    if (descriptor->learn)
        TRY(redescribe_learn(catalogue, descriptor, renewal->learnt, &renewal->picture_count, error));
    renewal->part.stored = kind_row(descriptor, renewal->learnt);
    renewal->part.stored.id = part->stored.id;
    return STIPPLE_OK;
}

static stipple_status put_kind(struct store *store, struct renewal *renewal, stipple_error *error)
{
    TRY(stored_kind_put(store, &renewal->part.stored, error));
    if (!renewal->learnt)
        return STIPPLE_OK;
    return store_put_vocabulary(store, renewal->part.stored.id, renewal->picture_count, renewal->learnt,
                                renewal->part.descriptor->learnt_size, error);
}

typedef stipple_status image_lister(struct store *store, int64_t kind_id, struct id_list *ids,
                                    stipple_error *error);

static stipple_status describe_listed(stipple_catalogue *catalogue, const struct kind_part *part,
                                      image_lister *list, enum fallback fallback, stipple_error *error)
{
    struct id_list ids = {0};
    stipple_status status = list(&catalogue->store, part->stored.id, &ids, error);
    if (status == STIPPLE_OK)
        status = redescribe_images(catalogue, part->descriptor, &ids, fallback, error);
    id_list_release(&ids);
    return status;
}

static stipple_status describe_the_rest(stipple_catalogue *catalogue, const struct kind_part *part,
                                        stipple_error *error)
{
    return describe_listed(catalogue, part, store_list_undescribed, THUMBNAIL_OR_PASS_OVER, error);
}

/* Every vector of the old version needs a new one, even if it was added after the upgrade began. */
static stipple_status catch_up(stipple_catalogue *catalogue, const struct upgrade *upgrade,
                               stipple_error *error)
{
    for (size_t i = 0; i < upgrade->count; i++)
        TRY(describe_listed(catalogue, &upgrade->renewals[i].part, store_list_unstaged, THUMBNAIL_OR_FAIL,
                            error));
    return STIPPLE_OK;
}

static stipple_status stage(stipple_catalogue *catalogue, enum condition condition, struct upgrade *upgrade,
                            stipple_error *error)
{
    for (size_t i = 0; kind_built_in(i); i++) {
        struct standing standing;
        TRY(examine(catalogue, kind_built_in(i), &standing, error));
        if (standing.condition != condition)
            continue;
        struct renewal *renewal = &upgrade->renewals[upgrade->count++];
        TRY(plan_kind(catalogue, &standing.part, renewal, error));
        renewal->part.stored.is_staged = true;
        TRY(describe_the_rest(catalogue, &renewal->part, error));
    }
    return catch_up(catalogue, upgrade, error);
}

/* Does nothing if another program has renewed or dropped one of the kinds meanwhile. */
static stipple_status swap(stipple_catalogue *catalogue, struct upgrade *upgrade,
                           const struct retraining *retraining, stipple_error *error)
{
    struct store *store = &catalogue->store;
    for (struct renewal *renewal = upgrade->renewals; renewal < upgrade->renewals + upgrade->count;
         renewal++) {
        struct stored_kind now;
        TRY(stored_kind_find(store, renewal->part.descriptor->name, &now, error));
        if (now.id != renewal->part.stored.id || now.version != renewal->old_version)
            return STIPPLE_OK;
    }
    TRY(catch_up(catalogue, upgrade, error));
    for (struct renewal *renewal = upgrade->renewals; renewal < upgrade->renewals + upgrade->count;
         renewal++) {
        TRY(put_kind(store, renewal, error));
        TRY(store_swap_staged(store, renewal->part.stored.id, error));
    }
    return retraining_store(catalogue, retraining, error);
}

static stipple_status stage_and_swap(stipple_catalogue *catalogue, enum condition condition,
                                     struct upgrade *upgrade, struct retraining *retraining,
                                     stipple_error *error)
{
    struct store *store = &catalogue->store;
    int64_t began, now;
    TRY(store_schema_version(store, &began, error));
    TRY(store_staging_begin(store, error));
    TRY(stage(catalogue, condition, upgrade, error));
    TRY(retraining_prepare(catalogue, retraining, error));
    TRY(catch_up(catalogue, upgrade, error));

    TRY(store_begin(store, error));
    stipple_status status = store_schema_version(store, &now, error);
    if (status == STIPPLE_OK && now != began)
        status = store_unstage_strangers(store, error);
    if (status == STIPPLE_OK)
        status = swap(catalogue, upgrade, retraining, error);
    return store_end(store, status, error);
}

/*
 * Renews every kind that is in `condition`, all or nothing. Only this handle sees the new vectors, and trains
 * the models on them, until one transaction puts both in place.
 */
static stipple_status renew(stipple_catalogue *catalogue, enum condition condition, stipple_error *error)
{
    struct upgrade upgrade = {0};
    struct retraining retraining = {0};
    catalogue->upgrade = &upgrade;
    const stipple_status status = stage_and_swap(catalogue, condition, &upgrade, &retraining, error);
    catalogue->upgrade = NULL;
    store_staging_end(&catalogue->store);
    retraining_release(&retraining);
    for (size_t i = 0; i < upgrade.count; i++)
        free(upgrade.renewals[i].learnt);
    return status;
}

static stipple_status upgrade(stipple_catalogue *catalogue, stipple_error *error)
{
    bool is_outdated = false;
    for (size_t i = 0; kind_built_in(i); i++) {
        struct standing standing;
        TRY(examine(catalogue, kind_built_in(i), &standing, error));
        is_outdated |= standing.condition == OUTDATED;
    }
    const stipple_status status = is_outdated ? renew(catalogue, OUTDATED, error) : STIPPLE_OK;
    if (status != STIPPLE_OK)
        error_name(error, "the descriptors could not be upgraded, so nothing was changed");
    return status;
}

/* Where an image or a model cannot be made again, the old words still serve, until the pictures double once
 * more. */
static stipple_status relearn(stipple_catalogue *catalogue, const struct standing *standing,
                              stipple_error *error)
{
    struct store *store = &catalogue->store;
    const stipple_status status = renew(catalogue, OUTGROWN, error);
    if (status != STIPPLE_DAMAGED && status != STIPPLE_INVALID && status != STIPPLE_NOT_FOUND)
        return status;
    TRY(store_begin(store, error));
    return store_end(
        store,
        store_set_vocabulary_basis(store, standing->part.stored.id, (int64_t)standing->picture_count, error),
        error);
}

/* Another program may have added it while this one learnt. */
static stipple_status put_if_absent(struct store *store, struct renewal *renewal, struct stored_kind *stored,
                                    stipple_error *error)
{
    TRY(stored_kind_find(store, renewal->part.descriptor->name, stored, error));
    if (stored->id != 0)
        return STIPPLE_OK;
    TRY(put_kind(store, renewal, error));
    *stored = renewal->part.stored;
    return STIPPLE_OK;
}

static stipple_status add_kind(stipple_catalogue *catalogue, struct kind_part *part, stipple_error *error)
{
    struct store *store = &catalogue->store;
    struct renewal renewal;
    stipple_status status = plan_kind(catalogue, part, &renewal, error);
    if (status == STIPPLE_OK && (status = store_begin(store, error)) == STIPPLE_OK)
        status = store_end(store, put_if_absent(store, &renewal, &part->stored, error), error);
    free(renewal.learnt);
    return status;
}

/* Makes the vectors that a merge owes, and those that were provisional for want of originals which are back.
 */
static stipple_status mend(stipple_catalogue *catalogue, const struct kind_part *part, stipple_error *error)
{
    struct store *store = &catalogue->store;
    bool is_due;
    TRY(store_has_due(store, part->stored.id, &is_due, error));
    if (!is_due)
        return STIPPLE_OK;
    TRY(describe_listed(catalogue, part, store_list_owed, THUMBNAIL_OR_PASS_OVER, error));
    TRY(store_begin(store, error));
    TRY(store_end(store, store_defer_absent(store, part->stored.id, error), error));
    return describe_listed(catalogue, part, store_list_due, PASS_OVER, error);
}

static stipple_status complete(stipple_catalogue *catalogue, struct standing *standing, stipple_error *error)
{
    if (standing->condition == OUTGROWN)
        TRY(relearn(catalogue, standing, error));
    if (standing->condition == ABSENT)
        TRY(add_kind(catalogue, &standing->part, error));
    return describe_the_rest(catalogue, &standing->part, error);
}

stipple_status kinds_prepare(stipple_catalogue *catalogue, stipple_error *error)
{
    TRY(upgrade(catalogue, error));
    for (size_t i = 0; kind_built_in(i); i++) {
        if (kind_built_in(i)->learn)
            continue;
        struct standing standing;
        TRY(examine(catalogue, kind_built_in(i), &standing, error));
        if (standing.condition == ABSENT)
            TRY(complete(catalogue, &standing, error));
    }
    return STIPPLE_OK;
}

static bool has_part(const struct kind *kind, const struct descriptor *descriptor)
{
    for (size_t i = 0; i < kind->part_count; i++)
        if (kind->parts[i].descriptor == descriptor)
            return true;
    return false;
}

stipple_status kinds_resolve_wanted(stipple_catalogue *catalogue, const char *wanted, struct kind *kind,
                                    stipple_error *error)
{
    /* Built-in kinds resolve without a catalogue, even before they are learnt. Any other must be in it. */
    *kind = (struct kind){0};
    if (wanted && kind_resolve(NULL, wanted, kind, NULL) != STIPPLE_OK)
        return kind_resolve(catalogue, wanted, kind, error);
    return STIPPLE_OK;
}

stipple_status kinds_complete(stipple_catalogue *catalogue, const char *wanted, stipple_error *error)
{
    struct kind kind;
    TRY(kinds_resolve_wanted(catalogue, wanted, &kind, error));
    TRY(upgrade(catalogue, error));
    for (size_t i = 0; kind_built_in(i); i++) {
        struct standing standing;
        TRY(examine(catalogue, kind_built_in(i), &standing, error));
        const bool is_kept = standing.condition != ABSENT && kind_built_in(i)->learn;
        if (is_kept || has_part(&kind, kind_built_in(i)))
            TRY(complete(catalogue, &standing, error));
        if (standing.part.stored.id != 0)
            TRY(mend(catalogue, &standing.part, error));
    }
    return models_retrain_mended(catalogue, error);
}
