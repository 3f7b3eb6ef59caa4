/* Parsing a HEIF file's boxes and items, to hash its pictures and to estimate the cost of decoding them. */
#include "codec/formats/heif_items.h"

#include <stipple/limits.h>

enum {
    DEEPEST = 8,           /* pictures that are derived from one another */
    MOST_VISITS = 1 << 18, /* since an item may be used many times over */
    MOST_ITEMS = 1 << 17,
    MOST_PROPERTIES = 1 << 15
};

static uint64_t take_number(struct span *span, size_t size)
{
    const uint64_t high = size > 4 ? span_take_big_endian(span, size - 4) : 0;
    return high << 32 | span_take_big_endian(span, size_min(size, 4));
}

struct box box_take(struct span *rest)
{
    const size_t available = rest->size;
    uint64_t size = take_number(rest, 4);
    struct box box = {.type = span_take(rest, 4)};
    if (size == 1)
        size = take_number(rest, 8);
    const size_t header = available - rest->size;
    box.is_whole = size <= available;
    box.contents = span_take(rest, size >= header && box.is_whole ? (size_t)size - header : rest->size);
    return box;
}

struct box box_find(struct span boxes, const char *type)
{
    while (boxes.size > 0) {
        const struct box box = box_take(&boxes);
        if (span_is(box.type, type))
            return box;
    }
    return (struct box){.is_whole = true};
}

/* Removes a box's version and flags. */
static uint32_t take_version(struct span *contents)
{
    return span_take_big_endian(contents, 4) >> 24;
}

static int compare_ids(const void *a, const void *b)
{
    const uint32_t first = ((const struct item *)a)->id, second = ((const struct item *)b)->id;
    return (first > second) - (first < second);
}

struct item *items_find(const struct items *items, uint32_t id)
{
    return items->count
               ? bsearch(&(struct item){.id = id}, items->all, items->count, sizeof *items->all, compare_ids)
               : NULL;
}

static struct item *take_item(const struct items *items, struct span *ids)
{
    return items_find(items, span_take_big_endian(ids, items->id_size));
}

/* The top bit says only whether the property is essential. */
struct property *items_take_property(const struct items *items, const struct item *item, struct span *links)
{
    const size_t number =
        span_take_big_endian(links, item->link_size) & (item->link_size == 1 ? 0x7f : 0x7fff);
    return number > 0 && number <= items->property_count ? &items->properties[number - 1] : NULL;
}

static struct span find_property(const struct items *items, const struct item *item, const char *type)
{
    for (struct span links = item->links; links.size > 0;) {
        const struct property *property = items_take_property(items, item, &links);
        if (property && span_is(property->box.type, type))
            return property->box.contents;
    }
    return (struct span){0};
}

static size_t count_boxes(struct span boxes, size_t most)
{
    size_t count = 0;
    for (; boxes.size > 0 && count < most; count++)
        box_take(&boxes);
    return count;
}

static void read_entries(struct span entries, struct items *items)
{
    for (size_t i = 0; i < items->count; i++) {
        struct span entry = box_take(&entries).contents;
        const uint32_t version = take_version(&entry);
        items->all[i].id = span_take_big_endian(&entry, version > 2 ? 4 : 2);
        span_take(&entry, 2); /* its protection */
        items->all[i].type = span_take(&entry, 4);
    }
    qsort(items->all, items->count, sizeof *items->all, compare_ids);
}

static void read_locations(struct span iloc, struct items *items)
{
    const uint32_t version = take_version(&iloc), sizes = span_take_big_endian(&iloc, 2);
    const size_t id_size = version < 2 ? 2 : 4;
    items->offset_size = sizes >> 12;
    items->length_size = sizes >> 8 & 15;
    items->index_size = version > 0 ? sizes & 15 : 0;
    const size_t extent_size = items->index_size + items->offset_size + items->length_size;
    for (uint32_t left = span_take_big_endian(&iloc, id_size); left > 0 && iloc.size > 0; left--) {
        struct item unknown, *item = items_find(items, span_take_big_endian(&iloc, id_size));
        item = item ? item : &unknown;
        item->is_inline = version > 0 && (span_take_big_endian(&iloc, 2) & 15) == 1;
        span_take(&iloc, 2); /* which file it is in */
        item->base_offset = take_number(&iloc, sizes >> 4 & 15);
        item->extents = span_take(&iloc, span_take_big_endian(&iloc, 2) * extent_size);
    }
}

static void read_links(struct span ipma, struct items *items)
{
    const uint32_t header = span_take_big_endian(&ipma, 4);
    for (uint32_t left = span_take_big_endian(&ipma, 4); left > 0 && ipma.size > 0; left--) {
        struct item unknown, *item = items_find(items, span_take_big_endian(&ipma, header >> 24 ? 4 : 2));
        item = item ? item : &unknown;
        item->link_size = header & 1 ? 2 : 1;
        item->links = span_take(&ipma, span_take_big_endian(&ipma, 1) * item->link_size);
        for (struct span links = item->links; links.size > 0;) {
            struct property *property = items_take_property(items, item, &links);
            if (property)
                property->is_used = true;
        }
    }
}

static bool is_alpha(const struct items *items, const struct item *item)
{
    const struct span role = find_property(items, item, "auxC");
    return span_has_at(role, 4, SPAN_OF("urn:mpeg:hevc:2015:auxid:1\0")) ||
           span_has_at(role, 4, SPAN_OF("urn:mpeg:avc:2015:auxid:1\0")) ||
           span_has_at(role, 4, SPAN_OF("urn:mpeg:mpegB:cicp:systems:auxiliary:alpha\0"));
}

static void read_reference(struct box reference, struct items *items)
{
    struct item *from = take_item(items, &reference.contents), *to;
    const size_t count = span_take_big_endian(&reference.contents, 2);
    struct span ids = span_take(&reference.contents, count * items->id_size);
    if (!from)
        return;
    if (span_is(reference.type, "dimg")) {
        from->sources = ids;
        if (span_is(from->type, "tmap")) /* whose first source is the picture, and whose second a gain map */
            take_item(items, &ids);
        while (ids.size > 0)
            if ((to = take_item(items, &ids)))
                to->is_subordinate = true;
    } else if (span_is(reference.type, "thmb") || span_is(reference.type, "auxl")) {
        from->is_subordinate = true;
        from->is_thumbnail |= span_is(reference.type, "thmb");
        if (is_alpha(items, from) && (to = take_item(items, &ids)))
            to->alpha = from->id;
    }
}

stipple_status items_read(struct span file, struct items *items, stipple_error *error)
{
    struct span meta = box_find(file, "meta").contents;
    take_version(&meta);
    struct span entries = box_find(meta, "iinf").contents, primary = box_find(meta, "pitm").contents;
    struct span references = box_find(meta, "iref").contents, iprp = box_find(meta, "iprp").contents;
    span_take(&entries, take_version(&entries) ? 4 : 2);
    *items = (struct items){.file = file,
                            .inline_data = box_find(meta, "idat").contents,
                            .property_boxes = box_find(iprp, "ipco").contents,
                            .count = count_boxes(entries, MOST_ITEMS)};
    items->primary = span_take_big_endian(&primary, take_version(&primary) ? 4 : 2);
    items->id_size = take_version(&references) ? 4 : 2;
    items->property_count = count_boxes(items->property_boxes, MOST_PROPERTIES);
    items->all = array_zeroed(items->count, sizeof *items->all);
    items->properties = array_zeroed(items->property_count, sizeof *items->properties);
    if (!items->all || !items->properties)
        return FAIL_NO_MEMORY(error);

    struct span boxes = items->property_boxes;
    for (size_t i = 0; i < items->property_count; i++)
        items->properties[i].box = box_take(&boxes);
    read_entries(entries, items);
    read_locations(box_find(meta, "iloc").contents, items);
    while (iprp.size > 0) {
        const struct box box = box_take(&iprp);
        if (span_is(box.type, "ipma"))
            read_links(box.contents, items);
    }
    while (references.size > 0)
        read_reference(box_take(&references), items);
    return STIPPLE_OK;
}

void items_release(struct items *items)
{
    free(items->all);
    free(items->properties);
    *items = (struct items){0};
}

/* A length of 0 means all that is left. */
struct span items_take_extent(const struct items *items, const struct item *item, struct span *extents)
{
    struct span data = item->is_inline ? items->inline_data : items->file;
    span_take(extents, items->index_size);
    const uint64_t offset = item->base_offset + take_number(extents, items->offset_size);
    const uint64_t length = take_number(extents, items->length_size);
    span_take(&data, offset < data.size ? (size_t)offset : data.size);
    return span_take(&data, length > 0 && length < data.size ? (size_t)length : data.size);
}

static struct span first_extent(const struct items *items, const struct item *item)
{
    return items_take_extent(items, item, &(struct span){item->extents.bytes, item->extents.size});
}

/* Visits an item, what it is derived from, and its alpha plane. */
struct walk {
    const struct items *items;
    void (*visit)(struct walk *walk, const struct item *item);
    size_t visits;
    bool skips_alpha;

    const uint8_t *last_tile;
    bool is_disordered;
    struct container *container;
    uint64_t bytes_hashed;
    struct decode_cost cost;
};

static void walk_from(struct walk *walk, const struct item *item,
                      size_t depth) /* NOLINT(misc-no-recursion) */
{
    walk->visits += depth > DEEPEST ? MOST_VISITS : 1;
    if (walk->visits > MOST_VISITS || !item)
        return;
    walk->visit(walk, item);
    for (struct span ids = item->sources; ids.size > 0 && walk->visits <= MOST_VISITS;)
        walk_from(walk, take_item(walk->items, &ids), depth + 1);
    if (item->alpha && !walk->skips_alpha)
        walk_from(walk, items_find(walk->items, item->alpha), depth + 1);
}

static bool is_picture(const struct item *item)
{
    static const char *const types[] = {"hvc1", "av01", "grid", "iden", "iovl", "jpeg",
                                        "avc1", "vvc1", "j2k1", "unci", "lhv1"};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (span_is(item->type, types[i]))
            return true;
    return false;
}

static void check_order(struct walk *walk, const struct item *item)
{
    if (item->sources.size > 0)
        return;
    const uint8_t *start = first_extent(walk->items, item).bytes;
    walk->is_disordered |= walk->last_tile && start <= walk->last_tile;
    walk->last_tile = start;
}

/* Whether the picture has the file's first property of this type that does anything, if there is one. */
static bool has_first(const struct items *items, const struct item *picture, const char *type)
{
    const struct span own = find_property(items, picture, type);
    for (size_t i = 0; i < items->property_count; i++) {
        const struct box *box = &items->properties[i].box;
        const bool is_no_turn = span_is(box->type, "irot") && span_has_at(box->contents, 0, SPAN_OF("\0"));
        if (span_is(box->type, type) && box->contents.size > 0 && !is_no_turn)
            return own.size == box->contents.size && span_has_at(own, 0, box->contents);
    }
    return true;
}

/* MIAF has a picture turned before it is mirrored, and the other order shows something else. */
static bool is_mirrored_first(const struct items *items, const struct item *picture)
{
    bool is_mirrored = false;
    for (struct span links = picture->links; links.size > 0;) {
        const struct property *property = items_take_property(items, picture, &links);
        if (property && is_mirrored && span_is(property->box.type, "irot"))
            return true;
        is_mirrored |= property && span_is(property->box.type, "imir");
    }
    return false;
}

bool items_are_plain(const struct items *items)
{
    const struct item *primary = items_find(items, items->primary);
    if (!primary)
        return true;
    for (size_t i = 0; i < items->count; i++)
        if ((is_picture(&items->all[i]) && !items->all[i].is_subordinate) != (&items->all[i] == primary))
            return false;
    for (size_t i = 0; i < items->property_count; i++) {
        const struct property *property = &items->properties[i];
        if (!property->is_used &&
            (span_is(property->box.type, "clap") || span_is(property->box.type, "colr")))
            return false;
    }
    struct walk walk = {.items = items, .visit = check_order, .skips_alpha = true};
    walk_from(&walk, primary, 0);
    return !walk.is_disordered && has_first(items, primary, "irot") && has_first(items, primary, "imir") &&
           !is_mirrored_first(items, primary);
}

static void add_bytes(struct walk *walk, struct span bytes)
{
    walk->bytes_hashed += bytes.size + 1;
    if (walk->bytes_hashed <= 2ULL * STIPPLE_MAX_FILE_BYTES)
        container_hash(walk->container, bytes);
    else
        walk->visits = MOST_VISITS + 1;
}

static void add_item(struct walk *walk, const struct item *item)
{
    add_bytes(walk, item->type);
    for (struct span links = item->links; links.size > 0;) {
        const struct property *property = items_take_property(walk->items, item, &links);
        if (property && !span_is(property->box.type, "udes")) { /* which is a caption */
            add_bytes(walk, property->box.type);
            add_bytes(walk, property->box.contents);
        }
    }
    for (struct span extents = item->extents; extents.size > 0; walk->visits++)
        add_bytes(walk, items_take_extent(walk->items, item, &extents));
}

static stipple_status check_walk(const struct walk *walk, stipple_error *error)
{
    if (walk->visits > MOST_VISITS)
        return FAIL(error, STIPPLE_DAMAGED,
                    "damaged HEIF file: its pictures are made from one another endlessly");
    return STIPPLE_OK;
}

stipple_status items_add_pictures(const struct items *items, struct container *container,
                                  stipple_error *error)
{
    struct walk walk = {.items = items, .visit = add_item, .container = container};
    walk_from(&walk, items_find(items, items->primary), 0);
    add_bytes(&walk, SPAN_OF("and the rest"));
    for (size_t i = 0; i < items->count && walk.visits <= MOST_VISITS; i++)
        if (is_picture(&items->all[i]))
            add_item(&walk, &items->all[i]);
    return check_walk(&walk, error);
}

static uint64_t take_area(struct span *sides, size_t size)
{
    const uint64_t width = span_take_big_endian(sides, size);
    return width * span_take_big_endian(sides, size);
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* A picture is made at the size that its own data gives, whatever is declared. */
static uint64_t made_area(const struct items *items, const struct item *item)
{
    struct span data = first_extent(items, item);
    if (span_is(item->type, "hvc1"))
        return coded_hevc_pixels(find_property(items, item, "hvcC"));
    if (span_is(item->type, "av01"))
        return coded_av1_pixels(data);
    if (!span_is(item->type, "grid") && !span_is(item->type, "iovl"))
        return 0;
    const size_t side_size = span_take_big_endian(&data, 2) & 1 ? 4 : 2;
    span_take(&data, span_is(item->type, "grid") ? 2 : 8); /* its rows and columns, or its background */
    return take_area(&data, side_size);
}

static void add_work(struct walk *walk, const struct item *item)
{
    struct decode_cost *cost = &walk->cost;
    struct span declared = find_property(walk->items, item, "ispe");
    take_version(&declared);
    const uint64_t area = larger(take_area(&declared, 4), made_area(walk->items, item));
    cost->pixels = larger(cost->pixels, area);
    if (item->sources.size > 0)
        return;
    cost->tile_pixels = larger(cost->tile_pixels, area);
    if (cost->tiles++ == 0)
        cost->coding = item->type;
}

stipple_status items_decode_cost(const struct items *items, uint32_t id, struct decode_cost *cost,
                                 stipple_error *error)
{
    struct walk walk = {.items = items, .visit = add_work};
    walk_from(&walk, items_find(items, id), 0);
    *cost = walk.cost;
    return check_walk(&walk, error);
}
