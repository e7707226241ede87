#include "support/op_check.h"

#include <stdio.h>

static const double TOLERANCE = 2e-5;

/* Finite differences cost a pass of the reference for each element, so large cases take a sample. */
enum { DIFFERENCES_BUDGET = 400000, FEWEST_DIFFERENCES = 12 };

typedef enum {
    FORWARD_ONLY,
    ON_LEAVES,        /* backward is the first to write each operand's gradient */
    TWICE,            /* the second backward must add to what the first wrote */
    ON_INTERMEDIATES, /* the plan reuses all memory that the op does not claim for its backward */
    WAYS
} Way;

static const char *const way_names[WAYS] = {"forward only", "on leaves", "twice", "on intermediates"};

typedef struct {
    const OpCase *op;
    int count;
    Array operands[MAX_OPERANDS], gradients[MAX_OPERANDS];
    Array result, upstream;
} Expected;

static double reference_loss(const void *context) {
    const Expected *expected = context;
    return array_dot(expected->op->reference(expected->operands), expected->upstream);
}

static void draw_operands(Expected *expected) {
    for (int i = 0; i < MAX_OPERANDS && expected->op->operands[i].batch; i++) {
        Operand operand = expected->op->operands[i];
        double deviation = operand.deviation != 0 ? operand.deviation : 1;
        expected->operands[expected->count++] =
            operand.ids ? array_ids(operand.batch, operand.rows, -1, operand.ids, i)
                        : array_normal(operand.batch, operand.rows, operand.cols, deviation, i);
    }
}

/* The same values as an intermediate. */
static Tensor *copy_of(Rig *rig, Tensor *x) {
    return scrawl_add(rig->tape, x, rig_input(rig, array_zeros(1, 1, scrawl_tensor_shape(x).cols)));
}

static void check_gradients(Expected *expected, Tensor **leaves, double factor, const char *label) {
    size_t limit = DIFFERENCES_BUDGET / (array_size(expected->result) + array_size(expected->operands[0]));
    for (int i = 0; i < expected->count; i++) {
        if (expected->op->operands[i].ids)
            continue;
        if (!expected->gradients[i].at)
            expected->gradients[i] = finite_differences(reference_loss, expected, expected->operands[i],
                                                        limit + FEWEST_DIFFERENCES);
        assert_close(gradient_of(leaves[i]), array_scaled(expected->gradients[i], factor), TOLERANCE,
                     "%s: gradient of operand %d", label, i);
    }
}

static void check_way(Expected *expected, const Machine *machine, Way way) {
    const OpCase *op = expected->op;
    char label[200];
    snprintf(label, sizeof label, "%s -> [%d, %d, %d], %s (%s)", op->name, expected->result.batch,
             expected->result.rows, expected->result.cols, way_names[way], machine_label(machine));
    Rig rig = rig_open(machine);
    Tensor *leaves[MAX_OPERANDS] = {0}, *operands[MAX_OPERANDS] = {0};
    for (int i = 0; i < expected->count; i++) {
        Array values = expected->operands[i];
        bool ids = op->operands[i].ids, weight = values.batch == 1 && way != ON_LEAVES;
        leaves[i] = ids ? rig_ids(&rig, values) : weight ? rig_weight(&rig, values) : rig_input(&rig, values);
        operands[i] = way == ON_INTERMEDIATES && !ids ? copy_of(&rig, leaves[i]) : leaves[i];
    }
    Tensor *result = op->record(rig.tape, operands), *loss = NULL;
    if (way == TWICE)
        result = scrawl_add(rig.tape, result, op->record(rig.tape, operands));
    for (int i = 0; way == ON_INTERMEDIATES && result && i < 3; i++)
        result = copy_of(&rig, result);
    if (way != FORWARD_ONLY)
        loss = rig_probe(&rig, scrawl_name(rig.tape, result, "result"), 0, &expected->upstream);
    rig_run(&rig, loss);

    double factor = way == TWICE ? 2 : 1;
    assert_close(values_of(result), array_scaled(expected->result, factor), TOLERANCE, "%s: values", label);
    if (loss)
        check_gradients(expected, leaves, factor, label);
    rig_close(&rig);
}

void check_op(const OpCase *op) {
    size_t start = arrays_mark();
    Expected expected = {.op = op};
    draw_operands(&expected);
    expected.result = op->reference(expected.operands);
    Machine first = machine_at(0);
    check_way(&expected, &first, ON_LEAVES); /* leaves the finite differences in `expected` */
    size_t mark = arrays_mark();
    for (int index = 0; index < machine_count(); index++)
        for (Way way = 0; way < WAYS; way++) {
            Machine machine = machine_at(index);
            check_way(&expected, &machine, way);
            arrays_release(mark);
        }
    arrays_release(start);
}
