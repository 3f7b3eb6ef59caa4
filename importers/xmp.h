/* Labels out as XMP sidecars, which Lightroom, digiKam and darktable read as keywords. */
#ifndef STIPPLE_IMPORTERS_XMP_H
#define STIPPLE_IMPORTERS_XMP_H

#include <stipple/export.h>

/*
 * Where a photo's sidecar goes: a.jpg.xmp, or a.xmp if `by_stem`; beside the photo, or at its whole path
 * under `folder`. The caller frees it. NULL if memory ran out.
 */
char *xmp_sidecar_path(const stipple_photo *photo, const char *folder, bool by_stem);

/* Makes any folders that it needs, and fails rather than replace a file. */
stipple_status xmp_write_sidecar(stipple_output_batch *batch, const char *path, const stipple_photo *photo,
                                 stipple_error *error);

#endif
