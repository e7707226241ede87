#include "tokens/marks.h"

/* BPE could merge a line break with the stop before it, so it gets the boundary, which is replaced later. */
static bool takes_line_breaks(const Marks *marks, const Tokenizer *tokenizer) {
    bool lacks_boundary = tokenizer->bpe && tokenizer_boundary(tokenizer) == TOKEN_UNKNOWN;
    return marks->by_lines && (!tokenizer_is_bpe(tokenizer) || lacks_boundary);
}

static bool is_switch(uint32_t symbol) {
    return symbol == SYMBOL_SCORED || symbol == SYMBOL_UNSCORED;
}

void marks_lift(Marks *marks, const Tokenizer *tokenizer, Draft *draft, Tokens *text) {
    int32_t boundary = draft_id(draft, SYMBOL_BOUNDARY);
    marks->characters = text->count;
    if (boundary != TOKEN_UNKNOWN && takes_line_breaks(marks, tokenizer))
        draft->symbols[boundary] = '\n';
    if (draft_id(draft, SYMBOL_SCORED) == TOKEN_UNKNOWN)
        return;
    for (size_t i = 0; i < text->count; i++) {
        uint32_t symbol = draft->symbols[token_at(text, i)];
        if (symbol_is_mark(symbol))
            buffer_append(&marks->order, &(uint8_t){(uint8_t)(symbol - SYMBOL_BOUNDARY)}, 1);
        if (is_switch(symbol)) {
            token_set(text, i, boundary);
            marks->characters--;
        }
    }
}

/* A document is scored until a mark says otherwise, and its closing boundary as its last part is. */
static Status take_out_switches(const Marks *marks, const Tokenizer *tokenizer, Tokens *text, Error *error) {
    if (!(text->unscored = calloc(text->count + 1, sizeof *text->unscored)))
        return FAIL_NO_MEMORY(error, "the places of the replies");
    int32_t start = tokenizer_find(tokenizer, SYMBOL_TURN_START),
            end = tokenizer_find(tokenizer, SYMBOL_TURN_END);
    size_t kept = 0, met = 0;
    bool unscored = false;
    for (size_t i = 0; i < text->count; i++) {
        int32_t id = token_at(text, i);
        bool is_mark = id != TOKEN_UNKNOWN && (id == text->boundary || id == start || id == end);
        uint32_t mark =
            is_mark && met < marks->order.size ? SYMBOL_BOUNDARY + (uint8_t)marks->order.data[met] : 0;
        met += is_mark;
        if (!is_switch(mark)) {
            text->unscored[kept] = unscored;
            token_set(text, kept++, id);
        }
        if (is_switch(mark) || mark == SYMBOL_BOUNDARY)
            unscored = mark == SYMBOL_UNSCORED;
    }
    text->count = kept;
    if (met != marks->order.size)
        return FAIL(
            error, SCRAWL_BAD_INPUT,
            "the model's tokenizer has no special tokens for the turns of a dialogue; take another model");
    return SCRAWL_OK;
}

Status marks_encode(const Marks *marks, const Tokenizer *tokenizer, Draft *draft, Tokens *text,
                    Error *error) {
    if (marks->order.failed)
        return FAIL_NO_MEMORY(error, "the places of the replies");
    TRY(tokenizer->kind->encode(tokenizer, draft, text, error));
    if (!marks->documents)
        return SCRAWL_OK;
    int32_t boundary = tokenizer_boundary(tokenizer);
    text->documents = true;
    text->boundary = marks->by_lines ? tokenizer_line_end(tokenizer) : boundary;
    if (marks->by_lines && !takes_line_breaks(marks, tokenizer))
        for (size_t i = 0; i < text->count; i++)
            if (token_at(text, i) == boundary)
                token_set(text, i, text->boundary);
    return marks->order.size ? take_out_switches(marks, tokenizer, text, error) : SCRAWL_OK;
}
