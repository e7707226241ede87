#include "tokens/tokens.h"

#include <stdlib.h>

void tokens_read(const Tokens *tokens, size_t first, size_t count, int32_t *ids) {
    if (tokens->id_bytes == 1) {
        const uint8_t *stored = tokens->ids;
        int32_t unknown = tokens->has_unknown ? UINT8_MAX : TOKEN_UNKNOWN;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            ids[i] = stored[first + i] == unknown ? TOKEN_UNKNOWN : stored[first + i];
    } else if (tokens->id_bytes == 2) {
        const uint16_t *stored = tokens->ids;
        int32_t unknown = tokens->has_unknown ? UINT16_MAX : TOKEN_UNKNOWN;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            ids[i] = stored[first + i] == unknown ? TOKEN_UNKNOWN : stored[first + i];
    } else {
        const int32_t *stored = tokens->ids;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            ids[i] = stored[first + i];
    }
}

void tokens_write(Tokens *tokens, size_t first, size_t count, const int32_t *ids) {
    if (tokens->id_bytes == 1) {
        uint8_t *stored = tokens->ids;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            stored[first + i] = (uint8_t)ids[i];
    } else if (tokens->id_bytes == 2) {
        uint16_t *stored = tokens->ids;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            stored[first + i] = (uint16_t)ids[i];
    } else {
        int32_t *stored = tokens->ids;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            stored[first + i] = ids[i];
    }
}

Tokens tokens_slice(const Tokens *tokens, size_t first, size_t count) {
    Tokens slice = *tokens;
    if (first)
        slice.ids = (char *)tokens->ids + first * (size_t)tokens->id_bytes;
    slice.count = count;
    return slice;
}

void tokens_free(Tokens *tokens) {
    free(tokens->ids);
    *tokens = (Tokens){0};
}
