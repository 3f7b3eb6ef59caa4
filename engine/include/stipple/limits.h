/* Every limit on input. Past one, a function fails with STIPPLE_TOO_LARGE before doing the work. */
#ifndef STIPPLE_LIMITS_H
#define STIPPLE_LIMITS_H

#define STIPPLE_MAX_PIXELS 500000000          /* width times height of an image */
#define STIPPLE_MAX_IMAGE_SIDE 1000000        /* its width, or its height */
#define STIPPLE_MAX_FILE_BYTES 1073741824     /* an image file */
#define STIPPLE_MAX_DECODING_BYTES 2147483648 /* memory for decoding one image, or many at once */
#define STIPPLE_MAX_JPEG_SCANS 500            /* passes in a progressive JPEG */
#define STIPPLE_MAX_METADATA_BYTES 16777216   /* a sidecar, or one block of metadata in an image */
#define STIPPLE_MAX_LABEL_BYTES 1024          /* a label, in UTF-8 */
#define STIPPLE_MAX_VECTOR_LENGTH 65536       /* values in an imported vector */
#define STIPPLE_MAX_LINE_BYTES 1048576        /* a line or record of an imported text file */
#define STIPPLE_MAX_FRAME_BYTES 67108864      /* a frame of a stream */
#define STIPPLE_MAX_UPLOAD_BYTES 134217728    /* the body of an HTTP request */
#define STIPPLE_MAX_MODEL_BYTES 900000000     /* a trained model, with its examples */
#define STIPPLE_MAX_THREADS 256               /* asking for more gives this many */
#define STIPPLE_MAX_BACKGROUNDS 8             /* learning another forgets the oldest */

/*
 * The vectors that one open catalogue caches for repeated searches: this much, or a quarter of memory if that
 * is less.
 */
#define STIPPLE_MAX_SEARCH_CACHE_BYTES 268435456

#endif
