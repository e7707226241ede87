#include <sys/stat.h>
#include <unistd.h>

#include "text/loading.h"

#include "text/limits.h"

START_TEST(files_come_sorted_and_each_skip_is_noted) {
    const char *folder = temp_folder("in");
    temp_text("in/b.txt", "4");
    temp_text("in/a/z.txt", "3");
    temp_gzip("in/a/y.gz", "wb", "2", 1);
    temp_text("in/B.txt", "1");
    temp_text("in/empty.txt", "");
    temp_text("in/.hidden", "no");
    temp_text("in/paper.pdf", "%PDF-1.4 no");
    TEMP_LITERAL("in/sound.wav", "RIFF\xa4\0\0\0WAVE");
    temp_text("in/run/model.safetensors", "no");
    temp_text("in/run/notes.txt", "no");
    ck_assert_int_eq(mkfifo(temp_path("in/pipe"), 0600), 0);
    ck_assert_int_eq(symlink("..", temp_path("in/a/up")), 0);
    ck_assert_int_eq(symlink("nowhere", temp_path("in/broken")), 0);
    ck_assert_int_eq(symlink(temp_text("outside", "5"), temp_path("in/link")), 0);

    const Loaded *loaded = load(PATHS(folder), (CorpusOptions){0});
    ck_assert_str_eq(loaded->training, "1\n2\n3\n4\n5\n");
    assert_contains(loaded->notes, ".hidden: it is hidden");
    assert_contains(loaded->notes, "paper.pdf: it is a PDF file");
    assert_contains(loaded->notes, "sound.wav: it is a binary file");
    assert_contains(loaded->notes, "run: it is the folder of a run");
    assert_contains(loaded->notes, "pipe: it is not a regular file");
    assert_contains(loaded->notes, "up: it is a link to a folder around it");
    assert_contains(loaded->notes, "broken: it is a broken link");
}
END_TEST

START_TEST(metrics_alone_do_not_make_a_folder_a_run) {
    temp_text("in/theirs/diary.txt", "dear diary\n");
    temp_text("in/theirs/metrics.jsonl", "{\"miles\": 3}\n");
    temp_text("in/unsaved/metrics.jsonl", "{\"step\": 1, \"loss\": 4.1, \"grad_norm\": 1.5}\n");
    ck_assert_str_eq(read_back(temp_path("in"), (TextOptions){0}), "dear diary\n{\"miles\": 3}\n");
}
END_TEST

START_TEST(a_text_in_the_wrong_encoding_is_an_error_and_not_skipped) {
    temp_text("in/good.txt", "fine");
    temp_text("in/old.txt", "caf\xe9 noir");
    assert_contains(refusal(PATHS(temp_path("in")), (CorpusOptions){0}, SCRAWL_BAD_INPUT),
                    "old.txt is not valid UTF-8");
}
END_TEST

START_TEST(many_notes_are_summed_up) {
    for (int i = 0; i < 50; i++)
        temp_text(formatted("in/.%d", i), "no");
    assert_contains(refusal(PATHS(temp_path("in")), (CorpusOptions){0}, SCRAWL_BAD_INPUT),
                    "a folder with no text");
    for (int i = 0; i < 12; i++)
        temp_bytes(formatted("in/nul%d", i), formatted("%s%c", repeated("text ", 200), 0), 1001);
    temp_text("in/paper.pdf", "%PDF-1.4");
    temp_text("in/z.csv", "title,lyrics\nKettle,steam\n");
    const char *notes = load(PATHS(temp_path("in")), (CorpusOptions){0})->notes;
    assert_contains(notes, "skipped 40 more: each is hidden");
    assert_contains(notes, "nul4: dropped 1 NUL");
    assert_contains(notes, "2 more files lost NUL characters");
    assert_contains(notes, "paper.pdf: it is a PDF file");
    assert_contains(notes, "z.csv looks like a table");
}
END_TEST

START_TEST(depth_has_a_limit) {
    temp_text(formatted("%stext", repeated("d/", TEXT_MAX_FOLDER_DEPTH + 1)), "deep");
    ck_assert_str_eq(read_back(temp_path("d/d"), (TextOptions){0}), "deep");
    assert_contains(refusal(PATHS(temp_path("d")), (CorpusOptions){0}, SCRAWL_BAD_INPUT),
                    "deeper than the limit");
}
END_TEST

START_TEST(validation_text_inside_the_folder_is_not_trained_on) {
    temp_text("in/a.txt", "aaaa");
    temp_text("in/held/b.txt", "bbbb");
    const char *const spellings[] = {"in/held", "in/./held/b.txt"};
    for (int i = 0; i < 2; i++) {
        const Loaded *loaded =
            load(PATHS(temp_path("in")), (CorpusOptions){.validation_path = temp_path(spellings[i])});
        ck_assert_str_eq(loaded->training, "aaaa");
        ck_assert_str_eq(loaded->validation, "bbbb");
        assert_contains(loaded->notes, "it is the validation text");
    }
    const Loaded *listed = load(PATHS(temp_path("in/a.txt"), temp_path("in/held/b.txt")),
                                (CorpusOptions){.validation_path = temp_path(spellings[1])});
    ck_assert_str_eq(listed->training, "aaaa");
    ck_assert_str_eq(listed->validation, "bbbb");
}
END_TEST

Suite *text_folder_suite(void) {
    Suite *suite = suite_create("text_folder");
    TCase *tests = tcase_create("folder");
    tcase_add_test(tests, files_come_sorted_and_each_skip_is_noted);
    tcase_add_test(tests, a_text_in_the_wrong_encoding_is_an_error_and_not_skipped);
    tcase_add_test(tests, metrics_alone_do_not_make_a_folder_a_run);
    tcase_add_test(tests, many_notes_are_summed_up);
    tcase_add_test(tests, depth_has_a_limit);
    tcase_add_test(tests, validation_text_inside_the_folder_is_not_trained_on);
    suite_add_tcase(suite, tests);
    return suite;
}
