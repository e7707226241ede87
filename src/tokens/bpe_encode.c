/* Words to ids. Of all neighbours in a word that have a merge, those with the earliest merge go first, and
 * among them the leftmost. With the tokens in a linked list and the neighbours in a heap, a word of n bytes
 * takes n log n steps. Most words come again and again, so their ids are remembered. */
#include "base/sizes.h"
#include "tokens/bpe_queue.h"
#include "tokens/bpe_tables.h"

enum { NONE = -1, REMEMBERED_WORDS = 1 << 18, REMEMBERED_BYTES = 64 };

typedef struct {
    int32_t id, before, after;
    int32_t rank; /* of its merge with the token after it, or NONE */
} Link;

typedef struct {
    size_t start, size;
} Extent;

typedef struct {
    const Tokenizer *tokenizer;
    Buffer ids; /* of the text so far */
    int id_bytes;
    Keys words;
    Buffer extents;            /* by number in `words`: where in `ids` it was first written */
    Buffer links, queue, name; /* scratch for one word */
} Encoding;

static void put_id(void *context, int32_t id) {
    Encoding *encoding = context;
    uint16_t narrow = (uint16_t)id;
    buffer_append(&encoding->ids, encoding->id_bytes == 2 ? (void *)&narrow : &id,
                  (size_t)encoding->id_bytes);
}

static void put_mark(void *context, uint32_t symbol) {
    put_id(context, tokenizer_find(((Encoding *)context)->tokenizer, symbol));
}

/* Finds the merge of the token at `at` with the next, and queues it. */
static void offer(Encoding *encoding, Link *links, int32_t at) {
    const Bpe *bpe = encoding->tokenizer->bpe;
    int32_t after = links[at].after;
    int32_t pair = after == NONE ? KEY_ABSENT : keys_find_pair(&bpe->pairs, links[at].id, links[after].id);
    links[at].rank = pair == KEY_ABSENT ? NONE : bpe->ranks[pair];
    if (pair != KEY_ABSENT)
        queue_push(&encoding->queue, links[at].rank, at);
}

static void put_merged(Encoding *encoding, const char *word, size_t size) {
    const Bpe *bpe = encoding->tokenizer->bpe;
    int32_t count = 0;
    encoding->links.size = 0;
    for (size_t i = 0; i < size; i++) {
        Link link = {bpe->byte_ids[(uint8_t)word[i]], count - 1, count + 1, NONE};
        if (link.id == TOKEN_UNKNOWN) /* the library leaves such a byte out */
            continue;
        buffer_append(&encoding->links, &link, sizeof link);
        count++;
    }
    if (!count || encoding->links.failed)
        return;
    Link *links = (Link *)encoding->links.data;
    links[count - 1].after = NONE;
    for (int32_t at = 0; at < count; at++)
        offer(encoding, links, at);
    while (encoding->queue.size) {
        Queued next = queue_pop(&encoding->queue);
        Link *left = &links[next.item];
        if (left->rank != next.priority) /* one of the two has been merged since */
            continue;
        Link *right = &links[left->after];
        right->rank = NONE;
        left->id = bpe->merges[left->rank].merged;
        left->after = right->after;
        if (left->after != NONE)
            links[left->after].before = next.item;
        offer(encoding, links, next.item);
        if (left->before != NONE)
            offer(encoding, links, left->before);
    }
    for (int32_t at = 0; at != NONE; at = links[at].after)
        put_id(encoding, links[at].id);
}

static void put_new_word(Encoding *encoding, const char *word, size_t size) {
    const Bpe *bpe = encoding->tokenizer->bpe;
    int32_t whole = TOKEN_UNKNOWN;
    if (bpe->whole_words) {
        encoding->name.size = 0;
        bpe_name_bytes(word, size, &encoding->name);
        whole = bpe_named(bpe, buffer_text(&encoding->name), encoding->name.size);
    }
    if (whole != TOKEN_UNKNOWN && bpe->tokens[whole].role == BPE_ORDINARY)
        put_id(encoding, whole);
    else
        put_merged(encoding, word, size);
}

static Status put_word(void *context, const char *word, size_t size, Error *error) {
    Encoding *encoding = context;
    int32_t known = size <= REMEMBERED_BYTES ? keys_find(&encoding->words, word, size) : KEY_ABSENT;
    if (known != KEY_ABSENT) {
        Extent extent = ((const Extent *)encoding->extents.data)[known];
        int32_t copy[REMEMBERED_BYTES]; /* since appending may move the ids */
        memcpy(copy, buffer_text(&encoding->ids) + extent.start, extent.size);
        buffer_append(&encoding->ids, copy, extent.size);
    } else {
        size_t start = encoding->ids.size;
        put_new_word(encoding, word, size);
        if (size <= REMEMBERED_BYTES && encoding->words.count < REMEMBERED_WORDS) {
            keys_add(&encoding->words, word, size);
            buffer_append(&encoding->extents, &(Extent){start, encoding->ids.size - start}, sizeof(Extent));
        }
    }
    bool failed = encoding->ids.failed || encoding->words.failed || encoding->extents.failed ||
                  encoding->links.failed || encoding->queue.failed || encoding->name.failed;
    return failed ? FAIL_NO_MEMORY(error, "the text's tokens") : SCRAWL_OK;
}

Status bpe_encode(const Tokenizer *tokenizer, Draft *draft, Tokens *tokens, Error *error) {
    Encoding encoding = {.tokenizer = tokenizer,
                         .id_bytes = MAX(2, tokens_id_bytes(tokenizer->bpe->count + 1))};
    WordTaker taker = {&encoding, put_word, put_id, put_mark};
    Status status = splitter_split(&tokenizer->bpe->splitter, draft, tokens, &taker, error);
    if (status == SCRAWL_OK && encoding.ids.failed)
        status = FAIL_NO_MEMORY(error, "the text's tokens");
    free(tokens->ids);
    tokens->ids = encoding.ids.data;
    tokens->count = encoding.ids.size / (size_t)encoding.id_bytes;
    tokens->id_bytes = encoding.id_bytes;
    tokens->has_unknown = true; /* for a mark that has no token */
    keys_free(&encoding.words);
    buffer_free(&encoding.extents);
    buffer_free(&encoding.links);
    buffer_free(&encoding.queue);
    buffer_free(&encoding.name);
    return status;
}
