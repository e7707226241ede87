#include "run/folder.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/printable.h"
#include "store/model_file.h"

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

static const char *const NAMES[RUN_FILE_COUNT] = {[RUN_MODEL] = MODEL_FILE_NAME,
                                                  [RUN_METRICS] = "metrics.jsonl",
                                                  [RUN_STATE] = STATE_FILE_NAME,
                                                  [RUN_REPORT] = "report.html",
                                                  [RUN_LOCK] = ".scrawl-lock"};

/* Makes the first free <stem>-N, and takes the stem over. mkdir fails on a name that exists, so two trainings
 * that start together get different folders. */
static Status make_numbered(Buffer *stem, char **path, Error *error) {
    size_t length = stem->size;
    for (int number = 1;; number++) {
        stem->size = length;
        buffer_printf(stem, "-%d", number);
        if (!stem->failed && mkdir(stem->data, 0777) == 0) {
            *path = stem->data;
            return SCRAWL_OK;
        }
        if (stem->failed || errno != EEXIST) {
            Status status = stem->failed ? FAIL_NO_MEMORY(error, "a folder's name")
                                         : file_failure("make the folder", stem->data, errno, error);
            buffer_free(stem);
            return status;
        }
    }
}

Status run_folder_make_default(const char *text, char **path, Error *error) {
    TRY(folder_make("runs", error));
    Buffer stem = {0};
    buffer_puts(&stem, "runs/");
    add_stem(&stem, text);
    return make_numbered(&stem, path, error);
}

/* Takes `name` over, which may be NULL. */
static const char *keep(RunFolder *folder, char *name) {
    const char *kept = name ? arena_copy(&folder->names, name, strlen(name) + 1) : NULL;
    free(name);
    return kept;
}

Status run_folder_name(RunFolder *folder, const char *path, Error *error) {
    if (!path[0])
        return FAIL(error, SCRAWL_BAD_USAGE, "the name of the run's folder is empty; give one");
    const char *paths[RUN_FILE_COUNT];
    path = keep(folder, strdup(path));
    for (int i = 0; i < RUN_FILE_COUNT; i++)
        if (!path || !(paths[i] = keep(folder, path_join(path, NAMES[i]))))
            return FAIL_NO_MEMORY(error, "a file's name");
    folder->path = path;
    memcpy((void *)folder->paths, (const void *)paths, sizeof paths);
    return SCRAWL_OK;
}

Place run_folder_place(const RunFolder *folder, RunFile file) {
    return folder->held ? (Place){folder->descriptor, NAMES[file], folder->paths[file]}
                        : place_of(folder->paths[file]);
}

/* The system drops the lock when its holder dies, so the file that a kill leaves stops no one. */
Status run_folder_hold(RunFolder *folder, Error *error) {
    folder->descriptor = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->descriptor < 0)
        return file_failure("write in", folder->path, errno, error);
    int number = place_lock((Place){folder->descriptor, NAMES[RUN_LOCK], folder->path}, &folder->lock);
    folder->held = number == 0;
    if (folder->held)
        return SCRAWL_OK;
    close(folder->descriptor);
    if (number != EWOULDBLOCK)
        return file_failure("write in", folder->path, number, error);
    return FAIL(
        error, SCRAWL_IO_FAILED,
        "%s is in use by another training; wait for it to end, or choose another folder with `output`",
        printable(folder->path).text);
}

/* Takes the name over. */
static Status hold_new(RunFolder *folder, char *made, Error *error) {
    Status status = run_folder_name(folder, made, error);
    free(made);
    return status == SCRAWL_OK ? run_folder_hold(folder, error) : status;
}

Status run_folder_make(RunFolder *folder, const char *text, bool force, Error *error) {
    if (!folder->path) {
        char *made;
        TRY(run_folder_make_default(text, &made, error));
        return hold_new(folder, made, error);
    }
    TRY(folder_make(folder->path, error));
    TRY(run_folder_hold(folder, error));
    return run_folder_check_free(folder, force, error); /* another training may have come and gone by now */
}

Status run_folder_check_free(const RunFolder *folder, bool force, Error *error) {
    const char *present = NULL;
    for (int i = RUN_REPORT; i >= 0; i--)
        if (run_folder_has(folder, i))
            present = folder->paths[i];
    if (!present)
        return SCRAWL_OK;
    if (!safetensors_is_ours(run_folder_place(folder, RUN_STATE)) &&
        !safetensors_is_ours(run_folder_place(folder, RUN_MODEL)))
        return FAIL(
            error, SCRAWL_IO_FAILED,
            "%s is not part of a scrawl run, and training would overwrite it; move it away, or choose "
            "another folder with `output`",
            printable(present).text);
    if (!force)
        return FAIL(error, SCRAWL_IO_FAILED,
                    "%s already holds a run; continue it with `resume`, replace it with `force`, or choose "
                    "another folder with `output`",
                    printable(folder->path).text);
    return SCRAWL_OK;
}

static bool is_at(int descriptor, Place place) {
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && fstatat(place.folder, place.name, &named, 0) == 0 &&
           same_inode(&opened, &named);
}

bool run_folder_is_lost(const RunFolder *folder) {
    return !is_at(folder->lock, run_folder_place(folder, RUN_LOCK));
}

static Status replace_lost(RunFolder *folder, Error *error) {
    run_folder_release(folder);
    if (run_folder_make(folder, NULL, false, NULL) == SCRAWL_OK)
        return SCRAWL_OK;
    run_folder_release(folder);
    Buffer stem = {0};
    size_t length = strlen(folder->path);
    while (length > 1 && folder->path[length - 1] == '/')
        length--;
    buffer_append(&stem, folder->path, length);
    char *made;
    TRY(make_numbered(&stem, &made, error));
    return hold_new(folder, made, error);
}

Status run_folder_follow(RunFolder *folder, const Notes *notes, Error *error) {
    const char *was = folder->path;
    if (run_folder_is_lost(folder)) {
        Error cause;
        if (replace_lost(folder, &cause) != SCRAWL_OK) {
            folder->path = NULL;
            return FAIL(error, cause.status,
                        "%s was removed during training, and the run is saved nowhere: %s",
                        printable(was).text, cause.message);
        }
        note(notes, "%s was removed during training, so the run is now saved in %s", printable(was).text,
             printable(folder->path).text);
    } else if (!is_at(folder->descriptor, place_of(was))) {
        char link[32], now[PATH_MAX];
        snprintf(link, sizeof link, "/dev/fd/%d", folder->descriptor);
        TRY(run_folder_name(folder, realpath(link, now) ? now : link, error));
        note(notes, "%s was moved during training, and the run goes on in %s", printable(was).text,
             printable(folder->path).text);
    }
    return SCRAWL_OK;
}

/* Not synced: the state holds the latest lines, and a resume writes this file anew. */
Status run_folder_append_metrics(const RunFolder *folder, const char *lines, size_t size, Error *error) {
    const char *path = folder->paths[RUN_METRICS];
    int descriptor =
        openat(folder->descriptor, NAMES[RUN_METRICS], O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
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

void run_folder_release(RunFolder *folder) {
    if (!folder->held)
        return;
    if (!run_folder_is_lost(folder))
        unlinkat(folder->descriptor, NAMES[RUN_LOCK], 0);
    close(folder->lock);
    close(folder->descriptor);
    folder->held = false;
}

void run_folder_free(RunFolder *folder) {
    run_folder_release(folder);
    arena_free(&folder->names);
    *folder = (RunFolder){0};
}
