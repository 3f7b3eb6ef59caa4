/* Telling a camera, which keeps time, from a program that writes frames as fast as it can make them. */
#ifndef STIPPLE_CAMERA_FRAMES_PACE_H
#define STIPPLE_CAMERA_FRAMES_PACE_H

#include <stdbool.h>
#include <stddef.h>

#define PACE_GAPS 16

/* Start from a zeroed struct. */
struct pace {
    double gaps[PACE_GAPS];
    size_t count;
    double last_arrival;
    bool is_steady;
};

void pace_note(struct pace *pace, double seconds);

#endif
