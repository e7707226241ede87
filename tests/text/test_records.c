/* Fields of CSV and JSON. The verses are model-written. */
#include <stdlib.h>

#include "text/loading.h"

#include "base/sizes.h"
#include "text/decoder.h"
#include "text/limits.h"

static const CorpusOptions LYRICS = {.text.field = "lyrics"};

static const char *const SONGS = "Tide, \"low\"\nand slow|Café; rain|1984|";

static const char *const SAVED[] = {
    "title,lyrics\nA,\"Tide, \"\"low\"\"\nand slow\"\nB,Café; rain\nC,1984\n",
    "\xef\xbb\xbfSongs, second draft;\r\n;\r\n\r\nTitle;LYRICS\r\nA;\"Tide, \"\"low\"\"\r\nand "
    "slow\"\r\n;\r\n"
    "B;\"Cafe\xcc\x81; rain\"\r\nC;1984\r\n;\r\n",
    "sep=;\rLyrics\r\rtitle;\" lyrics\u00a0\"\rA;\"Tide, \"\"low\"\"\rand slow\"\rB;\"Café; rain\"\rC;1984",
    "\tlyrics\tsize\n0\t\"Tide, \"\"low\"\"\nand slow\"\t12\" single\n1\tCafé; rain\t\n2\t1984\t7\n",
    "title|lyrics\nA|\"Tide, \"\"low\"\"\nand slow\"\ntitle|lyrics\nB|Café; rain\nC|1984\n",
    "title, Lyrics, lyrics\nA, no, \"Tide, \"\"low\"\"\nand slow\"\nB, no, Café; rain\nC, no, 1984,,\n",
    "lyrics\n\"Tide, \"\"low\"\"\nand slow\"\nCafé; rain\n\"\"\n1984\n",
    "{\"lyrics\": \"Tide, \\\"low\\\"\\nand slow\"}\n\n{\"lyrics\": \"Caf\\u00e9; rain\"}\n{\"lyrics\": "
    "\"1984\"}",
    "\xef\xbb\xbf[\r\n {\"id\": 123456789012345678901234567890,\r\n  \"Lyrics\": \"Tide, "
    "\\\"low\\\"\\r\\nand slow\\n\"},"
    "\r\n {\"Lyrics\": \"Cafe\\u0301; \\u0000rain\"}, {\"Lyrics\": 1984}\r\n]\r\n",
};

START_TEST(every_way_of_saving_gives_the_same_documents) {
    const Loaded *clean = load(PATHS(temp_text("clean", SONGS)), (CorpusOptions){.text.separator = "|"});
    const Loaded *loaded = load(PATHS(temp_text("songs", SAVED[_i])), LYRICS);
    ck_assert_str_eq(loaded->training, clean->training);
    ck_assert_uint_eq(loaded->corpus.training_documents, 3);
    assert_contains(loaded->training, "|Tide, \"low\"\nand slow|");
    ck_assert_str_eq(loaded->notes, "");
}
END_TEST

START_TEST(records_are_decoded_and_decompressed_as_any_text) {
    CorpusOptions options = {.text = {.field = "ТЕКСТ", .encoding = "cp1251"}};
    ck_assert_str_eq(
        load(PATHS(temp_gzip("a", "wb", "n;\xf2\xe5\xea\xf1\xf2\n1;\xe4\xe0\n", 1)), options)->training,
        "|да|");
    const char *wide = TEMP_LITERAL("b", "\xff\xfe"
                                         "a\0\t\0b\0\n\0x\0\t\0\xe9\0\n\0");
    ck_assert_str_eq(read_back(wide, (TextOptions){.field = "b"}), "|é|");
    ck_assert_str_eq(read_back(wide, (TextOptions){.field = "b", .bytes = true}), "|é|");
    ck_assert_str_eq(read_back(temp_text("c", "{\"a\": \"x\\n\u0303y\"}"), (TextOptions){.field = "a"}),
                     "|x\n\u0303y|");
}
END_TEST

static const struct {
    const char *text, *message;
} BROKEN[] = {
    {"Songs;\nTitle;Words\nA;la\nB;di\n",
     "no column 'lyrics'; `field` takes a name from the header of a table, and "
     "this one has 'Title', 'Words'"},
    {"{\"lyrics\": \"a\"}\n{\"title\": 1, \"words\\u001b\": 2}",
     "line 2: the record has no field 'lyrics'; it has "
     "'title', 'words\\x1b'"},
    {"title,lyrics\nA,\"one\ntwo\"\n\nB,la, di\n", "line 5: the row has 3 cells, and the header 2"},
    {"title,lyrics\nA,one\ntwo\n", "line 3: the row has 1 cell, and the header 2"},
    {"title,lyrics\nA,la\nB,\"open\nC,\"next\"\n", "line 3: a quoted cell is not closed"},
    {"title,lyrics\nA,la\nB,\"open\nC,next\n", "line 3: a quote opens and is never closed"},
    {"LYRICS,Lyrics\na,b\n", "line 1: several columns are named"},
    {"title,lyrics\n", "has no record with text"},
    {"{\"lyrics\": \"a\"}\n\n{\"lyrics\": \"b\"\n{\"lyrics\": \"c\"}\n",
     "line 3: the record is not valid JSON"},
    {"[{\"lyrics\":\n\"a\"},\n\"b\"]", "line 3: the record is not a JSON object"},
    {"```json\n{\"lyrics\": \"a\"}\n```\n", "line 1: the record is not a JSON object"},
    {"// songs\n[{\"lyrics\": \"a\"}]\n", "line 1: the record is not a JSON object"},
    {"[{\"lyrics\": \"a\"},\n", "line 2: the file ends inside its array"},
    {"{\"lyrics\": [\"a\"]}", "line 1: 'lyrics' is a list, not text"},
    {"title,lyrics\nA,caf\xe9\n", "not valid UTF-8 at line 2"},
};

START_TEST(a_broken_file_is_refused_with_its_line_or_its_fields) {
    assert_contains(refusal(PATHS(temp_text("a", BROKEN[_i].text)), LYRICS, SCRAWL_BAD_INPUT),
                    BROKEN[_i].message);
}
END_TEST

START_TEST(empty_values_and_short_rows_get_a_note) {
    assert_contains(
        load(PATHS(temp_text("a", "{\"lyrics\": null}{\"lyrics\": \" \"}{\"lyrics\": \"a\"}")), LYRICS)
            ->notes,
        "'lyrics' is empty in 2 of its 3 records");
    assert_contains(load(PATHS(temp_text("b", "lyrics,year\nla,1990\none\ntwo,1991\n")), LYRICS)->notes,
                    "in 1 of its rows, first at line 3");
}
END_TEST

START_TEST(records_read_as_text_get_a_note_and_prose_gets_none) {
    const char *const records[] = {temp_text("a.csv", "title,lyrics\nA,la\n"),
                                   temp_text("piped", "Songs;\ntitle;lyrics\nA;\"la,\ndi\"\nB;da\nC;do\n"),
                                   temp_text("lines", "{\"title\": \"A\", \"lyrics\": \"la\"}\n"),
                                   temp_text("array", "[\n{\"title\": \"A\", \"lyrics\": \"la\"}]\n")};
    for (size_t i = 0; i < COUNT_OF(records); i++)
        assert_contains(load(PATHS(records[i]), (CorpusOptions){0})->notes,
                        "`field=NAME` with one of 'title', 'lyrics'");
    const char *book = temp_text("book", formatted("{\"text\": \"%s\"}", repeated("a", DECODER_BLOCK)));
    assert_contains(load(PATHS(book), (CorpusOptions){0})->notes, "looks like JSON");
    const char *const prose[] = {repeated("Row, row your boat\n", 20), repeated("\tindented\n", 20),
                                 "{in braces}\n", "[1] A footnote\n", repeated("int x;\n", 20)};
    for (size_t i = 0; i < COUNT_OF(prose); i++)
        ck_assert_str_eq(load(PATHS(temp_text("prose", prose[i])), (CorpusOptions){0})->notes, "");
    ck_assert_str_eq(load(PATHS(project_path("data/fables.txt")), (CorpusOptions){0})->notes, "");
}
END_TEST

START_TEST(records_may_cross_blocks) {
    for (int size = DECODER_BLOCK - 24; size < DECODER_BLOCK; size++) {
        const char *first = repeated("x", size);
        const char *text = formatted(
            _i ? "{\"lyrics\":\"%s\"}\r\n{\"lyrics\":\"é\\\"\"}" : "n,lyrics\r\n1,%s\r\n2,\"é\"\"\"", first);
        const char *read = load(PATHS(temp_text("a", text)), LYRICS)->training;
        ck_assert(strlen(read) == (size_t)size + 6 && strstr(read, "|é\"|") && strstr(read, first));
    }
}
END_TEST

/* What follows the limit is not valid UTF-8, so the error shows that it was never read. */
START_TEST(a_record_past_the_limit_is_refused_at_once) {
    const char *opening = _i ? "{\"lyrics\":\"a\"}\n{\"lyrics\":\"" : "n,lyrics\n1,\"";
    size_t size = TEXT_MAX_RECORD + 4 * DECODER_BLOCK;
    char *text = malloc(size);
    memset(text, 'x', size);
    memcpy(text, opening, strlen(opening) + 1);
    text[strlen(opening)] = 'x';
    text[size - 1] = '\xff';
    const Loaded *loaded = try_sources(&(TextSource){"big", text, size}, 1, LYRICS);
    free(text);
    assert_contains(loaded->error.message, "big, line 2: the record is longer than the limit of 16 MiB");
}
END_TEST

Suite *text_records_suite(void) {
    Suite *suite = suite_create("text_records");
    TCase *tests = tcase_create("records");
    tcase_set_timeout(tests, 30);
    tcase_add_loop_test(tests, every_way_of_saving_gives_the_same_documents, 0, COUNT_OF(SAVED));
    tcase_add_test(tests, records_are_decoded_and_decompressed_as_any_text);
    tcase_add_loop_test(tests, a_broken_file_is_refused_with_its_line_or_its_fields, 0, COUNT_OF(BROKEN));
    tcase_add_test(tests, empty_values_and_short_rows_get_a_note);
    tcase_add_test(tests, records_read_as_text_get_a_note_and_prose_gets_none);
    tcase_add_loop_test(tests, records_may_cross_blocks, 0, 2);
    tcase_add_loop_test(tests, a_record_past_the_limit_is_refused_at_once, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}
