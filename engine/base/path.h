/* File names. The caller frees each string returned, which is NULL if memory ran out. */
#ifndef STIPPLE_BASE_PATH_H
#define STIPPLE_BASE_PATH_H

char *path_join(const char *folder, const char *name);

/* What follows the last slash; borrowed. */
const char *path_name(const char *path);

/* What comes before the last slash: "/" for a file at the top, and "" for a bare name. */
char *path_folder(const char *path);

/*
 * The one absolute spelling by which the catalogue knows a path, whether or not it exists now. Links to
 * folders are resolved, but a link to a file keeps its own name.
 */
char *path_absolute(const char *path);

#endif
