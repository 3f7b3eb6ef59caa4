/* A file that stipple_embed (Embed.cmake) compiled into the program. */
#ifndef STIPPLE_EMBEDDED_H
#define STIPPLE_EMBEDDED_H

#include <stddef.h>

struct embedded_file {
    const char *name;
    const unsigned char *bytes;
    size_t size;
};

#endif
