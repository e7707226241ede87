/* A team through the public header alone: two processes, whose transport is a pair of sockets. */
#include <math.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "scrawl/team.h"
#include "support/expect.h"

typedef struct {
    int rank, socket;
} Link;

static void broadcast(void *context, int from, void *bytes, size_t size) {
    const Link *link = context;
    if (from == link->rank)
        ck_assert_int_eq(send(link->socket, bytes, size, 0), size);
    else
        ck_assert_int_eq(recv(link->socket, bytes, size, MSG_WAITALL), size);
}

static double largest(void *context, double value) {
    double values[2] = {value, value};
    broadcast(context, 0, &values[0], sizeof value);
    broadcast(context, 1, &values[1], sizeof value);
    return fmax(values[0], values[1]);
}

/* Only training sums, which tests/cluster and the tests of buckets cover. */
static void no_sum(void *context, double *values, int count) {
    ck_abort_msg("%p sums %d values at %p", context, count, (void *)values);
}

static void no_start(void *context, float *values, int count) {
    ck_abort_msg("%p sums %d values at %p", context, count, (void *)values);
}

static bool no_continue(void *context) {
    ck_abort_msg("%p goes on with a sum", context);
}

static scrawl_transport transport_of(Link *link) {
    return (scrawl_transport){
        sizeof(scrawl_transport), link->rank, 2, 0, link, largest, no_sum, broadcast, no_start, no_continue};
}

START_TEST(a_fact_that_differs_on_one_rank_fails_both) {
    int sockets[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    pid_t child = check_fork();
    Link link = {child == 0, sockets[child == 0]};
    close(sockets[child != 0]);
    scrawl_transport transport = transport_of(&link);
    scrawl_team *team;
    scrawl_error error;
    assert_ok(scrawl_team_create(&transport, &team, &error), error);
    ck_assert_int_eq(scrawl_team_rank(team), link.rank);
    ck_assert_int_eq(scrawl_team_size(team), 2);
    assert_ok(scrawl_team_match(team, "tea", "", &error), error);
    assert_ok(scrawl_team_agree(team, SCRAWL_OK, &error), error);

    scrawl_status status = scrawl_team_match(team, link.rank ? "milk" : "lemon", "choose one", &error);
    ck_assert_int_eq(scrawl_team_agree(team, status, &error), SCRAWL_BAD_INPUT);
    ck_assert_str_eq(error.message, "rank 1: it has milk, but rank 0 has lemon; choose one");
    ck_assert_double_eq(scrawl_team_largest(team, link.rank ? 7 : -1), 7);
    scrawl_team_free(team);
    check_waitpid_and_exit(child);
}
END_TEST

START_TEST(a_process_alone_agrees_with_itself) {
    ck_assert_int_eq(scrawl_team_rank(NULL), 0);
    ck_assert_int_eq(scrawl_team_size(NULL), 1);
    ck_assert_int_eq(scrawl_team_agree(NULL, SCRAWL_DIVERGED, NULL), SCRAWL_DIVERGED);
    ck_assert_int_eq(scrawl_team_match(NULL, "tea", "", NULL), SCRAWL_OK);
    ck_assert_double_eq(scrawl_team_largest(NULL, -3), -3);
}
END_TEST

START_TEST(a_transport_that_cannot_work_is_refused) {
    scrawl_transport whole = transport_of(&(Link){0, -1}), broken[] = {whole, whole, whole};
    broken[0].size = 0;
    broken[1].continue_sum = NULL;
    broken[2].rank = 2;
    scrawl_team *team;
    ck_assert_int_eq(scrawl_team_create(_i < 3 ? &broken[_i] : NULL, &team, NULL), SCRAWL_BAD_USAGE);
    ck_assert_ptr_null(team);
}
END_TEST

Suite *api_team_suite(void) {
    Suite *suite = suite_create("api_team");
    TCase *tests = tcase_create("team");
    tcase_add_test(tests, a_fact_that_differs_on_one_rank_fails_both);
    tcase_add_test(tests, a_process_alone_agrees_with_itself);
    tcase_add_loop_test(tests, a_transport_that_cannot_work_is_refused, 0, 4);
    suite_add_tcase(suite, tests);
    return suite;
}
