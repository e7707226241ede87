/* From "pos=learned,rope" to the settings of each side of a comparison. */
#ifndef COMPARE_VARIANTS_H
#define COMPARE_VARIANTS_H

#include "base/arena.h"
#include "settings/settings.h"

enum { MAX_VARIANTS = 32 };

typedef struct {
    const char *name; /* "pos=rope", or "pos=rope heads=4" */
    Settings settings;
} Variant;

typedef struct {
    Variant *list;
    int count;
    bool pos_varies;
    bool token_shift_off;  /* on that account: it would tell the model about order too */
    bool counts_off;       /* likewise */
    bool near_heads_off;   /* likewise */
    bool fitted_to_mixers; /* what a mixer cannot take from the preset is replaced, in every variant */
} Variants;

/* Each of `vary` is SETTING=A,B,... or preset=A,B,...; several give every combination, the last one
 * changing fastest. What is given in `base` holds under every preset. The result lives in `arena`. */
Status variants_expand(const Settings *base, const char *const *vary, int vary_count, Arena *arena,
                       Variants *variants, Error *error);

#endif
