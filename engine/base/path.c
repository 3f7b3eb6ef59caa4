#include "base/path.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *path_join(const char *folder, const char *name)
{
    char *path;
    return asprintf(&path, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name) < 0 ? NULL : path;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_folder(const char *path)
{
    const size_t size = (size_t)(path_name(path) - path);
    return strndup(path, size > 1 ? size - 1 : size);
}

/* Takes `folder`, and gives the path one name further down. */
static char *descend(char *folder, const char *name)
{
    char *path = strcmp(name, ".") == 0    ? strdup(folder)
                 : strcmp(name, "..") == 0 ? path_folder(folder)
                                           : path_join(folder, name);
    free(folder);
    struct stat status;
    if (!path || lstat(path, &status) != 0 || !S_ISLNK(status.st_mode) || stat(path, &status) != 0 ||
        !S_ISDIR(status.st_mode))
        return path;
    char *target = realpath(path, NULL);
    if (!target && errno != ENOMEM)
        return path;
    free(path);
    return target;
}

char *path_absolute(const char *path)
{
    char *names = strdup(path);
    if (!names)
        return NULL;
    char *absolute = path[0] == '/' ? strdup("/") : getcwd(NULL, 0);
    char *rest = NULL;
    for (char *name = strtok_r(names, "/", &rest); name && absolute; name = strtok_r(NULL, "/", &rest))
        absolute = descend(absolute, name);
    free(names);
    return absolute;
}
