/* Searches a catalogue whose packed copy is the input: a chunk, its member count, members and slices. */
#include "search/search.h"

#include "db/store.h"

#include <stipple/search.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char rows[] =
    "INSERT INTO descriptor_kinds VALUES (1, 'l2', 0, 'int8', 70, 'l2'), (2, 'cosine', 0, 'int8', 70, "
    "'cosine');"
    "INSERT INTO images (id, hash) VALUES (1, 1), (2, 2), (254, 3), (255, 4), (600, 5);"
    "INSERT INTO files (path, folder_id, image_id, state) SELECT id, 0, id, 'offline' FROM images;"
    "INSERT INTO vectors SELECT k.id, i.id, CAST(printf('%70d', i.id) AS BLOB) FROM descriptor_kinds k, "
    "images i";

static void plant_and_search(stipple_catalogue *catalogue, const uint8_t *data, size_t size)
{
    const int64_t kind_id = 1 + data[0] % 2, chunk_id = (kind_id << 32) + data[0] / 2 % 3;
    const size_t members = size_min(data[1], size - 2);
    store_run(&catalogue->store, "INSERT INTO packed_chunks VALUES (?, ?)",
              ARGS(INTEGER(chunk_id), BLOB(data + 2, members)), NULL);
    for (size_t at = 2 + members, slice = 0; at < size && slice < 2; at += members * SLICE_VALUES, slice++)
        store_run(&catalogue->store, "INSERT INTO packed_slices VALUES (?, ?)",
                  ARGS(INTEGER(chunk_id * PACKED_MOST_SLICES + (int64_t)slice),
                       BLOB(data + at, size_min(members * SLICE_VALUES, size - at))),
                  NULL);

    const int8_t query[70] = {1};
    const stipple_search search = {
        .kind = kind_id == 1 ? "l2" : "cosine", .vectors = query, .count = 1, .k = 3};
    stipple_neighbour neighbours[3];
    size_t found;
    for (int round = 0; round < 3; round++)
        stipple_search_images(catalogue, &search, neighbours, &found, NULL);
    stipple_search_check(catalogue, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static stipple_catalogue catalogue;
    if (!catalogue.store.connection &&
        (sqlite3_open(":memory:", &catalogue.store.connection) != SQLITE_OK ||
         migrate_apply(&catalogue.store, true, &(bool){false}, NULL) != STIPPLE_OK ||
         store_script(&catalogue.store, rows, NULL) != STIPPLE_OK))
        abort();
    if (size < 2 || store_begin(&catalogue.store, NULL) != STIPPLE_OK)
        return 0;
    store_run(&catalogue.store, "INSERT INTO vector_stamps VALUES (NULL)", NO_ARGS, NULL);
    plant_and_search(&catalogue, data, size);
    store_end(&catalogue.store, STIPPLE_CANCELLED, NULL);
    return 0;
}
