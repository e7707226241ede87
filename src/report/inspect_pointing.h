/* The style and the script that make the page of inspect_page.c answer to a pointer and the keyboard. */
#ifndef REPORT_INSPECT_POINTING_H
#define REPORT_INSPECT_POINTING_H

extern const char INSPECT_STYLE[];

/* It reads the user's text from the document alone, and writes it only as text. It expects
 * WEIGHTS[head][query][key], in units of 1 / WEIGHT_UNITS, for the keys up to the query. */
extern const char INSPECT_SCRIPT[];

#endif
