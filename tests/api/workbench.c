#include "api/workbench.h"

#include "support/models.h"

Workbench workbench_open(const char *settings) {
    Workbench bench = {.parameters = scrawl_parameters_new(1)};
    scrawl_error error;
    assert_ok(scrawl_settings_new("classic", &bench.settings, &error), error);
    apply_settings(bench.settings, "threads=1");
    apply_settings(bench.settings, settings);
    assert_ok(scrawl_tape_new(bench.parameters, bench.settings, &bench.tape, &error), error);
    return bench;
}

void workbench_close(Workbench *bench) {
    scrawl_tape_free(bench->tape);
    scrawl_parameters_free(bench->parameters);
    scrawl_settings_free(bench->settings);
}

void workbench_plan(const Workbench *bench, scrawl_tensor *loss) {
    assert_planned(bench->tape, loss);
}

const char *workbench_refusal(const Workbench *bench) {
    static scrawl_error error;
    ck_assert_int_eq(scrawl_tape_plan(bench->tape, NULL, &error), SCRAWL_BAD_USAGE);
    return error.message;
}

Array fill_normal(scrawl_tensor *tensor, uint64_t seed) {
    scrawl_shape shape = scrawl_tensor_shape(tensor);
    Array values = array_normal(shape.batch, shape.rows, shape.cols, 1, seed);
    array_to_floats(values, scrawl_values(tensor));
    return values;
}
