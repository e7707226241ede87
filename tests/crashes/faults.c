#include "crashes/faults.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

static Fault armed;
static long countdown;
static bool struck;
static char trace[4096];
static size_t traced;

void fault_arm(Fault fault, long skipped) {
    json_set_alloc_funcs(malloc, free); /* which is the wrapped malloc */
    armed = fault;
    countdown = skipped;
    struck = false;
    traced = 0;
}

bool fault_disarm(void) {
    armed = FAULT_NONE;
    return struck;
}

const char *fault_trace(void) {
    trace[traced] = '\0';
    return trace;
}

static void record(char call) {
    if (armed != FAULT_NONE && traced + 1 < sizeof trace)
        trace[traced++] = call;
}

static bool allocation_fails(void) {
    if (armed != FAULT_ALLOCATION || countdown-- != 0)
        return false;
    errno = ENOMEM;
    return struck = true;
}

static bool change_fails(void) {
    if (armed < FAULT_WRITE || (countdown-- != 0 && !(struck && armed != FAULT_WRITE)))
        return false;
    if (armed == FAULT_KILL)
        raise(SIGKILL);
    errno = armed == FAULT_WRITE ? EIO : ENOSPC;
    return struck = true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */

#define WRAP(type, name, fails, failure, parameters, arguments)                                              \
    type __real_##name parameters;                                                                           \
    type __wrap_##name parameters {                                                                          \
        return (fails) ? (failure) : __real_##name arguments;                                                \
    }

/* clang-format off */
WRAP(void *, malloc, allocation_fails(), NULL, (size_t size), (size))
WRAP(void *, calloc, allocation_fails(), NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, allocation_fails(), NULL, (void *old, size_t size), (old, size))
WRAP(void *, aligned_alloc, allocation_fails(), NULL, (size_t alignment, size_t size), (alignment, size))
WRAP(char *, strdup, allocation_fails(), NULL, (const char *text), (text))
WRAP(char *, strndup, allocation_fails(), NULL, (const char *text, size_t size), (text, size))
WRAP(int, mkdir, change_fails(), -1, (const char *path, mode_t mode), (path, mode))
WRAP(int, renameat, (record('r'), change_fails()), -1, (int at, const char *from, int to_at, const char *to), (at, from, to_at, to))
WRAP(int, unlinkat, armed != FAULT_FULL_DISK && change_fails(), -1, (int at, const char *path, int flags), (at, path, flags))
WRAP(int, ftruncate, armed != FAULT_FULL_DISK && change_fails(), -1, (int file, off_t size), (file, size))
/* clang-format on */

/* Only a power cut could tell this from a real sync, and thousands of those would take minutes. */
int __wrap_fsync(int file) {
    (void)file;
    record('s');
    return change_fails() ? -1 : 0;
}

/* Jansson's parser does not survive every failed allocation, so a whole parse counts as one. */
json_t *__real_json_loadb(const char *text, size_t size, size_t flags, json_error_t *error);
json_t *__wrap_json_loadb(const char *text, size_t size, size_t flags, json_error_t *error) {
    if (allocation_fails())
        return NULL;
    Fault suspended = armed;
    armed = FAULT_NONE;
    json_t *json = __real_json_loadb(text, size, flags, error);
    armed = suspended;
    return json;
}

int __real_openat(int at, const char *path, int flags, ...);
int __wrap_openat(int at, const char *path, int flags, ...) {
    if (!(flags & O_CREAT))
        return __real_openat(at, path, flags);
    va_list arguments;
    va_start(arguments, flags);
    int mode = va_arg(arguments, int);
    va_end(arguments);
    return change_fails() ? -1 : __real_openat(at, path, flags, mode);
}

ssize_t __real_write(int file, const void *bytes, size_t size);
ssize_t __wrap_write(int file, const void *bytes, size_t size) {
    if (!(armed && (fcntl(file, F_GETFL) & O_APPEND)))
        record('w');
    if (armed < FAULT_FULL_DISK || countdown != 0 || size < 2)
        return change_fails() ? -1 : __real_write(file, bytes, size);
    ssize_t written = __real_write(file, bytes, size / 2);
    (void)change_fails();
    return written;
}

/* NOLINTEND(bugprone-reserved-identifier) */
