#include "cli/tiny_run.h"

#include <jansson.h>

#include "base/buffer.h"
#include "support/program.h"

const char *tiny_run(const char *unit, const char *flags) {
    Buffer text = {0};
    for (int i = 0; i < 60; i++)
        buffer_puts(&text, unit);
    temp_text("text.txt", text.data);
    buffer_free(&text);
    assert_status(
        run_shell(formatted("scrawl train text.txt -o run --quiet --preset classic --layers 1 --heads 1 "
                            "--width 16 --context 8 --batch 8 --steps 80 --warmup 5 --lr 0.02 "
                            "--threads 1 --precision fp32 %s",
                            flags)),
        0);
    return temp_path("run");
}

double number_in_json(const char *json, const char *key) {
    json_t *object = json_loads(json, 0, NULL), *value = json_object_get(object, key);
    ck_assert_msg(json_is_number(value), "no number \"%s\" in: %.1000s", key, json);
    double number = json_number_value(value);
    json_decref(object);
    return number;
}
