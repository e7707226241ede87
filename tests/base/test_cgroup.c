/* The file formats are those of the Linux manual page cgroups(7) and the kernel's cgroup-v2.rst. */
#include <check.h>
#include <math.h>

#include "base/cgroup.h"
#include "support/files.h"

START_TEST(a_system_without_cgroups_has_no_limit) {
    ck_assert_double_infinite(cgroup_cpu_cores(temp_path("")));
    ck_assert_double_infinite(cgroup_memory_bytes(temp_path("")));
}
END_TEST

START_TEST(a_v2_container_sees_its_limits_at_the_top) {
    temp_text("proc/self/cgroup", "0::/\n");
    temp_text("sys/fs/cgroup/cpu.max", "150000 100000\n");
    temp_text("sys/fs/cgroup/memory.max", "8589934592\n");
    ck_assert_double_eq(cgroup_cpu_cores(temp_path("")), 1.5);
    ck_assert_double_eq(cgroup_memory_bytes(temp_path("")), 8589934592.0);
}
END_TEST

START_TEST(max_means_no_limit) {
    temp_text("proc/self/cgroup", "0::/\n");
    temp_text("sys/fs/cgroup/cpu.max", "max 100000\n");
    temp_text("sys/fs/cgroup/memory.max", "max\n");
    ck_assert_double_infinite(cgroup_cpu_cores(temp_path("")));
    ck_assert_double_infinite(cgroup_memory_bytes(temp_path("")));
}
END_TEST

START_TEST(the_lowest_limit_among_the_ancestors_binds) {
    temp_text("proc/self/cgroup", "0::/jobs/7/step\n");
    temp_text("sys/fs/cgroup/jobs/cpu.max", "800000 100000\n");
    temp_text("sys/fs/cgroup/jobs/7/cpu.max", "100000 50000\n");
    temp_text("sys/fs/cgroup/jobs/7/step/cpu.max", "400000 100000\n");
    temp_text("sys/fs/cgroup/jobs/8/cpu.max", "100000 100000\n");
    ck_assert_double_eq(cgroup_cpu_cores(temp_path("")), 2);
}
END_TEST

/* Docker names the host's group in /proc, but mounts that group as the top. */
START_TEST(a_v1_container_has_a_folder_for_each_controller) {
    temp_text("proc/self/cgroup", "9:memory:/docker/ab\n4:cpu,cpuacct:/docker/ab\n1:name=systemd:/\n");
    temp_text("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
    temp_text("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    temp_text("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000000\n");
    ck_assert_double_eq(cgroup_cpu_cores(temp_path("")), 3);
    ck_assert_double_eq(cgroup_memory_bytes(temp_path("")), 1e6);
    temp_text("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    ck_assert_double_infinite(cgroup_cpu_cores(temp_path("")));
}
END_TEST

START_TEST(the_controllers_may_be_listed_in_another_order_than_their_folder_has) {
    const char *folder = _i ? "sys/fs/cgroup/cpu,cpuacct/job" : "sys/fs/cgroup/cpuacct,cpu/job";
    temp_text("proc/self/cgroup", "4:cpuacct,cpu:/job\n");
    temp_text(formatted("%s/cpu.cfs_quota_us", folder), "300000\n");
    temp_text(formatted("%s/cpu.cfs_period_us", folder), "100000\n");
    ck_assert_double_eq(cgroup_cpu_cores(temp_path("")), 3);
}
END_TEST

START_TEST(the_lower_of_memory_high_and_memory_max_binds) {
    temp_text("proc/self/cgroup", "0::/\n");
    temp_text("sys/fs/cgroup/memory.high", "2000000\n");
    temp_text("sys/fs/cgroup/memory.max", _i ? "1000000\n" : "max\n");
    ck_assert_double_eq(cgroup_memory_bytes(temp_path("")), _i ? 1e6 : 2e6);
}
END_TEST

START_TEST(damaged_files_mean_no_limit) {
    temp_text("proc/self/cgroup", "nonsense\n:\n0::/\n");
    temp_text("sys/fs/cgroup/cpu.max", "100000\n");
    temp_text("sys/fs/cgroup/memory.max", "");
    ck_assert_double_infinite(cgroup_cpu_cores(temp_path("")));
    ck_assert_double_infinite(cgroup_memory_bytes(temp_path("")));
}
END_TEST

Suite *base_cgroup_suite(void) {
    Suite *suite = suite_create("base_cgroup");
    TCase *tests = tcase_create("cgroup");
    tcase_add_test(tests, a_system_without_cgroups_has_no_limit);
    tcase_add_test(tests, a_v2_container_sees_its_limits_at_the_top);
    tcase_add_test(tests, max_means_no_limit);
    tcase_add_test(tests, the_lowest_limit_among_the_ancestors_binds);
    tcase_add_test(tests, a_v1_container_has_a_folder_for_each_controller);
    tcase_add_loop_test(tests, the_controllers_may_be_listed_in_another_order_than_their_folder_has, 0, 2);
    tcase_add_loop_test(tests, the_lower_of_memory_high_and_memory_max_binds, 0, 2);
    tcase_add_test(tests, damaged_files_mean_no_limit);
    suite_add_tcase(suite, tests);
    return suite;
}
