/* An op refuses operands that do not fit, and its message names the op and their shapes. */
#include <math.h>

#include "support/expect.h"
#include "support/tapes.h"

static Rig rig;

static void open_rig(void) {
    Machine machine = machine_with(1);
    rig = rig_open(&machine);
}

static void close_rig(void) {
    rig_close(&rig);
}

static Tensor *floats(int batch, int rows, int cols) {
    return scrawl_input(rig.tape, batch, rows, cols);
}

static Tensor *ids(int batch, int rows) {
    return scrawl_ids(rig.tape, batch, rows);
}

/* Checks the tape's error, and starts a new tape. */
static void refused(const Tensor *result, const char *op, const char *part, const char *other_part) {
    Error error;
    ck_assert_msg(!result, "%s took %s and %s", op, part, other_part);
    ck_assert_int_eq(scrawl_tape_plan(rig.tape, NULL, &error), SCRAWL_BAD_USAGE);
    assert_contains(error.message, op);
    assert_contains(error.message, part);
    assert_contains(error.message, other_part);
    close_rig();
    open_rig();
}

START_TEST(two_shapes_that_do_not_fit) {
    static const struct {
        const char *name;
        Tensor *(*op)(Tape *, Tensor *, Tensor *);
    } ops[] = {{"add", scrawl_add},       {"positions", scrawl_add_positions}, {"norm", scrawl_layer_norm},
               {"norm", scrawl_rms_norm}, {"swiglu", scrawl_swiglu},           {"shift", scrawl_token_shift}};
    for (int i = 0; i < COUNT(ops); i++) {
        refused(ops[i].op(rig.tape, floats(2, 3, 4), floats(1, 1, 3)), ops[i].name, "[2, 3, 4]", "[1, 1, 3]");
        refused(ops[i].op(rig.tape, floats(2, 3, 4), floats(1, 2, 4)), ops[i].name, "[2, 3, 4]", "[1, 2, 4]");
        refused(ops[i].op(rig.tape, floats(2, 3, 4), floats(3, 3, 4)), ops[i].name, "[2, 3, 4]", "[3, 3, 4]");
        refused(ops[i].op(rig.tape, floats(2, 3, 4), floats(2, 1, 4)), ops[i].name, "[2, 3, 4]", "[2, 1, 4]");
    }
    refused(scrawl_embedding(rig.tape, floats(2, 3, 4), ids(2, 3)), "embedding", "[2, 3, 4]", "");
    refused(scrawl_cross_entropy(rig.tape, floats(2, 3, 4), ids(2, 4)), "entropy", "[2, 3, 4]", "[2, 4, 1]");
    refused(scrawl_cross_entropy(rig.tape, floats(2, 3, 4), ids(1, 3)), "entropy", "[2, 3, 4]", "[1, 3, 1]");
}
END_TEST

START_TEST(products_that_do_not_fit) {
    refused(scrawl_linear(rig.tape, floats(2, 3, 4), floats(1, 4, 5), NULL), "linear", "[2, 3, 4]",
            "[1, 4, 5]");
    refused(scrawl_linear(rig.tape, floats(2, 3, 4), floats(2, 5, 4), NULL), "linear", "[2, 3, 4]",
            "[2, 5, 4]");
    refused(scrawl_linear(rig.tape, floats(2, 3, 4), floats(1, 5, 4), floats(2, 3, 6)), "linear", "[2, 3, 6]",
            "");
    refused(scrawl_matmul(rig.tape, floats(2, 3, 4), floats(2, 5, 4), false, 1), "matmul", "[2, 3, 4]",
            "[2, 5, 4]");
    refused(scrawl_matmul(rig.tape, floats(2, 3, 4), floats(2, 4, 5), true, 1), "matmul", "[2, 3, 4]",
            "[2, 4, 5]");
    refused(scrawl_matmul(rig.tape, floats(2, 3, 4), floats(1, 4, 5), false, 1), "matmul", "[2, 3, 4]",
            "[1, 4, 5]");
}
END_TEST

static Tensor *attend(Tensor *k, Tensor *v, scrawl_attention_options options) {
    return scrawl_attention(rig.tape, floats(2, 3, 4), k ? k : floats(2, 5, 4), v ? v : floats(2, 5, 6),
                            &options);
}

START_TEST(attention_that_does_not_fit) {
    typedef scrawl_attention_options Options;
    refused(attend(floats(2, 5, 8), NULL, (Options){0}), "attention", "[2, 3, 4]", "[2, 5, 8]");
    refused(attend(floats(2, 5, 2), NULL, (Options){0}), "attention", "[2, 3, 4]", "[2, 5, 2]");
    refused(attend(floats(2, 5, 3), NULL, (Options){.heads = 2}), "attention", "[2, 3, 4]", "[2, 5, 3]");
    refused(attend(floats(2, 5, 2), floats(2, 5, 3), (Options){.heads = 4}), "attention", "heads", "");
    refused(attend(floats(1, 5, 4), NULL, (Options){0}), "attention", "[1, 5, 4]", "");
    refused(attend(NULL, floats(2, 4, 6), (Options){0}), "attention", "[2, 5, 4]", "[2, 4, 6]");
    refused(attend(NULL, floats(1, 5, 6), (Options){0}), "attention", "[1, 5, 6]", "");
    refused(attend(NULL, NULL, (Options){.heads = 3}), "attention", "heads", "");
    refused(attend(NULL, NULL, (Options){.heads = 4}), "attention", "heads", "");
    refused(attend(NULL, NULL, (Options){.heads = -2}), "attention", "heads", "");
    refused(attend(NULL, NULL, (Options){.window = -1}), "attention", "window", "");
    refused(attend(NULL, NULL, (Options){.window = 2, .global_tokens = -1}), "attention", "global", "");
    refused(attend(NULL, NULL, (Options){.dropout = 1}), "attention", "dropout", "");
    refused(attend(NULL, NULL, (Options){.dropout = NAN}), "attention", "dropout", "");
    refused(attend(NULL, NULL, (Options){.scale = NAN}), "attention", "scale", "");
    refused(attend(NULL, NULL, (Options){.heads = 2, .bias = floats(1, 1, 9)}), "attention", "[1, 1, 9]", "");
    refused(attend(NULL, NULL, (Options){.key_lengths = ids(1, 1)}), "attention", "[1, 1, 1]", "");
    refused(attend(NULL, NULL, (Options){.key_lengths = floats(2, 1, 1)}), "attention", "ids", "");
}
END_TEST

START_TEST(numbers_that_cannot_work) {
    refused(scrawl_rope(rig.tape, floats(2, 3, 6), 2), "rope", "[2, 3, 6]", "");
    refused(scrawl_rope(rig.tape, floats(2, 3, 6), 4), "rope", "[2, 3, 6]", "");
    refused(scrawl_rope(rig.tape, floats(2, 3, 6), 0), "rope", "heads", "");
    const float rates[] = {-0.1F, 1, NAN};
    for (int i = 0; i < COUNT(rates); i++)
        refused(scrawl_dropout(rig.tape, floats(2, 3, 6), rates[i]), "dropout", "rate", "");
    refused(scrawl_matmul(rig.tape, floats(1, 2, 2), floats(1, 2, 2), false, INFINITY), "matmul", "scale",
            "");
    const scrawl_init inits[] = {{(scrawl_role)4, 0, 1}, {SCRAWL_GAIN, NAN, 1}, {SCRAWL_GAIN, 0, INFINITY}};
    for (int i = 0; i < COUNT(inits); i++)
        refused(scrawl_parameter(rig.tape, "w", 2, 2, inits[i]), "'w'", "scrawl_role", "finite");
}
END_TEST

START_TEST(ids_and_floats_do_not_stand_in_for_each_other) {
    refused(scrawl_gelu(rig.tape, ids(2, 3)), "gelu", "ids", "");
    refused(scrawl_add(rig.tape, floats(2, 3, 1), ids(2, 3)), "add", "ids", "");
    refused(scrawl_embedding(rig.tape, floats(1, 3, 4), floats(2, 3, 1)), "embedding", "ids", "");
    refused(scrawl_cross_entropy(rig.tape, floats(2, 3, 4), floats(2, 3, 1)), "entropy", "ids", "");
}
END_TEST

START_TEST(a_missing_operand_or_one_of_another_tape) {
    refused(scrawl_softmax(rig.tape, NULL), "softmax", "", "");
    refused(scrawl_linear(rig.tape, floats(2, 3, 4), NULL, NULL), "linear", "", "");
    refused(scrawl_attention(rig.tape, floats(2, 3, 4), floats(2, 3, 4), NULL, NULL), "attention", "", "");
    Machine machine = machine_with(1);
    Rig other = rig_open(&machine);
    refused(scrawl_gelu(rig.tape, scrawl_input(other.tape, 2, 3, 4)), "gelu", "tape", "");
    rig_close(&other);
}
END_TEST

Suite *ops_refusals_suite(void) {
    Suite *suite = suite_create("ops_refusals");
    TCase *tests = tcase_create("refusals");
    tcase_add_checked_fixture(tests, open_rig, close_rig);
    tcase_add_test(tests, two_shapes_that_do_not_fit);
    tcase_add_test(tests, products_that_do_not_fit);
    tcase_add_test(tests, attention_that_does_not_fit);
    tcase_add_test(tests, numbers_that_cannot_work);
    tcase_add_test(tests, ids_and_floats_do_not_stand_in_for_each_other);
    tcase_add_test(tests, a_missing_operand_or_one_of_another_tape);
    suite_add_tcase(suite, tests);
    return suite;
}
