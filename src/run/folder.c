#include "run/folder.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/printable.h"
#include "store/model_file.h"

static const char *const NAMES[RUN_FILE_COUNT] = {[RUN_MODEL] = MODEL_FILE_NAME,
                                                  [RUN_METRICS] = "metrics.jsonl",
                                                  [RUN_STATE] = STATE_FILE_NAME,
                                                  [RUN_REPORT] = "report.html",
                                                  [RUN_LOCK] = ".scrawl-lock"};

/* Makes the first free <stem>-N, and gives the folder that name. mkdir fails on a name that exists, so two
 * trainings that start together get different folders. */
static Status make_numbered(RunFolder *folder, const char *stem, Error *error) {
    int length = (int)strnlen(stem, PATH_MAX);
    while (length > 1 && stem[length - 1] == '/')
        length--;
    for (int number = 1;; number++) {
        char path[PATH_MAX + 16];
        snprintf(path, sizeof path, "%.*s-%d", length, stem, number);
        if (mkdir(path, 0777) == 0)
            return run_folder_name(folder, path, error);
        if (errno != EEXIST)
            return file_failure("make the folder", path, errno, error);
    }
}

/* "books/alice.txt.gz" gives "runs/alice-N". */
static Status make_default(RunFolder *folder, const char *text, Error *error) {
    enum { LONGEST_STEM = 100 };
    char copy[PATH_MAX], stem[sizeof "runs/" + LONGEST_STEM];
    snprintf(copy, sizeof copy, "%s", text);
    char *name = basename(copy), *dot = strrchr(name, '.');
    if (dot && dot > name && strcmp(dot, ".gz") == 0)
        *dot = '\0';
    if (text[0] && (dot = strrchr(name, '.'))) /* of "", basename gives a constant "." */
        *dot = '\0';
    name += strspn(name, "./");
    int length = (int)strnlen(name, LONGEST_STEM);
    while (length > 0 && (name[length] & 0xc0) == 0x80)
        length--; /* to the start of a UTF-8 character */
    bool nameless = length == 0 || strcmp(text, "-") == 0 || strncmp(text, "/dev/", 5) == 0;
    snprintf(stem, sizeof stem, "runs/%.*s", length, name);
    TRY(folder_make("runs", error));
    return make_numbered(folder, nameless ? "runs/text" : stem, error);
}

Status run_folder_make_default(const char *text, char **path, Error *error) {
    RunFolder folder = {0};
    Status status = make_default(&folder, text, error);
    if (status == SCRAWL_OK && !(*path = strdup(folder.path)))
        status = FAIL_NO_MEMORY(error, "a folder's name");
    run_folder_free(&folder);
    return status;
}

Status run_folder_name(RunFolder *folder, const char *path, Error *error) {
    size_t length = strlen(path), room = length + 32; /* for a slash and any of the NAMES */
    if (!length)
        return FAIL(error, SCRAWL_BAD_USAGE, "the name of the run's folder is empty; give one");
    char *names = arena_take(&folder->names, RUN_FILE_COUNT + 1, room);
    if (!names)
        return FAIL_NO_MEMORY(error, "a file's name");
    folder->path = memcpy(names, path, length + 1);
    for (int i = 0; i < RUN_FILE_COUNT; i++) {
        folder->paths[i] = names += room;
        snprintf(names, room, "%s%s%s", path, path[length - 1] == '/' ? "" : "/", NAMES[i]);
    }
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

Status run_folder_make(RunFolder *folder, const char *text, bool force, Error *error) {
    TRY(folder->path ? folder_make(folder->path, error) : make_default(folder, text, error));
    TRY(run_folder_hold(folder, error));
    return run_folder_check_free(folder, force, error); /* another training may have come and gone by now */
}

Status run_folder_check_free(const RunFolder *folder, bool force, Error *error) {
    RunFile present = 0;
    while (!run_folder_has(folder, present))
        if (++present == RUN_LOCK)
            return SCRAWL_OK;
    if (!safetensors_is_ours(run_folder_place(folder, RUN_STATE)) &&
        !safetensors_is_ours(run_folder_place(folder, RUN_MODEL)))
        return FAIL(
            error, SCRAWL_IO_FAILED,
            "%s is not part of a scrawl run, and training would overwrite it; move it away, or choose "
            "another folder with `output`",
            printable(folder->paths[present]).text);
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
    if (run_folder_make(folder, "", false, NULL) == SCRAWL_OK)
        return SCRAWL_OK;
    run_folder_release(folder);
    TRY(make_numbered(folder, folder->path, error));
    return run_folder_hold(folder, error);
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
