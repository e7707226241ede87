/* The text of each variant. Losses can be compared only if they are of the same validation text. */
#ifndef COMPARE_TEXTS_H
#define COMPARE_TEXTS_H

#include "compare/study.h"

/* Reads the text once for each way of reading it, and sets the study's unit and each workload's corpus
 * and scale. Refuses variants whose validation texts differ, or that have none. */
Status study_load_texts(Study *study, Error *error);

#endif
