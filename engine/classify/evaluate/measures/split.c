/*
 * Iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011): classes are dealt out rarest first, each
 * image to the side that most lacks that class.
 *
 * Departures: whole groups are dealt, in a seeded order; the classes are put in order once; and a class that
 * has two groups gets one on each side, whatever the share.
 */
#include "classify/evaluate/measures/split.h"

#include "base/memory.h"
#include "base/random.h"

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
