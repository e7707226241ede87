/* The text of one sample while it grows. Tokens are any bytes, so this is where they become characters,
 * where the length is counted, and where a stop text or the end of a sentence is found. */
#ifndef SAMPLE_PASSAGE_H
#define SAMPLE_PASSAGE_H

#include "base/buffer.h"
#include "base/symbol.h"

typedef struct {
    int64_t length;   /* new characters, at most */
    bool whole;       /* at that length, go back to the best ending in the second half */
    bool bytes;       /* each byte counts as a character and is kept. Otherwise bad UTF-8 becomes U+FFFD. */
    const char *stop; /* ends the passage, and is part of it */
    size_t stop_size;
} PassageRules;

/* Places to end at, worst first. */
typedef enum { ENDING_NONE, ENDING_WORD, ENDING_LINE, ENDING_SENTENCE, ENDING_SENTENCE_AND_LINE } Ending;

/* A zeroed Passage is ready to begin. The caller frees `text`, and checks whether it failed. */
typedef struct {
    const PassageRules *rules;
    Buffer text;
    size_t taken, settled; /* the bytes before these have been handed over, and will not be cut */
    size_t new_bytes;
    int64_t characters;             /* new ones */
    char partial[SYMBOL_MAX_BYTES]; /* a character that lacks its last bytes */
    size_t partial_size;
    Ending ending; /* at `settled` */
    bool ended;
    bool cut; /* by the length */
} Passage;

/* Starts again, with the prompt as the text. Without `echo`, that counts as taken. */
void passage_begin(Passage *passage, const PassageRules *rules, const Buffer *prompt, bool echo);

/* Takes as much of a token's bytes as the rules allow. */
void passage_add(Passage *passage, const char *bytes, size_t size);

/* Whether the text ends in a short piece that is said twice, or in five bytes that are all the same. */
bool passage_repeats(const Passage *passage);

/* For when the model itself ends the text. */
void passage_end(Passage *passage);

/* Hands over the whole characters that are settled and not yet taken, and may forget earlier text. They last
 * until the next call. */
const char *passage_take(Passage *passage, size_t *size);

#endif
