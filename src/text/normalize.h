/* One spelling for texts that read alike: line ends become \n, accents are composed (NFC), and
 * NULs and byte-order marks go, wherever they stand. It streams: the result does not depend on how
 * the text is cut into pieces. A zeroed Normalizer is ready. */
#ifndef TEXT_NORMALIZE_H
#define TEXT_NORMALIZE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CLUSTER_MAX = 64, /* a longer pile of accents is composed in parts; Unicode's stream-safe bound is 30 */
    NORMAL_GROWTH = 4 /* no character decomposes into more */
};

typedef struct {
    bool uncomposed;               /* set by the caller: accents stay as they are */
    uint32_t cluster[CLUSTER_MAX]; /* held back: a character and the marks after it so far */
    int held;
    bool settled; /* the cluster is one character, in NFC as it stands */
    bool after_cr;
    uint64_t line_ends, zeros; /* met so far */
} Normalizer;

/* Room that `normal` needs for `count` code points. */
#define NORMAL_ROOM(count) (((size_t)(count) + CLUSTER_MAX) * NORMAL_GROWTH)

/* Both return how many code points they wrote. */
size_t normalize(Normalizer *normalizer, const uint32_t *points, size_t count, uint32_t *normal);
size_t normalize_finish(Normalizer *normalizer, uint32_t *normal);

#endif
