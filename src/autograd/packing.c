#include "autograd/packing.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "kernels/parallel.h"
#include "kernels/product.h"

struct Packing {
    const Parameters *parameters;
    Machine machine;
    int count; /* of parameters */
    int uses;  /* 1, or 2 with backward */
    int parts; /* tasks for each weight, so that many threads all have work */
    float *panels;
    bool filled; /* once, which is enough for a frozen weight */
    size_t offsets[][2];
};

static bool is_packed(const Parameter *weight) {
    return weight->multiplied && !parameter_is_view(weight);
}

Status packing_create(const Parameters *parameters, const Machine *machine, bool with_backward,
                      Packing **packing, Error *error) {
    *packing = NULL;
    if (machine->blas || parameters_are_large(parameters))
        return SCRAWL_OK;
    Packing *made = calloc(1, sizeof *made + parameters->count * sizeof made->offsets[0]);
    if (!made)
        return FAIL_NO_MEMORY(error, "packed weights");
    *made = (Packing){parameters,
                      *machine,
                      parameters->count,
                      with_backward ? 2 : 1,
                      divide_up(TASKS_PER_THREAD * machine->threads, MAX(1, parameters->count)),
                      NULL,
                      false};
    size_t size = 0;
    for (int i = 0; i < parameters->count; i++) {
        const Parameter *weight = &parameters->entries[i];
        for (int use = 0; use < made->uses && is_packed(weight); use++) {
            made->offsets[i][use] = size;
            size += use == PACKED_FORWARD ? product_panels_size(machine, weight->cols, weight->rows)
                                          : product_panels_size(machine, weight->rows, weight->cols);
        }
    }
    made->panels = floats_new(size);
    if (!made->panels) {
        free(made);
        return FAIL_NO_MEMORY(error, "packed weights");
    }
    packing_refresh(made);
    made->filled = true;
    *packing = made;
    return SCRAWL_OK;
}

void packing_free(Packing *packing) {
    if (packing)
        free(packing->panels);
    free(packing);
}

static void pack_part(void *context, int task, int worker) {
    (void)worker;
    const Packing *packing = context;
    const Machine *machine = &packing->machine;
    int index = task / packing->parts, part = task % packing->parts;
    const Parameter *weight = &packing->parameters->entries[index];
    Matrix w = matrix_rows(parameter_values(packing->parameters, weight), weight->cols);
    if (packing->filled && parameter_is_frozen(weight))
        return;
    for (int use = 0; use < packing->uses && is_packed(weight); use++) {
        bool forward = use == PACKED_FORWARD;
        int k = forward ? weight->cols : weight->rows, n = forward ? weight->rows : weight->cols;
        int width = (int)size_round_up(divide_up(n, packing->parts), machine->kernels->panel_width);
        int col = part * width;
        if (col < n)
            machine->kernels->pack_panels(matrix_from(forward ? matrix_transposed(w) : w, 0, col), k,
                                          MIN(width, n - col), machine->precision,
                                          packing->panels + packing->offsets[index][use] +
                                              product_panels_size(machine, k, col));
    }
}

void packing_refresh(Packing *packing) {
    if (packing)
        parallel_for(packing->machine.threads, packing->count * packing->parts, pack_part, packing);
}

const float *packing_panels(const Packing *packing, int index, PackedFor use) {
    if (!packing || (int)use >= packing->uses || !is_packed(&packing->parameters->entries[index]))
        return NULL;
    return packing->panels + packing->offsets[index][use];
}
