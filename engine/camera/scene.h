/* The inside of a scene. */
#ifndef STIPPLE_CAMERA_SCENE_H
#define STIPPLE_CAMERA_SCENE_H

#include "base/ids.h"
#include "camera/segment/background.h"
#include "codec/codec.h"

#include <stipple/limits.h>
#include <stipple/scene.h>

struct stipple_scene {
    stipple_scene_options options;
    struct id_list ids; /* of the backgrounds, the newest first */
    struct background backgrounds[STIPPLE_MAX_BACKGROUNDS];
    bool has_captures;
    int64_t schema_version; /* when it was opened */
};

/* What counts in a picture. Its image is empty if nothing is there, and is otherwise to be released. */
struct look {
    stipple_sighting sighting;
    struct picture picture;
};

stipple_status scene_look(const stipple_scene *scene, const stipple_frame *frame, struct look *look,
                          stipple_error *error);

/* Messages name the file. */
stipple_status scene_look_at_file(const stipple_scene *scene, const char *path, struct look *look,
                                  stipple_error *error);

static inline bool scene_is_cropped(const stipple_scene *scene)
{
    return scene->options.crop.width != 0;
}

/* Whether every picture counts whole. */
static inline bool scene_is_plain(const stipple_scene *scene)
{
    return scene->ids.count == 0 && !scene_is_cropped(scene);
}

#endif
