/* `stipple similar`: the catalogued photos nearest to each image. */
#include "cli/camera/camera.h"
#include "cli/output.h"
#include "cli/queries.h"
#include "cli/report/report.h"
#include "cli/search/matches.h"

#include <stipple/search.h>

#include <stdlib.h>

enum {
    DEFAULT_MATCHES = 10
};

struct answering {
    const struct invocation *call;
    stipple_catalogue *catalogue;
    stipple_search search;
};

static void show_answer(const struct invocation *call, const char *query, const struct match_list *matches)
{
    matches_show(call, query, matches);
    if (matches->count == 0 && prints_text(call))
        say("%s: no other photo to compare it with%s", query,
            option_given(call, "where") || option_given(call, "label") ? " passes the filter" : "");
    if (call->report) {
        query_card_begin(call->report, query);
        query_card_end(call->report,
                       matches->count ? "Nearest first, with the distance" : "Nothing to compare it with",
                       matches->items, matches->count);
    }
}

static stipple_status answer(void *context, const char *const *paths, const void *vectors, size_t count,
                             stipple_error *error)
{
    struct answering *answering = context;
    answering->search.vectors = vectors;
    answering->search.own_paths = paths;
    answering->search.count = count;

    /* Matches are gathered before any is shown, so that a slow reader never holds the catalogue's lock. */
    struct match_list *lists = or_exit(calloc(count, sizeof *lists));
    const stipple_status status =
        stipple_search_photos(answering->catalogue, &answering->search, matches_gather, lists, error);
    for (size_t i = 0; i < count; i++) {
        if (status == STIPPLE_OK)
            show_answer(answering->call, paths[i], &lists[i]);
        matches_release(&lists[i]);
    }
    free(lists);
    return status;
}

static enum exit_status run(const struct invocation *call)
{
    int64_t k = DEFAULT_MATCHES;
    stipple_scene_options cropping = {.ignore_backgrounds = true};
    if (!matches_read_options(call, &k, &cropping.crop))
        return EXIT_USAGE;

    const stipple_filter filter = {.where = option_text(call, "where"), .label = option_text(call, "label")};
    struct answering answering = {
        .call = call,
        .catalogue = open_catalogue(call, STIPPLE_READ),
        .search = {.kind = option_text(call, "descriptor"), .k = (size_t)k, .filter = &filter},
    };
    if (!answering.catalogue)
        return EXIT_FAILED;

    stipple_describer *describer;
    stipple_error error;
    stipple_scene *scene = NULL;
    stipple_status status =
        stipple_describer_create(answering.catalogue, answering.search.kind, &describer, &error);
    if (status == STIPPLE_OK && option_given(call, "crop"))
        status = stipple_scene_open(answering.catalogue, &cropping, &scene, &error);
    const enum exit_status result = status == STIPPLE_OK
                                        ? queries_answer(call, describer, scene, "query", answer, &answering)
                                        : conclude(status, &error);
    stipple_scene_close(scene);
    stipple_describer_destroy(describer);
    close_catalogue(answering.catalogue, true);
    return result;
}

const struct command similar_command = {
    .name = "similar",
    .section = SECTION_ASK,
    .operands = "IMAGE...",
    .summary = "find the catalogued photos that look most like an image",
    .details = "Prints the distance, path and labels of each match, nearest first. The search is\n"
               "exact, and filters apply before it. The image's own path is left out, but not\n"
               "its copies. With imported vectors, IMAGE is a catalogued path or name.",
    .example = "stipple similar photo.jpg -k 5\n"
               "stipple similar mug.jpg --where \"taken_at >= '2024'\" -0 | xargs -0 ls -l",
    .options =
        (const struct option_spec[]){
            {"count", 'k', "N", "matches for each image (default: 10)"},
            CROP_OPTION,
            WHERE_OPTION("search only these photos"),
            {"label", 0, "NAME", "search only photos with this label"},
            {"descriptor", 0, "NAME", "the kind of descriptor (default: " STIPPLE_DEFAULT_KIND ")"},
            PATHS_OPTIONS,
            HTML_OPTION,
            {0},
        },
    .run = run,
};
