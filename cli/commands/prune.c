/* `stipple prune`: dropping photos whose files are gone. */
#include "cli/command.h"
#include "cli/operands.h"
#include "cli/output.h"

#include <stipple/labels.h>
#include <stipple/upkeep.h>

static stipple_status show_photo(void *context, const stipple_photo *photo, stipple_error *error)
{
    (void)error;
    json_t *paths = context;
    if (paths) {
        json_array_append_new(paths, json_text(photo->path));
    } else {
        printf("%-8s ", stipple_state_name(photo->state));
        print_text(stdout, photo->path);
        putchar('\n');
    }
    return STIPPLE_OK;
}

static stipple_status show_unplaced(void *context, int64_t image_id, const char *path, const char *label,
                                    stipple_error *error)
{
    (void)context, (void)image_id, (void)error;
    fputs("unplaced ", stdout);
    print_text(stdout, path ? path : "?");
    fputs(": ", stdout);
    print_text(stdout, label);
    putchar('\n');
    return STIPPLE_OK;
}

/* Such as "2 photos and 1 unplaced label". */
static void print_losses(FILE *stream, const stipple_prune_counts *counts)
{
    fprintf(stream, "%llu photo%s", (unsigned long long)counts->photos, plural(counts->photos));
    if (counts->unplaced > 0)
        fprintf(stream, " and %llu unplaced label%s", (unsigned long long)counts->unplaced,
                plural(counts->unplaced));
}

static bool user_agrees(const stipple_prune_counts *counts)
{
    output_flush();
    fputs("Remove ", stderr);
    print_losses(stderr, counts);
    fprintf(stderr, ", with %llu stored image%s, from the catalogue", (unsigned long long)counts->images,
            plural(counts->images));
    return input_confirms();
}

static enum exit_status prune(const struct invocation *call, stipple_catalogue *catalogue,
                              const stipple_prune_options *options)
{
    json_t *paths = call->json ? json_array() : NULL;
    stipple_prune_counts counts = {0};
    stipple_error error;
    stipple_status status = stipple_prune_preview(catalogue, options, show_photo, paths, &counts, &error);
    if (status == STIPPLE_OK && counts.unplaced > 0 && !paths)
        status = stipple_labels_unplaced_each(catalogue, show_unplaced, NULL, &error);
    if (counts.spared > 0)
        say("sparing %llu labelled photo%s; --labelled takes those too", (unsigned long long)counts.spared,
            plural(counts.spared));
    const bool removes = status == STIPPLE_OK && counts.photos + counts.images > 0 &&
                         !option_given(call, "dry-run") &&
                         (option_given(call, "yes") || user_agrees(&counts));
    /* Forgetting a root that holds no photo loses nothing else, so it needs no confirmation. */
    const bool forgets_root = status == STIPPLE_OK && options->forget && !options->filter.where &&
                              counts.photos + counts.spared == 0 && !option_given(call, "dry-run");
    if (removes || forgets_root)
        status = stipple_prune(catalogue, options, &counts, &error);

    if (status != STIPPLE_OK) {
        json_decref(paths);
    } else if (paths) {
        print_json(json_pack("{sb sI sI sI sI so}", "removed", removes, "photos", (json_int_t)counts.photos,
                             "images", (json_int_t)counts.images, "spared", (json_int_t)counts.spared,
                             "unplaced", (json_int_t)counts.unplaced, "paths", paths));
    } else if (removes) {
        print_losses(stdout, &counts);
        puts(" removed");
    } else {
        puts(forgets_root ? "no photo was there, and rescans will pass it over" : "nothing removed");
    }
    return conclude(status, &error);
}

static enum exit_status run(const struct invocation *call)
{
    const stipple_prune_options options = {
        .filter = {.where = option_text(call, "where"),
                   .paths = call->operand_count ? call->operands : NULL,
                   .path_count = call->operand_count},
        .offline = option_given(call, "offline"),
        .labelled = option_given(call, "labelled"),
        .forget = option_given(call, "forget"),
    };
    if (options.forget && !options.filter.where && call->operand_count == 0)
        return usage_error(call, "--forget needs paths or --where");
    stipple_catalogue *catalogue = open_catalogue(call, STIPPLE_WRITE);
    const enum exit_status result = catalogue ? prune(call, catalogue, &options) : EXIT_FAILED;
    close_catalogue(catalogue, true);
    return result;
}

const struct command prune_command = {
    .name = "prune",
    .section = SECTION_UPKEEP,
    .operands = "[PATH...]",
    .summary = "drop missing photos from the catalogue",
    .details = "It shows what would go, and asks. It spares offline photos, a camera's frames\n"
               "and whatever a person labelled. No file is ever deleted.",
    .example = "stipple index && stipple prune\n"
               "stipple prune --forget ~/Downloads",
    .options =
        (const struct option_spec[]){
            {"yes", 'y', NULL, "do not ask"},
            {"dry-run", 'n', NULL, "only show what would go"},
            {"offline", 0, NULL, "take offline photos too"},
            {"labelled", 0, NULL, "take photos that a person labelled, and unplaced labels, too"},
            {"forget", 0, NULL, "take the chosen photos even if present, and stop rescanning the paths"},
            WHERE_OPTION("only these photos"),
            {0},
        },
    .run = run,
};
