/* A stand-in for the hub, on loopback. It serves /OWNER/NAME/resolve/main/FILE from site/NAME/FILE in the
 * test's folder, with the headers that huggingface_hub reads, and ends with the test. */
#ifndef SUPPORT_HUB_SERVER_H
#define SUPPORT_HUB_SERVER_H

#include <stdbool.h>

/* Every field may be left out. Those from `store_port` on concern only the .safetensors files. */
typedef struct {
    bool silent;           /* hangs up without an answer */
    const char *refusal;   /* the status and headers of every answer: "401 No\r\nX-Error-Code: GatedRepo" */
    int store_port;        /* redirects to that server, under another host name */
    long long claimed;     /* the size that a HEAD gives, in place of the true one */
    long most;             /* hangs up after this many bytes of a body */
    bool no_ranges;        /* sends the whole file whatever is asked */
    bool fails_on_ranges;  /* answers 503 to them */
    const char *waits_for; /* sends no body until this file exists */
} Behaviour;

typedef struct {
    int port;
    const char *url;
    const char *log; /* a file with a line for each request: "GET /path from 0 token none" */
} Server;

Server server_start(Behaviour behaviour);

#endif
