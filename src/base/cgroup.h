/* The limits that a Linux container or batch job puts on this process (cgroups v1 and v2).
 * `root` is put before /proc and /sys: "" for the real system. Both give INFINITY for no limit. */
#ifndef BASE_CGROUP_H
#define BASE_CGROUP_H

double cgroup_cpu_cores(const char *root);
double cgroup_memory_bytes(const char *root);

#endif
