/* The memory plan: sharing memory changes no result, and the memory grows linearly with the context. */
#include "support/expect.h"
#include "support/files.h"
#include "support/models.h"

enum { LEAVES = 3, NODES = 40, SIZE = 12, STRETCH = 7 };

static Tensor *random_op(Rig *rig, uint64_t *state, Tensor **tensors, int count, Tensor *gain,
                         Tensor *weight) {
    Tape *tape = rig->tape;
    Tensor *x = tensors[count - draw(state, 1, 2)], *y = tensors[draw(state, 0, count - 1)];
    switch (draw(state, 0, 9)) {
    case 0:
        return scrawl_add(tape, x, y);
    case 1:
        return scrawl_linear(tape, x, weight, y);
    case 2:
        return scrawl_matmul(tape, x, y, true, 0.2F);
    case 3:
        return scrawl_swiglu(tape, x, y);
    case 4:
        return scrawl_attention(tape, x, y, tensors[draw(state, 0, count - 1)], NULL);
    case 5:
        return scrawl_layer_norm(tape, x, gain);
    case 6:
        return scrawl_softmax(tape, x);
    case 7:
        return scrawl_dropout(tape, x, 0.2F);
    case 8:
        return scrawl_token_shift(tape, x, gain);
    default:
        return scrawl_rope(tape, scrawl_gelu(tape, x), 2);
    }
}

typedef struct {
    Array arrays[LEAVES + 3];
    size_t bytes;
} Results;

typedef enum { SHARED, CHEAP_AGAIN, STRETCHES_AGAIN, APART } Keeping;

/* A random graph, with forks and dead ends, replayed twice. A name keeps a tensor out of shared memory. */
static Results run_graph(uint64_t state, Keeping keeping) {
    Machine machine = machine_with(1);
    Rig rig = rig_open(&machine);
    Tensor *gain = rig_weight(&rig, array_normal(1, 1, SIZE, 1, 10));
    Tensor *weight = rig_weight(&rig, array_normal(1, SIZE, SIZE, 0.3, 11)), *tensors[LEAVES + NODES];
    for (int i = 0; i < LEAVES; i++)
        tensors[i] = rig_input(&rig, array_normal(2, SIZE, SIZE, 1, i));
    for (int i = LEAVES; i < COUNT(tensors); i++) {
        tensors[i] = random_op(&rig, &state, tensors, i, gain, weight);
        if (keeping == APART || (keeping == STRETCHES_AGAIN && i == NODES / 2))
            scrawl_name(rig.tape, tensors[i], formatted("%d", i));
        if (keeping == STRETCHES_AGAIN && i % STRETCH == 0)
            tape_recompute(rig.tape, tensors[i - STRETCH], tensors[i]);
    }
    if (keeping == CHEAP_AGAIN)
        tape_recompute_cheap(rig.tape);
    Results results;
    Array upstream;
    Tensor *loss = rig_probe(&rig, tensors[COUNT(tensors) - 1], 0, &upstream);
    Error error;
    assert_ok(tape_measure(rig.tape, loss, &results.bytes, &error), error);
    rig_run(&rig, loss);
    scrawl_forward(rig.tape);
    scrawl_backward(rig.tape, 0.5F);
    for (int i = 0; i < LEAVES; i++)
        results.arrays[i] = gradient_of(tensors[i]);
    results.arrays[LEAVES] = gradient_of(gain);
    results.arrays[LEAVES + 1] = gradient_of(weight);
    results.arrays[LEAVES + 2] = values_of(loss);
    rig_close(&rig);
    return results;
}

START_TEST(sharing_memory_and_recomputing_change_no_bit) {
    for (uint64_t seed = 0; seed < 100; seed++) {
        size_t mark = arrays_mark();
        Results shared = run_graph(seed, _i), apart = run_graph(seed, APART);
        for (int i = 0; i < COUNT(shared.arrays); i++)
            assert_close(shared.arrays[i], apart.arrays[i], 0, "graph %d, array %d", (int)seed, i);
        ck_assert_uint_lt(shared.bytes, apart.bytes);
        arrays_release(mark);
    }
}
END_TEST

static double planned_bytes(const char *variant, int layers, int context, Pass pass) {
    Settings settings;
    settings_defaults(&settings);
    apply_settings(&settings, formatted("dropout=0.1 layers=%d context=%d %s", layers, context, variant));
    Machine machine = machine_with(SEVERAL_THREADS);
    Rig rig = rig_open(&machine);
    Recording transformer =
        model_record(rig.tape, &(Model){.settings = settings, .tokenizer.size = 65}, 1, context, pass);
    size_t bytes;
    Error error;
    assert_ok(tape_measure(rig.tape, pass == PASS_TRAIN ? transformer.losses : NULL, &bytes, &error), error);
    rig_close(&rig);
    return (double)bytes;
}

START_TEST(memory_grows_linearly_with_the_context) {
    const char *const variants[] = {"pos=learned", "pos=rope", "pos=alibi", "pos=relative"};
    for (int i = 0; i < COUNT(variants); i++)
        for (int context = 256; context < 16384; context *= 2)
            ck_assert_double_le(planned_bytes(variants[i], 4, 2 * context, PASS_TRAIN),
                                2.02 * planned_bytes(variants[i], 4, context, PASS_TRAIN));
}
END_TEST

START_TEST(prediction_takes_no_more_memory_for_more_layers) {
    ck_assert_double_le(planned_bytes("pos=rope", 16, 1024, PASS_PREDICT),
                        1.2 * planned_bytes("pos=rope", 2, 1024, PASS_PREDICT));
}
END_TEST

START_TEST(frozen_weights_that_fit_one_by_one_are_refused_together) {
    Machine machine = machine_with(1);
    Rig rig = rig_open(&machine);
    int rows = (int)(memory_limit() / 100 / sizeof(float[1024]));
    for (int i = 0; i < 101; i++)
        scrawl_parameter(rig.tape, formatted("w%d", i), rows + 1, 1024, (scrawl_init){SCRAWL_FROZEN, 0, 0});
    Error error;
    ck_assert_int_eq(scrawl_tape_plan(rig.tape, NULL, &error), SCRAWL_NO_MEMORY);
    assert_contains(error.message, "the model needs");
    ck_assert_ptr_null(scrawl_parameters_values(rig.parameters, "w0", NULL));
    rig_close(&rig);
}
END_TEST

Suite *autograd_plan_suite(void) {
    Suite *suite = suite_create("autograd_plan");
    TCase *tests = tcase_create("plan");
    tcase_add_loop_test(tests, sharing_memory_and_recomputing_change_no_bit, SHARED, APART);
    tcase_add_test(tests, memory_grows_linearly_with_the_context);
    tcase_add_test(tests, prediction_takes_no_more_memory_for_more_layers);
    tcase_add_test(tests, frozen_weights_that_fit_one_by_one_are_refused_together);
    suite_add_tcase(suite, tests);
    return suite;
}
