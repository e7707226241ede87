#include "tokens/small_bpe.h"

const char *small_bpe_json(const char *style) {
    return read_whole(project_path(formatted("tests/tokens/bpe/%s.json", style)), NULL);
}

const Tokenizer *small_bpe(const char *style, BpeOptions options) {
    static Tokenizer kept[8], *next = kept;
    ck_assert(next < kept + 8);
    const char *json = small_bpe_json(style);
    Error error;
    options.name = style;
    assert_ok(bpe_from_json(json, strlen(json), options, next, &error), error);
    return next++;
}

Tokens ids_of(const Tokenizer *tokenizer, const char *text) {
    int32_t *ids;
    size_t count;
    Error error;
    assert_ok(tokenizer_encode(tokenizer, text, "it", &ids, &count, &error), error);
    char *kept = formatted("%*s", (int)(count * sizeof *ids), "");
    memcpy(kept, ids, count * sizeof *ids);
    free(ids);
    return (Tokens){kept, count, .id_bytes = sizeof *ids};
}

const char *bytes_of(const Tokenizer *tokenizer, Tokens tokens, bool barred) {
    Buffer text = {0};
    for (size_t i = 0; i < tokens.count; i++) {
        Spelling token = tokenizer_spell(tokenizer, token_at(&tokens, i));
        buffer_append(&text, token.bytes, token.size);
        buffer_puts(&text, barred ? "|" : "");
    }
    const char *kept = formatted("%s", buffer_text(&text));
    buffer_free(&text);
    return kept;
}
