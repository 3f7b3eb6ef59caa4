/* Reading a catalogue's labelled vectors into memory, and augmenting them from the thumbnails. */
#include "classify/training_set.h"

#include "base/memory.h"
#include "base/random.h"
#include "classify/examples/augment.h"
#include "classify/examples/examples.h"
#include "classify/models.h"
#include "classify/svm/model.h"
#include "classify/unknown/novelty.h"
#include "db/images.h"
#include "descriptors/describer.h"

#include <string.h>

enum {
    MOST_ATTEMPTS = 3
};

stipple_train_options train_options_complete(stipple_catalogue *catalogue,
                                             const stipple_train_options *options)
{
    stipple_train_options complete = options ? *options : (stipple_train_options){0};
    if (!complete.model)
        complete.model = STIPPLE_DEFAULT_MODEL;
    if (!complete.descriptor)
        complete.descriptor = STIPPLE_DEFAULT_KIND;
    const struct descriptor *descriptor = registry_find(catalogue, complete.descriptor);
    struct stored_kind stored = {0};
    /* A catalogue that cannot be read fails the training itself, with a message. */
    if (descriptor)
        stored_kind_find(&catalogue->store, descriptor->name, &stored, NULL);
    const bool is_computed = descriptor && !stored_kind_is_imported(&stored);
    if (!complete.parameters.kernel)
        complete.parameters.kernel =
            is_computed && descriptor->prefers_gaussian_kernel && !complete.parameters.degree
                ? STIPPLE_KERNEL_GAUSSIAN
                : STIPPLE_KERNEL_POLYNOMIAL;
    if (is_computed && descriptor->skips_whitening && complete.parameters.whitening == 0)
        complete.parameters.whitening = STIPPLE_NO_WHITENING;
    return complete;
}

int64_t kind_stamp(const struct kind *kind)
{
    struct random mixer = {(uint64_t)kind->shape.size << 1 | kind->shape.metric};
    for (size_t i = 0; i < kind->part_count; i++)
        mixer.state = random_next(&mixer) ^ (uint64_t)kind->parts[i].stored.version;
    return (int64_t)(random_next(&mixer) >> 1);
}

struct unrelated kind_unrelated(const struct kind *kind)
{
    const struct descriptor *descriptor = kind->parts[0].descriptor;
    if (kind->part_count != 1 || !descriptor)
        return (struct unrelated){0};
    return (struct unrelated){descriptor->unrelated, descriptor->unrelated_count};
}

static bool needs_scaling(const stipple_kind *kind)
{
    return kind->type != STIPPLE_INT8 || kind->metric != STIPPLE_L2;
}

/* The vector may be unaligned. A value that is no number counts as 0. */
static double value_at(const stipple_kind *kind, const uint8_t *vector, size_t index)
{
    if (kind->type == STIPPLE_INT8)
        return (int8_t)vector[index];
    float value;
    memcpy(&value, vector + index * sizeof value, sizeof value);
    return isfinite(value) ? value : 0;
}

/* Under the cosine metric a vector's length means nothing, so it is brought to 1. */
static double normaliser(const stipple_kind *kind, const uint8_t *vector)
{
    double sum = 0;
    for (size_t i = 0; kind->metric == STIPPLE_COSINE && i < kind->length; i++)
        sum += value_at(kind, vector, i) * value_at(kind, vector, i);
    return sum > 0 ? 1 / sqrt(sum) : 1;
}

void vectors_to_bytes(const stipple_kind *kind, double scale, const void *vectors, size_t count,
                      int8_t *bytes)
{
    if (!needs_scaling(kind)) {
        memcpy(bytes, vectors, count * kind->size);
        return;
    }
    for (const uint8_t *vector = vectors; count > 0; count--, vector += kind->size) {
        const double factor = scale * normaliser(kind, vector);
        for (size_t i = 0; i < kind->length; i++)
            *bytes++ = nearest_byte(value_at(kind, vector, i) * factor);
    }
}

stipple_status labelling_add(struct labelling *labelling, struct example example, stipple_error *error)
{
    if (!array_reserve(&labelling->items, &labelling->capacity, labelling->count + 1, sizeof example))
        return FAIL_NO_MEMORY(error);
    labelling->items[labelling->count++] = example;
    return STIPPLE_OK;
}

stipple_status labelling_add_named(struct labelling *labelling, const char *label, int64_t image_id,
                                   int64_t group, stipple_error *error)
{
    struct text_list *labels = &labelling->labels;
    if (!labels->count || strcmp(labels->items[labels->count - 1], label) != 0)
        TRY(text_list_add(labels, label, strlen(label), error));
    else if (labelling->items[labelling->count - 1].image == image_id)
        return STIPPLE_OK;
    return labelling_add(labelling, (struct example){image_id, group, (uint32_t)labels->count - 1}, error);
}

/* Until it is put in order, the labelling has a class for each run of one label. */
struct reading {
    struct selection selection;
    struct labelling *labelling;
};

/* Copies of an image, and one label from several sources, make one example. */
static stipple_status take_label(void *context, const struct labelled_file *file, stipple_error *error)
{
    const struct reading *reading = context;
    if (!selection_has_file(&reading->selection, file->file_id))
        return STIPPLE_OK;
    const int64_t group = file->capture_id ? ~file->capture_id : file->image_id;
    return labelling_add_named(reading->labelling, file->label, file->image_id, group, error);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Keeps the order within each class. */
static stipple_status sort_by_class(struct labelling *labelling, stipple_error *error)
{
    size_t *starts = array_zeroed(labelling->labels.count + 1, sizeof *starts);
    struct example *sorted = starts ? array_new(labelling->count, sizeof *sorted) : NULL;
    if (!sorted) {
        free(starts);
        return FAIL_NO_MEMORY(error);
    }
    for (size_t e = 0; e < labelling->count; e++)
        starts[labelling->items[e].class_index + 1]++;
    for (size_t c = 0; c < labelling->labels.count; c++)
        starts[c + 1] += starts[c];
    for (size_t e = 0; e < labelling->count; e++)
        sorted[starts[labelling->items[e].class_index]++] = labelling->items[e];
    free(starts);
    free(labelling->items);
    labelling->items = sorted;
    labelling->capacity = labelling->count;
    return STIPPLE_OK;
}

/* Joins the runs of each label, if it was read in several slices. */
static stipple_status put_in_order(struct labelling *labelling, stipple_error *error)
{
    struct text_list *runs = &labelling->labels, labels = {0};
    size_t ordered = 1;
    while (ordered < runs->count && strcmp(runs->items[ordered - 1], runs->items[ordered]) < 0)
        ordered++;
    if (ordered >= runs->count)
        return STIPPLE_OK;
    char **sorted = array_new(runs->count, sizeof *sorted);
    if (!sorted)
        return FAIL_NO_MEMORY(error);
    qsort(memcpy(sorted, runs->items, runs->count * sizeof *sorted), runs->count, sizeof *sorted,
          compare_texts);
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < runs->count && status == STIPPLE_OK; i++)
        if (i == 0 || strcmp(sorted[i - 1], sorted[i]) != 0)
            status = text_list_add(&labels, sorted[i], strlen(sorted[i]), error);
    free(sorted);
    for (struct example *item = labelling->items; item < labelling->items + labelling->count; item++)
        item->class_index = (uint32_t)text_find(labels.items, labels.count, runs->items[item->class_index]);
    text_list_release(runs);
    *runs = labels;
    return status == STIPPLE_OK ? sort_by_class(labelling, error) : status;
}

static stipple_status read_labels(stipple_catalogue *catalogue, const stipple_train_options *options,
                                  const struct stored_model *former, const struct kind *kind,
                                  struct labelling *labelling, stipple_error *error)
{
    struct store *store = &catalogue->store;
    *labelling = (struct labelling){0};
    struct reading reading = {.labelling = labelling};
    stipple_status status =
        former ? stored_model_select(catalogue, former, &reading.selection, error)
               : selection_make(store, &(stipple_filter){.where = options->where}, &reading.selection, error);
    if (status == STIPPLE_OK)
        status = store_visit_labelled(store, options, &kind->parts[0].stored, take_label, &reading, error);
    selection_release(&reading.selection);
    return status == STIPPLE_OK ? put_in_order(labelling, error) : status;
}

stipple_status labelling_read(stipple_catalogue *catalogue, const stipple_train_options *options,
                              const struct kind *kind, struct labelling *labelling, stipple_error *error)
{
    return read_labels(catalogue, options, NULL, kind, labelling, error);
}

stipple_status labelling_read_stored(stipple_catalogue *catalogue, const struct stored_model *model,
                                     const struct kind *kind, struct labelling *labelling,
                                     stipple_error *error)
{
    const stipple_train_options options = model->options;
    return read_labels(catalogue, &options, model, kind, labelling, error);
}

void labelling_release(struct labelling *labelling)
{
    text_list_release(&labelling->labels);
    free(labelling->items);
    *labelling = (struct labelling){0};
}

/* Where the examples' vectors come from: the table, or the catalogue if that is NULL. */
struct vector_source {
    stipple_catalogue *catalogue;
    const struct vector_table *table;
};

static stipple_status visit_vectors(struct vector_source source, const struct kind *kind,
                                    const struct labelling *labelling, listed_vector_visitor *visit,
                                    void *context, stipple_error *error)
{
    if (!source.table) {
        const struct image_ids images = {&labelling->items->image, sizeof *labelling->items,
                                         labelling->count};
        return kind_visit_vectors(source.catalogue, kind, images, visit, context, error);
    }
    for (size_t e = 0; e < labelling->count; e++) {
        const size_t row = id_list_find(&source.table->images, labelling->items[e].image);
        TRY(visit(context, e, source.table->vectors + row * kind->shape.size, error));
    }
    return STIPPLE_OK;
}

struct scaling {
    const stipple_kind *kind;
    double largest;
};

static stipple_status note_largest(void *context, size_t index, const void *vector, stipple_error *error)
{
    (void)index;
    (void)error;
    struct scaling *scaling = context;
    const double factor = normaliser(scaling->kind, vector);
    for (size_t i = 0; i < scaling->kind->length; i++)
        scaling->largest = fmax(scaling->largest, fabs(value_at(scaling->kind, vector, i)) * factor);
    return STIPPLE_OK;
}

/* The largest value of all becomes the largest byte. */
static stipple_status choose_scale(struct vector_source source, const struct labelling *labelling,
                                   struct training_set *set, stipple_error *error)
{
    struct scaling scaling = {.kind = &set->kind.shape};
    if (needs_scaling(scaling.kind))
        TRY(visit_vectors(source, &set->kind, labelling, note_largest, &scaling, error));
    set->vector_scale = scaling.largest > 0 ? INT8_MAX / scaling.largest : 1;
    return STIPPLE_OK;
}

static double typical_length(const struct training_set *set)
{
    if (set->kind.scale)
        return set->kind.scale * sqrt((double)set->kind.part_count);
    const struct kernels *cpu = kernels_get();
    double sum = 0;
    for (size_t e = 0; e < set->examples.count; e++)
        sum += squared_norm(cpu, examples_vector(&set->examples, e), set->examples.length);
    return fmax(sqrt(sum / (double)set->examples.count), 1);
}

struct loading {
    const struct labelling *labelling;
    struct training_set *set;
    int8_t *bytes;
};

static stipple_status add_example(void *context, size_t index, const void *vector, stipple_error *error)
{
    const struct loading *loading = context;
    struct training_set *set = loading->set;
    vectors_to_bytes(&set->kind.shape, set->vector_scale, vector, 1, loading->bytes);
    return examples_add(&set->examples, loading->labelling->items[index], loading->bytes, error);
}

static stipple_status load_vectors(struct vector_source source, const struct labelling *labelling,
                                   struct training_set *set, stipple_error *error)
{
    struct loading loading = {labelling, set, array_new(set->kind.shape.length, 1)};
    if (!loading.bytes)
        return FAIL_NO_MEMORY(error);
    set->examples.length = set->kind.shape.length;
    set->examples.unrelated = kind_unrelated(&set->kind);
    const stipple_status status = visit_vectors(source, &set->kind, labelling, add_example, &loading, error);
    free(loading.bytes);
    return status;
}

stipple_status training_set_load(stipple_catalogue *catalogue, const struct labelling *labelling,
                                 struct training_set *set, stipple_error *error)
{
    return load_vectors((struct vector_source){.catalogue = catalogue}, labelling, set, error);
}

/* Completes a set whose kind is known. It takes the labelling's labels. */
static stipple_status fill_set(struct vector_source source, struct labelling *labelling,
                               struct training_set *set, stipple_error *error)
{
    set->labels = labelling->labels;
    labelling->labels = (struct text_list){0};
    TRY(choose_scale(source, labelling, set, error));
    TRY(load_vectors(source, labelling, set, error));
    set->examples.unit = typical_length(set);
    set->augmented = examples_like(&set->examples);
    return STIPPLE_OK;
}

stipple_status training_set_from_table(const struct kind *kind, struct labelling *labelling,
                                       const struct vector_table *table, struct training_set *set,
                                       stipple_error *error)
{
    *set = (struct training_set){.kind = *kind};
    return fill_set((struct vector_source){.table = table}, labelling, set, error);
}

static stipple_status explain_emptiness(const stipple_catalogue *catalogue,
                                        const stipple_train_options *options, stipple_error *error)
{
    const bool is_narrowed = options->where || options->labels || options->source;
    return FAIL_WITH(
        error, STIPPLE_NOT_FOUND, is_narrowed ? STIPPLE_REMEDY_NONE : STIPPLE_REMEDY_LABEL, "%s: %s",
        stipple_catalogue_path(catalogue),
        is_narrowed
            ? "the condition, labels and sources that were given pick no labelled photo"
            : "no photo has a label to learn from; label some, or take keywords as the source of labels");
}

/* The clock is read first, so a model is stale if the labels change while they are read. */
static stipple_status list_examples(stipple_catalogue *catalogue, const stipple_train_options *options,
                                    const struct stored_model *former, struct training_set *set,
                                    struct labelling *labelling, stipple_error *error)
{
    TRY(kind_resolve(catalogue, options->descriptor, &set->kind, error));
    TRY(label_clock_read(&catalogue->store, &set->label_clock, error));
    TRY(last_image_id_read(&catalogue->store, &set->last_image_id, error));
    TRY(read_labels(catalogue, options, former, &set->kind, labelling, error));
    return labelling->count ? STIPPLE_OK : explain_emptiness(catalogue, options, error);
}

/* Vectors are read in slices, so `has_lost_one` if an image was removed after it was listed. */
static stipple_status gather(stipple_catalogue *catalogue, const stipple_train_options *options,
                             const struct stored_model *former, struct training_set *set, bool *has_lost_one,
                             stipple_error *error)
{
    struct labelling labelling = {0};
    *set = (struct training_set){0};
    *has_lost_one = false;
    stipple_status status = list_examples(catalogue, options, former, set, &labelling, error);
    if (status == STIPPLE_OK) {
        status = fill_set((struct vector_source){.catalogue = catalogue}, &labelling, set, error);
        *has_lost_one = status == STIPPLE_NOT_FOUND;
    }
    labelling_release(&labelling);
    return status;
}

stipple_status training_set_gather(stipple_catalogue *catalogue, const stipple_train_options *options,
                                   const struct stored_model *former, struct training_set *set,
                                   stipple_error *error)
{
    for (int attempt = 1;; attempt++) {
        bool has_lost_one;
        const stipple_status status = gather(catalogue, options, former, set, &has_lost_one, error);
        if (!has_lost_one || attempt == MOST_ATTEMPTS)
            return status;
        training_set_release(set);
    }
}

void training_set_release(struct training_set *set)
{
    text_list_release(&set->labels);
    examples_release(&set->examples);
    examples_release(&set->augmented);
}

/* Describing augmented copies of the stored thumbnails, so that training needs none of the originals. */

enum {
    BATCH = 256,
    FEWEST_OF_A_CLASS = 2
};

struct augmenting {
    stipple_catalogue *catalogue;
    stipple_describer *describer;
    struct training_set *set;
    uint32_t seed;
    size_t count;
    struct copy {
        uint32_t source;
        uint64_t seed;
        struct buffer thumbnail;
        bool is_made;
    } copies[BATCH];
    uint8_t *vectors; /* as they are described */
    int8_t *bytes;    /* as a model takes them */
};

/* A thumbnail that is missing or damaged is passed over. */
static stipple_status make_copy(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker;
    struct augmenting *augmenting = context;
    struct copy *copy = &augmenting->copies[index];
    struct image thumbnail;
    const stipple_status read = codec_read_thumbnail(&copy->thumbnail, &thumbnail, error);
    copy->is_made = thumbnail.rgb != NULL;
    if (!copy->is_made)
        return read;
    struct image augmented = {0};
    stipple_status status = augment_image(&thumbnail, copy->seed, &augmented, error);
    if (status == STIPPLE_OK)
        status = describer_describe(augmenting->describer, &augmented,
                                    augmenting->vectors + index * augmenting->set->kind.shape.size, error);
    image_release(&augmented);
    image_release(&thumbnail);
    return status;
}

static stipple_status make_batch(struct augmenting *augmenting, stipple_error *error)
{
    struct store *store = &augmenting->catalogue->store;
    struct training_set *set = augmenting->set;
    TRY(store_begin_read(store, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < augmenting->count && status == STIPPLE_OK; i++)
        status = store_get_thumbnail(store, set->examples.items[augmenting->copies[i].source].image,
                                     &augmenting->copies[i].thumbnail, error);
    TRY(store_end(store, status, error));
    TRY(parallel_for(augmenting->catalogue->work.threads, augmenting->count, make_copy, augmenting, error));
    for (size_t i = 0; i < augmenting->count; i++) {
        if (!augmenting->copies[i].is_made)
            continue;
        vectors_to_bytes(&set->kind.shape, set->vector_scale, augmenting->vectors + i * set->kind.shape.size,
                         1, augmenting->bytes);
        TRY(examples_add(&set->augmented, set->examples.items[augmenting->copies[i].source],
                         augmenting->bytes, error));
    }
    augmenting->count = 0;
    return STIPPLE_OK;
}

/* A class's examples lie together. */
static size_t class_end(const struct examples *examples, size_t start)
{
    size_t end = start;
    while (end < examples->count && examples->items[end].class_index == examples->items[start].class_index)
        end++;
    return end;
}

/* It comes from the class's own first vector, so that its copies stay the same whatever else is taught. */
static uint64_t class_seed(const struct examples *examples, size_t start, uint32_t seed)
{
    struct random mixer = {seed};
    for (size_t i = 0; i < examples->length; i++)
        mixer.state = random_next(&mixer) ^ (uint8_t)examples_vector(examples, start)[i];
    return random_next(&mixer) >> 1;
}

static stipple_status make_copies(struct augmenting *augmenting, size_t most, stipple_error *error)
{
    const struct examples *examples = &augmenting->set->examples;
    size_t classes = 0;
    for (size_t start = 0; start < examples->count; start = class_end(examples, start))
        classes++;
    for (size_t start = 0, end; start < examples->count; start = end) {
        end = class_end(examples, start);
        const size_t picks = size_max(size_min(most / classes, PROFILE_SAMPLE), FEWEST_OF_A_CLASS);
        const uint64_t first_seed = class_seed(examples, start, augmenting->seed);
        for (size_t pick = 0; pick < picks; pick++) {
            struct copy *copy = &augmenting->copies[augmenting->count++];
            copy->source = (uint32_t)(start + evenly_spaced(pick, picks, end - start));
            copy->seed = first_seed + pick;
        }
        if (augmenting->count + picks > BATCH || end == examples->count) {
            TRY(work_report(&augmenting->catalogue->work, "augmenting", start, examples->count, error));
            TRY(make_batch(augmenting, error));
        }
    }
    return STIPPLE_OK;
}

stipple_status training_set_augment(stipple_catalogue *catalogue, size_t most, uint32_t seed,
                                    struct training_set *set, stipple_error *error)
{
    set->augmented = examples_like(&set->examples);
    if (!set->kind.is_augmented)
        return STIPPLE_OK;
    struct augmenting augmenting = {.catalogue = catalogue,
                                    .set = set,
                                    .seed = seed,
                                    .vectors = array_new(BATCH, set->kind.shape.size),
                                    .bytes = array_new(set->examples.length, 1)};
    stipple_status status = augmenting.vectors && augmenting.bytes ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        status = stipple_describer_create(catalogue, set->kind.shape.name, &augmenting.describer, error);
    if (status == STIPPLE_OK)
        status = make_copies(&augmenting, most, error);
    for (size_t i = 0; i < BATCH; i++)
        buffer_release(&augmenting.copies[i].thumbnail);
    stipple_describer_destroy(augmenting.describer);
    free(augmenting.bytes);
    free(augmenting.vectors);
    return status;
}
