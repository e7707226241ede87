/* What other programs call our commands and flags. These words are never accepted, only answered. */
#ifndef CLI_HINTS_H
#define CLI_HINTS_H

typedef struct {
    const char *ours;   /* a command, or a flag without its dashes */
    const char *theirs; /* words with a space around each */
    const char *advice; /* for one that does not mean quite the same; else NULL */
} Hint;

/* NULL for a word that is not listed. Letter case does not count, and _ is taken for -. */
const Hint *hint_for_command(const char *word);

/* The same for a flag. A word may stand for several, so `after` is NULL or the previous result. */
const Hint *hint_for_flag(const char *word, const Hint *after);

#endif
