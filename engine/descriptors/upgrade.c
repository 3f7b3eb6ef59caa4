/* Gives a catalogue its kinds, keeps them complete, and remakes those that are out of date. */
#include "descriptors/upgrade.h"

#include "db/statement.h"
#include "descriptors/redescribe.h"

#define HAS_ORIGINAL(image_id)                                                                               \
    "EXISTS (SELECT 1 FROM files AS f WHERE f.image_id = " image_id " AND state = 'present')"

/* Staged vectors are in a temporary table, so writing them keeps no other program waiting. */
static stipple_status staging_begin(struct store *store, stipple_error *error)
{
    return store_script(store,
                        "DROP TABLE IF EXISTS temp.staged_vectors;"
                        "CREATE TEMP TABLE staged_vectors (kind_id INTEGER, image_id INTEGER,"
                        " hash BLOB, is_provisional INTEGER, vector BLOB, PRIMARY KEY (kind_id, image_id))",
                        error);
}

static void staging_end(struct store *store)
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

/* Drops those whose id has come to be another image's, as it can when a backup is restored. */
static stipple_status unstage_reused_ids(struct store *store, stipple_error *error)
{
    return store_script(
        store, "DELETE FROM staged_vectors WHERE hash IS NOT (SELECT hash FROM images WHERE id = image_id)",
        error);
}

/* Appends the images that have a vector of that kind in the catalogue, and none staged. */
static stipple_status list_unstaged(struct store *store, int64_t kind_id, struct id_list *ids,
                                    stipple_error *error)
{
    return store_ids(store,
                     "SELECT image_id FROM vectors WHERE kind_id = ?1"
                     " EXCEPT SELECT image_id FROM staged_vectors WHERE kind_id = ?1 ORDER BY 1",
                     ARGS(INTEGER(kind_id)), ids, error);
}

/* Gives the catalogue a kind's staged vectors, in place of its own. Needs a transaction. */
static stipple_status swap_staged(struct store *store, int64_t kind_id, stipple_error *error)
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

stipple_status provisional_mark(struct store *store, int64_t kind_id, int64_t image_id, stipple_error *error)
{
    return store_run(store,
                     "INSERT OR REPLACE INTO provisional_vectors VALUES (?1, ?2, " HAS_ORIGINAL("?1") ")",
                     ARGS(INTEGER(image_id), INTEGER(kind_id)), error);
}

/* A model holds its examples' vectors, so it is trained again once one of those has been replaced. */
static stipple_status provisional_unmark(struct store *store, const struct stored_kind *kind,
                                         int64_t image_id, stipple_error *error)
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

stipple_status store_owe_vectors(struct store *store, int64_t kind_id, stipple_error *error)
{
    return store_run(store,
                     "INSERT OR REPLACE INTO provisional_vectors SELECT id, ?1, 1 FROM images"
                     " WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE kind_id = ?1 AND image_id = id)"
                     " AND EXISTS (SELECT 1 FROM thumbnails WHERE image_id = id)",
                     ARGS(INTEGER(kind_id)), error);
}

#define SELECT_DUE "SELECT image_id FROM provisional_vectors AS p WHERE is_due AND kind_id = ?1"

/* A vector is due if it is owed, or is provisional and its original may be back. */
static stipple_status has_due(struct store *store, int64_t kind_id, bool *has_any, stipple_error *error)
{
    int64_t found = 0;
    TRY(store_integer(store, "SELECT EXISTS (" SELECT_DUE ")", ARGS(INTEGER(kind_id)), &found, error));
    *has_any = found;
    return STIPPLE_OK;
}

static stipple_status list_due(struct store *store, int64_t kind_id, struct id_list *ids,
                               stipple_error *error)
{
    return store_ids(store, SELECT_DUE, ARGS(INTEGER(kind_id)), ids, error);
}

static stipple_status list_owed(struct store *store, int64_t kind_id, struct id_list *ids,
                                stipple_error *error)
{
    return store_ids(store,
                     SELECT_DUE
                     " AND NOT EXISTS (SELECT 1 FROM vectors WHERE kind_id = ?1 AND image_id = p.image_id)",
                     ARGS(INTEGER(kind_id)), ids, error);
}

/* Those that have no file present are not due again until they do. Needs a transaction. */
static stipple_status defer_absent(struct store *store, int64_t kind_id, stipple_error *error)
{
    return store_run(store,
                     "UPDATE provisional_vectors AS p SET is_due = 0 WHERE is_due AND kind_id = ?"
                     " AND NOT " HAS_ORIGINAL("p.image_id"),
                     ARGS(INTEGER(kind_id)), error);
}

enum condition {
    ABSENT,
    IMPORTED, /* under the descriptor's name, so the descriptor must leave it alone */
    CURRENT,
    OUTGROWN, /* usable, but learnt from a catalogue of half the size or less */
    OUTDATED  /* made by an earlier version, or with its vocabulary damaged */
};

struct kind_state {
    struct kind_part part;
    enum condition condition;
    size_t picture_count; /* if it is outgrown */
};

static stipple_status examine_vocabulary(stipple_catalogue *catalogue, struct kind_state *state,
                                         stipple_error *error)
{
    struct buffer vocabulary = {0};
    stipple_status status = kind_load_vocabulary(catalogue, &state->part, &vocabulary, error);
    buffer_release(&vocabulary);
    if (status == STIPPLE_DAMAGED) {
        state->condition = OUTDATED;
        return STIPPLE_OK;
    }
    TRY(status);

    int64_t basis = 0;
    TRY(store_get_vocabulary_basis(&catalogue->store, state->part.stored.id, &basis, error));
    if (basis >= KIND_SETTLED_PICTURES)
        return STIPPLE_OK;
    struct id_list pictures = {0};
    status = store_list_pictures(&catalogue->store, &pictures, error);
    state->picture_count = pictures.count;
    if (pictures.count > 0 && (int64_t)(pictures.count / 2) >= basis)
        state->condition = OUTGROWN;
    id_list_release(&pictures);
    return status;
}

static stipple_status examine(stipple_catalogue *catalogue, const struct descriptor *descriptor,
                              struct kind_state *state, stipple_error *error)
{
    *state = (struct kind_state){.part.descriptor = descriptor};
    TRY(stored_kind_find(&catalogue->store, descriptor->name, &state->part.stored, error));
    if (state->part.stored.id == 0)
        return STIPPLE_OK;
    TRY(kind_check_origin(catalogue, &state->part, error));
    state->condition = stored_kind_is_imported(&state->part.stored)       ? IMPORTED
                       : kind_is_current(descriptor, &state->part.stored) ? CURRENT
                                                                          : OUTDATED;
    return state->condition == CURRENT && descriptor->is_learnt ? examine_vocabulary(catalogue, state, error)
                                                                : STIPPLE_OK;
}

/* Works out the kind's row, after any learning. The caller frees the vocabulary, even on failure. */
static stipple_status plan_kind(stipple_catalogue *catalogue, const struct kind_part *part,
                                struct planned_kind *planned, stipple_error *error)
{
    const struct descriptor *descriptor = part->descriptor;
    *planned = (struct planned_kind){.part = *part, .old_version = part->stored.version};
    if (descriptor->is_learnt && !(planned->vocabulary = descriptor_memory(descriptor->vocabulary_size)))
        return FAIL_NO_MEMORY(error);
    if (descriptor->is_learnt)
        TRY(redescribe_learn(catalogue, descriptor, planned->vocabulary, &planned->picture_count, error));
    planned->part.stored = kind_row(descriptor, planned->vocabulary);
    planned->part.stored.id = part->stored.id;
    return STIPPLE_OK;
}

static stipple_status put_kind(struct store *store, struct planned_kind *planned, stipple_error *error)
{
    TRY(stored_kind_put(store, &planned->part.stored, error));
    if (!planned->part.descriptor->is_learnt)
        return STIPPLE_OK;
    return store_put_vocabulary(store, planned->part.stored.id, planned->picture_count, planned->vocabulary,
                                planned->part.descriptor->vocabulary_size, error);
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
        TRY(describe_listed(catalogue, &upgrade->kinds[i].part, list_unstaged, THUMBNAIL_OR_FAIL, error));
    return STIPPLE_OK;
}

static stipple_status stage(stipple_catalogue *catalogue, enum condition condition, struct upgrade *upgrade,
                            stipple_error *error)
{
    for (size_t i = 0; i < registry_count(catalogue); i++) {
        struct kind_state state;
        TRY(examine(catalogue, registry_at(catalogue, i), &state, error));
        if (state.condition != condition)
            continue;
        struct planned_kind *planned = &upgrade->kinds[upgrade->count++];
        TRY(plan_kind(catalogue, &state.part, planned, error));
        planned->part.stored.is_staged = true;
        TRY(describe_the_rest(catalogue, &planned->part, error));
    }
    return catch_up(catalogue, upgrade, error);
}

/* Does nothing if another program has upgraded or dropped one of the kinds meanwhile. */
static stipple_status swap(stipple_catalogue *catalogue, struct upgrade *upgrade,
                           const struct retrainer *retrainer, const void *models, stipple_error *error)
{
    struct store *store = &catalogue->store;
    for (struct planned_kind *planned = upgrade->kinds; planned < upgrade->kinds + upgrade->count;
         planned++) {
        struct stored_kind now;
        TRY(stored_kind_find(store, planned->part.descriptor->name, &now, error));
        if (now.id != planned->part.stored.id || now.version != planned->old_version)
            return STIPPLE_OK;
    }
    TRY(catch_up(catalogue, upgrade, error));
    for (struct planned_kind *planned = upgrade->kinds; planned < upgrade->kinds + upgrade->count;
         planned++) {
        TRY(put_kind(store, planned, error));
        TRY(swap_staged(store, planned->part.stored.id, error));
    }
    return retrainer->store(catalogue, models, error);
}

static stipple_status stage_and_swap(stipple_catalogue *catalogue, enum condition condition,
                                     struct upgrade *upgrade, const struct retrainer *retrainer,
                                     void **models, stipple_error *error)
{
    struct store *store = &catalogue->store;
    int64_t began, now;
    TRY(store_schema_version(store, &began, error));
    TRY(staging_begin(store, error));
    TRY(stage(catalogue, condition, upgrade, error));
    TRY(retrainer->train(catalogue, models, error));
    TRY(catch_up(catalogue, upgrade, error));

    TRY(store_begin(store, error));
    stipple_status status = store_schema_version(store, &now, error);
    if (status == STIPPLE_OK && now != began)
        status = unstage_reused_ids(store, error);
    if (status == STIPPLE_OK)
        status = swap(catalogue, upgrade, retrainer, *models, error);
    return store_end(store, status, error);
}

/*
 * Remakes every kind that is in `condition`, all or nothing. Only this handle sees the new vectors, and
 * trains the models on them, until one transaction puts both in place.
 */
static stipple_status remake_all(stipple_catalogue *catalogue, enum condition condition,
                                 const struct retrainer *retrainer, stipple_error *error)
{
    struct upgrade upgrade = {.kinds = array_new(registry_count(catalogue), sizeof *upgrade.kinds)};
    if (!upgrade.kinds)
        return FAIL_NO_MEMORY(error);
    void *models = NULL;
    catalogue->upgrade = &upgrade;
    const stipple_status status = stage_and_swap(catalogue, condition, &upgrade, retrainer, &models, error);
    catalogue->upgrade = NULL;
    staging_end(&catalogue->store);
    retrainer->destroy(models);
    for (size_t i = 0; i < upgrade.count; i++)
        free(upgrade.kinds[i].vocabulary);
    free(upgrade.kinds);
    return status;
}

static stipple_status upgrade(stipple_catalogue *catalogue, const struct retrainer *retrainer,
                              stipple_error *error)
{
    bool is_outdated = false;
    for (size_t i = 0; i < registry_count(catalogue); i++) {
        struct kind_state state;
        TRY(examine(catalogue, registry_at(catalogue, i), &state, error));
        is_outdated |= state.condition == OUTDATED;
    }
    const stipple_status status =
        is_outdated ? remake_all(catalogue, OUTDATED, retrainer, error) : STIPPLE_OK;
    if (status != STIPPLE_OK)
        error_name(error, "the descriptors could not be upgraded, so nothing was changed");
    return status;
}

/* If an image or a model cannot be remade, the old vocabulary stays until the pictures double again. */
static stipple_status relearn(stipple_catalogue *catalogue, const struct kind_state *state,
                              const struct retrainer *retrainer, stipple_error *error)
{
    struct store *store = &catalogue->store;
    const stipple_status status = remake_all(catalogue, OUTGROWN, retrainer, error);
    if (status != STIPPLE_DAMAGED && status != STIPPLE_INVALID && status != STIPPLE_NOT_FOUND)
        return status;
    TRY(store_begin(store, error));
    return store_end(
        store, store_set_vocabulary_basis(store, state->part.stored.id, (int64_t)state->picture_count, error),
        error);
}

/* Another program may have added it while this one learnt. */
static stipple_status put_if_absent(struct store *store, struct planned_kind *planned,
                                    struct stored_kind *stored, stipple_error *error)
{
    TRY(stored_kind_find(store, planned->part.descriptor->name, stored, error));
    if (stored->id != 0)
        return STIPPLE_OK;
    TRY(put_kind(store, planned, error));
    *stored = planned->part.stored;
    return STIPPLE_OK;
}

static stipple_status add_kind(stipple_catalogue *catalogue, struct kind_part *part, stipple_error *error)
{
    struct store *store = &catalogue->store;
    struct planned_kind planned;
    stipple_status status = plan_kind(catalogue, part, &planned, error);
    if (status == STIPPLE_OK && (status = store_begin(store, error)) == STIPPLE_OK)
        status = store_end(store, put_if_absent(store, &planned, &part->stored, error), error);
    free(planned.vocabulary);
    return status;
}

/* Makes the vectors that a merge left missing, and remakes provisional ones whose originals are back. */
static stipple_status remake_due(stipple_catalogue *catalogue, const struct kind_part *part,
                                 stipple_error *error)
{
    struct store *store = &catalogue->store;
    bool is_due;
    TRY(has_due(store, part->stored.id, &is_due, error));
    if (!is_due)
        return STIPPLE_OK;
    TRY(describe_listed(catalogue, part, list_owed, THUMBNAIL_OR_PASS_OVER, error));
    TRY(store_begin(store, error));
    TRY(store_end(store, defer_absent(store, part->stored.id, error), error));
    return describe_listed(catalogue, part, list_due, PASS_OVER, error);
}

static stipple_status complete(stipple_catalogue *catalogue, struct kind_state *state,
                               const struct retrainer *retrainer, stipple_error *error)
{
    if (state->condition == OUTGROWN)
        TRY(relearn(catalogue, state, retrainer, error));
    if (state->condition == ABSENT)
        TRY(add_kind(catalogue, &state->part, error));
    return describe_the_rest(catalogue, &state->part, error);
}

stipple_status kinds_prepare(stipple_catalogue *catalogue, const struct retrainer *retrainer,
                             stipple_error *error)
{
    TRY(upgrade(catalogue, retrainer, error));
    for (size_t i = 0; i < registry_count(catalogue); i++) {
        if (!registry_at(catalogue, i)->is_always_stored)
            continue;
        struct kind_state state;
        TRY(examine(catalogue, registry_at(catalogue, i), &state, error));
        if (state.condition == ABSENT)
            TRY(complete(catalogue, &state, retrainer, error));
    }
    return STIPPLE_OK;
}

static bool has_part(const struct kind *kind, const struct descriptor *descriptor)
{
    for (size_t i = 0; kind->is_computed && i < kind->part_count; i++)
        if (kind->parts[i].descriptor == descriptor)
            return true;
    return false;
}

stipple_status kinds_complete(stipple_catalogue *catalogue, const char *wanted,
                              const struct retrainer *retrainer, stipple_error *error)
{
    struct kind kind = {0};
    if (wanted)
        TRY(kind_resolve_planned(catalogue, wanted, &kind, error));
    TRY(upgrade(catalogue, retrainer, error));
    for (size_t i = 0; i < registry_count(catalogue); i++) {
        const struct descriptor *descriptor = registry_at(catalogue, i);
        struct kind_state state;
        TRY(examine(catalogue, descriptor, &state, error));
        if (state.condition == IMPORTED)
            continue;
        /* Every image got these as it was added, so a rescan need not look for any that lack them. */
        const bool is_complete = descriptor->is_always_stored && takes_scanned_pictures(descriptor);
        if ((state.condition != ABSENT && !is_complete) || has_part(&kind, descriptor))
            TRY(complete(catalogue, &state, retrainer, error));
        if (state.part.stored.id != 0)
            TRY(remake_due(catalogue, &state.part, error));
    }
    return retrainer->refresh(catalogue, error);
}
