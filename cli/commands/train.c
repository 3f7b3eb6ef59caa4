/* `stipple train`: training a model and storing it. */
#include "cli/classify/training.h"
#include "cli/output.h"

static void report(const struct invocation *call, const stipple_train_options *options,
                   const stipple_training *training)
{
    const char *model = options->model ? options->model : STIPPLE_DEFAULT_MODEL;
    const char *descriptor = options->descriptor ? options->descriptor : STIPPLE_DEFAULT_KIND;
    if (call->json) {
        json_t *line =
            or_exit(json_pack("{so so}", "model", json_text(model), "descriptor", json_text(descriptor)));
        json_object_update_new(line, training_json(training));
        print_json(line);
        return;
    }
    char size[32];
    fputs("trained ", stdout);
    print_text(stdout, model);
    printf(" on %zu example%s of %zu label%s (", training->example_count, plural(training->example_count),
           training->class_count, plural(training->class_count));
    print_text(stdout, descriptor);
    printf(", %s)\n", format_bytes(training->bytes, size));
    training_print(training);
}

static enum exit_status run(const struct invocation *call)
{
    stipple_train_options options;
    if (!training_options_read(call, &options))
        return EXIT_USAGE;
    options.model = option_text(call, "model");
    stipple_catalogue *catalogue = open_catalogue(call, STIPPLE_WRITE);
    if (!catalogue)
        return EXIT_FAILED;
    const bool removes = option_given(call, "remove");
    stipple_training training;
    stipple_error error;
    const stipple_status status = removes ? stipple_model_remove(catalogue, options.model, &error)
                                          : stipple_train(catalogue, &options, &training, &error);
    close_catalogue(catalogue, true);
    if (status == STIPPLE_OK && !removes)
        report(call, &options, &training);
    return conclude(status, &error);
}

const struct command train_command = {
    .name = "train",
    .section = SECTION_RECOGNISE,
    .summary = "train a model on the catalogue's labels, and store it",
    .details = "Parameters that are not given are chosen by cross-validation. Keywords from\n"
               "inside files and from sidecars count only with --source keywords or all.",
    .example = "stipple train\n"
               "stipple train --model fruit --labels 'fruit/*' --kernel gaussian",
    .options =
        (const struct option_spec[]){
            {"model", 0, "NAME", "what to call it (default: " STIPPLE_DEFAULT_MODEL ")"},
            TRAINING_OPTIONS,
            {"remove", 0, NULL, "remove the model and its predictions instead"},
            {0},
        },
    .run = run,
};
