#include "sample/choose.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

/* Sorting a vocabulary of 50,000 would cost a good part of the model's own step, and a cut needs only the
 * first few. So those not yet in order form a heap, whose root is the last element of the array. Each one
 * that leaves the heap frees the slot at the front where it belongs. */
typedef struct {
    Candidate *items;
    int count;
    int ordered; /* the likeliest so many are at the front, in order */
} Ranking;

/* Ties go to the lower id. */
static bool likelier(Candidate a, Candidate b) {
    return a.weight != b.weight ? a.weight > b.weight : a.id < b.id;
}

/* Puts `item` at a node of the heap, or below it. Node n is root[-n], with children 2n + 1 and 2n + 2. */
static void sink(Ranking *ranking, int node, Candidate item) {
    Candidate *root = ranking->items + ranking->count - 1;
    for (int size = ranking->count - ranking->ordered; node < size / 2;) {
        int child = 2 * node + 1;
        child += child + 1 < size && likelier(root[-child - 1], root[-child]);
        if (!likelier(root[-child], item))
            break;
        root[-node] = root[-child];
        node = child;
    }
    root[-node] = item;
}

static Ranking ranking_of(Candidate *items, int count) {
    Ranking ranking = {items, count, 0};
    for (int node = count / 2 - 1; node >= 0; node--)
        sink(&ranking, node, items[count - 1 - node]);
    return ranking;
}

/* Makes sure that the first `wanted` are in order. */
static void rank(Ranking *ranking, int wanted) {
    while (ranking->ordered < wanted) {
        Candidate *front = &ranking->items[ranking->ordered++], displaced = *front;
        *front = ranking->items[ranking->count - 1];
        if (ranking->ordered < ranking->count)
            sink(ranking, 0, displaced);
    }
}

/* A softmax without its division: with the largest logit subtracted, no weight exceeds 1. */
static double tempered(const Choice *choice, double logit, double largest) {
    return exp((logit - largest) / choice->temperature);
}

/* Brings those that top-k and top-p keep to the front, likeliest first, and returns their number. */
static int cut_by_rank(const Choice *choice, Candidate *candidates, int count, double largest) {
    bool cuts_at_k = choice->top_k > 0 && choice->top_k < count;
    if (!cuts_at_k && choice->top_p >= 1)
        return count;
    Ranking ranking = ranking_of(candidates, count);
    if (cuts_at_k) {
        count = choice->top_k;
        rank(&ranking, count);
    }
    if (choice->top_p >= 1)
        return count;
    double total = 0;
    for (int i = 0; i < count; i++)
        total += tempered(choice, candidates[i].weight, largest);
    double missing = choice->top_p * total;
    int kept = 0;
    do {
        rank(&ranking, kept + 1);
        missing -= tempered(choice, candidates[kept++].weight, largest);
    } while (kept < count && missing > 0);
    return kept;
}

/* Lists the tokens that may be chosen, in the order of their ids, each with its penalised logit. Returns
 * their number, or 0 if a logit is not finite. */
static int list_candidates(const Choice *choice, const Prediction *prediction, Candidate *candidates) {
    int count = 0;
    int32_t banned = prediction->size > 1 ? prediction->banned : -1;
    for (int32_t id = 0; id < prediction->size; id++) {
        if (!isfinite(prediction->logits[id]))
            return 0;
        if (id != banned)
            candidates[count++] = (Candidate){prediction->logits[id], id};
    }
    for (int i = 0; i < prediction->recent_count; i++) {
        int32_t id = prediction->recent[i];
        double logit = prediction->logits[id];
        logit = logit > 0 ? logit / choice->repeat_penalty : logit * choice->repeat_penalty;
        if (id != banned)
            candidates[id - (banned >= 0 && id > banned)].weight = fmax(-FLT_MAX, fmin(logit, FLT_MAX));
    }
    return count;
}

int32_t choose(const Choice *choice, const Prediction *prediction, double draw, Candidate *scratch) {
    int count = list_candidates(choice, prediction, scratch);
    if (count == 0)
        return -1;
    Candidate likeliest = scratch[0];
    for (int i = 1; i < count; i++)
        if (scratch[i].weight > likeliest.weight)
            likeliest = scratch[i];
    if (choice->temperature == 0)
        return likeliest.id;
    count = cut_by_rank(choice, scratch, count, likeliest.weight);

    /* p >= min_p * p_largest is the same as logit >= largest + log(min_p). */
    double lowest = choice->min_p > 0 ? likeliest.weight + log(choice->min_p) : -INFINITY, total = 0;
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (scratch[i].weight >= lowest) {
            scratch[kept] = (Candidate){tempered(choice, scratch[i].weight, likeliest.weight), scratch[i].id};
            total += scratch[kept++].weight;
        }

    double left = draw * total;
    for (int i = 0; i < kept; i++) {
        left -= scratch[i].weight;
        if (left < 0)
            return scratch[i].id;
    }
    return likeliest.id; /* rounding left a sliver over */
}
