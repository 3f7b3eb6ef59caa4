/*
 * Splitting labelled images into folds. Both splits move whole groups, in the seeded order of group_key, and
 * differ in where they put each one. For choosing parameters, similar groups share a fold, which makes the
 * test hard enough to tell settings apart. For an evaluation, each class is spread evenly over the folds.
 */
#include "classify/examples/folds.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/union_find.h"

/* Sorting by this key shuffles the groups, and keeps each together. Different groups never share a key. */
static uint64_t group_key(int64_t group, uint32_t seed)
{
    return random_next(&(struct random){(uint64_t)group ^ (uint64_t)seed << 32});
}

/* The sample is kept small enough to try a dozen settings in a second or two. */
enum {
    MOST_CLASSES = 100,
    MOST_EXAMPLES = 3000,
    MOST_OF_A_CLASS = 300,

    BURST = 10, /* about the photos that are taken together */
    NO_FOLD = FOLD_COUNT
};

#define LEFT_OUT UINT32_MAX

struct class_stats {
    uint32_t index; /* in the sample, or LEFT_OUT */
    uint32_t size;
    uint32_t taken;
    uint32_t anchor_count;
    const struct sample *anchors[MOST_OF_A_CLASS / BURST];
    uint32_t drawn;
    uint32_t in_fold[FOLD_COUNT]; /* examples in each fold */
};

/* An example or an augmented copy.  */
struct sample {
    uint64_t key;
    uint32_t index;
    uint8_t is_augmented;
    uint8_t fold;
};

struct splitter {
    const struct examples *sets[2]; /* the examples, and the augmented copies */
    struct class_stats *classes;
    uint32_t class_count;
    struct sample *samples;
    size_t sample_count;
};

static int by_key(const void *a, const void *b)
{
    const struct sample *left = a, *right = b;
    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    if (left->is_augmented != right->is_augmented)
        return left->is_augmented - right->is_augmented;
    return (left->index > right->index) - (left->index < right->index);
}

static struct class_stats *class_of(const struct splitter *splitter, const struct sample *sample)
{
    return &splitter->classes[splitter->sets[sample->is_augmented]->items[sample->index].class_index];
}

/* Knuth's selection sampling. */
static void choose_classes(struct splitter *splitter, uint32_t seed)
{
    const struct examples *examples = splitter->sets[0];
    struct random random = {seed};
    for (uint32_t c = 0; c < examples->class_count; c++) {
        const bool chosen =
            random_below(&random, examples->class_count - c) < MOST_CLASSES - splitter->class_count;
        splitter->classes[c].index = chosen ? splitter->class_count++ : LEFT_OUT;
    }
    for (size_t e = 0; e < examples->count; e++)
        splitter->classes[examples->items[e].class_index].size++;
}

/* A large class is thinned evenly, so that a long capture does not crowd out its other groups. */
static void draw_samples(struct splitter *splitter, uint32_t seed)
{
    const size_t most = size_min(MOST_OF_A_CLASS, MOST_EXAMPLES / splitter->class_count);
    for (uint8_t is_augmented = 0; is_augmented < 2; is_augmented++)
        for (uint32_t e = 0; e < splitter->sets[is_augmented]->count; e++) {
            const struct example *example = &splitter->sets[is_augmented]->items[e];
            struct class_stats *stats = &splitter->classes[example->class_index];
            const bool is_due = is_augmented || (uint64_t)stats->taken++ * most % stats->size < most;
            if (stats->index == LEFT_OUT || !is_due)
                continue;
            splitter->samples[splitter->sample_count++] =
                (struct sample){group_key(example->group, seed), e, is_augmented, 0};
            stats->drawn += !is_augmented;
        }
    qsort(splitter->samples, splitter->sample_count, sizeof *splitter->samples, by_key);
}

static uint32_t squared_distance(const struct splitter *splitter, const struct sample *a,
                                 const struct sample *b)
{
    const int8_t *left = examples_vector(splitter->sets[a->is_augmented], a->index);
    const int8_t *right = examples_vector(splitter->sets[b->is_augmented], b->index);
    uint32_t sum = 0;
    for (size_t i = 0; i < splitter->sets[0]->length; i++)
        sum += (uint32_t)((left[i] - right[i]) * (left[i] - right[i]));
    return sum;
}

/*
 * A class's first few groups, its anchors, go to the folds in turn. Every later group joins the fold of the
 * nearest anchor, unless that already holds half of the class. People take photos in bursts, and a fold that
 * split a burst would be far easier than the photos still to come.
 */
static uint8_t choose_fold(const struct splitter *splitter, struct class_stats *stats,
                           const struct sample *sample)
{
    const size_t anchors = size_max(stats->drawn / BURST, FOLD_COUNT);
    if (stats->anchor_count < anchors && (!sample->is_augmented || !stats->anchor_count)) {
        stats->anchors[stats->anchor_count] = sample;
        return (uint8_t)((stats->index + stats->anchor_count++) % FOLD_COUNT);
    }
    uint32_t least = UINT32_MAX;
    uint8_t fold = 0;
    for (size_t a = 0; a < stats->anchor_count; a++) {
        const uint32_t distance = squared_distance(splitter, sample, stats->anchors[a]);
        if (distance < least && 2 * stats->in_fold[stats->anchors[a]->fold] <= stats->drawn) {
            least = distance;
            fold = stats->anchors[a]->fold;
        }
    }
    return fold;
}

static void assign_folds(const struct splitter *splitter)
{
    for (size_t i = 0; i < splitter->sample_count; i++) {
        struct sample *sample = &splitter->samples[i];
        struct class_stats *stats = class_of(splitter, sample);
        if (i > 0 && sample[-1].key == sample->key)
            sample->fold = sample[-1].fold;
        else
            sample->fold = choose_fold(splitter, stats, sample);
        stats->in_fold[sample->fold] += !sample->is_augmented;
    }
    for (size_t i = 0; i < splitter->sample_count; i++) {
        struct sample *sample = &splitter->samples[i];
        const struct class_stats *stats = class_of(splitter, sample);
        if (stats->in_fold[sample->fold] == stats->drawn)
            sample->fold = sample->is_augmented ? (uint8_t)(i % FOLD_COUNT) : NO_FOLD;
    }
}

static stipple_status fill_fold(const struct splitter *splitter, uint8_t index, struct fold *fold,
                                stipple_error *error)
{
    fold->training = examples_like(splitter->sets[0]);
    fold->training.class_count = splitter->class_count;
    fold->held = fold->training_augmented = fold->training;
    for (uint8_t is_augmented = 0; is_augmented < 2; is_augmented++) {
        fold->held_examples = fold->held.count;
        for (const struct sample *sample = splitter->samples;
             sample < splitter->samples + splitter->sample_count; sample++) {
            if (sample->is_augmented != is_augmented)
                continue;
            struct example example = splitter->sets[is_augmented]->items[sample->index];
            example.class_index = class_of(splitter, sample)->index;
            struct examples *training = is_augmented ? &fold->training_augmented : &fold->training;
            TRY(examples_add(sample->fold == index ? &fold->held : training, example,
                             examples_vector(splitter->sets[is_augmented], sample->index), error));
        }
    }
    return STIPPLE_OK;
}

stipple_status folds_make(const struct examples *examples, const struct examples *augmented, uint32_t seed,
                          struct fold folds[FOLD_COUNT], stipple_error *error)
{
    for (size_t f = 0; f < FOLD_COUNT; f++)
        folds[f] = (struct fold){0};
    struct splitter splitter = {
        .sets = {examples, augmented},
        .classes = array_zeroed(examples->class_count, sizeof(struct class_stats)),
        .samples = array_new(examples->count + augmented->count, sizeof(struct sample)),
    };
    stipple_status status = splitter.classes && splitter.samples ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        choose_classes(&splitter, seed);
    if (splitter.class_count) {
        draw_samples(&splitter, seed);
        assign_folds(&splitter);
    }
    for (uint8_t f = 0; f < FOLD_COUNT && status == STIPPLE_OK; f++)
        status = fill_fold(&splitter, f, &folds[f], error);
    free(splitter.classes);
    free(splitter.samples);
    return status;
}

void folds_release(struct fold folds[FOLD_COUNT])
{
    for (size_t f = 0; f < FOLD_COUNT; f++) {
        examples_release(&folds[f].training);
        examples_release(&folds[f].training_augmented);
        examples_release(&folds[f].held);
    }
}

/*
 * An evaluation's split is iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011): classes are
 * assigned rarest first, each image to the side that most lacks that class.
 *
 * Departures: whole groups are assigned, in a seeded order; the classes are put in order once; and a class
 * that has two groups gets one on each side, whatever the share.
 */

#define UNASSIGNED UINT32_MAX

/* A class's images in one group. */
struct stratum {
    size_t class_groups;
    uint32_t class_index;
    uint32_t group;
    uint64_t key;
    size_t size;
};

static int compare_strata(const void *left, const void *right)
{
    const struct stratum *a = left, *b = right;
    if (a->class_groups != b->class_groups)
        return a->class_groups < b->class_groups ? -1 : 1;
    if (a->class_index != b->class_index)
        return a->class_index < b->class_index ? -1 : 1;
    return (a->key > b->key) - (a->key < b->key);
}

/* In the order of assignment, or NULL if memory ran out. */
static struct stratum *list_strata(const stipple_evaluation *evaluation, uint32_t seed, size_t *count)
{
    size_t total = 0;
    for (size_t i = 0; i < evaluation->image_count; i++)
        total += evaluation->images[i].class_count;
    struct stratum *strata = array_new(total, sizeof *strata), *next = strata;
    if (!strata)
        return NULL;
    for (size_t i = 0; i < evaluation->image_count; i++) {
        const stipple_evaluated_image *image = &evaluation->images[i];
        const uint64_t key = group_key(image->group, seed);
        for (const uint32_t *c = image->classes; c < image->classes + image->class_count; c++)
            *next++ = (struct stratum){evaluation->classes[*c].group_count, *c, image->group, key, 1};
    }
    qsort(strata, total, sizeof *strata, compare_strata);
    *count = 0;
    for (size_t i = 0; i < total; i++) {
        if (*count && compare_strata(&strata[*count - 1], &strata[i]) == 0)
            strata[*count - 1].size++;
        else
            strata[(*count)++] = strata[i];
    }
    return strata;
}

stipple_status groups_assign(stipple_evaluation *evaluation, uint32_t *parents, stipple_error *error)
{
    for (uint32_t i = 0; i < evaluation->image_count; i++) {
        evaluation->images[i].group = union_find_root(parents, i);
        evaluation->group_count += evaluation->images[i].group == i;
    }
    size_t count;
    struct stratum *strata = list_strata(evaluation, 0, &count);
    if (!strata)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        evaluation->classes[strata[i].class_index].image_count += strata[i].size;
        evaluation->classes[strata[i].class_index].group_count++;
    }
    free(strata);
    return STIPPLE_OK;
}

struct stratifier {
    unsigned folds;
    double train_share;
    size_t of_class[STIPPLE_MOST_FOLDS + 1]; /* images in each fold, of the class in hand */
    size_t of_all[STIPPLE_MOST_FOLDS + 1];
};

static uint32_t emptiest_fold(const struct stratifier *stratifier)
{
    uint32_t best = 1;
    for (uint32_t fold = 2; fold <= stratifier->folds; fold++)
        if (stratifier->of_class[fold] != stratifier->of_class[best]
                ? stratifier->of_class[fold] < stratifier->of_class[best]
                : stratifier->of_all[fold] < stratifier->of_all[best])
            best = fold;
    return best;
}

/* A stratum goes to training (fold 0) if that brings its class nearer to the share. */
static uint32_t choose_side(const struct stratifier *stratifier, size_t size, size_t class_size, bool is_last)
{
    const size_t training = stratifier->of_class[0];
    if (!training)
        return 0;
    if (is_last && !stratifier->of_class[1])
        return 1;
    return (double)training + (double)size / 2 > stratifier->train_share * (double)class_size;
}

/* A group's fold is kept in its first image. */
static void assign_class(struct stratifier *stratifier, stipple_evaluation *evaluation,
                         const struct stratum *strata)
{
    const stipple_evaluated_class *assigned = &evaluation->classes[strata->class_index];
    size_t left = 0;
    for (size_t fold = 0; fold < COUNT_OF(stratifier->of_class); fold++)
        stratifier->of_class[fold] = 0;
    for (size_t i = 0; i < assigned->group_count; i++) {
        const uint32_t fold = evaluation->images[strata[i].group].fold;
        if (fold == UNASSIGNED)
            left++;
        else
            stratifier->of_class[fold] += strata[i].size;
    }
    for (size_t i = 0; i < assigned->group_count; i++) {
        uint32_t *fold = &evaluation->images[strata[i].group].fold;
        if (*fold != UNASSIGNED)
            continue;
        left--;
        *fold = stratifier->folds ? emptiest_fold(stratifier)
                                  : choose_side(stratifier, strata[i].size, assigned->image_count, left == 0);
        stratifier->of_class[*fold] += strata[i].size;
        stratifier->of_all[*fold] += strata[i].size;
    }
}

stipple_status split_by_class(stipple_evaluation *evaluation, unsigned folds, double train_share,
                              uint32_t seed, stipple_error *error)
{
    size_t count;
    struct stratum *strata = list_strata(evaluation, seed, &count);
    if (!strata)
        return FAIL_NO_MEMORY(error);
    stipple_evaluated_image *images = evaluation->images;
    for (size_t i = 0; i < evaluation->image_count; i++)
        images[i].fold = UNASSIGNED;

    /* A class of one group cannot be both trained on and tested, so it does not decide where the group goes.
     */
    struct stratifier stratifier = {.folds = folds, .train_share = train_share};
    for (size_t first = 0; first < count; first += strata[first].class_groups)
        if (strata[first].class_groups > 1)
            assign_class(&stratifier, evaluation, strata + first);
    for (size_t i = 0; i < evaluation->image_count; i++)
        images[i].fold = images[images[i].group].fold == UNASSIGNED ? 0 : images[images[i].group].fold;
    free(strata);
    return STIPPLE_OK;
}

void split_leave_out_copies(stipple_evaluation *evaluation)
{
    /* A group's first image holds the flag for the whole group, so it is overwritten last. */
    stipple_evaluated_image *images = evaluation->images;
    for (size_t i = 0; i < evaluation->image_count; i++)
        images[images[i].group].is_left_out |= images[i].fold != 0;
    for (size_t i = evaluation->image_count; i-- > 0;)
        images[i].is_left_out = images[images[i].group].is_left_out && images[i].fold == 0;
}
