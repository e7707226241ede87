/* scrawl eval */
#include <math.h>

#include "cli/command.h"
#include "cli/output.h"

static Status run_eval(Invocation *invocation, Error *error) {
    TRY(scrawl_model_load(invocation->operands[0], &invocation->model, error));
    const scrawl_settings *asked = invocation->settings;
    scrawl_score score;
    TRY(scrawl_score_files(invocation->model, invocation->operands + 1, invocation->operand_count - 1, asked,
                           &printed_notes, &score, error));
    int context = (int)scrawl_settings_number(
        scrawl_settings_given(asked, "context") ? asked : scrawl_model_settings(invocation->model),
        "context");
    double bits = score.loss / log(2), perplexity = exp(score.loss);
    if (invocation->json)
        return print_json(json_pack("{so so so sI sI si}", "loss", json_finite(score.loss), "bits_per_char",
                                    json_finite(bits), "perplexity", json_finite(perplexity), "characters",
                                    (json_int_t)score.characters, "unknown_characters",
                                    (json_int_t)score.unknown, "context", context),
                          error);
    printf("loss        %.4f nats a character (%.4f bits)\n", score.loss, bits);
    printf("perplexity  %.4g\n", perplexity);
    printf("characters  %lld, in windows of %d\n", (long long)score.characters, context);
    if (score.unknown > 0)
        printf("unknown     %lld, each counted as a blind guess\n", (long long)score.unknown);
    return SCRAWL_OK;
}

const Command eval_command = {
    .name = "eval",
    .usage = "MODEL TEXT... [--context N] [FLAGS]",
    .summary = "measure how well a model predicts a text",
    .description =
        "Prints the mean cross-entropy of a text: lower is better. The text is read in consecutive "
        "windows, and each character after the first is predicted once. One that the model does "
        "not know costs ln(vocabulary size), and their number is reported.\n"
        "The window is the model's context unless --context is given. A model with learned "
        "positions or --mixer sgu cannot read a longer one than it was trained on.",
    .example = "scrawl eval runs/book sequel.txt",
    .min_operands = 2,
    .max_operands = ANY_NUMBER,
    .groups = SCRAWL_GROUP_MACHINE,
    .settings = (const char *const[]){"context", "encoding", "keep-boilerplate", NULL},
    .run = run_eval,
};
