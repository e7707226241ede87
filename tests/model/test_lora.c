/* Which matrices get adapters, and how these start. tests/model/test_transformer.c has their arithmetic. */
#include "model/lora.h"

#include <math.h>

#include "support/expect.h"
#include "support/files.h"
#include "support/models.h"

static Settings settings_of(const char *changes) {
    Settings settings;
    settings_defaults(&settings);
    apply_settings(&settings, "layers=2 heads=2 width=64 ffn-width=96 context=5");
    apply_settings(&settings, changes);
    return settings;
}

static Model *model_with(const char *changes) {
    Settings settings = settings_of(changes);
    return model_of(&settings, SMALL_VOCABULARY);
}

START_TEST(adapters_start_as_peft_has_them_and_change_nothing) {
    Model *plain = model_with(""), *adapted = model_with("lora=32");
    Machine machine = machine_with(1);
    Array ids = array_ids(2, 5, 0, SMALL_VOCABULARY - 1, 1);
    assert_close(model_logits(adapted, &machine, ids), model_logits(plain, &machine, ids), 0, "logits");
    const Parameter *a = parameters_find(adapted->parameters, "blocks.1.ffn.down.lora_a");
    ck_assert(a->rows == 32 && a->cols == 96 && a->init.role != SCRAWL_MATRIX);
    Array values = parameter_part(a, flat_array(adapted, adapted->parameters->values));
    ck_assert_double_eq_tol(array_dot(values, values) / 32, 1.0 / 3, 0.03); /* the mean of U(-1, 1)^2 */
    model_free(adapted);
    model_free(plain);
}
END_TEST

START_TEST(only_the_adapters_that_were_asked_for_are_trained) {
    static const struct {
        const char *changes;
        int adapters;
    } cases[] = {{"lora=2", 12},
                 {"lora=2 ffn=swiglu", 14},
                 {"lora=2 lora-targets=query,down,query", 4},
                 {"lora=2 lora-targets=,", 12},
                 {"lora=2 train-blocks=1", 6},
                 {"lora=2 mixer=sgu lora-targets=gate", 2}};
    for (int i = 0; i < COUNT(cases); i++) {
        Model *model = model_with(cases[i].changes);
        int trained = 0;
        for (int j = 0; j < model->parameters->count; j++) {
            const Parameter *entry = &model->parameters->entries[j];
            ck_assert_msg(lora_is_adapter(entry->name) != parameter_is_frozen(entry), "%s", entry->name);
            trained += !parameter_is_frozen(entry);
        }
        ck_assert_msg(trained == 2 * cases[i].adapters, "%s trains %d", cases[i].changes, trained);
        model_free(model);
    }
}
END_TEST

START_TEST(a_target_that_the_model_lacks_is_refused_with_those_that_it_has) {
    const char *target = _i ? "gate" : "q_proj";
    Settings settings = settings_of(formatted("lora=2 lora-targets=up,%s", target));
    Parameters *list;
    Error error;
    ck_assert_int_eq(model_list_parameters(&settings, SMALL_VOCABULARY, &list, &error), SCRAWL_BAD_USAGE);
    assert_contains(error.message, formatted("'%s'", target));
    assert_contains(error.message, "query,key,value,output,up,down");
}
END_TEST

Suite *model_lora_suite(void) {
    Suite *suite = suite_create("model_lora");
    TCase *tests = tcase_create("lora");
    tcase_add_test(tests, adapters_start_as_peft_has_them_and_change_nothing);
    tcase_add_test(tests, only_the_adapters_that_were_asked_for_are_trained);
    tcase_add_loop_test(tests, a_target_that_the_model_lacks_is_refused_with_those_that_it_has, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}
