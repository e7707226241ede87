/* How a run reads its text, for whoever reads one text for several runs. */
#ifndef RUN_TEXT_H
#define RUN_TEXT_H

#include "tokens/corpus.h"

/* What the text settings ask for. It borrows their strings. */
CorpusOptions run_corpus_options(const Settings *settings);

#endif
