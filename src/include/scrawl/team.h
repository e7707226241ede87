/* Processes that share one job, numbered by rank from 0. NULL is a process that works alone. */
#ifndef SCRAWL_TEAM_H
#define SCRAWL_TEAM_H

#include "status.h"

typedef struct scrawl_team scrawl_team;

SCRAWL_API int scrawl_team_rank(const scrawl_team *team);
SCRAWL_API int scrawl_team_size(const scrawl_team *team);

#endif
