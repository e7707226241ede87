/* Cached decoding against the full forward pass. */
#include "model/decoder.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/models.h"

static const double TOLERANCE = 5e-5;

static Decoder *decoder_of(const Model *model, const Machine *machine, int streams) {
    Decoder *decoder = NULL;
    Error error;
    assert_ok(decoder_create(model, machine, streams, &decoder, &error), error);
    return decoder;
}

/* Feeds `count` characters of each stream from `first` on. */
static Array feed(Decoder *decoder, Array text, int first, int count) {
    int32_t ids[2048];
    ck_assert_int_le(text.batch * count, COUNT(ids));
    array_to_ids(array_slice(text, first, count, 0, 1), ids);
    return array_of_floats(decoder_feed(decoder, ids, count), text.batch, 1, SMALL_VOCABULARY);
}

/* How many of the first `fed` characters the decoder still sees. */
static int remembered(int fed, int context) {
    int held = 0;
    for (int i = 0; i < fed; i++)
        held = (held == context ? context / 2 : held) + 1;
    return held;
}

/* Feeds a text in pieces of the given sizes. After each piece the logits must be the last of a full
 * pass over the characters remembered. */
static void check_pieces(const Model *model, const Machine *machine, int streams, const int *pieces,
                         const char *variant) {
    Decoder *decoder = decoder_of(model, machine, streams);
    Array text = array_ids(streams, 1000, 0, SMALL_VOCABULARY - 1, 1);
    feed(decoder, text, 900, 3);
    decoder_reset(decoder);
    for (int fed = 0; *pieces; pieces++) {
        Array logits = feed(decoder, text, fed, *pieces);
        fed += *pieces;
        int held = remembered(fed, model->settings.context);
        Array full = model_logits(model, machine, array_slice(text, fed - held, held, 0, 1));
        assert_close(logits, array_slice(full, held - 1, 1, 0, full.cols), TOLERANCE,
                     "%s, %d streams, after %d characters (%s)", variant, streams, fed,
                     machine_label(machine));
    }
    decoder_free(decoder);
}

START_TEST(one_character_at_a_time_and_past_the_context) {
    Model *model = small_model(model_variants[_i], _i % 2 ? "context=7" : "context=6");
    const int singly[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0};
    for (int index = 0; index < machine_count(); index++) {
        Machine machine = machine_at(index);
        check_pieces(model, &machine, index % 2 ? 3 : 1, singly, model_variants[_i]);
    }
    model_free(model);
}
END_TEST

START_TEST(long_prompts_in_uneven_pieces) {
    Model *model = small_model(model_variants[_i], "context=140");
    const int pieces[] = {67, 1, 2, 33, 1, 36, 1, 5, 90, 1, 0}, beyond_the_context[] = {431, 1, 0};
    Machine machine = machine_at(_i % machine_count());
    check_pieces(model, &machine, 2, pieces, model_variants[_i]);
    check_pieces(model, &machine, 1, beyond_the_context, model_variants[_i]);
    model_free(model);
}
END_TEST

START_TEST(a_wide_model_with_many_streams) {
    Model *model = small_model("pos=rope norm=rms ffn=swiglu", "width=96 heads=3 ffn-width=200 context=12");
    const int pieces[] = {1, 4, 1, 8, 1, 0};
    Machine machine = machine_at(_i);
    check_pieces(model, &machine, 1, pieces, "wide");
    check_pieces(model, &machine, 19, pieces, "wide");
    model_free(model);
}
END_TEST

START_TEST(the_shortest_contexts) {
    Model *model = small_model("token-shift=on", formatted("context=%d", _i));
    const int pieces[] = {1, 1, 1, 2, 5, 1, 0};
    Machine machine = machine_with(1);
    check_pieces(model, &machine, 2, pieces, "short");
    model_free(model);
}
END_TEST

Suite *model_decoder_suite(void) {
    Suite *suite = suite_create("model_decoder");
    TCase *tests = tcase_create("decoder");
    tcase_add_loop_test(tests, one_character_at_a_time_and_past_the_context, 0, model_variant_count);
    tcase_add_loop_test(tests, long_prompts_in_uneven_pieces, 0, model_variant_count);
    tcase_add_loop_test(tests, a_wide_model_with_many_streams, 0, machine_count());
    tcase_add_loop_test(tests, the_shortest_contexts, 1, 4);
    suite_add_tcase(suite, tests);
    return suite;
}
