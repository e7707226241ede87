#include <sys/stat.h>

#include "base/random.h"
#include "base/sizes.h"
#include "store/examples.h"
#include "store/safetensors.h"
#include "support/expect.h"
#include "support/files.h"

static const FileKind KIND = {"test", 2};

static const char *write_small(void) {
    static const float matrix[] = {1, 2, 3, 4, 5, 6}, vector[] = {-0.5f};
    SafetensorsWriter writer = {0};
    safetensors_add_text(&writer, "note", "é\"");
    safetensors_add_tensor(&writer, "m", 2, 3, matrix);
    safetensors_add_tensor(&writer, "v", 0, 1, vector);
    Error error;
    assert_ok(safetensors_write(&writer, &KIND, place_of(temp_path("small")), &error), error);
    return temp_path("small");
}

static const char *refusal(const char *path) {
    Safetensors *file;
    Error error;
    ck_assert_int_eq(safetensors_open(place_of(path), &KIND, &file, &error), SCRAWL_BAD_INPUT);
    ck_assert_ptr_null(file);
    return formatted("%s", error.message);
}

/* Python's struct and zlib gave these bytes, from the description in docs/formats.md. */
START_TEST(the_bytes_are_as_documented) {
    static const char expected[] =
        "\xd8\0\0\0\0\0\0\0"
        "{\"__metadata__\":{\"format\":\"scrawl test\",\"format_version\":\"2\",\"checksum\":\"cda0306c\","
        "\"note\":\"é\\\"\"},\"m\":{\"dtype\":\"F32\",\"shape\":[2,3],\"data_offsets\":[0,24]},"
        "\"v\":{\"dtype\":\"F32\",\"shape\":[1],\"data_offsets\":[24,28]}}       "
        "\0\0\x80\x3f\0\0\0\x40\0\0\x40\x40\0\0\x80\x40\0\0\xa0\x40\0\0\xc0\x40\0\0\0\xbf";
    size_t size;
    const char *bytes = read_whole(write_small(), &size);
    ck_assert_uint_eq(size, sizeof expected - 1);
    ck_assert_mem_eq(bytes, expected, size);
}
END_TEST

START_TEST(any_texts_and_tensors_come_back) {
    enum { COUNT = 6, SIDE = 40 };
    static float values[COUNT][SIDE * SIDE], found[SIDE * SIDE];
    char texts[COUNT][12] = {{0}};
    int rows[COUNT], cols[COUNT];
    uint64_t stream = random_stream((uint64_t)_i, "round trip"), draw = 0;
    SafetensorsWriter writer = {0};
    for (int i = 0; i < COUNT; i++) {
        rows[i] = (int)(random_bits(stream, draw++) % SIDE);
        cols[i] = (int)(random_bits(stream, draw++) % SIDE) + 1;
        for (size_t at = 0; at < sizeof values[i]; at++)
            ((unsigned char *)values[i])[at] = (unsigned char)random_bits(stream, draw++);
        for (int at = 0; at < 2 * i; at++) /* ASCII with its controls, or bytes that are seldom UTF-8 */
            texts[i][at] = (char)(1 + random_bits(stream, draw++) % (i % 2 ? 127 : 255));
        safetensors_add_text(&writer, formatted("text.%d", i), texts[i]);
        safetensors_add_tensor(&writer, formatted("tensor.%d", i), rows[i], cols[i], values[i]);
    }
    safetensors_add_text(&writer, "decoy", "\"checksum\":\"12345678\"");
    Error error;
    Safetensors *file;
    assert_ok(safetensors_write(&writer, &KIND, place_of(temp_path("file")), &error), error);
    assert_ok(safetensors_open(place_of(temp_path("file")), &KIND, &file, &error), error);
    ck_assert_uint_eq(json_object_size(file->tensors), COUNT);
    for (int i = 0; i < COUNT; i++) {
        ck_assert_pstr_eq(safetensors_text(file, formatted("text.%d", i)), texts[i]);
        assert_ok(safetensors_read(file, formatted("tensor.%d", i), rows[i], cols[i], found, &error), error);
        ck_assert(memcmp((char *)found, (char *)values[i], (size_t)(MAX(rows[i], 1) * cols[i]) * 4) == 0);
    }
    safetensors_close(file);
}
END_TEST

START_TEST(a_cut_at_any_length_is_called_truncated) {
    size_t size;
    const char *bytes = read_whole(write_small(), &size);
    for (size_t length = 0; length < size; length++)
        assert_contains(refusal(temp_bytes("cut", bytes, length)), "is truncated");
}
END_TEST

START_TEST(a_change_of_any_byte_is_noticed) {
    size_t size;
    char *bytes = read_whole(write_small(), &size);
    size_t past_stamp = (size_t)(strstr(bytes + 8, "\"checksum\"") - bytes);
    for (size_t at = 0; at < size; at++) {
        char bit = (char)(1 << at % 8);
        bytes[at] ^= bit;
        const char *message = refusal(temp_bytes("changed", bytes, size));
        bytes[at] ^= bit;
        if (at >= past_stamp)
            assert_contains(message, "is damaged or was altered");
    }
    assert_contains(refusal(temp_bytes("longer", bytes, size + 1)), "1 bytes follow its last tensor");
}
END_TEST

static const char *const EDITS[][3] = {
    {"\"2\"", "\"3\"", "newer format version 3, and this scrawl reads up to 2"},
    {"\"2\"", "\"99999999999999999999999\"", "newer format version"},
    {"\"2\"", "\"two\"", "has no format version"},
    {"scrawl test", "scrawl state", "not a scrawl test file: it is a scrawl state file"},
    {"scrawl test", "pt", "another program's safetensors file"},
    {"\"checksum\"", "\"sum\"", "has no checksum"},
    {"F32", "F16", "of tensor m are wrong"},
    {"[2,3]", "[-2,-3]", "of tensor m are wrong"},
    {"[2,3]", "[2,3,1]", "of tensor m are wrong"},
    {"[2,3]", "[2305843009213693954,3]", "of tensor m are wrong"}, /* 24 bytes, modulo 2^64 */
    {"[2,3]", "[0,6]", "of tensor m are wrong"},
    {"[2,3]", "[2,3.0]", "of tensor m are wrong"},
    {"[0,24]", "[0,24,24]", "of tensor m are wrong"},
    {"[0,24]", "[null,24]", "of tensor m are wrong"},
    {"[0,24]", "[-24,0]", "of tensor m are wrong"},
    {"[24,28]", "[20,24]", "overlap"},
    {"[1],\"data_offsets\":[24,28]", "[1000000000000],\"data_offsets\":[24,4000000000024]", "is truncated"},
    {"\"v\"", "\"m\"", "header cannot be read"},
    {"\"v\":{", "\"\\u001b[2J\":{},\"v\":{", "tensor \\x1b[2J are wrong"},
    {"\"note\"", "\"number\":1,\"note\"", "number in its metadata is not a text"},
    {"\"note\"", "\"note.hex\"", "not hexadecimal"},
};

START_TEST(a_right_checksum_excuses_nothing) {
    assert_contains(refusal(edited_copy(write_small(), EDITS[_i][0], EDITS[_i][1])), EDITS[_i][2]);
}
END_TEST

START_TEST(an_older_version_opens_and_shapes_are_checked) {
    Safetensors *file;
    Error error;
    assert_ok(safetensors_open(place_of(edited_copy(write_small(), "\"2\"", "\"1\"")), &KIND, &file, &error),
              error);
    assert_ok(safetensors_read(file, "m", 2, 3, NULL, &error), error);
    ck_assert_int_eq(safetensors_read(file, "m", 3, 2, NULL, &error), SCRAWL_BAD_INPUT);
    assert_contains(error.message, "is 2 x 3, and its settings call for 3 x 2");
    ck_assert_int_eq(safetensors_read(file, "w", 2, 3, NULL, &error), SCRAWL_BAD_INPUT);
    assert_contains(error.message, "lacks the tensor w");
    safetensors_close(file);
}
END_TEST

START_TEST(other_files_are_called_foreign) {
    assert_contains(refusal(temp_text("a", "Once upon a time\n")), "not in the safetensors format");
    assert_contains(refusal(temp_text("a", "Once\n")), "not in the safetensors format");
    assert_contains(refusal(temp_bytes("a", "GGUF\3\0\0\0\1\0\0\0", 12)), "a GGUF file");
    assert_contains(refusal(temp_bytes("a", "PK\3\4\0\0\0\0\0\0", 10)), "PyTorch");
    assert_contains(refusal(temp_bytes("a", "\2\0\0\0\0\0\0\0{}", 10)), "another program's safetensors");
    ck_assert(!safetensors_is_ours(place_of(temp_path("a"))) && safetensors_is_ours(place_of(write_small())));
    ck_assert_int_eq(mkfifo(temp_path("pipe"), 0600), 0);
    assert_contains(refusal(temp_path("pipe")), "a pipe");
}
END_TEST

/* Python's safetensors writes the metadata in the order of a hash, and json.dumps adds spaces. The lengths
 * put the stamp before, across and after the end of the first piece that is read. */
START_TEST(a_file_saved_again_in_another_order_is_still_ours) {
    const char *spelling = _i ? "\"format\" :\n\t\"scrawl test\"" : "\"format\":\"scrawl test\"";
    for (int length = 4030; length < 4080; length++) {
        const char *moved = edited_copy(write_small(), "\"format\":\"scrawl test\"",
                                        formatted("\"first\":\"%*s\",%s", length, "", spelling));
        ck_assert(safetensors_is_ours(place_of(moved)));
        Safetensors *file;
        Error error;
        assert_ok(safetensors_open(place_of(moved), &KIND, &file, &error), error);
        safetensors_close(file);
        const char *cut = temp_bytes("cut", read_whole(moved, NULL), (size_t)length + 70);
        ck_assert(safetensors_is_ours(place_of(cut)));
        assert_contains(refusal(cut), "is truncated");
    }
}
END_TEST

START_TEST(a_file_that_only_quotes_the_stamp_is_not_ours) {
    const char *quoting = edited_copy(write_small(), "\"format\":\"scrawl test\"",
                                      "\"format\":\"pt\",\"was\":\"\\\"format\\\":\\\"scrawl test\\\"\"");
    ck_assert(!safetensors_is_ours(place_of(quoting)));
    ck_assert(!safetensors_is_ours(place_of(temp_text("notes", "It has \"format\":\"scrawl model\"."))));
}
END_TEST

Suite *store_safetensors_suite(void) {
    TCase *tests = tcase_create("safetensors");
    tcase_add_test(tests, the_bytes_are_as_documented);
    tcase_add_loop_test(tests, any_texts_and_tensors_come_back, 0, 20);
    tcase_add_test(tests, a_cut_at_any_length_is_called_truncated);
    tcase_add_test(tests, a_change_of_any_byte_is_noticed);
    tcase_add_loop_test(tests, a_right_checksum_excuses_nothing, 0, COUNT_OF(EDITS));
    tcase_add_test(tests, an_older_version_opens_and_shapes_are_checked);
    tcase_add_test(tests, other_files_are_called_foreign);
    tcase_add_loop_test(tests, a_file_saved_again_in_another_order_is_still_ours, 0, 2);
    tcase_add_test(tests, a_file_that_only_quotes_the_stamp_is_not_ours);
    Suite *suite = suite_create("store_safetensors");
    suite_add_tcase(suite, tests);
    return suite;
}
