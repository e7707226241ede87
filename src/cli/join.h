/* Joining the other processes that mpirun or srun started. `make MPI=1` links join_mpi.c, the only file that
 * knows MPI, and the plain build links join_plain.c. */
#ifndef CLI_JOIN_H
#define CLI_JOIN_H

#include "base/status.h"
#include "scrawl/team.h"

/* Gives NULL to a process that no launcher started. It may start the program again with `argv`. */
Status join_team(char **argv, scrawl_team **team, Error *error);

/* A meeting, and the last. */
void leave_team(scrawl_team *team);

#endif
