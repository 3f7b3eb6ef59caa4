/* `stipple status`: what the catalogue holds. */
#include "cli/classify/training.h"
#include "cli/command.h"
#include "cli/output.h"

#include <stipple/upkeep.h>

/* One list of the report. */
struct tally {
    stipple_topic topic;
    const char *key; /* in JSON, of the list and then of a row's parts */
    const char *name_key;
    const char *detail_key;
    const char *heading;
    json_t *rows; /* NULL when printing for a person */
    bool has_rows;
};

static stipple_status add_row(void *context, const char *name, const char *detail, uint64_t count,
                              stipple_error *error)
{
    (void)error;
    struct tally *tally = context;
    if (tally->rows) {
        json_t *row = json_pack("{so sI}", tally->name_key, json_text(name), "count", (json_int_t)count);
        if (tally->detail_key)
            json_object_set_new(row, tally->detail_key, json_text(detail));
        json_array_append_new(tally->rows, row);
        return STIPPLE_OK;
    }
    if (!tally->has_rows)
        printf("\n%s\n", tally->heading);
    tally->has_rows = true;
    printf("%9llu  ", (unsigned long long)count);
    print_text(stdout, name);
    fputs(detail[0] ? ": " : "", stdout);
    print_text(stdout, detail);
    putchar('\n');
    return STIPPLE_OK;
}

static stipple_status print_problem(void *context, const char *path, const char *reason, uint64_t count,
                                    stipple_error *error)
{
    (void)count;
    (void)error;
    const struct invocation *call = context;
    if (call->json) {
        print_json(json_pack("{so so}", "path", json_text(path), "reason", json_text(reason)));
    } else {
        print_text(stdout, path);
        fputs(": ", stdout);
        print_text(stdout, reason);
        putchar('\n');
    }
    return STIPPLE_OK;
}

static stipple_status add_model(void *context, const stipple_model *model, stipple_error *error)
{
    struct tally *tally = context;
    if (tally->rows) {
        json_array_append_new(tally->rows, model_json(model));
        return STIPPLE_OK;
    }
    char detail[512];
    if (model->is_unusable)
        snprintf(detail, sizeof detail, "unusable; train it again");
    else if (model->is_stale)
        snprintf(detail, sizeof detail, "stale, with %zu label%s added and %zu removed since; train it again",
                 model->added_count, plural(model->added_count), model->withdrawn_count);
    else
        snprintf(detail, sizeof detail, "%zu label%s on %s, trained %s", model->training.class_count,
                 plural(model->training.class_count), model_descriptor(model), model->trained_at);
    return add_row(tally, model->options.model, detail, model->training.example_count, error);
}

static void print_summary(const char *path, const stipple_summary *summary)
{
    char size[32];
    print_text(stdout, path);
    printf(" (%s), on the %s kernels\n\n", format_bytes(summary->bytes, size), stipple_cpu_level());
    printf("%9llu  photo%s, of %llu different image%s\n", (unsigned long long)summary->photos,
           plural(summary->photos), (unsigned long long)summary->images, plural(summary->images));
    printf("%9llu  labelled, with %llu label%s\n", (unsigned long long)summary->labelled,
           (unsigned long long)summary->labels, plural(summary->labels));
    if (summary->offline > 0)
        printf("%9llu  offline, and still searched\n", (unsigned long long)summary->offline);
    if (summary->missing > 0)
        printf("%9llu  missing (`stipple prune` removes them)\n", (unsigned long long)summary->missing);
    if (summary->unplaced > 0)
        printf("%9llu  label%s whose picture is gone (`stipple label unplaced` lists them)\n",
               (unsigned long long)summary->unplaced, plural(summary->unplaced));
    if (summary->without_keypoints > 0)
        printf("%9llu  without keypoints (`stipple index` finds them)\n",
               (unsigned long long)summary->without_keypoints);
    if (summary->provisional_keypoints > 0)
        printf("%9llu  with keypoints from a thumbnail, until the original is scanned\n",
               (unsigned long long)summary->provisional_keypoints);
}

static json_t *summary_json(const char *path, const stipple_summary *summary)
{
    return json_pack("{so sI ss sI sI sI sI sI sI sI sI sI sI}", "catalogue", json_text(path), "bytes",
                     (json_int_t)summary->bytes, "cpu", stipple_cpu_level(), "photos",
                     (json_int_t)summary->photos, "images", (json_int_t)summary->images, "offline",
                     (json_int_t)summary->offline, "missing", (json_int_t)summary->missing, "labels",
                     (json_int_t)summary->labels, "labelled", (json_int_t)summary->labelled, "problems",
                     (json_int_t)summary->problems, "unplaced", (json_int_t)summary->unplaced,
                     "without_keypoints", (json_int_t)summary->without_keypoints, "provisional_keypoints",
                     (json_int_t)summary->provisional_keypoints);
}

static stipple_status report(const struct invocation *call, stipple_catalogue *catalogue,
                             stipple_error *error)
{
    struct tally tallies[] = {
        {STIPPLE_ROOTS, "roots", "path", NULL, "Folders", NULL, false},
        {STIPPLE_KINDS, "descriptors", "kind", "shape", "Descriptors", NULL, false},
        {STIPPLE_PROBLEM_CAUSES, "problem_causes", "format", "reason",
         "Could not be read (--problems lists them)", NULL, false},
    };
    stipple_summary summary;
    stipple_status status = stipple_summarise(catalogue, &summary, error);
    if (status != STIPPLE_OK)
        return status;
    json_t *line = call->json ? summary_json(stipple_catalogue_path(catalogue), &summary) : NULL;
    if (!line)
        print_summary(stipple_catalogue_path(catalogue), &summary);

    for (size_t i = 0; status == STIPPLE_OK && i < sizeof tallies / sizeof tallies[0]; i++) {
        if (line)
            json_object_set_new(line, tallies[i].key, tallies[i].rows = json_array());
        status = stipple_tally(catalogue, tallies[i].topic, add_row, &tallies[i], error);
    }
    struct tally models = {.heading = "Models, by their examples"};
    if (line)
        json_object_set_new(line, "models", models.rows = json_array());
    if (status == STIPPLE_OK)
        status = stipple_models_each(catalogue, add_model, &models, error);
    if (line && status == STIPPLE_OK)
        print_json(line);
    else
        json_decref(line);
    return status;
}

static enum exit_status run(const struct invocation *call)
{
    stipple_catalogue *catalogue = open_catalogue(call, STIPPLE_READ);
    if (!catalogue)
        return EXIT_FAILED;
    stipple_error error;
    const stipple_status status =
        option_given(call, "problems")
            ? stipple_tally(catalogue, STIPPLE_PROBLEMS, print_problem, (void *)call, &error)
            : report(call, catalogue, &error);
    close_catalogue(catalogue, true);
    return conclude(status, &error);
}

const struct command status_command = {
    .name = "status",
    .section = SECTION_UPKEEP,
    .summary = "show what the catalogue holds",
    .example = "stipple status --problems",
    .options =
        (const struct option_spec[]){
            {"problems", 0, NULL, "list the files that could not be read, and why"},
            {0},
        },
    .run = run,
};
