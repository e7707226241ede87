/* Each library defines for the outside exactly the functions that the public headers declare. */
#include "support/program.h"

#ifdef __APPLE__
static const char *const LIBRARIES[][2] = {{"nm -gU", "libscrawl.a"}, {"nm -gU", "libscrawl.dylib"}};
#else
static const char *const LIBRARIES[][2] = {{"nm -g --defined-only", "libscrawl.a"},
                                           {"nm -D --defined-only", "libscrawl.so"}};
#endif

START_TEST(the_exports_are_the_declared_functions) {
    /* A declaration runs from SCRAWL_API to its name, which comes just before the first bracket. */
    run_shell(formatted("find '%s' -name '*.h' -exec cat {} + | grep -v '^#' | tr '\\n' ' ' | "
                        "grep -oE 'SCRAWL_API [^(]*' | grep -oE '[a-z_0-9]+$' | sort -u >declared",
                        project_path("src/include")));
    run_shell(formatted("%s '%s' | awk 'NF == 3 { print $3 }' | sed 's/^_scrawl/scrawl/' | sort >exported",
                        LIBRARIES[_i][0], built_path(LIBRARIES[_i][1])));
    assert_contains(read_whole(temp_path("exported"), NULL), "scrawl_version\n");
    ck_assert_str_eq(run_shell("grep -v ^scrawl_ exported | head").out, "");
    ck_assert_str_eq(run_shell("diff declared exported | head -40").out, "");
}
END_TEST

Suite *packaging_exports_suite(void) {
    Suite *suite = suite_create("packaging_exports");
    TCase *tests = tcase_create("exports");
    tcase_add_loop_test(tests, the_exports_are_the_declared_functions, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}
