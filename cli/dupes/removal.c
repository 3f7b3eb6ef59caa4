/* `dupes --remove` and `--undo`: showing the plan, asking, and reporting what moved. */
#include "cli/dupes/dupes.h"

#include "cli/operands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "common/error.h"

#include <stipple/removal.h>

#include <string.h>

struct tally {
    json_t *files;   /* NULL without --json */
    json_t *staying; /* those of `files` that a removal leaves where they are */
    bool lists;      /* the files that move, and not only those that do not */
    bool is_undo;
    uint64_t moved;
    uint64_t bytes;
    uint64_t stuck;
    uint64_t recovered;
};

bool removal_check_usage(const struct invocation *call)
{
    static const char *const details[] = {"to", "yes", "dry-run"};
    static const char *const rivals[] = {"paths",      "null",   "html", "not-copies",
                                         "reconsider", "bursts", "undo"};
    static const char *const general[] = {"undo", "db", "json", "threads"};
    const bool removes = option_given(call, "remove");
    for (size_t i = 0; i < call->option_count; i++) {
        const char *name = call->options[i].name;
        bool is_wrong = option_given(call, "undo");
        for (size_t k = 0; k < sizeof general / sizeof *general; k++)
            is_wrong = is_wrong && strcmp(name, general[k]) != 0;
        for (size_t k = 0; removes && k < sizeof rivals / sizeof *rivals; k++)
            is_wrong = is_wrong || strcmp(name, rivals[k]) == 0;
        if (is_wrong) {
            usage_error(call, "--%s does not go with --%s", name,
                        option_given(call, "undo") ? "undo" : "remove");
            return false;
        }
        for (size_t k = 0; !removes && k < sizeof details / sizeof *details; k++)
            if (strcmp(name, details[k]) == 0) {
                usage_error(call, "--%s needs --remove", name);
                return false;
            }
    }
    if (!option_given(call, "undo") || call->operand_count == 0)
        return true;
    usage_error(call, "--undo takes no paths");
    return false;
}

static bool moves_files(const struct invocation *call)
{
    return option_given(call, "undo") || (option_given(call, "remove") && !option_given(call, "dry-run"));
}

static json_t *move_json(const stipple_move *move)
{
    json_t *withheld = or_exit(json_array());
    for (size_t i = 0; i < move->withheld_count; i++)
        json_array_append_new(withheld, json_text(move->withheld_labels[i]));
    return or_exit(json_pack("{so ss so so sI so so}", "path", json_text(move->path), "outcome",
                             stipple_move_outcome_name(move->outcome), "keep", json_text(move->keeper), "to",
                             json_text(move->destination), "bytes", (json_int_t)move->bytes, "reason",
                             json_text(move->reason), "withheld_labels", withheld));
}

static void print_line(const char *word, const char *path)
{
    printf("%-9s", word);
    print_text(stdout, path);
    putchar('\n');
}

static void print_move(const stipple_move *move, bool lists)
{
    switch (move->outcome) {
    case STIPPLE_MOVE_PLANNED:
    case STIPPLE_MOVE_REMOVED:
        if (lists) {
            print_line(move->outcome == STIPPLE_MOVE_PLANNED ? "remove" : "removed", move->path);
            print_line("  keep", move->keeper);
            print_line("  to", move->destination);
        }
        for (size_t i = 0; i < move->withheld_count; i++)
            say("%s: its label '%s' was not passed on, since it was removed from %s", move->path,
                move->withheld_labels[i], move->keeper);
        break;
    case STIPPLE_MOVE_RESTORED:
        if (lists)
            print_line("restored", move->path);
        break;
    case STIPPLE_MOVE_ALREADY_BACK:
        say("%s: was already restored, and is in the catalogue again", move->path);
        break;
    case STIPPLE_MOVE_DEFERRED:
        say("%s: %s; a later --undo will try again", move->path, move->reason);
        break;
    case STIPPLE_MOVE_GONE:
        say("%s: %s", move->path, move->reason);
        break;
    default:
        say("leaving %s: %s", move->path, move->reason);
    }
}

static void tally_move(struct tally *tally, const stipple_move *move)
{
    /* In a removal, only a file of a run that was cut short comes back. */
    const bool is_recovery = !tally->is_undo && !move->keeper;
    if (is_recovery && !move->reason) {
        tally->recovered++;
        return;
    }
    progress_clear();
    print_move(move, tally->lists && !tally->files);
    if (is_recovery)
        return;
    if (tally->files)
        json_array_append_new(tally->files, move_json(move));
    if (tally->staying && move->reason)
        json_array_append_new(tally->staying, move_json(move));
    tally->moved += !move->reason;
    tally->bytes += move->reason ? 0 : move->bytes;
    tally->stuck += move->reason && move->outcome != STIPPLE_MOVE_NOT_SPARE;
}

static void note_move(void *tally, const stipple_move *move)
{
    const struct hinted reason = with_remedy(move->reason ? move->reason : "", move->remedy, "");
    stipple_move shown = *move;
    shown.reason = move->reason ? reason.text : NULL;
    tally_move(tally, &shown);
}

static void print_total(const struct tally *tally, const char *verb)
{
    char bytes[32];
    printf("%llu file%s, %s, %s\n", (unsigned long long)tally->moved, plural(tally->moved),
           format_bytes(tally->bytes, bytes), verb);
}

static stipple_status fail_if_stuck(const struct tally *tally, stipple_status status, stipple_error *error)
{
    if (status != STIPPLE_OK || tally->stuck == 0)
        return status;
    return FAIL(error, STIPPLE_IO, "%llu file%s could not be %s", (unsigned long long)tally->stuck,
                plural(tally->stuck), tally->is_undo ? "brought back" : "removed");
}

static bool user_agrees(const struct invocation *call, const struct tally *plan)
{
    char bytes[32];
    output_flush();
    fprintf(stderr, "Move %llu file%s, %s, to ", (unsigned long long)plan->moved, plural(plan->moved),
            format_bytes(plan->bytes, bytes));
    print_text(stderr, option_given(call, "to") ? option_text(call, "to") : "the trash");
    return input_confirms();
}

/* Forgets the files that were planned to move, since the run reports each of them again. */
static void drop_plan(struct tally *tally)
{
    json_array_clear(tally->files);
    json_array_extend(tally->files, tally->staying);
    tally->moved = tally->bytes = 0;
    tally->lists = false;
}

static stipple_status carry_out(const struct invocation *call, stipple_removal *removal, struct tally *tally,
                                stipple_error *error)
{
    const bool is_dry = option_given(call, "dry-run");
    bool runs = option_given(call, "yes") && !is_dry;
    if (!runs) {
        const stipple_status status = stipple_removal_preview(removal, note_move, tally, error);
        progress_clear();
        if (status != STIPPLE_OK)
            return status;
        runs = !is_dry && tally->moved > 0 && user_agrees(call, tally);
        if (runs)
            drop_plan(tally);
    }
    stipple_status status = STIPPLE_OK;
    if (runs) {
        interrupt_catch();
        status = stipple_removal_run(removal, note_move, tally, error);
        progress_clear();
    }
    const bool has_removed = runs && tally->moved > 0;
    if (tally->files)
        print_json(json_pack("{sb sI sI sO}", "removed", has_removed, "photos", (json_int_t)tally->moved,
                             "bytes", (json_int_t)tally->bytes, "files", tally->files));
    else if (has_removed)
        print_total(tally, "removed; `stipple dupes --undo` takes that back");
    else if (is_dry && tally->moved > 0)
        print_total(tally, "would be removed");
    else if (status == STIPPLE_OK)
        puts("nothing removed");
    return fail_if_stuck(tally, status, error);
}

stipple_status removal_remove(const struct invocation *call, stipple_catalogue *catalogue,
                              const stipple_dupes_options *search, stipple_error *error)
{
    const stipple_removal_options options = {.edited_too = option_given(call, "edited"),
                                             .folder = option_text(call, "to")};
    struct tally tally = {.files = call->json ? or_exit(json_array()) : NULL,
                          .staying = call->json ? or_exit(json_array()) : NULL,
                          .lists = true};
    stipple_dupes dupes = {0};
    stipple_removal *removal = NULL;
    stipple_status status =
        moves_files(call) ? stipple_removal_recover(catalogue, note_move, &tally, error) : STIPPLE_OK;
    if (tally.recovered > 0)
        say("an earlier run was cut short; %llu file%s that it had in hand came back",
            (unsigned long long)tally.recovered, plural(tally.recovered));
    if (status == STIPPLE_OK)
        status = stipple_dupes_find(catalogue, search, &dupes, error);
    progress_clear();
    if (status == STIPPLE_OK)
        status = stipple_removal_create(catalogue, &dupes, &options, &removal, error);
    if (status == STIPPLE_OK)
        status = carry_out(call, removal, &tally, error);
    stipple_removal_destroy(removal);
    stipple_dupes_release(&dupes);
    json_decref(tally.files);
    json_decref(tally.staying);
    return status;
}

stipple_status removal_undo(const struct invocation *call, stipple_catalogue *catalogue, stipple_error *error)
{
    struct tally tally = {.files = call->json ? or_exit(json_array()) : NULL, .lists = true, .is_undo = true};
    interrupt_catch();
    const stipple_status status = stipple_removal_undo(catalogue, note_move, &tally, error);
    progress_clear();
    if (tally.files)
        print_json(json_pack("{sI sI so}", "restored", (json_int_t)tally.moved, "bytes",
                             (json_int_t)tally.bytes, "files", tally.files));
    else if (tally.moved > 0)
        print_total(&tally, "brought back");
    else if (status == STIPPLE_OK && tally.stuck == 0)
        puts("nothing to undo");
    return fail_if_stuck(&tally, status, error);
}
