/* Reads the start of HEVC's sequence parameter set (H.265, 7.3.2.2) and of AV1's sequence header (5.5). */
#include "codec/formats/heif_items.h"

enum {
    HEVC_SETTINGS_HEADER = 22,
    HEVC_SEQUENCE = 33,
    HEVC_PROFILE_BITS = 88,
    HEVC_LEVEL_BITS = 8,
    AV1_SEQUENCE = 1
};

/* Past their end, the bits are zeros. */
struct bits {
    struct span unread;
    bool is_escaped; /* as in HEVC, where a 3 after two zeros is no data */
    uint32_t last_bytes;
    unsigned left;
};

/* Gives the last 32 of them. */
static uint32_t take_bits(struct bits *bits, unsigned count)
{
    uint32_t value = 0;
    for (; count > 0; count--) {
        while (bits->left == 0) {
            bits->last_bytes = bits->last_bytes << 8 | span_take_big_endian(&bits->unread, 1);
            bits->left = bits->is_escaped && (bits->last_bytes & 0xffffff) == 3 ? 0 : 8;
        }
        value = value << 1 | (bits->last_bytes >> --bits->left & 1);
    }
    return value;
}

static uint32_t take_exp_golomb(struct bits *bits)
{
    unsigned zeros = 0;
    while (zeros < 31 && !take_bits(bits, 1))
        zeros++;
    return (1U << zeros) - 1 + take_bits(bits, zeros);
}

static uint64_t hevc_sequence_pixels(struct span unit)
{
    struct bits bits = {.unread = unit, .is_escaped = true, .last_bytes = UINT32_MAX};
    take_bits(&bits, 16 + 4); /* the unit's header, and an id */
    const unsigned layers = take_bits(&bits, 3);
    take_bits(&bits, 1 + HEVC_PROFILE_BITS + HEVC_LEVEL_BITS);
    unsigned layer_bits = layers > 0 ? 2 * (8 - layers) : 0;
    for (unsigned layer = 0; layer < layers; layer++) {
        layer_bits += take_bits(&bits, 1) * HEVC_PROFILE_BITS;
        layer_bits += take_bits(&bits, 1) * HEVC_LEVEL_BITS;
    }
    take_bits(&bits, layer_bits);
    take_exp_golomb(&bits);
    take_bits(&bits, take_exp_golomb(&bits) == 3); /* 4:4:4 has one more flag */
    const uint64_t width = take_exp_golomb(&bits), height = take_exp_golomb(&bits);
    return bits.unread.size > 0 ? width * height : 0;
}

uint64_t coded_hevc_pixels(struct span settings)
{
    span_take(&settings, HEVC_SETTINGS_HEADER);
    for (uint32_t kinds = span_take_big_endian(&settings, 1); kinds > 0; kinds--) {
        const uint32_t kind = span_take_big_endian(&settings, 1) & 63;
        for (uint32_t units = span_take_big_endian(&settings, 2); units > 0 && settings.size > 0; units--) {
            const struct span unit = span_take(&settings, span_take_big_endian(&settings, 2));
            if (kind == HEVC_SEQUENCE)
                return hevc_sequence_pixels(unit);
        }
    }
    return 0;
}

static uint64_t av1_sequence_pixels(struct span unit)
{
    struct bits bits = {.unread = unit};
    take_bits(&bits, 3 + 1);   /* the profile, and whether it is a still */
    if (take_bits(&bits, 1)) { /* the short form, which has only a level */
        take_bits(&bits, 5);
    } else {
        if (take_bits(&bits, 1)) /* timing, which stills lack */
            return 0;
        const bool has_delays = take_bits(&bits, 1);
        for (uint32_t points = take_bits(&bits, 5) + 1; points > 0; points--) {
            take_bits(&bits, 12);
            take_bits(&bits, take_bits(&bits, 5) > 7); /* a high level has a tier */
            take_bits(&bits, has_delays && take_bits(&bits, 1) ? 4 : 0);
        }
    }
    const unsigned width_bits = take_bits(&bits, 4) + 1, height_bits = take_bits(&bits, 4) + 1;
    const uint64_t width = take_bits(&bits, width_bits) + 1;
    return width * (take_bits(&bits, height_bits) + 1);
}

static uint32_t take_leb128(struct span *data)
{
    uint32_t value = 0;
    for (uint32_t shift = 0, byte = 0x80; shift < 56 && byte & 0x80; shift += 7) {
        byte = span_take_big_endian(data, 1);
        value |= (uint32_t)((uint64_t)(byte & 0x7f) << shift);
    }
    return value;
}

/* The sequence header comes first, or after a delimiter. */
uint64_t coded_av1_pixels(struct span data)
{
    for (int place = 0; place < 2; place++) {
        const uint32_t header = span_take_big_endian(&data, 1);
        span_take(&data, header >> 2 & 1); /* an extension */
        const struct span unit = span_take(&data, header & 2 ? take_leb128(&data) : data.size);
        if (header >> 3 == AV1_SEQUENCE)
            return av1_sequence_pixels(unit);
    }
    return 0;
}
