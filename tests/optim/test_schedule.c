#include <check.h>

#include "base/sizes.h"
#include "optim/schedule.h"

static Settings classic(void) {
    Settings settings;
    settings_defaults(&settings);
    return settings;
}

/* nanoGPT's get_lr with learning_rate 1e-3, min_lr 1e-4, warmup_iters 100 and lr_decay_iters 2000. */
START_TEST(cosine_is_nanogpts) {
    Settings settings = classic();
    const struct {
        int step;
        double rate;
    } expected[] = {{0, 1e-3 / 101},       {99, 1e-1 / 101}, {100, 1e-3},
                    {575, 8.681980515e-4}, {1050, 5.5e-4},   {1999, 1.000006151e-4}};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        ck_assert_double_eq_tol(1e-3 * schedule_rate(&settings, expected[i].step), expected[i].rate, 1e-12);
}
END_TEST

START_TEST(linear_is_flat_and_then_falls) {
    Settings settings = classic();
    settings.schedule = SCHEDULE_LINEAR;
    settings.cooldown = 0.25;
    ck_assert_double_eq(schedule_rate(&settings, 100), 1);
    ck_assert_double_eq(schedule_rate(&settings, 1500), 1);
    ck_assert_double_eq(schedule_rate(&settings, 1750), 0.5);
    ck_assert_double_eq(schedule_rate(&settings, 1999), 0.002);
    settings.cooldown = 0;
    settings.warmup = 0;
    ck_assert_double_eq(schedule_rate(&settings, 0), 1);
    ck_assert_double_eq(schedule_rate(&settings, 1999), 1);
}
END_TEST

START_TEST(the_context_grows_evenly_from_32) {
    Settings settings = classic();
    ck_assert_int_eq(schedule_window(&settings, 0), 0);
    settings.context = 232;
    settings.grow_context = 0.5;
    ck_assert_int_eq(schedule_window(&settings, 0), 32);
    ck_assert_int_eq(schedule_window(&settings, 500), 132);
    ck_assert_int_eq(schedule_window(&settings, 999), 231);
    ck_assert_int_eq(schedule_window(&settings, 1000), 0);
    settings.context = 20;
    ck_assert_int_eq(schedule_window(&settings, 0), 0);
}
END_TEST

START_TEST(validation_stays_within_its_share) {
    Settings settings = classic();
    for (settings.steps = 1; settings.steps < 3000000; settings.steps = settings.steps * 3 + 1) {
        for (size_t whole = 2; whole < 200000000; whole *= 3) {
            size_t windows = schedule_subset_windows(&settings, whole);
            size_t scored = windows ? windows * 64 : whole;
            int before_the_last = (settings.steps - 1) / schedule_validation_interval(&settings, scored);
            double training = settings.steps * 12.0 * 64;
            ck_assert_uint_le(scored, MIN(whole, 1 << 18));
            ck_assert_int_le(before_the_last, 9);
            ck_assert_double_le(before_the_last * (double)scored / 3, 0.04 * training);
            if (settings.steps > 1000)
                ck_assert_int_ge(before_the_last, 3);
        }
    }
}
END_TEST

START_TEST(a_given_interval_scores_all_of_an_ordinary_text) {
    Settings settings = classic();
    settings.eval_every = 7;
    ck_assert_int_eq(schedule_validation_interval(&settings, 111540), 7);
    ck_assert_uint_eq(schedule_subset_windows(&settings, 111540), 0);
    ck_assert_uint_gt(schedule_subset_windows(&settings, 100000000), 0);
}
END_TEST

START_TEST(saves_come_at_least_once_a_minute) {
    Settings settings = classic();
    const double step_seconds[] = {0.01, 1, 14, 29, 50};
    for (size_t i = 0; i < COUNT_OF(step_seconds); i++) {
        int done = 1;
        while (!schedule_wants_save(&settings, done, done * step_seconds[i], step_seconds[i]))
            done++;
        ck_assert_double_le(done * step_seconds[i], 60);
        ck_assert_double_ge(done * step_seconds[i], 20);
    }
    settings.save_every = 5;
    ck_assert(schedule_wants_save(&settings, 10, 0, 0));
    ck_assert(!schedule_wants_save(&settings, 11, 1000, 0));
}
END_TEST

Suite *optim_schedule_suite(void) {
    TCase *tests = tcase_create("schedule");
    tcase_add_test(tests, cosine_is_nanogpts);
    tcase_add_test(tests, linear_is_flat_and_then_falls);
    tcase_add_test(tests, the_context_grows_evenly_from_32);
    tcase_add_test(tests, validation_stays_within_its_share);
    tcase_add_test(tests, a_given_interval_scores_all_of_an_ordinary_text);
    tcase_add_test(tests, saves_come_at_least_once_a_minute);
    Suite *suite = suite_create("optim_schedule");
    suite_add_tcase(suite, tests);
    return suite;
}
