/* Gives a catalogue its kinds, keeps them complete, and remakes those that are out of date. */
#include "catalogue/recognise/models.h"
#include "catalogue/redescribe.h"

enum condition {
    ABSENT,
    SOUND,
    OUTGROWN, /* usable, but learnt from a catalogue of half the size or less */
    OUTDATED  /* made by another version, or with its vocabulary damaged */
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
    TRY(store_find_kind(&catalogue->store, descriptor->name, &standing->part.stored, error));
    if (standing->part.stored.id == 0)
        return STIPPLE_OK;
    standing->condition = kind_is_current(descriptor, &standing->part.stored) ? SOUND : OUTDATED;
    return standing->condition == SOUND && descriptor->learn ? examine_vocabulary(catalogue, standing, error)
                                                             : STIPPLE_OK;
}

/* Writes the kind's row, after learning if it learns. Inside a transaction. */
static stipple_status establish(stipple_catalogue *catalogue, struct kind_part *part, stipple_error *error)
{
    const struct descriptor *descriptor = part->descriptor;
    void *learnt = descriptor->learn ? descriptor_memory(descriptor->learnt_size) : NULL;
    if (descriptor->learn && !learnt)
        return FAIL_NO_MEMORY(error);
    stipple_status status = learnt ? redescribe_learn(catalogue, descriptor, learnt, error) : STIPPLE_OK;
    if (status == STIPPLE_OK) {
        part->stored = kind_row(descriptor, learnt);
        status = store_put_kind(&catalogue->store, &part->stored, error);
    }
    if (status == STIPPLE_OK && learnt)
        status =
            store_put_vocabulary(&catalogue->store, part->stored.id, learnt, descriptor->learnt_size, error);
    free(learnt);
    return status;
}

/* Replaces every vector that the kind has. */
static stipple_status remake(stipple_catalogue *catalogue, struct kind_part *part, stipple_error *error)
{
    TRY(establish(catalogue, part, error));
    struct id_list ids = {0};
    stipple_status status = store_list_described(&catalogue->store, part->stored.id, &ids, error);
    if (status == STIPPLE_OK)
        status = redescribe_images(catalogue, part->descriptor, &ids, true, error);
    id_list_release(&ids);
    return status;
}

static stipple_status describe_the_rest(stipple_catalogue *catalogue, const struct kind_part *part,
                                        stipple_error *error)
{
    struct id_list ids = {0};
    stipple_status status = store_list_undescribed(&catalogue->store, part->stored.id, &ids, error);
    if (status == STIPPLE_OK && ids.count > 0)
        status = redescribe_images(catalogue, part->descriptor, &ids, false, error);
    id_list_release(&ids);
    return status;
}

/* Examines each kind again, since another program may have done the work before the write lock was had. */
static stipple_status remake_and_retrain(stipple_catalogue *catalogue, enum condition condition,
                                         stipple_error *error)
{
    for (size_t i = 0; kind_built_in(i); i++) {
        struct standing standing;
        TRY(examine(catalogue, kind_built_in(i), &standing, error));
        if (standing.condition != condition)
            continue;
        TRY(remake(catalogue, &standing.part, error));
        TRY(describe_the_rest(catalogue, &standing.part, error));
    }
    return models_retrain_outdated(catalogue, error);
}

/* Renews every kind that is in `condition`, all or nothing. */
static stipple_status renew(stipple_catalogue *catalogue, enum condition condition, stipple_error *error)
{
    struct store *store = &catalogue->store;
    TRY(store_hold_changes(store, true, error));
    stipple_status status = store_begin(store, error);
    if (status == STIPPLE_OK)
        status = store_end(store, remake_and_retrain(catalogue, condition, error), error);
    store_hold_changes(store, false, NULL);
    return status;
}

static stipple_status upgrade(stipple_catalogue *catalogue, stipple_error *error)
{
    for (size_t i = 0; kind_built_in(i); i++) {
        struct standing standing;
        TRY(examine(catalogue, kind_built_in(i), &standing, error));
        const stipple_status status =
            standing.condition == OUTDATED ? renew(catalogue, OUTDATED, error) : STIPPLE_OK;
        if (status != STIPPLE_OK) {
            error_name(error, "the descriptors could not be upgraded, so nothing was changed");
            return status;
        }
    }
    return STIPPLE_OK;
}

/* Where an image or a model cannot be made again, the old words still serve, until the pictures double once
 * more. */
static stipple_status relearn(stipple_catalogue *catalogue, const struct standing *standing,
                              stipple_error *error)
{
    const stipple_status status = renew(catalogue, OUTGROWN, error);
    if (status != STIPPLE_DAMAGED && status != STIPPLE_INVALID && status != STIPPLE_NOT_FOUND)
        return status;
    TRY(store_set_vocabulary_basis(&catalogue->store, standing->part.stored.id,
                                   (int64_t)standing->picture_count, error));
    return describe_the_rest(catalogue, &standing->part, error);
}

static stipple_status add_kind(stipple_catalogue *catalogue, struct kind_part *part, stipple_error *error)
{
    struct store *store = &catalogue->store;
    TRY(store_begin(store, error));
    stipple_status status = store_find_kind(store, part->descriptor->name, &part->stored, error);
    if (status == STIPPLE_OK && part->stored.id == 0)
        status = establish(catalogue, part, error);
    return store_end(store, status, error);
}

static stipple_status complete(stipple_catalogue *catalogue, struct standing *standing, stipple_error *error)
{
    if (standing->condition == OUTGROWN)
        return relearn(catalogue, standing, error);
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
    }
    return STIPPLE_OK;
}
