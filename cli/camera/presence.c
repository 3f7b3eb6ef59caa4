/*
 * Things are counted by label, and not followed from place to place: a second mug is the thing that is in
 * view while a frame shows at least two mugs.
 */
#include "cli/camera/presence.h"

#include "cli/output.h"

#include <stdlib.h>
#include <string.h>

static size_t count_objects(const stipple_recognition *recognition, const char *label)
{
    size_t count = 0;
    for (size_t i = 0; i < recognition->object_count; i++)
        count += strcmp(recognition->objects[i].label, label) == 0;
    return count;
}

/* A plain thing is no object, and has only the label of the whole picture. */
static size_t count_instances(const stipple_recognition *recognition, const char *label)
{
    const size_t count = count_objects(recognition, label);
    return count == 0 && recognition->answer.label && strcmp(recognition->answer.label, label) == 0 ? 1
                                                                                                    : count;
}

/* The instances of a label are added in order, so a missing one goes at the end. */
static void add_instances(struct presence *presence, const stipple_recognition *recognition,
                          const char *label)
{
    size_t known = 0;
    for (size_t i = 0; i < presence->count; i++)
        known += strcmp(presence->things[i].label, label) == 0;
    for (const size_t shown = count_instances(recognition, label); known < shown; known++) {
        if (presence->count == presence->capacity) {
            presence->capacity = 2 * presence->capacity + 8;
            presence->things =
                or_exit(reallocarray(presence->things, presence->capacity, sizeof *presence->things));
        }
        presence->things[presence->count++] =
            (struct thing){.label = or_exit(strdup(label)), .ordinal = known};
    }
}

/* An instance never has more evidence than the one before it, so those of a label go from the last. */
static void forget_absent(struct presence *presence)
{
    size_t kept = 0;
    for (size_t i = 0; i < presence->count; i++) {
        if (presence->things[i].evidence > 0)
            presence->things[kept++] = presence->things[i];
        else
            free(presence->things[i].label);
    }
    presence->count = kept;
}

static void count_frame(struct thing *thing, bool is_shown, size_t frames)
{
    thing->misses = is_shown ? 0 : thing->misses + 1;
    if (thing->is_in_view)
        thing->evidence = frames - thing->misses;
    else
        thing->evidence = is_shown ? thing->evidence + 1 : thing->evidence - 1;
    thing->has_changed = thing->evidence == (thing->is_in_view ? 0 : frames);
    thing->is_in_view ^= thing->has_changed;
}

bool presence_update(struct presence *presence, const stipple_recognition *recognition, size_t frames)
{
    forget_absent(presence);
    for (size_t i = 0; i < recognition->object_count; i++)
        add_instances(presence, recognition, recognition->objects[i].label);
    if (recognition->answer.label)
        add_instances(presence, recognition, recognition->answer.label);
    bool has_changed = false;
    for (size_t i = 0; i < presence->count; i++) {
        struct thing *thing = &presence->things[i];
        count_frame(thing, thing->ordinal < count_instances(recognition, thing->label), frames);
        has_changed |= thing->has_changed;
    }
    return has_changed;
}

bool presence_settle(struct presence *presence, size_t frames)
{
    bool has_changed = false;
    for (size_t i = 0; i < presence->count; i++) {
        struct thing *thing = &presence->things[i];
        thing->is_in_view = thing->has_changed = thing->evidence == frames;
        has_changed |= thing->has_changed;
    }
    return has_changed;
}

static void print_changes(const struct presence *presence, const char *time, bool is_in_view)
{
    for (size_t i = 0; i < presence->count; i++) {
        const struct thing *thing = &presence->things[i];
        if (!thing->has_changed || thing->is_in_view != is_in_view)
            continue;
        printf("%s %s ", time, is_in_view ? "appeared" : "left");
        print_text(stdout, thing->label);
        putchar('\n');
    }
}

void presence_print(const struct presence *presence, const char *time)
{
    print_changes(presence, time, false);
    print_changes(presence, time, true);
}

json_t *presence_json(json_t *object, const struct presence *presence)
{
    json_t *appeared = json_array(), *left = json_array(), *in_view = json_array();
    for (size_t i = 0; i < presence->count; i++) {
        const struct thing *thing = &presence->things[i];
        if (thing->has_changed)
            json_array_append_new(thing->is_in_view ? appeared : left, json_text(thing->label));
        if (thing->is_in_view)
            json_array_append_new(in_view, json_text(thing->label));
    }
    json_object_update_new(
        object, or_exit(json_pack("{so so so}", "appeared", appeared, "left", left, "in_view", in_view)));
    return object;
}

void presence_release(struct presence *presence)
{
    for (size_t i = 0; i < presence->count; i++)
        free(presence->things[i].label);
    free(presence->things);
    *presence = (struct presence){0};
}
