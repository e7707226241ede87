#include "store/examples.h"

#include "base/sizes.h"
#include "store/model_file.h"
#include "store/reseal.h"
#include "support/expect.h"
#include "support/files.h"

Settings example_settings(const char *changes) {
    Settings settings;
    settings_defaults(&settings);
    char *rest = NULL, *words = formatted("layers=2 heads=2 width=8 ffn-width=12 context=6 %s", changes);
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        char *equals = strchr(word, '=');
        *equals = '\0';
        Error error;
        assert_ok(settings_set(&settings, word, equals + 1, &error), error);
    }
    return settings;
}

Model *example_model(const char *changes) {
    uint32_t characters[] = {'\n', ' ', '\\', 'a', 0x436, 0x443, 0x4e2d, 0x1f600};
    uint32_t bytes[COUNT_OF(characters)] = {0, '\n', ' ', '\\', 'a', 0x7f, 0xad, 0xff};
    Settings settings = example_settings(changes);
    if (settings.documents)
        characters[COUNT_OF(characters) - 1] = SYMBOL_BOUNDARY;
    bool by_byte = settings.tokenizer == TOKENIZER_BYTE;
    Tokenizer tokenizer = {.symbols = by_byte ? bytes : characters,
                           .size = COUNT_OF(characters),
                           .kind = tokenizer_kind(by_byte)};
    Model *model;
    Error error;
    assert_ok(model_create(&settings, &tokenizer, &model, &error), error);
    for (int i = 0; i < model->parameters->count; i++) {
        const Parameter *weight = &model->parameters->entries[i];
        for (size_t at = weight->offset; at < weight->offset + parameter_size(weight); at++)
            model->parameters->values[at] = (float)(at + 1) / 4096;
    }
    return model;
}

const char *example_file(const char *name, const char *changes) {
    Model *model = example_model(changes);
    Error error;
    assert_ok(folder_make_parent(temp_path(name), &error), error);
    assert_ok(model_file_save(model, place_of(temp_path(name)), &error), error);
    model_free(model);
    return temp_path(name);
}

const char *edited_copy(const char *path, const char *before, const char *after) {
    size_t size;
    const char *file = read_whole(path, &size), *found = memmem(file, size, before, strlen(before));
    ck_assert_msg(found, "no %s in %s", before, path);
    const char *rest = found + strlen(before);
    Buffer copy = {0};
    buffer_append(&copy, file, (size_t)(found - file));
    buffer_puts(&copy, after);
    buffer_append(&copy, rest, size - (size_t)(rest - file));
    ck_assert(!copy.failed);
    reseal(copy.data, copy.size);
    const char *edited = temp_bytes("edited", copy.data, copy.size);
    buffer_free(&copy);
    return edited;
}
