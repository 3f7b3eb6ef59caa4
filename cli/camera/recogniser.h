/* All that `classify` needs to go from a picture to a printed answer. */
#ifndef STIPPLE_CLI_CAMERA_RECOGNISER_H
#define STIPPLE_CLI_CAMERA_RECOGNISER_H

#include "cli/command.h"

#include <stipple/classify.h>
#include <stipple/scene.h>

#include <jansson.h>

struct recogniser {
    const struct invocation *call;
    stipple_catalogue *catalogue;
    stipple_classifier *classifier;
    stipple_describer *describer;
    stipple_scene *scene;
    json_t *examples; /* what the catalogue last said of a stream's nearest examples, by their ids */
};

/* The answer means nothing if the scene is empty. */
struct recognition {
    stipple_sighting sighting;
    stipple_answer answer;
};

/* Close it even after a failure. */
stipple_status recogniser_open(struct recogniser *recogniser, const struct invocation *call,
                               stipple_catalogue *catalogue, const stipple_scene_options *scene,
                               stipple_error *error);

/* The same with no command line, for a caller that prints nothing. */
stipple_status recogniser_open_model(struct recogniser *recogniser, stipple_catalogue *catalogue,
                                     const char *model, const stipple_scene_options *scene,
                                     stipple_error *error);
void recogniser_close(struct recogniser *recogniser);

/* False only if the catalogue could be asked, and has other labels, models or backgrounds by now. */
bool recogniser_is_current(const struct recogniser *recogniser);

/* Adds the fields of an answer to an object. */
stipple_status recogniser_add_json(const struct recogniser *recogniser, json_t *line,
                                   const struct recognition *recognition, stipple_error *error);

stipple_status recogniser_print_file(const struct recogniser *recogniser, const char *path,
                                     const struct recognition *recognition, stipple_error *error);

/* Always one line. While the catalogue is locked, an example that has not come up before has no path. */
stipple_status recogniser_print_frame(struct recogniser *recogniser, uint64_t number,
                                      const struct recognition *recognition, stipple_error *error);

#endif
