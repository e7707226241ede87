/* Files for tests. Each test has a temporary folder of its own, which the runner removes. A call
 * that cannot do its job fails the test. What is returned lasts as long as the test: free nothing. */
#ifndef SUPPORT_FILES_H
#define SUPPORT_FILES_H

#include <stdbool.h>
#include <stddef.h>

#include "base/file.h"
#include "base/status.h"

/* printf into a string that lasts as long as the test. */
char *formatted(const char *format, ...) PRINTF_LIKE(1);

/* The absolute path of `name` in this test's folder; "" gives the folder. It makes no file. */
const char *temp_path(const char *name);

/* These make `name` in this test's folder, with any folders on the way, and return its path. */
const char *temp_folder(const char *name);
const char *temp_bytes(const char *name, const void *bytes, size_t size);
const char *temp_text(const char *name, const char *text);

/* The absolute path of a file of the source tree ("data/fables.txt") or of the build ("scrawl"). */
const char *project_path(const char *name);
const char *built_path(const char *name);

/* A file's content, followed by a NUL. `size` may be NULL. */
char *read_whole(const char *path, size_t *size);

bool same_content(const char *path, const char *other_path);

/* For a main(): the folder that holds every test's folder. */
bool temp_root_create(void);
void temp_root_remove(void);

#endif
