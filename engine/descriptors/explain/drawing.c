/* Draws anti-aliased strokes by their distance from each pixel, and letters from strokes. */
#include "descriptors/explain/drawing.h"

#include <math.h>
#include <stddef.h>

enum {
    GLYPH_HEIGHT = 6,
    GLYPH_ADVANCE = 6
};

/*
 * Each glyph is runs of points, as x and y digits on a grid 4 wide and 6 high, with a space where the pen
 * lifts.
 */
static const char *const glyphs[128] = {
    ['A'] = "062046 1434",
    ['B'] = "06003041423303 3344453606",
    ['C'] = "4130100105163645",
    ['D'] = "06003041453606",
    ['E'] = "40000646 0333",
    ['F'] = "400006 0333",
    ['G'] = "41301001051636454323",
    ['H'] = "0006 4046 0343",
    ['I'] = "1030 2026 1636",
    ['J'] = "4045361605",
    ['K'] = "0006 401346 0313",
    ['L'] = "000646",
    ['M'] = "0600234046",
    ['N'] = "06004640",
    ['O'] = "103041453616050110",
    ['P'] = "06003041423303",
    ['Q'] = "103041453616050110 2446",
    ['R'] = "06003041423303 2346",
    ['S'] = "413010010213334445361605",
    ['T'] = "0040 2026",
    ['U'] = "000516364540",
    ['V'] = "002640",
    ['W'] = "0016223640",
    ['X'] = "0046 4006",
    ['Y'] = "002340 2326",
    ['Z'] = "00400646",
    ['0'] = "103041453616050110 3214",
    ['1'] = "112026 1636",
    ['2'] = "0110304142050646",
    ['3'] = "01103041423323 334445361605",
    ['4'] = "36300444",
    ['5'] = "400002324345361605",
    ['6'] = "30100105163645443303",
    ['7'] = "004016",
    ['8'] = "13020110304142331304051636454433",
    ['9'] = "16364541301001021343",
    [','] = "1607",
    [':'] = "1212 1515",
};

static void blend(const struct view *view, int x, int y, uint32_t colour, double opacity)
{
    if (x < 0 || y < 0 || x >= view->width || y >= view->height || opacity <= 0)
        return;
    uint8_t *pixel =
        view->image->rgb + 3 * ((size_t)(view->top + y) * view->image->width + (size_t)(view->left + x));
    for (int channel = 0; channel < 3; channel++) {
        const double ink = colour >> (16 - 8 * channel) & 0xFF;
        pixel[channel] =
            (uint8_t)lrint(opacity < 1 ? pixel[channel] + (ink - pixel[channel]) * opacity : ink);
    }
}

void draw_box(const struct view *view, int left, int top, int width, int height, uint32_t colour,
              double opacity)
{
    for (int y = top; y < top + height; y++)
        for (int x = left; x < left + width; x++)
            blend(view, x, y, colour, opacity);
}

/* Inks a pixel whose centre is `offset` from the middle of a stroke, which may be a circle of `radius`. */
static void stroke_pixel(const struct view *view, int x, int y, struct spot offset, double radius,
                         struct pen pen)
{
    const double distance = fabs(sqrt(offset.x * offset.x + offset.y * offset.y) - radius);
    blend(view, x, y, pen.colour, (pen.width + 1) / 2 - distance);
}

void draw_line(const struct view *view, struct spot from, struct spot to, struct pen pen)
{
    const struct spot way = {to.x - from.x, to.y - from.y};
    const double squared = fmax(way.x * way.x + way.y * way.y, 1e-9);
    const int margin = (int)pen.width / 2 + 2;
    const int left = (int)fmin(from.x, to.x) - margin, right = (int)fmax(from.x, to.x) + margin;
    const int top = (int)fmin(from.y, to.y) - margin, bottom = (int)fmax(from.y, to.y) + margin;
    for (int y = top; y <= bottom; y++)
        for (int x = left; x <= right; x++) {
            const struct spot at = {x + 0.5 - from.x, y + 0.5 - from.y};
            const double share = (at.x * way.x + at.y * way.y) / squared;
            const double along = share < 0 ? 0 : share > 1 ? 1 : share;
            stroke_pixel(view, x, y, (struct spot){at.x - along * way.x, at.y - along * way.y}, 0, pen);
        }
}

void draw_circle(const struct view *view, struct spot centre, double radius, struct pen pen)
{
    for (int y = 0; y < view->height; y++)
        for (int x = 0; x < view->width; x++)
            stroke_pixel(view, x, y, (struct spot){x + 0.5 - centre.x, y + 0.5 - centre.y}, radius, pen);
}

static struct spot glyph_spot(const char *digits, struct spot corner, double unit)
{
    return (struct spot){corner.x + (digits[0] - '0') * unit, corner.y + (digits[1] - '0') * unit};
}

void draw_text(const struct view *view, struct spot top_left, double height, const char *text, struct pen pen)
{
    const double unit = height / GLYPH_HEIGHT;
    for (; *text; text++) {
        for (const char *point = glyphs[*text & 127]; point && point[2]; point += point[2] == ' ' ? 3 : 2)
            if (point[2] != ' ')
                draw_line(view, glyph_spot(point, top_left, unit), glyph_spot(point + 2, top_left, unit),
                          pen);
        top_left.x += GLYPH_ADVANCE * unit;
    }
}
