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

/* What counts in a picture. Its image is empty if nothing is there. Release it with picture_release. */
struct segmentation {
    stipple_sighting sighting;
    struct picture picture;
    uint32_t width; /* of the whole picture, as displayed */
    uint32_t height;
    struct box detail_box; /* the part of that which the picture's detail shows */
    struct others others;  /* before the background, besides the object; in the whole picture's pixels */
};

/* The detail of an object is that of its cut-out if it is to be stored, and else that of the whole picture.
 */
stipple_status scene_segment(const stipple_scene *scene, const stipple_frame *frame, enum detail detail,
                             struct segmentation *segmentation, stipple_error *error);

/* Messages name the file. */
stipple_status scene_segment_file(const stipple_scene *scene, const char *path, enum detail detail,
                                  struct segmentation *segmentation, stipple_error *error);

/* Is shown each file that was read, with its index, on any thread. */
typedef stipple_status segmentation_visitor(void *context, size_t index,
                                            const struct segmentation *segmentation, stipple_error *error);

/* The files and the results of stipple_scene_describe_files, and a visitor, which may be NULL. */
struct scene_batch {
    const stipple_scene *scene;
    const stipple_describer *describer;
    const char *const *paths;
    uint8_t *vectors;
    stipple_sighting *sightings;
    stipple_error *outcomes;
    enum detail detail;
    segmentation_visitor *visit;
    void *context;
};

void scene_describe_batch(struct scene_batch *batch, size_t count, unsigned threads);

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
