#include "base/random.h"
#include "dupes/compare/candidates.h"
#include "support/test.h"

#include <string.h>

enum {
    IMAGES = 2500, /* more than one block */
    PANELS = 4
};

/* Some vectors have all their length in two values, which is the nearest that a sum comes to overflowing. */
static struct proposal random_proposal(size_t count)
{
    struct random random = {1};
    struct proposal proposal = {0};
    for (size_t i = 0; i < count; i++) {
        int8_t vector[BRIEF_VALUES] = {0};
        random_fill(&random, vector, i % 50 < 2 ? 2 : sizeof vector);
        assert_ok(proposal_add(&proposal, vector, NULL));
    }
    return proposal;
}

static int value_of(const struct proposal *proposal, size_t image, size_t index)
{
    return proposal->panels[image / PANEL_ROWS].values[index / 2][image % PANEL_ROWS][index % 2] - BRIEF_BIAS;
}

static int dot_of(const struct proposal *proposal, size_t a, size_t b)
{
    int dot = 0;
    for (size_t i = 0; i < BRIEF_VALUES; i++)
        dot += value_of(proposal, a, i) * value_of(proposal, b, i);
    return dot;
}

static void every_level_gives_the_exact_dots(void **state)
{
    struct proposal proposal = random_proposal(PANELS * PANEL_ROWS);
    struct brief queries[PANEL_QUERIES] = {0};
    for (size_t q = 0; q < PANEL_QUERIES; q++)
        for (size_t i = 0; i < BRIEF_VALUES; i++) {
            queries[q].values[i / 2][i % 2] = queries[q].values[i / 2][i % 2 + 2] =
                (int8_t)value_of(&proposal, q, i);
            queries[q].total = (int16_t)(queries[q].total + value_of(&proposal, q, i));
        }
    const int16_t query_floors[PANEL_QUERIES] = {900, -100, 0, 5000};
    int16_t row_floors[PANEL_ROWS];
    for (size_t r = 0; r < PANEL_ROWS; r++)
        row_floors[r] = (int16_t)(60 * r);
    for (size_t level = 0; kernels_at(level); level++)
        for (size_t panel = 0; panel < PANELS; panel++) {
            struct panel_scores scores;
            assert_int_equal(kernels_at(level)->pairs->find_wanted(
                                 queries, query_floors, proposal.panels + panel, row_floors, 1, &scores),
                             0);
            for (size_t q = 0; q < PANEL_QUERIES; q++)
                for (size_t r = 0; r < PANEL_ROWS; r++) {
                    const int dot = dot_of(&proposal, q, panel * PANEL_ROWS + r);
                    assert_int_equal(scores.dots[q][r], dot);
                    assert_int_equal(scores.wanted[q] >> r & 1, dot > query_floors[q] || dot > row_floors[r]);
                }
        }
    proposal_release(&proposal);
}

static void shortlists_hold_the_nearest(void **state)
{
    struct proposal proposal = random_proposal(IMAGES);
    for (size_t round = 0; round < proposal_round_count(&proposal); round++)
        assert_ok(proposal_run_round(&proposal, round, 3, NULL));
    for (size_t image = 0; image < IMAGES; image += 49) {
        const struct shortlist *list = &proposal.shortlists[image];
        assert_int_equal(list->count, PROPOSED);
        size_t nearer = 0, listed_nearer = 0;
        for (size_t other = 0; other < IMAGES; other++)
            nearer += other != image && dot_of(&proposal, image, other) > list->dots[PROPOSED - 1];
        for (size_t rank = 0; rank < PROPOSED; rank++) {
            assert_int_equal(list->dots[rank], dot_of(&proposal, image, list->images[rank]));
            listed_nearer += list->dots[rank] > list->dots[PROPOSED - 1];
        }
        assert_int_equal(nearer, listed_nearer);
    }
    proposal_release(&proposal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_level_gives_the_exact_dots),
        cmocka_unit_test(shortlists_hold_the_nearest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
