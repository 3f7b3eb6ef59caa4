/* Which things are in a camera's view, steady against flicker, and when that changes. */
#ifndef STIPPLE_CLI_CAMERA_PRESENCE_H
#define STIPPLE_CLI_CAMERA_PRESENCE_H

#include <stipple/recognise.h>

#include <jansson.h>

/* A zeroed struct is empty. */
struct presence {
    struct thing {
        char *label;     /* a copy, since the recogniser may be replaced */
        size_t ordinal;  /* among the instances of that label, from 0 */
        size_t evidence; /* the frames that showed it, less those that did not */
        size_t misses;   /* in a row */
        bool is_in_view;
        bool has_changed; /* with the latest frame */
    } * things;
    size_t count;
    size_t capacity;
};

/*
 * Counts a frame, and tells whether anything appeared or left. A thing appears once `frames` more frames have
 * shown it than have not, and leaves after as many in a row without it.
 */
bool presence_update(struct presence *presence, const stipple_recognition *recognition, size_t frames);

/* For a stream that ended too soon for that: what all of its `frames` frames showed appears. */
bool presence_settle(struct presence *presence, size_t frames);

/* Prints a line for each thing that has just left, and then for each that has just appeared. */
void presence_print(const struct presence *presence, const char *time);

/* Adds `appeared`, `left` and `in_view` to the object, and gives it back. */
json_t *presence_json(json_t *object, const struct presence *presence);

void presence_release(struct presence *presence);

#endif
