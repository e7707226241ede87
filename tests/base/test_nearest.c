#include "base/nearest.h"
#include "base/sizes.h"
#include "support/expect.h"

static const struct {
    const char *typed, *meant;
} slips[] = {
    {"laers", "layers"},
    {"layer", "layers"},
    {"widht", "width"},
    {"top_k", "top-k"},
    {"LR", "lr"},
    {"temp", "temperature"},
    {"batch-size", "batch"},
    {"ffn-widt", "ffn-width"},
    {"colour", NULL},
    {"", NULL},
    {"x", NULL},
};

START_TEST(a_slip_finds_its_name_and_a_stranger_finds_none) {
    const char *names[] = {"layers", "width", "ffn",         "ffn-width", "lr",
                           "top-p",  "top-k", "temperature", "batch"};
    Nearest nearest = {.typed = slips[_i].typed};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        nearest_offer(&nearest, names[i]);
    ck_assert_pstr_eq(nearest.best, slips[_i].meant);
}
END_TEST

Suite *base_nearest_suite(void) {
    Suite *suite = suite_create("base_nearest");
    TCase *tests = tcase_create("nearest");
    tcase_add_loop_test(tests, a_slip_finds_its_name_and_a_stranger_finds_none, 0, COUNT_OF(slips));
    suite_add_tcase(suite, tests);
    return suite;
}
