/* The scene handle, and segmenting a picture with its backgrounds and its crop. */
#ifndef STIPPLE_CAMERA_SCENE_H
#define STIPPLE_CAMERA_SCENE_H

#include "base/memory.h"
#include "camera/segment/segment.h"
#include "codec/codec.h"
#include "db/store.h"

#include <stipple/limits.h>
#include <stipple/scene.h>

struct stipple_scene {
    stipple_scene_options options;
    struct id_list ids; /* of the backgrounds, the newest first */
    struct background backgrounds[STIPPLE_MAX_BACKGROUNDS];
    struct id_list frames;  /* the images of captures, in rising order; empty if there is no background */
    int64_t schema_version; /* when it was opened */
};

/* A frame that is still to be decoded, or else a picture that has been. */
struct scene_input {
    const stipple_frame *frame;
    const stipple_picture *picture;
};

/* The part of a picture to describe. Its image is empty if the scene is, and is otherwise to be released. */
struct segmentation {
    stipple_sighting sighting;
    struct picture picture;
};

stipple_status scene_segment(const stipple_scene *scene, const struct scene_input *input,
                             struct segmentation *segmentation, stipple_error *error);

/* Messages name the file. */
stipple_status scene_segment_file(const stipple_scene *scene, const char *path,
                                  struct segmentation *segmentation, stipple_error *error);

/* As stipple_scene_describe. */
stipple_status scene_describe(const stipple_scene *scene, const stipple_describer *describer,
                              const struct scene_input *input, void *vector, stipple_sighting *sighting,
                              stipple_error *error);

static inline bool scene_is_cropped(const stipple_scene *scene)
{
    return scene->options.crop.width != 0;
}

/* Whether every picture is used whole, as there is no background and no crop. */
static inline bool scene_is_plain(const stipple_scene *scene)
{
    return scene->ids.count == 0 && !scene_is_cropped(scene);
}

#endif
