/*
 * strangeness = residual / (the class's spread + 1.5 times the typical spread), since a few examples give
 * their spread only roughly. Calibration may add one of two factors, each the root of a ratio to its typical
 * value:
 *
 * - Where classes are distinct, a near rival counts against the query. A stranger that resembles one class
 *   tends to resemble several, while the real thing stands clear of the rest.
 * - Where classes shade into each other, a near rival is normal. There the angle to the class's centre
 * counts, since the profile of a varied class explains away part of any picture.
 */
#include "classify/unknown/novelty.h"

#include "classify/unknown/profile.h"

#include <math.h>

/* Bounds on the rival's ratio, so that two look-alikes among distinct classes are still named. */
#define LEAST_CROWDING 0.5
#define MOST_CROWDING 3

#define NEAREST_WEIGHT 8.0 /* so high that only near copies of an example gain by it */

struct evidence evidence_gather(const struct scan *scan, uint32_t class_index, const uint32_t *distances,
                                uint32_t class_count)
{
    const double unit = model_input_unit(scan->model->header);
    struct evidence evidence = {.class_index = class_index};
    profile_measure(scan->model, scan->cpu, class_index, scan->vector, &evidence.residual, &evidence.angle);

    /* A profile sums up only a sample of its class, so being very near to any one example is enough too. */
    evidence.residual =
        fmin(evidence.residual, NEAREST_WEIGHT * scan->class_distances[class_index] / (unit * unit));

    /* A class at the very same distance is another label of the same image, and no rival. */
    uint32_t rival = SCAN_ABSENT;
    for (uint32_t c = 0; c < class_count; c++)
        if (distances[c] < rival && distances[c] != distances[class_index])
            rival = distances[c];
    evidence.rival = rival == SCAN_ABSENT ? 0 : (rival + 1.) / (unit * unit);
    return evidence;
}

double strangeness(const struct model *model, const struct evidence *evidence)
{
    const struct calibration *typical = &model->header->calibration;
    double ratio = 1;
    if (typical->typical_rival > 0 && evidence->rival > 0)
        ratio = fmin(fmax(typical->typical_rival / evidence->rival, LEAST_CROWDING), MOST_CROWDING);
    else if (typical->typical_angle > 0)
        ratio = evidence->angle / typical->typical_angle;
    return sqrt(ratio) * evidence->residual /
           (model->spreads[evidence->class_index] + 1.5 * typical->typical_spread);
}
