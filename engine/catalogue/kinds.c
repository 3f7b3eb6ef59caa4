#include "catalogue/kinds.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

static const struct descriptor *const built_in[] = {&sdpf2_descriptor, &sdpf_descriptor};

static struct stored_kind describe_built_in(const struct descriptor *descriptor)
{
    struct stored_kind kind = {
        .version = descriptor->version,
        .shape = {.type = STIPPLE_INT8,
                  .metric = STIPPLE_L2,
                  .length = descriptor->length,
                  .size = descriptor->length},
    };
    snprintf(kind.shape.name, sizeof kind.shape.name, "%s", descriptor->name);
    return kind;
}

static stipple_status resolve_part(stipple_catalogue *catalogue, const char *name, struct kind_part *part,
                                   stipple_error *error)
{
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        if (strcmp(name, built_in[i]->name) == 0)
            part->descriptor = built_in[i];
    if (catalogue)
        TRY(store_find_kind(&catalogue->store, name, &part->stored, error));

    if (part->stored.id == 0 && !part->descriptor)
        return FAIL(error, STIPPLE_NOT_FOUND, "there is no descriptor called '%s'; try sdpf2 or sdpf", name);
    if (part->stored.id == 0)
        part->stored = describe_built_in(part->descriptor);
    else if (part->descriptor && (part->stored.version != part->descriptor->version ||
                                  part->stored.shape.size != part->descriptor->length))
        return FAIL(error, STIPPLE_UNSUPPORTED, "%s: another version of stipple made its %s descriptors",
                    stipple_catalogue_path(catalogue), name);
    return STIPPLE_OK;
}

static stipple_status add_part(stipple_catalogue *catalogue, const char *name, struct kind *kind,
                               stipple_error *error)
{
    if (kind->part_count == KIND_MOST_PARTS)
        return FAIL(error, STIPPLE_INVALID, "at most %d descriptors can be combined", KIND_MOST_PARTS);
    struct kind_part *part = &kind->parts[kind->part_count++];
    TRY(resolve_part(catalogue, name, part, error));
    if (kind->part_count > 1 && (!part->descriptor || !kind->parts[0].descriptor))
        return FAIL(error, STIPPLE_INVALID, "%s: imported vectors cannot be combined", kind->shape.name);

    part->offset = kind->shape.size;
    kind->shape.type = part->stored.shape.type;
    kind->shape.metric = part->stored.shape.metric;
    kind->shape.length += part->stored.shape.length;
    kind->shape.size += part->stored.shape.size;
    return STIPPLE_OK;
}

stipple_status kind_resolve(stipple_catalogue *catalogue, const char *name, struct kind *kind,
                            stipple_error *error)
{
    *kind = (struct kind){0};
    char names[sizeof kind->shape.name];
    if ((size_t)snprintf(names, sizeof names, "%s", name ? name : STIPPLE_DEFAULT_KIND) >= sizeof names)
        return FAIL(error, STIPPLE_TOO_LARGE, "a descriptor's name can have at most %zu bytes",
                    sizeof names - 1);
    memcpy(kind->shape.name, names, strlen(names));
    for (char *rest = names; rest;)
        TRY(add_part(catalogue, strsep(&rest, "+"), kind, error));
    return STIPPLE_OK;
}

stipple_status kind_get_vector(stipple_catalogue *catalogue, const struct kind *kind, int64_t image_id,
                               void *vector, stipple_error *error)
{
    for (const struct kind_part *part = kind->parts; part < kind->parts + kind->part_count; part++)
        TRY(store_get_vector(&catalogue->store, &part->stored, image_id, (uint8_t *)vector + part->offset,
                             error));
    return STIPPLE_OK;
}

stipple_status kind_put_vector(stipple_catalogue *catalogue, const struct kind *kind, int64_t image_id,
                               const void *vector, stipple_error *error)
{
    for (const struct kind_part *part = kind->parts; part < kind->parts + kind->part_count; part++)
        TRY(store_put_vector(&catalogue->store, &part->stored, image_id,
                             (const uint8_t *)vector + part->offset, error));
    return STIPPLE_OK;
}

stipple_status kinds_prepare(stipple_catalogue *catalogue, stipple_error *error)
{
    struct kind standard;
    TRY(kind_resolve(catalogue, STANDARD_KINDS, &standard, error));
    for (size_t i = 0; i < standard.part_count; i++)
        if (standard.parts[i].stored.id == 0)
            TRY(store_put_kind(&catalogue->store, &standard.parts[i].stored, error));
    return STIPPLE_OK;
}

stipple_status kinds_complete(stipple_catalogue *catalogue, const char *wanted, stipple_error *error)
{
    /* Images are added with every kind that is built in, so only the name is left to check. */
    struct kind kind;
    return kind_resolve(catalogue, wanted, &kind, error);
}
