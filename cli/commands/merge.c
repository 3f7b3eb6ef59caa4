/* `stipple merge`: copying other catalogues into this one. */
#include "cli/operands.h"
#include "cli/output.h"
#include "cli/progress.h"

#include <stipple/import.h>

static void report(const struct invocation *call, const stipple_merge_counts *counts)
{
    progress_clear();
    if (counts->renamed)
        say("%llu photo%s had a path that another picture has here; see: stipple sql \"SELECT path FROM "
            "photos WHERE origin = 'conflict'\"",
            (unsigned long long)counts->renamed, plural(counts->renamed));
    if (call->json)
        print_json(json_pack("{sI sI sI sI sI}", "photos", (json_int_t)counts->photos, "images",
                             (json_int_t)counts->images, "labels", (json_int_t)counts->labels, "models",
                             (json_int_t)counts->models, "renamed", (json_int_t)counts->renamed));
    else
        printf("added %llu photo%s, %llu label%s and %llu model%s\n", (unsigned long long)counts->photos,
               plural(counts->photos), (unsigned long long)counts->labels, plural(counts->labels),
               (unsigned long long)counts->models, plural(counts->models));
}

static enum exit_status merge(const struct invocation *call, const struct path_list *sources)
{
    stipple_error error;
    for (size_t i = 0; i < sources->count; i++)
        if (conclude(stipple_merge_check(sources->paths[i], &error), &error) != EXIT_DONE)
            return EXIT_FAILED;
    stipple_catalogue *catalogue = open_catalogue(call, STIPPLE_CREATE);
    if (!catalogue)
        return EXIT_FAILED;
    interrupt_catch();
    stipple_merge_counts counts;
    const stipple_status status = stipple_merge(catalogue, sources->paths, sources->count, &counts, &error);
    close_catalogue(catalogue, status == STIPPLE_OK);
    if (status != STIPPLE_OK) {
        say("%s; %s", with_hint(&error).text,
            counts.has_rows
                ? "the photos and labels were merged, so merge again to finish their descriptors and models"
                : "nothing was merged");
        return EXIT_FAILED;
    }
    report(call, &counts);
    return EXIT_DONE;
}

static enum exit_status run(const struct invocation *call)
{
    if (call->operand_count == 0)
        return usage_error(call, "name the catalogues to merge");
    struct path_list sources;
    const enum exit_status result = path_list_gather(call, 0, &sources) ? merge(call, &sources) : EXIT_FAILED;
    path_list_release(&sources);
    return result;
}

const struct command merge_command = {
    .name = "merge",
    .section = SECTION_EXCHANGE,
    .operands = "DB...",
    .summary = "add other catalogues to this one",
    .details = "Images are matched by content, and keep their labels. The catalogue is made if\n"
               "there is none, and each DB is only read. Photos and labels come in whole or not\n"
               "at all, and a merge is safe to repeat.",
    .example = "stipple merge shards/*.db --db all.db",
    .run = run,
};
