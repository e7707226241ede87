/* What the program needs of a run beyond scrawl/train.h. */
#ifndef API_TRAIN_H
#define API_TRAIN_H

#include "scrawl/train.h"
#include "team/team.h"

/* Trains the run together with the other ranks, each of which makes the same calls. */
void run_set_team(scrawl_run *run, Team *team);

#endif
