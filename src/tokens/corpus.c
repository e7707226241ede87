#include "tokens/corpus.h"

#include <string.h>
#include <zlib.h>

#include "base/sizes.h"
#include "tokens/lines.h"
#include "tokens/reader.h"

enum { SHORTEST_TEXT = 2, SYMBOLS_SHOWN = 5 };

/* Counts the characters of a text that the vocabulary lacks, and names the first few in a note. */
static size_t note_strangers(const Reader *reader, const Tokenizer *tokenizer, const Tokens *text,
                             bool scored) {
    Draft *draft = reader->draft;
    draft_count(draft, text);
    Buffer names = {0};
    size_t count = 0;
    for (int id = 0, kinds = 0; id < draft->symbol_count; id++) {
        if (!draft->counts[id] || tokenizer_find(tokenizer, draft->symbols[id]) != TOKEN_UNKNOWN)
            continue;
        count += draft->counts[id];
        if (kinds < SYMBOLS_SHOWN)
            buffer_printf(&names, "%s%s", kinds ? ", " : "",
                          printable_symbol(draft->symbols[id], draft->bytes).text);
        else if (kinds == SYMBOLS_SHOWN)
            buffer_puts(&names, " and others");
        kinds++;
    }
    if (count)
        note(
            reader->notes,
            scored
                ? "the model's vocabulary lacks %zu of the text's %zu characters: %s"
                : "the training text lacks %zu of the %zu validation characters, which count in the loss: %s",
            count, text->count, buffer_text(&names));
    buffer_free(&names);
    return count;
}

static Printable name_of_all(const TextSource *sources, int count) {
    return count == 1 ? source_name(sources[0].path) : printable("the text");
}

static Status read_to_score(Reader *reader, const TextSource *sources, int count, const Tokenizer *tokenizer,
                            Tokens *tokens, Error *error) {
    TRY(reader_open(reader));
    TRY(reader_append(reader, sources, count, NULL));
    Draft *draft = reader->draft;
    if (reader->options.lines)
        TRY(lines_shuffle(draft, 0, draft->tokens.count, error));
    note_strangers(reader, tokenizer, &draft->tokens, true);
    TRY(tokenizer->kind->encode(tokenizer, draft, &draft->tokens, error));
    if (draft->tokens.count < SHORTEST_TEXT)
        return FAIL(error, SCRAWL_BAD_INPUT, "%s is too short to score; give at least %d characters",
                    name_of_all(sources, count).text, SHORTEST_TEXT);
    *tokens = draft->tokens;
    draft->tokens = (Tokens){0};
    return SCRAWL_OK;
}

Status text_load(const TextSource *sources, int source_count, const TextOptions *options,
                 const Tokenizer *tokenizer, const Notes *notes, Tokens *tokens, Error *error) {
    *tokens = (Tokens){0};
    Reader reader = {.options = *options, .notes = notes, .error = error};
    reader.options.bytes = tokenizer_is_bytes(tokenizer);
    Status status = read_to_score(&reader, sources, source_count, tokenizer, tokens, error);
    reader_close(&reader);
    return status;
}

/* How many of `count` characters or lines are trained on. The small term keeps a product that should
 * be whole, such as 90 * 0.7, from rounding down. */
static size_t training_share(size_t count, double validation_fraction) {
    return (size_t)((double)count * (1 - validation_fraction) + 1e-6);
}

/* The draft is `count` consecutive parts, which stop at `ends`. Of each, what comes after the training
 * share is copied out for validation, and the rest closes up to become the training text. The first
 * `kept` characters are training text as they stand. */
static Status hold_out(Draft *draft, size_t kept, const size_t *ends, size_t count, double fraction,
                       Corpus *corpus, Error *error) {
    size_t held = 0, width = (size_t)draft->tokens.id_bytes;
    for (size_t i = 0, start = kept; i < count; start = ends[i++])
        held += ends[i] - start - training_share(ends[i] - start, fraction);
    TRY(draft_check_room(draft, held, error));
    char *to = malloc(held * width + 1);
    if (!to)
        return FAIL_NO_MEMORY(error, "the validation text");
    corpus->validation = (Tokens){.ids = to, .count = held, .id_bytes = draft->tokens.id_bytes};
    for (size_t i = 0, start = kept; i < count; start = ends[i++]) {
        size_t cut = start + training_share(ends[i] - start, fraction);
        if (cut < ends[i])
            memcpy(to, (char *)draft->tokens.ids + cut * width, (ends[i] - cut) * width);
        to += (ends[i] - cut) * width;
        kept = draft_move(draft, kept, start, cut);
    }
    corpus->training = tokens_slice(&draft->tokens, 0, kept);
    draft->tokens = (Tokens){0};
    return SCRAWL_OK;
}

/* The draft holds the training paths up to `boundary`, and then the validation path if there is one. */
static Status split(Reader *reader, size_t boundary, double fraction, Corpus *corpus, Error *error) {
    Draft *draft = reader->draft;
    size_t end = draft->tokens.count, cut = boundary;
    if (!reader->options.lines && boundary == end)
        return hold_out(draft, 0, (const size_t *)reader->file_ends.data, reader->file_ends.size / sizeof end,
                        fraction, corpus, error);
    if (reader->options.lines) {
        TRY(lines_shuffle(draft, 0, boundary, error));
        TRY(lines_shuffle(draft, boundary, end, error));
    }
    if (boundary == end) {
        cut = 0;
        for (size_t lines = training_share(lines_count(draft, 0, end), fraction); lines > 0; lines--)
            cut = draft_next_line(draft, cut, end);
    }
    return hold_out(draft, cut, &end, 1, 1, corpus, error); /* all of what follows the cut */
}

/* Both texts get ids from one vocabulary, which grows from `base` to cover them. */
static Status tokenize(const Reader *reader, const Tokenizer *base, Corpus *corpus, Error *error) {
    Draft *draft = reader->draft;
    Tokenizer *tokenizer = &corpus->tokenizer;
    TRY(tokenizer_copy(base ? base : &(Tokenizer){.kind = tokenizer_kind(draft->bytes)}, tokenizer, error));
    const TokenizerKind *kind = tokenizer->kind;
    TRY(kind->learn(tokenizer, draft, &corpus->training, error));
    corpus->unseen = note_strangers(reader, tokenizer, &corpus->validation, false);
    TRY(kind->learn(tokenizer, draft, &corpus->validation, error));
    TRY(kind->encode(tokenizer, draft, &corpus->training, error));
    return kind->encode(tokenizer, draft, &corpus->validation, error);
}

/* Covers where each file ends, since that moves the split. An empty or skipped file changes nothing. */
static uint32_t checksum_all(const Reader *reader, const Corpus *corpus) {
    uLong checksum = 0;
    for (int i = 0; i < corpus->input_count; i++)
        checksum = crc32(checksum, (Bytef *)&(uint64_t){corpus->inputs[i].checksum}, sizeof(uint64_t));
    const size_t *ends = (const size_t *)reader->file_ends.data;
    for (size_t i = 0, start = 0; i < reader->file_ends.size / sizeof *ends; start = ends[i++])
        if (ends[i] > start)
            checksum = crc32(checksum, (Bytef *)&(uint64_t){ends[i]}, sizeof(uint64_t));
    return (uint32_t)checksum;
}

static Status load_validation(Reader *reader, const char *path, Corpus *corpus, Error *error) {
    TextInput *input = &corpus->inputs[corpus->input_count - 1];
    TRY(reader_append(reader, &(TextSource){.path = path}, 1, input));
    if (input->characters < SHORTEST_TEXT)
        return FAIL(error, SCRAWL_BAD_INPUT, "%s is too short to validate on; give at least %d characters",
                    source_name(path).text, SHORTEST_TEXT);
    for (const TextInput *other = corpus->inputs; other < input; other++)
        if (other->checksum == input->checksum && other->characters == input->characters)
            note(reader->notes, "the validation text is the same as %s, so its loss cannot show overfitting",
                 source_name(other->path).text);
    return SCRAWL_OK;
}

static Status check_lengths(const Corpus *corpus, const char *name, const char *unit, bool validates,
                            Error *error) {
    size_t training = corpus->training.count, validation = corpus->validation.count;
    if (training >= SHORTEST_TEXT && (!validates || validation >= SHORTEST_TEXT))
        return SCRAWL_OK;
    return FAIL(error, SCRAWL_BAD_INPUT,
                "%s is %s: it leaves %zu %s to train on and %zu to validate on; give more text%s", name,
                training + validation ? "too short" : "empty", training, unit, validation,
                validates ? ", or change `val-fraction` (0 trains without validation)" : "");
}

static Status fill_corpus(Reader *reader, const TextSource *sources, int source_count,
                          const CorpusOptions *options, Corpus *corpus, Error *error) {
    bool separate = options->validation_path && *options->validation_path;
    double fraction = separate ? 0 : options->validation_fraction;
    if (!(fraction >= 0 && fraction < 1))
        return FAIL(error, SCRAWL_BAD_USAGE, "`val-fraction` must be at least 0 and below 1, such as 0.1");
    if (options->base && tokenizer_is_bytes(options->base) != options->text.bytes)
        return FAIL(error, SCRAWL_BAD_USAGE, "the model was trained with `tokenizer=%s`; use the same",
                    tokenizer_is_bytes(options->base) ? "byte" : "char");
    corpus->inputs = calloc((size_t)MAX(source_count, 0) + 1, sizeof *corpus->inputs);
    if (!corpus->inputs)
        return FAIL_NO_MEMORY(error, "the list of files");
    corpus->input_count = source_count + separate;

    reader->validation_path = separate ? options->validation_path : NULL;
    TRY(reader_open(reader));
    TRY(reader_append(reader, sources, source_count, corpus->inputs));
    size_t boundary = reader->draft->tokens.count;
    if (separate)
        TRY(load_validation(reader, options->validation_path, corpus, error));
    corpus->checksum = checksum_all(reader, corpus);
    TRY(split(reader, boundary, fraction, corpus, error));
    Printable name = name_of_all(sources, source_count);
    TRY(check_lengths(corpus, name.text, "characters", fraction > 0, error));
    corpus->training_characters = corpus->training.count;
    corpus->validation_characters = corpus->validation.count;
    TRY(tokenize(reader, options->base, corpus, error));
    return check_lengths(corpus, name.text, "tokens", separate || fraction > 0, error);
}

Status corpus_load(const TextSource *sources, int source_count, const CorpusOptions *options,
                   const Notes *notes, Corpus *corpus, Error *error) {
    *corpus = (Corpus){0};
    Reader reader = {.options = options->text, .notes = notes, .error = error};
    Status status = fill_corpus(&reader, sources, source_count, options, corpus, error);
    reader_close(&reader);
    if (status != SCRAWL_OK)
        corpus_free(corpus);
    return status;
}

void corpus_free(Corpus *corpus) {
    for (int i = 0; i < corpus->input_count; i++)
        free(corpus->inputs[i].path);
    free(corpus->inputs);
    tokens_free(&corpus->training);
    tokens_free(&corpus->validation);
    tokenizer_free(&corpus->tokenizer);
    *corpus = (Corpus){0};
}
