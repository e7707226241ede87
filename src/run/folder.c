#include "run/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/printable.h"
#include "store/model_file.h"
#include "store/state_file.h"

enum { LONGEST_STEM = 100 };

/* "books/alice.txt.gz" gives "alice". */
static void add_stem(Buffer *name, const char *path) {
    size_t end = strlen(path);
    while (end > 0 && path[end - 1] == '/')
        end--;
    size_t start = end;
    while (start > 0 && path[start - 1] != '/')
        start--;
    if (end - start > 3 && memcmp(path + end - 3, ".gz", 3) == 0)
        end -= 3;
    for (size_t dot = end; dot > start; dot--) {
        if (path[dot - 1] == '.') {
            end = dot - 1;
            break;
        }
    }
    while (start < end && path[start] == '.')
        start++;
    while (end - start > LONGEST_STEM || (end > start && (path[end] & 0xc0) == 0x80))
        end--; /* to the start of a UTF-8 character */
    bool nameless = start == end || strcmp(path, "-") == 0 || strncmp(path, "/dev/", 5) == 0;
    if (nameless)
        buffer_puts(name, "text");
    else
        buffer_append(name, path + start, end - start);
}

/* mkdir fails on a name that exists, so two trainings that start together get different folders. */
Status run_folder_make_default(const char *text, char **folder, Error *error) {
    TRY(folder_make("runs", error));
    for (int number = 1;; number++) {
        Buffer name = {0};
        buffer_puts(&name, "runs/");
        add_stem(&name, text);
        buffer_printf(&name, "-%d", number);
        if (!name.failed && mkdir(name.data, 0777) == 0) {
            *folder = name.data;
            return SCRAWL_OK;
        }
        Status status = SCRAWL_OK;
        if (name.failed)
            status = FAIL_NO_MEMORY(error, "a folder's name");
        else if (errno != EEXIST)
            status = file_failure("make the folder", name.data, errno, error);
        buffer_free(&name);
        TRY(status);
    }
}

Status run_folder_open(RunFolder *folder, const char *path, Error *error) {
    static const char *const names[RUN_FILE_COUNT] = {[RUN_MODEL] = MODEL_FILE_NAME,
                                                      [RUN_METRICS] = "metrics.jsonl",
                                                      [RUN_REPORT] = "report.html",
                                                      [RUN_STATE] = STATE_FILE_NAME,
                                                      [RUN_LOCK] = ".scrawl-lock"};
    *folder = (RunFolder){0};
    if (!path[0])
        return FAIL(error, SCRAWL_BAD_USAGE, "the name of the run's folder is empty; give one");
    for (int i = 0; i < RUN_FILE_COUNT; i++)
        if (!(folder->paths[i] = path_join(path, names[i])))
            return FAIL_NO_MEMORY(error, "a file's name");
    return SCRAWL_OK;
}

/* The system drops the lock when its holder dies, so the file that a kill leaves stops no one. A file
 * system without locks is let through. */
Status run_folder_lock(RunFolder *folder, const char *path, Error *error) {
    const char *name = folder->paths[RUN_LOCK];
    int lock = open(name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (lock < 0)
        return file_failure("write in", path, errno, error);
    bool taken = flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    /* Its last holder may have removed the file since it was opened here. */
    struct stat opened, named;
    if (taken || fstat(lock, &opened) != 0 || stat(name, &named) != 0 || !same_inode(&opened, &named)) {
        close(lock);
        return FAIL(
            error, SCRAWL_IO_FAILED,
            "%s is in use by another training; wait for it to end, or choose another folder with `output`",
            printable(path).text);
    }
    folder->lock = lock;
    folder->locked = true;
    return SCRAWL_OK;
}

Status run_folder_check_free(const RunFolder *folder, const char *path, bool force, Error *error) {
    const char *present = NULL;
    for (int i = RUN_STATE; i >= 0; i--)
        if (path_exists(folder->paths[i]))
            present = folder->paths[i];
    if (!present)
        return SCRAWL_OK;
    if (!safetensors_is_ours(place_of(folder->paths[RUN_STATE])) &&
        !safetensors_is_ours(place_of(folder->paths[RUN_MODEL])))
        return FAIL(
            error, SCRAWL_IO_FAILED,
            "%s is not part of a scrawl run, and training would overwrite it; move it away, or choose "
            "another folder with `output`",
            printable(present).text);
    if (!force)
        return FAIL(error, SCRAWL_IO_FAILED,
                    "%s already holds a run; continue it with `resume`, replace it with `force`, or choose "
                    "another folder with `output`",
                    printable(path).text);
    return SCRAWL_OK;
}

/* Not synced: the state holds the same history, and a resume writes this file anew from it. */
Status run_folder_append_metrics(const RunFolder *folder, const char *lines, size_t size, Error *error) {
    const char *path = folder->paths[RUN_METRICS];
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return file_failure("write", path, errno, error);
    off_t whole = lseek(descriptor, 0, SEEK_END);
    ssize_t written = write(descriptor, lines, size);
    int number = written < 0 ? errno : (size_t)written < size ? ENOSPC : 0;
    if (number && ftruncate(descriptor, whole) != 0)
        number = errno;
    close(descriptor);
    return number ? file_failure("write", path, number, error) : SCRAWL_OK;
}

void run_folder_close(RunFolder *folder) {
    if (folder->locked) {
        unlink(folder->paths[RUN_LOCK]);
        close(folder->lock);
    }
    for (int i = 0; i < RUN_FILE_COUNT; i++)
        free(folder->paths[i]);
    *folder = (RunFolder){0};
}
