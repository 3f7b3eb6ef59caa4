/* Background subtraction and cropping, so that a vector describes an object and not its surroundings. */
#ifndef STIPPLE_SCENE_H
#define STIPPLE_SCENE_H

#include <stipple/classify.h>
#include <stipple/stream.h>

/* A zeroed struct uses the catalogue's backgrounds, on the whole of each picture. */
typedef struct stipple_scene_options {
    stipple_crop crop;
    bool ignore_backgrounds;
} stipple_scene_options;

/* A crop, and a copy of the catalogue's backgrounds as they were when it was opened. */
typedef struct stipple_scene stipple_scene;

/* `options` may be NULL. */
STIPPLE_API stipple_status stipple_scene_open(stipple_catalogue *catalogue,
                                              const stipple_scene_options *options, stipple_scene **scene,
                                              stipple_error *error);
STIPPLE_API void stipple_scene_close(stipple_scene *scene);

/* Whether opening it again would give the same scene. Cheap enough to ask before every use. */
STIPPLE_API stipple_status stipple_scene_is_current(const stipple_scene *scene, stipple_catalogue *catalogue,
                                                    bool *is_current, stipple_error *error);

/* The outcome of segmenting a picture, which says what part of it is described. */
typedef enum stipple_sight {
    STIPPLE_WHOLE,     /* there is no background, so the whole picture or its crop is used */
    STIPPLE_ELSEWHERE, /* likewise, because the picture shows none of the backgrounds */
    STIPPLE_OBJECT,    /* an object is in front of a background, and only it is used */
    STIPPLE_EMPTY      /* a background, with nothing there */
} stipple_sight;

typedef struct stipple_sighting {
    stipple_sight sight;
    uint32_t left, top, width, height; /* of an object, in the picture's own pixels */
} stipple_sighting;

/* Segments a picture and writes its vector, unless the scene is empty. Safe on several threads at once. */
STIPPLE_API stipple_status stipple_scene_describe(const stipple_scene *scene,
                                                  const stipple_describer *describer,
                                                  const stipple_frame *frame, void *vector,
                                                  stipple_sighting *sighting, stipple_error *error);

/* As stipple_describe_files, with a sighting for each file. An empty one's vector is zeros. */
STIPPLE_API void stipple_scene_describe_files(const stipple_scene *scene, const stipple_describer *describer,
                                              const char *const *paths, size_t count, unsigned threads,
                                              void *vectors, stipple_sighting *sightings,
                                              stipple_error *outcomes);

/*
 * Call it once on an answer of stipple_classify. Segmentation is imperfect, so a cut-out never quite matches
 * a thing that was taught from its own photos. This raises such an answer's confidences, and so may name it.
 */
STIPPLE_API void stipple_scene_settle(const stipple_scene *scene, const stipple_sighting *sighting,
                                      stipple_answer *answer);

#endif
