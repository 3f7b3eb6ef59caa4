/* The routes for labelling, undoing, training and its suggestions, and marking images as not copies. */
#include "cli/classify/training.h"
#include "cli/output.h"
#include "cli/web/api.h"

#include <stipple/dupes.h>
#include <stipple/suggestions.h>

#include <stdlib.h>
#include <string.h>

static int64_t keep_for_undo(const struct api_call *call, stipple_label_snapshot *snapshot)
{
    struct site *site = call->site;
    pthread_mutex_lock(&site->lock);
    const int64_t edit = ++site->edit_count;
    stipple_label_snapshot_destroy(site->undoable[edit % UNDO_DEPTH].snapshot);
    site->undoable[edit % UNDO_DEPTH] = (struct undoable){snapshot, call->session->generation};
    pthread_mutex_unlock(&site->lock);
    return edit;
}

/* Puts `given` in an edit's place, and gives what was there; or `given` itself, if the edit has no place. */
static struct undoable swap_undoable(struct site *site, int64_t edit, struct undoable given)
{
    struct undoable taken = given;
    pthread_mutex_lock(&site->lock);
    if (edit > 0 && edit <= site->edit_count && edit > site->edit_count - UNDO_DEPTH) {
        taken = site->undoable[edit % UNDO_DEPTH];
        site->undoable[edit % UNDO_DEPTH] = given;
    }
    pthread_mutex_unlock(&site->lock);
    return taken;
}

static stipple_status edit_label(struct api_call *call, const char *action, const char *label,
                                 const stipple_filter *filter, stipple_error *error)
{
    const bool adds = strcmp(action, "add") == 0, rejects = strcmp(action, "reject") == 0;
    if (!adds && !rejects && strcmp(action, "remove") != 0)
        return FAIL(error, STIPPLE_INVALID, "'action' must be add, remove or reject");
    stipple_status status = stipple_catalogue_begin(call->catalogue, error);
    if (status != STIPPLE_OK)
        return status;

    stipple_label_snapshot *before;
    uint64_t changed = 0;
    status = stipple_label_snapshot_take(call->catalogue, label, filter, &before, error);
    /* Only a label that an image has can be removed, and it is the removal that is remembered. */
    if (status == STIPPLE_OK && (adds || rejects))
        status = stipple_label_add(call->catalogue, label, filter, &changed, error);
    if (status == STIPPLE_OK && !adds)
        status = stipple_label_remove(call->catalogue, label, filter, &changed, error);
    status = stipple_catalogue_end(call->catalogue, status, error);

    if (status == STIPPLE_OK)
        json_object_update_new(call->result, json_pack("{sI sI}", "changed", (json_int_t)changed, "edit",
                                                       (json_int_t)keep_for_undo(call, before)));
    else
        stipple_label_snapshot_destroy(before);
    return status;
}

stipple_status api_labels(struct api_call *call, stipple_error *error)
{
    const char *action, *label;
    json_t *images;
    if (json_unpack(call->body, "{ss ss so}", "action", &action, "label", &label, "images", &images) != 0)
        return FAIL(error, STIPPLE_INVALID, "send an 'action', a 'label' and 'images'");
    stipple_filter filter = {0};
    stipple_status status = api_image_ids(images, &filter, error);
    if (status == STIPPLE_OK)
        status = edit_label(call, action, label, &filter, error);
    free((void *)filter.image_ids);
    return status;
}

stipple_status api_undo(struct api_call *call, stipple_error *error)
{
    const int64_t edit = json_integer_value(json_object_get(call->body, "edit"));
    struct undoable kept = swap_undoable(call->site, edit, (struct undoable){0});
    if (!kept.snapshot)
        return FAIL(error, STIPPLE_INVALID, "that edit can no longer be undone");
    const stipple_status status =
        memcmp(&kept.generation, &call->session->generation, sizeof kept.generation) == 0
            ? stipple_label_snapshot_restore(call->catalogue, kept.snapshot, error)
            : FAIL(error, STIPPLE_INVALID,
                   "that edit can no longer be undone, as the catalogue has been restored or rebuilt");
    if (status != STIPPLE_OK)
        kept = swap_undoable(call->site, edit, kept);
    stipple_label_snapshot_destroy(kept.snapshot);
    return status;
}

stipple_status api_train(struct api_call *call, stipple_error *error)
{
    stipple_training training;
    stipple_status status = stipple_model_retrain(call->catalogue, NULL, &training, error);
    stipple_prediction_counts counts = {0};
    if (status == STIPPLE_OK)
        status = stipple_predictions_make(call->catalogue, NULL, &(stipple_filter){.unlabelled = true},
                                          &counts, error);
    if (status == STIPPLE_OK) {
        json_object_update_new(call->result, training_json(&training));
        json_object_update_new(call->result, json_pack("{sI sI}", "named", (json_int_t)counts.named,
                                                       "unknown", (json_int_t)counts.unknown));
    }
    return status;
}

struct suggestions {
    json_t *list;
    int64_t limit;
    int64_t total;
};

static stipple_status add_suggestion(void *context, int64_t image_id, const char *label, double confidence,
                                     stipple_error *error)
{
    (void)error;
    struct suggestions *suggestions = context;
    if (suggestions->total++ < suggestions->limit)
        json_array_append_new(suggestions->list,
                              json_pack("{sI so sf}", "image_id", (json_int_t)image_id, "label",
                                        json_text(label), "confidence", confidence));
    return STIPPLE_OK;
}

stipple_status api_suggestions(struct api_call *call, stipple_error *error)
{
    struct suggestions suggestions = {api_add_list(call, "suggestions"), 60, 0};
    stipple_status status = api_number(call, "limit", INT32_MAX, &suggestions.limit, error);
    if (status == STIPPLE_OK)
        status = stipple_suggestions_each(call->catalogue, NULL, add_suggestion, &suggestions, error);
    json_object_set_new(call->result, "total", json_integer(suggestions.total));
    return status;
}

stipple_status api_not_copies(struct api_call *call, stipple_error *error)
{
    stipple_filter chosen = {0};
    stipple_status status = api_image_ids(json_object_get(call->body, "images"), &chosen, error);
    if (status == STIPPLE_OK)
        status = stipple_dupes_separate(call->catalogue, chosen.image_ids, chosen.image_count, error);
    free((void *)chosen.image_ids);
    return status;
}
