#include "support/files.h"

#include <check.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"

static char temp_root[PATH_MAX], project_root[PATH_MAX];
static const char *own_folder;
static Arena kept;

static char *keep(size_t size) {
    char *bytes = arena_take(&kept, size + 1, 1);
    ck_assert_ptr_nonnull(bytes);
    return bytes;
}

char *formatted(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = keep(length);
    va_start(arguments, format);
    vsnprintf(text, length + 1, format, arguments);
    va_end(arguments);
    return text;
}

const char *temp_path(const char *name) {
    if (!own_folder) {
        own_folder = mkdtemp(formatted("%s/XXXXXX", temp_root));
        ck_assert_msg(own_folder, "cannot make a folder in %s: %s", temp_root, strerror(errno));
    }
    return *name ? formatted("%s/%s", own_folder, name) : own_folder;
}

/* Makes every folder that a slash in `name` closes. */
static void make_folders(const char *name) {
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        const char *path = temp_path(formatted("%.*s", (int)(slash - name), name));
        ck_assert_msg(mkdir(path, 0777) == 0 || errno == EEXIST, "cannot make %s", path);
    }
}

const char *temp_folder(const char *name) {
    make_folders(formatted("%s/", name));
    return temp_path(name);
}

const char *temp_bytes(const char *name, const void *bytes, size_t size) {
    make_folders(name);
    const char *path = temp_path(name);
    FILE *file = fopen(path, "wb");
    ck_assert_msg(file, "cannot write %s: %s", path, strerror(errno));
    ck_assert(size == 0 || fwrite(bytes, 1, size, file) == size);
    ck_assert_int_eq(fclose(file), 0);
    return path;
}

const char *temp_text(const char *name, const char *text) {
    return temp_bytes(name, text, strlen(text));
}

const char *project_path(const char *name) {
    return name[0] == '/' ? name : formatted("%s/%s", project_root, name);
}

const char *built_path(const char *name) {
    const char *build = getenv("SCRAWL_TEST_BUILD");
    return formatted("%s/%s", project_path(build ? build : "build"), name);
}

char *read_whole(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file, "cannot read %s: %s", path, strerror(errno));
    struct stat about;
    ck_assert_int_eq(fstat(fileno(file), &about), 0);
    char *bytes = keep((size_t)about.st_size);
    size_t count = fread(bytes, 1, (size_t)about.st_size, file);
    ck_assert_msg(!ferror(file), "cannot read %s", path);
    fclose(file);
    if (size)
        *size = count;
    return bytes;
}

bool same_content(const char *path, const char *other_path) {
    size_t size, other_size;
    const char *bytes = read_whole(path, &size), *other = read_whole(other_path, &other_size);
    return size == other_size && memcmp(bytes, other, size) == 0;
}

bool temp_root_create(void) {
    const char *parent = getenv("TMPDIR");
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/scrawl-tests-XXXXXX", parent && *parent ? parent : "/tmp");
    if (mkdtemp(pattern) && realpath(pattern, temp_root) && getcwd(project_root, sizeof project_root))
        return true;
    perror(pattern);
    return false;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    remove(path);
    return 0;
}

void temp_root_remove(void) {
    nftw(temp_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
