#include "sample/sieve.h"

#include <sys/stat.h>

#include "base/random.h"
#include "tokens/corpus.h"

typedef struct {
    uint64_t hash; /* of the characters in lower case, without white space at the ends */
    int64_t characters;
} Digest;

/* A byte that is no UTF-8 counts as a character of its own. */
static Digest digest_of(const char *text, size_t size) {
    Digest digest = {0};
    uint64_t running = 0;
    for (size_t at = 0, length; at < size; at += length, digest.characters++) {
        uint32_t point;
        if (!(length = (size_t)symbol_parse(text + at, size - at, false, &point)))
            symbol_parse(text + at, length = 1, true, &point);
        bool blank = point <= ' ' || utf8proc_category((int32_t)point) == UTF8PROC_CATEGORY_ZS;
        if (!blank || running)
            running = random_bits(running, (uint64_t)utf8proc_tolower((int32_t)point));
        if (!blank)
            digest.hash = running;
    }
    return digest;
}

Status sieve_judge(const Sieve *sieve, Tally *kept, const Buffer *sample, Verdict *verdict, Error *error) {
    *verdict = KEPT;
    if (!sieve_is_set(sieve))
        return SCRAWL_OK;
    Digest digest = digest_of(sample->data, sample->size);
    *verdict = digest.characters < sieve->min_length                         ? TOO_SHORT
               : sieve->max_length && digest.characters > sieve->max_length  ? TOO_LONG
               : sieve->excluded && tally_find(sieve->excluded, digest.hash) ? EXCLUDED
               : tally_find(kept, digest.hash)                               ? REPEATED
                                                                             : KEPT;
    if (*verdict == KEPT && sieve->unique) {
        TRY(tally_reserve(kept, 1, error));
        tally_add(kept, digest.hash);
    }
    return SCRAWL_OK;
}

static Status list_document(void *hashes, const Document *document, Error *error) {
    Digest digest = digest_of(document->text, document->size);
    buffer_append(hashes, &digest.hash, sizeof digest.hash);
    return ((Buffer *)hashes)->failed ? FAIL_NO_MEMORY(error, "what is excluded") : SCRAWL_OK;
}

Status sieve_exclude(const char *path, const TextOptions *options, const Tokenizer *tokenizer,
                     const Notes *notes, Tally *excluded, Error *error) {
    struct stat file; /* a file that gathers the samples of call after call starts out empty */
    if (stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size == 0)
        return SCRAWL_OK;
    Buffer hashes = {0};
    Status status =
        text_each(&(TextSource){.path = path}, 1, options, tokenizer, notes, list_document, &hashes, error);
    size_t count = hashes.size / sizeof(uint64_t);
    if (status == SCRAWL_OK)
        status = tally_reserve(excluded, count, error);
    for (size_t i = 0; status == SCRAWL_OK && i < count; i++)
        tally_add(excluded, ((const uint64_t *)hashes.data)[i]);
    buffer_free(&hashes);
    return status;
}
