#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/program.h"
#include "text/loading.h"

#include "base/sizes.h"
#include "text/decoder.h"
#include "text/limits.h"

#define FORM(encoding, literal)                                                                              \
    { encoding, literal, sizeof(literal) - 1 }

typedef struct {
    const char *said; /* the --encoding, or a part of the expected message */
    const char *bytes;
    size_t size;
} Form;

static const char CLEAN[] = "\xc3\xa9\n\nb\xf0\x9f\x98\x80\n"; /* e acute, and an emoji */

static const Form SAME_TEXT[] = {
    FORM(NULL, "\xef\xbb\xbf\xc3\xa9\n\nb\xf0\x9f\x98\x80\n"),
    FORM(NULL, "\xc3\xa9\r\n\r\nb\xf0\x9f\x98\x80\r\n"),
    FORM(NULL, "\xc3\xa9\r\rb\xf0\x9f\x98\x80\r"),
    FORM(NULL, "\xc3\xa9\n\rb\xf0\x9f\x98\x80\r\n\x1a"),
    FORM("UTF-8", "e\xcc\x81\n\n\xef\xbb\xbf"
                  "b\xf0\x9f\x98\x80\n"),
    FORM(NULL, "\xff\xfe\xe9\0\r\0\n\0\n\0b\0\x3d\xd8\0\xde\n\0"),
    FORM(NULL, "\xfe\xff\0e\x03\x01\0\n\0\n\0b\xd8\x3d\xde\0\0\n"),
    FORM(NULL, "\xff\xfe\0\0\xe9\0\0\0\n\0\0\0\n\0\0\0b\0\0\0\0\xf6\x01\0\n\0\0\0"),
    FORM("utf_16_le", "\xe9\0\n\0\n\0b\0\x3d\xd8\0\xde\n\0"),
    FORM("utf-8-sig", "\xc3\xa9\n\nb\xf0\x9f\x98\x80\n"),
    FORM("latin1", "\xef\xbb\xbf\xc3\xa9\n\nb\xf0\x9f\x98\x80\n"),
};

START_TEST(every_way_of_saving_gives_the_clean_text) {
    Form form = SAME_TEXT[_i];
    const Loaded *clean = load(PATHS(temp_text("clean", CLEAN)), (CorpusOptions){0});
    const Loaded *other =
        load(PATHS(temp_bytes("other", form.bytes, form.size)), (CorpusOptions){.text.encoding = form.said});
    ck_assert_str_eq(other->training, CLEAN);
    ck_assert_str_eq(other->notes, "");
    ck_assert_int_eq(other->corpus.tokenizer.size, 4);
    ck_assert_uint_eq(other->corpus.checksum, clean->corpus.checksum);
    TextSource memory = {".", form.bytes, form.size}; /* the name is a folder's, and is not opened */
    ck_assert_str_eq(try_sources(&memory, 1, (CorpusOptions){.text.encoding = form.said})->training, CLEAN);
}
END_TEST

START_TEST(nothing_breaks_at_the_edge_of_a_block) {
    for (int before = DECODER_BLOCK - 10; before <= DECODER_BLOCK; before++) {
        const char *padding = repeated("x", before);
        const char *path = temp_text("edge", formatted("%se\xcc\x81\r\n\xf0\x9f\x98\x80", padding));
        ck_assert_str_eq(read_back(path, (TextOptions){0}) + before, "\xc3\xa9\n\xf0\x9f\x98\x80");
    }
    const char *path = temp_text("sjis", formatted("x%s", repeated("\x82\xa0", DECODER_BLOCK)));
    ck_assert(strcmp(read_back(path, (TextOptions){.encoding = "shift_jis"}) + 1,
                     repeated("あ", DECODER_BLOCK)) == 0);
}
END_TEST

START_TEST(other_encodings_go_through_iconv) {
    ck_assert_str_eq(read_back(temp_text("a", "Trag\xf6"
                                              "die"),
                               (TextOptions){.encoding = "latin-1"}),
                     "Tragödie");
    ck_assert_str_eq(read_back(temp_text("b", "\x93hi\x94"), (TextOptions){.encoding = "cp1252"}), "“hi”");
    /* This converter holds each letter back, in case an accent follows. */
    ck_assert_str_eq(read_back(temp_text("c", "Vie"), (TextOptions){.encoding = "cp1258"}), "Vie");
    assert_contains(
        refusal(PATHS(temp_path("a")), (CorpusOptions){.text.encoding = "klingon"}, SCRAWL_BAD_USAGE),
        "unknown encoding 'klingon'");
}
END_TEST

/* The first bad bytes of Windows-1251 and of GBK, and one Windows apostrophe in UTF-8. */
static const struct {
    const char *bytes, *place, *encoding, *text;
} MISREAD[] = {
    {"1.\n\xcf\xf0\xe8\xe2\xe5\xf2", "line 2, byte offset 3 (0xCF)", "cp1251", "1.\nПривет"},
    {"1.\r\n2. \xc4\xe3\xba\xc3", "line 2, byte offset 7 (0xC4)", "gbk", "1.\n2. 你好"},
    {"café\n\nit\x92s", "line 3, byte offset 9 (0x92)", "cp1252", "cafÃ©\n\nit’s"},
};

START_TEST(invalid_text_gets_both_remedies_and_no_guess) {
    const char *path = temp_text("bad", MISREAD[_i].bytes);
    ck_assert_str_eq(refusal(PATHS(path), (CorpusOptions){0}, SCRAWL_BAD_INPUT),
                     formatted("%s is not valid UTF-8 at %s; if it is in another encoding, name that with "
                               "`encoding=NAME`; if only a few bytes are damaged, drop them with "
                               "iconv -c -f UTF-8 -t UTF-8 FILE > CLEAN",
                               path, MISREAD[_i].place));
    const Loaded *named = load(PATHS(path), (CorpusOptions){.text.encoding = MISREAD[_i].encoding});
    ck_assert_str_eq(named->training, MISREAD[_i].text);
    ck_assert_str_eq(named->notes, "");
}
END_TEST

static const Form REFUSED[] = {
    FORM("bad is not valid UTF-8 at line 3, byte offset 8 (0xE9)", "a\r\nb\rcaf\xe9 noir"),
    FORM("line 1, byte offset 2 (0x92)", "it\x92s fine"),
    FORM("line 2, byte offset 3 (0xE2)", "ab\n\xe2\x82"),
    FORM("byte offset 2 (0xC0)", "ab\xc0\xaf overlong"),
    FORM("byte offset 2 (0xED)", "ab\xed\xa0\x80 surrogate"),
    FORM("byte offset 2 (0xF4)", "ab\xf4\x90\x80\x80 beyond Unicode"),
    FORM("not valid UTF-16LE at line 1, byte offset 4", "\xff\xfe"
                                                        "a\0b"),
    FORM("not valid UTF-16LE at line 1, byte offset 4", "\xff\xfe"
                                                        "a\0\0\xdc"
                                                        "b\0"),
    FORM("line 1, byte offset 1 (0x00); if it is text, name its encoding", "a\0 \0b\0 \0c\0"),
    FORM("overrules `encoding`; if only a few bytes are damaged, drop them with iconv -c -f UTF-16BE",
         "\xfe\xff\xdc\0"),
    FORM("is a PDF file", "%PDF-1.7\n1 0 obj"),
    FORM("Word", "PK\3\4\x14\0\6\0"),
    FORM("Word", "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"),
    FORM("RTF", "{\\rtf1\\ansi hello}"),
    FORM("bzip2", "BZh91AY&SY"),
    FORM("a binary file, from line 2, byte offset 5", "some\n\0thing"),
    FORM("bad is empty", ""),
    FORM("bad is empty", "\xef\xbb\xbf"),
    FORM("too short", "a"),
};

START_TEST(a_refusal_names_the_cause) {
    const char *path = temp_bytes("bad", REFUSED[_i].bytes, REFUSED[_i].size);
    assert_contains(refusal(PATHS(path), (CorpusOptions){0}, SCRAWL_BAD_INPUT), REFUSED[_i].said);
}
END_TEST

START_TEST(a_fault_far_into_a_file_is_placed_exactly) {
    const char *path = temp_text("far", formatted("%s\xff and more", repeated("ä line\r\n", 10000)));
    assert_contains(refusal(PATHS(path), (CorpusOptions){0}, SCRAWL_BAD_INPUT),
                    "line 10001, byte offset 90000");
}
END_TEST

START_TEST(odd_but_real_texts_are_taken) {
    const char *texts[] = {"\x1b[31mred\x1b[0m \x1b[1mbold\x1b[0m\f\a", "PK and BZh are only letters",
                           "%PDF is a format"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ck_assert_str_eq(read_back(temp_text("odd", texts[i]), (TextOptions){0}), texts[i]);
    char *text = repeated("a", 9000);
    text[100] = '\0';
    const Loaded *loaded = load(PATHS(temp_bytes("stray", text, 9000)), (CorpusOptions){0});
    ck_assert_uint_eq(loaded->corpus.training.count, 8999);
    assert_contains(loaded->notes, "1 NUL");
}
END_TEST

START_TEST(a_missing_file_is_named_safely) {
    const char *message = refusal(PATHS(temp_path("no\x1b[2Jfile")), (CorpusOptions){0}, SCRAWL_IO_FAILED);
    assert_contains(message, "no\\x1b[2Jfile");
}
END_TEST

START_TEST(the_byte_tokenizer_changes_nothing) {
    uint8_t bytes[264] = {0x1f, 0x8b, 0x08, '\r', '\n', 0xef, 0xbb, 0xbf};
    for (int i = 0; i < 256; i++)
        bytes[8 + i] = (uint8_t)(255 - i);
    const char *path = temp_bytes("any", bytes, sizeof bytes);
    const Corpus *corpus = &load(PATHS(path), (CorpusOptions){.text.bytes = true})->corpus;
    int32_t ids[sizeof bytes];
    ck_assert_uint_eq(corpus->training.count, sizeof bytes);
    ck_assert_int_eq(corpus->training.id_bytes, 1);
    tokens_read(&corpus->training, 0, sizeof bytes, ids);
    for (size_t i = 0; i < sizeof bytes; i++)
        ck_assert_int_eq(ids[i], bytes[i]);
    ck_assert_str_eq(read_back(temp_gzip("a.gz", "wb", "a\r\n", 1), (TextOptions){.bytes = true}), "a\r\n");
    assert_contains(refusal(PATHS(path), (CorpusOptions){.text = {.bytes = true, .encoding = "latin1"}},
                            SCRAWL_BAD_USAGE),
                    "`encoding`");
}
END_TEST

START_TEST(gzip_is_known_by_content_and_may_have_several_members) {
    temp_gzip("packed", "wb", "one\r\n", 20000);
    const char *path = temp_gzip("packed", "ab", "two", 1);
    const char *expected = formatted("%stwo", repeated("one\n", 20000));
    ck_assert(strcmp(read_back(path, (TextOptions){0}), expected) == 0);

    TextSource memory = {.path = "memory"};
    memory.bytes = read_whole(path, &memory.size);
    ck_assert(strcmp(try_sources(&memory, 1, (CorpusOptions){0})->training, expected) == 0);

    ck_assert_int_eq(truncate(path, (off_t)memory.size + 10240), 0); /* zeros, as a tape's blocks have */
    ck_assert(strcmp(read_back(path, (TextOptions){0}), expected) == 0);
    temp_gzip("packed", "ab", "three", 1);
    ck_assert(strcmp(read_back(path, (TextOptions){0}), formatted("%sthree", expected)) == 0);
}
END_TEST

START_TEST(a_damaged_gzip_is_never_read_in_part) {
    size_t size;
    char *bytes = read_whole(temp_gzip("whole.gz", "wb", "some text\n", 100), &size);
    for (size_t cut = 3; cut < size; cut++)
        assert_contains(
            refusal(PATHS(temp_bytes("cut.gz", bytes, cut)), (CorpusOptions){0}, SCRAWL_BAD_INPUT),
            "cut short");
    const char *joined = temp_bytes("joined.gz", bytes, size);
    FILE *file = fopen(joined, "a");
    ck_assert(file && fputs("plain text\n", file) >= 0 && fclose(file) == 0);
    assert_contains(refusal(PATHS(joined), (CorpusOptions){0}, SCRAWL_BAD_INPUT), "other data follows");
    bytes[size - 6] ^= 1;
    assert_contains(refusal(PATHS(temp_bytes("bad.gz", bytes, size)), (CorpusOptions){0}, SCRAWL_BAD_INPUT),
                    "damaged");
}
END_TEST

START_TEST(sizes_past_the_limits_are_refused) {
    size_t size;
    const char *member = read_whole(temp_gzip("member.gz", "wb", repeated("a", 1 << 10), 1 << 10), &size);
    int file = open(temp_path("huge.gz"), O_WRONLY | O_CREAT, 0600);
    for (int i = 0; i < 1000; i++)
        ck_assert_int_eq(write(file, member, size), size);
    close(file);
    assert_contains(
        refusal(PATHS(temp_path("huge.gz")), (CorpusOptions){.text.bytes = true}, SCRAWL_BAD_INPUT),
        "expands to over");
    Outcome piped = run_shell("cat huge.gz | scrawl train - -o run");
    assert_status(piped, 1);
    assert_contains(piped.err, "expands to over");

    const char *sparse = temp_text("sparse", "text");
    ck_assert_int_eq(truncate(sparse, (off_t)TEXT_MAX_BYTES + 1), 0);
    assert_contains(refusal(PATHS(sparse), (CorpusOptions){0}, SCRAWL_BAD_INPUT), "limit of 64 GiB");
}
END_TEST

START_TEST(a_pipe_may_deliver_a_byte_at_a_time) {
    size_t size;
    const char *bytes = read_whole(temp_gzip("a.gz", "wb", "piped é\r\n", 1), &size);
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    if (fork() == 0) {
        for (size_t i = 0; i < size && write(ends[1], bytes + i, 1) == 1; i++)
            usleep(200);
        _exit(0);
    }
    close(ends[1]);
    dup2(ends[0], STDIN_FILENO);
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    ck_assert_str_eq(read_back("-", (TextOptions){0}), "piped é\n");
    ck_assert(fcntl(STDIN_FILENO, F_GETFL) & O_NONBLOCK);
    assert_contains(refusal(PATHS("-"), (CorpusOptions){0}, SCRAWL_BAD_INPUT), "standard input is empty");
}
END_TEST

Suite *text_reader_suite(void) {
    Suite *suite = suite_create("text_reader");
    TCase *tests = tcase_create("reader");
    tcase_add_loop_test(tests, every_way_of_saving_gives_the_clean_text, 0, COUNT_OF(SAME_TEXT));
    tcase_add_test(tests, nothing_breaks_at_the_edge_of_a_block);
    tcase_add_test(tests, other_encodings_go_through_iconv);
    tcase_add_loop_test(tests, invalid_text_gets_both_remedies_and_no_guess, 0, COUNT_OF(MISREAD));
    tcase_add_loop_test(tests, a_refusal_names_the_cause, 0, COUNT_OF(REFUSED));
    tcase_add_test(tests, a_fault_far_into_a_file_is_placed_exactly);
    tcase_add_test(tests, odd_but_real_texts_are_taken);
    tcase_add_test(tests, a_missing_file_is_named_safely);
    tcase_add_test(tests, the_byte_tokenizer_changes_nothing);
    tcase_add_test(tests, gzip_is_known_by_content_and_may_have_several_members);
    tcase_add_test(tests, a_damaged_gzip_is_never_read_in_part);
    tcase_add_test(tests, sizes_past_the_limits_are_refused);
    tcase_add_test(tests, a_pipe_may_deliver_a_byte_at_a_time);
    suite_add_tcase(suite, tests);
    return suite;
}
