/* From a picture to its label in one call: segmenting the object, describing it and classifying it. */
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

/* A plain value that may be copied. Its labels are valid until the recogniser is closed. */
typedef struct stipple_recognition {
    stipple_sighting sighting; /* which part of the picture was classified */
    stipple_answer answer;     /* all zeros if the scene is empty */
} stipple_recognition;

/* The next two functions never use the catalogue, and are safe on several threads at once. */

/* Takes raw pixels, or the bytes of an image file. */
STIPPLE_API stipple_status stipple_recognise_frame(const stipple_recogniser *recogniser,
                                                   const stipple_frame *frame,
                                                   stipple_recognition *recognition, stipple_error *error);

/* A stipple_picture may be reduced. With a crop or a background, a frame or a file gives more detail. */
STIPPLE_API stipple_status stipple_recognise_picture(const stipple_recogniser *recogniser,
                                                     const stipple_picture *picture,
                                                     stipple_recognition *recognition, stipple_error *error);

/* The rest use the catalogue, so call them on the thread that has it. */

/*
 * Recognises files on `threads` threads (0 for one a core). Each has its own entry in `outcomes`, so a bad
 * one stops nothing, and its recognition is all zeros. Stored vectors serve as in stipple_describe_files.
 */
STIPPLE_API stipple_status stipple_recognise_files(const stipple_recogniser *recogniser,
                                                   const char *const *paths, size_t count, unsigned threads,
                                                   stipple_recognition *recognitions, stipple_error *outcomes,
                                                   stipple_error *error);

/* Recognises a catalogued image by its stored vector, which is of the whole picture. */
STIPPLE_API stipple_status stipple_recognise_image(const stipple_recogniser *recogniser, int64_t image_id,
                                                   stipple_recognition *recognition, stipple_error *error);

/* Whether opening it again would give the same recogniser. Cheap enough to ask before every use. */
STIPPLE_API stipple_status stipple_recogniser_is_current(const stipple_recogniser *recogniser,
                                                         bool *is_current, stipple_error *error);

#endif
