#include "support/views.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

double number_of_bits(uint16_t bits, Storage storage) {
    int fraction_bits = storage == STORAGE_FP16 ? 10 : 7, highest = 0x7fff >> fraction_bits;
    int exponent = (bits & 0x7fff) >> fraction_bits, fraction = bits & ((1 << fraction_bits) - 1);
    double sign = bits >> 15 ? -1 : 1;
    if (exponent == highest)
        return fraction ? NAN : sign * INFINITY;
    int bias = highest / 2;
    return sign * ldexp((exponent > 0) + ldexp(fraction, -fraction_bits), MAX(exponent, 1) - bias);
}

Array array_storable(Array array) {
    Array rounded = array_rounded_to_bf16(array);
    for (size_t i = 0; i < array_size(rounded); i++)
        if (fabs(rounded.at[i]) < 0x1p-14)
            rounded.at[i] = 0;
    return rounded;
}

static void store(float value, Storage storage, char *to) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint16_t half = bits >> 16;
    if (storage == STORAGE_FP16 && value != 0)
        half = (half & 0x8000) | ((bits >> 23 & 0xff) - 127 + 15) << 10 | (bits >> 13 & 0x3ff);
    memcpy(to, storage == STORAGE_FP32 ? (void *)&bits : &half, storage_size(storage));
}

View view_of(Array array, Storage storage, bool by_columns) {
    enum { GAP = 3 };
    size_t step = (by_columns ? array.rows : array.cols) + GAP, lines = by_columns ? array.cols : array.rows;
    size_t bytes = 1 + (lines * step - GAP) * storage_size(storage);
    char *block = memset(malloc(bytes), 0xff, bytes);
    View view = {block + 1, storage, by_columns ? 1 : step, by_columns ? step : 1};
    for (int row = 0; row < array.rows; row++)
        for (int col = 0; col < array.cols; col++)
            store((float)AT(array, 0, row, col), storage, (char *)view_from(view, row, col).data);
    return view;
}

void view_free(View view) {
    free((char *)view.data - 1);
}
