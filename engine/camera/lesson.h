/* One `learn`: the pictures gathered for a label or a background, and saving them. */
#ifndef STIPPLE_CAMERA_LESSON_H
#define STIPPLE_CAMERA_LESSON_H

#include "camera/scene.h"
#include "descriptors/describer.h"

#include <stipple/learn.h>

/* A usual capture is one batch, and so one commit: each costs an SD card several slow flushes. */
#define LESSON_BATCH 32

struct lesson {
    stipple_catalogue *catalogue;
    const stipple_learn_options *options;
    stipple_learn_counts *counts;
    stipple_scene *scene;
    stipple_describer *describer;
    struct described_image batch[LESSON_BATCH];
    size_t batch_count;
    struct view views[BACKGROUND_MOST_VIEWS]; /* the latest, of a background */
    size_t view_count;
    size_t added;          /* saved or not */
    struct id_list images; /* that were given the label */
    bool is_of_one_place;
};

/* Call lesson_end even after a failure. */
stipple_status lesson_begin(struct lesson *lesson, stipple_catalogue *catalogue,
                            const stipple_learn_options *options, stipple_learn_counts *counts,
                            stipple_error *error);

/* What the lesson would keep of a frame. */
stipple_status lesson_look(const struct lesson *lesson, const stipple_frame *frame, struct look *look,
                           stipple_error *error);

/* Takes over the look's image. */
stipple_status lesson_add(struct lesson *lesson, struct look *look, stipple_error *error);

/* Counts a picture that cannot be read, and reports it. Other failures are passed on. */
stipple_status lesson_skip(struct lesson *lesson, const stipple_error *cause, stipple_error *error);

/* Saves what is left, even after a failure, and releases the lesson. Gives the first failure. */
stipple_status lesson_end(struct lesson *lesson, stipple_status status, stipple_error *error);

/* Makes a background of each place that the lesson's views show, and stores them. */
stipple_status lesson_save_backgrounds(struct lesson *lesson, stipple_error *error);

#endif
