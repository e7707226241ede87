/* A tape in Graphviz's DOT language. Each tensor is a vertex, labelled with the op that makes it. */
#include "autograd/tape.h"
#include "base/buffer.h"

static int number_of(const Tensor *tensor) {
    int number = 0;
    while ((tensor = tensor->older))
        number++;
    return number;
}

/* One line of a quoted label. Graphviz reads backslashes and HTML entities there. */
static void write_line(Buffer *dot, const char *text) {
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            buffer_puts(dot, "\\");
        if (*text == '&')
            buffer_puts(dot, "&amp;");
        else
            buffer_append(dot, (unsigned char)*text < ' ' ? " " : text, 1);
    }
    buffer_puts(dot, "\\n");
}

static void write_vertex(Buffer *dot, const Tensor *tensor, const char *what, const char *outline) {
    buffer_printf(dot, "  t%d [shape=%s, label=\"", number_of(tensor), outline);
    if (tensor->name)
        write_line(dot, tensor->name);
    write_line(dot, what);
    buffer_printf(dot, "[%d, %d, %d]\"];\n", tensor->shape.batch, tensor->shape.rows, tensor->shape.cols);
}

static void write_graph(Buffer *dot, const Tape *tape) {
    static const char *const leaves[] = {[TENSOR_INPUT] = "input",
                                         [TENSOR_IDS] = "ids",
                                         [TENSOR_CONSTANT] = "constant",
                                         [TENSOR_PARAMETER] = "parameter",
                                         [TENSOR_CACHE] = "cache"};
    buffer_puts(dot, "digraph tape {\n");
    for (const Tensor *tensor = tape->newest; tensor; tensor = tensor->older)
        if (tensor->kind != TENSOR_RESULT)
            write_vertex(dot, tensor, leaves[tensor->kind], "ellipse");
    for (const Node *node = tape->first; node; node = node->next) {
        write_vertex(dot, node->output, node->op->name, "box");
        for (int i = 0; i < MAX_INPUTS; i++)
            if (node->inputs[i])
                buffer_printf(dot, "  t%d -> t%d [label=%d];\n", number_of(node->inputs[i]),
                              number_of(node->output), i + 1);
    }
    buffer_puts(dot, "}\n");
}

const char *scrawl_tape_graph(Tape *tape) {
    if (!tape)
        return NULL;
    Buffer dot = {0};
    write_graph(&dot, tape);
    const char *text = dot.failed ? NULL : arena_copy(&tape->arena, dot.data, dot.size + 1);
    buffer_free(&dot);
    return text;
}
