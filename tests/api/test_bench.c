#include "scrawl.h"
#include "support/expect.h"
#include "support/files.h"

static scrawl_error error;

static scrawl_status bench_with(const char *lines, scrawl_bench **bench) {
    scrawl_settings *settings;
    const char *preset = formatted("layers = 1\nwidth = 16\ncontext = 8\nbatch = 3\nthreads = 1\n%s", lines);
    assert_ok(scrawl_settings_new(temp_text("tiny", preset), &settings, &error), error);
    scrawl_status status = scrawl_bench_run(settings, NULL, NULL, bench, &error);
    scrawl_settings_free(settings);
    return status;
}

START_TEST(the_counts_follow_from_the_settings) {
    scrawl_bench *bench;
    assert_ok(bench_with("heads = 2\naccumulate = 2\nsteps = 4\nprecision = fp32", &bench), error);
    ck_assert_int_eq(bench->steps, 4);
    ck_assert_double_eq(bench->tokens, 3 * 2 * 8);
    /* Tables of 65 tokens and 8 positions, four matrices of attention, the FFN's two, and three norms. */
    ck_assert_int_eq(bench->parameters, (65 + 8) * 16 + 4 * 16 * 16 + 2 * 16 * 64 + 3 * 16);
    ck_assert_int_eq(bench->threads, 1);
    ck_assert_str_eq(bench->precision, "fp32");
    const char *names = " ";
    for (int i = 0; i < bench->part_count; i++) {
        const scrawl_bench_part *part = &bench->parts[i];
        names = formatted("%s%s ", names, part->name);
        if (i > 0)
            ck_assert_double_le(part->forward_seconds + part->backward_seconds,
                                part[-1].forward_seconds + part[-1].backward_seconds);
    }
    assert_contains(names, " attention ");
    assert_contains(names, " optimizer ");
    scrawl_free(bench);
}
END_TEST

START_TEST(settings_that_clash_give_no_result) {
    scrawl_bench *bench = &(scrawl_bench){0};
    ck_assert_int_eq(bench_with("heads = 3", &bench), SCRAWL_BAD_USAGE);
    assert_contains(error.message, "heads");
    ck_assert_ptr_null(bench);
    ck_assert_int_eq(scrawl_bench_run(NULL, NULL, NULL, &bench, NULL), SCRAWL_BAD_USAGE);
}
END_TEST

START_TEST(adapters_on_a_stored_model_are_what_is_trained) {
    scrawl_settings *settings;
    assert_ok(
        scrawl_settings_new(temp_text("tuning", "lora = 2\nlora-targets = query\nsteps = 2\nthreads = 1"),
                            &settings, &error),
        error);
    const char *path = project_path("tests/store/stored/format-1-llama.safetensors");
    scrawl_model *base;
    scrawl_bench *bench;
    assert_ok(scrawl_model_load(path, &base, &error), error);
    assert_ok(scrawl_bench_fine_tune(path, settings, NULL, NULL, &bench, &error), error);
    ck_assert_int_eq(bench->width, scrawl_settings_number(scrawl_model_settings(base), "width"));
    ck_assert_int_eq(bench->layers, scrawl_settings_number(scrawl_model_settings(base), "layers"));
    ck_assert_int_eq(bench->trained_parameters, (int64_t)bench->layers * 2 * (bench->width + bench->width));
    ck_assert_int_gt(bench->parameters, bench->trained_parameters);
    scrawl_free(bench);
    ck_assert_int_ne(scrawl_bench_fine_tune(temp_path("absent"), settings, NULL, NULL, &bench, &error),
                     SCRAWL_OK);
    assert_contains(error.message, "absent");
    ck_assert_ptr_null(bench);
    scrawl_model_free(base);
    scrawl_settings_free(settings);
}
END_TEST

Suite *api_bench_suite(void) {
    Suite *suite = suite_create("api_bench");
    TCase *tests = tcase_create("all");
    tcase_add_test(tests, the_counts_follow_from_the_settings);
    tcase_add_test(tests, settings_that_clash_give_no_result);
    tcase_add_test(tests, adapters_on_a_stored_model_are_what_is_trained);
    suite_add_tcase(suite, tests);
    return suite;
}
