/* Stopping in good order at Ctrl-C, SIGTERM, SIGUSR1 or a closed terminal. */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

/* From now on such a signal ends the program at once, with status 128 + its number. */
void signals_install(void);

/* From now on there is work to save, so a signal is only remembered. One more, a second or more after the
 * first, still ends the program at once. */
void signals_defer(void);

/* The number of the remembered signal, or 0. */
int signals_received(void);

#endif
