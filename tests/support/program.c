#include "support/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WORDS = 128, CANNOT_START = 127 };

static void redirect(int stream, const char *path, int flags) {
    int file = open(path, flags, 0666);
    if (file < 0 || dup2(file, stream) < 0)
        _exit(CANNOT_START);
    close(file);
}

static void change_environment(const char *const *changes) {
    for (; changes && *changes; changes++) {
        if (strchr(*changes, '='))
            putenv((char *)*changes);
        else
            unsetenv(*changes);
    }
}

Process process_start(Launch launch, const char *const *words) {
    /* The streams lie beside the test's folder, so that the folder holds only what the program wrote. */
    static int started;
    const char *folder = temp_path("");
    const char *streams = formatted("../%s-%d-%d", strrchr(folder, '/') + 1, (int)getpid(), ++started);
    const char *in_path = temp_text(formatted("%s.in", streams), launch.input ? launch.input : "");
    Process process = {.out_path = temp_text(formatted("%s.out", streams), ""),
                       .err_path = temp_text(formatted("%s.err", streams), "")};
    process.id = fork();
    if (process.id != 0) {
        ck_assert_int_gt(process.id, 0);
        return process;
    }

    if (chdir(folder) != 0)
        _exit(CANNOT_START);
    redirect(STDIN_FILENO, in_path, O_RDONLY);
    redirect(STDOUT_FILENO, launch.output_path ? launch.output_path : process.out_path, O_WRONLY | O_CREAT);
    redirect(STDERR_FILENO, process.err_path, O_WRONLY);
    /* A runner started in the background inherits these as ignored. */
    signal(SIGINT, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    change_environment(launch.environment);
    if (launch.prepare)
        launch.prepare();
    execvp(words[0], (char *const *)words);
    perror(words[0]);
    _exit(CANNOT_START);
}

static const char *emulator(void) {
    const char *name = getenv("SCRAWL_TEST_EMULATOR");
    return name ? name : "";
}

Process process_start_built(Launch launch, const char *name, const char *const *arguments) {
    const char *words[MAX_WORDS] = {emulator(), built_path(name)};
    for (int i = 0; arguments && arguments[i]; i++) {
        ck_assert_int_lt(i + 3, MAX_WORDS);
        words[i + 2] = arguments[i];
    }
    return process_start(launch, *emulator() ? words : words + 1);
}

Outcome process_finish(Process process) {
    int status;
    while (waitpid(process.id, &status, 0) < 0)
        ck_assert_int_eq(errno, EINTR);
    Outcome outcome = {.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status)};
    outcome.out = read_whole(process.out_path, &outcome.out_size);
    outcome.err = read_whole(process.err_path, NULL);
    return outcome;
}

Outcome run_shell(const char *line) {
    const char *script = formatted("scrawl() { %s \"$0\" \"$@\"; }; %s", emulator(), line);
    return process_finish(process_start((Launch){0}, WORDS("sh", "-c", script, built_path("scrawl"))));
}
