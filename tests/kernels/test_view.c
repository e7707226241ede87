/* Views: every number of each format, and products that read them, against plain loops. */
#include <check.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/parallel.h"
#include "kernels/product.h"
#include "support/reference.h"
#include "support/tapes.h"
#include "support/views.h"

enum { SIDE = 256, PATTERNS = SIDE * SIDE };

typedef struct {
    const Kernels *kernels;
    View view;
    float *floats;
} Widening;

static void widen_all(void *context, int task, int worker) {
    (void)task, (void)worker;
    const Widening *widening = context;
    widening->kernels->widen(widening->view, SIDE, SIDE, widening->floats, SIDE);
}

/* In a task, where denormal floats are flushed: fp16's own denormals must survive that. */
START_TEST(every_number_of_16_bits_is_widened_exactly) {
    static uint16_t patterns[PATTERNS];
    static float floats[PATTERNS];
    for (int i = 0; i < PATTERNS; i++)
        patterns[i] = (uint16_t)i;
    for (int set = 0; kernels_available(set); set++) {
        parallel_for(1, 1, widen_all, &(Widening){kernels_available(set), {patterns, _i, SIDE, 1}, floats});
        for (int i = 0; i < PATTERNS; i++) {
            double expected = number_of_bits(patterns[i], _i);
            if (isnan(expected) ? !isnan(floats[i])
                                : floats[i] != expected || !signbit(floats[i]) != !signbit(expected))
                ck_abort_msg("%04x gives %a, not %a (%s)", i, floats[i], expected,
                             kernels_name(kernels_available(set)));
        }
    }
}
END_TEST

START_TEST(a_part_of_a_view_is_read_in_either_order) {
    enum { ROWS = 37, COLS = 50 };
    Array whole = array_storable(array_normal(1, ROWS + 2, COLS + 5, 1, 1));
    View view = view_of(whole, _i / 2, _i % 2);
    float floats[ROWS * COLS];
    view_read(view_from(view, 2, 5), ROWS, COLS, floats);
    assert_close(array_of_floats(floats, 1, ROWS, COLS), array_slice(whole, 2, ROWS, 5, COLS), 0, "the part");
    view_free(view);
}
END_TEST

static void check_shape(int m, int n, int k) {
    size_t start = arrays_mark();
    Array a = array_storable(array_normal(1, m, k, 1, 1)), b = array_storable(array_normal(1, k, n, 1, 2));
    Array addend = array_normal(1, m, n, 1, 3), scaled = array_scaled(reference_product(a, b), -1.5);
    Array expected[] = {scaled, reference_add(scaled, addend)};
    float *left = floats_new(array_size(a)), *c = floats_new(array_size(addend));
    float *scratch = floats_new((size_t)SEVERAL_THREADS * PRODUCT_SCRATCH);
    array_to_floats(a, left);
    for (int form = 0; form < 2 * STORAGES; form++) {
        View view = view_of(b, form / 2, form % 2);
        for (int index = 0; index < 2 * machine_count(); index++) {
            size_t mark = arrays_mark();
            Machine machine = machine_at(index / 2);
            machine.precision = index % 2 ? PRECISION_BF16 : PRECISION_FP32;
            machine.blas = form == 0;
            int adds = (form / 2 + index) % 2;
            array_to_floats(addend, c);
            product_run(&machine,
                        (Product){.m = m,
                                  .n = n,
                                  .k = k,
                                  .a = matrix_rows(left, k),
                                  .b_view = view,
                                  .c = c,
                                  .c_step = n,
                                  .addend = adds ? c : NULL,
                                  .scale = -1.5F},
                        scratch);
            assert_close(array_of_floats(c, 1, m, n), expected[adds], 1e-5, "form %d, m %d, n %d, k %d (%s)",
                         form, m, n, k, machine_label(&machine));
            arrays_release(mark);
        }
        view_free(view);
    }
    free(scratch);
    free(c);
    free(left);
    arrays_release(start);
}

START_TEST(products_of_small_sizes) {
    for (int size = 1; size <= 35; size++)
        check_shape(size % (2 * STREAMED_ROWS) + 1, size, 36 - size);
}
END_TEST

START_TEST(products_of_several_blocks_and_pieces) {
    check_shape(1, 331, 197);
    check_shape(STREAMED_ROWS, PRODUCT_SCRATCH / STREAMED_ROWS + 5, 3);
    check_shape(13, 301, 2 * PRODUCT_DEPTH + 3);
}
END_TEST

Suite *kernels_view_suite(void) {
    Suite *suite = suite_create("kernels_view");
    TCase *tests = tcase_create("view");
    tcase_add_loop_test(tests, every_number_of_16_bits_is_widened_exactly, STORAGE_FP16, STORAGE_BF16 + 1);
    tcase_add_loop_test(tests, a_part_of_a_view_is_read_in_either_order, 0, 2 * STORAGES);
    tcase_add_test(tests, products_of_small_sizes);
    tcase_add_test(tests, products_of_several_blocks_and_pieces);
    suite_add_tcase(suite, tests);
    return suite;
}
