/*
 * bench_http_search CATALOGUE PORT IMAGE: the best microseconds of one search through the C API and through a
 * running `stipple serve`, on a kept connection. The two take turns.
 */
#include "base/file.h"

#include <stipple/describe.h>
#include <stipple/search.h>

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 8,
    SEARCHES = 50
};

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void need(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "failed: %s\n", what);
    exit(1);
}

static stipple_status count_match(void *count, size_t query, const stipple_photo *photo, double distance,
                                  stipple_error *error)
{
    ++*(size_t *)count;
    return STIPPLE_OK;
}

static void search_directly(stipple_catalogue *catalogue, const stipple_describer *describer,
                            const struct buffer *image)
{
    stipple_picture *picture;
    int8_t vector[256];
    size_t matches = 0;
    need(!stipple_picture_decode(image->bytes, image->size, &picture, NULL), "decoding");
    need(!stipple_describe(describer, picture, vector, NULL), "describing");
    const stipple_search search = {.vectors = vector, .count = 1, .k = 10};
    need(!stipple_search_photos(catalogue, &search, count_match, &matches, NULL) && matches == 10,
         "searching");
    stipple_picture_destroy(picture);
}

static void search_by_http(int server, const struct buffer *image)
{
    static char text[65536];
    const int size =
        snprintf(text, sizeof text,
                 "POST /api/similar HTTP/1.1\r\nHost: localhost\r\nContent-Length: %zu\r\n\r\n", image->size);
    need(send(server, text, size, MSG_MORE) == size &&
             write(server, image->bytes, image->size) == (ssize_t)image->size,
         "sending");
    for (ssize_t got = 0; got < 2 || strcmp(text + got - 2, "}\n") != 0;) {
        const ssize_t more = read(server, text + got, sizeof text - 1 - got);
        need(more > 0, "receiving");
        text[got += more] = '\0';
    }
    need(strstr(text, "\"matches\":[{"), text);
}

int main(int count, char **words)
{
    need(count == 4, "usage");
    stipple_catalogue *catalogue;
    stipple_describer *describer;
    struct buffer image = {0};
    need(!stipple_catalogue_open(words[1], STIPPLE_READ, &catalogue, NULL), "opening");
    need(!stipple_describer_create(catalogue, NULL, &describer, NULL) &&
             !file_read(words[3], 1 << 26, &image, NULL),
         "reading");

    const struct sockaddr_in address = {
        AF_INET, htons(strtol(words[2], NULL, 10)), {htonl(INADDR_LOOPBACK)}, {0}};
    const int server = socket(AF_INET, SOCK_STREAM, 0), yes = 1;
    need(connect(server, (const struct sockaddr *)&address, sizeof address) == 0, "connecting");
    setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);

    double best[2] = {1e9, 1e9};
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        const double began = microseconds();
        for (int i = 0; i < SEARCHES; i++) {
            if (turn % 2)
                search_by_http(server, &image);
            else
                search_directly(catalogue, describer, &image);
        }
        const double each = (microseconds() - began) / SEARCHES;
        best[turn % 2] = each < best[turn % 2] ? each : best[turn % 2];
    }
    printf("%f %f\n", best[0], best[1]);
    return 0;
}
