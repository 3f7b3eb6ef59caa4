/* Splitting labelled images into folds, for choosing parameters and for an evaluation. */
#include "classify/examples/folds.h"

#include "base/memory.h"
#include "base/random.h"

/* The sample is kept small enough to try a dozen settings in a second or two. */
enum {
    MOST_CLASSES = 100,
    MOST_EXAMPLES = 3000,
    MOST_OF_A_CLASS = 300,

    BURST = 10, /* about the photos that are taken together */
    NO_FOLD = FOLD_COUNT
};

#define LEFT_OUT UINT32_MAX

struct sampled_class {
    uint32_t index; /* in the sample, or LEFT_OUT */
    uint32_t size;
    uint32_t taken;
    uint32_t anchor_count;
    const struct card *anchors[MOST_OF_A_CLASS / BURST];
    uint32_t drawn;
    uint32_t dealt[FOLD_COUNT]; /* examples in each fold */
};

/* An example or an edited copy. Sorting by key shuffles the groups, and keeps each together. */
struct card {
    uint64_t key;
    uint32_t index;
    uint8_t is_edit;
    uint8_t fold;
};

struct dealing {
    const struct examples *sets[2]; /* the examples, and the edited copies */
    struct sampled_class *classes;
    uint32_t class_count;
    struct card *cards;
    size_t card_count;
};

static int by_key(const void *a, const void *b)
{
    const struct card *left = a, *right = b;
    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    if (left->is_edit != right->is_edit)
        return left->is_edit - right->is_edit;
    return (left->index > right->index) - (left->index < right->index);
}

static struct sampled_class *class_of(const struct dealing *dealing, const struct card *card)
{
    return &dealing->classes[dealing->sets[card->is_edit]->items[card->index].class_index];
}

/* Knuth's selection sampling. */
static void choose_classes(struct dealing *dealing, uint32_t seed)
{
    const struct examples *examples = dealing->sets[0];
    struct random random = {seed};
    for (uint32_t c = 0; c < examples->class_count; c++) {
        const bool chosen =
            random_below(&random, examples->class_count - c) < MOST_CLASSES - dealing->class_count;
        dealing->classes[c].index = chosen ? dealing->class_count++ : LEFT_OUT;
    }
    for (size_t e = 0; e < examples->count; e++)
        dealing->classes[examples->items[e].class_index].size++;
}

/* A large class is thinned evenly, so that a long capture does not crowd out its other groups. */
static void draw_cards(struct dealing *dealing, uint32_t seed)
{
    const size_t most = size_min(MOST_OF_A_CLASS, MOST_EXAMPLES / dealing->class_count);
    for (uint8_t is_edit = 0; is_edit < 2; is_edit++)
        for (uint32_t e = 0; e < dealing->sets[is_edit]->count; e++) {
            const struct example *example = &dealing->sets[is_edit]->items[e];
            struct sampled_class *sampled = &dealing->classes[example->class_index];
            const bool is_due = is_edit || (uint64_t)sampled->taken++ * most % sampled->size < most;
            struct random random = {(uint64_t)example->group ^ (uint64_t)seed << 32};
            if (sampled->index == LEFT_OUT || !is_due)
                continue;
            dealing->cards[dealing->card_count++] = (struct card){random_next(&random), e, is_edit, 0};
            sampled->drawn += !is_edit;
        }
    qsort(dealing->cards, dealing->card_count, sizeof *dealing->cards, by_key);
}

static uint32_t squared_distance(const struct dealing *dealing, const struct card *a, const struct card *b)
{
    const int8_t *left = examples_vector(dealing->sets[a->is_edit], a->index);
    const int8_t *right = examples_vector(dealing->sets[b->is_edit], b->index);
    uint32_t sum = 0;
    for (size_t i = 0; i < dealing->sets[0]->length; i++)
        sum += (uint32_t)((left[i] - right[i]) * (left[i] - right[i]));
    return sum;
}

/*
 * A class deals its first few groups round the folds, and every later one joins the nearest of those, until
 * that holds half of the class. People take photos in bursts, and a fold that split a burst would be far
 * easier than the photos still to come.
 */
static uint8_t choose_fold(const struct dealing *dealing, struct sampled_class *sampled,
                           const struct card *card)
{
    const size_t anchors = size_max(sampled->drawn / BURST, FOLD_COUNT);
    if (sampled->anchor_count < anchors && (!card->is_edit || !sampled->anchor_count)) {
        sampled->anchors[sampled->anchor_count] = card;
        return (uint8_t)((sampled->index + sampled->anchor_count++) % FOLD_COUNT);
    }
    uint32_t least = UINT32_MAX;
    uint8_t fold = 0;
    for (size_t a = 0; a < sampled->anchor_count; a++) {
        const uint32_t distance = squared_distance(dealing, card, sampled->anchors[a]);
        if (distance < least && 2 * sampled->dealt[sampled->anchors[a]->fold] <= sampled->drawn) {
            least = distance;
            fold = sampled->anchors[a]->fold;
        }
    }
    return fold;
}

static void deal(const struct dealing *dealing)
{
    for (size_t i = 0; i < dealing->card_count; i++) {
        struct card *card = &dealing->cards[i];
        struct sampled_class *sampled = class_of(dealing, card);
        if (i > 0 && card[-1].key == card->key)
            card->fold = card[-1].fold;
        else
            card->fold = choose_fold(dealing, sampled, card);
        sampled->dealt[card->fold] += !card->is_edit;
    }
    for (size_t i = 0; i < dealing->card_count; i++) {
        struct card *card = &dealing->cards[i];
        const struct sampled_class *sampled = class_of(dealing, card);
        if (sampled->dealt[card->fold] == sampled->drawn)
            card->fold = card->is_edit ? (uint8_t)(i % FOLD_COUNT) : NO_FOLD;
    }
}

static stipple_status fill_fold(const struct dealing *dealing, uint8_t index, struct fold *fold,
                                stipple_error *error)
{
    fold->taught = examples_like(dealing->sets[0]);
    fold->taught.class_count = dealing->class_count;
    fold->held = fold->taught_edits = fold->taught;
    for (uint8_t is_edit = 0; is_edit < 2; is_edit++) {
        fold->held_examples = fold->held.count;
        for (const struct card *card = dealing->cards; card < dealing->cards + dealing->card_count; card++) {
            if (card->is_edit != is_edit)
                continue;
            struct example example = dealing->sets[is_edit]->items[card->index];
            example.class_index = class_of(dealing, card)->index;
            struct examples *taught = is_edit ? &fold->taught_edits : &fold->taught;
            TRY(examples_add(card->fold == index ? &fold->held : taught, example,
                             examples_vector(dealing->sets[is_edit], card->index), error));
        }
    }
    return STIPPLE_OK;
}

stipple_status folds_make(const struct examples *examples, const struct examples *edited, uint32_t seed,
                          struct fold folds[FOLD_COUNT], stipple_error *error)
{
    for (size_t f = 0; f < FOLD_COUNT; f++)
        folds[f] = (struct fold){0};
    struct dealing dealing = {
        .sets = {examples, edited},
        .classes = array_zeroed(examples->class_count, sizeof(struct sampled_class)),
        .cards = array_new(examples->count + edited->count, sizeof(struct card)),
    };
    stipple_status status = dealing.classes && dealing.cards ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        choose_classes(&dealing, seed);
    if (dealing.class_count) {
        draw_cards(&dealing, seed);
        deal(&dealing);
    }
    for (uint8_t f = 0; f < FOLD_COUNT && status == STIPPLE_OK; f++)
        status = fill_fold(&dealing, f, &folds[f], error);
    free(dealing.classes);
    free(dealing.cards);
    return status;
}

void folds_release(struct fold folds[FOLD_COUNT])
{
    for (size_t f = 0; f < FOLD_COUNT; f++) {
        examples_release(&folds[f].taught);
        examples_release(&folds[f].taught_edits);
        examples_release(&folds[f].held);
    }
}

/*
 * Iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011): classes are dealt out rarest first, each
 * image to the side that most lacks that class.
 *
 * Departures: whole groups are dealt, in a seeded order; the classes are put in order once; and a class that
 * has two groups gets one on each side, whatever the share.
 */

#define UNDEALT UINT32_MAX

static uint32_t first_of_group(stipple_evaluated_image *images, uint32_t index)
{
    while (images[index].group != index)
        index = images[index].group = images[images[index].group].group;
    return index;
}

void groups_join(stipple_evaluation *evaluation, uint32_t first, uint32_t second)
{
    const uint32_t a = first_of_group(evaluation->images, first),
                   b = first_of_group(evaluation->images, second);
    evaluation->images[a > b ? a : b].group = a > b ? b : a;
}

/* A class's images in one group. */
struct parcel {
    size_t class_groups;
    uint32_t class_index;
    uint32_t group;
    uint64_t lot; /* the same throughout a group */
    size_t size;
};

static int compare_parcels(const void *left, const void *right)
{
    const struct parcel *a = left, *b = right;
    if (a->class_groups != b->class_groups)
        return a->class_groups < b->class_groups ? -1 : 1;
    if (a->class_index != b->class_index)
        return a->class_index < b->class_index ? -1 : 1;
    return (a->lot > b->lot) - (a->lot < b->lot);
}

/* In the order of dealing, or NULL if memory ran out. Different groups never draw the same lot. */
static struct parcel *list_parcels(const stipple_evaluation *evaluation, uint32_t seed, size_t *count)
{
    size_t total = 0;
    for (size_t i = 0; i < evaluation->image_count; i++)
        total += evaluation->images[i].class_count;
    struct parcel *parcels = array_new(total, sizeof *parcels), *next = parcels;
    if (!parcels)
        return NULL;
    for (size_t i = 0; i < evaluation->image_count; i++) {
        const stipple_evaluated_image *image = &evaluation->images[i];
        const uint64_t lot = random_next(&(struct random){(uint64_t)seed << 32 | image->group});
        for (const uint32_t *c = image->classes; c < image->classes + image->class_count; c++)
            *next++ = (struct parcel){evaluation->classes[*c].group_count, *c, image->group, lot, 1};
    }
    qsort(parcels, total, sizeof *parcels, compare_parcels);
    *count = 0;
    for (size_t i = 0; i < total; i++) {
        if (*count && compare_parcels(&parcels[*count - 1], &parcels[i]) == 0)
            parcels[*count - 1].size++;
        else
            parcels[(*count)++] = parcels[i];
    }
    return parcels;
}

stipple_status groups_settle(stipple_evaluation *evaluation, stipple_error *error)
{
    for (uint32_t i = 0; i < evaluation->image_count; i++) {
        evaluation->images[i].group = first_of_group(evaluation->images, i);
        evaluation->group_count += evaluation->images[i].group == i;
    }
    size_t count;
    struct parcel *parcels = list_parcels(evaluation, 0, &count);
    if (!parcels)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        evaluation->classes[parcels[i].class_index].image_count += parcels[i].size;
        evaluation->classes[parcels[i].class_index].group_count++;
    }
    free(parcels);
    return STIPPLE_OK;
}

struct dealer {
    unsigned folds;
    double train_share;
    size_t of_class[STIPPLE_MOST_FOLDS + 1]; /* images in each fold, of the class in hand */
    size_t of_all[STIPPLE_MOST_FOLDS + 1];
};

static uint32_t emptiest_fold(const struct dealer *dealer)
{
    uint32_t best = 1;
    for (uint32_t fold = 2; fold <= dealer->folds; fold++)
        if (dealer->of_class[fold] != dealer->of_class[best] ? dealer->of_class[fold] < dealer->of_class[best]
                                                             : dealer->of_all[fold] < dealer->of_all[best])
            best = fold;
    return best;
}

/* A parcel is taught if that brings its class nearer to the share. */
static uint32_t needier_side(const struct dealer *dealer, size_t size, size_t class_size, bool is_last)
{
    const size_t taught = dealer->of_class[0];
    if (!taught)
        return 0;
    if (is_last && !dealer->of_class[1])
        return 1;
    return (double)taught + (double)size / 2 > dealer->train_share * (double)class_size;
}

/* A group's fold is kept in its first image. */
static void deal_class(struct dealer *dealer, stipple_evaluation *evaluation, const struct parcel *parcels)
{
    const stipple_evaluated_class *dealt = &evaluation->classes[parcels->class_index];
    size_t left = 0;
    for (size_t fold = 0; fold < COUNT_OF(dealer->of_class); fold++)
        dealer->of_class[fold] = 0;
    for (size_t i = 0; i < dealt->group_count; i++) {
        const uint32_t fold = evaluation->images[parcels[i].group].fold;
        if (fold == UNDEALT)
            left++;
        else
            dealer->of_class[fold] += parcels[i].size;
    }
    for (size_t i = 0; i < dealt->group_count; i++) {
        uint32_t *fold = &evaluation->images[parcels[i].group].fold;
        if (*fold != UNDEALT)
            continue;
        left--;
        *fold = dealer->folds ? emptiest_fold(dealer)
                              : needier_side(dealer, parcels[i].size, dealt->image_count, left == 0);
        dealer->of_class[*fold] += parcels[i].size;
        dealer->of_all[*fold] += parcels[i].size;
    }
}

stipple_status split_by_class(stipple_evaluation *evaluation, unsigned folds, double train_share,
                              uint32_t seed, stipple_error *error)
{
    size_t count;
    struct parcel *parcels = list_parcels(evaluation, seed, &count);
    if (!parcels)
        return FAIL_NO_MEMORY(error);
    stipple_evaluated_image *images = evaluation->images;
    for (size_t i = 0; i < evaluation->image_count; i++)
        images[i].fold = UNDEALT;

    /* A class of one group cannot be both taught and tested, so it has no say in where the group goes. */
    struct dealer dealer = {.folds = folds, .train_share = train_share};
    for (size_t first = 0; first < count; first += parcels[first].class_groups)
        if (parcels[first].class_groups > 1)
            deal_class(&dealer, evaluation, parcels + first);
    for (size_t i = 0; i < evaluation->image_count; i++)
        images[i].fold = images[images[i].group].fold == UNDEALT ? 0 : images[images[i].group].fold;
    free(parcels);
    return STIPPLE_OK;
}

void split_leave_out_copies(stipple_evaluation *evaluation)
{
    /* A group's first image carries the mark for all, and so loses it last. */
    stipple_evaluated_image *images = evaluation->images;
    for (size_t i = 0; i < evaluation->image_count; i++)
        images[images[i].group].is_left_out |= images[i].fold != 0;
    for (size_t i = evaluation->image_count; i-- > 0;)
        images[i].is_left_out = images[images[i].group].is_left_out && images[i].fold == 0;
}
