#include "team/file.h"

#include <errno.h>
#include <ftw.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

/* The file is in memory for a moment. That is before or after training, which takes more. */
Status team_send_file(Team *team, int from, const char *path, Error *error) {
    bool sends = team_rank(team) == from;
    TRY(team_check(team, error));
    if (!team_any(team, sends && path_exists(path)))
        return SCRAWL_OK;
    Buffer content = {0};
    Status status = sends ? file_read(place_of(path), SIZE_MAX, &content, error) : SCRAWL_OK;
    team_broadcast(team, from, &content.size, sizeof content.size);
    if (!sends && !(content.data = malloc(content.size + 1)))
        status = FAIL_NO_MEMORY(error, "a file's copy");
    status = team_agree(team, status, error);
    if (status == SCRAWL_OK)
        team_broadcast(team, from, content.data, content.size);
    if (status == SCRAWL_OK && !sends && path)
        return file_write_buffer(place_of(path), &content, error);
    buffer_free(&content);
    return status;
}

Status team_read_file(Team *team, const char *path, const char *name, FileReader *reader, void *context,
                      Error *error) {
    if (team_leads(team)) {
        TRY(reader(context, path, error));
        if (team_size(team) == 1)
            return SCRAWL_OK;
        return team_send_file(team, 0, path_is_folder(path) ? path_in(path, name).text : path, error);
    }
    char *scratch;
    TRY(scratch_folder_make(&scratch, error));
    Path copy = path_in(scratch, name);
    Status status = team_send_file(team, 0, copy.text, error);
    if (status == SCRAWL_OK)
        status = reader(context, copy.text, error);
    scratch_folder_remove(scratch);
    return status;
}

Status scratch_folder_make(char **folder, Error *error) {
    const char *parent = getenv("TMPDIR");
    if (!parent || !parent[0])
        parent = "/tmp";
    if (!(*folder = path_join(parent, "scrawl-XXXXXX")))
        return FAIL_NO_MEMORY(error, "a folder's name");
    if (mkdtemp(*folder))
        return SCRAWL_OK;
    Status status = file_failure("make a temporary folder in", parent, errno, error);
    free(*folder);
    *folder = NULL;
    return status;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    remove(path);
    return 0;
}

void scratch_folder_remove(char *folder) {
    enum { OPEN_FOLDERS = 4 };
    if (folder)
        nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    free(folder);
}
