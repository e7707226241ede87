/* Finds the name that a mistyped word most likely meant. Start with `Nearest n = {.typed = word};`,
 * offer every real name, and read `best`. */
#ifndef BASE_NEAREST_H
#define BASE_NEAREST_H

typedef struct {
    const char *typed;
    const char *best; /* NULL while no name is close enough to suggest */
    int distance;
} Nearest;

void nearest_offer(Nearest *nearest, const char *name);

#endif
