/* Classifying vectors: distances to the examples, the SVM's vote, and then confidences. */
#include "classify/svm/predict.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "classify/unknown/novelty.h"

#include <math.h>

stipple_status distance_pass_create(struct distance_pass *pass, const struct model *model, size_t batch,
                                    stipple_error *error)
{
    const struct model_header *header = model->header;
    *pass = (struct distance_pass){
        .model = model,
        .cpu = kernels_get(),
        .inputs = array_new(batch, header->length),
        .batch_dots = array_new(header->example_count, batch * sizeof(int32_t)),
        .distances = array_new(header->example_count, sizeof(uint32_t)),
        .class_distances = array_new(header->class_count, sizeof(uint32_t)),
        .values = array_new(header->example_count, sizeof(double)),
    };
    if (!pass->inputs || !pass->batch_dots || !pass->distances || !pass->class_distances || !pass->values)
        return FAIL_NO_MEMORY(error);
    return STIPPLE_OK;
}

void distance_pass_release(struct distance_pass *pass)
{
    free(pass->inputs);
    free(pass->batch_dots);
    free(pass->distances);
    free(pass->class_distances);
    free(pass->values);
    *pass = (struct distance_pass){0};
}

void distance_pass_load(struct distance_pass *pass, const int8_t *vectors, size_t count)
{
    const struct model *model = pass->model;
    pass->vectors = vectors;
    model_inputs(model, vectors, count, pass->inputs);
    pass->cpu->vector->dots(pass->inputs, count, model->inputs, model->header->example_count,
                            model->header->length, pass->batch_dots);
}

void distance_pass_measure(struct distance_pass *pass, size_t query, bool with_values)
{
    const struct model *model = pass->model;
    const size_t length = model->header->length, count = model->header->example_count;
    const uint32_t norm = squared_norm(pass->cpu, pass->inputs + query * length, length);
    pass->vector = pass->vectors + query * length;
    pass->dots = pass->batch_dots + query * count;
    pass->cpu->svm->distances(pass->dots, model->norms, norm, count, pass->distances);
    if (with_values)
        kernel_values(&model->header->kernel, pass->cpu, pass->dots, pass->distances, count, pass->values);
    pass->withdrawn_distance = NO_DISTANCE;
    for (size_t i = 0; i < pass->withdrawn_count; i++) {
        const uint32_t example = pass->withdrawn[i];
        if (pass->distances[example] < pass->withdrawn_distance) {
            pass->nearest_withdrawn = example;
            pass->withdrawn_distance = pass->distances[example];
        }
        pass->distances[example] = NO_DISTANCE;
    }
    for (uint32_t c = 0; c < model->header->class_count; c++)
        pass->class_distances[c] =
            pass->cpu->svm->minimum(pass->distances + model->starts[c], model_class_size(model, c));
}

/*
 * LIBSVM decides all k (k - 1) / 2 pairs. But the class with the most wins is the one with the fewest losses,
 * and a class is out as soon as it has lost more often than the best so far. So all k - 1 pairs of the
 * likeliest class are decided, and each other class is compared with the likeliest ones first. That finds the
 * same winner, usually from k - 1 pairs.
 */

static double weigh(const struct voting *voting, uint32_t own, uint32_t rival)
{
    const struct model *model = voting->model;
    const double *values = voting->values + model->starts[own];
    const size_t at = model_weights_at(model, own, rival), count = model_class_size(model, own);
    if (model->header->weight_size == 1)
        return voting->cpu->svm->weigh_narrow((const uint8_t *)model->weights + at, values, count);
    return voting->cpu->svm->weigh_wide((const uint16_t *)model->weights + at, values, count);
}

/* Positive where `own` is ahead. */
static double pair_margin(const struct voting *voting, uint32_t own, uint32_t rival)
{
    const uint32_t first = own < rival ? own : rival, second = own < rival ? rival : own;
    const struct pair_rule *rule = model_rule(voting->model, first, second);
    const double decision =
        rule->step * (weigh(voting, first, second) - weigh(voting, second, first)) - rule->offset;
    return own == first ? decision : -decision;
}

/* A decision value of exactly zero goes to the later class. */
static bool is_loss(double own_margin, uint32_t own, uint32_t rival)
{
    return own < rival ? !(own_margin > 0) : own_margin < 0;
}

/* Fills in the margins of a class, and counts its losses. */
static size_t decide_all_pairs(const struct voting *voting, uint32_t own, double *margins)
{
    size_t losses = 0;
    for (size_t i = 0; i < voting->contender_count; i++) {
        const uint32_t rival = voting->contenders[i];
        margins[rival] = rival == own ? 0 : pair_margin(voting, own, rival);
        losses += rival != own && is_loss(margins[rival], own, rival);
    }
    return losses;
}

/* Whether a class loses fewer than `limit` pairs. Its pair with the leader is counted in `losses`. */
static bool has_fewer_losses(const struct voting *voting, uint32_t own, uint32_t leader, size_t losses,
                             size_t limit)
{

    for (size_t i = 0; i < voting->contender_count && losses < limit; i++) {
        const uint32_t rival = voting->contenders[i];
        if (rival != own && rival != leader)
            losses += is_loss(pair_margin(voting, own, rival), own, rival);
    }
    return losses < limit;
}

uint32_t vote(const struct voting *voting, double *margins)
{
    uint32_t leader = voting->contenders[0];
    size_t fewest = decide_all_pairs(voting, leader, margins);
    for (size_t i = 1; i < voting->contender_count && fewest > 0; i++) {
        const uint32_t own = voting->contenders[i];
        const bool lost_to_leader = !is_loss(margins[own], leader, own);
        if (has_fewer_losses(voting, own, leader, lost_to_leader, fewest + (own < leader))) {
            leader = own;
            fewest = decide_all_pairs(voting, leader, margins);
        }
    }
    return leader;
}

/*
 * The SVM's vote decides, unless there is no SVM, or the nearest example of all was added or withdrawn after
 * training: then the class of the nearest example that counts wins.
 */

enum {
    NEAREST_FIRST = 6 /* the nearest classes, which enter the vote first */
};

stipple_status predictor_create(struct predictor *predictor, const struct updated_model *updated,
                                size_t batch, stipple_error *error)
{
    const struct model *last = updated->delta ? updated->delta : updated->model;
    const uint32_t class_count = last->header->class_count;
    *predictor = (struct predictor){
        .pass_count = updated->delta ? 2 : 1,
        .unrelated = updated->unrelated,
        .class_count = class_count,
        .distances = array_new(class_count, sizeof(uint32_t)),
        .contenders = array_new(class_count, sizeof(uint32_t)),
        .margins = array_new(class_count, sizeof(double)),
    };
    if (!predictor->distances || !predictor->contenders || !predictor->margins)
        return FAIL_NO_MEMORY(error);
    TRY(distance_pass_create(&predictor->passes[0], updated->model, batch, error));
    predictor->passes[0].withdrawn = updated->withdrawn;
    predictor->passes[0].withdrawn_count = updated->withdrawn_count;
    return updated->delta ? distance_pass_create(&predictor->passes[1], last, batch, error) : STIPPLE_OK;
}

void predictor_release(struct predictor *predictor)
{
    distance_pass_release(&predictor->passes[0]);
    distance_pass_release(&predictor->passes[1]);
    free(predictor->distances);
    free(predictor->contenders);
    free(predictor->margins);
    *predictor = (struct predictor){0};
}

void predictor_load(struct predictor *predictor, const int8_t *vectors, size_t count)
{
    for (size_t s = 0; s < predictor->pass_count; s++)
        distance_pass_load(&predictor->passes[s], vectors, count);
}

/* Sets the distances, and gives the nearest class. */
static uint32_t find_nearest_class(struct predictor *predictor, size_t query)
{
    for (uint32_t c = 0; c < predictor->class_count; c++)
        predictor->distances[c] = NO_DISTANCE;
    uint32_t nearest = NO_CLASS, least = NO_DISTANCE;
    for (struct distance_pass *pass = predictor->passes; pass < predictor->passes + predictor->pass_count;
         pass++) {
        distance_pass_measure(pass, query, pass->model->header->weight_size != 0);
        for (uint32_t c = 0; c < pass->model->header->class_count; c++) {
            const uint32_t distance = pass->class_distances[c];
            predictor->distances[c] = distance < predictor->distances[c] ? distance : predictor->distances[c];
            /* On a tie the delta model wins, since it holds the newer label. */
            if (distance < least ||
                (distance == least && pass != predictor->passes && least != NO_DISTANCE)) {
                least = distance;
                nearest = c;
            }
        }
    }
    return nearest;
}

/* Lists the trained classes that still have examples, with the nearest few in front. */
static size_t list_contenders(const struct distance_pass *pass, uint32_t *contenders)
{
    const uint32_t *distances = pass->class_distances;
    size_t count = 0;
    for (uint32_t c = 0; c < pass->model->header->class_count; c++) {
        if (distances[c] == NO_DISTANCE)
            continue;
        size_t place = count++;
        if (place > NEAREST_FIRST) {
            contenders[place] = contenders[NEAREST_FIRST];
            place = NEAREST_FIRST;
        }
        for (; place > 0 && distances[contenders[place - 1]] > distances[c]; place--)
            contenders[place] = contenders[place - 1];
        contenders[place] = c;
    }
    return count;
}

/* On about the scale of the SVM's margins: 1 where the rival is three times as far, in squared distance. */
static double margin_by_distance(uint32_t own, uint32_t rival)
{
    return rival == NO_DISTANCE ? INFINITY : 2 * ((double)rival - own) / ((double)rival + own + 1);
}

uint32_t predictor_decide(struct predictor *predictor, size_t query)
{
    const uint32_t nearest = find_nearest_class(predictor, query);
    if (nearest == NO_CLASS)
        return NO_CLASS;
    const struct distance_pass *trained = &predictor->passes[0];
    const uint32_t trained_classes = trained->model->header->class_count;
    const bool is_added =
        nearest >= trained_classes || predictor->distances[nearest] < trained->class_distances[nearest];
    const bool by_vote = trained->model->header->weight_size && !is_added &&
                         trained->withdrawn_distance >= predictor->distances[nearest];
    uint32_t winner = nearest;
    if (by_vote) {
        const struct voting voting = {trained->model, trained->cpu, trained->values, predictor->contenders,
                                      list_contenders(trained, predictor->contenders)};
        winner = vote(&voting, predictor->margins);
    }
    for (uint32_t c = 0; c < predictor->class_count; c++) {
        const bool has_voted = by_vote && c < trained_classes && trained->class_distances[c] != NO_DISTANCE;
        const double margin = has_voted
                                  ? predictor->margins[c]
                                  : margin_by_distance(predictor->distances[winner], predictor->distances[c]);
        predictor->margins[c] = margin > 0 ? margin : 0;
    }
    return winner;
}

/*
 * The confidence in a class c is familiarity * exp(-sharpness * margin[c]) / (the sum of that over classes).
 * unknown/familiarity.c gives the first. It all rests on no function of the C library whose results vary,
 * so the answer is the same on every machine.
 */

#define NEGLIGIBLE_LOG_ODDS 20

struct batch_job {
    const int8_t *vectors;
    size_t length;
    size_t count;
    struct prediction *predictions;
    struct predictor *predictors;
};

static bool has_class(const struct distance_pass *pass, uint32_t class_index)
{
    return pass->model && class_index < pass->model->header->class_count &&
           pass->class_distances[class_index] != NO_DISTANCE;
}

/* The trained profile still includes a withdrawn example, so it cannot vouch for a query nearest to that. */
static bool is_nearest_to_withdrawn(const struct distance_pass *pass, uint32_t class_index)
{
    const uint32_t *starts = pass->model->starts + class_index;
    return pass->withdrawn_distance < pass->class_distances[class_index] &&
           pass->nearest_withdrawn >= starts[0] && pass->nearest_withdrawn < starts[1];
}

/* A class at the very same distance as the winner is another label of the same image, and right if it is. */
static bool is_rival(const struct predictor *predictor, uint32_t winner, uint32_t class_index)
{
    return predictor->distances[class_index] != predictor->distances[winner];
}

/* NAN if there is no rival. A trained class is not made less familiar by those that were added since. */
static double least_margin(const struct predictor *predictor, uint32_t winner)
{
    const uint32_t trained = predictor->passes[0].model->header->class_count;
    double least = INFINITY;
    for (uint32_t c = 0; c < (winner < trained ? trained : predictor->class_count); c++)
        if (predictor->margins[c] < least && is_rival(predictor, winner, c))
            least = predictor->margins[c];
    return isinf(least) ? NAN : least;
}

/* The higher of those that the model and the delta model give. */
static double familiarity_as(const struct predictor *predictor, uint32_t class_index)
{
    if (!predictor->passes[0].model->header->profile_rows)
        return 1;
    const double margin = least_margin(predictor, class_index);
    double highest = 0;
    for (const struct distance_pass *pass = predictor->passes;
         pass < predictor->passes + predictor->pass_count; pass++) {
        if (!has_class(pass, class_index) ||
            (is_nearest_to_withdrawn(pass, class_index) && has_class(&predictor->passes[1], class_index)))
            continue;
        const struct evidence evidence =
            evidence_gather(pass, class_index, predictor->distances, predictor->class_count);
        highest = fmax(highest, familiarity(pass, &evidence, margin, predictor->unrelated));
    }
    return highest;
}

static void rank_candidates(const struct predictor *predictor, uint32_t winner, struct prediction *prediction)
{
    const double sharpness = predictor->passes[0].model->header->calibration.sharpness;
    const double *margins = predictor->margins;

    struct candidate *candidates = prediction->candidates;
    candidates[prediction->candidate_count++].class_index = winner;
    double total = 1;
    for (uint32_t c = 0; c < predictor->class_count; c++) {
        if (c == winner || isinf(margins[c]))
            continue;
        if (sharpness * margins[c] < NEGLIGIBLE_LOG_ODDS && is_rival(predictor, winner, c))
            total += exponential(-sharpness * margins[c]);
        size_t place = prediction->candidate_count;
        for (; place > 1 && margins[candidates[place - 1].class_index] > margins[c]; place--)
            if (place < PREDICTION_CANDIDATES)
                candidates[place] = candidates[place - 1];
        if (place < PREDICTION_CANDIDATES)
            candidates[place].class_index = c;
        prediction->candidate_count = size_min(prediction->candidate_count + 1, PREDICTION_CANDIDATES);
    }
    for (size_t i = 0; i < prediction->candidate_count; i++)
        candidates[i].confidence =
            prediction->familiarity *
            exponential(-fmin(sharpness * margins[candidates[i].class_index], LARGEST_EXPONENT)) / total;
}

/* An image with several labels is listed once. */
static void offer_nearest(struct prediction *prediction, struct nearest_example offered)
{
    for (size_t i = 0; i < prediction->nearest_count; i++)
        if (prediction->nearest[i].image == offered.image)
            return;
    prediction->nearest_count = size_min(prediction->nearest_count + 1, PREDICTION_NEAREST);
    size_t place = prediction->nearest_count - 1;
    for (; place > 0 && prediction->nearest[place - 1].distance > offered.distance; place--)
        prediction->nearest[place] = prediction->nearest[place - 1];
    prediction->nearest[place] = offered;
}

/* Distances stay squared until the end. */
static void find_nearest(const struct predictor *predictor, struct prediction *prediction)
{
    uint32_t bound = NO_DISTANCE;
    for (const struct distance_pass *pass = predictor->passes;
         pass < predictor->passes + predictor->pass_count; pass++) {
        const struct model *model = pass->model;
        for (uint32_t c = 0; c < model->header->class_count; c++)
            for (uint32_t e = model->starts[c]; e < model->starts[c + 1] && pass->class_distances[c] < bound;
                 e++) {
                if (pass->distances[e] >= bound)
                    continue;
                offer_nearest(prediction, (struct nearest_example){model->images[e], c, pass->distances[e]});
                if (prediction->nearest_count == PREDICTION_NEAREST)
                    bound = (uint32_t)prediction->nearest[PREDICTION_NEAREST - 1].distance;
            }
    }
    const double unit = model_input_unit(predictor->passes[0].model->header);
    for (size_t i = 0; i < prediction->nearest_count; i++)
        prediction->nearest[i].distance = sqrt(prediction->nearest[i].distance) / unit;
}

static void predict_one(struct predictor *predictor, size_t query, struct prediction *prediction)
{
    *prediction = (struct prediction){0};
    const uint32_t winner = predictor_decide(predictor, query);
    if (winner == NO_CLASS)
        return;
    prediction->familiarity = familiarity_as(predictor, winner);
    rank_candidates(predictor, winner, prediction);
    find_nearest(predictor, prediction);
}

static stipple_status predict_batch(void *context, size_t batch, unsigned worker, stipple_error *error)
{
    (void)error;
    const struct batch_job *job = context;
    const size_t first = batch * QUERY_BATCH, count = size_min(QUERY_BATCH, job->count - first);
    predictor_load(&job->predictors[worker], job->vectors + first * job->length, count);
    for (size_t query = 0; query < count; query++)
        predict_one(&job->predictors[worker], query, &job->predictions[first + query]);
    return STIPPLE_OK;
}

stipple_status predict(const struct updated_model *updated, const int8_t *vectors, size_t count,
                       unsigned threads, struct prediction *predictions, stipple_error *error)
{
    const size_t batches = (count + QUERY_BATCH - 1) / QUERY_BATCH;
    const size_t workers = batches > 1 ? size_min(parallel_threads(threads), batches) : 1;
    struct batch_job job = {vectors, updated->model->header->length, count, predictions,
                            array_zeroed(workers, sizeof(struct predictor))};
    if (!job.predictors)
        return FAIL_NO_MEMORY(error);
    stipple_status status = STIPPLE_OK;
    for (size_t w = 0; w < workers && status == STIPPLE_OK; w++)
        status = predictor_create(&job.predictors[w], updated, size_min(count, QUERY_BATCH), error);
    if (status == STIPPLE_OK)
        status = parallel_for((unsigned)workers, batches, predict_batch, &job, error);
    for (size_t w = 0; w < workers; w++)
        predictor_release(&job.predictors[w]);
    free(job.predictors);
    return status;
}
