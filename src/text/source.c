#include "text/source.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sizes.h"
#include "text/limits.h"

enum { GZIP_WINDOW = 16 + MAX_WBITS }; /* zlib's way to ask for the gzip wrapper */

Status sources_of_paths(const char *const *paths, int count, TextSource **sources, Error *error) {
    *sources = calloc((size_t)MAX(count, 1), sizeof **sources);
    if (!*sources)
        return FAIL_NO_MEMORY(error, "the list of files");
    for (int i = 0; i < count; i++)
        (*sources)[i].path = paths[i];
    return SCRAWL_OK;
}

Printable source_name(const char *path) {
    return printable(strcmp(path, "-") == 0 ? "standard input" : path);
}

bool source_has_ending(const char *path, const char *const *endings) {
    size_t size = strlen(path);
    size -= size > 3 && strcasecmp(path + size - 3, ".gz") == 0 ? 3 : 0;
    for (; *endings; endings++) {
        size_t length = strlen(*endings);
        if (size > length && strncasecmp(path + size - length, *endings, length) == 0)
            return true;
    }
    return false;
}

static Status check_size(const Source *source, uint64_t size, Error *error) {
    if (size > TEXT_MAX_BYTES)
        return FAIL(error, SCRAWL_BAD_INPUT, "%s is larger than the limit of %d GiB; use a part of it",
                    source->name.text, (int)(TEXT_MAX_BYTES >> 30));
    if (size > TEXT_FREE_EXPANSION && source->gzip && size / TEXT_MAX_EXPANSION > source->fetched)
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "%s expands to over %d times its size, which no real text does; if it is one, "
                    "decompress it with gunzip first",
                    source->name.text, TEXT_MAX_EXPANSION);
    return SCRAWL_OK;
}

/* Fills `raw`, however few bytes a pipe gives at a time. */
static Status fetch(Source *source, Error *error) {
    const TextSource *input = source->input;
    size_t size = input->bytes ? MIN(sizeof source->raw, input->size - source->fetched) : 0;
    if (input->bytes)
        memcpy(source->raw, (const char *)input->bytes + source->fetched, size);
    for (ssize_t got = 1; !input->bytes && got && size < sizeof source->raw; size += (size_t)MAX(got, 0)) {
        got = read(source->descriptor, source->raw + size, sizeof source->raw - size);
        if (got < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = source->descriptor, .events = POLLIN}, 1, -1);
        else if (got < 0 && errno != EINTR)
            return file_failure("read", source->name.text, errno, error);
    }
    source->drained = size < sizeof source->raw;
    source->zlib.next_in = source->raw;
    source->zlib.avail_in = (unsigned)size;
    source->fetched += size;
    return SCRAWL_OK;
}

Status source_open(Source *source, const TextSource *input, bool literal, Error *error) {
    const char *path = input->path, *dot = strrchr(path, '.');
    *source = (Source){.name = source_name(path), .expected = input->size, .input = input, .descriptor = -1};
    if (!input->bytes) {
        source->descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                    : open(path, O_RDONLY | O_CLOEXEC);
        struct stat about;
        if (source->descriptor < 0 || fstat(source->descriptor, &about) != 0)
            return file_failure("read", source->name.text, errno, error);
        source->expected = S_ISREG(about.st_mode) ? (uint64_t)about.st_size : 0;
    }
    TRY(fetch(source, error));
    source->gzip =
        memcmp(source->raw, "\x1f\x8b\x08", 3) == 0 && (!literal || (dot && !strcasecmp(dot, ".gz")));
    if (!source->gzip)
        return check_size(source, source->expected, error);
    source->expected = 0;
    return inflateInit2(&source->zlib, GZIP_WINDOW) == Z_OK ? SCRAWL_OK
                                                            : FAIL_NO_MEMORY(error, "decompression");
}

static Status damaged(const Source *source, const char *reason, Error *error) {
    return FAIL(error, SCRAWL_BAD_INPUT, "%s is a damaged gzip file (%s); download or compress it again",
                source->name.text, reason);
}

/* A gzip file is any number of members, as `cat a.gz b.gz` makes, and zeros may pad each. zlib's gzread
 * would stop in silence at those, or at other data, and cannot tell how much of a pipe it has read. */
static Status inflate_some(Source *source, Error *error) {
    z_stream *zlib = &source->zlib;
    if (!source->inside_member && zlib->next_in[0] != 0x1f) {
        zlib->avail_in--;
        return *zlib->next_in++ ? damaged(source, "other data follows its end", error) : SCRAWL_OK;
    }
    int result = inflate(zlib, Z_NO_FLUSH);
    source->inside_member = result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        result = inflateReset(zlib);
    if (result == Z_MEM_ERROR)
        return FAIL_NO_MEMORY(error, "decompression");
    return result == Z_OK ? SCRAWL_OK : damaged(source, "invalid data", error);
}

Status source_read(Source *source, char *bytes, size_t room, size_t *size, Error *error) {
    z_stream *zlib = &source->zlib;
    for (*size = 0; *size < room && (zlib->avail_in || !source->drained);) {
        if (!zlib->avail_in) {
            TRY(fetch(source, error));
        } else if (source->gzip) {
            zlib->next_out = (uint8_t *)bytes + *size;
            zlib->avail_out = (unsigned)(room - *size);
            TRY(inflate_some(source, error));
            *size = room - zlib->avail_out;
        } else {
            unsigned count = (unsigned)MIN(zlib->avail_in, room - *size);
            memcpy(bytes + *size, zlib->next_in, count);
            zlib->next_in += count;
            zlib->avail_in -= count;
            *size += count;
        }
    }
    if (*size < room && source->inside_member)
        return damaged(source, "it is cut short", error);
    source->delivered += *size;
    return check_size(source, source->delivered, error);
}

void source_close(Source *source) {
    inflateEnd(&source->zlib); /* harmless if it never began */
    if (source->descriptor >= 0)
        close(source->descriptor);
}
