#include "scrawl/score.h"

#include <stdlib.h>

#include "api/require.h"
#include "settings/machine.h"
#include "step/evaluate.h"
#include "tokens/corpus.h"

/* What can be settled, and refused, before any text is read. */
typedef struct {
    Machine machine;
    int context;
} Plan;

static Status plan_scoring(const Model *model, const Settings *asked, const Notes *notes, Plan *plan,
                           Error *error) {
    const Settings *trained = &model->settings;
    plan->context = asked && settings_given(asked, "context") ? asked->context : trained->context;
    TRY(model_check_context(trained, plan->context, error));
    if (trained->pos == POS_RELATIVE && plan->context > trained->context)
        note(notes, "the model learned biases for distances up to %d; all farther ones share the last",
             trained->context - 1);
    return machine_for_use(asked, notes, &plan->machine, error);
}

static Status score_tokens(const Model *model, const Plan *plan, const Tokens *tokens, scrawl_score *score,
                           Error *error) {
    Evaluation result;
    TRY(evaluate(model, &plan->machine, tokens, (EvaluateOptions){.context = plan->context}, &result, error));
    *score = (scrawl_score){result.loss, (int64_t)result.characters, (int64_t)result.unknown};
    return SCRAWL_OK;
}

Status scrawl_score_files(const Model *model, const char *const *paths, int path_count,
                          const Settings *settings, const Notes *notes, scrawl_score *score, Error *error) {
    REQUIRE(error, model, score);
    for (int i = 0; i < path_count; i++)
        REQUIRE(error, paths, paths[i]);
    Plan plan;
    TRY(plan_scoring(model, settings, notes, &plan, error));
    Settings reading;
    settings_defaults(&reading);
    if (settings)
        settings_override(&reading, settings, SCRAWL_GROUP_TEXT);
    if (tokenizer_is_bytes(&model->tokenizer) && reading.encoding[0])
        return FAIL(error, SCRAWL_BAD_USAGE, "this model takes bytes unchanged; drop `encoding`");
    TextOptions options = {.encoding = reading.encoding,
                           .keep_boilerplate = reading.keep_boilerplate,
                           .lines = model->settings.lines};
    Tokens tokens;
    TextSource *sources;
    TRY(sources_of_paths(paths, path_count, &sources, error));
    Status status = text_load(sources, path_count, &options, &model->tokenizer, notes, &tokens, error);
    free(sources);
    TRY(status);
    status = score_tokens(model, &plan, &tokens, score, error);
    tokens_free(&tokens);
    return status;
}

Status scrawl_score_string(const Model *model, const char *text, const Settings *settings, const Notes *notes,
                           scrawl_score *score, Error *error) {
    REQUIRE(error, model, text, score);
    Plan plan;
    TRY(plan_scoring(model, settings, notes, &plan, error));
    int32_t *ids;
    size_t count;
    TRY(tokenizer_encode(&model->tokenizer, text, "the text", &ids, &count, error));
    Tokens tokens = {.ids = ids, .count = count, .id_bytes = sizeof *ids};
    Status status = count < 2 ? FAIL(error, SCRAWL_BAD_INPUT, "a text to score needs at least two characters")
                              : score_tokens(model, &plan, &tokens, score, error);
    free(ids);
    return status;
}
