/* Files spell one half "0.5" whatever locale a host program has chosen. Between these two calls the
 * calling thread, and no other, prints and parses in the C locale. */
#ifndef BASE_C_LOCALE_H
#define BASE_C_LOCALE_H

#include <locale.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

/* Returns what to pass to c_locale_leave, or 0 without memory, and then nothing has changed. */
static inline locale_t c_locale_enter(void) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : plain;
}

static inline void c_locale_leave(locale_t previous) {
    if (previous)
        freelocale(uselocale(previous));
}

#endif
