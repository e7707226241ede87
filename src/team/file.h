/* Files between ranks that may share no disk. The two team_ functions are meetings, and start with a check.
 */
#ifndef TEAM_FILE_H
#define TEAM_FILE_H

#include "team/team.h"

/* Copies the file at `path` on rank `from`, if there is one, to `path` on each other rank where that is not
 * NULL. A copy is whole or absent. */
Status team_send_file(Team *team, int from, const char *path, Error *error);

typedef Status FileReader(void *context, const char *path, Error *error);

/* Calls `reader` on rank 0 with `path`, which is a file, or a folder that has the file `name`. If that goes
 * well, calls it on the others with a copy, which is removed afterwards but stays readable where open. */
Status team_read_file(Team *team, const char *path, const char *name, FileReader *reader, void *context,
                      Error *error);

/* A new private folder under TMPDIR, for such copies. */
Status scratch_folder_make(char **folder, Error *error);

/* Removes it with all that it holds, and releases its name. NULL is allowed. */
void scratch_folder_remove(char *folder);

#endif
