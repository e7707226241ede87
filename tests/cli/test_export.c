#include <stdio.h>

#include "store/examples.h"
#include "support/program.h"

START_TEST(both_formats_are_written_into_new_folders) {
    example_file("run/model.safetensors", LLAMA_SHAPE);
    Outcome hf = SCRAWL("export", "run", "--format", "hf", "-o", "a/b");
    assert_status(hf, 0);
    ck_assert_str_eq(hf.out, "wrote a/b: a Llama model for transformers\n");
    ck_assert(path_exists(temp_path("a/b/config.json")));
    Outcome gguf = SCRAWL("export", "run/model.safetensors", "-o", "c/m.gguf", "--json");
    assert_status(gguf, 0);
    assert_contains(gguf.err, "added 4 tokens");
    assert_contains(gguf.out, "\"Llama\"");
    ck_assert_mem_eq(read_whole(temp_path("c/m.gguf"), NULL), "GGUF", 4);
}
END_TEST

START_TEST(gpt2_says_where_it_stops) {
    static const char *const cases[][3] = {{"context=6", "hf", "set to stop at 6 tokens"},
                                           {"context=6", "gguf", "keep the prompt and -n within 6"},
                                           {"context=256", "gguf", "stops at 256 tokens"}};
    Outcome done =
        SCRAWL("export", example_file("model", cases[_i][0]), "--format", cases[_i][1], "-o", "out");
    assert_status(done, 0);
    assert_contains(done.err, cases[_i][2]);
}
END_TEST

START_TEST(files_in_the_way_need_force) {
    example_file("model", "");
    const char *format = _i ? "hf" : "gguf", *mine = temp_text(_i ? "out/tokenizer.json" : "out", "mine");
    Outcome refused = SCRAWL("export", "model", "--format", format, "-o", "out");
    assert_status(refused, 1);
    assert_contains(refused.err, "--force");
    ck_assert_str_eq(read_whole(mine, NULL), "mine");
    ck_assert(!path_exists(temp_path("out/model.safetensors")));
    assert_status(SCRAWL("export", "model", "--format", format, "-o", "out", "--force"), 0);
    ck_assert_str_ne(read_whole(mine, NULL), "mine");
}
END_TEST

START_TEST(even_force_spares_a_run) {
    const char *model = example_file("run/model.safetensors", "");
    if (_i >= 2) /* as if another program had saved it again, with the metadata in another order */
        ck_assert_int_eq(rename(edited_copy(model, "\"format\"", "\"first\":\"\",\"format\""), model), 0);
    size_t size;
    const char *bytes = read_whole(model, &size);
    Outcome refused =
        SCRAWL("export", "run", "--format", _i % 2 ? "hf" : "gguf", "-o", _i % 2 ? "run" : model, "--force");
    assert_status(refused, 1);
    assert_contains(refused.err, "belongs to a scrawl run");
    ck_assert(same_content(model, temp_bytes("copy", bytes, size)));
}
END_TEST

START_TEST(wrong_usage_and_refusals_differ_in_status) {
    example_file("model", "pos=alibi");
    assert_status(SCRAWL("export", "model", "-o", "out"), 2);
    assert_status(SCRAWL("export", "model", "--format", "onnx", "-o", "out"), 2);
    assert_status(SCRAWL("export", "model", "--format", "hf"), 2);
    assert_status(SCRAWL("export", "model", "--format", "hf", "--type", "f16", "-o", "out"), 2);
    assert_status(SCRAWL("export", "model", "--type", "q4_0", "-o", "out.gguf"), 2);
    Outcome refused = SCRAWL("export", "model", "--format", "hf", "-o", "out");
    assert_status(refused, 1);
    assert_contains(refused.err, "--pos alibi");
    ck_assert(!path_exists(temp_path("out")));
}
END_TEST

Suite *cli_export_suite(void) {
    TCase *tests = tcase_create("export");
    tcase_add_test(tests, both_formats_are_written_into_new_folders);
    tcase_add_loop_test(tests, gpt2_says_where_it_stops, 0, 3);
    tcase_add_loop_test(tests, files_in_the_way_need_force, 0, 2);
    tcase_add_loop_test(tests, even_force_spares_a_run, 0, 4);
    tcase_add_test(tests, wrong_usage_and_refusals_differ_in_status);
    Suite *suite = suite_create("cli_export");
    suite_add_tcase(suite, tests);
    return suite;
}
