/* Documents and whole files are chosen by a hash of their content. Sorting by it is a fair draw that no order
 * of the input changes, and it puts identical ones side by side, so that they can go to the same side. */
#include "tokens/split.h"

#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "tokens/released_lines.h"

/* One word, since a list may have an item for every few characters. Its low bits are its place: where a
 * document starts, or a file's number. Above them is its key: as much as fits of a hash of its symbols, and
 * once the choice is made, whether it is held out. */
typedef uint64_t Item;

typedef struct {
    const Draft *draft;
    const size_t *file_ends; /* NULL for documents */
    size_t first, end;       /* of them all */
    Item *each;
    size_t count;
    int place_bits;
} Items;

static uint64_t key_of(const Items *items, Item item) {
    return item >> items->place_bits;
}

static size_t place_of(const Items *items, Item item) {
    return (size_t)(item & ((UINT64_C(1) << items->place_bits) - 1));
}

static void set_key(const Items *items, Item *item, uint64_t key) {
    *item = key << items->place_bits | place_of(items, *item);
}

static size_t item_start(const Items *items, Item item) {
    size_t place = place_of(items, item);
    return !items->file_ends ? place : place ? items->file_ends[place - 1] : 0;
}

static size_t item_size(const Items *items, Item item) {
    size_t place = place_of(items, item);
    size_t end = items->file_ends ? items->file_ends[place]
                                  : draft_after(items->draft, SYMBOL_BOUNDARY, place, items->end);
    return end - item_start(items, item);
}

/* How many items from `first` on have its key. */
static size_t group_size(const Items *items, size_t first) {
    size_t end = first + 1;
    while (end < items->count && key_of(items, items->each[end]) == key_of(items, items->each[first]))
        end++;
    return end - first;
}

static int ascending(const void *left, const void *right) {
    Item a = *(const Item *)left, b = *(const Item *)right;
    return (a > b) - (a < b);
}

/* By its bytes, so that a model of bytes and one of characters validate on the same documents. */
static uint64_t hash_symbol(uint64_t hash, uint32_t symbol, bool byte) {
    char bytes[SYMBOL_MAX_BYTES];
    for (int i = 0, size = symbol_spell(symbol, byte, bytes); i < size; i++)
        hash = random_bits(hash, (uint8_t)bytes[i]);
    return symbol_is_mark(symbol) ? random_bits(hash, symbol) : hash;
}

/* Gives items their keys, and sorts them. `turn` rotates each hash to the left first. */
static void sort_by_hash(const Items *items, Item *first, size_t count, int turn) {
    for (Item *item = first; item < first + count; item++) {
        uint64_t hash = 0;
        for (size_t at = item_start(items, *item), end = at + item_size(items, *item); at < end; at++)
            hash = hash_symbol(hash, draft_symbol(items->draft, at), items->draft->bytes);
        set_key(items, item, key_of(items, turn ? hash << turn | hash >> (64 - turn) : hash));
    }
    qsort(first, count, sizeof *first, ascending);
}

/* Lists the items by their hashes. For files the count is given; documents are counted here. */
static Status list_items(Items *items, Error *error) {
    const Draft *draft = items->draft;
    for (size_t at = items->first; !items->file_ends && at < items->end; items->count++)
        at = draft_after(draft, SYMBOL_BOUNDARY, at, items->end);
    /* Sorting takes as much again as the list, and afterwards the text is copied. */
    size_t text = draft->tokens.count * (size_t)draft->tokens.id_bytes, list = items->count * sizeof(Item);
    if (!items->file_ends)
        TRY(memory_check(size_add(text + list, MAX(text, list)), "shuffling the documents",
                         "use a part of them", error));
    if (!(items->each = calloc(items->count + 1, sizeof *items->each)))
        return FAIL_NO_MEMORY(error, "the list of documents");
    for (items->place_bits = 1; items->end >> items->place_bits;)
        items->place_bits++;
    for (size_t i = 0, at = items->first; i < items->count; i++) {
        items->each[i] = items->file_ends ? i : at;
        at += item_size(items, items->each[i]);
    }
    sort_by_hash(items, items->each, items->count, 0);
    /* Among millions, different items may share a key. The rest of their hashes tells them apart. */
    for (size_t first = 0, count; first < items->count; first += count)
        if ((count = group_size(items, first)) > 1)
            sort_by_hash(items, items->each + first, count, 64 - items->place_bits);
    return SCRAWL_OK;
}

/* How many of `count` characters or items are trained on. The small term keeps a product that should
 * be whole, such as 90 * 0.7, from rounding down. */
static size_t training_share(size_t count, double validation_fraction) {
    return (size_t)((double)count * (1 - validation_fraction) + 1e-6);
}

/* Holds out `fraction` of the items, a group of identical ones at a time, and returns how many that is. A
 * group is passed over if it would take far more than that share of the text, so that a book among poems is
 * trained on. If all are, the smallest is held out, unless it is the only one. A file of just a line break
 * never is, since it has nothing to predict. */
static size_t choose(Items *items, double fraction) {
    Item *each = items->each;
    size_t wanted = items->count - training_share(items->count, fraction), held = 0;
    double room = MIN(2 * fraction, (1 + fraction) / 2) * (double)(items->end - items->first);
    size_t least_size = SIZE_MAX, least_first = 0, least_count = 0;
    for (size_t first = 0, count; first < items->count; first += count) {
        count = group_size(items, first);
        size_t one = held < wanted ? item_size(items, each[first]) : 0,
               size = one > 1 ? count * one : SIZE_MAX;
        bool taken = held + count <= wanted && (double)size <= room;
        for (size_t i = first; i < first + count; i++)
            set_key(items, &each[i], taken);
        held += taken ? count : 0;
        room -= taken ? (double)size : 0;
        if (size < least_size && count < items->count) {
            least_size = size;
            least_first = first;
            least_count = count;
        }
    }
    for (size_t i = 0; !held && i < least_count; i++)
        set_key(items, &each[least_first + i], true);
    return held ? held : least_count;
}

/* Fisher and Yates's. */
static void shuffle(Items *items) {
    uint64_t stream = random_stream(0, "documents");
    for (size_t i = 1; i < items->count; i++) {
        Item *other = &items->each[random_bits(stream, i) % (i + 1)], item = items->each[i];
        items->each[i] = *other;
        *other = item;
    }
}

/* Copies out the documents that are held out, or the others, after a boundary. */
static Status gather(const Items *items, bool held, Tokens *tokens, Error *error) {
    const Tokens *text = &items->draft->tokens;
    size_t width = (size_t)text->id_bytes, size = 1;
    char *ids = malloc((items->end - items->first + 1) * width); /* only what is written takes memory */
    if (!ids)
        return FAIL_NO_MEMORY(error, "shuffling the documents");
    for (size_t i = 0; i < items->count; i++) {
        __builtin_prefetch((char *)text->ids +
                           place_of(items, items->each[MIN(i + 16, items->count)]) * width);
        Item item = items->each[i];
        if (key_of(items, item) != held)
            continue;
        size_t count = item_size(items, item);
        memcpy(ids + size * width, (char *)text->ids + place_of(items, item) * width, count * width);
        size += count;
    }
    *tokens = (Tokens){.ids = ids, .count = size > 1 ? size : 0, .id_bytes = text->id_bytes};
    token_set(tokens, 0, draft_id(items->draft, SYMBOL_BOUNDARY));
    return SCRAWL_OK;
}

static Status split_documents(const Draft *draft, size_t first, size_t end, double fraction,
                              const Notes *notes, Split *split, Error *error) {
    Items items = {.draft = draft, .first = first, .end = end};
    TRY(list_items(&items, error));
    split->validation_documents = choose(&items, fraction);
    if (!split->validation_documents && fraction > 0 && items.count > 1) {
        note(notes, "all %zu documents are the same, so the validation loss cannot show overfitting",
             items.count);
        split->validation_documents = items.count - MAX(training_share(items.count, fraction), 1);
        for (size_t i = 0; i < split->validation_documents; i++)
            set_key(&items, &items.each[i], true);
    }
    split->training_documents = items.count - split->validation_documents;
    shuffle(&items);
    split->validation.id_bytes = draft->tokens.id_bytes;
    Status status = split->validation_documents ? gather(&items, true, &split->validation, error) : SCRAWL_OK;
    if (status == SCRAWL_OK)
        status = gather(&items, false, &split->training, error);
    free(items.each);
    return status;
}

Status split_shuffle(const Draft *draft, size_t first, size_t end, Tokens *tokens, Error *error) {
    Split split = {0};
    Status status = split_documents(draft, first, end, 0, NULL, &split, error);
    *tokens = split.training;
    tokens_free(&split.validation);
    return status;
}

static Status split_collection(Reader *reader, size_t boundary, double fraction, Split *split) {
    Draft *draft = reader->draft;
    TRY(split_documents(draft, 0, boundary, fraction, reader->notes, split, reader->error));
    if (boundary < draft->tokens.count) {
        split->validation_documents = reader->cutter.documents - split->training_documents;
        TRY(split_shuffle(draft, boundary, draft->tokens.count, &split->validation, reader->error));
    }
    tokens_free(&draft->tokens);
    return SCRAWL_OK;
}

/* The draft is `count` consecutive parts, which stop at `ends`. Of each, what comes after its cut is copied
 * out for validation, and the rest closes up to become the training text. */
static Status hold_out(Draft *draft, const size_t *cuts, const size_t *ends, size_t count, Split *split,
                       Error *error) {
    size_t held = 0, kept = 0, width = (size_t)draft->tokens.id_bytes;
    for (size_t i = 0; i < count; i++)
        held += ends[i] - cuts[i];
    TRY(draft_check_room(draft, held, error));
    char *to = malloc(held * width + 1);
    if (!to)
        return FAIL_NO_MEMORY(error, "the validation text");
    split->validation = (Tokens){.ids = to, .count = held, .id_bytes = draft->tokens.id_bytes};
    for (size_t i = 0, start = 0; i < count; start = ends[i++]) {
        if (cuts[i] < ends[i])
            memcpy(to, (char *)draft->tokens.ids + cuts[i] * width, (ends[i] - cuts[i]) * width);
        to += (ends[i] - cuts[i]) * width;
        kept = draft_move(draft, kept, start, cuts[i]);
    }
    split->training = tokens_slice(&draft->tokens, 0, kept);
    draft->tokens = (Tokens){0};
    return SCRAWL_OK;
}

/* Moves each cut to one end of its file, unless all the files are the same. */
static Status choose_files(const Reader *reader, size_t count, double fraction, size_t *cuts) {
    const size_t *ends = (const size_t *)reader->file_ends.data;
    Items files = {reader->draft, ends, .end = ends[count - 1], .count = count};
    TRY(list_items(&files, reader->error));
    size_t held = choose(&files, fraction), size = 0;
    for (const Item *file = files.each; held && file < files.each + count; file++) {
        size_t number = place_of(&files, *file);
        cuts[number] = key_of(&files, *file) ? item_start(&files, *file) : ends[number];
        size += ends[number] - cuts[number];
    }
    free(files.each);
    if (held && (double)size < fraction / 4 * (double)files.end)
        note(reader->notes,
             "validation takes %zu of the %zu files whole, which is only %zu characters; for a steadier "
             "loss, name a text with `val`",
             held, count, size);
    return SCRAWL_OK;
}

static Status split_files(Reader *reader, double fraction, Split *split) {
    const size_t *ends = (const size_t *)reader->file_ends.data;
    size_t count = reader->file_ends.size / sizeof *ends, *cuts = calloc(count + 1, sizeof *cuts);
    if (!cuts)
        return FAIL_NO_MEMORY(reader->error, "the list of files");
    for (size_t i = 0, start = 0; i < count; start = ends[i++])
        cuts[i] = start + training_share(ends[i] - start, fraction);
    bool whole = count >= WHOLE_FILES && fraction > 0 && !reader->options.first_split;
    Status status = whole ? choose_files(reader, count, fraction, cuts) : SCRAWL_OK;
    if (status == SCRAWL_OK)
        status = hold_out(reader->draft, cuts, ends, count, split, reader->error);
    free(cuts);
    return status;
}

static Status split_released_lines(Draft *draft, size_t boundary, double fraction, Split *split,
                                   Error *error) {
    size_t end = draft->tokens.count, cut = 0;
    TRY(released_lines_shuffle(draft, 0, boundary, error));
    TRY(released_lines_shuffle(draft, boundary, end, error));
    split->training_documents = training_share(released_lines_count(draft, 0, boundary), fraction);
    split->validation_documents = released_lines_count(draft, 0, end) - split->training_documents;
    for (size_t i = 0; i < split->training_documents; i++)
        cut = draft_next_line(draft, cut, end);
    return hold_out(draft, &cut, &end, 1, split, error);
}

Status split_text(Reader *reader, size_t boundary, double fraction, Split *split) {
    size_t end = reader->draft->tokens.count;
    *split = (Split){0};
    if (reader->documents)
        return split_collection(reader, boundary, fraction, split);
    if (reader->options.lines)
        return split_released_lines(reader->draft, boundary, fraction, split, reader->error);
    return boundary < end ? hold_out(reader->draft, &boundary, &end, 1, split, reader->error)
                          : split_files(reader, fraction, split);
}
