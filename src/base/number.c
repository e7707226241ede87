#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"

#define DIGITS "0123456789"

enum { EXACT_DIGITS = 17 };

bool number_parse_unsigned(const char *text, uint64_t *value) {
    if (!*text || text[strspn(text, DIGITS)])
        return false;
    uint64_t sum = 0;
    for (; *text; text++)
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, *text - '0', &sum))
            return false;
    *value = sum;
    return true;
}

bool number_parse(const char *text, double *value) {
    if (text[strspn(text, DIGITS "+-.eE")]) /* strtod also takes spaces, hexadecimal, inf and nan */
        return false;
    char *end;
    locale_t previous = c_locale_enter();
    double number = strtod(text, &end);
    c_locale_leave(previous);
    if (end == text || *end || !isfinite(number))
        return false;
    *value = number == 0 ? 0 : number; /* no minus zero */
    return true;
}

Status number_parse_flag(const char *name, const char *text, int64_t min, int64_t max, int64_t *value,
                         Error *error) {
    double number;
    if (!number_parse(text, &number) || number != floor(number) || number < (double)min ||
        number > (double)max)
        return FAIL(error, SCRAWL_BAD_USAGE, "`%s` takes a whole number from %lld to %lld, not '%s'", name,
                    (long long)min, (long long)max, text);
    *value = (int64_t)number;
    return SCRAWL_OK;
}

static NumberText format_digits(double value, int digits) {
    NumberText number;
    locale_t previous = c_locale_enter();
    snprintf(number.text, sizeof number.text, "%.*g", digits, value);
    c_locale_leave(previous);
    return number;
}

NumberText number_format(double value) {
    /* %g drops trailing zeros, so starting at 15 digits misses no shorter form, and 100 is not 1e+02. */
    for (int digits = 15; digits < EXACT_DIGITS; digits++) {
        NumberText number = format_digits(value, digits);
        double back;
        if (number_parse(number.text, &back) && back == value)
            return number;
    }
    return format_digits(value, EXACT_DIGITS);
}
