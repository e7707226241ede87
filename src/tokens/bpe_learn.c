/* Learning merges (Sennrich, Haddow and Birch, 2016): again and again, the commonest pair of neighbouring
 * tokens becomes a new token. Of equally common pairs, the one that was met first wins.
 *
 * Each distinct word is kept once, as a linked list of tokens, with the number of times that it occurs. Each
 * pair lists the places where it stands, so a merge touches only those and their neighbours. A place can lose
 * a token only once, so all merges together take n log n steps for n bytes of distinct words.
 *
 * The result is written as a tokenizer.json and read back, so it is a tokenizer like any other. */
#include "base/json.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "tokens/bpe_queue.h"
#include "tokens/bpe_tables.h"

/* Without the limit, a long word that comes twice would fill the vocabulary with its own pieces. */
enum { NONE = -1, LEARNED_MAX_BYTES = 128 };

typedef struct {
    int32_t id; /* NONE once it is merged into the token before it */
    int32_t before, after, word;
} Link;

typedef struct {
    int64_t count;
    int32_t left, right;
    int32_t first, last; /* of its places, from left to right */
} Pair;

/* The pair stood here once, and may have been merged away since. */
typedef struct {
    int32_t link, next;
} Place;

typedef struct {
    Keys words;
    Buffer counts; /* int64_t by number in `words` */
    Link *links;
    Keys pair_numbers;
    Buffer pairs, places;
    Buffer queue; /* of pairs, by minus their count when they were queued, which can only have fallen */
    Keys tokens;  /* the bytes of each id */
    json_t *vocabulary, *merges;
} Learning;

static bool has_failed(const Learning *learning) {
    return learning->pair_numbers.failed || learning->pairs.failed || learning->places.failed ||
           learning->queue.failed || learning->tokens.failed || !learning->vocabulary || !learning->merges;
}

static Status count_word(void *context, const char *word, size_t size, Error *error) {
    Learning *learning = context;
    int32_t known = learning->words.count, number = keys_add(&learning->words, word, size);
    if (number == known)
        buffer_append(&learning->counts, &(int64_t){0}, sizeof(int64_t));
    if (learning->words.failed || learning->counts.failed)
        return FAIL_NO_MEMORY(error, "counting the words");
    ((int64_t *)learning->counts.data)[number]++;
    return SCRAWL_OK;
}

static Pair *pair_at(const Learning *learning, int32_t number) {
    return (Pair *)learning->pairs.data + number;
}

/* Counts the pair that starts at a link as many times more (+1) or fewer (-1) as its word occurs. */
static void count_pair(Learning *learning, int32_t at, int sign) {
    if (at == NONE || learning->links[at].after == NONE)
        return;
    const Link *link = &learning->links[at];
    Pair fresh = {0, link->id, learning->links[link->after].id, NONE, NONE};
    int32_t known = learning->pair_numbers.count, place = (int32_t)(learning->places.size / sizeof(Place));
    int32_t number = keys_add_pair(&learning->pair_numbers, fresh.left, fresh.right);
    if (number == known)
        buffer_append(&learning->pairs, &fresh, sizeof fresh);
    if (sign > 0)
        buffer_append(&learning->places, &(Place){at, NONE}, sizeof(Place));
    if (has_failed(learning))
        return;
    Pair *pair = pair_at(learning, number);
    pair->count += sign * ((const int64_t *)learning->counts.data)[link->word];
    if (sign > 0) {
        *(pair->last == NONE ? &pair->first : &((Place *)learning->places.data)[pair->last].next) = place;
        pair->last = place;
    }
}

/* A byte gives up to three places, each perhaps of a new pair. */
static Status link_words(Learning *learning, Error *error) {
    size_t total = learning->words.bytes.size;
    const char *remedy = "learn from a part of the text, or use `tokenizer=char`";
    if (total > INT32_MAX / 4)
        return FAIL(error, SCRAWL_BAD_INPUT, "the text has over 512 MB of distinct words; %s", remedy);
    TRY(memory_check(size_multiply(total, sizeof(Link) + 3 * sizeof(Place) + sizeof(Pair)), "learning BPE",
                     remedy, error));
    if (!(learning->links = calloc(total + 1, sizeof(Link))))
        return FAIL_NO_MEMORY(error, "learning BPE");
    for (int32_t word = 0, at = 0; word < learning->words.count; word++) {
        size_t size;
        const char *bytes = keys_at(&learning->words, word, &size);
        for (size_t i = 0; i < size; i++, at++) {
            learning->links[at] =
                (Link){(uint8_t)bytes[i], i ? at - 1 : NONE, i + 1 < size ? at + 1 : NONE, word};
            count_pair(learning, learning->links[at].before, +1);
        }
    }
    return SCRAWL_OK;
}

static void merge_everywhere(Learning *learning, Pair pair, int32_t merged) {
    Link *links = learning->links;
    for (int32_t place = pair.first; place != NONE; place = ((Place *)learning->places.data)[place].next) {
        int32_t at = ((Place *)learning->places.data)[place].link, after = links[at].after;
        if (links[at].id != pair.left || after == NONE || links[after].id != pair.right)
            continue;
        count_pair(learning, links[at].before, -1);
        count_pair(learning, after, -1);
        links[at].id = merged;
        links[at].after = links[after].after;
        links[after].id = NONE;
        if (links[at].after != NONE)
            links[links[at].after].before = at;
        count_pair(learning, links[at].before, +1);
        count_pair(learning, at, +1);
    }
}

/* Adds the token of these bytes, and the merge that makes it from the first `left_size` and the rest. */
static int32_t add_token(Learning *learning, const char *bytes, size_t size, size_t left_size) {
    int32_t id = keys_add(&learning->tokens, bytes, size);
    Buffer name = {0};
    bpe_name_bytes(bytes, size, &name);
    json_add(&learning->vocabulary, buffer_text(&name), name.failed ? NULL : json_integer(id));
    if (left_size) {
        name.size = 0;
        bpe_name_bytes(bytes, left_size, &name);
        buffer_puts(&name, " ");
        bpe_name_bytes(bytes + left_size, size - left_size, &name);
        json_add(&learning->merges, NULL, name.failed ? NULL : json_string(name.data));
    }
    buffer_free(&name);
    return id;
}

static void queue_pair(Learning *learning, int32_t number) {
    if (pair_at(learning, number)->count > 1) /* a token for something that comes once would save nothing */
        queue_push(&learning->queue, -pair_at(learning, number)->count, number);
}

static void make_tokens(Learning *learning, int count) {
    for (int byte = 0; byte < 256; byte++)
        add_token(learning, &(char){(char)byte}, 1, 0);
    for (int32_t queued = 0; learning->tokens.count < count && !has_failed(learning);) {
        while (queued < learning->pair_numbers.count)
            queue_pair(learning, queued++);
        if (!learning->queue.size)
            return;
        Queued next = queue_pop(&learning->queue);
        Pair pair = *pair_at(learning, next.item);
        size_t left_size, right_size;
        const char *left = keys_at(&learning->tokens, pair.left, &left_size);
        const char *right = keys_at(&learning->tokens, pair.right, &right_size);
        if (pair.count != -next.priority) {
            queue_pair(learning, next.item);
        } else if (left_size + right_size <= LEARNED_MAX_BYTES) {
            char both[LEARNED_MAX_BYTES];
            memcpy(both, left, left_size);
            memcpy(both + left_size, right, right_size);
            merge_everywhere(learning, pair, add_token(learning, both, left_size + right_size, left_size));
        }
    }
}

/* GPT-2's layout, which every program that takes BPE knows, after the NFC that our reader applies. */
static Status read_back(Learning *learning, Tokenizer *tokenizer, Error *error) {
    int32_t boundary = learning->tokens.count;
    json_add(&learning->vocabulary, END_OF_TEXT, json_integer(boundary));
    json_t *added =
        json_pack("[{si ss sb sb sb sb sb}]", "id", boundary, "content", END_OF_TEXT, "single_word", false,
                  "lstrip", false, "rstrip", false, "normalized", false, "special", true);
    json_t *byte_level = json_pack("{ss sb sb sb}", "type", "ByteLevel", "add_prefix_space", false,
                                   "trim_offsets", true, "use_regex", true);
    json_t *root =
        json_pack("{ss so s{ss} sO sO s{ss sO sO}}", "version", "1.0", "added_tokens", added, "normalizer",
                  "type", "NFC", "pre_tokenizer", byte_level, "decoder", byte_level, "model", "type", "BPE",
                  "vocab", learning->vocabulary, "merges", learning->merges);
    char *json = has_failed(learning) ? NULL : json_dumps(root, JSON_COMPACT);
    json_decref(byte_level);
    json_decref(root);
    if (!json)
        return FAIL_NO_MEMORY(error, "learning BPE");
    Status status =
        bpe_from_json(json, strlen(json), (BpeOptions){.name = "the new tokenizer"}, tokenizer, error);
    free(json);
    return status;
}

static Status learn(Learning *learning, Splitter *splitter, const Draft *draft, const Tokens *tokens,
                    Tokenizer *tokenizer, Error *error) {
    TRY(splitter_create(&CUTS[CUT_GPT2], splitter, error));
    TRY(splitter_split(splitter, draft, tokens, &(WordTaker){.context = learning, .word = count_word},
                       error));
    TRY(link_words(learning, error));
    make_tokens(learning, tokenizer->size - 1);
    return read_back(learning, tokenizer, error);
}

Status bpe_learn(Tokenizer *tokenizer, Draft *draft, const Tokens *tokens, Error *error) {
    if (tokenizer->bpe)
        return SCRAWL_OK;
    Learning learning = {.vocabulary = json_object(), .merges = json_array()};
    Splitter splitter;
    Status status = learn(&learning, &splitter, draft, tokens, tokenizer, error);
    splitter_free(&splitter);
    keys_free(&learning.words);
    buffer_free(&learning.counts);
    free(learning.links);
    keys_free(&learning.pair_numbers);
    buffer_free(&learning.pairs);
    buffer_free(&learning.places);
    buffer_free(&learning.queue);
    keys_free(&learning.tokens);
    json_decref(learning.vocabulary);
    json_decref(learning.merges);
    return status;
}
