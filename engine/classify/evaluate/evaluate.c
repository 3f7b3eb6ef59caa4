#include "classify/evaluate/evaluation.h"

#include "base/memory.h"
#include "classify/evaluate/measures/retrieval.h"
#include "classify/evaluate/measures/scores.h"
#include "classify/evaluate/measures/split.h"
#include "classify/evaluate/measures/suspects.h"
#include "classify/models.h"
#include "classify/svm/parameters.h"
#include "db/label_rules.h"
#include "search/search.h"

/* Retrieval takes a sample of its queries once they would need more distances than this. */
#define MOST_DISTANCES 100000000
#define FEWEST_QUERIES 1000

static stipple_status check_options(const stipple_evaluate_options *options, stipple_error *error)
{
    if ((options->train_share != 0) + (options->folds != 0) + (options->test != NULL) > 1)
        return FAIL(error, STIPPLE_INVALID, "give one of a training share, folds and a test, not several");
    if (!(options->train_share >= 0 && options->train_share < 1))
        return FAIL(error, STIPPLE_INVALID, "the training share must lie between 0 and 1");
    if (options->folds == 1 || options->folds > STIPPLE_MOST_FOLDS)
        return FAIL(error, STIPPLE_INVALID, "there must be 2 to %d folds", STIPPLE_MOST_FOLDS);
    return parameters_check(&options->training.parameters, error);
}

static stipple_status classify_folds(struct evaluating *run, stipple_error *error)
{
    const stipple_evaluate_options *options = &run->options;
    stipple_evaluation *evaluation = run->evaluation;
    const uint32_t rounds = options->folds ? options->folds : 1;
    evaluation->rounds = array_new(rounds, sizeof *evaluation->rounds);
    if (!evaluation->rounds)
        return FAIL_NO_MEMORY(error);
    if (options->test)
        split_leave_out_copies(evaluation);
    else
        TRY(split_by_class(evaluation, options->folds,
                           options->train_share > 0 ? options->train_share : STIPPLE_USUAL_TRAIN_SHARE,
                           options->training.seed, error));
    for (uint32_t round = 1; round <= rounds; round++)
        TRY(evaluation_run_round(run, round, error));

    /* The sides change places, so that a wrong label is found on either. No figure comes from this. */
    if (!options->test && !options->folds && evaluation->round_count)
        TRY(evaluation_run_round(run, 0, error));
    return scores_count(evaluation, rounds, error);
}

static stipple_status search_neighbours(const struct evaluating *run, stipple_error *error)
{
    const struct retrieval_request request = {
        .space = kind_space(&run->kind),
        .vectors = run->vectors,
        .only_tested = run->options.test != NULL,
        .most_queries = size_max(MOST_DISTANCES / run->evaluation->image_count, FEWEST_QUERIES),
        .seed = run->options.training.seed,
    };
    TRY(suspects_review(run->evaluation, &request.space, run->vectors, run->catalogue->work.threads, error));
    return retrieval_measure(run->evaluation, &request, &run->catalogue->work, error);
}

stipple_status stipple_evaluate(stipple_catalogue *catalogue, const stipple_evaluate_options *options,
                                stipple_evaluation *evaluation, stipple_error *error)
{
    *evaluation = (stipple_evaluation){0};
    struct evaluating run = {.catalogue = catalogue, .evaluation = evaluation};
    if (options)
        run.options = *options;
    run.options.training = train_options_complete(&run.options.training);
    TRY(check_options(&run.options, error));
    TRY(store_check_sources(&catalogue->store, run.options.training.source, error));
    if (kind_resolve(catalogue, run.options.training.descriptor, &run.kind, NULL) == STIPPLE_NOT_FOUND)
        TRY(kinds_complete(catalogue, run.options.training.descriptor, error));

    stipple_status status = evaluation_gather(&run, error);
    if (status == STIPPLE_OK)
        status = classify_folds(&run, error);
    if (status == STIPPLE_OK)
        status = search_neighbours(&run, error);
    free(run.vectors);
    return status;
}

void stipple_evaluation_release(stipple_evaluation *evaluation)
{
    for (size_t i = 0; i < evaluation->image_count; i++)
        free(evaluation->images[i].path);
    text_list_release(&(struct text_list){.items = evaluation->labels, .count = evaluation->class_count});
    free(evaluation->images);
    free(evaluation->classes);
    free(evaluation->confusions);
    free(evaluation->rounds);
    free(evaluation->memberships);
    *evaluation = (stipple_evaluation){0};
}
