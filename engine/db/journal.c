/*
 * Sets aside a rollback journal that belongs to another file, as one does after a catalogue is copied over.
 *
 * The layout is in "The Rollback Journal" of sqlite.org/fileformat.html. SQLite changes page 1, which holds
 * the file's header, only once the journal has the old one. So the journal's own file has either the change
 * counter of that old page, or the next; and if the journal lacks page 1, it has not shrunk, nor has its
 * header grown.
 */
#include "db/store.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FILE_HEADER_SIZE = 100,
    COUNTER_AT = 24,
    PAGE_COUNT_AT = 28,
    VALID_FOR_AT = 92, /* the counter's value when the page count was last written */
    CHECKSUM_STRIDE = 200,
    MOST_TRIES = 5 /* for another program that is doing the same */
};

/* The header of a run of records, each of which is a page's number, its old contents and a checksum. */
struct segment {
    uint32_t records;
    uint32_t nonce;
    uint32_t old_pages;
    uint32_t sector_size;
    uint32_t page_size;
};

static uint32_t number_at(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static bool read_at(int journal, uint8_t *bytes, size_t size, off_t offset)
{
    return pread(journal, bytes, size, offset) == (ssize_t)size;
}

static bool is_block_size(uint32_t size)
{
    return size >= 512 && size <= 65536 && (size & (size - 1)) == 0;
}

/* `bytes` are the 28 of a segment's header. */
static bool parse_segment(const uint8_t *bytes, struct segment *segment)
{
    *segment = (struct segment){number_at(bytes + 8), number_at(bytes + 12), number_at(bytes + 16),
                                number_at(bytes + 20), number_at(bytes + 24)};
    return memcmp(bytes, "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7", 8) == 0 && is_block_size(segment->sector_size) &&
           is_block_size(segment->page_size);
}

static bool contradicts_page(int journal, const struct segment *segment, off_t offset, const uint8_t *header)
{
    uint8_t page[65536 + 4];
    if (!read_at(journal, page, segment->page_size + 4, offset))
        return false;
    uint32_t checksum = segment->nonce;
    for (int at = (int)segment->page_size - CHECKSUM_STRIDE; at > 0; at -= CHECKSUM_STRIDE)
        checksum += page[at];
    return checksum == number_at(page + segment->page_size) && memcmp(page, header, 16) == 0 &&
           number_at(header + COUNTER_AT) - number_at(page + COUNTER_AT) > 1;
}

static bool contradicts(int journal, const uint8_t *header, int64_t file_size)
{
    struct stat status;
    if (fstat(journal, &status) != 0)
        return false;
    struct segment first = {0}, segment;
    uint8_t bytes[28];
    for (off_t at = 0; at + (off_t)sizeof bytes <= status.st_size;) {
        if (!read_at(journal, bytes, sizeof bytes, at))
            return false;
        if (!parse_segment(bytes, &segment))
            break;
        first = at == 0 ? segment : first;
        at += segment.sector_size;
        for (uint32_t i = 0; i < segment.records && at < status.st_size; i++, at += segment.page_size + 8) {
            if (!read_at(journal, bytes, 4, at))
                return false;
            if (number_at(bytes) == 1)
                return contradicts_page(journal, &segment, at + 4, header);
        }
        at += (segment.sector_size - at % segment.sector_size) % segment.sector_size;
    }
    if (!first.page_size)
        return false;
    /* A file that was empty had no page 1 to save. */
    if (first.old_pages == 0)
        return number_at(header + COUNTER_AT) > 1;
    const bool has_count = number_at(header + VALID_FOR_AT) == number_at(header + COUNTER_AT);
    return (has_count && number_at(header + PAGE_COUNT_AT) > first.old_pages) ||
           file_size <= (int64_t)(first.old_pages - 1) * first.page_size;
}

/* Under a shared lock. */
static bool is_stale(sqlite3_file *file, const char *path)
{
    int has_writer = true;
    uint8_t header[FILE_HEADER_SIZE];
    sqlite3_int64 size;
    if (file->pMethods->xCheckReservedLock(file, &has_writer) != SQLITE_OK || has_writer ||
        file->pMethods->xFileSize(file, &size) != SQLITE_OK ||
        file->pMethods->xRead(file, header, sizeof header, 0) != SQLITE_OK ||
        memcmp(header, "SQLite format 3\0", 16) != 0 || memcmp(header + 68, "STPP", 4) != 0)
        return false;
    const int journal = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (journal < 0)
        return false;
    const bool is_foreign = contradicts(journal, header, size);
    close(journal);
    return is_foreign;
}

void journal_set_aside_if_stale(sqlite3 *connection)
{
    const char *path = sqlite3_filename_journal(sqlite3_db_filename(connection, "main"));
    if (!path || access(path, F_OK) != 0)
        return;
    char aside[FILENAME_MAX];
    snprintf(aside, sizeof aside, "%s.stale", path);
    sqlite3_file *file;
    sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    /* No RESERVED lock on the way, which would make other programs take a hot journal for a live one. */
    for (int tries = 0, result = SQLITE_BUSY; result == SQLITE_BUSY && tries < MOST_TRIES; tries++) {
        if (tries > 0)
            sqlite3_sleep(1 + getpid() % 4);
        result = file->pMethods->xLock(file, SQLITE_LOCK_SHARED);
        if (result == SQLITE_OK && is_stale(file, path) &&
            (result = file->pMethods->xLock(file, SQLITE_LOCK_EXCLUSIVE)) == SQLITE_OK)
            rename(path, aside);
        file->pMethods->xUnlock(file, SQLITE_LOCK_NONE);
    }
}
