#include "text/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sizes.h"
#include "text/limits.h"

/* zlib ignores what follows the compressed data. It reads this little ahead, so that the rest can be seen. */
enum { GZIP_READ_AHEAD = 512, GZIP_FIRST_BYTE = 0x1f };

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
    z_off_t packed = size > TEXT_FREE_EXPANSION && !source->expected ? gzoffset(source->gzip) : -1;
    if (packed > 0 && size / TEXT_MAX_EXPANSION > (uint64_t)packed)
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "%s expands to over %d times its size, which no real text does; if it is one, "
                    "decompress it with gunzip first",
                    source->name.text, TEXT_MAX_EXPANSION);
    return SCRAWL_OK;
}

static Status open_file(Source *source, const TextSource *input, Error *error) {
    if (input->bytes) { /* zlib reads only descriptors */
        source->file = tmpfile();
        if (!source->file || fwrite(input->bytes, 1, input->size, source->file) < input->size ||
            fseek(source->file, 0, SEEK_SET) != 0)
            return file_failure("make a temporary copy of", source->name.text, errno, error);
    } else if (strcmp(input->path, "-") == 0) {
        source->file = fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "r");
    } else {
        source->file = fopen(input->path, "re");
    }
    struct stat about;
    if (!source->file || fstat(fileno(source->file), &about) != 0)
        return file_failure("read", source->name.text, errno, error);
    source->expected = S_ISREG(about.st_mode) ? (uint64_t)about.st_size : 0;
    int flags = fcntl(fileno(source->file), F_GETFL);
    if (flags & O_NONBLOCK && fcntl(fileno(source->file), F_SETFL, flags & ~O_NONBLOCK) == 0)
        source->flags_to_restore = flags;
    return SCRAWL_OK;
}

Status source_open(Source *source, const TextSource *input, bool literal, Error *error) {
    *source = (Source){.name = source_name(input->path), .expected = input->size};
    if (input->bytes && input->size && *(const uint8_t *)input->bytes != GZIP_FIRST_BYTE) {
        source->file = fmemopen((void *)input->bytes, input->size, "r");
        return source->file ? SCRAWL_OK : FAIL_NO_MEMORY(error, "reading the text");
    }
    TRY(open_file(source, input, error));
    const char *dot = strrchr(input->path, '.');
    if (!literal || (dot && strcasecmp(dot, ".gz") == 0)) {
        int descriptor = fcntl(fileno(source->file), F_DUPFD_CLOEXEC, 0);
        source->gzip = gzdopen(descriptor, "r");
        if (!source->gzip) {
            Status status = file_failure("read", source->name.text, errno, error);
            close(descriptor);
            return status;
        }
        gzbuffer(source->gzip, GZIP_READ_AHEAD);
        source->expected = gzdirect(source->gzip) ? source->expected : 0;
    }
    return check_size(source, source->expected, error);
}

/* Whether the compressed data ended as it should: whole, and followed by nothing or by zeros. */
static Status check_end(const Source *source, Error *error) {
    int code = Z_OK, next = 0;
    if (source->gzip)
        gzerror(source->gzip, &code);
    if (code == Z_ERRNO || ferror(source->file))
        return file_failure("read", source->name.text, errno, error);
    if (code == Z_MEM_ERROR)
        return FAIL_NO_MEMORY(error, "decompression");
    while (code == Z_OK && source->gzip && !gzdirect(source->gzip) && next == 0)
        next = getc(source->file);
    if (code == Z_OK && next <= 0)
        return SCRAWL_OK;
    return FAIL(error, SCRAWL_BAD_INPUT, "%s is a damaged gzip file (%s); download or compress it again",
                source->name.text,
                code == Z_OK          ? "other data follows its end"
                : code == Z_BUF_ERROR ? "it is cut short"
                                      : "invalid data");
}

Status source_read(Source *source, char *bytes, size_t room, size_t *size, Error *error) {
    *size = source->gzip ? gzfread(bytes, 1, room, source->gzip) : fread(bytes, 1, room, source->file);
    source->delivered += *size;
    return *size < room ? check_end(source, error) : check_size(source, source->delivered, error);
}

void source_close(Source *source) {
    if (source->flags_to_restore)
        fcntl(fileno(source->file), F_SETFL, source->flags_to_restore);
    if (source->gzip)
        gzclose(source->gzip);
    if (source->file)
        fclose(source->file);
}
