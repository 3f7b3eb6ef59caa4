/* `stipple eval`: measuring recognition and retrieval on the catalogue's labels. */
#include "cli/classify/training.h"
#include "cli/evaluation/evaluation.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/report/report.h"

static bool read_options(const struct invocation *call, stipple_evaluate_options *options)
{
    *options = (stipple_evaluate_options){.test = option_text(call, "test")};
    int64_t folds = 0;
    if (!training_options_read(call, &options->training) ||
        !option_real(call, "train-share", 0.001, 0.999, &options->train_share) ||
        !option_integer(call, "folds", 2, STIPPLE_MOST_FOLDS, &folds))
        return false;
    options->folds = (unsigned)folds;
    if (option_given(call, "train-share") + option_given(call, "folds") + option_given(call, "test") <= 1)
        return true;
    usage_error(call, "give only one of --train-share, --folds and --test");
    return false;
}

/* For writing only if the descriptor has yet to be learnt. */
static stipple_catalogue *open_for(const struct invocation *call, const char *descriptor)
{
    stipple_catalogue *catalogue = open_catalogue(call, STIPPLE_READ);
    if (!catalogue)
        return NULL;
    stipple_describer *describer = NULL;
    const bool is_lacking =
        stipple_describer_create(catalogue, descriptor, &describer, NULL) == STIPPLE_NOT_FOUND;
    stipple_describer_destroy(describer);
    if (!is_lacking)
        return catalogue;
    close_catalogue(catalogue, true);
    return open_catalogue(call, STIPPLE_WRITE);
}

static void show(const struct invocation *call, const stipple_evaluate_options *options,
                 const stipple_evaluation *evaluation)
{
    struct summary summary;
    summary_make(&summary, options, evaluation);
    if (prints_text(call))
        summary_print(&summary, option_given(call, "all"));
    if (call->json)
        print_json(summary_json(&summary, option_given(call, "all")));
    if (call->report)
        summary_report(call->report, &summary);
    summary_release(&summary);
}

static enum exit_status run(const struct invocation *call)
{
    stipple_evaluate_options options;
    if (!read_options(call, &options))
        return EXIT_USAGE;
    stipple_catalogue *catalogue = open_for(call, options.training.descriptor);
    if (!catalogue)
        return EXIT_FAILED;
    stipple_evaluation evaluation;
    stipple_error error;
    const stipple_status status = stipple_evaluate(catalogue, &options, &evaluation, &error);
    close_catalogue(catalogue, true);
    progress_clear();
    if (status == STIPPLE_OK)
        show(call, &options, &evaluation);
    stipple_evaluation_release(&evaluation);
    return conclude(status, &error);
}

const struct command eval_command = {
    .name = "eval",
    .section = SECTION_RECOGNISE,
    .summary = "measure recognition and retrieval on the catalogue's own labels",
    .details = "Trains as `train` would on part of each label's images, and classifies the rest.\n"
               "Copies of a picture, and frames of one capture, stay on one side. No model is\n"
               "stored. --seed also chooses the split.",
    .example = "stipple eval\n"
               "stipple eval --folds 5 --html report.html\n"
               "stipple eval --test \"taken_at >= '2025'\"",
    .options =
        (const struct option_spec[]){
            {"train-share", 0, "X", "train on this share of each label, and test the rest (default: 0.4)"},
            {"folds", 0, "K", "test each of K folds in turn instead"},
            {"test", 0, "SQL", "test these photos instead (a condition on the view `photos`)"},
            {"all", 0, NULL, "shorten no list; with --json, add every image's answer"},
            HTML_OPTION,
            TRAINING_OPTIONS,
            {0},
        },
    .run = run,
};
