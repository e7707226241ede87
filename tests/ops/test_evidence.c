/* The ops of counting, alone and in a model. */
#include "ops/evidence.h"

#include <math.h>

#include "model/decoder.h"
#include "scrawl/custom.h"
#include "support/expect.h"
#include "support/models.h"
#include "support/reference_counts.h"

enum { ORDER = 4, ROWS = 150, BATCH = 2 };

static Ngrams *counted(const Tokens *text) {
    Ngrams *table;
    Error error;
    assert_ok(ngrams_count(text, ORDER, MOST_GRAMS, &table, &error), error);
    return table;
}

/* Like the counted text, with a stretch that repeats and a token outside the vocabulary. */
static Array window_ids(int vocabulary) {
    Tokens text = phrases((size_t)BATCH * ROWS, vocabulary, 2);
    Array ids = array_zeros(BATCH, ROWS, 1);
    for (size_t i = 0; i < text.count; i++)
        ids.at[i] = i >= 100 && i < 130 ? ids.at[i - 70] : token_at(&text, i);
    ids.at[ROWS + 20] = TOKEN_UNKNOWN;
    tokens_free(&text);
    return ids;
}

/* With 20 tokens, the shortest context names too many to vote. */
START_TEST(the_evidence_is_that_of_the_reference_and_sums_to_one) {
    int vocabulary = _i % 2 ? 20 : 6, sources = evidence_sources(ORDER);
    ReferenceCounts reference = {.text = phrases(300, vocabulary, 1), .order = ORDER};
    Ngrams *table = counted(&reference.text);
    Machine machine = machine_at(_i / 2);
    Rig rig = rig_open(&machine);
    Tensor *ids = rig_ids(&rig, window_ids(vocabulary));
    Tensor *evidence = evidence_gather(rig.tape, ids, table, ORDER, vocabulary, false);
    rig_run(&rig, NULL);
    for (int i = 0; i < BATCH * ROWS; i++) {
        const int32_t *own = tensor_ids(ids) + (size_t)(i / ROWS) * ROWS;
        double p[REFERENCE_VOCABULARY], rest[REFERENCE_VOCABULARY], sum = 0, worst = 0;
        reference_kneser_ney(&reference, table, own, i % ROWS, ORDER, vocabulary, p);
        reference_window(own, i % ROWS, vocabulary, p);
        EvidenceRow row = evidence_row(evidence, (size_t)i, vocabulary, sources);
        for (int c = 0; c < vocabulary; c++) {
            sum += exp((double)row.log_p[c]);
            worst = fmax(worst, fabs(row.log_p[c] - log(p[c])));
            rest[c] = row.log_p[c];
        }
        ck_assert_msg(worst < 1e-5 && fabs(sum - 1) < 1e-5, "row %d is off by %g, and sums to %g", i, worst,
                      sum);
        for (int k = 0, at = 0; k < sources; k++)
            for (int end = at + (int)row.counts[k]; at < end; at++)
                rest[(int)row.tokens[at]] -= row.votes[at];
        for (int c = 1; vocabulary <= MOST_VOTES && c < vocabulary; c++)
            if (fabs(rest[c] - rest[0]) > 2e-5)
                ck_abort_msg("the votes of row %d do not add up to log p", i);
    }
    rig_close(&rig);
    ngrams_free(table);
    tokens_free(&reference.text);
}
END_TEST

/* Certainty piles up over all the sources, and must neither overflow nor reach zero. */
START_TEST(a_text_of_one_token_leaves_the_others_a_chance) {
    Ngrams *table = ngrams_new(MAX_NGRAM + 2);
    for (uint32_t i = 0; i < table->size; i++)
        table->grams[i] = (Gram){i + 1, 0, UINT16_MAX};
    ck_assert(ngrams_settle(table, MAX_NGRAM, 3));
    Machine machine = machine_with(1);
    Rig rig = rig_open(&machine);
    Tensor *evidence =
        evidence_gather(rig.tape, rig_ids(&rig, array_zeros(1, ROWS, 1)), table, MAX_NGRAM, 3, false);
    rig_run(&rig, NULL);
    EvidenceRow row = evidence_row(evidence, ROWS - 1, 3, evidence_sources(MAX_NGRAM));
    ck_assert(fabsf(row.log_p[0]) < 1e-5 && row.log_p[1] < -30 && row.log_p[1] > -87);
    rig_close(&rig);
    ngrams_free(table);
}
END_TEST

static Model *counting_model(const char *changes) {
    Model *model = small_model("ngram=4 pos=rope context=150 window=8 tied-head=off", changes);
    Tokens text = phrases(300, SMALL_VOCABULARY, 1);
    model->ngrams = counted(&text);
    tokens_free(&text);
    return model;
}

START_TEST(the_gradient_is_that_of_finite_differences) {
    Model *model = counting_model(_i ? "freeze=tokens,hints,blocks,norm,head" : "");
    Machine machine = machine_with(SEVERAL_THREADS);
    Tape *tape = tape_create(model->parameters, &machine);
    Recording recording = model_record(tape, model, BATCH, ROWS, PASS_TRAIN);
    assert_planned(tape, recording.losses);
    array_to_ids(window_ids(SMALL_VOCABULARY), tensor_ids(recording.inputs));
    array_to_ids(array_ids(BATCH, ROWS, 0, SMALL_VOCABULARY - 1, 1), tensor_ids(recording.targets));
    Error error;
    assert_ok(scrawl_check_gradients(tape, _i ? 0 : 8, &error), error);
    scrawl_tape_free(tape);
    model_free(model);
}
END_TEST

START_TEST(a_later_token_changes_no_earlier_logit) {
    Model *model = counting_model("");
    Machine machine = machine_with(SEVERAL_THREADS);
    Array ids = window_ids(SMALL_VOCABULARY), before = model_logits(model, &machine, ids);
    for (int t = ROWS - 1; t > 0; t -= 7) {
        ids.at[t] = fmod(ids.at[t] + 1, SMALL_VOCABULARY);
        Array after = model_logits(model, &machine, ids);
        ck_assert_mem_eq(after.at, before.at, (size_t)t * SMALL_VOCABULARY * sizeof(double));
        ck_assert(AT(after, 0, t, 0) != AT(before, 0, t, 0));
    }
    model_free(model);
}
END_TEST

START_TEST(decoding_gives_the_logits_of_a_whole_pass) {
    Model *model = counting_model("");
    Machine machine = machine_with(_i ? SEVERAL_THREADS : 1);
    Array ids = window_ids(SMALL_VOCABULARY), whole = model_logits(model, &machine, ids);
    Decoder *decoder;
    Error error;
    assert_ok(decoder_create(model, &machine, BATCH, &decoder, &error), error);
    for (int fed = 0, count = 43; fed < ROWS; fed += count, count = 1) {
        int32_t piece[BATCH * ROWS];
        array_to_ids(array_slice(ids, fed, count, 0, 1), piece);
        Array logits = array_of_floats(decoder_feed(decoder, piece, count), BATCH, 1, SMALL_VOCABULARY);
        assert_close(logits, array_slice(whole, fed + count - 1, 1, 0, SMALL_VOCABULARY), 5e-5, "after %d",
                     fed);
    }
    decoder_free(decoder);
    model_free(model);
}
END_TEST

Suite *ops_evidence_suite(void) {
    Suite *suite = suite_create("ops_evidence");
    TCase *tests = tcase_create("evidence");
    tcase_add_loop_test(tests, the_evidence_is_that_of_the_reference_and_sums_to_one, 0, 2 * machine_count());
    tcase_add_test(tests, a_text_of_one_token_leaves_the_others_a_chance);
    tcase_add_loop_test(tests, the_gradient_is_that_of_finite_differences, 0, 2);
    tcase_add_test(tests, a_later_token_changes_no_earlier_logit);
    tcase_add_loop_test(tests, decoding_gives_the_logits_of_a_whole_pass, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}
