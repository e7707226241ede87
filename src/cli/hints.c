#include "cli/hints.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const Hint commands[] = {
    {"sample", " generate gen write predict infer run complete ", NULL},
    {"sample", " chat ", "use 'scrawl sample MODEL --chat'"},
    {"train", " fit learn pretrain ", NULL},
    {"train", " finetune fine-tune tune lora ", "use 'scrawl train TEXT --init MODEL'"},
    {"train", " resume continue ", "use 'scrawl train RUN --resume'"},
    {"eval", " evaluate score test perplexity validate ", NULL},
    {"export", " convert merge fuse quantize ", NULL},
    {"tokenize", " encode ", NULL},
    {"bench", " benchmark ", NULL},
    {"info", " show describe ", NULL},
    {"info", " download pull fetch ", "'scrawl info hf:OWNER/NAME' downloads a model, as any use of it does"},
    {"help", " version ", "use 'scrawl --version'"},
    {0},
};

static const Hint flags[] = {
    {"lr", " learning-rate rate max-lr ", NULL},
    {"steps", " epochs epoch num-epochs n-epochs max-epochs num-train-epochs passes ",
     "give --steps N or --time 10m; a step reads --batch times --context tokens of the text"},
    {"steps", " iters iterations max-iters num-iters max-steps num-steps ", NULL},
    {"time", " duration minutes hours seconds max-time ", NULL},
    {"batch", " batch-size bs per-device-train-batch-size ", NULL},
    {"accumulate", " gradient-accumulation-steps grad-accum ", NULL},
    {"context",
     " block-size seq-len seq-length sequence-length max-seq-length ctx ctx-size n-ctx context-length ",
     NULL},
    {"layers", " n-layer n-layers num-layers depth ", NULL},
    {"heads", " n-head n-heads num-heads ", NULL},
    {"width", " n-embd d-model dim hidden hidden-size embedding-size ", NULL},
    {"clip", " grad-clip max-grad-norm ", NULL},
    {"weight-decay", " wd ", NULL},
    {"schedule", " scheduler lr-scheduler lr-scheduler-type ", NULL},
    {"eval-every", " eval-interval eval-steps ", NULL},
    {"save-every", " save-interval save-steps checkpoint-every ", NULL},
    {"patience", " early-stopping ", NULL},
    {"val-fraction", " val-split validation-split test-size ", NULL},
    {"lora", " rank lora-r lora-rank ", NULL},
    {"lora-targets", " target-modules ", NULL},
    {"recompute", " gradient-checkpointing grad-checkpoint ", NULL},
    {"field", " column key text-column ", NULL},
    {"init", " model base base-model pretrained from init-from model-name-or-path ", NULL},
    {"resume", " continue checkpoint resume-from-checkpoint ", NULL},
    {"output", " out out-dir output-dir outfile save ", NULL},
    {"force", " overwrite ", NULL},
    {"threads", " jobs cores cpus workers num-workers ", NULL},
    {"threads", " device gpu cuda ", "scrawl runs on the CPU alone, and --threads N says on how much of it"},
    {"precision", " dtype fp16 bf16 ", NULL},
    {"length", " max-tokens max-new-tokens n-predict tokens chars characters ", NULL},
    {"count", " num-samples samples n-samples num-return-sequences ", NULL},
    {"prompt", " start prefix prime text input ", NULL},
    {"repeat-penalty", " repetition-penalty ", NULL},
    {"repeat-window", " repeat-last-n ", NULL},
    {"temperature", " greedy ", "--temperature 0 always takes the likeliest token"},
    {"help", " model data dataset input text file ", "name it without a flag"}, /* every command has --help */
    {0},
};

static const Hint *find(const Hint *hint, const char *word) {
    char spaced[64];
    snprintf(spaced, sizeof spaced, " %.60s ", word);
    for (char *letter = spaced; *letter; letter++)
        *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
    for (; hint->ours; hint++)
        if (strstr(hint->theirs, spaced))
            return hint;
    return NULL;
}

const Hint *hint_for_command(const char *word) {
    return find(commands, word);
}

const Hint *hint_for_flag(const char *word, const Hint *after) {
    return find(after ? after + 1 : flags, word);
}
