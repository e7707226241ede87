/* An op of your own, checked: the "snake" activation, with a frequency a for each channel.
 *
 *   y = x + sin^2(a x)        dy/dx = 1 + a sin(2 a x)        dy/da = x sin(2 a x)
 *
 * The check runs twice: as derived, and with one sign flipped, to show what a mistake looks like. */
#include <math.h>
#include <scrawl.h>
#include <stdio.h>

enum { BATCH = 2, ROWS = 3, CHANNELS = 4 };

static void snake_forward(void *context, const scrawl_operand *inputs, const scrawl_operand *y) {
    (void)context;
    const scrawl_operand *x = &inputs[0], *a = &inputs[1];
    for (size_t i = 0; i < x->size; i++) {
        float wave = sinf(a->values[i % a->size] * x->values[i]);
        y->values[i] = x->values[i] + wave * wave;
    }
}

/* The chain rule: each derivative times the incoming gradient, added to what is there. */
static void snake_backward(void *context, const scrawl_operand *inputs, const scrawl_operand *y) {
    const float *sign = context;
    const scrawl_operand *x = &inputs[0], *a = &inputs[1];
    for (size_t i = 0; i < x->size; i++) {
        size_t channel = i % a->size;
        float wave = sinf(2 * a->values[channel] * x->values[i]);
        x->gradient[i] += y->gradient[i] * (1 + a->values[channel] * wave);
        a->gradient[channel] += y->gradient[i] * *sign * x->values[i] * wave;
    }
}

static scrawl_status check(scrawl_tape *tape, float sign, scrawl_error *error) {
    scrawl_op snake = {"snake", snake_forward, snake_backward, &sign};
    scrawl_tensor *x = scrawl_input(tape, BATCH, ROWS, CHANNELS);
    scrawl_tensor *a = scrawl_parameter(tape, "frequency", 1, CHANNELS, (scrawl_init){SCRAWL_GAIN, 1, 0.3F});
    scrawl_tensor *y = scrawl_custom(tape, &snake, (scrawl_tensor *[]){x, a}, 2, scrawl_tensor_shape(x));

    /* x has a second reader, so a backward that assigned instead of adding would be caught too. */
    scrawl_status status = scrawl_tape_plan(tape, scrawl_add(tape, x, y), error);
    if (status != SCRAWL_OK)
        return status;
    for (int i = 0; i < BATCH * ROWS * CHANNELS; i++)
        scrawl_values(x)[i] = 2 * cosf((float)i);
    return scrawl_check_gradients(tape, 0, error);
}

static scrawl_status try_sign(const char *title, float sign) {
    scrawl_error error;
    scrawl_parameters *parameters = scrawl_parameters_new(1);
    scrawl_tape *tape = NULL;
    scrawl_status status = scrawl_tape_new(parameters, NULL, &tape, &error);
    if (status == SCRAWL_OK)
        status = check(tape, sign, &error);
    printf("%s: %s\n", title, status == SCRAWL_OK ? "every gradient agrees" : error.message);
    scrawl_tape_free(tape);
    scrawl_parameters_free(parameters);
    return status;
}

int main(void) {
    scrawl_status right = try_sign("as derived", 1), wrong = try_sign("with a sign flipped", -1);
    return right == SCRAWL_OK && wrong == SCRAWL_WRONG_GRADIENT ? 0 : 1;
}
