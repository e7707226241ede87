/* The decimal point is the only part of strtod and %g that a locale changes. So strtod is never
 * shown one (1.25e3 reaches it as 125e1), and the one that %g writes is replaced. */
#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum { MAX_DIGITS = 100, MAX_EXPONENT = 9999, EXACT_DIGITS = 17 };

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

static const char *skip_sign(const char *text) {
    return text + (*text == '-' || *text == '+');
}

/* Reads what follows the digits: nothing, or an exponent. */
static bool parse_exponent(const char *text, int *exponent) {
    *exponent = 0;
    if (!*text)
        return true;
    uint64_t size;
    if ((*text != 'e' && *text != 'E') || !number_parse_unsigned(skip_sign(text + 1), &size) ||
        size > MAX_EXPONENT)
        return false;
    *exponent = text[1] == '-' ? -(int)size : (int)size;
    return true;
}

bool number_parse(const char *text, double *value) {
    const char *whole = skip_sign(text);
    size_t whole_digits = strspn(whole, DIGITS);
    const char *fraction = whole + whole_digits + (whole[whole_digits] == '.');
    size_t fraction_digits = strspn(fraction, DIGITS), digits = whole_digits + fraction_digits;
    int exponent;
    if (digits == 0 || digits > MAX_DIGITS || !parse_exponent(fraction + fraction_digits, &exponent))
        return false;

    char plain[MAX_DIGITS + 16];
    snprintf(plain, sizeof plain, "%.*s%.*se%d", (int)whole_digits, whole, (int)fraction_digits, fraction,
             exponent - (int)fraction_digits);
    double size = strtod(plain, NULL);
    if (!isfinite(size))
        return false;
    *value = *text == '-' && size != 0 ? -size : size;
    return true;
}

Status number_parse_flag(const char *name, const char *text, int64_t min, int64_t max, int64_t *value,
                         Error *error) {
    double number;
    if (!number_parse(text, &number) || number != floor(number) || number < (double)min ||
        number > (double)max)
        return FAIL(error, SCRAWL_BAD_USAGE, "--%s takes a whole number from %lld to %lld, not '%s'", name,
                    (long long)min, (long long)max, text);
    *value = (int64_t)number;
    return SCRAWL_OK;
}

static NumberText format_digits(double value, int digits) {
    NumberText number;
    snprintf(number.text, sizeof number.text, "%.*g", digits, value);
    char *point = number.text + strspn(number.text, "-" DIGITS);
    if (*point && *point != 'e' && isfinite(value)) {
        const char *fraction = point + strcspn(point, DIGITS); /* a locale's point may take several bytes */
        *point = '.';
        memmove(point + 1, fraction, strlen(fraction) + 1);
    }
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
