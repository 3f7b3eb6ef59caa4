/* Temporary files that buffer a pipe, so that the catalogue is never locked while one is slow. */
#include "importers/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 65536
};

static stipple_status fail(stipple_error *error)
{
    if (errno == ENOMEM)
        return FAIL_NO_MEMORY(error);
    return FAIL(error, STIPPLE_IO, "a temporary file failed: %s; set TMPDIR to a folder with room",
                strerror(errno));
}

/* /tmp is often kept in memory, which is the last resort, as on a board whose storage is all read-only. */
stipple_status scratch_open(FILE **scratch, stipple_error *error)
{
    const char *const folders[] = {getenv("TMPDIR"), "/var/tmp", "/tmp"};
    int file = -1;
    for (size_t i = 0; file < 0 && i < sizeof folders / sizeof *folders; i++)
        file = folders[i] ? open(folders[i], O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1;
    if (file < 0)
        file = memfd_create("stipple", MFD_CLOEXEC);
    *scratch = file < 0 ? NULL : fdopen(file, "w+");
    if (file >= 0 && !*scratch)
        close(file);
    return *scratch ? STIPPLE_OK : fail(error);
}

stipple_status scratch_rewind(FILE *scratch, stipple_error *error)
{
    return ferror(scratch) || fseeko(scratch, 0, SEEK_SET) != 0 ? fail(error) : STIPPLE_OK;
}

stipple_status scratch_send(FILE *scratch, FILE *stream, stipple_error *error)
{
    TRY(scratch_rewind(scratch, error));
    char block[BLOCK_SIZE];
    for (size_t size; !ferror(stream) && (size = fread(block, 1, sizeof block, scratch)) > 0;)
        fwrite(block, 1, size, stream);
    return ferror(scratch) ? fail(error) : STIPPLE_OK;
}

static stipple_status take_block(struct pollfd *input, FILE *scratch, stipple_error *error)
{
    char block[BLOCK_SIZE];
    const ssize_t size = read(input->fd, block, sizeof block);
    if (size < 0)
        return errno == EAGAIN ? STIPPLE_OK
                               : FAIL(error, STIPPLE_IO, "the input cannot be read: %s", strerror(errno));
    if (size > 0)
        return fwrite(block, 1, (size_t)size, scratch) == (size_t)size ? STIPPLE_OK : fail(error);
    input->fd = -1;
    return scratch_rewind(scratch, error);
}

static stipple_status fill(FILE *const *streams, FILE **scratches, stipple_error *error)
{
    struct pollfd inputs[2] = {{.fd = -1}, {.fd = -1}};
    for (size_t i = 0; i < 2; i++)
        if (streams[i] && lseek(fileno(streams[i]), 0, SEEK_CUR) < 0) {
            inputs[i] = (struct pollfd){.fd = fileno(streams[i]), .events = POLLIN};
            TRY(scratch_open(&scratches[i], error));
        }
    while (inputs[0].fd >= 0 || inputs[1].fd >= 0) {
        if (poll(inputs, 2, -1) < 0)
            return fail(error);
        for (size_t i = 0; i < 2; i++)
            if (inputs[i].revents)
                TRY(take_block(&inputs[i], scratches[i], error));
    }
    return STIPPLE_OK;
}

stipple_status scratch_gather(FILE *streams[static 2], stipple_error *error)
{
    FILE *scratches[2] = {NULL, NULL};
    const stipple_status status = fill(streams, scratches, error);
    for (size_t i = 0; i < 2; i++)
        if (scratches[i]) {
            if (streams[i] != stdin)
                fclose(streams[i]);
            streams[i] = scratches[i];
        }
    return status;
}
