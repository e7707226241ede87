#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "support/expect.h"
#include "support/files.h"

static int count_entries(const char *path) {
    DIR *folder = opendir(path);
    ck_assert_ptr_nonnull(folder);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count - 2;
}

static Status file_write(Place place, const void *bytes, size_t size, Error *error) {
    Buffer content = {0};
    buffer_append(&content, bytes, size);
    return file_write_buffer(place, &content, error);
}

START_TEST(the_old_file_is_replaced_and_never_written_over) {
    const char *path = temp_text("a", "old");
    ck_assert_int_eq(chmod(path, 0600), 0);
    FILE *before = fopen(path, "r");
    Buffer head = {0}, pieces = {0};
    buffer_puts(&head, "n");
    buffer_append(&pieces, (FilePiece[]){{"ex", 1}, {"w", 1}}, 2 * sizeof(FilePiece));
    Error error;
    assert_ok(file_write_pieces(place_of(path), &head, &pieces, &error), error);
    ck_assert_int_eq(getc(before), 'o');
    fclose(before);
    ck_assert_str_eq(read_whole(path, NULL), "new");
    ck_assert_int_eq(count_entries(temp_path("")), 1);
    struct stat facts;
    ck_assert_int_eq(stat(path, &facts), 0);
    ck_assert_int_eq(facts.st_mode & 0777, 0600);
}
END_TEST

START_TEST(a_check_leaves_nothing) {
    Error error;
    assert_ok(file_check_writable(place_of(temp_path("a")), &error), error);
    ck_assert_int_eq(file_check_writable(place_of(temp_path("missing/a")), &error), SCRAWL_IO_FAILED);
    ck_assert_int_eq(count_entries(temp_path("")), 0);
}
END_TEST

START_TEST(a_failed_write_keeps_the_old_file) {
    const char *path = temp_text("a", "old");
    static const char large[100000];
    struct rlimit before;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &before), 0);
    signal(SIGXFSZ, SIG_IGN);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){sizeof large / 2, before.rlim_max}), 0);
    Error error;
    Status status = file_write(place_of(path), large, sizeof large, &error);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &before), 0);
    ck_assert_int_eq(status, SCRAWL_IO_FAILED);
    assert_contains(error.message, path);
    assert_contains(error.message, "free some space");
    ck_assert_str_eq(read_whole(path, NULL), "old");
    ck_assert_int_eq(count_entries(temp_path("")), 1);
}
END_TEST

START_TEST(what_a_crash_left_is_reused_or_removed) {
    Error error;
    temp_text(".a" PARTIAL_SUFFIX, "a longer leftover");
    assert_ok(file_write(place_of(temp_path("a")), "new", 3, &error), error);
    ck_assert_str_eq(read_whole(temp_path("a"), NULL), "new");
    ck_assert_int_eq(count_entries(temp_path("")), 1);

    temp_text(".a" PARTIAL_SUFFIX, "leftover");
    assert_ok(file_remove(place_of(temp_path("a")), &error), error);
    ck_assert_int_eq(count_entries(temp_path("")), 0);
    assert_ok(file_remove(place_of(temp_path("a")), &error), error);
}
END_TEST

START_TEST(a_second_writer_is_refused) {
    int first;
    Error error;
    const char *partial = temp_text(".a" PARTIAL_SUFFIX, "first");
    ck_assert_int_eq(place_lock(place_of(partial), &first), 0);
    ck_assert_int_eq(file_write(place_of(temp_path("a")), "second", 6, &error), SCRAWL_IO_FAILED);
    assert_contains(error.message, "another program");
    ck_assert_str_eq(read_whole(partial, NULL), "first");
    close(first);
}
END_TEST

static int lock_failure;

/* Stands in for the C library's, to answer as other file systems do. */
int flock(int fd, int operation) {
    errno = lock_failure;
    return lock_failure ? -1 : ((int (*)(int, int))dlsym(RTLD_NEXT, "flock"))(fd, operation);
}

/* By flock(2), SMB says EACCES for a lock that is held, and ENOLCK means that there are no locks to give. */
START_TEST(a_lock_is_taken_on_smb_and_passed_where_there_are_none) {
    int descriptor;
    lock_failure = _i ? EACCES : ENOLCK;
    int number = place_lock(place_of(temp_path("lock")), &descriptor);
    lock_failure = 0;
    ck_assert_int_eq(number, _i ? EWOULDBLOCK : 0);
    ck_assert_int_eq(descriptor < 0, _i);
}
END_TEST

START_TEST(links_and_pipes_are_written_through) {
    Error error;
    const char *target = temp_text("target", "old");
    ck_assert_int_eq(symlink("target", temp_path("link")), 0);
    assert_ok(file_write(place_of(temp_path("link")), "new", 3, &error), error);
    ck_assert_str_eq(read_whole(target, NULL), "new");

    ck_assert_int_eq(mkfifo(temp_path("pipe"), 0600), 0);
    int reader = open(temp_path("pipe"), O_RDONLY | O_NONBLOCK);
    ck_assert_int_ge(reader, 0);
    assert_ok(file_write(place_of(temp_path("pipe")), "new", 3, &error), error);
    char received[8] = "";
    ck_assert_int_eq(read(reader, received, sizeof received), 3);
    ck_assert_str_eq(received, "new");
    close(reader);
}
END_TEST

START_TEST(the_longest_name_can_be_written) {
    const char *path = temp_path(formatted("%0255d", 1));
    Error error;
    assert_ok(file_write(place_of(path), "x", 1, &error), error);
    ck_assert_str_eq(read_whole(path, NULL), "x");
}
END_TEST

START_TEST(impossible_paths_are_named) {
    const char *paths[] = {temp_path("missing/a"), temp_folder("folder"), ""};
    Error error;
    ck_assert_int_eq(file_write(place_of(paths[_i]), "x", 1, &error), SCRAWL_IO_FAILED);
    assert_contains(error.message, formatted("cannot write %s:", paths[_i]));
}
END_TEST

START_TEST(a_path_that_is_too_long_is_not_cut_to_another) {
    char folder[PATH_MAX];
    memset(folder, '/', sizeof folder);
    memcpy(folder, temp_path(""), strlen(temp_path("")));
    folder[PATH_MAX - 3] = '\0';
    Error error;
    ck_assert_int_eq(file_write(place_of(path_in(folder, "abcdef").text), "x", 1, &error), SCRAWL_IO_FAILED);
    ck_assert_int_eq(count_entries(temp_path("")), 0);
}
END_TEST

START_TEST(reading_stops_at_the_limit) {
    const char *path = temp_bytes("a", "ab\0cd", 5);
    Buffer content;
    Error error;
    assert_ok(file_read(place_of(path), 5, &content, &error), error);
    ck_assert_uint_eq(content.size, 5);
    ck_assert_mem_eq(content.data, "ab\0cd", 6);
    buffer_free(&content);
    ck_assert_int_eq(file_read(place_of(path), 4, &content, &error), SCRAWL_BAD_INPUT);
    ck_assert_int_eq(file_read(place_of("/dev/zero"), 100000, &content, &error), SCRAWL_BAD_INPUT);
    assert_contains(error.message, "limit of 100000 bytes");
    ck_assert_ptr_null(content.data);
    ck_assert_int_eq(file_read(place_of(temp_path("missing")), 5, &content, &error), SCRAWL_IO_FAILED);
    ck_assert_int_eq(file_read(place_of(temp_path("")), 5, &content, &error), SCRAWL_IO_FAILED);
}
END_TEST

START_TEST(folders_are_made_with_their_parents) {
    Error error;
    assert_ok(folder_make(temp_path("a//b/c/"), &error), error);
    assert_ok(folder_make(temp_path("a/b/c"), &error), error);
    ck_assert(path_is_folder(temp_path("a/b/c")));
    assert_ok(folder_make_parent(temp_path("d/e/file"), &error), error);
    ck_assert(path_is_folder(temp_path("d/e")) && !path_exists(temp_path("d/e/file")));
    ck_assert_int_eq(folder_make(temp_text("file", "kept"), &error), SCRAWL_IO_FAILED);
    ck_assert_str_eq(read_whole(temp_path("file"), NULL), "kept");
}
END_TEST

START_TEST(paths_are_joined_with_one_slash) {
    const char *cases[][2] = {{"a", "a/b"}, {"a/", "a/b"}, {"/", "/b"}, {"", "b"}};
    char *path = path_join(cases[_i][0], "b");
    ck_assert_str_eq(path, cases[_i][1]);
    free(path);
}
END_TEST

Suite *base_file_suite(void) {
    TCase *tests = tcase_create("file");
    tcase_add_test(tests, the_old_file_is_replaced_and_never_written_over);
    tcase_add_test(tests, a_check_leaves_nothing);
    tcase_add_test(tests, a_failed_write_keeps_the_old_file);
    tcase_add_test(tests, what_a_crash_left_is_reused_or_removed);
    tcase_add_test(tests, a_second_writer_is_refused);
    tcase_add_loop_test(tests, a_lock_is_taken_on_smb_and_passed_where_there_are_none, 0, 2);
    tcase_add_test(tests, links_and_pipes_are_written_through);
    tcase_add_test(tests, the_longest_name_can_be_written);
    tcase_add_loop_test(tests, impossible_paths_are_named, 0, 3);
    tcase_add_test(tests, a_path_that_is_too_long_is_not_cut_to_another);
    tcase_add_test(tests, reading_stops_at_the_limit);
    tcase_add_test(tests, folders_are_made_with_their_parents);
    tcase_add_loop_test(tests, paths_are_joined_with_one_slash, 0, 4);
    Suite *suite = suite_create("base_file");
    suite_add_tcase(suite, tests);
    return suite;
}
