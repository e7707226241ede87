#include "text/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/printable.h"
#include "text/limits.h"

typedef struct {
    FileVisitor *visit;
    void *context;
    const Notes *notes;
    Error *error;
    const struct stat *validation; /* or NULL */
    size_t entries;
    int depth;
    struct stat open_folders[TEXT_MAX_FOLDER_DEPTH];
} Walk;

/* `scrawl train .` writes its run inside the text's folder, and must not read it back on resuming.
 * Until a run has saved, the reader knows its files one by one. */
static bool holds_run(const char *path) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    bool found = faccessat(folder, "model.safetensors", F_OK, 0) == 0 ||
                 faccessat(folder, "state.safetensors", F_OK, 0) == 0;
    close(folder);
    return found;
}

static const char *reason_to_skip(const Walk *walk, const char *path, const char *name, struct stat *about) {
    if (name[0] == '.')
        return "hidden";
    if (stat(path, about) != 0) {
        *about = (struct stat){0}; /* any other cause is an error, which reading the file reports */
        return errno == ENOENT || errno == ELOOP ? "a broken link" : NULL;
    }
    if (walk->validation && same_inode(walk->validation, about))
        return "the validation text";
    if (!S_ISDIR(about->st_mode))
        return S_ISREG(about->st_mode) ? NULL : "not a regular file";
    for (int i = 0; i < walk->depth; i++)
        if (same_inode(&walk->open_folders[i], about))
            return "a link to a folder around it";
    return holds_run(path) ? "the folder of a run" : NULL;
}

static Status walk_folder(Walk *walk, const char *path);

static Status walk_entry(Walk *walk, const char *folder, const char *name) {
    if (++walk->entries > TEXT_MAX_FILES)
        return FAIL(walk->error, SCRAWL_BAD_INPUT,
                    "%s brings the count past the limit of %d files in a folder; join them with cat",
                    printable(folder).text, TEXT_MAX_FILES);
    char *path = path_join(folder, name);
    if (!path)
        return FAIL_NO_MEMORY(walk->error, "a file's name");
    struct stat about;
    const char *reason = reason_to_skip(walk, path, name, &about);
    Status status = SCRAWL_OK;
    if (reason)
        note(walk->notes, "skipped %s: it is %s", printable(path).text, reason);
    else if (S_ISDIR(about.st_mode))
        status = walk_folder(walk, path);
    else
        status = walk->visit(walk->context, path, walk->error);
    free(path);
    return status;
}

static int is_child(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int by_bytes(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static Status walk_folder(Walk *walk, const char *path) {
    if (walk->depth == TEXT_MAX_FOLDER_DEPTH)
        return FAIL(walk->error, SCRAWL_BAD_INPUT,
                    "%s lies deeper than the limit of %d folders; name it directly", printable(path).text,
                    TEXT_MAX_FOLDER_DEPTH);
    struct dirent **entries = NULL;
    int count =
        stat(path, &walk->open_folders[walk->depth]) ? -1 : scandir(path, &entries, is_child, by_bytes);
    int cause = errno;
    if (count < 0 && cause == ENOMEM)
        return FAIL_NO_MEMORY(walk->error, "a folder's list of files");
    if (count < 0)
        return file_failure("list the folder", printable(path).text, cause, walk->error);
    Status status = SCRAWL_OK;
    walk->depth++;
    for (int i = 0; i < count; i++) {
        if (status == SCRAWL_OK)
            status = walk_entry(walk, path, entries[i]->d_name);
        free(entries[i]);
    }
    walk->depth--;
    free((void *)entries);
    return status;
}

Status folder_walk(const char *path, const char *validation, FileVisitor *visit, void *context,
                   const Notes *notes, Error *error) {
    Walk walk = {.visit = visit, .context = context, .notes = notes, .error = error};
    struct stat about;
    if (validation && stat(validation, &about) == 0)
        walk.validation = &about;
    return walk_folder(&walk, path);
}
