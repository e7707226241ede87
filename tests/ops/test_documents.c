/* With `isolate`, a document is read as if it stood alone. */
#include "ops/documents.h"

#include <string.h>

#include "model/decoder.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/models.h"
#include "support/reference_counts.h"

static const double TOLERANCE = 5e-5;

enum { BOUNDARY = SMALL_VOCABULARY - 1, BATCH = 2, ROWS = 230 };

/* Each op that looks back or counts positions is in one of these. */
static const char *const VARIANTS[] = {
    "pos=learned token-shift=on",
    "pos=sinusoidal heads=4 kv-heads=2",
    "pos=rope",
    "pos=relative",
    "pos=alibi window=20 global-tokens=3",
    "window=2 global-tokens=40",
    "mixer=linear",
    "mixer=additive",
    "mixer=sgu",
    "ngram=4 pos=rope window=8 tied-head=off",
};

/* Documents that are empty, that start on and beside the edges of tiles and chunks, and that span several.
 * The first sequence opens in the middle of one. */
static Array documents(void) {
    static const int starts[BATCH][8] = {{5, 6, 31, 32, 48, 65, 200, 229}, {0, 1, 2, 17, 128, 160, 191, 193}};
    Tokens text = phrases((size_t)BATCH * ROWS, BOUNDARY, 2);
    Array ids = array_zeros(BATCH, ROWS, 1);
    for (size_t i = 0; i < text.count; i++)
        ids.at[i] = token_at(&text, i);
    tokens_free(&text);
    for (int b = 0; b < BATCH; b++)
        for (int i = 0; i < COUNT(starts[b]); i++)
            AT(ids, b, starts[b][i], 0) = BOUNDARY;
    return ids;
}

/* The counts hold contexts that cross a boundary. */
static Model *isolating_model(const char *variant) {
    Model *model = small_model(variant, formatted("isolate=on context=%d", ROWS));
    if (model->settings.ngram) {
        Tokens text = phrases(3000, SMALL_VOCABULARY, 1);
        array_to_ids(documents(), text.ids);
        Error error;
        assert_ok(ngrams_count(&text, model->settings.ngram, MOST_GRAMS, &model->ngrams, &error), error);
        tokens_free(&text);
    }
    return model;
}

static Array gradients_of(const Model *model, const Machine *machine, Array ids, Array targets) {
    model_differentiate(model, machine, ids, targets);
    return array_scaled(flat_array(model, model->parameters->gradients), (double)array_size(ids));
}

/* The documents alone go through the model without `isolate`, which other tests hold to the reference. */
START_TEST(logits_and_gradients_are_those_of_the_documents_alone) {
    Model *model = isolating_model(VARIANTS[_i]);
    Array ids = documents(), targets = array_ids(BATCH, ROWS, 0, BOUNDARY, 1);
    Array logits = array_zeros(BATCH, ROWS, SMALL_VOCABULARY);
    Array gradients = array_zeros(1, 1, (int)model->parameters->size);
    Machine machine = machine_with(1);
    model->settings.isolate = false;
    for (int start = 0, end = 1; start < BATCH * ROWS; start = end++) {
        while (end % ROWS && ids.at[end] != BOUNDARY)
            end++;
        Array own = {1, end - start, 1, ids.at + start},
              own_targets = {1, end - start, 1, targets.at + start};
        Array alone = model_logits(model, &machine, own),
              terms = gradients_of(model, &machine, own, own_targets);
        memcpy(logits.at + (size_t)start * SMALL_VOCABULARY, alone.at, array_size(alone) * sizeof(double));
        for (size_t i = 0; i < array_size(terms); i++)
            gradients.at[i] += terms.at[i];
    }
    model->settings.isolate = true;
    for (int index = 0; index < machine_count(); index++) {
        machine = machine_at(index);
        const char *label = formatted("%s (%s)", VARIANTS[_i], machine_label(&machine));
        assert_close(model_logits(model, &machine, ids), logits, TOLERANCE, "%s: logits", label);
        assert_parameters_close(model, gradients_of(model, &machine, ids, targets), gradients, TOLERANCE,
                                label);
    }
    model_free(model);
}
END_TEST

START_TEST(what_stands_before_a_boundary_changes_no_bit_after_it) {
    enum { START = 65 };
    Model *model = isolating_model(VARIANTS[_i]);
    Array ids = documents(), changed = array_scaled(ids, 1);
    for (int p = 0; p < START; p++)
        changed.at[p] = ids.at[p] == BOUNDARY ? BOUNDARY : ((int)ids.at[p] + 1) % BOUNDARY;
    for (int precision = 0; precision < PRECISION_COUNT; precision++) {
        Machine machine = machine_with(1);
        machine.precision = precision;
        Array before = model_logits(model, &machine, ids), after = model_logits(model, &machine, changed);
        assert_close(array_slice(after, START, ROWS - START, 0, after.cols),
                     array_slice(before, START, ROWS - START, 0, after.cols), 0, "%s", VARIANTS[_i]);
        ck_assert(AT(after, 0, START - 1, 0) != AT(before, 0, START - 1, 0));
    }
    model_free(model);
}
END_TEST

START_TEST(decoding_isolates_as_a_whole_pass_does) {
    static const int pieces[] = {4, 1, 1, 1, 41, 1, 1, 1, 44, 1, 32, 1, 1, 70, 1, 1, 1, 26, 1};
    Model *model = isolating_model(VARIANTS[_i]);
    Machine machine = machine_at(_i % machine_count());
    Array ids = documents(), whole = model_logits(model, &machine, ids);
    Decoder *decoder;
    Error error;
    assert_ok(decoder_create(model, &machine, BATCH, &decoder, &error), error);
    for (int i = 0, fed = 0; i < COUNT(pieces); fed += pieces[i++]) {
        int32_t piece[BATCH * ROWS];
        array_to_ids(array_slice(ids, fed, pieces[i], 0, 1), piece);
        Array logits = array_of_floats(decoder_feed(decoder, piece, pieces[i]), BATCH, 1, SMALL_VOCABULARY);
        assert_close(logits, array_slice(whole, fed + pieces[i] - 1, 1, 0, SMALL_VOCABULARY), TOLERANCE,
                     "%s after %d", VARIANTS[_i], fed + pieces[i]);
    }
    decoder_free(decoder);
    model_free(model);
}
END_TEST

START_TEST(an_unknown_character_is_no_boundary_where_the_vocabulary_has_none) {
    Model *model = small_model("", "");
    Machine machine = machine_with(1);
    Array ids = {1, 4, 1, (double[]){1, 2, TOKEN_UNKNOWN, 3}}, plain = model_logits(model, &machine, ids);
    model->settings.isolate = true;
    assert_close(model_logits(model, &machine, ids), plain, 0, "logits");
    model_free(model);
}
END_TEST

Suite *ops_documents_suite(void) {
    Suite *suite = suite_create("ops_documents");
    TCase *tests = tcase_create("documents");
    tcase_add_loop_test(tests, logits_and_gradients_are_those_of_the_documents_alone, 0, COUNT(VARIANTS));
    tcase_add_loop_test(tests, what_stands_before_a_boundary_changes_no_bit_after_it, 0, COUNT(VARIANTS));
    tcase_add_loop_test(tests, decoding_isolates_as_a_whole_pass_does, 0, COUNT(VARIANTS));
    tcase_add_test(tests, an_unknown_character_is_no_boundary_where_the_vocabulary_has_none);
    suite_add_tcase(suite, tests);
    return suite;
}
