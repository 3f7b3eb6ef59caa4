#include "classify/svm/folds.h"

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
