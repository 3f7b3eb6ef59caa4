/* Finding taught things in a scene by their keypoints, and checking each on its pixels. */
#ifndef STIPPLE_CLASSIFY_OBJECTS_H
#define STIPPLE_CLASSIFY_OBJECTS_H

#include "keypoints/agreement.h"
#include "keypoints/lookup.h"

enum {
    LEAST_TEXTURE = 16, /* keypoints; an example with fewer is left to the SVM */
    MOST_INSTANCES = 64
};

/* The colour that most of a picture's edge has, as in a studio. */
struct backdrop {
    bool is_plain;
    uint8_t colour[3];
};

struct backdrop backdrop_of(const struct image *image);
bool backdrops_match(const struct backdrop *a, const struct backdrop *b);

/* What is left of a picture without its plain margins, in shares of it. */
struct rectangle find_inside_margins(const struct image *image);

/* Which part of an example is the thing, and how that looks. */
struct appearance {
    struct rectangle box; /* among the example's keypoints */
    struct rectified rectified;
    float weights[MAP_CELLS]; /* how much each cell says about this thing and no other */
    float texture;            /* the sum of the cells' textures, by those weights */
    size_t middle_points;     /* in the middle of the box */
    struct backdrop backdrop;
    bool is_grey;
    bool is_in_a_room; /* which the rest of the picture shows */

    /* Only for a thing in a room. */
    struct keypoints own;  /* the points that lie on the thing */
    uint16_t *own_indices; /* where each of the example's points is among those, or NOT_OWN */
};

#define NOT_OWN UINT16_MAX

/* The broader labels of a picture that has several. */
struct other_classes {
    uint32_t count;
    uint32_t indices[3];
};

/* The textured examples of a model. A zeroed struct is empty. */
struct gallery {
    size_t count;
    struct gallery_picture {
        int64_t image_id;
        uint32_t class_index; /* in rising order */
        struct other_classes others;
        bool is_frame;       /* a whole frame of a stream */
        bool is_from_camera; /* as it was taken, and not cut to its subject */
        struct buffer thumbnail;
        _Atomic(struct appearance *) appearance; /* made when it is first needed */
    } * pictures;
    struct keypoints *keypoints; /* of each picture */
    size_t picture_capacity;
    size_t keypoints_capacity;
    struct lookup lookup;
};

static inline bool gallery_picture_has(const struct gallery_picture *picture, uint32_t class_index)
{
    for (size_t i = 0; i < picture->others.count; i++)
        if (picture->others.indices[i] == class_index)
            return true;
    return picture->class_index == class_index;
}

/* Copies the packed keypoints and the thumbnail, unless there are too few points. */
stipple_status gallery_add(struct gallery *gallery, int64_t image_id, uint32_t class_index,
                           struct other_classes others, bool is_frame, const struct buffer *keypoints,
                           const struct buffer *thumbnail, stipple_error *error);

/* Call it after the last picture is added. From then on the gallery is safe on several threads at once. */
stipple_status gallery_finish(struct gallery *gallery, stipple_error *error);
void gallery_release(struct gallery *gallery);

/* Works out an example's appearance by comparing it with the others. */
stipple_status appearance_create(const struct gallery *gallery, size_t index, struct appearance **appearance,
                                 stipple_error *error);
void appearance_destroy(struct appearance *appearance);

/* The same, made only once. It belongs to the gallery. */
stipple_status gallery_appearance(const struct gallery *gallery, size_t index,
                                  const struct appearance **appearance, stipple_error *error);

/* Places in a scene are in the pixels of its original. */
struct scene_picture {
    const struct image *image;
    const struct keypoints *stored; /* those of a larger copy of the image, or NULL to find them */
    struct rectangle shown;         /* by the image */
    struct rectangle wanted;        /* a thing must lie mostly on this, or this on the thing */
};

/* The things in a scene, the most prominent first. */
struct instances {
    uint32_t width; /* of the original */
    uint32_t height;
    bool shows_a_room; /* in which something was taught */
    size_t count;
    struct instance {
        uint32_t picture; /* of the gallery */
        float confidence;
        float lone_confidence; /* if the whole picture's vector does not give the same label */
        float prominence;      /* 1 if it fills the picture */
        struct outline outline;
    } items[MOST_INSTANCES];
};

static inline void instances_clear(struct instances *instances, uint32_t width, uint32_t height)
{
    instances->width = width;
    instances->height = height;
    instances->shows_a_room = false;
    instances->count = 0;
}

/* Adds to instances that have been cleared. */
stipple_status instances_find(const struct gallery *gallery, const struct scene_picture *picture,
                              struct instances *instances, stipple_error *error);

#endif
