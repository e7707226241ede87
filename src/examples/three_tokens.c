/* Attention on three tokens, one op at a time. It prints each step, and then each gradient in the order in
 * which backward finds them. `three_tokens --graph | dot -Tsvg` draws the tape instead. */
#include <math.h>
#include <scrawl.h>
#include <stdio.h>
#include <string.h>

enum { TOKENS = 3, WIDTH = 2 };
static const char *const WORDS[TOKENS] = {"the", "cat", "sat"};
static const float Q[TOKENS][WIDTH] = {{1, 0}, {0, 1}, {1, 1}};
static const float K[TOKENS][WIDTH] = {{1, 0}, {0, 2}, {-1, 1}};
static const float V[TOKENS][WIDTH] = {{1, 0}, {0, 1}, {2, 2}};
static const int32_t TARGETS[TOKENS] = {0, 1, 0}; /* the channel that should win in each row of the output */

static const struct {
    const char *name, *forward, *backward;
} STEPS[] = {
    {"q", "what each token looks for", "dscores k / sqrt(2)"},
    {"k", "what each token offers", "dscores^T q / sqrt(2)"},
    {"v", "what each token hands over", "weights^T doutput"},
    {"scores", "q k^T / sqrt(2)", "weights * (dweights - rowsum(dweights * weights))"},
    {"weights", "softmax of each row of scores", "doutput v^T"},
    {"output", "weights v", "softmax(output) - onehot(target)"},
    {"loss", "-log softmax(output)[target]", "1, since the total is their sum"},
};
enum { STEP_COUNT = sizeof STEPS / sizeof *STEPS };

static scrawl_tensor *record(scrawl_tape *tape) {
    scrawl_tensor *q = scrawl_name(tape, scrawl_input(tape, 1, TOKENS, WIDTH), "q");
    scrawl_tensor *k = scrawl_name(tape, scrawl_input(tape, 1, TOKENS, WIDTH), "k");
    scrawl_tensor *v = scrawl_name(tape, scrawl_input(tape, 1, TOKENS, WIDTH), "v");
    scrawl_tensor *targets = scrawl_name(tape, scrawl_ids(tape, 1, TOKENS), "targets");
    scrawl_tensor *scores = scrawl_name(tape, scrawl_matmul(tape, q, k, true, 1 / sqrtf(WIDTH)), "scores");
    scrawl_tensor *weights = scrawl_name(tape, scrawl_softmax(tape, scores), "weights");
    scrawl_tensor *output = scrawl_name(tape, scrawl_matmul(tape, weights, v, false, 1), "output");
    scrawl_name(tape, scrawl_attention(tape, q, k, v, NULL), "fused");
    return scrawl_name(tape, scrawl_cross_entropy(tape, output, targets), "loss");
}

static void print(const scrawl_tape *tape, const char *name, bool gradient, const char *formula) {
    const scrawl_tensor *tensor = scrawl_find(tape, name);
    const float *numbers = gradient ? scrawl_gradient(tensor) : scrawl_values(tensor);
    printf("\n%s%s = %s\n", gradient ? "d" : "", name, formula);
    for (int row = 0; row < TOKENS; row++) {
        printf("  %s", WORDS[row]);
        for (int col = 0; col < scrawl_tensor_shape(tensor).cols; col++)
            printf(" %7.3f", *numbers++);
        printf("\n");
    }
}

static void explain(scrawl_tape *tape) {
    memcpy(scrawl_values(scrawl_find(tape, "q")), Q, sizeof Q);
    memcpy(scrawl_values(scrawl_find(tape, "k")), K, sizeof K);
    memcpy(scrawl_values(scrawl_find(tape, "v")), V, sizeof V);
    memcpy(scrawl_id_values(scrawl_find(tape, "targets")), TARGETS, sizeof TARGETS);

    printf("FORWARD, to a total loss of %.3f\n", scrawl_forward(tape));
    for (int i = 0; i < STEP_COUNT; i++)
        print(tape, STEPS[i].name, false, STEPS[i].forward);
    print(tape, "fused", false, "the output again, from the one op that models use");

    scrawl_backward(tape, 1);
    printf("\nBACKWARD, where dx is the derivative of the total loss by x\n");
    for (int i = STEP_COUNT - 1; i >= 0; i--)
        print(tape, STEPS[i].name, true, STEPS[i].backward);
}

int main(int argc, char **argv) {
    if (argc > 2 || (argc == 2 && strcmp(argv[1], "--graph") != 0)) {
        fprintf(stderr, "usage: three_tokens [--graph]\n");
        return 2;
    }
    scrawl_error error;
    scrawl_parameters *parameters = scrawl_parameters_new(1);
    scrawl_tape *tape = NULL;
    bool failed =
        scrawl_tape_new(parameters, NULL, &tape, &error) || scrawl_tape_plan(tape, record(tape), &error);
    const char *graph = !failed && argc == 2 ? scrawl_tape_graph(tape) : NULL;
    if (failed)
        fprintf(stderr, "three_tokens: %s\n", error.message);
    else if (graph)
        fputs(graph, stdout);
    else
        explain(tape);
    scrawl_tape_free(tape);
    scrawl_parameters_free(parameters);
    return failed;
}
