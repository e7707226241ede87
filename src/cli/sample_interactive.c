#include "cli/sample_interactive.h"

#include <errno.h>
#include <histedit.h>
#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HISTORY_LINES = 1000 };

static const char HELP[] =
    "Type the start of a text, and press Enter. Ctrl-C stops an answer, and Ctrl-D ends.\n"
    "  /more, or Enter alone   go on from the last answer\n"
    "  /new                    write without a prompt\n";
static const char CHAT_HELP[] = "Type a message, and press Enter. Ctrl-C stops a reply, and Ctrl-D ends.\n"
                                "  /new                    forget the conversation\n";
static const char SETTINGS_HELP[] =
    "  /temperature 0.5        change that, or /length, /min-p, /seed and so on\n";

typedef struct {
    scrawl_sampler *sampler;
    SamplePrinter *printer;
    bool chat;
    EditLine *editor; /* NULL unless the lines are typed */
    History *history;
} Dialogue;

/* As getline keeps it. */
typedef struct {
    char *text;
    size_t capacity;
} Line;

static volatile sig_atomic_t interrupted;

static void interrupt(int number) {
    (void)number;
    interrupted = 1;
}

static const char *prompt_sign(EditLine *editor) {
    (void)editor;
    return "> ";
}

/* libedit drops what its locale cannot decode, and prompts are UTF-8 under any locale. It draws on standard
 * error, so that the samples alone can go to a file. */
static Status open_editor(Dialogue *dialogue, Error *error) {
    if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
        setlocale(LC_CTYPE, "C.UTF-8");
    dialogue->history = history_init();
    dialogue->editor = el_init("scrawl", stdin, stderr, stderr);
    if (!dialogue->history || !dialogue->editor)
        return FAIL_NO_MEMORY(error, "the line editor");
    history(dialogue->history, &(HistEvent){0}, H_SETSIZE, HISTORY_LINES);
    el_set(dialogue->editor, EL_HIST, history, dialogue->history);
    el_set(dialogue->editor, EL_PROMPT, prompt_sign);
    el_set(dialogue->editor, EL_EDITOR, "emacs");
    el_set(dialogue->editor, EL_SIGNAL, 1); /* gives the terminal its mode back before a signal acts */
    el_source(dialogue->editor, NULL);
    return SCRAWL_OK;
}

static ssize_t edit_line(const Dialogue *dialogue, Line *line) {
    int count;
    const char *typed;
    do /* as after Ctrl-Z and fg */
        typed = el_gets(dialogue->editor, &count);
    while (!typed && count < 0 && errno == EINTR);
    if (!typed) {
        fputc('\n', stderr);
        return -1;
    }
    free(line->text);
    if (!(line->text = strndup(typed, strcspn(typed, "\n"))))
        return -1;
    if (*line->text)
        history(dialogue->history, &(HistEvent){0}, H_ENTER, line->text);
    return (ssize_t)strlen(line->text);
}

/* Reads a line without its end. Returns its length, or -1 at the end of the input or on a failure. */
static ssize_t read_line(const Dialogue *dialogue, Line *line) {
    ssize_t length =
        dialogue->editor ? edit_line(dialogue, line) : getline(&line->text, &line->capacity, stdin);
    while (length > 0 && (line->text[length - 1] == '\n' || line->text[length - 1] == '\r'))
        line->text[--length] = '\0';
    return length;
}

static void print_help(const Dialogue *dialogue) {
    fprintf(stderr, "%s%s", dialogue->chat ? CHAT_HELP : HELP, SETTINGS_HELP);
}

static Status answer(const Dialogue *dialogue, const char *prompt, Error *error) {
    if (!dialogue->editor)
        return print_samples(dialogue->sampler, prompt, dialogue->printer, error);
    /* The handler goes once it has run, so a second Ctrl-C ends the program even while nothing is written. */
    struct sigaction stop_answer = {.sa_handler = interrupt, .sa_flags = SA_RESTART | SA_RESETHAND}, before;
    interrupted = 0;
    dialogue->printer->interrupted = &interrupted;
    sigaction(SIGINT, &stop_answer, &before);
    Status status = print_samples(dialogue->sampler, prompt, dialogue->printer, error);
    sigaction(SIGINT, &before, NULL);
    return status;
}

/* A prompt may begin with a slash too, as a path or a comment does. So a command is a slash and one word, and
 * in a file, where there are no slips of the finger to point out, a word that we know. */
static Status obey(const Dialogue *dialogue, const char *line, Error *error) {
    char word[32] = "";
    size_t length = line[0] == '/' ? strspn(line + 1, "abcdefghijklmnopqrstuvwxyz-") : 0;
    if (length == 0 || length >= sizeof word || (line[1 + length] && line[1 + length] != ' '))
        return answer(dialogue, line, error);
    memcpy(word, line + 1, length);
    const char *value = line + 1 + length + (line[1 + length] == ' ');
    if (strcmp(word, "more") == 0 && !*value)
        return answer(dialogue, NULL, error);
    if (strcmp(word, "new") == 0 && !*value)
        return dialogue->chat ? scrawl_sampler_set(dialogue->sampler, "chat", "on", error)
                              : answer(dialogue, "", error);
    if (strcmp(word, "help") == 0 && !*value) {
        print_help(dialogue);
        return SCRAWL_OK;
    }
    const scrawl_setting *setting = scrawl_setting_find(word);
    bool known = (setting && (setting->group & SCRAWL_GROUP_SAMPLING)) || strcmp(word, "seed") == 0;
    return known || dialogue->editor ? scrawl_sampler_set(dialogue->sampler, word, value, error)
                                     : answer(dialogue, line, error);
}

static Status take_line(const Dialogue *dialogue, const char *line, size_t length, Error *error) {
    if (strlen(line) < length)
        return FAIL(error, SCRAWL_BAD_INPUT, "a prompt cannot hold a NUL byte; give lines of UTF-8");
    if (length == 0 && dialogue->chat)
        return SCRAWL_OK;
    return length == 0 && dialogue->editor ? answer(dialogue, NULL, error) : obey(dialogue, line, error);
}

static Status converse(const Dialogue *dialogue, Line *line, Error *error) {
    size_t refused = 0;
    for (ssize_t length; (length = read_line(dialogue, line)) >= 0;) {
        Status status = take_line(dialogue, line->text, (size_t)length, error);
        bool unreadable_file = status == SCRAWL_IO_FAILED && !ferror(stdout); /* of /exclude */
        if (status != SCRAWL_BAD_INPUT && status != SCRAWL_BAD_USAGE && !unreadable_file) {
            TRY(status);
            continue;
        }
        print_message("scrawl", error->message);
        refused++;
    }
    if (!dialogue->editor && !feof(stdin))
        return FAIL(error, SCRAWL_IO_FAILED, "cannot read standard input: %s", strerror(errno));
    if (!dialogue->editor && refused > 0)
        return FAIL(error, SCRAWL_BAD_INPUT, "%zu of the lines could not be continued", refused);
    return SCRAWL_OK;
}

Status answer_lines(const Invocation *invocation, scrawl_sampler *sampler, SamplePrinter *printer,
                    Error *error) {
    Dialogue dialogue = {.sampler = sampler, .printer = printer, .chat = flag_value(invocation, "chat")};
    Line line = {0};
    Status status = isatty(STDIN_FILENO) ? open_editor(&dialogue, error) : SCRAWL_OK;
    if (dialogue.editor && !invocation->quiet)
        print_help(&dialogue);
    if (status == SCRAWL_OK)
        status = converse(&dialogue, &line, error);
    if (dialogue.editor)
        el_end(dialogue.editor);
    if (dialogue.history)
        history_end(dialogue.history);
    free(line.text);
    return status;
}
