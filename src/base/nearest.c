#include "base/nearest.h"

#include <stdbool.h>
#include <string.h>

#include "base/sizes.h"

enum { MAX_LENGTH = 40 };

static bool same_letter(char typed, char real) {
    return typed == real || (typed >= 'A' && typed <= 'Z' && typed - 'A' + 'a' == real) ||
           (typed == '_' && real == '-');
}

/* The fewest insertions, deletions, replacements and swaps of neighbours that turn a into b.
 * d[i][j] is that number for the first i letters of a and the first j of b. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int d[MAX_LENGTH + 1][MAX_LENGTH + 1] = {{0}};
    for (int i = 0; i <= a_length; i++)
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                d[i][j] = i + j;
                continue;
            }
            int replaced = d[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
            d[i][j] = MIN(replaced, MIN(d[i - 1][j], d[i][j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                d[i][j] = MIN(d[i][j], d[i - 2][j - 2] + 1);
        }
    return d[a_length][b_length];
}

void nearest_offer(Nearest *nearest, const char *name) {
    const char *typed = nearest->typed;
    int typed_length = (int)strnlen(typed, MAX_LENGTH + 1), length = (int)strnlen(name, MAX_LENGTH + 1);
    if (typed_length > MAX_LENGTH || length > MAX_LENGTH)
        return;
    int distance = edit_distance(typed, typed_length, name, length);
    bool few_slips = distance <= (MAX(typed_length, length) + 1) / 3;
    bool one_holds_other = (typed_length >= 3 && strstr(name, typed)) || (length >= 3 && strstr(typed, name));
    if (one_holds_other)
        distance = MIN(distance, 2); /* "temp" is nearer to "temperature" than to "top-p" */
    if ((few_slips || one_holds_other) && (!nearest->best || distance < nearest->distance)) {
        nearest->best = name;
        nearest->distance = distance;
    }
}
