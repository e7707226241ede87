/* The gradient of a team, without MPI: each rank runs in turn, on a transport that only takes notes. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/expect.h"
#include "support/models.h"

typedef struct {
    Team team;
    const Parameters *parameters;
    float *sent; /* each bucket as it was when its sum began */
    size_t unsent;
    int buckets, polls;
    bool overlapped; /* the first bucket left before backward had reached the first block */
} Listener;

static void keep_own(void *context, double *values, int count) {
    (void)context, (void)values, (void)count;
}

static size_t early_weight(const Parameters *parameters) {
    const Parameter *adapter = parameters_find(parameters, "blocks.0.mixer.value.lora_a");
    return (adapter ? adapter : parameters_find(parameters, "blocks.0.mixer.value"))->offset;
}

static void start_sum(void *context, float *values, int count) {
    Listener *listener = context;
    const float *gradients = listener->parameters->gradients;
    listener->unsent -= (size_t)count;
    ck_assert_ptr_eq(values, gradients + listener->unsent);
    memcpy(listener->sent + listener->unsent, values, (size_t)count * sizeof(float));
    if (listener->buckets++ == 0)
        listener->overlapped = isnan(gradients[early_weight(listener->parameters)]);
}

static bool continue_sum(void *context) {
    return ++((Listener *)context)->polls % 3 == 0;
}

static const struct {
    int batch, ranks, threads;
    const char *variant;
} cases[] = {{2, 2, 1, ""},
             {5, 2, 1, ""},
             {2, 3, 1, ""},
             {13, 2, SEVERAL_THREADS, ""},
             {3, 3, SEVERAL_THREADS, ""},
             {2, 2, 1, "recompute=on isolate=on tied-head=off"},
             {13, 2, SEVERAL_THREADS, "recompute=on lora=64"}};

START_TEST(what_the_ranks_send_adds_up_to_the_gradient_of_the_batch) {
    static const scrawl_transport transport = {
        .sum = keep_own, .start_sum = start_sum, .continue_sum = continue_sum};
    int batch = cases[_i].batch;
    Model *model = small_model(cases[_i].variant, "width=96 ffn-width=384 layers=3 dropout=0.2");
    model->settings.batch = batch;
    size_t size = model->parameters->size;
    Array inputs = array_ids(batch, 5, 0, SMALL_VOCABULARY - 1, 1),
          targets = array_ids(batch, 5, 0, SMALL_VOCABULARY - 1, 2);
    Machine machine = machine_with(cases[_i].threads);
    Stepper *stepper = stepper_of(model, &machine);
    double loss = gradient_step(stepper, inputs, targets, 4).loss;
    Array expected = flat_array(model, model->parameters->gradients), total = array_like(expected);
    stepper_free(stepper);

    for (int rank = 0; rank < cases[_i].ranks; rank++) {
        Listener listener = {.team = {.transport = transport, .rank = rank, .size = cases[_i].ranks},
                             .parameters = model->parameters,
                             .sent = calloc(size, sizeof(float)),
                             .unsent = size};
        listener.team.transport.context = &listener;
        ck_assert_int_eq(stepper_create(model, &machine, &listener.team, &stepper, NULL), SCRAWL_OK);
        model->parameters->gradients[early_weight(model->parameters)] = NAN;
        loss -= gradient_step(stepper, inputs, targets, 4).loss;
        ck_assert_uint_eq(listener.unsent, 0);
        ck_assert_int_gt(listener.buckets, 3);
        ck_assert(listener.overlapped || batch != cases[_i].ranks); /* an earlier shard overwrites the mark */
        for (size_t i = 0; i < size; i++)
            total.at[i] += listener.sent[i];
        free(listener.sent);
        stepper_free(stepper);
    }
    ck_assert_double_eq_tol(loss, 0, 1e-5);
    assert_parameters_close(model, total, expected, 1e-4, "the sum over the ranks");
    model_free(model);
}
END_TEST

Suite *step_buckets_suite(void) {
    Suite *suite = suite_create("step_buckets");
    TCase *tests = tcase_create("buckets");
    tcase_add_loop_test(tests, what_the_ranks_send_adds_up_to_the_gradient_of_the_batch, 0, COUNT(cases));
    suite_add_tcase(suite, tests);
    return suite;
}
