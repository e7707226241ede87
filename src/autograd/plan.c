/* The memory plan. With N nodes, node i runs forward at time i and backward at time 2N - 1 - i, so
 * every buffer's life is known before anything runs. Buffers whose lives do not overlap share
 * memory, and a replay allocates nothing. */
#include <limits.h>
#include <stdlib.h>

#include "autograd/tape.h"
#include "base/memory.h"
#include "base/sizes.h"

typedef struct Slot {
    float **owner; /* gets the address */
    size_t size, offset;
    int from, to; /* alive at these times and between them */
    int serial;
    struct Slot *above; /* the next placed slot, by offset */
} Slot;

typedef struct {
    Slot *slots;
    int count;
    size_t size; /* floats */
} Plan;

static int backward_time(const Node *node) {
    return 2 * node->tape->node_count - 1 - node->index;
}

static void note_read(Tensor *tensor, int time) {
    tensor->last_read_at = MAX(tensor->last_read_at, time);
}

/* Walks the tape as backward will: finds what the loss depends on, and each tensor's last reader. */
static void trace_lives(Tape *tape, Tensor *loss) {
    for (Tensor *tensor = tape->newest; tensor; tensor = tensor->older) {
        tensor->reaches_loss = tensor == loss && !tensor->fixed;
        tensor->gradient_opener = NULL;
        tensor->last_read_at = 0;
    }
    for (Node *node = tape->last; node; node = node->previous) {
        bool runs_backward = node->output->reaches_loss;
        unsigned needed = runs_backward ? ~node->op->backward_ignores : 0;
        node->output->made_at = node->index;
        note_read(node->output, needed & OUTPUT ? backward_time(node) : node->index);
        for (int i = 0; i < MAX_INPUTS; i++) {
            Tensor *input = node->inputs[i];
            if (!input)
                continue;
            input->is_read = true;
            input->widened |= tensor_is_view(input) && !(node->reads_views & INPUT(i));
            note_read(input, needed & INPUT(i) ? backward_time(node) : node->index);
            bool gets_term =
                runs_backward && tensor_has_gradient(input) && !(input->fixed && node->skips_fixed);
            if (gets_term && !input->gradient_opener) {
                input->reaches_loss = !input->fixed;
                input->gradient_opener = node;
            }
        }
    }
    for (Tensor *tensor = tape->newest; tensor; tensor = tensor->older)
        tensor->pinned = tensor->kind != TENSOR_RESULT || tensor->name || tensor == loss || !tensor->is_read;
}

/* The extra cache line keeps equal power-of-two buffers from falling on the same cache sets. */
static void request(Plan *plan, float **owner, size_t size, int from, int to) {
    if (!size)
        return;
    size = size_add(size_round_up(size, CACHE_LINE_FLOATS), CACHE_LINE_FLOATS);
    plan->slots[plan->count] = (Slot){owner, size, 0, from, to, plan->count, NULL};
    plan->count++;
}

static void request_all(Plan *plan, Tape *tape, bool with_gradients) {
    request(plan, &tape->product_scratch, (size_t)tape->machine.threads * PRODUCT_SCRATCH, 0, INT_MAX);
    for (Tensor *tensor = tape->newest; tensor; tensor = tensor->older) {
        if (tensor_is_trained(tensor) || tensor->kind == TENSOR_CACHE)
            continue;
        size_t size = tensor_size(tensor);
        bool pinned = tensor->pinned, frozen = tensor->kind == TENSOR_PARAMETER;
        if (!frozen || tensor->widened)
            request(plan, &tensor->values, size, pinned ? 0 : tensor->made_at,
                    pinned ? INT_MAX : tensor->last_read_at);
        if (pinned && !frozen && with_gradients && tensor_has_gradient(tensor))
            request(plan, &tensor->gradient, size, 0, INT_MAX);
        else if (tensor->gradient_opener) /* from its last reader's backward step to its maker's */
            request(plan, &tensor->gradient, size, backward_time(tensor->gradient_opener),
                    2 * tape->node_count - 1 - tensor->made_at);
    }
    for (Node *node = tape->first; node; node = node->next) {
        int last = node->output->reaches_loss ? backward_time(node) : node->index;
        request(plan, &node->saved, node->saved_size, node->index, last);
        request(plan, &node->scratch, node->scratch_size, node->index, node->index);
        if (node->output->reaches_loss)
            request(plan, &node->backward_scratch, node->backward_scratch_size, last, last);
    }
}

static int larger_first(const void *left, const void *right) {
    const Slot *a = left, *b = right;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return a->serial - b->serial;
}

/* Largest first, each slot takes the lowest gap among the slots alive at the same time. */
static void place(Plan *plan) {
    qsort(plan->slots, plan->count, sizeof *plan->slots, larger_first);
    Slot *lowest = NULL;
    for (Slot *slot = plan->slots; slot < plan->slots + plan->count; slot++) {
        for (const Slot *other = lowest; other && other->offset < size_add(slot->offset, slot->size);
             other = other->above)
            if (other->from <= slot->to && slot->from <= other->to)
                slot->offset = MAX(slot->offset, size_add(other->offset, other->size));
        Slot **link = &lowest;
        while (*link && (*link)->offset < slot->offset)
            link = &(*link)->above;
        slot->above = *link;
        *link = slot;
        plan->size = MAX(plan->size, size_add(slot->offset, slot->size));
    }
}

static Status make_plan(Tape *tape, Tensor *loss, Plan *plan, Error *error) {
    if (!tape)
        return FAIL_NO_MEMORY(error, "the tape");
    if (tape->memory)
        return FAIL(error, SCRAWL_BAD_USAGE, "this tape is planned already; record on a new one");
    if (loss && (loss->tape != tape || loss->kind != TENSOR_RESULT))
        tape_fail(tape, SCRAWL_BAD_USAGE, "the loss must be the result of an op on this tape");
    if (tape->error.status != SCRAWL_OK)
        return FAIL(error, tape->error.status, "%s", tape->error.message);
    size_t most_slots = 1 + 3 * (size_t)tape->node_count;
    for (const Tensor *tensor = tape->newest; tensor; tensor = tensor->older)
        most_slots += 2;
    plan->slots = calloc(most_slots, sizeof *plan->slots);
    if (!plan->slots)
        return FAIL_NO_MEMORY(error, "the memory plan");
    trace_lives(tape, loss);
    request_all(plan, tape, loss != NULL);
    place(plan);
    return SCRAWL_OK;
}

Status tape_measure(Tape *tape, Tensor *loss, size_t *bytes, Error *error) {
    Plan plan = {0};
    Status status = make_plan(tape, loss, &plan, error);
    *bytes = size_multiply(plan.size, sizeof(float));
    free(plan.slots);
    return status;
}

static Status carry_out(Tape *tape, Tensor *loss, const Plan *plan, Error *error) {
    TRY(memory_check(size_multiply(plan->size, sizeof(float)), "one pass of the model",
                     "lower `context`, `batch` or `width`", error));
    TRY(parameters_allocate(tape->parameters, loss != NULL, error));
    if (tape->cache)
        TRY(parameters_reserve(tape->cache, error));
    tape->memory = floats_new(plan->size);
    if (!tape->memory)
        return FAIL_NO_MEMORY(error, "the model's activations");
    tape->loss = loss;
    for (int i = 0; i < plan->count; i++)
        *plan->slots[i].owner = tape->memory + plan->slots[i].offset;
    for (Tensor *tensor = tape->newest; tensor; tensor = tensor->older) {
        if (tensor->fill)
            tensor->fill(tensor->values, tensor->shape, tensor->fill_argument);
        if (tensor->widened)
            view_read(tensor_view(tensor), tensor->shape.rows, tensor->shape.cols, tensor->values);
    }
    return SCRAWL_OK;
}

Status scrawl_tape_plan(Tape *tape, Tensor *loss, Error *error) {
    Plan plan = {0};
    Status status = make_plan(tape, loss, &plan, error);
    if (status == SCRAWL_OK)
        status = carry_out(tape, loss, &plan, error);
    free(plan.slots);
    return status;
}
