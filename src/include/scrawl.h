/* libscrawl: train character-level transformers on a CPU. This header brings in all the others. */
#ifndef SCRAWL_H
#define SCRAWL_H

#include "scrawl/ops.h"
#include "scrawl/status.h"
#include "scrawl/tape.h"

#endif
