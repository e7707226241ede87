#include "support/hub_server.h"

#include <arpa/inet.h>
#include <check.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zlib.h>

#include "base/sizes.h"
#include "support/files.h"

enum { TLS_HANDSHAKE = 22 }; /* the first byte of one; this server hangs up on it */

typedef struct {
    char method[8], target[400], token[100];
    long from;
} Request;

static Request read_request(FILE *client) {
    Request request = {.token = "none"};
    char line[1000];
    if (ungetc(getc(client), client) == TLS_HANDSHAKE)
        return request;
    for (int i = 0; fgets(line, sizeof line, client) && line[0] != '\r'; i++) {
        if (i == 0)
            sscanf(line, "%7s %399s", request.method, request.target);
        if (strncmp(line, "Range: bytes=", 13) == 0)
            request.from = strtol(line + 13, NULL, 10);
        sscanf(line, "Authorization: Bearer %99s", request.token);
    }
    return request;
}

static void start_answer(int client, const char *status) {
    dprintf(client, "HTTP/1.1 %s\r\nConnection: close\r\n", status);
}

static void answer_without_body(int client, const char *status) {
    start_answer(client, status);
    dprintf(client, "Content-Length: 0\r\n\r\n");
}

static void send_file(int client, const Request *request, const char *path, Behaviour how) {
    Buffer content;
    (void)file_read(place_of(path), SIZE_MAX, &content, NULL);
    bool head = strcmp(request->method, "HEAD") == 0;
    long long size = head && how.claimed ? how.claimed : (long long)content.size;
    unsigned long hash = crc32(0, (const Bytef *)content.data, (uInt)content.size);
    long from = how.no_ranges ? 0 : request->from;
    if (how.store_port) {
        answer_without_body(
            client, formatted("302 Found\r\nLocation: http://localhost:%d%s\r\nX-Linked-Size: %lld\r\n"
                              "X-Linked-ETag: \"%lx\"",
                              how.store_port, request->target, size, hash));
    } else if (from && how.fails_on_ranges) {
        answer_without_body(client, "503 Busy");
    } else {
        start_answer(client,
                     from ? formatted("206 Part\r\nContent-Range: bytes %ld-%lld/%lld", from, size - 1, size)
                          : "200 OK");
        dprintf(client, "etag: \"%lx\"\r\ncontent-length: %lld\r\n\r\n", hash, size - from);
        while (!head && how.waits_for && !path_exists(how.waits_for))
            usleep(10000);
        if (!head &&
            write(client, content.data + from, (size_t)MIN(size - from, how.most ? how.most : size)) < 0)
            perror("the server");
    }
    buffer_free(&content);
}

static void answer(int client, const Request *request, const char *site, Behaviour how) {
    char name[100] = "", file[100] = "";
    const char *target = request->target;
    sscanf(target[0] == '/' ? target : strchr(target + strlen("http://"), '/'),
           "/%*[^/]/%99[^/]/resolve/main/%99s", name, file);
    Path folder = path_in(site, name), path = path_in(folder.text, file);
    if (how.refusal)
        answer_without_body(client, how.refusal);
    else if (!path_exists(folder.text))
        answer_without_body(client, "401 Unauthorized\r\nX-Error-Code: RepoNotFound");
    else if (!path_exists(path.text))
        answer_without_body(client, "404 Not Found\r\nX-Error-Code: EntryNotFound");
    else
        send_file(client, request, path.text,
                  strstr(file, ".safetensors") && !strstr(file, ".json") ? how : (Behaviour){0});
}

Server server_start(Behaviour behaviour) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert(listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
              listen(listener, 8) == 0 && getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    int port = ntohs(address.sin_port);
    Server server = {port, formatted("http://127.0.0.1:%d", port), temp_text(formatted("%d.log", port), "")};
    const char *site = temp_folder("site");
    pid_t child = fork();
    if (child != 0) {
        ck_assert_int_gt(child, 0);
        close(listener);
        return server;
    }
    signal(SIGPIPE, SIG_IGN);
    int log = open(server.log, O_WRONLY | O_APPEND);
    for (;;) { /* Check kills the test's whole process group when the test ends */
        int client = accept(listener, NULL, NULL);
        FILE *stream = client < 0 ? NULL : fdopen(client, "r");
        if (!stream)
            _exit(1);
        Request request = read_request(stream);
        dprintf(log, "%s %s from %ld token %s\n", request.method, request.target, request.from,
                request.token);
        if (!behaviour.silent && request.target[0])
            answer(client, &request, site, behaviour);
        fclose(stream);
    }
}
