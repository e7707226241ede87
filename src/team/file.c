#include "team/file.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

/* Sends pieces until one is short. Returns the sender's errno, or 0. `source` and `copy` may be NULL. */
static int send_pieces(Team *team, int from, FILE *source, AtomicFile *copy) {
    struct {
        int size, failure;
        char bytes[1 << 16];
    } piece = {0};
    do {
        if (source) {
            piece.size = (int)fread(piece.bytes, 1, sizeof piece.bytes, source);
            piece.failure = ferror(source) ? EIO : 0;
        }
        team_broadcast(team, from, &piece, sizeof piece);
        if (copy)
            atomic_file_write(copy, piece.bytes, (size_t)piece.size);
    } while (piece.size == sizeof piece.bytes && !piece.failure);
    return piece.failure;
}

Status team_send_file(Team *team, int from, const char *path, Error *error) {
    bool sends = team_rank(team) == from;
    TRY(team_check(team, error));
    if (!team_any(team, sends && path_exists(path)))
        return SCRAWL_OK;

    AtomicFile copy;
    FILE *source = sends ? fopen(path, "rb") : NULL;
    Status status = SCRAWL_OK;
    if (sends && !source)
        status = file_failure("read", path, errno, error);
    else if (!sends && path)
        status = atomic_file_open(&copy, place_of(path), error);
    bool receives = !sends && path && status == SCRAWL_OK;

    status = team_agree(team, status, error);
    if (status == SCRAWL_OK) {
        int failure = send_pieces(team, from, source, receives ? &copy : NULL);
        status = team_agree(team, sends && failure ? file_failure("read", path, failure, error) : SCRAWL_OK,
                            error);
    }
    if (source)
        fclose(source);
    if (receives && status == SCRAWL_OK)
        return atomic_file_commit(&copy, error);
    if (receives)
        atomic_file_discard(&copy);
    return status;
}

static Status send_from_folder(Team *team, const char *folder, const char *name, FileReader *reader,
                               void *context, Error *error) {
    char *path = path_join(folder, name);
    Status status = path ? team_send_file(team, 0, path, error) : FAIL_NO_MEMORY(error, "a file's name");
    if (status == SCRAWL_OK && !team_leads(team))
        status = reader(context, path, error);
    free(path);
    return status;
}

Status team_read_file(Team *team, const char *path, const char *name, FileReader *reader, void *context,
                      Error *error) {
    if (team_leads(team)) {
        TRY(reader(context, path, error));
        if (team_size(team) == 1)
            return SCRAWL_OK;
        return path_is_folder(path) ? send_from_folder(team, path, name, reader, context, error)
                                    : team_send_file(team, 0, path, error);
    }
    char *scratch;
    TRY(scratch_folder_make(&scratch, error));
    Status status = send_from_folder(team, scratch, name, reader, context, error);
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
