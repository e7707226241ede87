#include "base/cgroup.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PATH_SIZE = 1024 };

/* Word `index` of a one-line file as a positive number. "max", -1 and a missing file give INFINITY. */
static double read_limit(const char *folder, const char *name, int index) {
    char path[2 * PATH_SIZE], line[128];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "r");
    if (!file)
        return INFINITY;
    char *cursor = fgets(line, sizeof line, file);
    fclose(file);
    double value = 0;
    for (int i = 0; cursor && i <= index; i++)
        value = strtod(cursor, &cursor);
    return value > 0 ? value : INFINITY;
}

static double cores_in(const char *folder) {
    double quota = fmin(read_limit(folder, "cpu.max", 0), read_limit(folder, "cpu.cfs_quota_us", 0));
    double period = fmin(read_limit(folder, "cpu.max", 1), read_limit(folder, "cpu.cfs_period_us", 0));
    return isfinite(period) ? quota / period : INFINITY;
}

/* Past memory.high a process is not killed, but it is slowed almost to a halt. */
static double bytes_in(const char *folder) {
    double version_2 = fmin(read_limit(folder, "memory.max", 0), read_limit(folder, "memory.high", 0));
    return fmin(version_2, read_limit(folder, "memory.limit_in_bytes", 0));
}

/* A line of /proc/self/cgroup is "id:controllers:/group", with no controllers under v2. Every
 * group from ours up to the top can hold a limit, and the lowest one binds. */
static double lowest_limit(const char *root, double (*limit_in)(const char *folder)) {
    char folder[PATH_SIZE], line[PATH_SIZE / 2];
    snprintf(folder, sizeof folder, "%s/proc/self/cgroup", root);
    FILE *file = fopen(folder, "r");
    if (!file)
        return INFINITY;
    double lowest = INFINITY;
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        /* Some kernels list "cpuacct,cpu" for the folder "cpu,cpuacct". */
        const char *mounts[] = {controllers, strstr(controllers, "cpuacct,cpu") ? "cpu,cpuacct" : NULL, NULL};
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
            *end = '\0';
            for (const char **mount = mounts; *mount; mount++) {
                snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, *mount, group);
                lowest = fmin(lowest, limit_in(folder));
            }
        }
    }
    fclose(file);
    return lowest;
}

double cgroup_cpu_cores(const char *root) {
    return lowest_limit(root, cores_in);
}

double cgroup_memory_bytes(const char *root) {
    return lowest_limit(root, bytes_in);
}
