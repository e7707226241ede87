#include "sample/opening.h"

#include "base/sizes.h"

static void append_id(Opening *opening, int32_t id) {
    if (id != TOKEN_UNKNOWN)
        buffer_append(&opening->ids, &id, sizeof id);
}

static size_t id_count(const Opening *opening) {
    return opening->ids.size / sizeof(int32_t);
}

static void append_tokens(Opening *opening, const Tokens *tokens) {
    for (size_t i = 0; i < tokens->count; i++)
        append_id(opening, token_at(tokens, i));
}

static Status open_reply(const Tokenizer *tokenizer, const Conversation *conversation, Opening *opening,
                         Error *error) {
    Tokens tokens;
    Status status =
        chat_encode(&conversation->chat, tokenizer, conversation->turns, conversation->count, &tokens, error);
    if (status == SCRAWL_OK)
        append_tokens(opening, &tokens);
    tokens_free(&tokens);
    return status;
}

/* Appends `id` if the model finds it usual after what there is. */
static Status append_if_usual(Sampler *sampler, int streams, int32_t id, Opening *opening, bool *usual,
                              Error *error) {
    if (opening->ids.failed)
        return FAIL_NO_MEMORY(error, "the prompt");
    TRY(streams_expect(sampler, streams, (const int32_t *)opening->ids.data, id_count(opening), id, usual,
                       error));
    if (*usual)
        append_id(opening, id);
    return SCRAWL_OK;
}

/* A paragraph follows a full stop and a line break, and a blank line if the model has learned to expect one.
 * After a line break alone, a fine-tuned model would write as its base does. A text of one line has sentences
 * at best; failing those, its lowest character must do. */
static Status open_paragraph(Sampler *sampler, int streams, Opening *opening, Error *error) {
    const Tokenizer *tokenizer = &sampler->model->tokenizer;
    int32_t newline = tokenizer_line_end(tokenizer), space = tokenizer_find(tokenizer, ' ');
    int32_t carriage_return = tokenizer_is_bytes(tokenizer) ? tokenizer_find(tokenizer, '\r') : TOKEN_UNKNOWN;
    if (newline != TOKEN_UNKNOWN || space != TOKEN_UNKNOWN)
        append_id(opening, tokenizer_find(tokenizer, '.'));
    if (newline == TOKEN_UNKNOWN) {
        append_id(opening, MAX(space, 0));
        return SCRAWL_OK;
    }
    bool returns = false, blank;
    if (id_count(opening))
        TRY(append_if_usual(sampler, streams, carriage_return, opening, &returns, error));
    append_id(opening, newline);
    opening->banned = returns ? carriage_return : newline;
    TRY(append_if_usual(sampler, streams, opening->banned, opening, &blank, error));
    if (blank && returns)
        append_id(opening, newline);
    return SCRAWL_OK;
}

/* A pretrained model learned from documents, and stays so until it is trained here on one long text. It reads
 * a prompt as other programs give it one, with no boundary before it. */
static Status open_text(Sampler *sampler, int streams, bool prompted, Opening *opening, Error *error) {
    const Model *model = sampler->model;
    int32_t boundary = model_boundary(model), start = tokenizer_start(&model->tokenizer);
    bool untouched = model->pretrained && model->parameters->size == 0; /* nothing in it was trained */
    if (settings_has_documents(&model->settings) || (untouched && !prompted && start == TOKEN_UNKNOWN))
        append_id(opening, boundary);
    else
        append_id(opening, start);
    if (prompted)
        return SCRAWL_OK;
    opening->banned = boundary;
    if (id_count(opening) && (untouched || settings_has_documents(&model->settings)))
        return SCRAWL_OK;
    return open_paragraph(sampler, streams, opening, error);
}

Status opening_make(Sampler *sampler, int streams, const SampleRequest *request, Opening *opening,
                    Error *error) {
    const Tokenizer *tokenizer = &sampler->model->tokenizer;
    *opening = (Opening){.banned = -1};
    int32_t *prompt;
    size_t count;
    TRY(tokenizer_encode(tokenizer, request->prompt ? request->prompt : "", "the prompt", &prompt, &count,
                         error));
    Status status = SCRAWL_OK;
    if (request->opening.count)
        append_tokens(opening, &request->opening);
    else if (request->conversation)
        status = open_reply(tokenizer, request->conversation, opening, error);
    else
        status = open_text(sampler, streams, count > 0, opening, error);
    opening->lead = id_count(opening);
    buffer_append(&opening->ids, prompt, count * sizeof *prompt);
    if (sampler->model->settings.lines && count && prompt[count - 1] == tokenizer_line_end(tokenizer))
        opening->banned = prompt[count - 1];
    free(prompt);
    return status == SCRAWL_OK && opening->ids.failed ? FAIL_NO_MEMORY(error, "the prompt") : status;
}
