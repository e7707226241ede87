/* hf:OWNER/NAME, through the program, against servers that the test starts. */
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/sizes.h"
#include "support/hub_server.h"
#include "support/program.h"

#define NAME "hf:owner/tiny"
#define WEIGHTS "model.safetensors"
#define INDEX WEIGHTS ".index.json"
#define GET_WEIGHTS "GET /owner/tiny/resolve/main/" WEIGHTS

static void publish(const char *stored) {
    assert_status(run_shell(formatted("mkdir -p site && cp -RL '%s/%s' site/tiny && rm site/tiny/*.f32",
                                      project_path("tests/interop/stored"), stored)),
                  0);
    setenv("SCRAWL_CACHE", temp_path("cache"), 1);
}

static Server use_hub(Behaviour behaviour) {
    Server server = server_start(behaviour);
    setenv("HF_ENDPOINT", server.url, 1);
    return server;
}

static const char *requests(Server server) {
    return read_whole(server.log, NULL);
}

static void assert_cache_is_the_site(void) {
    assert_status(
        run_shell("diff -r -x '.*' site/tiny cache/owner/tiny >&2 && [ \"$(ls -A cache/owner)\" = tiny ]"),
        0);
}

static void assert_refused(Outcome outcome, const char *message) {
    assert_status(outcome, 1);
    assert_contains(outcome.err, message);
    ck_assert(!path_exists(temp_path("cache/owner/tiny")));
}

static const char *const stored[] = {"gpt2", "llama" /* in two shards */};

START_TEST(a_model_is_fetched_once_and_then_needs_no_network) {
    publish(stored[_i]);
    use_hub((Behaviour){0});
    Outcome first = SCRAWL("sample", NAME, "-p", "The", "-n", "20", "--seed", "1");
    assert_status(first, 0);
    assert_contains(first.err, "Downloading " NAME);
    assert_cache_is_the_site();
    ck_assert_str_eq(first.out, SCRAWL("sample", "site/tiny", "-p", "The", "-n", "20", "--seed", "1").out);

    Server gone = use_hub((Behaviour){.silent = true});
    assert_status(SCRAWL("info", NAME), 0);
    ck_assert_str_eq(requests(gone), "");
}
END_TEST

START_TEST(the_token_goes_to_the_hub_alone) {
    publish("gpt2");
    Server store = server_start((Behaviour){0}), hub = use_hub((Behaviour){.store_port = store.port});
    setenv("HF_TOKEN", "made-up\r\n", 1);
    assert_status(SCRAWL("info", NAME), 0);
    assert_cache_is_the_site();
    assert_contains(requests(hub), GET_WEIGHTS " from 0 token made-up\n");
    ck_assert_str_eq(requests(store), GET_WEIGHTS " from 0 token none\n");
}
END_TEST

START_TEST(a_proxy_is_used) {
    publish("gpt2");
    Server proxy = server_start((Behaviour){0}), hub = use_hub((Behaviour){0});
    Launch launch = {.environment = WORDS(formatted("http_proxy=%s", proxy.url), "no_proxy", "NO_PROXY")};
    assert_status(SCRAWL_WITH(launch, "info", NAME), 0);
    assert_contains(requests(proxy), formatted("GET %s/owner/tiny/", hub.url));
    ck_assert_str_eq(requests(hub), "");
}
END_TEST

START_TEST(a_line_that_keeps_breaking_gets_there) {
    publish("gpt2");
    Server hub = use_hub((Behaviour){.most = 3000});
    assert_status(SCRAWL("info", NAME), 0);
    assert_contains(requests(hub), GET_WEIGHTS " from 6000 ");
    assert_cache_is_the_site();
}
END_TEST

enum { UNCHANGED, REPLACED, WITHOUT_RANGES, SECOND_TRIES };

START_TEST(a_later_command_goes_on_only_with_the_same_content) {
    publish("gpt2");
    size_t size;
    char *weights = read_whole(temp_path("site/tiny/" WEIGHTS), &size);
    weights[100] ^= (char)(_i == REPLACED);
    temp_bytes("site/tiny/" WEIGHTS, weights, size);
    use_hub((Behaviour){.most = 3000, .fails_on_ranges = true});
    assert_refused(SCRAWL("info", NAME), "broke off after 3000 of");

    weights[100] ^= (char)(_i == REPLACED);
    temp_bytes("site/tiny/" WEIGHTS, weights, size);
    Server hub = use_hub((Behaviour){.no_ranges = _i == WITHOUT_RANGES});
    assert_status(SCRAWL("info", NAME), 0);
    assert_cache_is_the_site();
    ck_assert_int_eq(strstr(requests(hub), GET_WEIGHTS " from 0 ") != NULL, _i != UNCHANGED);
}
END_TEST

static void wait_until_it_holds(const char *path, const char *text) {
    while (!strstr(read_whole(path, NULL), text))
        usleep(20000);
}

START_TEST(two_processes_share_one_download) {
    publish("gpt2");
    Server hub = use_hub((Behaviour){.waits_for = temp_path("go")});
    Process first = SCRAWL_START((Launch){0}, "info", NAME);
    wait_until_it_holds(hub.log, GET_WEIGHTS);
    const char *before = requests(hub);
    Process second = SCRAWL_START((Launch){0}, "info", NAME);
    wait_until_it_holds(second.err_path, "Waiting for another process");
    temp_text("go", "");
    assert_status(process_finish(first), 0);
    assert_status(process_finish(second), 0);
    ck_assert_str_eq(requests(hub), before);
    assert_cache_is_the_site();
}
END_TEST

static const struct {
    Behaviour behaviour;
    const char *message;
} bad_hubs[] = {
    {{.silent = true}, "cannot reach http://127.0.0.1"},
    {{.refusal = "401 No\r\nX-Error-Code: RepoNotFound"}, "has no model owner/tiny"},
    {{.refusal = "404 No"}, "has no model owner/tiny"},
    {{.refusal = "403 No\r\nX-Error-Code: GatedRepo"}, "is gated; accept its terms"},
    {{.refusal = "429 Slow down"}, "too many requests"},
    {{.claimed = 1000}, "did not have the 1000 bytes"},
    {{.claimed = 9000000}, "did not have the 9000000 bytes"},
    {{.claimed = 1LL << 60}, "set SCRAWL_CACHE to a folder on another disk"},
    {{.most = 3000, .no_ranges = true}, "broke off"},
};

START_TEST(a_hub_that_fails_is_explained) {
    publish("gpt2");
    use_hub(bad_hubs[_i].behaviour);
    assert_refused(SCRAWL("info", NAME), bad_hubs[_i].message);
}
END_TEST

#define ONLY_INDEX(shard) "rm " WEIGHTS "; echo '{\"weight_map\": {\"a\": " shard "}}' >" INDEX

static const char *const bad_models[][2] = {
    {"mv " WEIGHTS " pytorch_model.bin", "has no weights in safetensors form"},
    {"rm tokenizer.json", "has no tokenizer.json"},
    {"head -c 5000000 /dev/zero >config.json", "config.json of " NAME " is larger than the limit of 4 MiB"},
    {"rm config.json", "has no config.json"},
    {"sed 's/\"gpt2\"/\"mamba\"/' config.json >c && mv c config.json", "mamba"},
    {ONLY_INDEX("\"absent.safetensors\""), "has no absent.safetensors"},
    {ONLY_INDEX("\"../../out.safetensors\""), "no plain name"},
    {ONLY_INDEX("\"a/b.safetensors\""), "no plain name"},
    {ONLY_INDEX("\"config.json\""), "no plain name"},
    {ONLY_INDEX("7"), "no plain name"},
    {ONLY_INDEX(""), "does not list"},
};

START_TEST(a_model_that_cannot_be_used_is_refused_before_its_weights) {
    publish("gpt2");
    assert_status(run_shell(formatted("cd site/tiny && %s", bad_models[_i][0])), 0);
    Server hub = use_hub((Behaviour){0});
    assert_refused(SCRAWL("info", NAME), bad_models[_i][1]);
    assert_lacks(requests(hub), GET_WEIGHTS " ");
}
END_TEST

static const char *const bad_names[] = {"hf:gpt2", "hf:",      "hf:a/", "hf:../a",
                                        "hf:a/..", "hf:a/b/c", "hf:/a", "hf:a/b?c"};

START_TEST(only_a_well_formed_name_reaches_the_hub) {
    publish("gpt2");
    Server hub = use_hub((Behaviour){0});
    for (size_t i = 0; i < COUNT_OF(bad_names); i++) {
        Outcome refused = SCRAWL("info", bad_names[i]);
        assert_status(refused, 2);
        assert_contains(refused.err, "write hf:OWNER/NAME");
    }
    assert_refused(SCRAWL("info", "owner/tiny"), "is written " NAME);
    ck_assert_str_eq(requests(hub), "");
    ck_assert(!path_exists(temp_path("cache")));
}
END_TEST

static void limit_file_sizes(void) {
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){500, 500});
}

START_TEST(a_full_disk_is_named_and_spoils_nothing) {
    publish("gpt2");
    use_hub((Behaviour){0});
    assert_refused(SCRAWL_WITH((Launch){.prepare = limit_file_sizes}, "info", NAME), "free some space");
    assert_status(SCRAWL("info", NAME), 0);
    assert_cache_is_the_site();
}
END_TEST

START_TEST(a_run_without_its_base_says_how_to_fetch_it_and_uses_no_network) {
    publish("gpt2");
    use_hub((Behaviour){0});
    assert_status(run_shell(formatted("head -c 3000 '%s' >text && scrawl train text -o run --init " NAME
                                      " --lora 2 --steps 2 --batch 1 --context 8 --threads 1 && rm -r cache",
                                      project_path("data/fables.txt"))),
                  0);
    Server hub = use_hub((Behaviour){0});
    assert_refused(SCRAWL("sample", "run"), "'scrawl info " NAME "'");
    assert_refused(SCRAWL("train", "run", "--resume", "--steps", "3"), "'scrawl info " NAME "'");
    ck_assert_str_eq(requests(hub), "");
    assert_status(SCRAWL("info", NAME), 0);
    assert_status(SCRAWL("train", "run", "--resume", "--steps", "3"), 0);
}
END_TEST

START_TEST(a_damaged_cache_says_what_to_delete) {
    publish("gpt2");
    use_hub((Behaviour){0});
    assert_status(run_shell("scrawl info " NAME " && : >cache/owner/tiny/" WEIGHTS), 0);
    assert_contains(SCRAWL("info", NAME).err, formatted("once you delete %s", temp_path("cache/owner/tiny")));
}
END_TEST

START_TEST(weights_that_are_cut_while_in_use_end_the_program_with_a_message) {
    publish("gpt2");
    Outcome cut =
        run_shell("{ echo The; until [ -s out ]; do sleep 0.05; done; : >site/tiny/" WEIGHTS "; echo A; } | "
                  "scrawl sample site/tiny --interactive -n 20 --seed 1 >out");
    assert_status(cut, 1);
    assert_contains(cut.err, "model's file is overwritten");
}
END_TEST

START_TEST(an_endpoint_without_a_scheme_gets_no_token_in_clear) {
    publish("gpt2");
    Server hub = server_start((Behaviour){.silent = true});
    setenv("HF_ENDPOINT", hub.url + strlen("http://"), 1);
    setenv("HF_TOKEN", "made-up", 1);
    assert_refused(SCRAWL("info", NAME), "cannot reach");
    assert_lacks(requests(hub), "made-up");
}
END_TEST

Suite *cli_hub_suite(void) {
    Suite *suite = suite_create("cli_hub");
    TCase *tests = tcase_create("hub");
    tcase_add_loop_test(tests, a_model_is_fetched_once_and_then_needs_no_network, 0, COUNT_OF(stored));
    tcase_add_test(tests, the_token_goes_to_the_hub_alone);
    tcase_add_test(tests, a_proxy_is_used);
    tcase_add_test(tests, a_line_that_keeps_breaking_gets_there);
    tcase_add_loop_test(tests, a_later_command_goes_on_only_with_the_same_content, 0, SECOND_TRIES);
    tcase_add_test(tests, two_processes_share_one_download);
    tcase_add_loop_test(tests, a_hub_that_fails_is_explained, 0, COUNT_OF(bad_hubs));
    tcase_add_loop_test(tests, a_model_that_cannot_be_used_is_refused_before_its_weights, 0,
                        COUNT_OF(bad_models));
    tcase_add_test(tests, only_a_well_formed_name_reaches_the_hub);
    tcase_add_test(tests, a_full_disk_is_named_and_spoils_nothing);
    tcase_add_test(tests, a_run_without_its_base_says_how_to_fetch_it_and_uses_no_network);
    tcase_add_test(tests, a_damaged_cache_says_what_to_delete);
    tcase_add_test(tests, weights_that_are_cut_while_in_use_end_the_program_with_a_message);
    tcase_add_test(tests, an_endpoint_without_a_scheme_gets_no_token_in_clear);
    suite_add_tcase(suite, tests);
    return suite;
}
