#include "cli/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/output.h"

/* Atomic, since any thread of the process may get the signal. */
static atomic_bool deferred;
static atomic_int remembered;
static atomic_llong remembered_at; /* milliseconds */

/* A large model's step takes seconds, in which people would press Ctrl-C again. */
static void acknowledge(void) {
    static const char message[] = "\nStopping, to save. Another Ctrl-C quits without saving.\n";
    int kept = errno;
    if (isatty(STDERR_FILENO))
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
    errno = kept;
}

/* timeout(1) and job launchers signal both a process and its group, so a repeat within a second is taken as
 * the same request. */
static void handle(int number) {
    long long now = (long long)(clock_seconds() * 1000), first = 0;
    bool is_first = atomic_compare_exchange_strong(&remembered_at, &first, now);
    if (!deferred || (!is_first && number != SIGHUP && now - first >= 1000))
        _exit(128 + number);
    if (is_first)
        remembered = number;
    if (is_first && number == SIGINT)
        acknowledge();
}

void signals_install(void) {
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_RESTART}, hangup;
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGUSR1, &action, NULL); /* mpirun passes this one on, and does not follow it with a kill */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as nohup leaves it */
        sigaction(SIGHUP, &action, NULL);

    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    if (getenv("PRTE_LAUNCHED") && rank && strcmp(rank, "0") == 0)
        note(&printed_notes,
             "this mpirun kills its ranks 0.25 s after Ctrl-C, which may be before the save; to stop and "
             "save, run 'kill %d' on %s, or send mpirun SIGUSR1",
             (int)getpid(), host);
}

void signals_defer(void) {
    deferred = true;
}

int signals_received(void) {
    return remembered;
}
