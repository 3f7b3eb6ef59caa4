/* The stages of sdpf, after figure 6 of Bandara et al. (2019), and the salience map of sdpf2. */
#include "base/memory.h"
#include "codec/picture.h"
#include "descriptors/explain/drawing.h"
#include "descriptors/sdpf/sdpf.h"
#include "descriptors/sdpf2/sdpf2.h"

#include <stipple/explain.h>

#include <math.h>
#include <stdio.h>

enum {
    ZOOM = 3,
    PANEL = ZOOM * SQUARE_SIDE,
    PATTERN = PANEL / SDPF_SIDE,
    GAP = 21,
    CAPTION = 52,
    COLUMNS = 4,
    ROWS = 2,
    SHEET_WIDTH = GAP + COLUMNS * (PANEL + GAP),
    SHEET_HEIGHT = GAP + ROWS * (CAPTION + PANEL + GAP)
};

enum {
    PAPER = 0x1E2128,
    BORDER = 0x3A3F49,
    GREY = 0x646A75, /* shows both black and white */
    FAINT = 0xA4ABB8,
    WHITE = 0xFFFFFF,
    AMBER = 0xFFB020
};

struct findings {
    struct image square;
    struct sdpf_stages stages;
    int8_t vector[SDPF_LENGTH];
    uint8_t salience[SDPF2_GRID_SIDE * SDPF2_GRID_SIDE];
};

static uint32_t corner_colour(unsigned index)
{
    return (index & 4 ? 0xFF0000U : 0) | (index & 2 ? 0xFF00U : 0) | (index & 1 ? 0xFFU : 0);
}

/* Fills one cell of a grid with `side` cells a row. */
static void draw_cell(const struct view *panel, int side, int index, uint32_t colour, double opacity)
{
    const int size = PANEL / side;
    draw_box(panel, index % side * size, index / side * size, size, size, colour, opacity);
}

static void draw_image(const struct view *panel, const struct findings *found)
{
    const uint8_t *pixel = found->square.rgb;
    for (int i = 0; i < SQUARE_SIDE * SQUARE_SIDE; i++, pixel += 3)
        draw_cell(panel, SQUARE_SIDE, i, (uint32_t)(pixel[0] << 16 | pixel[1] << 8 | pixel[2]), 1);
}

static void draw_dither(const struct view *panel, const struct findings *found)
{
    for (int i = 0; i < SQUARE_SIDE * SQUARE_SIDE; i++)
        draw_cell(panel, SQUARE_SIDE, i, corner_colour(found->stages.colours[i]), 1);
}

static void draw_strengths(const struct view *panel, const struct findings *found)
{
    const double strongest = 16 * 8 * 8;
    draw_box(panel, 0, 0, PANEL, PANEL, 0, 1);
    for (int i = 0; i < SDPF_PATTERNS; i++)
        draw_cell(panel, SDPF_SIDE, i, AMBER, sqrt(found->stages.strengths[i] / strongest));
}

/* Dim and grey, so that all colour belongs to what is drawn on it. */
static void draw_backdrop(const struct view *panel, const struct findings *found)
{
    const uint8_t *pixel = found->square.rgb;
    for (int i = 0; i < SQUARE_SIDE * SQUARE_SIDE; i++, pixel += 3)
        draw_cell(panel, SQUARE_SIDE, i, (uint32_t)(pixel[0] + 2 * pixel[1] + pixel[2]) / 10 * 0x010101, 1);
}

/* Each point shows the four pixels of its pattern, in a frame. */
static void draw_patterns(const struct view *panel, const struct findings *found)
{
    draw_backdrop(panel, found);
    for (int32_t i = 0; i < found->stages.frame.count; i++) {
        const int x = found->stages.places[i] % SDPF_SIDE, y = found->stages.places[i] / SDPF_SIDE;
        draw_box(panel, x * PATTERN - 1, y * PATTERN - 1, PATTERN + 2, PATTERN + 2, FAINT, 1);
        for (int n = 0; n < 4; n++) {
            const int pixel = (2 * y + n / 2) * SQUARE_SIDE + 2 * x + n % 2;
            draw_cell(panel, SQUARE_SIDE, pixel, corner_colour(found->stages.colours[pixel]), 1);
        }
    }
}

static struct spot spot_of(double x, double y)
{
    return (struct spot){(x + 0.5) * PATTERN, (y + 0.5) * PATTERN};
}

static void draw_points(const struct view *panel, const struct findings *found)
{
    draw_backdrop(panel, found);
    for (int32_t i = 0; i < found->stages.frame.count; i++) {
        const div_t place = div(found->stages.places[i], SDPF_SIDE);
        const struct spot spot = spot_of(place.rem, place.quot);
        draw_line(panel, spot, spot, (struct pen){0x5CC8FF, 4.5});
    }
}

/* A frame with at least one point, in the panel's pixels. */
struct compass {
    struct spot centre;
    double radius;
    double angle;
};

static struct compass compass_of(const struct sdpf_frame *frame)
{
    const double count = frame->count;
    return (struct compass){spot_of(frame->centre_x / count, frame->centre_y / count),
                            sqrt((double)frame->radius_squared) / count * PATTERN,
                            atan2((double)frame->direction_y, (double)frame->direction_x)};
}

static struct spot toward(struct spot from, double angle, double distance)
{
    return (struct spot){from.x + distance * cos(angle), from.y + distance * sin(angle)};
}

static void draw_arrow(const struct view *panel, const struct compass *compass)
{
    const struct pen pen = {AMBER, 3};
    const struct spot tip = toward(compass->centre, compass->angle, PANEL * 0.3);
    draw_line(panel, compass->centre, tip, pen);
    for (int side = -1; side <= 1; side += 2)
        draw_line(panel, tip, toward(tip, compass->angle + side * 0.45, -16), pen);
    draw_line(panel, compass->centre, compass->centre, (struct pen){AMBER, 13});
}

static void draw_centroid(const struct view *panel, const struct findings *found)
{
    draw_points(panel, found);
    if (found->stages.frame.count == 0)
        return;
    const struct compass compass = compass_of(&found->stages.frame);
    draw_line(panel, toward(compass.centre, compass.angle, -1.5 * PANEL),
              toward(compass.centre, compass.angle, 1.5 * PANEL), (struct pen){WHITE, 1});
    draw_arrow(panel, &compass);
}

static void draw_cells(const struct view *panel, const struct findings *found)
{
    draw_points(panel, found);
    if (found->stages.frame.count == 0)
        return;
    const struct compass compass = compass_of(&found->stages.frame);
    const struct pen pen = {WHITE, 1.2};
    for (int ring = 1; ring <= SDPF_RINGS; ring++)
        draw_circle(panel, compass.centre, compass.radius * sqrt((double)ring / SDPF_RINGS), pen);
    for (int sector = 0; sector < SDPF_SECTORS; sector++)
        draw_line(panel, compass.centre,
                  toward(compass.centre, compass.angle + 2 * M_PI * sector / SDPF_SECTORS, compass.radius),
                  pen);
    draw_arrow(panel, &compass);
}

static void draw_histogram(const struct view *panel, const struct findings *found)
{
    const int cell_width = PANEL / SDPF_SECTORS, cell_height = PANEL / SDPF_RINGS, bar_width = 5;
    int tallest = 1;
    for (int bin = 0; bin < SDPF_LENGTH; bin++)
        tallest = found->vector[bin] > tallest ? found->vector[bin] : tallest;
    for (int cell = 0; cell < SDPF_RINGS * SDPF_SECTORS; cell++) {
        const int left = cell % SDPF_SECTORS * cell_width + 1, top = cell / SDPF_SECTORS * cell_height + 1;
        draw_box(panel, left, top, cell_width - 2, cell_height - 2, GREY, 1);
        for (int colour = 0; colour < SDPF_COLOURS; colour++) {
            const int height = found->vector[cell * SDPF_COLOURS + colour] * (cell_height - 8) / tallest;
            draw_box(panel, left + 3 + colour * bar_width, top + cell_height - 5 - height, bar_width, height,
                     corner_colour((unsigned)colour), 1);
        }
    }
}

static void draw_salience(const struct view *panel, const struct findings *found)
{
    int most = 1;
    for (size_t i = 0; i < COUNT_OF(found->salience); i++)
        most = found->salience[i] > most ? found->salience[i] : most;
    draw_backdrop(panel, found);
    for (int i = 0; i < (int)COUNT_OF(found->salience); i++)
        draw_cell(panel, SDPF2_GRID_SIDE, i, AMBER, 0.75 * found->salience[i] / most);
}

static void draw_sheet(struct image *sheet, const struct findings *found)
{
    char kept[40];
    snprintf(kept, sizeof kept, "LOCAL MAXIMA: %d", (int)found->stages.frame.count);
    const struct {
        const char *title;
        const char *note;
        void (*draw)(const struct view *panel, const struct findings *found);
    } panels[ROWS * COLUMNS] = {
        {"1 IMAGE", "SQUEEZED INTO A SQUARE", draw_image},
        {"2 DITHER", "EIGHT COLOURS, IN LINEAR LIGHT", draw_dither},
        {"3 HESSIAN", "PATTERNS ABOVE THE THRESHOLD", draw_strengths},
        {"4 SALIENT POINTS", kept, draw_patterns},
        {"5 CENTROID", "AND THE DOMINANT ORIENTATION", draw_centroid},
        {"6 RINGS AND SECTORS", "CLOCKWISE FROM THE ARROW", draw_cells},
        {"7 SDPF HISTOGRAM", "RINGS DOWN, SECTORS ACROSS", draw_histogram},
        {"SDPF2 SALIENCE", "BRIGHTER CELLS COUNT FOR MORE", draw_salience},
    };

    const struct view whole = {sheet, 0, 0, SHEET_WIDTH, SHEET_HEIGHT};
    draw_box(&whole, 0, 0, SHEET_WIDTH, SHEET_HEIGHT, PAPER, 1);
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        const int left = GAP + i % COLUMNS * (PANEL + GAP), top = GAP + i / COLUMNS * (CAPTION + PANEL + GAP);
        draw_text(&whole, (struct spot){left + 1, top + 2}, 15, panels[i].title, (struct pen){WHITE, 2});
        draw_text(&whole, (struct spot){left + 1, top + 29.5}, 9, panels[i].note, (struct pen){FAINT, 1.2});
        draw_box(&whole, left - 1, top + CAPTION - 1, PANEL + 2, PANEL + 2, BORDER, 1);
        panels[i].draw(&(struct view){sheet, left, top + CAPTION, PANEL, PANEL}, found);
    }
}

static stipple_status examine(const struct image *image, struct findings *found, stipple_error *error)
{
    TRY(image_resize(image, SQUARE_SIDE, SQUARE_SIDE, &found->square, error));
    void *scratch = descriptor_memory(SDPF2_SCRATCH_SIZE);
    if (!scratch)
        return FAIL_NO_MEMORY(error);
    sdpf_describe(&found->square, &found->stages, found->vector);
    sdpf2_salience(&found->square, scratch, found->salience);
    free(scratch);
    return STIPPLE_OK;
}

stipple_status stipple_explain(const stipple_picture *picture, void **png, size_t *size, stipple_error *error)
{
    struct image sheet = {0};
    struct buffer file = {0};
    struct findings found = {0};
    stipple_status status = examine(&picture->decoded.image, &found, error);
    if (status == STIPPLE_OK)
        status = image_create(&sheet, SHEET_WIDTH, SHEET_HEIGHT, error);
    if (status == STIPPLE_OK) {
        draw_sheet(&sheet, &found);
        status = codec_encode_png(&sheet, &file, error);
    }
    if (status != STIPPLE_OK)
        buffer_release(&file);
    *png = file.bytes;
    *size = file.size;
    image_release(&sheet);
    image_release(&found.square);
    return status;
}
