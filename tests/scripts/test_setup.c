/* scripts/setup on a make-believe system: PATH holds only basic tools and the mocks made here. */
#include <sys/stat.h>

#include "base/sizes.h"
#include "support/program.h"

static void mock(const char *name, const char *body) {
    chmod(temp_text(formatted("bin/%s", name), formatted("#!/bin/sh\n%s\n", body)), 0755);
}

/* An ordinary user's system that lacks Jansson until `manager` has run. */
static void make_system(const char *manager) {
    mock("cc", "exit 0");
    mock("id", "echo 1000");
    mock("uname", "echo Linux");
    mock("pkg-config", "[ \"$2\" != jansson ] || [ -f log ]");
    mock("sudo", "printf 'sudo ' >>log; \"$@\"");
    if (manager)
        mock(manager, formatted("echo %s \"$@\" >>log", manager));
    assert_status(run_shell("for tool in awk dirname mktemp rm; do ln -s \"$(command -v $tool)\" bin; done"),
                  0);
}

static Outcome setup(const char *flag) {
    Launch launch = {.environment = WORDS(formatted("PATH=%s", temp_path("bin")), "CC", "PKG_CONFIG")};
    return process_finish(process_start(launch, WORDS(project_path("scripts/setup"), flag)));
}

static const char *const COMMANDS[][2] = {
    {"apt-get", "sudo apt-get install -y --no-install-recommends libjansson-dev\n"},
    {"dnf", "sudo dnf install -y jansson-devel\n"},
    {"pacman", "sudo pacman -S --needed --noconfirm jansson\n"},
    {"brew", "brew install jansson\n"},
};

START_TEST(only_what_is_missing_is_announced_and_installed) {
    make_system(COMMANDS[_i][0]);
    Outcome first = setup(NULL);
    assert_status(first, 0);
    assert_contains(first.out, formatted("About to run: %s", COMMANDS[_i][1]));
    const char *log = read_whole(temp_path("log"), NULL);
    assert_contains(log, COMMANDS[_i][1]);

    assert_status(setup(NULL), 0);
    ck_assert_str_eq(read_whole(temp_path("log"), NULL), log);
}
END_TEST

START_TEST(a_check_names_the_package_and_installs_nothing) {
    make_system("apt-get");
    Outcome checked = setup("--check");
    assert_status(checked, 1);
    assert_contains(checked.err, "libjansson-dev");
    ck_assert(!path_exists(temp_path("log")));
}
END_TEST

START_TEST(an_unknown_system_is_told_what_it_lacks) {
    make_system(NULL);
    Outcome outcome = setup(NULL);
    assert_status(outcome, 1);
    assert_contains(outcome.err, "Missing: jansson\n");
}
END_TEST

START_TEST(an_install_that_did_not_help_is_a_failure) {
    make_system("brew");
    mock("brew", "exit 0");
    Outcome outcome = setup(NULL);
    assert_status(outcome, 1);
    assert_contains(outcome.err, "Still missing: jansson\n");
}
END_TEST

Suite *scripts_setup_suite(void) {
    Suite *suite = suite_create("scripts_setup");
    TCase *tests = tcase_create("setup");
    tcase_add_loop_test(tests, only_what_is_missing_is_announced_and_installed, 0, COUNT_OF(COMMANDS));
    tcase_add_test(tests, a_check_names_the_package_and_installs_nothing);
    tcase_add_test(tests, an_unknown_system_is_told_what_it_lacks);
    tcase_add_test(tests, an_install_that_did_not_help_is_a_failure);
    suite_add_tcase(suite, tests);
    return suite;
}
