/* Files over HTTP and HTTPS, through libcurl, which also reads the proxy variables. */
#ifndef CLI_DOWNLOAD_H
#define CLI_DOWNLOAD_H

#include <stdint.h>

#include "base/status.h"

typedef struct Web Web;

/* `token` may be empty. It is sent to the host of the URL that is asked for, and to none that a redirect
 * names. Call web_close whatever the result. */
Status web_open(const char *token, Web **opened, Error *error);
void web_close(Web *web);

/* What a server says of a file. The texts come from the network, and are empty if it gave none. */
typedef struct {
    long code;         /* of HTTP; 200 if the file is there */
    int64_t size;      /* -1 if it is not told */
    char version[160]; /* changes with the content */
    char reason[40];   /* the hub's word for a refusal, such as GatedRepo */
} Remote;

/* Fails only if no answer comes. */
Status web_ask(Web *web, const char *url, Remote *remote, Error *error);

/* Brings the file at `path` up to `size` bytes and syncs it, going on from what it holds. A broken transfer
 * is taken up again for as long as it gains ground. `on_progress` gets the bytes that the file holds. */
Status web_get(Web *web, const char *url, const char *path, int64_t size,
               void (*on_progress)(void *context, int64_t held), void *context, Error *error);

#endif
