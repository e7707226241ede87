/* Running the built program, or any other, as a user would:
 *
 *   Outcome trained = SCRAWL("train", text, "-o", "run", "--steps", "2");
 *   Outcome typed = SCRAWL_WITH((Launch){.input = "Once\n"}, "sample", "run", "--interactive");
 *   assert_status(typed, 0);
 *   assert_contains(typed.out, "Once");
 *
 * A Launch of several fields needs parentheses around it, or a variable. The program starts in the
 * test's temporary folder. */
#ifndef SUPPORT_PROGRAM_H
#define SUPPORT_PROGRAM_H

#include <sys/types.h>

#include "support/expect.h"
#include "support/files.h"

/* A NULL-ended list of strings. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Every field may be left out. */
typedef struct {
    const char *input;              /* the text on standard input */
    const char *output_path;        /* where standard output goes, in place of Outcome.out */
    const char *const *environment; /* WORDS("NAME=value", ...) to add; a bare "NAME" removes one */
    void (*prepare)(void);          /* called in the child just before the program starts */
} Launch;

typedef struct {
    int status; /* the exit status, or minus the signal that killed it */
    const char *out, *err;
    size_t out_size;
} Outcome;

typedef struct {
    pid_t id;
    const char *out_path, *err_path; /* readable while it runs */
} Process;

/* Starts words[0], looked up on PATH. */
Process process_start(Launch launch, const char *const *words);

/* Starts a program of the build, such as "scrawl", under the emulator if this is a cross build. */
Process process_start_built(Launch launch, const char *name, const char *const *arguments);

Outcome process_finish(Process process);

/* Runs a line of sh, in which `scrawl` is the built program: for pipes and redirections. */
Outcome run_shell(const char *line);

#define SCRAWL_START(launch, ...) process_start_built((launch), "scrawl", WORDS(__VA_ARGS__))
#define SCRAWL_WITH(launch, ...) process_finish(SCRAWL_START((launch), __VA_ARGS__))
#define SCRAWL(...) SCRAWL_WITH((Launch){0}, __VA_ARGS__)

#define assert_status(outcome, expected)                                                                     \
    do {                                                                                                     \
        Outcome ended_ = (outcome);                                                                          \
        ck_assert_msg(ended_.status == (expected), "status %d, not %d; it said: %.1500s", ended_.status,     \
                      (expected), ended_.err);                                                               \
    } while (0)

#endif
