/* The small tokenizers in tests/tokens/bpe/, which the `tokenizers` library wrote: see
 * scripts/peers/token_ids.py. Results last as long as the test. */
#ifndef TESTS_TOKENS_SMALL_BPE_H
#define TESTS_TOKENS_SMALL_BPE_H

#include "support/expect.h"
#include "support/files.h"
#include "tokens/bpe.h"

/* `style` is gpt2, smollm, qwen, llama3 or uncut. */
const char *small_bpe_json(const char *style);
const Tokenizer *small_bpe(const char *style, BpeOptions options);

/* The ids of a string, as Tokens of four bytes each. */
Tokens ids_of(const Tokenizer *tokenizer, const char *text);

/* The bytes of all tokens, with a bar after each if `barred`. */
const char *bytes_of(const Tokenizer *tokenizer, Tokens tokens, bool barred);

#endif
