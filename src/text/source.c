#include "text/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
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

static Status check_size(const Source *source, uint64_t size, Error *error) {
    if (size > TEXT_MAX_BYTES)
        return FAIL(error, SCRAWL_BAD_INPUT, "%s is larger than the limit of %d GiB; use a part of it",
                    source->name.text, (int)(TEXT_MAX_BYTES >> 30));
    if (source->gzip && size > TEXT_FREE_EXPANSION && size / TEXT_MAX_EXPANSION > source->fetched)
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "%s expands to over %d times its size, which no real text does; if it is one, "
                    "decompress it with gunzip first",
                    source->name.text, TEXT_MAX_EXPANSION);
    return SCRAWL_OK;
}

/* Fills `raw`, however few bytes a pipe gives at a time. */
static Status fetch(Source *source, Error *error) {
    size_t size = 0;
    if (source->memory) {
        size = MIN(sizeof source->raw, source->memory_size - source->fetched);
        memcpy(source->raw, source->memory + source->fetched, size);
        source->drained = size < sizeof source->raw;
    }
    while (size < sizeof source->raw && !source->drained) {
        ssize_t got = read(source->descriptor, source->raw + size, sizeof source->raw - size);
        if (got < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = source->descriptor, .events = POLLIN}, 1, -1);
        else if (got < 0 && errno != EINTR)
            return file_failure("read", source->name.text, errno, error);
        source->drained = got == 0;
        size += (size_t)MAX(got, 0);
    }
    source->zlib.next_in = source->raw;
    source->zlib.avail_in = (unsigned)size;
    source->fetched += size;
    return SCRAWL_OK;
}

static bool named_gz(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ".gz") == 0;
}

static Status open_path(Source *source, const char *path, Error *error) {
    source->descriptor =
        strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat about;
    if (source->descriptor < 0 || fstat(source->descriptor, &about) != 0)
        return file_failure("read", source->name.text, errno, error);
    source->expected = S_ISREG(about.st_mode) ? (uint64_t)about.st_size : 0;
    return SCRAWL_OK;
}

Status source_open(Source *source, const TextSource *input, bool literal, Error *error) {
    const char *path = input->path;
    *source = (Source){.name = source_name(path),
                       .expected = input->size,
                       .memory = input->bytes,
                       .memory_size = input->size,
                       .descriptor = -1};
    if (!input->bytes)
        TRY(open_path(source, path, error));
    TRY(fetch(source, error));
    if (source->fetched >= 3 && memcmp(source->raw, "\x1f\x8b\x08", 3) == 0 && (!literal || named_gz(path))) {
        if (inflateInit2(&source->zlib, GZIP_WINDOW) != Z_OK)
            return FAIL_NO_MEMORY(error, "decompression");
        source->gzip = true;
        source->expected = 0;
    }
    return check_size(source, source->expected, error);
}

static Status damaged(const Source *source, const char *reason, Error *error) {
    return FAIL(error, SCRAWL_BAD_INPUT, "%s is a damaged gzip file (%s); download or compress it again",
                source->name.text, reason ? reason : "invalid data");
}

/* A gzip file is any number of members, as `cat a.gz b.gz` makes, and may be padded with zeros. */
static Status inflate_some(Source *source, Error *error) {
    z_stream *zlib = &source->zlib;
    if (!source->inside_member && zlib->next_in[0] == 0) {
        zlib->next_in++;
        zlib->avail_in--;
        return SCRAWL_OK;
    }
    int result = inflate(zlib, Z_NO_FLUSH);
    source->inside_member = result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        result = inflateReset(zlib);
    if (result == Z_MEM_ERROR)
        return FAIL_NO_MEMORY(error, "decompression");
    return result == Z_OK ? SCRAWL_OK : damaged(source, zlib->msg, error);
}

static void copy_some(z_stream *zlib) {
    unsigned size = MIN(zlib->avail_in, zlib->avail_out);
    memcpy(zlib->next_out, zlib->next_in, size);
    zlib->next_in += size;
    zlib->avail_in -= size;
    zlib->next_out += size;
    zlib->avail_out -= size;
}

Status source_read(Source *source, char *bytes, size_t room, size_t *size, Error *error) {
    z_stream *zlib = &source->zlib;
    zlib->next_out = (unsigned char *)bytes;
    zlib->avail_out = (unsigned)room;
    while (zlib->avail_out && (zlib->avail_in || !source->drained)) {
        if (!zlib->avail_in)
            TRY(fetch(source, error));
        else if (source->gzip)
            TRY(inflate_some(source, error));
        else
            copy_some(zlib);
    }
    if (zlib->avail_out && source->inside_member)
        return damaged(source, "it is cut short", error);
    *size = room - zlib->avail_out;
    source->delivered += *size;
    return check_size(source, source->delivered, error);
}

void source_close(Source *source) {
    if (source->gzip)
        inflateEnd(&source->zlib);
    if (source->descriptor >= 0)
        close(source->descriptor);
}
