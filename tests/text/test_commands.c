/* The reader as the program's users meet it. */
#include <stdio.h>

#include "scrawl/model.h"
#include "store/examples.h"
#include "support/program.h"
#include "text/loading.h"

#define TINY " --layers 1 --heads 1 --width 16 --context 8 --batch 2 --steps 2 --threads 1 --quiet"

START_TEST(a_windows_file_in_a_pipe_gives_the_same_model_under_any_locale) {
    temp_text("clean", repeated("Früh 字😀\n", 30));
    temp_gzip("windows.gz", "wb", "\xef\xbb\xbf", 1);
    temp_gzip("windows.gz", "ab", "Fru\xcc\x88h 字😀\r\n", 30);
    assert_status(run_shell("LC_ALL=C.UTF-8 scrawl train clean -o a" TINY), 0);
    assert_status(run_shell("cat windows.gz | LC_ALL=C scrawl train - -o b" TINY), 0);
    Outcome a = run_shell("LC_ALL=C.UTF-8 scrawl sample a --seed 1 -n 60 --threads 1 --prompt Früh");
    Outcome b = run_shell("LC_ALL=C scrawl sample b --seed 1 -n 60 --threads 1 --prompt Fru\xcc\x88h");
    assert_contains(a.out, "😀");
    ck_assert_str_eq(a.out, b.out);
    a = run_shell("scrawl eval a clean --json --threads 1");
    b = run_shell("scrawl eval b windows.gz --json --threads 1");
    assert_contains(a.out, "loss");
    ck_assert_str_eq(a.out, b.out);
}
END_TEST

START_TEST(a_list_gives_as_many_whole_lines_as_asked_for) {
    temp_text("names", repeated("ann\nbob\ncleo\n", 30));
    assert_status(run_shell("scrawl train names --lines -o run" TINY), 0);
    Outcome sampled = run_shell("scrawl sample run --count 20 --seed 1 --threads 1");
    int lines = 0;
    for (const char *at = sampled.out; *at; at++)
        lines += *at == '\n';
    ck_assert_int_eq(lines, 20);
    assert_lacks(formatted("\n%s", sampled.out), "\n\n");
}
END_TEST

START_TEST(a_small_text_gets_a_smaller_context) {
    temp_text("small", "A text of one line is still a text.\n");
    Outcome trained =
        run_shell("scrawl train small -o run --layers 1 --heads 1 --width 16 --steps 1 --threads 1");
    assert_status(trained, 0);
    assert_contains(trained.err, "the text is small");
}
END_TEST

START_TEST(what_scrawl_wrote_in_a_folder_is_not_read_back_as_text) {
    const char *flags = _i ? TINY " --tokenizer byte" : TINY;
    temp_text("book", repeated("abc\n", 100));
    assert_status(run_shell("mkdir in && mv book in"), 0);
    assert_status(run_shell(formatted("scrawl train in -o in %s", flags)), 0);
    assert_status(run_shell(formatted("scrawl compare in -o in/study --seeds 1 %s", flags)), 0);
    assert_status(run_shell("scrawl inspect in --prompt abc -o in/page.html --threads 1"), 0);
    Outcome scored = run_shell("scrawl eval in in --threads 1");
    assert_contains(scored.out, "characters  399,");
    assert_contains(scored.err, "skipped in/study/results.csv: scrawl wrote it");
    assert_status(run_shell("scrawl train -o in --resume --steps 3"), 0);
    assert_lacks(run_shell("scrawl eval in in/page.html --threads 1").err, "skipped");
}
END_TEST

/* The first release stored no "run.preset", and skipped every subfolder that had a metrics.jsonl. */
START_TEST(an_old_run_goes_on_skipping_folders_with_metrics) {
    temp_text("in/book", repeated("abc\n", 100));
    assert_status(run_shell("scrawl train in -o run" TINY), 0);
    temp_text("in/theirs/metrics.jsonl", "{\"miles\": 3}\n");
    assert_contains(run_shell("scrawl train -o run --resume --steps 3").err, "the text has changed");
    const char *state = temp_path("run/state.safetensors");
    ck_assert_int_eq(rename(edited_copy(state, "\"run.preset\"", "\"unused\""), state), 0);
    assert_status(run_shell("scrawl train -o run --resume --steps 3"), 0);
    assert_status(run_shell("scrawl train -o run --resume --steps 4"), 0);
}
END_TEST

START_TEST(the_command_that_an_error_offers_repairs_a_stray_byte) {
    temp_text("FILE", formatted("%sit\x92s", repeated("“café”\n", 30)));
    Outcome refused = run_shell("scrawl train FILE -o run" TINY);
    assert_status(refused, 1);
    assert_contains(refused.err, "--encoding NAME");
    assert_contains(refused.err, "iconv -c");
    run_shell(strstr(refused.err, "iconv -c"));
    ck_assert_str_eq(read_back(temp_path("CLEAN"), (TextOptions){0}),
                     formatted("%sits", repeated("“café”\n", 30)));
}
END_TEST

START_TEST(standard_input_that_is_used_up_is_called_empty) {
    temp_text("book", repeated("abc\n", 100));
    Outcome twice = run_shell("scrawl train - --val - <book" TINY);
    assert_status(twice, 1);
    assert_contains(twice.err, "standard input is empty");
}
END_TEST

START_TEST(one_collection_gives_the_same_weights_however_it_is_saved) {
    const char *table = "Title;Verse\r\n", *lines = "", *pieces = "";
    for (int i = 0; i < 12; i++) {
        temp_text(formatted("in/%d.txt", i), formatted("Tide %d,\nso \"low\"\n", i));
        table = formatted("%s%d;\"Tide %d,\r\nso \"\"low\"\"\"\r\n", table, i, i);
        lines = formatted("%s{\"verse\": \"Tide %d,\\nso \\\"low\\\"\"}\n", lines, i);
        pieces = formatted("%sTide %d,\nso \"low\"\n\n***\n\n", pieces, i);
    }
    temp_text("a.csv", table);
    temp_text("a.jsonl", lines);
    temp_text("a.txt", pieces);
    const char *const ways[] = {"in --documents", "a.csv --field verse", "a.jsonl --field verse",
                                "a.txt --separator '***'"};
    Model *first = NULL;
    for (int i = 0; i < 4; i++) {
        assert_status(run_shell(formatted("scrawl train %s -o run%d" TINY, ways[i], i)), 0);
        scrawl_model *model;
        Error error;
        assert_ok(scrawl_model_load(temp_path(formatted("run%d", i)), &model, &error), error);
        first = first ? first : model;
        ck_assert(model->parameters->size == first->parameters->size && model->settings.isolate);
        ck_assert_mem_eq(model->parameters->values, first->parameters->values,
                         first->parameters->size * sizeof(float));
        if (model != first)
            model_free(model);
    }
    model_free(first);
}
END_TEST

/* Such a run's state has no "run.text_rules". A wrong split would not have the checksum that it stores. */
START_TEST(a_run_from_before_documents_is_given_its_own_rules) {
    temp_text("in/a", repeated("abc ", 30));
    temp_text("in/b", repeated("def ", 30));
    assert_status(run_shell("scrawl train in -o run" TINY), 0);
    assert_status(run_shell("scrawl train -o run --resume --steps 3"), 0);
    const char *state = temp_path("run/state.safetensors");
    ck_assert_int_eq(rename(edited_copy(state, "\"run.text_rules\"", "\"unused\""), state), 0);
    assert_contains(run_shell("scrawl train -o run --resume --steps 4").err, "the text has changed");
}
END_TEST

START_TEST(a_run_on_dialogues_resumes_and_is_scored_on_their_replies) {
    const char *text = "";
    for (int i = 0; i < 12; i++)
        text = formatted(
            "%s{\"prompt\": \"a prompt longer than the context, %d\", \"completion\": \" ok\"}\n", text, i);
    temp_text("pairs", text);
    assert_status(run_shell("scrawl train pairs --documents -o run" TINY), 0);
    assert_status(run_shell("scrawl train -o run --resume --steps 3"), 0);
    assert_contains(run_shell("scrawl eval run pairs --threads 1").out, "characters  48,");
}
END_TEST

START_TEST(a_vocabulary_size_needs_bpe_and_must_fit_the_counts) {
    temp_text("book", repeated("abc\n", 100));
    assert_contains(run_shell("scrawl train book --vocab-size 300" TINY).err, "--tokenizer bpe");
    assert_contains(run_shell("scrawl train book --tokenizer bpe --vocab-size 65537 --ngram 2" TINY).err,
                    "up to 65536 tokens");
}
END_TEST

START_TEST(bytes_and_characters_compare_on_files_that_get_tidied) {
    temp_text("in/a", repeated(" ann\nbo ", 30));
    temp_text("in/b", repeated("  cleo\ndan", 30));
    assert_status(
        run_shell(formatted("scrawl compare in %s --vary tokenizer=char,byte --seeds 1 -o study" TINY,
                            _i ? "--lines" : "")),
        0);
}
END_TEST

START_TEST(a_document_or_an_archive_is_refused_with_the_pipe_that_reads_it) {
    const char *const files[][2] = {
        {"%PDF-1.7", "pdftotext FILE - | scrawl train -"},
        {"PK\3\4", "unzip -p FILE | scrawl train -"},
        {"PK\3\4", "pandoc -t plain FILE | scrawl train -"},
        {"PK\3\4..........................mimetypeapplication/epub+zip",
         "an EPUB book, not plain text; pipe its text in, as in pandoc -t plain FILE"}};
    for (int i = 0; i < 4; i++)
        assert_contains(refusal(PATHS(temp_text("a", files[i][0])), (CorpusOptions){0}, SCRAWL_BAD_INPUT),
                        files[i][1]);
}
END_TEST

Suite *text_commands_suite(void) {
    Suite *suite = suite_create("text_commands");
    TCase *tests = tcase_create("commands");
    tcase_add_test(tests, a_windows_file_in_a_pipe_gives_the_same_model_under_any_locale);
    tcase_add_test(tests, a_list_gives_as_many_whole_lines_as_asked_for);
    tcase_add_test(tests, a_small_text_gets_a_smaller_context);
    tcase_add_test(tests, an_old_run_goes_on_skipping_folders_with_metrics);
    tcase_add_test(tests, the_command_that_an_error_offers_repairs_a_stray_byte);
    tcase_add_test(tests, standard_input_that_is_used_up_is_called_empty);
    tcase_add_loop_test(tests, what_scrawl_wrote_in_a_folder_is_not_read_back_as_text, 0, 2);
    tcase_add_test(tests, one_collection_gives_the_same_weights_however_it_is_saved);
    tcase_add_test(tests, a_run_from_before_documents_is_given_its_own_rules);
    tcase_add_test(tests, a_run_on_dialogues_resumes_and_is_scored_on_their_replies);
    tcase_add_test(tests, a_vocabulary_size_needs_bpe_and_must_fit_the_counts);
    tcase_add_loop_test(tests, bytes_and_characters_compare_on_files_that_get_tidied, 0, 2);
    tcase_add_test(tests, a_document_or_an_archive_is_refused_with_the_pipe_that_reads_it);
    suite_add_tcase(suite, tests);
    return suite;
}
