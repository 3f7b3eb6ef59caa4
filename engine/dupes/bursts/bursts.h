/* What finding bursts (find.c) and ranking their shots (rank.c) share. See schema/013_bursts.sql. */
#ifndef STIPPLE_DUPES_BURSTS_BURSTS_H
#define STIPPLE_DUPES_BURSTS_BURSTS_H

#include "db/selection.h"
#include "descriptors/kinds.h"
#include "image/motion.h"

#include <stipple/bursts.h>

struct dated_file {
    stipple_shot shot; /* its sharpness is that of `photos`, or -1 */
    char *camera;      /* "" if unknown */
    int64_t seconds;
    bool is_raw;
    int64_t own_sharpness; /* as `index` found it, or -1 */
    int64_t stamp;         /* shared by images whose originals were compared with each other, or 0 */
};

/* A zeroed struct is empty. */
struct dated_files {
    struct dated_file *items;
    size_t count;
    size_t capacity;
};

/* One burst, while it is being ranked, is a list of these. */
struct burst_frame {
    struct dated_file *file;
    struct image_source source;
    struct image thumbnail; /* empty if it is damaged */
    struct detail_map detail;
    struct burst_frame *first;     /* of its scene; NULL if it has no thumbnail */
    struct burst_frame *next;      /* of its scene, in order of time */
    struct burst_frame *last;      /* of its scene, if this is the first */
    struct burst_frame *same_shot; /* another file of this shot, whose sharpness it takes; or NULL */
    int64_t ratio;                 /* of its sharpness to another frame's; 0 if they were not compared */
    bool is_burst;                 /* it is the first of a scene that has several shots */
    bool is_changed;               /* its file's sharpness or stamp is to be stored */
};

/* Sets `is_burst` for the first frame of a scene and, if it is one, the sharpness of each frame's file. */
stipple_status burst_rank(struct burst_frame *first, stipple_error *error);

#endif
