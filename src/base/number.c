#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"

bool number_parse(const char *text, double *value) {
    char *end;
    locale_t previous = c_locale_enter();
    double number = strtod(text, &end);
    c_locale_leave(previous);
    /* strtod also takes spaces, hexadecimal, inf and nan. */
    if (end == text || *end || text[strspn(text, "0123456789+-.eE")] || !isfinite(number))
        return false;
    *value = number == 0 ? 0 : number; /* no minus zero */
    return true;
}

/* 17 digits always read back exactly, but would spell 0.1 as 0.10000000000000001. */
NumberText number_format(double value) {
    NumberText number;
    locale_t previous = c_locale_enter();
    int digits = 15;
    do
        snprintf(number.text, sizeof number.text, "%.*g", digits, value);
    while (++digits <= 17 && strtod(number.text, NULL) != value);
    c_locale_leave(previous);
    return number;
}
