/* Reading photos with their labels. */
#ifndef STIPPLE_DB_PHOTOS_SQL_H
#define STIPPLE_DB_PHOTOS_SQL_H

#include "base/ids.h"
#include "db/store.h"

#include <stipple/photos.h>

/* Visits one file, if it is still there. */
stipple_status store_visit_file(struct store *store, int64_t file_id, stipple_photo_visitor *visit,
                                void *context, stipple_error *error);

/* Visits those of the files that are still there. It takes no lock that the visitor would hold. */
stipple_status store_visit_files(struct store *store, const struct id_list *files,
                                 stipple_photo_visitor *visit, void *context, stipple_error *error);

/* Visits the files of an image, the present ones first. An image that was overwritten has none. */
stipple_status store_visit_image(struct store *store, int64_t image_id, stipple_photo_visitor *visit,
                                 void *context, stipple_error *error);

#endif
