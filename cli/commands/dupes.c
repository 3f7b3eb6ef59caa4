/* `stipple dupes`: its options, and choosing among the parts in cli/dupes/. */
#include "cli/dupes/dupes.h"
#include "cli/operands.h"
#include "cli/output.h"
#include "cli/report/report.h"

#include <stipple/dupes.h>

#include <stdlib.h>

static stipple_status find(const struct invocation *call, stipple_catalogue *catalogue,
                           const struct path_list *list, stipple_error *error)
{
    const stipple_filter filter = {.where = option_text(call, "where"),
                                   .label = option_text(call, "label"),
                                   .paths = list->paths,
                                   .path_count = list->count};
    const bool takes_spares = spares_are_asked(call) || option_given(call, "remove");
    stipple_dupes_options options = {
        .filter = &filter,
        .exact_only = option_given(call, "exact") || (takes_spares && !option_given(call, "edited")),
    };
    const char **kept = option_all(call, "keep", &options.kept_folder_count);
    options.kept_folders = kept;
    const stipple_status status =
        option_given(call, "remove") ? removal_remove(call, catalogue, &options, error)
        : option_given(call, "undo") ? removal_undo(call, catalogue, error)
                                     : groups_list(call, catalogue, &options, error);
    free(kept);
    return status;
}

static enum exit_status run(const struct invocation *call)
{
    if (!removal_check_usage(call))
        return EXIT_USAGE;
    if (option_given(call, "bursts"))
        return bursts_run(call);
    if (!decisions_check_usage(call))
        return EXIT_USAGE;
    if (!prints_text(call) && spares_are_asked(call))
        return usage_error(call, "choose one of --json, --paths and -0");
    if (option_given(call, "exact") && option_given(call, "edited"))
        return usage_error(call, "choose one of --exact and --edited");

    struct path_list list;
    stipple_catalogue *catalogue =
        path_list_gather(call, 0, &list) ? open_catalogue(call, STIPPLE_WRITE) : NULL;
    enum exit_status result = EXIT_FAILED;
    stipple_error error;
    if (catalogue)
        result = conclude((decisions_are_asked(call) ? decisions_run : find)(call, catalogue, &list, &error),
                          &error);
    close_catalogue(catalogue, true);
    path_list_release(&list);
    return result;
}

const struct command dupes_command = {
    .name = "dupes",
    .section = SECTION_ASK,
    .operands = "[PATH...]",
    .summary = "find exact and edited copies",
    .details = "Groups the files that show one picture, even if it was shrunk, recompressed,\n"
               "brightened, cropped, captioned, turned or mirrored, and says which to keep.\n"
               "\n"
               "A file is spare only if a file that stays, on the same disk, holds all that it\n"
               "holds: its picture, its metadata, and its sidecars or video. Others are versions,\n"
               "which stay until you --choose among them. Nothing is ever deleted.",
    .example = "stipple dupes ~/Pictures\n"
               "stipple dupes --remove --edited\n"
               "stipple dupes --remove --keep ~/Pictures /media/card\n"
               "stipple dupes --not-copies a.jpg b.jpg",
    .options =
        (const struct option_spec[]){
            WHERE_OPTION("compare only these photos"),
            {"label", 0, "NAME", "compare only photos with this label"},
            {"exact", 0, NULL, "look only for exact copies, which is much faster"},
            {"paths", 0, NULL, "print only the spare files with the same bytes as another, one a line"},
            {"null", '0', NULL, "the same, each ended by a NUL byte"},
            {"edited", 0, NULL, "with --remove, --paths or -0, take edited copies too"},
            {"keep", 0, "FOLDER",
             "nothing in it is spare, and its copies on other disks are; can be repeated"},
            DECISION_OPTIONS,
            {"bursts", 0, NULL, "group shots of one scene taken within moments, sharpest first"},
            REMOVAL_OPTIONS,
            HTML_OPTION,
            {0},
        },
    .run = run,
};
