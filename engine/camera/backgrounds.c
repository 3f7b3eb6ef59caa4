/* Storing and forgetting backgrounds. */
#include "camera/lesson.h"

#include "camera/backgrounds_sql.h"

static bool is_same_place(const struct view *before, const struct view *now)
{
    struct lighting lighting;
    return view_matches(before, now, view_all_cells(now), &lighting);
}

/* Moves to the front the largest group of views that show one place, and gives their number. */
static size_t gather_place(struct view *views, size_t count)
{
    uint32_t best = 0;
    for (size_t anchor = count; anchor-- > 0 && 2 * (size_t)__builtin_popcount(best) <= count;) {
        uint32_t members = 1U << anchor;
        for (size_t i = 0; i < count; i++)
            members |= (uint32_t)is_same_place(&views[anchor], &views[i]) << i;
        best = __builtin_popcount(members) > __builtin_popcount(best) ? members : best;
    }
    size_t gathered = 0;
    for (size_t i = 0; i < count; i++) {
        if (!(best >> i & 1))
            continue;
        const struct view member = views[i];
        views[i] = views[gathered];
        views[gathered++] = member;
    }
    return gathered;
}

/* An older background of the same place may hold an object, which would then pass for nothing. */
static stipple_status replace(stipple_catalogue *catalogue, const struct background *background,
                              stipple_error *error)
{
    stipple_scene *scene;
    TRY(stipple_scene_open(catalogue, NULL, &scene, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < scene->ids.count && status == STIPPLE_OK; i++)
        if (is_same_place(&scene->backgrounds[i].view, &background->view))
            status = store_delete_background(&catalogue->store, scene->ids.items[i], NULL, error);
    stipple_scene_close(scene);
    TRY(status);
    return store_add_background(&catalogue->store, background, STIPPLE_MAX_BACKGROUNDS, error);
}

static stipple_status save_place(stipple_catalogue *catalogue, const struct view *views, size_t count,
                                 stipple_error *error)
{
    struct background background;
    stipple_status status = background_make(views, count, &background, error);
    if (status == STIPPLE_OK)
        status = store_begin(&catalogue->store, error);
    if (status == STIPPLE_OK)
        status = store_end(&catalogue->store, replace(catalogue, &background, error), error);
    background_release(&background);
    return status;
}

stipple_status lesson_save_backgrounds(struct lesson *lesson, stipple_error *error)
{
    const size_t count = lesson->view_count;
    lesson->view_count = 0;
    size_t done = 0;
    do {
        const size_t gathered = gather_place(lesson->views + done, count - done);
        TRY(save_place(lesson->catalogue, lesson->views + done, gathered, error));
        lesson->counts->learnt += gathered;
        done += gathered;
    } while (done < count && !lesson->is_of_one_place);
    return STIPPLE_OK;
}

stipple_status stipple_backgrounds_forget(stipple_catalogue *catalogue, size_t *count, stipple_error *error)
{
    TRY(store_begin(&catalogue->store, error));
    return store_end(&catalogue->store, store_delete_background(&catalogue->store, 0, count, error), error);
}
