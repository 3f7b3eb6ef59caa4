/* From a picture to its label, and to the taught things that it shows, in one call. */
#ifndef STIPPLE_RECOGNISE_H
#define STIPPLE_RECOGNISE_H

#include <stipple/scene.h>

/* A model, with the catalogue's labels and backgrounds as they were when it was opened. */
typedef struct stipple_recogniser stipple_recogniser;

/* `model` and `options` may be NULL. The catalogue must outlive the recogniser, but is not kept locked. */
STIPPLE_API stipple_status stipple_recogniser_open(stipple_catalogue *catalogue, const char *model,
                                                   const stipple_scene_options *options,
                                                   stipple_recogniser **recogniser, stipple_error *error);
STIPPLE_API void stipple_recogniser_close(stipple_recogniser *recogniser);

/* As stipple_classifier_set_confidence. */
STIPPLE_API stipple_status stipple_recogniser_set_confidence(stipple_recogniser *recogniser, double least,
                                                             stipple_error *error);

#define STIPPLE_MOST_OBJECTS 64

/* One instance of a taught thing, found by its keypoints. */
typedef struct stipple_object {
    const char *label;
    double confidence;        /* the chance that it is right */
    int64_t image_id;         /* of the example that it matched */
    stipple_point corners[4]; /* clockwise from the thing's own top left; they may lie outside the picture */
} stipple_object;

/* A plain value that may be copied. Its labels are valid until the recogniser is closed. */
typedef struct stipple_recognition {
    stipple_sighting sighting; /* which part of the picture was classified */
    stipple_answer answer; /* from the objects and the whole picture together; zeros if the scene is empty */
    uint32_t width;        /* of the picture as displayed; 0 for an imported vector */
    uint32_t height;
    size_t object_count;
    stipple_object objects[STIPPLE_MOST_OBJECTS]; /* the most prominent first */
} stipple_recognition;

/* Takes raw pixels, or an image file's bytes. It never uses the catalogue, and is safe on several threads. */
STIPPLE_API stipple_status stipple_recognise_frame(const stipple_recogniser *recogniser,
                                                   const stipple_frame *frame,
                                                   stipple_recognition *recognition, stipple_error *error);

/* The rest use the catalogue, so call them on the thread that has it. */

/*
 * Recognises files on `threads` threads (0 for one a core). Each has its own entry in `outcomes`, so a bad
 * one stops nothing, and its recognition is all zeros. What is stored serves for a catalogued file that is
 * out of reach.
 */
STIPPLE_API stipple_status stipple_recognise_files(const stipple_recogniser *recogniser,
                                                   const char *const *paths, size_t count, unsigned threads,
                                                   stipple_recognition *recognitions, stipple_error *outcomes,
                                                   stipple_error *error);

/* Recognises a catalogued image by its stored vector and keypoints, which are of the whole picture. */
STIPPLE_API stipple_status stipple_recognise_image(const stipple_recogniser *recogniser, int64_t image_id,
                                                   stipple_recognition *recognition, stipple_error *error);

/* Whether opening it again would give the same recogniser. Cheap enough to ask before every use. */
STIPPLE_API stipple_status stipple_recogniser_is_current(const stipple_recogniser *recogniser,
                                                         bool *is_current, stipple_error *error);

#endif
