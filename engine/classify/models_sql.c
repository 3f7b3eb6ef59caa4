/* The SQL of stored models, and of the labelled photos that they are trained on. */
#include "classify/models.h"

#include "base/memory.h"
#include "classify/svm/model.h"
#include "db/files.h"
#include "db/images.h"
#include "db/label_rules.h"
#include "db/statement.h"

#include <stipple/limits.h>

#include <math.h>
#include <string.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE = 2 * 1024 * 1024,
    PIECE = 64 * 1024
};

/* A stipple_parameters as members of a JSON object, from six values, and back as six columns. */
#define PARAMETERS_IN                                                                                        \
    "'kernel', ?, 'degree', nullif(?, 0), 'gamma', nullif(?, 0), 'cost', nullif(?, 0),"                      \
    " 'class_weights', CASE ? WHEN 1 THEN 'equal' WHEN 2 THEN 'balanced' END, 'whitening', max(nullif(?, "   \
    "0), 0)"
#define PARAMETER_VALUES(parameters)                                                                         \
    TEXT(stipple_kernel_name((parameters).kernel)), INTEGER((parameters).degree), REAL((parameters).gamma),  \
        REAL((parameters).cost), INTEGER((parameters).class_weights), REAL((parameters).whitening)
#define PARAMETERS_OUT(json)                                                                                 \
    json "->>'kernel', " json "->>'degree', " json "->>'gamma', " json "->>'cost', CASE " json               \
         "->>'class_weights' WHEN 'equal' THEN 1 WHEN 'balanced' THEN 2 END, " json "->>'whitening'"

/* Reads the columns of a row in turn. */
struct reader {
    struct rows rows;
    int column;
    struct text_list *texts;
};

static int64_t next_integer(struct reader *reader)
{
    return rows_integer(&reader->rows, reader->column++);
}

static double next_real(struct reader *reader, double if_null)
{
    const int column = reader->column++;
    return rows_is_null(&reader->rows, column) ? if_null : rows_real(&reader->rows, column);
}

static const char *next_text(struct reader *reader)
{
    const char *text = rows_text(&reader->rows, reader->column++);
    if (text && reader->rows.status == STIPPLE_OK)
        reader->rows.status = text_list_add(reader->texts, text, strlen(text), reader->rows.error);
    return text && reader->rows.status == STIPPLE_OK ? reader->texts->items[reader->texts->count - 1] : NULL;
}

static void read_parameters(struct reader *reader, stipple_parameters *parameters)
{
    const char *name = rows_text(&reader->rows, reader->column++);
    for (stipple_kernel kernel = STIPPLE_KERNEL_POLYNOMIAL; name && stipple_kernel_name(kernel); kernel++)
        if (strcmp(name, stipple_kernel_name(kernel)) == 0)
            parameters->kernel = kernel;
    parameters->degree = (unsigned)next_integer(reader);
    parameters->gamma = next_real(reader, 0);
    parameters->cost = next_real(reader, 0);
    parameters->class_weights = (stipple_class_weights)next_integer(reader);
    const double whitening = next_real(reader, NAN);
    parameters->whitening = isnan(whitening) ? 0 : whitening == 0 ? STIPPLE_NO_WHITENING : whitening;
}

static void read_options(struct reader *reader, stipple_train_options *options)
{
    options->model = next_text(reader);
    options->descriptor = next_text(reader);
    options->where = next_text(reader);
    options->labels = next_text(reader);
    options->source = next_text(reader);
    options->always_name = next_integer(reader);
    options->seed = (uint32_t)next_integer(reader);
    read_parameters(reader, &options->parameters);
}

static void read_report(struct reader *reader, stipple_training *training)
{
    training->class_count = (size_t)next_integer(reader);
    training->example_count = (size_t)next_integer(reader);
    training->support_vector_count = (size_t)next_integer(reader);
    training->bytes = (size_t)next_integer(reader);
    training->validated_count = (size_t)next_integer(reader);
    training->accuracy = next_real(reader, NAN);
    training->known_accepted = next_real(reader, NAN);
    training->strangers_refused = next_real(reader, NAN);
    read_parameters(reader, &training->parameters);
}

stipple_status stored_model_find(struct store *store, const char *name, int64_t *id, stipple_error *error)
{
    return store_integer(store, "SELECT id FROM models WHERE name = ?", ARGS(TEXT(name)), id, error);
}

stipple_status stored_model_is_current(struct store *store, const struct stored_model *model, bool *has_it,
                                       stipple_error *error)
{
    int64_t id = 0;
    TRY(store_integer(store, "SELECT iif(trained_at = ?, id, -1) FROM models WHERE name = ?",
                      ARGS(TEXT(model->trained_at), TEXT(model->options.model)), &id, error));
    *has_it = id == model->id;
    return STIPPLE_OK;
}

stipple_status stored_model_read(struct store *store, const char *name, struct stored_model *model,
                                 stipple_error *error)
{
    static const char sql[] =
        "SELECT id, descriptor_stamp, vector_scale, label_clock, report->>'last_image_id',"
        " trained_at, name, descriptor,"
        " options->>'where', options->>'labels', options->>'source', options->>'always_name',"
        " options->>'seed', " PARAMETERS_OUT(
            "options") ","
                       " report->>'classes', report->>'examples', report->>'support_vectors', "
                       "report->>'bytes',"
                       " report->>'validated', report->>'accuracy', report->>'known_accepted',"
                       " report->>'strangers_refused', " PARAMETERS_OUT(
                           "report") " FROM models WHERE name = ?";
    *model = (struct stored_model){0};
    struct reader reader = {store_select(store, sql, ARGS(TEXT(name)), error), 0, &model->texts};
    if (rows_next(&reader.rows)) {
        model->id = next_integer(&reader);
        model->descriptor_stamp = next_integer(&reader);
        model->vector_scale = next_real(&reader, 1);
        model->label_clock = next_integer(&reader);
        model->last_image_id = next_integer(&reader);
        model->trained_at = next_text(&reader);
        read_options(&reader, &model->options);
        read_report(&reader, &model->training);
    }
    return rows_finish(&reader.rows);
}

void stored_model_release(struct stored_model *model)
{
    text_list_release(&model->texts);
    *model = (struct stored_model){0};
}

static stipple_status read_texts(struct rows rows, struct text_list *texts)
{
    while (rows_next(&rows)) {
        const char *text = rows_is_null(&rows, 0) ? "" : rows_text(&rows, 0);
        rows.status = text_list_add(texts, text, strlen(text), rows.error);
    }
    return rows_finish(&rows);
}

/* The data goes through a blob handle, both ways, so that SQLite never holds a second copy. */
static stipple_status open_data(struct store *store, int64_t id, bool to_write, sqlite3_blob **blob,
                                stipple_error *error)
{
    const int result = sqlite3_blob_open(store->connection, "main", "model_data", "data", id, to_write, blob);
    if (result == SQLITE_ERROR)
        return FAIL(error, STIPPLE_DAMAGED, "the stored model has lost its data; train it again");
    return result == SQLITE_OK ? STIPPLE_OK : store_fail(store, error);
}

/*
 * Most of the time goes into touching fresh memory. So the data lands in huge pages where there are any, and
 * SQLite's cache is emptied as it goes, to be filled again in the same place.
 */
static stipple_status read_data(struct store *store, sqlite3_blob *blob, void **data, size_t size,
                                stipple_error *error)
{
    const size_t page = size < HUGE_PAGE / 4 ? sizeof(double) : HUGE_PAGE, room = (size / page + 1) * page;
    uint8_t *bytes = aligned_alloc(page, room);
    if (!bytes)
        return FAIL_NO_MEMORY(error);
    if (page == HUGE_PAGE)
        madvise(bytes, room, MADV_HUGEPAGE);
    for (size_t done = 0; done < size; done += PIECE) {
        if (sqlite3_blob_read(blob, bytes + done, (int)size_min(PIECE, size - done), (int)done) !=
            SQLITE_OK) {
            free(bytes);
            return store_fail(store, error);
        }
        sqlite3_db_release_memory(store->connection);
    }
    *data = bytes;
    return STIPPLE_OK;
}

stipple_status stored_model_read_data(struct store *store, int64_t id, struct text_list *labels, void **data,
                                      size_t *size, stipple_error *error)
{
    TRY(read_texts(store_select(store, "SELECT label FROM model_labels WHERE model_id = ? ORDER BY class",
                                ARGS(INTEGER(id)), error),
                   labels));
    sqlite3_blob *blob;
    TRY(open_data(store, id, false, &blob, error));
    *size = (size_t)sqlite3_blob_bytes(blob);
    const stipple_status status = read_data(store, blob, data, *size, error);
    sqlite3_blob_close(blob);
    return status;
}

static stipple_status put_data(struct store *store, int64_t id, const void *data, size_t size,
                               stipple_error *error)
{
    _Static_assert(STIPPLE_MAX_MODEL_BYTES < 1000000000, "SQLite's limit on a blob");
    TRY(store_run(store, "INSERT INTO model_data VALUES (?, zeroblob(?))", ARGS(INTEGER(id), INTEGER(size)),
                  error));
    sqlite3_blob *blob;
    TRY(open_data(store, id, true, &blob, error));
    const stipple_status status =
        sqlite3_blob_write(blob, data, (int)size, 0) == SQLITE_OK ? STIPPLE_OK : store_fail(store, error);
    sqlite3_blob_close(blob);
    return status;
}

stipple_status stored_model_write(struct store *store, const struct stored_model *model,
                                  const struct text_list *labels, const void *data, size_t size,
                                  stipple_error *error)
{
    static const char sql[] =
        "INSERT INTO models (" MODEL_COLUMNS ") VALUES (?, " SQL_NOW ", ?, ?, ?, ?,"
        " json_object('where', ?, 'labels', ?, 'source', ?, 'always_name', ?, 'seed', ?, " PARAMETERS_IN "),"
        " json_object('last_image_id', ?,"
        " 'classes', ?, 'examples', ?, 'support_vectors', ?, 'bytes', ?, 'validated', ?,"
        " 'accuracy', ?, 'known_accepted', ?, 'strangers_refused', ?, " PARAMETERS_IN "))";
    const stipple_train_options *options = &model->options;
    const stipple_training *training = &model->training;
    TRY(stored_model_delete(store, options->model, error));
    TRY(store_run(store, sql,
                  ARGS(TEXT(options->model), TEXT(options->descriptor), INTEGER(model->descriptor_stamp),
                       REAL(model->vector_scale), INTEGER(model->label_clock), TEXT(options->where),
                       TEXT(options->labels), TEXT(options->source), INTEGER(options->always_name),
                       INTEGER(options->seed), PARAMETER_VALUES(options->parameters),
                       INTEGER(model->last_image_id), INTEGER(training->class_count),
                       INTEGER(training->example_count), INTEGER(training->support_vector_count),
                       INTEGER(training->bytes), INTEGER(training->validated_count), REAL(training->accuracy),
                       REAL(training->known_accepted), REAL(training->strangers_refused),
                       PARAMETER_VALUES(training->parameters)),
                  error));
    const int64_t id = store_last_id(store);
    for (size_t c = 0; c < labels->count; c++)
        TRY(store_run(store, "INSERT INTO model_labels VALUES (?, ?, ?)",
                      ARGS(INTEGER(id), INTEGER(c), TEXT(labels->items[c])), error));
    return put_data(store, id, data, size, error);
}

stipple_status stored_model_delete(struct store *store, const char *name, stipple_error *error)
{
    return store_run(store, "DELETE FROM models WHERE name = ?", ARGS(TEXT(name)), error);
}

stipple_status stored_models_list(struct store *store, struct text_list *names, stipple_error *error)
{
    return read_texts(store_select(store, "SELECT name FROM models ORDER BY name", NO_ARGS, error), names);
}

stipple_status label_clock_read(struct store *store, int64_t *ticks, stipple_error *error)
{
    return store_integer(store, "SELECT ticks FROM label_clock", NO_ARGS, ticks, error);
}

stipple_status last_image_id_read(struct store *store, int64_t *id, stipple_error *error)
{
    return store_integer(store, "SELECT max(id) FROM images", NO_ARGS, id, error);
}

stipple_status stored_models_list_mended(struct store *store, struct text_list *names, stipple_error *error)
{
    return read_texts(
        store_select(store, "SELECT name FROM models WHERE has_mended_examples", NO_ARGS, error), names);
}

/* `vectors` is a table of kind_id and image_id. */
#define SELECT_LABELLED(vectors, range)                                                                      \
    "SELECT CAST(label AS TEXT), image_id, file_id, (SELECT capture_id FROM images WHERE id = image_id)"     \
    " FROM photo_labels AS labelled WHERE " range " AND (?1 IS NULL OR label GLOB ?1 OR label GLOB ?6)"      \
    " AND " SQL_CHOOSES_SOURCE("?2") " AND EXISTS (SELECT 1 FROM " vectors                                   \
                                     " WHERE kind_id = ?3 AND image_id = labelled.image_id)"                 \
                                     " ORDER BY 1, 2"
#define IN_RANGE "image_id > ?4 AND image_id <= ?5"
#define IN_ANY_RANGE "?4 < ?5"

static stipple_status visit_labelled(struct rows rows, labelled_file_visitor *visit, void *context,
                                     stipple_error *error)
{
    while (rows_next(&rows)) {
        const struct labelled_file file = {rows_text(&rows, 0), rows_integer(&rows, 1),
                                           rows_integer(&rows, 2), rows_integer(&rows, 3)};
        if (file.label)
            rows.status = visit(context, &file, error);
    }
    return rows_finish(&rows);
}

/* A few labels are read at once, since ranges of images would pass over every file that has none. */
stipple_status store_visit_labelled(struct store *store, const stipple_train_options *options,
                                    const struct stored_kind *kind, labelled_file_visitor *visit,
                                    void *context, stipple_error *error)
{
    static const char *const sql[2][2] = {
        {SELECT_LABELLED("vectors", IN_ANY_RANGE), SELECT_LABELLED("vectors", IN_RANGE)},
        {SELECT_LABELLED("staged_vectors", IN_ANY_RANGE), SELECT_LABELLED("staged_vectors", IN_RANGE)}};
    int64_t are_many = 0;
    TRY(store_integer(store,
                      "SELECT 1 FROM image_labels UNION ALL SELECT 1 FROM file_labels LIMIT 1 OFFSET 30000",
                      NO_ARGS, &are_many, error));
    /* Labels are composed, unless SQL stored them otherwise. */
    char *composed = options->labels ? text_composed(options->labels) : NULL;
    stipple_status status = options->labels && !composed ? FAIL_NO_MEMORY(error) : STIPPLE_OK;
    for (int64_t after = INT64_MIN, last = INT64_MAX; after < INT64_MAX && status == STIPPLE_OK;
         after = last) {
        if (are_many)
            status = images_end_of_slice(store, after, &last, error);
        if (status == STIPPLE_OK)
            status = visit_labelled(
                store_select(store, sql[kind->is_staged][are_many],
                             ARGS(TEXT(options->labels), TEXT(options->source), INTEGER(kind->id),
                                  INTEGER(after), INTEGER(last), TEXT(composed)),
                             error),
                visit, context, error);
    }
    free(composed);
    return status;
}

static stipple_status carry_file(struct store *to, const struct rows *rows,
                                 struct selection_comparison *comparison, stipple_error *error)
{
    size_t size;
    const uint8_t *hash = rows_blob(rows, 2, &size);
    int64_t image_id = 0, file_id = 0, image_at_path = 0;
    if (size == CODEC_HASH_SIZE)
        TRY(store_find_image(to, hash, &image_id, error));
    if (!image_id)
        return STIPPLE_OK;
    TRY(store_find_file(to, rows_text(rows, 1), &file_id, &image_at_path, error));
    const bool is_picked = selection_has_file(&comparison->there, rows_integer(rows, 0));
    comparison->differs |=
        image_at_path == image_id && is_picked != selection_has_file(&comparison->here, file_id);
    return is_picked ? id_list_add(&comparison->images, image_id, error) : STIPPLE_OK;
}

stipple_status selections_compare(struct store *from, struct store *to,
                                  struct selection_comparison *comparison, stipple_error *error)
{
    struct rows rows =
        store_select(from,
                     "SELECT f.id, path, hash FROM files AS f JOIN images AS i ON i.id = image_id"
                     " WHERE f.id IN (SELECT file_id FROM photo_labels)",
                     NO_ARGS, error);
    while (rows_next(&rows))
        rows.status = carry_file(to, &rows, comparison, error);
    id_list_sort(&comparison->images);
    return rows_finish(&rows);
}

stipple_status condition_try(stipple_catalogue *catalogue, const char *where, struct selection *selection,
                             bool *has_run, stipple_error *error)
{
    *selection = (struct selection){.is_everything = !where};
    *has_run = true;
    if (where)
        TRY(store_vet_condition(&catalogue->store, catalogue->add_functions, where, has_run, error));
    if (!where || !*has_run)
        return STIPPLE_OK;
    const stipple_status status =
        selection_make(&catalogue->store, &(stipple_filter){.where = where}, selection, error);
    if (status != STIPPLE_INVALID)
        return status;
    selection_release(selection);
    *selection = (struct selection){0};
    *has_run = false;
    return STIPPLE_OK;
}

static stipple_status list_examples(struct store *store, int64_t model_id, struct id_list *images,
                                    stipple_error *error)
{
    struct text_list labels = {0};
    struct model model = {0};
    void *data = NULL;
    size_t size = 0;
    stipple_status status = stored_model_read_data(store, model_id, &labels, &data, &size, error);
    if (status == STIPPLE_OK)
        status = model_adopt(&model, data, size, error);
    for (size_t e = 0; status == STIPPLE_OK && e < model.starts[model.header->class_count]; e++)
        status = id_list_add(images, model.images[e], error);
    id_list_sort(images);
    model_release(&model);
    text_list_release(&labels);
    return status;
}

stipple_status stored_model_select(stipple_catalogue *catalogue, const struct stored_model *model,
                                   struct selection *selection, stipple_error *error)
{
    bool has_run;
    TRY(condition_try(catalogue, model->options.where, selection, &has_run, error));
    if (has_run)
        return STIPPLE_OK;
    struct id_list examples = {0};
    struct buffer condition = {0};
    stipple_status status = list_examples(&catalogue->store, model->id, &examples, error);
    const int64_t last_image_id =
        model->last_image_id || !examples.count ? model->last_image_id : examples.items[examples.count - 1];
    if (status == STIPPLE_OK)
        status = condition_for_images_and_later(&examples, last_image_id, &condition, error);
    if (status == STIPPLE_OK)
        status = selection_make(&catalogue->store, &(stipple_filter){.where = (const char *)condition.bytes},
                                selection, error);
    id_list_release(&examples);
    buffer_release(&condition);
    return status;
}
