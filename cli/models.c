#include "cli/models.h"

#include "cli/output.h"
#include "cli/training.h"

const char *model_descriptor(const stipple_model *model)
{
    return model->options.descriptor ? model->options.descriptor : STIPPLE_DEFAULT_KIND;
}

json_t *model_json(const stipple_model *model)
{
    json_t *row = json_pack("{so so so sb sb sI sI}", "model", json_text(model->options.model), "descriptor",
                            json_text(model_descriptor(model)), "trained_at", json_text(model->trained_at),
                            "stale", model->is_stale, "unusable", model->is_unusable, "added",
                            (json_int_t)model->added_count, "withdrawn", (json_int_t)model->withdrawn_count);
    json_object_update_new(row, training_json(&model->training));
    return row;
}
