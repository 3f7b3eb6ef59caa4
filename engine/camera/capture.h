/* A capture: the pictures that one call gathers for a label or a background, and saving them. */
#ifndef STIPPLE_CAMERA_CAPTURE_H
#define STIPPLE_CAMERA_CAPTURE_H

#include "camera/scene.h"
#include "descriptors/describer.h"

#include <stipple/learn.h>

/* A usual capture is one batch, and so one commit: each costs an SD card several slow flushes. */
#define CAPTURE_BATCH 32

struct capture {
    stipple_catalogue *catalogue;
    const stipple_learn_options *options;
    stipple_learn_counts *counts;
    stipple_scene *scene;
    stipple_describer *describer;
    struct described_image batch[CAPTURE_BATCH];
    size_t batch_count;
    struct view views[BACKGROUND_MOST_VIEWS]; /* the latest, of a background */
    size_t view_count;
    size_t added;          /* saved or not */
    struct id_list images; /* that were given the label */
    bool is_of_one_place;
};

/* Call capture_end even after a failure. */
stipple_status capture_begin(struct capture *capture, stipple_catalogue *catalogue,
                             const stipple_learn_options *options, stipple_learn_counts *counts,
                             stipple_error *error);

/* Gives the part of a frame to learn: the object for a label, and the whole frame for a background. */
stipple_status capture_segment(const struct capture *capture, const stipple_frame *frame,
                               struct segmentation *segmentation, stipple_error *error);

/* Takes over the segmentation's image. */
stipple_status capture_add(struct capture *capture, struct segmentation *segmentation, stipple_error *error);

/* Counts a picture that cannot be read, and reports it. Other failures are passed on. */
stipple_status capture_skip(struct capture *capture, const stipple_error *cause, stipple_error *error);

/* Saves what is left, even after a failure, and releases the capture. Gives the first failure. */
stipple_status capture_end(struct capture *capture, stipple_status status, stipple_error *error);

/* Makes a background of each place that the capture's views show, and stores them. */
stipple_status capture_save_backgrounds(struct capture *capture, stipple_error *error);

#endif
