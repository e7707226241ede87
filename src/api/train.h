/* What the program needs of a run beyond scrawl/train.h. */
#ifndef API_TRAIN_H
#define API_TRAIN_H

#include "base/team.h"
#include "scrawl/train.h"

/* Trains the run together with the other ranks, each of which makes the same calls. */
void run_set_team(scrawl_run *run, Team *team);

#endif
