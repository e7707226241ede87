#include "text/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/printable.h"
#include "text/limits.h"

/* A folder that is being walked. */
typedef struct Level {
    const char *path;
    const struct Level *outer;
    int depth;
    struct stat about;
} Level;

static bool holds(const char *folder, const char *name) {
    return access(path_in(folder, name).text, F_OK) == 0;
}

static const char *reason_to_skip(const Walk *walk, Level *entry, const char *name) {
    const char *path = entry->path;
    if (name[0] == '.')
        return "hidden";
    if (stat(path, &entry->about) != 0) /* any other cause is an error, which reading the file reports */
        return errno == ENOENT || errno == ELOOP ? "a broken link" : NULL;
    if (walk->validation && path_is_same(path, walk->validation))
        return "the validation text";
    if (!S_ISDIR(entry->about.st_mode))
        return S_ISREG(entry->about.st_mode) ? NULL : "not a regular file";
    for (const Level *outer = entry->outer; outer; outer = outer->outer)
        if (same_inode(&outer->about, &entry->about))
            return "a link to a folder around it";
    /* `scrawl train .` writes its run inside the text's folder, and must not read it back on resuming.
     * Until a run has saved, the reader knows its files one by one. */
    bool run = holds(path, "model.safetensors") || holds(path, "state.safetensors") ||
               (walk->skip_metrics && holds(path, "metrics.jsonl"));
    return run ? "the folder of a run" : NULL;
}

static Status walk_folder(Walk *walk, Level *folder, Error *error);

static Status walk_entry(Walk *walk, const Level *folder, const char *name, Error *error) {
    if (++walk->entries > TEXT_MAX_FILES)
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "%s brings the count past the limit of %d files in a folder; join them with cat",
                    printable(folder->path).text, TEXT_MAX_FILES);
    char *path = path_join(folder->path, name);
    if (!path)
        return FAIL_NO_MEMORY(error, "a file's name");
    Level entry = {.path = path, .outer = folder, .depth = folder->depth + 1};
    const char *reason = reason_to_skip(walk, &entry, name);
    if (reason)
        file_note_skipped(walk->notes, printable(path).text, reason);
    Status status = reason                         ? SCRAWL_OK
                    : S_ISDIR(entry.about.st_mode) ? walk_folder(walk, &entry, error)
                                                   : walk->visit(walk->context, path);
    free(path);
    return status;
}

static int by_bytes(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static Status walk_folder(Walk *walk, Level *folder, Error *error) {
    const char *path = folder->path;
    if (folder->depth == TEXT_MAX_FOLDER_DEPTH)
        return FAIL(error, SCRAWL_BAD_INPUT, "%s lies deeper than the limit of %d folders; name it directly",
                    printable(path).text, TEXT_MAX_FOLDER_DEPTH);
    struct dirent **entries = NULL;
    int count = stat(path, &folder->about) ? -1 : scandir(path, &entries, NULL, by_bytes), cause = errno;
    if (count < 0)
        return file_failure("list the folder", printable(path).text, cause, error);
    Status status = SCRAWL_OK;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (status == SCRAWL_OK && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            status = walk_entry(walk, folder, name, error);
        free(entries[i]);
    }
    free((void *)entries);
    return status;
}

Status folder_walk(Walk *walk, const char *path, Error *error) {
    return walk_folder(walk, &(Level){.path = path}, error);
}
