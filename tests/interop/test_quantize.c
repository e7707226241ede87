#include <math.h>
#include <stdint.h>

#include "interop/quantize.h"
#include "support/expect.h"

/* IEEE 754's definition of a positive F16. */
static float value_of(int half) {
    return half < 1024 ? ldexpf((float)half, -24) : ldexpf((float)(1024 + half % 1024), half / 1024 - 25);
}

START_TEST(every_half_is_kept_and_ties_go_to_the_even_one) {
    for (int half = 0; half < 0x7BFF; half++) {
        float middle = (value_of(half) + value_of(half + 1)) / 2;
        float values[] = {-value_of(half), nextafterf(middle, 0), middle, nextafterf(middle, INFINITY)};
        uint16_t found[4];
        if (!quantize(NUMBER_F16, values, 4, found) || found[0] != (0x8000 | half) || found[1] != half ||
            found[2] != half + half % 2 || found[3] != half + 1)
            ck_abort_msg("wrong beside %04x", half);
    }
    ck_assert(!quantize(NUMBER_F16, &(float){65520}, 1, &(uint16_t){0}));
}
END_TEST

START_TEST(a_block_is_a_scale_and_its_steps) {
    float values[2 * Q8_BLOCK] = {-63.5F, 1, 0.3F, -0.2F};
    int16_t found[34];
    ck_assert_uint_eq(quantized_size(NUMBER_Q8_0, 64), sizeof found);
    ck_assert(quantize(NUMBER_Q8_0, values, 64, found));
    static const unsigned char expected[68] = {0x00, 0x38, 0x81, 2, 1, 0}; /* 0.5, then -127, 2, 1 and 0 */
    ck_assert_mem_eq(found, expected, sizeof expected);
}
END_TEST

Suite *interop_quantize_suite(void) {
    TCase *tests = tcase_create("quantize");
    tcase_add_test(tests, every_half_is_kept_and_ties_go_to_the_even_one);
    tcase_add_test(tests, a_block_is_a_scale_and_its_steps);
    Suite *suite = suite_create("interop_quantize");
    suite_add_tcase(suite, tests);
    return suite;
}
