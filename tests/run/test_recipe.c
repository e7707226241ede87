#include <check.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "run/recipe.h"
#include "settings/presets.h"
#include "support/models.h"

/* 100 characters a step. */
static Settings tiny(const char *changes) {
    Settings settings;
    settings_defaults(&settings);
    apply_settings(&settings, "layers=1 heads=1 width=8 context=20 batch=5 threads=1 dropout=auto");
    settings.steps = SETTING_AUTO;
    memset(settings.origins, FROM_PRESET, sizeof settings.origins);
    apply_settings(&settings, changes);
    return settings;
}

static Settings resolved(const char *changes, size_t characters) {
    Settings settings = tiny(changes);
    Error error;
    Occasion occasion = {
        .training = characters, .vocabulary_size = SMALL_VOCABULARY, .start_time = clock_seconds()};
    ck_assert_msg(recipe_resolve(&settings, occasion, NULL, NULL, &error) == SCRAWL_OK, "%s", error.message);
    return settings;
}

static const struct {
    const char *changes;
    size_t characters;
    int steps;
    double dropout;
} plans[] = {
    {"budget=50000", 1000000, 500, 0},              /* the budget */
    {"budget=50000 accumulate=2", 1000000, 250, 0}, /* the same characters */
    {"budget=50000", 8000, 500, 0.05},
    {"budget=50000", 2000, 200, 0.1}, /* ten passes */
    {"budget=50000", 200, 50, 0.2},   /* enough steps to learn something */
    {"budget=1", 2000, 1, 0},
    {"steps=5000 dropout=0", 2000, 5000, 0},  /* what is given stands */
    {"time=100000 layers=1", 2000, 200, 0.1}, /* time does not buy more passes */
};

START_TEST(steps_and_dropout_follow_the_text) {
    Settings settings = resolved(plans[_i].changes, plans[_i].characters);
    ck_assert_int_eq(settings.steps, plans[_i].steps);
    ck_assert_double_eq(settings.dropout, plans[_i].dropout);
    ck_assert_int_eq(settings.width, 8);
}
END_TEST

START_TEST(a_small_text_shrinks_a_context_that_was_not_given) {
    ck_assert_int_eq(resolved("", 160).context, 20);
    ck_assert_int_eq(resolved("", 159).context, 10);
    ck_assert_int_eq(resolved("context=20", 159).context, 20);
}
END_TEST

START_TEST(shorter_windows_get_a_larger_batch_under_a_preset_with_counts) {
    const struct {
        const char *preset, *changes;
        int batch;
    } cases[] = {{"quick", "", 2},
                 {"quick", "context=64", 16},
                 {"quick", "context=64 batch=2", 2},
                 {"classic", "context=8", 12}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Settings settings;
        ck_assert_int_eq(presets_load(cases[i].preset, &settings, NULL), SCRAWL_OK);
        apply_settings(&settings, cases[i].changes);
        Occasion occasion = {.training = 100000, .vocabulary_size = SMALL_VOCABULARY};
        ck_assert_int_eq(recipe_resolve(&settings, occasion, NULL, NULL, NULL), SCRAWL_OK);
        ck_assert_int_eq(settings.batch, cases[i].batch);
    }
}
END_TEST

START_TEST(a_time_sizes_a_named_preset_only_if_it_has_counts_and_is_not_in_a_study) {
    for (int i = 0; i < 3; i++) {
        Settings settings = tiny(i ? "time=0.2 ngram=3" : "time=0.2");
        settings.preset_named = true;
        Occasion occasion = {.training = 1000,
                             .vocabulary_size = SMALL_VOCABULARY,
                             .start_time = clock_seconds(),
                             .keep_size = i == 2};
        ck_assert_int_eq(recipe_resolve(&settings, occasion, NULL, NULL, NULL), SCRAWL_OK);
        ck_assert_int_eq(settings.width, i == 1 ? 32 : 8);
    }
}
END_TEST

START_TEST(a_warm_up_longer_than_the_run_is_shortened) {
    ck_assert_int_eq(resolved("steps=60 warmup=100", 1000).warmup, 6);
    ck_assert_int_eq(resolved("steps=60 warmup=59", 1000).warmup, 59);
}
END_TEST

/* 4 x 96 has 442,368 block parameters, and wants four characters for each. */
START_TEST(more_time_and_text_buy_a_larger_model) {
    const struct {
        double characters;
        size_t text;
        int layers, width;
    } cases[] = {{1000, 1000000, 2, 32}, {1.7e6, 1000000, 4, 64}, {1.8e6, 1000000, 4, 96},
                 {6e6, 1000000, 4, 128}, {1e12, 100000, 4, 64},   {1e12, 1000000000, 12, 448}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Settings settings = tiny("layers=4 width=96");
        recipe_choose_size(&settings, cases[i].characters, cases[i].text);
        ck_assert_int_eq(settings.layers, cases[i].layers);
        ck_assert_int_eq(settings.width, cases[i].width);
        ck_assert_int_eq(settings.heads, cases[i].width / 32);
    }
}
END_TEST

START_TEST(a_time_picks_the_size_only_if_none_is_given) {
    ck_assert_int_eq(resolved("time=0.5", 1000).width, 32);
    ck_assert_int_eq(resolved("time=0.5 layers=1", 1000).width, 8);
}
END_TEST

START_TEST(documents_are_isolated_unless_that_is_given_or_the_list_is_classic) {
    const struct {
        const char *preset, *changes;
        bool isolate;
    } cases[] = {{"small", "", false},           {"small", "lines=on", true},
                 {"small", "field=text", true},  {"small", "documents=on isolate=off", false},
                 {"classic", "lines=on", false}, {"classic", "separator=%", true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Settings settings;
        ck_assert_int_eq(presets_load(cases[i].preset, &settings, NULL), SCRAWL_OK);
        apply_settings(&settings, cases[i].changes);
        Occasion occasion = {.training = 100000, .vocabulary_size = SMALL_VOCABULARY};
        ck_assert_int_eq(recipe_resolve(&settings, occasion, NULL, NULL, NULL), SCRAWL_OK);
        ck_assert_msg(settings.isolate == cases[i].isolate, "%s %s", cases[i].preset, cases[i].changes);
    }
}
END_TEST

/* No machine scores a billion characters in a tenth of a second. */
START_TEST(a_time_limits_a_validation_text_that_would_use_it_up) {
    const struct {
        const char *changes;
        size_t validation;
        bool study, limited;
    } cases[] = {{"time=0.1", 1000000000, false, true},
                 {"time=0.1", 250000, false, false},
                 {"time=0.1", 1000000000, true, false},
                 {"time=0.1 val-limit=0", 1000000000, false, false},
                 {"steps=1", 1000000000, false, false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Settings settings = tiny(cases[i].changes);
        Occasion occasion = {.training = 1000000,
                             .validation = cases[i].validation,
                             .vocabulary_size = SMALL_VOCABULARY,
                             .start_time = clock_seconds(),
                             .keep_size = cases[i].study};
        ck_assert_int_eq(recipe_resolve(&settings, occasion, NULL, NULL, NULL), SCRAWL_OK);
        ck_assert_int_eq(settings.val_limit, cases[i].limited ? 262144 : 0);
    }
}
END_TEST

/* SmolLM2-135M with adapters: 0.36 GB of weights, and 0.4 GB more for 512 tokens, or 0.05 GB recomputed. */
START_TEST(short_memory_costs_time_first_then_the_batch_then_the_context) {
    const struct {
        const char *changes;
        double bytes;
        bool recompute;
        int batch, context;
    } cases[] = {{"", 1e9, false, 2, 256},
                 {"", 0.5e9, true, 2, 256},
                 {"", 0.39e9, true, 1, 256},
                 {"", 0.1e9, true, 1, 64},
                 {"recompute=off context=256", 0.1e9, false, 1, 256}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Settings settings = tiny("layers=30 width=576 ffn-width=1536");
        settings.batch = 2;
        settings.context = 256;
        apply_settings(&settings, cases[i].changes);
        recipe_fit_memory(&settings, 4.9e6, 130e6, 2, cases[i].bytes);
        ck_assert(settings.recompute == cases[i].recompute);
        ck_assert_int_eq(settings.batch, cases[i].batch);
        ck_assert_int_eq(settings.context, cases[i].context);
    }
}
END_TEST

Suite *run_recipe_suite(void) {
    Suite *suite = suite_create("run_recipe");
    TCase *tests = tcase_create("recipe");
    tcase_add_loop_test(tests, steps_and_dropout_follow_the_text, 0, COUNT_OF(plans));
    tcase_add_test(tests, a_small_text_shrinks_a_context_that_was_not_given);
    tcase_add_test(tests, a_warm_up_longer_than_the_run_is_shortened);
    tcase_add_test(tests, more_time_and_text_buy_a_larger_model);
    tcase_add_test(tests, a_time_picks_the_size_only_if_none_is_given);
    tcase_add_test(tests, shorter_windows_get_a_larger_batch_under_a_preset_with_counts);
    tcase_add_test(tests, a_time_sizes_a_named_preset_only_if_it_has_counts_and_is_not_in_a_study);
    tcase_add_test(tests, documents_are_isolated_unless_that_is_given_or_the_list_is_classic);
    tcase_add_test(tests, a_time_limits_a_validation_text_that_would_use_it_up);
    tcase_add_test(tests, short_memory_costs_time_first_then_the_batch_then_the_context);
    suite_add_tcase(suite, tests);
    return suite;
}
