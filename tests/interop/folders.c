#include "interop/folders.h"

#include <dirent.h>
#include <math.h>

#include "base/random.h"
#include "base/sizes.h"
#include "scrawl.h"
#include "support/expect.h"
#include "support/files.h"

const char *const TINY_NAMES[TINY_COUNT] = {"gpt2", "gpt2-bare", "llama", "qwen2", "qwen3"};

const char *tiny_folder(const char *name) {
    return project_path(formatted("tests/interop/stored/%s", name));
}

const char *tiny_copy(const char *name, const char *copy) {
    DIR *folder = opendir(tiny_folder(name));
    ck_assert_ptr_nonnull(folder);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        size_t size;
        const char *bytes = read_whole(path_in(tiny_folder(name), entry->d_name).text, &size);
        temp_bytes(path_in(copy, entry->d_name).text, bytes, size);
    }
    closedir(folder);
    return temp_path(copy);
}

void replace_in(const char *name, const char *before, const char *after) {
    size_t size;
    const char *file = read_whole(temp_path(name), &size),
               *found = memmem(file, size, before, strlen(before));
    ck_assert_msg(found, "no %s in %s", before, name);
    Buffer copy = {0};
    buffer_append(&copy, file, (size_t)(found - file));
    buffer_puts(&copy, after);
    buffer_append(&copy, found + strlen(before), size - (size_t)(found - file) - strlen(before));
    temp_bytes(name, copy.data, copy.size);
    buffer_free(&copy);
}

Model *must_open(const char *path) {
    Model *model;
    Error error;
    assert_ok(scrawl_model_load(path, &model, &error), error);
    return model;
}

const char *open_refusal(const char *path) {
    Model *model;
    Error error;
    ck_assert_int_eq(scrawl_model_load(path, &model, &error), SCRAWL_BAD_INPUT);
    ck_assert_ptr_null(model);
    return formatted("%s", error.message);
}

Model *tuned_model(const char *path, const char *changes) {
    Model *start = must_open(path), *model;
    Settings settings = start->settings;
    Error error;
    char *rest = NULL;
    for (char *word = strtok_r(formatted("%s", changes), " ", &rest); word;
         word = strtok_r(NULL, " ", &rest)) {
        char *equals = strchr(word, '=');
        *equals = '\0';
        assert_ok(settings_set(&settings, word, equals + 1, &error), error);
    }
    assert_ok(model_derive(start, &settings, &model, &error), error);
    ck_assert_double_lt(logits_gap(logits_of(start), logits_of(model)), 1e-4);
    model_free(start);
    for (int i = 0; i < model->parameters->count; i++) {
        const Parameter *weight = &model->parameters->entries[i];
        for (size_t at = 0; !parameter_is_frozen(weight) && at < parameter_size(weight); at++)
            parameter_values(model->parameters, weight)[at] +=
                0.1F * (float)random_normal(random_stream(7, weight->name), at);
    }
    return model;
}

Logits logits_of(const Model *model) {
    static const int32_t ids[TINY_LENGTH] = {5, 271, 0, 130, 130, 77};
    Logits logits = {{0}};
    Error error;
    assert_ok(scrawl_logits(model, ids, TINY_LENGTH, NULL, logits.values, &error), error);
    return logits;
}

Logits logits_in(const char *path) {
    Logits logits = {{0}};
    size_t size;
    const char *bytes = read_whole(path, &size);
    ck_assert_uint_le(size, sizeof logits);
    memcpy(&logits, bytes, size);
    return logits;
}

double logits_gap(Logits a, Logits b) {
    double gap = 0;
    for (size_t i = 0; i < COUNT_OF(a.values); i++) {
        double here = fabs((double)a.values[i] - b.values[i]);
        gap = isnan(here) ? INFINITY : fmax(gap, here);
    }
    return gap;
}
