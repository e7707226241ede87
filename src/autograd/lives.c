/* Walks the tape as a replay will, with a clock that ticks once for each call of an op. Node i runs forward
 * at time i, and then the nodes run backward from the last to the first. A node that repeats (Chen et al.,
 * 2016) runs forward once more, as late as it can: just before the first call that needs what it made. */
#include "autograd/lives.h"

/* Finds what the loss depends on, and which node adds first to each gradient. */
static void trace_gradients(Tape *tape, const Tensor *loss) {
    for (Tensor *tensor = tape->newest; tensor; tensor = tensor->older) {
        tensor->reaches_loss = tensor == loss && !tensor->fixed;
        tensor->gradient_opener = NULL;
        tensor->last_read_at[0] = tensor->last_read_at[1] = 0;
    }
    for (Node *node = tape->last; node; node = node->previous)
        for (int i = 0; i < MAX_INPUTS; i++) {
            Tensor *input = node->inputs[i];
            if (!input)
                continue;
            input->is_read = true;
            input->widened |= tensor_is_view(input) && !(node->reads_views & INPUT(i));
            bool gets_term = node->output->reaches_loss && tensor_has_gradient(input) &&
                             !(input->fixed && node->skips_fixed);
            if (gets_term && !input->gradient_opener) {
                input->reaches_loss = !input->fixed;
                input->gradient_opener = node;
            }
        }
    for (Tensor *tensor = tape->newest; tensor; tensor = tensor->older)
        tensor->pinned = tensor->kind != TENSOR_RESULT || tensor->name || tensor == loss || !tensor->is_read;
}

typedef struct {
    int time;
    Node **next_repeat; /* the end of the list of repeats that come before the next backward call */
} Walk;

/* `which` has the bits of INPUT and OUTPUT. Returns the time of the call. */
static int note_call(Walk *walk, const Node *node, unsigned which) {
    for (int i = 0; i <= MAX_INPUTS; i++) {
        Tensor *tensor = i < MAX_INPUTS ? node->inputs[i] : node->output;
        if (tensor && which & INPUT(i))
            tensor->last_read_at[tensor->maker && tensor->maker->repeated_at] = walk->time;
    }
    return walk->time++;
}

static void repeat(Walk *walk, Node *node);

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the nodes that repeat together
static void restore_inputs(Walk *walk, const Node *node, unsigned which) {
    for (int i = 0; i < MAX_INPUTS; i++)
        if (node->inputs[i] && node->inputs[i]->maker && which & INPUT(i))
            repeat(walk, node->inputs[i]->maker);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void repeat(Walk *walk, Node *node) {
    if (!node->repeats || node->repeated_at)
        return;
    restore_inputs(walk, node, ALL_INPUTS);
    node->repeated_at = walk->time;
    note_call(walk, node, ALL_INPUTS | OUTPUT);
    *walk->next_repeat = node;
    walk->next_repeat = &node->next_repeat;
}

void trace_lives(Tape *tape, const Tensor *loss) {
    trace_gradients(tape, loss);
    Walk walk = {0};
    for (Node *node = tape->first; node; node = node->next) {
        node->repeats &= !node->output->pinned;
        node->repeated_at = 0;
        node->first_repeat = node->next_repeat = NULL;
        note_call(&walk, node, ALL_INPUTS | OUTPUT);
    }
    for (Node *node = tape->last; node; node = node->previous) {
        unsigned needed = node->output->reaches_loss ? ~node->op->backward_ignores : 0;
        walk.next_repeat = &node->first_repeat;
        restore_inputs(&walk, node, needed);
        if (needed & OUTPUT || (node->output->reaches_loss && node->saved_size))
            repeat(&walk, node);
        node->backward_at = note_call(&walk, node, needed);
    }
}
