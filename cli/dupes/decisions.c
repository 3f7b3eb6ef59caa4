/* The options of `dupes` that record, list or take back a decision about copies. */
#include "cli/dupes/dupes.h"

#include "cli/output.h"
#include "common/error.h"

#include <stipple/dupes.h>

#include <stdlib.h>
#include <string.h>

static const char *asked_for(const struct invocation *call)
{
    static const struct option_spec options[] = {DECISION_OPTIONS};
    for (size_t i = 0; i < sizeof options / sizeof options[0]; i++)
        if (option_given(call, options[i].name))
            return options[i].name;
    return NULL;
}

bool decisions_are_asked(const struct invocation *call)
{
    return asked_for(call) != NULL;
}

bool decisions_check_usage(const struct invocation *call)
{
    const char *asked = asked_for(call);
    if (!asked)
        return true;
    const bool takes_paths = strcmp(asked, "decisions") != 0;
    bool is_right = takes_paths == (call->operand_count > 0);
    for (size_t i = 0; i < call->option_count; i++) {
        const char *name = call->options[i].name;
        is_right &= strcmp(name, asked) == 0 || strcmp(name, "db") == 0 || strcmp(name, "json") == 0 ||
                    strcmp(name, "threads") == 0;
    }
    if (!is_right)
        usage_error(call, "--%s takes %snothing else", asked, takes_paths ? "the paths of photos, and " : "");
    return is_right;
}

static stipple_status print_decision(void *context, const char *kind, const char *const *paths, size_t count,
                                     stipple_error *error)
{
    (void)error;
    const struct invocation *call = context;
    json_t *list = call->json ? json_array() : NULL;
    if (!list)
        printf("%s\n", kind);
    for (size_t i = 0; i < count; i++)
        if (list) {
            json_array_append_new(list, json_text(paths[i]));
        } else {
            fputs(i > 0 && strcmp(kind, "chosen") == 0 ? "  over " : "  ", stdout);
            print_text(stdout, paths[i]);
            putchar('\n');
        }
    if (list)
        print_json(json_pack("{ss so}", "kind", kind, "paths", list));
    return STIPPLE_OK;
}

static stipple_status note_file(void *context, const stipple_photo *photo, stipple_error *error)
{
    (void)error;
    *(int64_t *)context = photo->file_id;
    return STIPPLE_OK;
}

static stipple_status choose_in_group(const struct invocation *call, stipple_catalogue *catalogue,
                                      const stipple_group *group, size_t index, stipple_error *error)
{
    const stipple_status status = stipple_dupes_choose(catalogue, group, index, error);
    const char **paths = or_exit(calloc(group->count, sizeof *paths));
    size_t count = 1;
    paths[0] = group->copies[index].path;
    for (size_t i = 0; i < group->count; i++)
        if (i != index && stipple_dupes_can_give_up(&group->copies[i]))
            paths[count++] = group->copies[i].path;
    if (status == STIPPLE_OK)
        print_decision((void *)call, "chosen", paths, count, error);
    free(paths);
    return status;
}

static stipple_status choose(const struct invocation *call, stipple_catalogue *catalogue,
                             const struct path_list *list, int64_t image_id, stipple_error *error)
{
    int64_t file_id = 0;
    const stipple_filter keeper = {.paths = list->paths, .path_count = 1};
    const stipple_filter named = {.paths = list->paths, .path_count = list->count};
    const stipple_dupes_options options = {.filter = list->count > 1 ? &named : NULL, .image_id = image_id};
    stipple_dupes dupes = {0};
    stipple_status status = stipple_photos_each(catalogue, &keeper, note_file, &file_id, error);
    if (status == STIPPLE_OK)
        status = stipple_dupes_find(catalogue, &options, &dupes, error);
    bool is_found = false;
    for (const stipple_group *group = dupes.groups;
         status == STIPPLE_OK && group < dupes.groups + dupes.count; group++)
        for (size_t i = 0; i < group->count; i++)
            if (group->copies[i].file_id == file_id) {
                is_found = true;
                status = choose_in_group(call, catalogue, group, i, error);
            }
    stipple_dupes_release(&dupes);
    if (status != STIPPLE_OK || is_found)
        return status;
    return FAIL(error, STIPPLE_NOT_FOUND, "%s: it is in no group of copies%s", list->paths[0],
                list->count > 1 ? " with the others named" : "");
}

static stipple_status decide(const struct invocation *call, stipple_catalogue *catalogue,
                             const struct path_list *list, const int64_t *ids, stipple_error *error)
{
    if (option_given(call, "choose"))
        return list->count > 0 ? choose(call, catalogue, list, ids[0], error) : STIPPLE_OK;
    const bool takes_out = option_given(call, "take-out"), separates = option_given(call, "not-copies");
    const stipple_filter filter = {.paths = list->paths, .path_count = list->count};
    const stipple_status status = takes_out   ? stipple_dupes_take_out(catalogue, &filter, error)
                                  : separates ? stipple_dupes_separate(catalogue, ids, list->count, error)
                                              : stipple_dupes_reconsider(catalogue, ids, list->count, error);
    if (status == STIPPLE_OK && call->json)
        print_json(json_pack("{sI}",
                             takes_out   ? "taken_out"
                             : separates ? "not_copies"
                                         : "reconsidered",
                             (json_int_t)list->count));
    else if (status == STIPPLE_OK)
        printf("%zu photo%s %s\n", list->count, plural(list->count),
               takes_out   ? "taken out"
               : separates ? "marked as not copies"
                           : "to be grouped as before");
    return status;
}

stipple_status decisions_run(const struct invocation *call, stipple_catalogue *catalogue,
                             const struct path_list *list, stipple_error *error)
{
    if (option_given(call, "decisions"))
        return stipple_dupes_decisions_each(catalogue, print_decision, (void *)call, error);
    int64_t *ids = or_exit(calloc(list->count + 1, sizeof *ids));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < list->count && status == STIPPLE_OK; i++)
        status = stipple_photos_find(catalogue, list->paths[i], &ids[i], error);
    if (status == STIPPLE_OK)
        status = decide(call, catalogue, list, ids, error);
    free(ids);
    return status;
}
