/* How every stipple function reports failure. */
#ifndef STIPPLE_ERROR_H
#define STIPPLE_ERROR_H

#ifdef __cplusplus
#define STIPPLE_API extern "C" __attribute__((visibility("default")))
#else
#define STIPPLE_API __attribute__((visibility("default")))
#endif

typedef enum stipple_status {
    STIPPLE_OK = 0,
    STIPPLE_INVALID,     /* an argument makes no sense */
    STIPPLE_NO_MEMORY,   /* an allocation failed */
    STIPPLE_IO,          /* a file could not be read or written */
    STIPPLE_NOT_IMAGE,   /* the bytes are no kind of image */
    STIPPLE_UNSUPPORTED, /* a format or version that this build cannot read */
    STIPPLE_DAMAGED,     /* an image, catalogue or stored model is corrupt or cut short */
    STIPPLE_TOO_LARGE,   /* past a stated limit */
    STIPPLE_NOT_FOUND,   /* no such catalogue, model, descriptor or row */
    STIPPLE_BUSY,        /* another program holds the catalogue */
    STIPPLE_CANCELLED    /* the caller's callback asked to stop */
} stipple_status;

/* What would put a failure right, so that a program can name its own command or button for that. */
typedef enum stipple_remedy {
    STIPPLE_REMEDY_NONE = 0,
    STIPPLE_REMEDY_CREATE,            /* make a catalogue */
    STIPPLE_REMEDY_OTHER_CATALOGUE,   /* open another file */
    STIPPLE_REMEDY_RECOVER,           /* open the catalogue with the right to write it */
    STIPPLE_REMEDY_CHECK,             /* check the catalogue */
    STIPPLE_REMEDY_BACK_UP,           /* copy the catalogue by a backup */
    STIPPLE_REMEDY_INDEX,             /* index again */
    STIPPLE_REMEDY_DESCRIBE,          /* index with the error's `descriptor` */
    STIPPLE_REMEDY_REPACK,            /* delete the packed copy of the vectors */
    STIPPLE_REMEDY_LABEL,             /* label some photos */
    STIPPLE_REMEDY_OTHER_MODEL,       /* name a model that the catalogue has */
    STIPPLE_REMEDY_FORGET_BACKGROUND, /* forget the backgrounds */
    STIPPLE_REMEDY_OVERWRITE,         /* allow a file to be replaced */
    STIPPLE_REMEDY_OTHER_FOLDER,      /* remove files to a folder, and not to the trash */
    STIPPLE_REMEDY_SEND_MJPEG,        /* have the camera send MJPEG */
    STIPPLE_REMEDY_REBUILD,           /* delete the index of the keypoints */
    STIPPLE_REMEDY_SEARCH_WHOLE       /* search by the look of the whole picture, and not by its details */
} stipple_remedy;

/* Filled in by a function that fails. The message names the cause, for a person to read. May be NULL. */
typedef struct stipple_error {
    stipple_status status;
    char message[1020];
    stipple_remedy remedy;
    char descriptor[128]; /* the one that STIPPLE_REMEDY_DESCRIBE means */
} stipple_error;

/* Fills in `error`, as a visitor that fails should. The arguments may include its present message. */
STIPPLE_API __attribute__((format(printf, 3, 4))) void
stipple_error_write(stipple_error *error, stipple_status status, const char *format, ...);

#endif
