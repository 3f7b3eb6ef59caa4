/*
 * The scalar functions stipple_describe, stipple_distance and stipple_classify, and the state and
 * registration that all of the SQL functions share.
 */
#include "sql/sql.h"

#include "codec/codec.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef stipple_status function_body(sqlite3_context *call, sqlite3_value **arguments, const char *name,
                                     stipple_error *error);

/* SQLite carries only a message, so store_recall_remedy finds the rest here. */
static void keep_failure(const struct sql_state *state, stipple_status status, const stipple_error *error)
{
    if (state->owner)
        error_pass_on(&state->owner->store.function_error, status, error);
}

/* NULL gives NULL. An argument after the `required` ones names a kind or a model. */
static void run(sqlite3_context *call, const char *function, function_body *body, int required, int count,
                sqlite3_value **arguments)
{
    for (int i = 0; i < count; i++)
        if (sqlite3_value_type(arguments[i]) == SQLITE_NULL)
            return;
    stipple_error error;
    const char *name;
    stipple_status status = sql_name(count > required ? arguments[required] : NULL, &name, &error);
    if (status == STIPPLE_OK)
        status = body(call, arguments, name, &error);
    sql_report(call, function, status, &error);
    if (status != STIPPLE_OK)
        keep_failure(sqlite3_user_data(call), status, &error);
}

/* `catalogue` may be NULL. */
static stipple_status describe_bytes(stipple_catalogue *catalogue, const char *kind, const void *bytes,
                                     size_t size, struct buffer *vector, stipple_error *error)
{
    stipple_describer *describer;
    stipple_picture *picture = NULL;
    TRY(stipple_describer_create(catalogue, kind, &describer, error));
    const size_t vector_size = stipple_describer_kind(describer)->size;
    stipple_status status = buffer_reserve(vector, vector_size, error);
    if (status == STIPPLE_OK)
        status = stipple_picture_decode(bytes, size, &picture, error);
    if (status == STIPPLE_OK)
        status = stipple_describe(describer, picture, vector->bytes, error);
    if (status == STIPPLE_OK)
        vector->size = vector_size;
    stipple_picture_destroy(picture);
    stipple_describer_destroy(describer);
    return status;
}

/* Whether a kind means the same in every catalogue. Any other name may be a learnt or an imported kind. */
static bool stands_alone(const char *name, struct kind *kind)
{
    return kind_resolve(NULL, name, kind, NULL) == STIPPLE_OK && kind->is_always_stored;
}

static stipple_status describe(sqlite3_context *call, sqlite3_value **arguments, const char *kind,
                               stipple_error *error)
{
    struct sql_state *state = sqlite3_user_data(call);
    stipple_frame image;
    TRY(sql_image(arguments[0], &image, error));
    const void *bytes = image.bytes;
    const size_t size = image.size;

    struct kind resolved;
    if (!stands_alone(kind, &resolved)) {
        /* What a catalogue has learnt can change, so this result is not remembered. */
        state->described.size = 0;
        memset(state->described_hash, 0, sizeof state->described_hash);
        TRY(sql_begin_read(state, error));
        TRY(sql_end_read(state, describe_bytes(state->catalogue, kind, bytes, size, &state->described, error),
                         error));
    } else {
        const char *name = resolved.shape.name;
        const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, XXH3_64bits(name, strlen(name)));
        if (state->described.size == 0 || hash.low64 != state->described_hash[0] ||
            hash.high64 != state->described_hash[1]) {
            state->described.size = 0;
            TRY(describe_bytes(NULL, kind, bytes, size, &state->described, error));
            state->described_hash[0] = hash.low64;
            state->described_hash[1] = hash.high64;
        }
    }
    sqlite3_result_blob64(call, state->described.bytes, state->described.size, SQLITE_TRANSIENT);
    return STIPPLE_OK;
}

void sql_describe(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    run(call, "stipple_describe", describe, 1, count, arguments);
}

static stipple_status measure(sqlite3_context *call, sqlite3_value **arguments, const struct kind *kind,
                              stipple_error *error)
{
    const void *a, *b;
    double result;
    const struct space space = kind_space(kind);
    TRY(sql_vector(arguments[0], &kind->shape, &a, error));
    TRY(sql_vector(arguments[1], &kind->shape, &b, error));
    TRY(space_distance(&space, a, b, &result, error));
    sqlite3_result_double(call, result);
    return STIPPLE_OK;
}

/*
 * Under a negative number, SQLite keeps auxiliary data for a whole statement, as its own JSON functions need.
 * The manual does not promise that; without it, the look-ups below would merely repeat for every row.
 */
enum {
    STATEMENT_KIND = -0x5354,
    STATEMENT_MODEL = -0x5355
};

static stipple_status distance(sqlite3_context *call, sqlite3_value **arguments, const char *name,
                               stipple_error *error)
{
    struct kind *kind = sqlite3_get_auxdata(call, STATEMENT_KIND);
    if (kind && strcmp(kind->shape.name, name ? name : STIPPLE_DEFAULT_KIND) == 0)
        return measure(call, arguments, kind, error);

    kind = malloc(sizeof *kind);
    if (!kind)
        return FAIL_NO_MEMORY(error);
    stipple_status status = sql_find_kind(sqlite3_user_data(call), name, kind, error);
    if (status == STIPPLE_OK)
        status = measure(call, arguments, kind, error);
    if (status == STIPPLE_OK)
        sqlite3_set_auxdata(call, STATEMENT_KIND, kind, free);
    else
        free(kind);
    return status;
}

void sql_distance(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    run(call, "stipple_distance", distance, 2, count, arguments);
}

/* Once a statement, so that one which adds labels as it goes gives every row the same model. */
static stipple_status refresh_once(sqlite3_context *call, struct cached_model *model, bool is_for_image,
                                   stipple_error *error)
{
    struct sql_state *state = sqlite3_user_data(call);
    const int checked = STATEMENT_MODEL - 2 * (int)(model - state->models) - is_for_image;
    const bool is_open = is_for_image ? model->recogniser != NULL : model->classifier != NULL;
    if (is_open && sqlite3_get_auxdata(call, checked))
        return STIPPLE_OK;
    TRY((is_for_image ? sql_refresh_recogniser : sql_refresh_classifier)(state, model, error));
    sqlite3_set_auxdata(call, checked, model, NULL);
    return STIPPLE_OK;
}

/* A vector may begin as an image file does, so its size decides first. */
static bool is_image(sqlite3_value *value, const stipple_kind *kind, stipple_frame *image)
{
    const char *format;
    if (sql_image(value, image, NULL) != STIPPLE_OK || image->size == kind->size || image->size == 0)
        return false;
    return codec_identify(image->bytes, size_min(image->size, CODEC_HEAD_SIZE), &format, NULL) !=
           STIPPLE_NOT_IMAGE;
}

static stipple_status classify_image(sqlite3_context *call, struct cached_model *model,
                                     const stipple_frame *image, stipple_error *error)
{
    stipple_recognition recognition;
    TRY(refresh_once(call, model, true, error));
    TRY(stipple_recognise_frame(model->recogniser, image, &recognition, error));
    sqlite3_result_text(call, recognition.answer.label, -1, SQLITE_TRANSIENT);
    return STIPPLE_OK;
}

static stipple_status classify(sqlite3_context *call, sqlite3_value **arguments, const char *name,
                               stipple_error *error)
{
    struct cached_model *model;
    TRY(sql_find_model(sqlite3_user_data(call), name, &model, error));
    TRY(refresh_once(call, model, false, error));
    const stipple_kind *kind = stipple_classifier_kind(model->classifier);
    stipple_frame image;
    if (is_image(arguments[0], kind, &image))
        return classify_image(call, model, &image, error);

    /* Copied, since a blob is not aligned for floats. */
    const void *blob;
    struct buffer vector = {0};
    stipple_answer answer;
    TRY(sql_vector(arguments[0], kind, &blob, error));
    TRY(buffer_append(&vector, blob, kind->size, error));
    const stipple_status status = stipple_classify(model->classifier, vector.bytes, 1, 1, &answer, error);
    buffer_release(&vector);
    if (status == STIPPLE_OK)
        sqlite3_result_text(call, answer.label, -1, SQLITE_TRANSIENT);
    return status;
}

void sql_classify(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    run(call, "stipple_classify", classify, 1, count, arguments);
}

static void release_state(void *pointer)
{
    struct sql_state *state = pointer;
    if (--state->users > 0)
        return;
    for (size_t i = 0; i < SQL_CACHED_MODELS; i++)
        sql_release_model(&state->models[i]);
    buffer_release(&state->described);
    stipple_catalogue_close(state->catalogue);
    free(state);
}

static struct sql_state *share(struct sql_state *state)
{
    state->users++;
    return state;
}

int sql_register(sqlite3 *connection)
{
    return sql_register_with_owner(connection, NULL);
}

int sql_register_with_owner(sqlite3 *connection, stipple_catalogue *owner)
{
    /* They read nothing but their arguments and the catalogue, and write nothing, so views may use them. */
    static const struct {
        const char *name;
        int argument_count; /* and one more, for a kind or a model */
        int flags;
        void (*run)(sqlite3_context *, int, sqlite3_value **);
    } functions[] = {
        {"stipple_describe", 1, SQLITE_DETERMINISTIC, sql_describe},
        {"stipple_distance", 2, SQLITE_DETERMINISTIC, sql_distance},
        {"stipple_classify", 1, 0, sql_classify},
    };
    static const struct {
        const char *name;
        const sqlite3_module *module;
    } tables[] = {
        {"stipple_nearest", &nearest_module},
        {"stipple_bins", &bins_module},
        {"stipple_objects", &objects_module},
        {"stipple_find", &find_module},
    };
    struct sql_state *state = calloc(1, sizeof *state);
    if (!state)
        return SQLITE_NOMEM;
    *state = (struct sql_state){.connection = connection, .users = 1, .owner = owner};

    int result = SQLITE_OK;
    for (size_t i = 0; i < COUNT_OF(tables) && result == SQLITE_OK; i++)
        result = sqlite3_create_module_v2(connection, tables[i].name, tables[i].module, share(state),
                                          release_state);
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        for (int extra = 0; extra <= 1 && result == SQLITE_OK; extra++)
            result =
                sqlite3_create_function_v2(connection, functions[i].name, functions[i].argument_count + extra,
                                           SQLITE_UTF8 | SQLITE_INNOCUOUS | functions[i].flags, share(state),
                                           functions[i].run, NULL, NULL, release_state);
    release_state(state);
    return result;
}

stipple_status sql_begin_read(struct sql_state *state, stipple_error *error)
{
    /* A view that took the place of one of the catalogue's tables could otherwise call back without end. */
    if (state->is_reading)
        return FAIL(error, STIPPLE_INVALID,
                    "a view in place of a catalogue's table cannot use this function");
    if (!state->catalogue)
        TRY(catalogue_borrow(state->connection, &state->catalogue, error));
    if (state->owner)
        TRY(registry_share(state->owner, state->catalogue, error));
    state->catalogue->add_functions = sql_register;
    TRY(store_begin_read(&state->catalogue->store, error));
    state->is_reading = true;
    return STIPPLE_OK;
}

stipple_status sql_end_read(struct sql_state *state, stipple_status status, stipple_error *error)
{
    state->is_reading = false;
    return store_end(&state->catalogue->store, status, error);
}

stipple_status sql_find_kind(struct sql_state *state, const char *name, struct kind *kind,
                             stipple_error *error)
{
    if (stands_alone(name, kind))
        return STIPPLE_OK;
    const stipple_status status = sql_begin_read(state, error);
    if (status == STIPPLE_OK)
        return sql_end_read(state, kind_resolve_planned(state->catalogue, name, kind, error), error);
    /* A host whose database is no catalogue can still compare vectors of a built-in kind. */
    return status != STIPPLE_BUSY && kind_resolve(NULL, name, kind, NULL) == STIPPLE_OK ? STIPPLE_OK : status;
}

stipple_status sql_vector(sqlite3_value *value, const stipple_kind *kind, const void **vector,
                          stipple_error *error)
{
    if (sqlite3_value_type(value) != SQLITE_BLOB)
        return FAIL(error, STIPPLE_INVALID,
                    "a vector must be a blob, such as photos.vector or stipple_describe(readfile('a.jpg'))");
    const size_t size = (size_t)sqlite3_value_bytes(value);
    if (size != kind->size)
        return FAIL(error, STIPPLE_INVALID,
                    "the blob is the wrong size: it has %zu bytes, and a vector of %s has %zu", size,
                    kind->name, kind->size);
    *vector = sqlite3_value_blob(value);
    return *vector ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

stipple_status sql_image(sqlite3_value *value, stipple_frame *frame, stipple_error *error)
{
    if (sqlite3_value_type(value) != SQLITE_BLOB)
        return FAIL(error, STIPPLE_INVALID,
                    "give the image's bytes as a blob, not its path: readfile('a.jpg')");
    const void *bytes = sqlite3_value_blob(value);
    *frame =
        (stipple_frame){.bytes = bytes ? bytes : "", .size = bytes ? (size_t)sqlite3_value_bytes(value) : 0};
    return STIPPLE_OK;
}

stipple_status sql_name(sqlite3_value *value, const char **name, stipple_error *error)
{
    *name = value ? (const char *)sqlite3_value_text(value) : NULL;
    return *name || !value ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

static int result_code(stipple_status status)
{
    switch (status) {
    case STIPPLE_NO_MEMORY:
        return SQLITE_NOMEM;
    case STIPPLE_BUSY:
        return SQLITE_BUSY;
    case STIPPLE_CANCELLED:
        return SQLITE_INTERRUPT;
    default:
        return SQLITE_ERROR;
    }
}

void sql_report(sqlite3_context *call, const char *function, stipple_status status, stipple_error *error)
{
    if (status == STIPPLE_OK)
        return;
    error_name(error, function);
    sqlite3_result_error(call, error->message, -1);
    sqlite3_result_error_code(call, result_code(status));
}

int sql_report_table(sqlite3_vtab *table, const char *function, stipple_status status, stipple_error *error)
{
    if (status == STIPPLE_OK)
        return SQLITE_OK;
    error_name(error, function);
    keep_failure(((struct table *)table)->state, status, error);
    sqlite3_free(table->zErrMsg);
    table->zErrMsg = sqlite3_mprintf("%s", error->message);
    return result_code(status);
}
