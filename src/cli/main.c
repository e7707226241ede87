/* The program: finds the command, runs it, and turns its result into a message and an exit status. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/help.h"
#include "cli/launcher.h"
#include "cli/output.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_SIGNAL = 128 };

/* If the caller closed a standard stream, a model file could get its number, and our messages with
 * it. /dev/null opened the wrong way round holds the number, and still fails when it is used. */
static void hold_standard_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) == -1 &&
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            return;
}

/* Reading a mapped file past its end raises SIGBUS, where a read() would have returned an error. */
static void report_lost_mapping(int number) {
    static const char message[] =
        "scrawl: bus error, as when a pretrained model's file is overwritten or its disk is lost while it is "
        "in use; restore the file, and try again or resume the run\n";
    (void)number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILED);
}

static Status run_command(int argc, char **argv, scrawl_team *team, Invocation *invocation, Error *error) {
    TRY(scrawl_team_match(team, "version " SCRAWL_VERSION, "install the same scrawl on every machine",
                          error));
    TRY(scrawl_team_match(team, argv[0], "start every rank with the same command", error));
    if (strcmp(argv[0], "--version") == 0) {
        if (scrawl_team_rank(team) == 0)
            printf("scrawl %s\n", scrawl_version());
        return SCRAWL_OK;
    }
    bool wants_help = strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0;
    const Command *command;
    if (argv[0][0] == '-' && !wants_help)
        return FAIL(error, SCRAWL_BAD_USAGE, "expected a command, --help or --version, not %.400s", argv[0]);
    TRY(command_find(wants_help ? "help" : argv[0], &command, error));
    TRY(invocation_parse(command, argc, argv, invocation, error));
    invocation->team = team;
    if (scrawl_team_rank(team) > 0) {
        invocation->quiet = true;
        if (!command->on_every_rank || flag_value(invocation, "help"))
            return SCRAWL_OK;
    }
    return flag_value(invocation, "help") ? print_command_help(command, error)
                                          : command->run(invocation, error);
}

static int exit_status(Status status, int stopping_signal) {
    if (status == SCRAWL_STOPPED && stopping_signal)
        return EXIT_SIGNAL + stopping_signal;
    if (status == SCRAWL_OK || status == SCRAWL_STOPPED) /* the reader of a pipe has had enough */
        return EXIT_DONE;
    return status == SCRAWL_BAD_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

int main(int argc, char **argv) {
    hold_standard_streams();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* past a limit on file sizes, a write fails like any other */
    signal(SIGBUS, report_lost_mapping);
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    Invocation invocation = {0};
    Error error = {0};
    scrawl_team *team;
    Status status = join_team(argv, &team, &error);
    if (status == SCRAWL_OK)
        status = run_command(argc - 1, argv + 1, team, &invocation, &error);
    if (status == SCRAWL_OK)
        status = flush_output(&error);
    else
        fflush(stdout); /* so that the message comes last */
    status = scrawl_team_agree(team, status, &error);
    if (status != SCRAWL_OK && error.message[0] && scrawl_team_rank(team) == 0)
        print_message("scrawl", error.message);
    invocation_free(&invocation);
    int code = (int)scrawl_team_largest(team, exit_status(status, invocation.signal));
    leave_team(team);
    return code;
}
