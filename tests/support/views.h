/* Arrays stored as a file might store them. */
#ifndef SUPPORT_VIEWS_H
#define SUPPORT_VIEWS_H

#include <stdbool.h>

#include "kernels/view.h"
#include "support/arrays.h"

enum { STORAGES = STORAGE_BF16 + 1 };

/* What 16 bits stand for, by the format's definition. */
double number_of_bits(uint16_t bits, Storage storage);

/* Each element rounded to a value that every storage holds exactly. */
Array array_storable(Array array);

/* Such an array [1, rows, cols] at an odd address, with NaN between its lines and nothing after the last. */
View view_of(Array array, Storage storage, bool by_columns);
void view_free(View view);

#endif
