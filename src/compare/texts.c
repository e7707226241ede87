#include "compare/texts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_pipe(const char *path) {
    struct stat status;
    return strcmp(path, "-") == 0 ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static Status check_readable_again(const StudyRequest *request, const Variant *variant, Error *error) {
    bool piped = is_pipe(request->settings.val);
    for (int i = 0; i < request->path_count; i++)
        piped = piped || is_pipe(request->paths[i]);
    if (piped)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "%s must read the text again, and a pipe gives it only once; save it to a file",
                    variant->name);
    return SCRAWL_OK;
}

static bool read_alike(const Settings *a, const Settings *b) {
    for (int i = 0; setting_at(i); i++)
        if (setting_at(i)->group == SCRAWL_GROUP_TEXT && !setting_equal(setting_at(i), a, b))
            return false;
    return true;
}

static Status load_text(Study *study, int index, Error *error) {
    const Variant *variant = &study->variants.list[index];
    for (int earlier = 0; earlier < index; earlier++)
        if (read_alike(&study->variants.list[earlier].settings, &variant->settings)) {
            study->workloads[index].corpus = study->workloads[earlier].corpus;
            return SCRAWL_OK;
        }
    if (!variant->settings.val[0] && variant->settings.val_fraction == 0)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "variants are compared by their validation loss, and `val-fraction=0` leaves %s none; "
                    "raise it, or add `val=FILE`",
                    variant->name);
    const StudyRequest *request = &study->request;
    if (index > 0)
        TRY(check_readable_again(request, variant, error));
    study->workloads[index].corpus = &study->corpora[index];
    Notes notes = study_notes(study);
    TextSource *texts;
    TRY(sources_of_paths(request->paths, request->path_count, &texts, error));
    Status status = run_load_corpus(&variant->settings, texts, request->path_count, NULL, &notes,
                                    &study->corpora[index], error);
    free(texts);
    return status;
}

/* Reads a validation text byte by byte, whatever its tokenizer. */
typedef struct {
    const Corpus *corpus;
    size_t next;
    char bytes[TOKEN_MAX_BYTES];
    int size, used;
} Speller;

/* -1 past the end. */
static int next_byte(Speller *speller) {
    if (speller->used == speller->size) {
        if (speller->next == speller->corpus->validation.count)
            return -1;
        int32_t id;
        tokens_read(&speller->corpus->validation, speller->next++, 1, &id);
        speller->size = tokenizer_decode(&speller->corpus->tokenizer, id, speller->bytes);
        speller->used = 0;
    }
    return (unsigned char)speller->bytes[speller->used++];
}

static bool same_validation(const Corpus *a, const Corpus *b) {
    Speller first = {.corpus = a}, second = {.corpus = b};
    for (int byte = 0; a != b && byte >= 0;)
        if ((byte = next_byte(&first)) != next_byte(&second))
            return false;
    return true;
}

Status study_load_texts(Study *study, Error *error) {
    const Corpus *unit = NULL; /* one in characters, if there is any */
    for (int i = 0; i < study->variants.count; i++) {
        TRY(load_text(study, i, error));
        const Corpus *corpus = study->workloads[i].corpus;
        if (!same_validation(study->workloads[0].corpus, corpus))
            return FAIL(error, SCRAWL_BAD_USAGE,
                        "%s and %s validate on different text, so their losses cannot be compared; give "
                        "them one `val=FILE` that they read alike, or vary something else",
                        study->variants.list[0].name, study->variants.list[i].name);
        if (!unit || !tokenizer_is_bytes(&corpus->tokenizer))
            unit = corpus;
        study->bytes = tokenizer_is_bytes(&unit->tokenizer);
    }
    /* A loss times the number of predictions is the cost of the whole text, in any tokens. */
    for (int i = 0; i < study->variants.count; i++)
        study->workloads[i].loss_scale =
            (double)(study->workloads[i].corpus->validation.count - 1) / (double)(unit->validation.count - 1);
    return SCRAWL_OK;
}
