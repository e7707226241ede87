/* Unfinished runs of format 2, which stand for users' runs: never write them anew. Each was stopped at step 6
 * of 12. The losses are those of the unbroken runs; other kernels round differently. */
#include <stdlib.h>
#include <unistd.h>

#include "base/sizes.h"
#include "interop/folders.h"
#include "run/tiny_run.h"

static const struct {
    const char *name;
    double val_loss;
} STORED[] = {
    {"format-2-documents-state.safetensors", 2.788309}, /* characters and a boundary */
    {"format-2-lora-state.safetensors", 4.423543},      /* adapters on hf:tiny/qwen2 */
};

static void copy_stored(const char *name, const char *copy) {
    size_t size;
    const char *bytes = read_whole(project_path(formatted("tests/store/stored/%s", name)), &size);
    temp_bytes(copy, bytes, size);
}

START_TEST(a_stored_run_of_format_2_opens_and_resumes) {
    copy_stored(STORED[_i].name, "state.safetensors");
    copy_stored("documents.txt", "documents.txt");
    tiny_copy("qwen2", "cache/tiny/qwen2");
    setenv("SCRAWL_CACHE", temp_path("cache"), 1);
    assert_contains(read_whole(temp_path("state.safetensors"), NULL) + 8, "\"format_version\":\"2\"");
    model_free(must_open(temp_path("state.safetensors")));

    ck_assert_int_eq(chdir(temp_path("")), 0);
    TinyResult rest = RESUME(.folder = ".");
    assert_ended(rest, SCRAWL_OK);
    ck_assert_int_eq(rest.calls, 7);
    ck_assert_double_eq_tol(rest.progress.val_loss, STORED[_i].val_loss, 1e-4);
    model_free(must_open("."));
}
END_TEST

Suite *store_stored_runs_suite(void) {
    TCase *tests = tcase_create("stored_runs");
    tcase_add_loop_test(tests, a_stored_run_of_format_2_opens_and_resumes, 0, COUNT_OF(STORED));
    Suite *suite = suite_create("store_stored_runs");
    suite_add_tcase(suite, tests);
    return suite;
}
