#include "camera/frames/pace.h"

#include <math.h>

enum {
    GAPS_TO_BEGIN = 13, /* of those that are alike */
    GAPS_TO_GO_ON = 5
};
static const double shortest_gap = 1.0 / 125, most_jitter = 0.08;

void pace_note(struct pace *pace, double seconds)
{
    pace->gaps[pace->count++ % PACE_GAPS] = seconds - pace->last_arrival;
    pace->last_arrival = seconds;
    int most_alike = 0;
    for (size_t i = 0; i < PACE_GAPS; i++) {
        int alike = 0;
        for (size_t other = 0; other < PACE_GAPS && pace->gaps[i] >= shortest_gap; other++)
            alike += fabs(pace->gaps[other] - pace->gaps[i]) <= most_jitter * pace->gaps[i];
        most_alike = alike > most_alike ? alike : most_alike;
    }
    pace->is_steady = most_alike >= (pace->is_steady ? GAPS_TO_GO_ON : GAPS_TO_BEGIN);
}
