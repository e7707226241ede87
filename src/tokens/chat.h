/* The layout of a conversation, which is ChatML's. Training and sampling both take it from here.
 *
 *   <|im_start|>user\nHello<|im_end|>\n<|im_start|>assistant\nHello to you.<|im_end|>\n
 *
 * The two tokens are marks, so no speaker can spell one. A reply is the assistant's words and the mark
 * that ends them. */
#ifndef TOKENS_CHAT_H
#define TOKENS_CHAT_H

#include "tokens/tokenizer.h"

#define CHAT_ASSISTANT "assistant"

typedef enum { CHAT_NONE, CHAT_CHATML, CHAT_OTHER } ChatKind;

/* How a model takes a conversation. */
typedef struct Chat {
    ChatKind kind;
    const char *name;     /* for messages: "ChatML", "Llama 3", "an unknown kind" */
    const char *system;   /* the system prompt of a conversation that brings none, or "" */
    const char *template; /* in Jinja, for exports, or "" */
} Chat;

typedef struct {
    const char *role; /* "system", "user", "assistant" or any other word */
    const char *text; /* UTF-8 */
} Turn;

/* Refuses a model whose template is not ChatML, by its name. `chat` may be NULL for a model yet to be made.
 * `what` needs the template: "`chat`", or "a conversation". */
Status chat_check(const Chat *chat, const char *what, Error *error);

/* Appends the turns, after the model's own system prompt unless they bring one. For training, SYMBOL_SCORED
 * and SYMBOL_UNSCORED stand around each reply. Otherwise the assistant's next turn is opened at the end. */
Status chat_append(const Chat *chat, const Turn *turns, size_t count, bool training, bool compose,
                   Draft *draft, Error *error);

/* The ids that ask a checked model for its reply to a conversation, which then ends at the token of
 * SYMBOL_TURN_END. They hold no boundary. Free the tokens even after a failure. */
Status chat_encode(const Chat *chat, const Tokenizer *tokenizer, const Turn *turns, size_t count,
                   Tokens *tokens, Error *error);

#endif
