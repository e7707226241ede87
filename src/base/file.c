#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sizes.h"

enum {
    LARGEST_WRITE = 1 << 30,    /* macOS refuses 2 GB in one call */
    LONGEST_PARTIAL_STEM = 200, /* with the suffix, within the usual 255 bytes of a name */
};

static const char *remedy_for(int number) {
    switch (number) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return "free some space or choose another disk";
    case EACCES:
    case EPERM:
    case EROFS:
        return "check its permissions or choose another path";
    case EWOULDBLOCK:
        return "another program is writing it, so wait or choose another path";
    case EISDIR:
        return "name a file";
    case EIO:
        return "check the disk";
    default:
        return "check the path";
    }
}

Status file_failure(const char *action, const char *path, int number, Error *error) {
    return FAIL(error, SCRAWL_IO_FAILED, "cannot %s %s: %s; %s", action, path, strerror(number),
                remedy_for(number));
}

/* The text of a buffer as a string of its own, or NULL if memory ran out. */
static char *finished(Buffer *text) {
    if (text->failed)
        buffer_free(text);
    return text->data;
}

char *path_join(const char *folder, const char *name) {
    size_t length = strlen(folder);
    Buffer path = {0};
    buffer_printf(&path, "%s%s%s", folder, length && folder[length - 1] != '/' ? "/" : "", name);
    return finished(&path);
}

bool place_exists(Place place) {
    struct stat facts;
    return fstatat(place.folder, place.name, &facts, AT_SYMLINK_NOFOLLOW) == 0;
}

bool path_exists(const char *path) {
    return place_exists(place_of(path));
}

bool path_is_same(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && same_inode(&a, &b);
}

bool path_is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

/* The length of "a/b/" in "a/b/c". */
static size_t folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

static char *partial_path(const char *path) {
    size_t folder = folder_length(path);
    Buffer partial = {0};
    buffer_printf(&partial, "%.*s.%.*s" PARTIAL_SUFFIX, (int)folder, path, LONGEST_PARTIAL_STEM,
                  path + folder);
    return finished(&partial);
}

/* A new name lasts through a power cut only once its folder is synced. Some file systems cannot
 * sync a folder, and a folder may be writable without being readable; neither is a failure.
 * Borrows a byte of `path`. Returns 0 or an errno. */
static int sync_folder_of(int base, char *path) {
    size_t length = folder_length(path);
    char borrowed = path[length];
    path[length] = '\0';
    int folder = openat(base, length ? path : ".", O_RDONLY | O_CLOEXEC);
    path[length] = borrowed;
    if (folder < 0)
        return 0;
    int number = fsync(folder) == 0 || errno == EINVAL || errno == ENOTSUP ? 0 : errno;
    close(folder);
    return number;
}

/* On an SMB share, a lock that another holds gives EACCES (flock(2), "CIFS details"). */
int place_lock(Place place, int *descriptor) {
    *descriptor = openat(place.folder, place.name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (*descriptor < 0)
        return errno;
    bool taken = flock(*descriptor, LOCK_EX | LOCK_NB) != 0 && (errno == EWOULDBLOCK || errno == EACCES);
    /* The lock's last holder may have renamed or removed this very file since it was opened. */
    struct stat opened, named;
    if (!taken && fstat(*descriptor, &opened) == 0 && fstatat(place.folder, place.name, &named, 0) == 0 &&
        same_inode(&opened, &named))
        return 0;
    close(*descriptor);
    *descriptor = -1;
    return EWOULDBLOCK;
}

static int open_partial(AtomicFile *file) {
    int number = place_lock((Place){file->folder, file->partial, file->path}, &file->descriptor);
    return number || ftruncate(file->descriptor, 0) == 0 ? number : errno;
}

static void release(AtomicFile *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->name);
    free(file->partial);
    *file = (AtomicFile){.descriptor = -1};
}

Status atomic_file_open(AtomicFile *file, Place place, Error *error) {
    const char *path = place.path;
    struct stat target, link;
    bool exists = fstatat(place.folder, place.name, &target, 0) == 0;
    bool direct = exists && !S_ISREG(target.st_mode);
    bool linked = exists && !direct && lstat(path, &link) == 0 && S_ISLNK(link.st_mode) &&
                  stat(path, &link) == 0 && same_inode(&link, &target);
    *file = (AtomicFile){.name = linked ? realpath(path, NULL) : strdup(place.name),
                         .path = path,
                         .folder = place.folder,
                         .descriptor = -1};
    if (file->name && !direct)
        file->partial = partial_path(file->name);
    if (!file->name || (!direct && !file->partial)) {
        release(file);
        return FAIL_NO_MEMORY(error, "a file's name");
    }
    int number;
    if (direct) {
        file->descriptor = openat(place.folder, place.name, O_WRONLY | O_CLOEXEC);
        number = file->descriptor < 0 ? errno : 0;
    } else {
        number = path[0] ? open_partial(file) : ENOENT;
    }
    if (number) {
        release(file);
        return file_failure("write", path, number, error);
    }
    if (exists && !direct) /* a private file stays private, on a file system that has permissions */
        (void)fchmod(file->descriptor, (target.st_mode & 0777) | S_IWUSR);
    return SCRAWL_OK;
}

void atomic_file_write(AtomicFile *file, const void *bytes, size_t size) {
    size_t done = 0;
    while (done < size && !file->failure) {
        ssize_t written =
            write(file->descriptor, (const char *)bytes + done, MIN(size - done, LARGEST_WRITE));
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            file->failure = written == 0 ? ENOSPC : errno;
    }
}

/* On macOS, fsync leaves the data in the drive's own cache. */
static int sync_to_disk(int descriptor) {
#ifdef F_FULLFSYNC
    if (fcntl(descriptor, F_FULLFSYNC) == 0)
        return 0;
#endif
    return fsync(descriptor);
}

Status atomic_file_commit(AtomicFile *file, Error *error) {
    int number = file->failure;
    if (file->partial) {
        if (!number && (sync_to_disk(file->descriptor) != 0 ||
                        renameat(file->folder, file->partial, file->folder, file->name) != 0))
            number = errno;
        if (number)
            unlinkat(file->folder, file->partial, 0);
        else
            number = sync_folder_of(file->folder, file->name);
    }
    Status status = number ? file_failure("write", file->path, number, error) : SCRAWL_OK;
    release(file);
    return status;
}

void atomic_file_discard(AtomicFile *file) {
    if (file->partial)
        unlinkat(file->folder, file->partial, 0);
    release(file);
}

Status file_write(Place place, const void *bytes, size_t size, Error *error) {
    AtomicFile file;
    TRY(atomic_file_open(&file, place, error));
    atomic_file_write(&file, bytes, size);
    return atomic_file_commit(&file, error);
}

Status file_write_buffer(Place place, Buffer *content, Error *error) {
    Status status = content->failed ? FAIL_NO_MEMORY(error, "a file's content")
                                    : file_write(place, buffer_text(content), content->size, error);
    buffer_free(content);
    return status;
}

Status file_remove(Place place, Error *error) {
    char *partial = partial_path(place.name);
    if (!partial)
        return FAIL_NO_MEMORY(error, "a file's name");
    unlinkat(place.folder, partial, 0);
    free(partial);
    return unlinkat(place.folder, place.name, 0) == 0 || errno == ENOENT
               ? SCRAWL_OK
               : file_failure("remove", place.path, errno, error);
}

static Status read_to_end(int descriptor, const char *path, size_t limit, Buffer *content, Error *error) {
    struct stat facts;
    bool too_large =
        fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode) && (size_t)facts.st_size > limit;
    while (!too_large) {
        char piece[16384];
        ssize_t count = read(descriptor, piece, sizeof piece);
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            return file_failure("read", path, errno, error);
        buffer_append(content, piece, (size_t)count);
        if (content->failed)
            return FAIL_NO_MEMORY(error, path);
        if (count == 0)
            return SCRAWL_OK;
        too_large = content->size > limit;
    }
    return FAIL(error, SCRAWL_BAD_INPUT, "%s is larger than the limit of %zu bytes; is it the right file?",
                path, limit);
}

Status file_read(Place place, size_t limit, Buffer *content, Error *error) {
    const char *path = place.path;
    *content = (Buffer){0};
    int descriptor = openat(place.folder, place.name, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return file_failure("read", path, errno, error);
    Status status = read_to_end(descriptor, path, limit, content, error);
    close(descriptor);
    if (status != SCRAWL_OK)
        buffer_free(content);
    return status;
}

/* Returns 0 or an errno. */
static int make_one_folder(char *path) {
    if (mkdir(path, 0777) == 0)
        return sync_folder_of(AT_FDCWD, path);
    int number = errno == EEXIST ? ENOTDIR : errno;
    return path_is_folder(path) ? 0 : number;
}

Status folder_make(const char *path, Error *error) {
    char *prefix = strdup(path);
    if (!prefix)
        return FAIL_NO_MEMORY(error, "a folder's name");
    int number = 0;
    for (size_t i = 0; path[i] && !number; i++) {
        if (i > 0 && path[i] == '/') {
            prefix[i] = '\0';
            number = make_one_folder(prefix);
            prefix[i] = '/';
        }
    }
    if (!number)
        number = make_one_folder(prefix);
    free(prefix);
    return number ? file_failure("make the folder", path, number, error) : SCRAWL_OK;
}

Status folder_make_parent(const char *path, Error *error) {
    size_t length = folder_length(path);
    if (length == 0)
        return SCRAWL_OK;
    char *parent = strndup(path, length);
    Status status = parent ? folder_make(parent, error) : FAIL_NO_MEMORY(error, "a folder's name");
    free(parent);
    return status;
}
