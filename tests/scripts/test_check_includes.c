#include "base/sizes.h"
#include "support/program.h"

static const struct {
    const char *file, *header;
    bool allowed;
} CASES[] = {
    {"ops/add.c", "\"autograd/tape.h\"", true},
    {"ops/add.c", "\"ops/ops.h\"", true},
    {"kernels/blas.c", "<cblas.h>", true},
    {"examples/a.c", "<scrawl/ops.h>", true},
    {"autograd/tape.h", "\"ops/ops.h\"", false},
    {"base/a.c", "<cli/flags.h>", false},
    {"base/a.c", "\"../cli/flags.h\"", false},
    {"include/scrawl/a.h", "\"base/arena.h\"", false},
    {"examples/a.c", "\"base/arena.h\"", false},
    {"ops/add.c", "<cblas.h>", false},
    {"unlisted/a.c", "<stdio.h>", false},
    {"cli/a.c", "\"scrawl.h\"", true},
    {"cli/a.c", "\"scrawl/model.h\"", true},
    {"cli/a.c", "\"base/arena.h\"", true},
    {"cli/a.c", "\"cli/output.h\"", true},
    {"cli/a.c", "\"api/train.h\"", false},
    {"cli/a.h", "\"team/team.h\"", false},
    {"cli/a.c", "\"./run/run.h\"", false},
    {"cli/a.c", "<mpi.h>", false},
    {"cli/join_mpi.c", "<mpi.h>", true},
    {"cli/a.c", "<curl/curl.h>", true},
    {"interop/a.c", "<curl/curl.h>", false},
    {"model/a.c", "\"store/model_file.h\"", false},
};

START_TEST(an_include_against_the_order_is_named) {
    temp_text(formatted("src/%s", CASES[_i].file), formatted("#include %s\n", CASES[_i].header));
    Outcome checked =
        process_finish(process_start((Launch){0}, WORDS(project_path("scripts/check-includes"))));
    assert_status(checked, CASES[_i].allowed ? 0 : 1);
    if (!CASES[_i].allowed)
        assert_contains(checked.out, formatted("%s:1: ", CASES[_i].file));
}
END_TEST

Suite *scripts_check_includes_suite(void) {
    Suite *suite = suite_create("scripts_check_includes");
    TCase *tests = tcase_create("check_includes");
    tcase_add_loop_test(tests, an_include_against_the_order_is_named, 0, COUNT_OF(CASES));
    suite_add_tcase(suite, tests);
    return suite;
}
