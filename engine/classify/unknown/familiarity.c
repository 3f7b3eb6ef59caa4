/*
 * The chance that a query shows something that was taught:
 *
 *     familiarity = 1 / (1 + the odds that it is another object + the odds that it is an unrelated photo).
 *
 * The first odds come from the class's profile, and tell one can from another. They say little where a class
 * is as broad as "cars", since its profile explains away part of any picture. The second come from a ratio of
 * two kernel density estimates (Parzen, 1962): that of the class's examples, and that of unrelated photos.
 */
#include "classify/unknown/novelty.h"

#include "base/memory.h"

#include <math.h>

/* Bounds on the rival's ratio, so that two look-alikes among distinct classes are still named. */
#define LEAST_CROWDING 0.5
#define MOST_CROWDING 3
#define TRUSTED_RIVALS 15.0 /* among fewer, one more class would change the typical rival too much */

#define NEAREST_WEIGHT 8.0 /* so high that only near copies of an example gain by it */

struct evidence evidence_gather(const struct distance_pass *pass, uint32_t class_index,
                                const uint32_t *distances, uint32_t class_count)
{
    const double unit = model_input_unit(pass->model->header);

    /* A profile sums up only a sample of its class, so being very near to any one example is enough too. */
    const double residual = fmin(profile_residual(pass->model, class_index, pass->vector),
                                 NEAREST_WEIGHT * pass->class_distances[class_index] / (unit * unit));

    /* A class at the very same distance is another label of the same image, and no rival. */
    uint32_t rival = NO_DISTANCE;
    for (uint32_t c = 0; c < class_count; c++)
        if (distances[c] < rival && distances[c] != distances[class_index])
            rival = distances[c];
    return (struct evidence){class_index, residual, rival == NO_DISTANCE ? 0 : (rival + 1.) / (unit * unit)};
}

/*
 * The residual, raised if another class is nearer than usual. A stranger that resembles one class tends to
 * resemble several, while the real thing stands clear of the rest.
 */
double novelty_score(const struct model *model, const struct evidence *evidence)
{
    const double typical = model->header->calibration.typical_rival;
    if (!(typical > 0 && evidence->rival > 0))
        return evidence->residual;
    const double crowding = fmin(fmax(typical / evidence->rival, LEAST_CROWDING), MOST_CROWDING);
    const double trust = fmin((model->header->class_count - 1) / TRUSTED_RIVALS, 1);
    const double factor = 1 + trust * (crowding - 1);
    return evidence->residual * sqrt(factor * sqrt(factor));
}

static double fourth_power(double value)
{
    return (value * value) * (value * value);
}

static double odds_of_another_object(const struct model *model, const struct evidence *evidence)
{
    return fourth_power(fourth_power(novelty_score(model, evidence) / model->limits[evidence->class_index]));
}

/* A density is the mean of exp(-KERNEL_GAMMA * squared distance), between vectors that are 1 long. */
#define KERNEL_GAMMA 6.0

enum {
    MOST_KERNELS = 128
};

static double kernel_sum(const struct kernels *cpu, const uint32_t *distances, size_t count, double unit)
{
    double values[MOST_KERNELS], sum = 0;
    cpu->svm->gaussian(distances, count, KERNEL_GAMMA / (unit * unit), values);
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

/* A large class is sampled, but its nearest example always counts. Gives the size of the sample too. */
static double class_density(const struct distance_pass *pass, uint32_t class_index, size_t *count)
{
    const uint32_t *all = pass->distances + pass->model->starts[class_index];
    const size_t size = model_class_size(pass->model, class_index), picks = size_min(size, MOST_KERNELS - 1);
    uint32_t distances[MOST_KERNELS];
    *count = 0;
    for (size_t pick = 0; pick < picks; pick++) {
        distances[*count] = all[picks == size ? pick : evenly_spaced(pick, picks, size)];
        *count += distances[*count] != NO_DISTANCE;
    }
    if (picks < size)
        distances[(*count)++] = pass->class_distances[class_index];
    return kernel_sum(pass->cpu, distances, *count, model_input_unit(pass->model->header)) / (double)*count;
}

static double unrelated_density(const struct distance_pass *pass, struct unrelated unrelated)
{
    const struct model_header *header = pass->model->header;
    const size_t count = size_min(unrelated.count, MOST_KERNELS);
    const double norms = squared_norm(pass->cpu, pass->vector, header->length) + header->unit * header->unit;
    int32_t dots[MOST_KERNELS];
    uint32_t distances[MOST_KERNELS];
    pass->cpu->vector->dots(pass->vector, 1, unrelated.vectors, count, header->length, dots);
    const int32_t both = (int32_t)fmin(norms, INT32_MAX / 2);
    for (size_t i = 0; i < count; i++)
        distances[i] = both > 2 * dots[i] ? (uint32_t)(both - 2 * dots[i]) : 0;
    return kernel_sum(pass->cpu, distances, count, header->unit) / (double)count;
}

/*
 * Log odds, which are added to four times the log of the densities' ratio. More is asked of a class whose
 * examples agree, as the squared length of its centre shows, and of a small class, in which one chance
 * likeness counts for much. Less is asked of a clear winner.
 */
#define UNRELATED_PRIOR 0.45
#define PER_COHERENCE 20.0
#define PER_SMALLNESS 14.5
#define PER_MARGIN (-5.0)

#define SMALLEST_CLASS 4 /* below it, the profile is strict enough */
#define USUAL_MARGIN 0.5

static double odds_of_unrelated_photo(const struct distance_pass *pass, uint32_t class_index, double margin,
                                      struct unrelated unrelated)
{
    const struct model_header *header = pass->model->header;
    const double centre = pass->model->profile_axes[class_index * (size_t)header->profile_rows].shift;
    const double coherence = fmin(fmax(centre / (header->unit * header->unit), 0), 1);
    size_t count;
    const double ratio = unrelated_density(pass, unrelated) / class_density(pass, class_index, &count);
    return fourth_power(ratio) * exponential(UNRELATED_PRIOR + PER_COHERENCE * coherence +
                                             PER_SMALLNESS / (double)size_max(count, SMALLEST_CLASS) +
                                             PER_MARGIN * (isnan(margin) ? USUAL_MARGIN : fmin(margin, 1)));
}

double familiarity(const struct distance_pass *pass, const struct evidence *evidence, double margin,
                   struct unrelated unrelated)
{
    double odds = odds_of_another_object(pass->model, evidence);
    if (unrelated.count)
        odds += odds_of_unrelated_photo(pass, evidence->class_index, margin, unrelated);
    return isnan(odds) ? 0 : 1 / (1 + odds);
}
