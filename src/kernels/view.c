#include "kernels/view.h"

#include "kernels/kernels.h"

/* Every kernel set gives the same floats, so this takes the fastest. */
void view_read(View view, int rows, int cols, float *to) {
    int last = 0;
    while (kernels_available(last + 1))
        last++;
    kernels_available(last)->widen(view, rows, cols, to, cols);
}
