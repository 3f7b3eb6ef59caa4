/* `stipple find`: the catalogued photos that show what each image does, and where. */
#include "cli/camera/camera.h"
#include "cli/output.h"
#include "cli/report/report.h"
#include "cli/search/matches.h"

#include <inttypes.h>

static void show_answer(const struct invocation *call, const char *query, const struct match_list *matches)
{
    matches_show(call, query, matches);
    if (matches->count == 0 && prints_text(call))
        say("%s: no other photo%s was found to show it", query,
            option_given(call, "where") || option_given(call, "label") ? " that passes the filter" : "");
    if (call->report) {
        query_card_begin(call->report, query);
        query_card_end(call->report,
                       matches->count ? "Best first, with the score" : "No other photo was found to show it",
                       matches->items, matches->count);
    }
}

static stipple_status warn_of_unready(stipple_catalogue *catalogue, stipple_error *error)
{
    uint64_t count;
    const stipple_status status = stipple_find_count_unready(catalogue, &count, error);
    if (status == STIPPLE_OK && count > 0)
        say("%" PRIu64 " picture%s without keypoints could not be searched (run `stipple index`)", count,
            plural(count));
    return status;
}

static enum exit_status answer_all(const struct invocation *call, stipple_catalogue *catalogue,
                                   const stipple_find_options *options)
{
    stipple_error error;
    stipple_status status = STIPPLE_OK;
    size_t unanswered = 0;
    for (size_t i = 0; i < call->operand_count && status == STIPPLE_OK && output_flush(); i++) {
        /* Matches are gathered before any is shown, so that a slow reader never holds the catalogue's lock.
         */
        struct match_list matches = {0};
        bool is_query_at_fault;
        status = stipple_find_file(catalogue, call->operands[i], options, findings_gather, &matches,
                                   &is_query_at_fault, &error);
        if (status == STIPPLE_OK)
            show_answer(call, call->operands[i], &matches);
        matches_release(&matches);
        if (is_query_at_fault) {
            query_show_error(call, "query", call->operands[i], &error);
            status = STIPPLE_OK;
            unanswered++;
        }
    }
    if (status == STIPPLE_OK && unanswered < call->operand_count)
        status = warn_of_unready(catalogue, &error);
    return conclude(status, &error) != EXIT_DONE || unanswered > 0 ? EXIT_FAILED : EXIT_DONE;
}

static enum exit_status run(const struct invocation *call)
{
    int64_t k = 0;
    stipple_find_options options = {0};
    if (!matches_read_options(call, &k, &options.crop))
        return EXIT_USAGE;
    const stipple_filter filter = {.where = option_text(call, "where"), .label = option_text(call, "label")};
    options.k = (size_t)k;
    options.filter = &filter;
    stipple_catalogue *catalogue = open_catalogue(call, STIPPLE_READ);
    if (!catalogue)
        return EXIT_FAILED;
    const enum exit_status result = answer_all(call, catalogue, &options);
    close_catalogue(catalogue, true);
    return result;
}

const struct command find_command = {
    .name = "find",
    .section = SECTION_ASK,
    .operands = "IMAGE...",
    .summary = "find the catalogued photos that show the same thing, and where",
    .details = "Finds other photos of a building, a toy or a painting, and the original of a\n"
               "crop. Prints the score, path and labels of each, best first, and ends where the\n"
               "verified matches end. --json and --html also say where in each photo it is.\n"
               "The image's own path is left out, but not its copies.",
    .example = "stipple find tower.jpg\n"
               "stipple find street.jpg --crop 800x600+1200+300 --html found.html",
    .options =
        (const struct option_spec[]){
            {"count", 'k', "N", "the best N matches, verified or not"},
            CROP_OPTION,
            WHERE_OPTION("search only these photos"),
            {"label", 0, "NAME", "search only photos with this label"},
            PATHS_OPTIONS,
            HTML_OPTION,
            {0},
        },
    .run = run,
};
