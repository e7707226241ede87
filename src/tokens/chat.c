#include "tokens/chat.h"

Status chat_check(const Chat *chat, const char *what, Error *error) {
    static const char example[] = "hf:HuggingFaceTB/SmolLM2-135M-Instruct";
    if (chat && chat->kind == CHAT_CHATML)
        return SCRAWL_OK;
    if (chat && chat->kind == CHAT_OTHER)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "%s needs a model with a ChatML template, and this one's is %s; take one such as %s",
                    what, chat->name, example);
    return FAIL(
        error, SCRAWL_BAD_USAGE,
        "%s needs a model with a ChatML template, and this one has no chat template; take one such as %s%s",
        what, example, chat ? "" : ", with `init`");
}

static Status open_turn(const char *role, Draft *draft, Error *error) {
    TRY(draft_append_symbol(draft, SYMBOL_TURN_START, error));
    TRY(draft_append_text(draft, role, strlen(role), false, error));
    return draft_append_symbol(draft, '\n', error);
}

static Status append_turn(Turn turn, bool training, bool compose, Draft *draft, Error *error) {
    bool scored = training && strcmp(turn.role, CHAT_ASSISTANT) == 0;
    TRY(open_turn(turn.role, draft, error));
    if (scored)
        TRY(draft_append_symbol(draft, SYMBOL_SCORED, error));
    TRY(draft_append_text(draft, turn.text, strlen(turn.text), compose, error));
    TRY(draft_append_symbol(draft, SYMBOL_TURN_END, error));
    if (scored)
        TRY(draft_append_symbol(draft, SYMBOL_UNSCORED, error));
    return draft_append_symbol(draft, '\n', error);
}

Status chat_append(const Chat *chat, const Turn *turns, size_t count, bool training, bool compose,
                   Draft *draft, Error *error) {
    if (training)
        TRY(draft_append_symbol(draft, SYMBOL_UNSCORED, error));
    if (chat->system[0] && (count == 0 || strcmp(turns[0].role, "system") != 0))
        TRY(append_turn((Turn){"system", chat->system}, training, compose, draft, error));
    for (size_t i = 0; i < count; i++)
        TRY(append_turn(turns[i], training, compose, draft, error));
    return training ? SCRAWL_OK : open_turn(CHAT_ASSISTANT, draft, error);
}

Status chat_encode(const Chat *chat, const Tokenizer *tokenizer, const Turn *turns, size_t count,
                   Tokens *tokens, Error *error) {
    *tokens = (Tokens){0};
    Draft *draft;
    TRY(draft_create(tokenizer_is_bytes(tokenizer), &draft, error));
    Status status = chat_append(chat, turns, count, false, tokenizer_composes(tokenizer), draft, error);
    *tokens = draft->tokens;
    if (status == SCRAWL_OK)
        status = tokenizer->kind->encode(tokenizer, draft, tokens, error);
    free(draft);
    return status;
}
