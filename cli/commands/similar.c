/* `stipple similar`: the catalogued photos nearest to each image. */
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

static void print_answer(const struct invocation *call, const char *query, const struct match_list *matches)
{
    const bool is_nul_separated = option_given(call, "null");
    const bool is_bare = is_nul_separated || option_given(call, "paths");
    const bool has_heading = !is_bare && call->operand_count > 1;
    if (has_heading) {
        print_text(stdout, query);
        puts(":");
    }
    for (size_t i = 0; i < matches->count; i++) {
        if (has_heading)
            fputs("  ", stdout);
        if (is_bare)
            print_path(matches->items[i].photo.path, is_nul_separated ? '\0' : '\n');
        else
            match_print(&matches->items[i]);
    }
    if (matches->count == 0)
        say("%s: no other photo to compare it with%s", query,
            option_given(call, "where") || option_given(call, "label") ? " passes the filter" : "");
}

static void show_answer(const struct invocation *call, const char *query, const struct match_list *matches)
{
    if (prints_text(call))
        print_answer(call, query, matches);
    if (call->json)
        print_json(json_pack("{so so}", "query", json_text(query), "matches", matches_json(matches)));
    if (call->report) {
        query_card_begin(call->report, query);
        query_card_end(call->report, "Nearest first, with the distance", matches->items, matches->count);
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
    if (call->operand_count == 0)
        return usage_error(call, "name at least one image");
    if (!option_integer(call, "count", 1, INT32_MAX, &k))
        return EXIT_USAGE;
    if (!prints_text(call) && (option_given(call, "paths") || option_given(call, "null")))
        return usage_error(call, "choose one of --json, --paths and -0");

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
    enum exit_status result = conclude(
        stipple_describer_create(answering.catalogue, answering.search.kind, &describer, &error), &error);
    if (result == EXIT_DONE)
        result = queries_answer(call, describer, "query", answer, &answering);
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
            WHERE_OPTION("search only these photos"),
            {"label", 0, "NAME", "search only photos with this label"},
            {"descriptor", 0, "NAME", "the kind of descriptor (default: " STIPPLE_DEFAULT_KIND ")"},
            {"paths", 0, NULL, "print only the paths, one a line"},
            {"null", '0', NULL, "print only the paths, each ended by a NUL byte"},
            HTML_OPTION,
            {0},
        },
    .run = run,
};
