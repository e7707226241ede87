/* An encoding is either a vector for each position, and positions are alike as their vectors are, or a
 * bias for each distance, and positions are alike as the bias between them is high. */
#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "compare/report.h"
#include "model/positions.h"
#include "ops/rope.h"
#include "report/page.h"

/* More would be narrower than a pixel. */
enum { MAX_POSITIONS = 256 };

/* Vectors are [positions, channels], and biases [heads, distances]. */
static void fill_table(float *table, const Model *model, int rows, int cols) {
    int pos = model->settings.pos;
    if (pos == POS_SINUSOIDAL) {
        positions_sinusoids(table, rows, cols, model->settings.pos_scale * model->settings.embedding_scale);
        return;
    }
    const Parameter *learned =
        parameters_find(model->parameters, pos == POS_LEARNED ? "positions" : "blocks.0.mixer.bias");
    for (int row = 0; row < rows; row++)
        for (int col = 0; col < cols; col++)
            if (pos == POS_ROPE)
                *table++ = (float)(col < cols / 2 ? cos : sin)(position_angle(row, col % (cols / 2), cols));
            else if (pos == POS_ALIBI)
                *table++ = (float)(-positions_alibi_slope(row, rows) * col);
            else
                *table++ = parameter_values(model->parameters, learned)[(size_t)row * learned->cols + col];
}

static float cosine(const float *a, const float *b, int count) {
    double ab = 0, aa = 0, bb = 0;
    for (int i = 0; i < count; i++) {
        ab += (double)a[i] * b[i];
        aa += (double)a[i] * a[i];
        bb += (double)b[i] * b[i];
    }
    return (float)(ab / sqrt(aa * bb)); /* NaN, and so blank, for a vector of zeros */
}

static void relate_vectors(float *pairs, const float *table, int positions, int channels) {
    for (size_t i = 0; i < (size_t)positions; i++)
        for (size_t j = 0; j < (size_t)positions; j++)
            *pairs++ = cosine(table + i * (size_t)channels, table + j * (size_t)channels, channels);
}

static void relate_biases(float *pairs, const float *table, int heads, int positions) {
    for (int query = 0; query < positions; query++)
        for (int key = 0; key < positions; key++) {
            float sum = key <= query ? 0 : NAN;
            for (int head = 0; key <= query && head < heads; head++)
                sum += table[head * positions + query - key];
            *pairs++ = sum / (float)heads;
        }
}

typedef struct {
    bool bias;
    const char *caption, *pairs_caption;
} Encoding;

static const Encoding ENCODINGS[POS_NONE] = {
    [POS_LEARNED] = {false, "The vector added at each position, as the first seed learned it.",
                     "The cosine of two positions' vectors. A band along the diagonal shows that training "
                     "made neighbours alike."},
    [POS_SINUSOIDAL] = {false, "The fixed vector added at each position: waves, from fast to slow.",
                        "The cosine of two positions' vectors, which depends on their distance alone."},
    [POS_ROPE] = {false,
                  "The cosines (left) and sines (right) of the angles that turn a head's queries and keys.",
                  "How well a query matches the same vector as a key elsewhere, averaged over the channels."},
    [POS_ALIBI] = {true, "The fixed bias on each head's attention scores.",
                   "The bias between two positions, averaged over the heads. Later keys are masked."},
    [POS_RELATIVE] = {true, "The bias on the first layer's attention scores, as the first seed learned it.",
                      "The bias between two positions, averaged over the heads. Later keys are masked."},
};

void encoding_write(Buffer *page, const Model *model) {
    const Settings *settings = &model->settings;
    if (settings->pos == POS_NONE) {
        page_element(page, "p",
                     "There is nothing to draw: only the causal mask tells this model about order.");
        return;
    }
    const Encoding *encoding = &ENCODINGS[settings->pos];
    int positions = MIN(settings->context, MAX_POSITIONS);
    int channels = settings->pos == POS_ROPE ? settings->width / settings->heads : settings->width;
    int rows = encoding->bias ? settings->heads : positions, cols = encoding->bias ? positions : channels;
    float *table = calloc((size_t)rows * (size_t)cols + (size_t)positions * (size_t)positions, sizeof *table);
    if (!table) {
        page->failed = true;
        return;
    }
    float *pairs = table + (size_t)rows * (size_t)cols;
    fill_table(table, model, rows, cols);
    buffer_puts(page, "<div class=\"grid\">\n");
    Heatmap map = {"Encoding", "channel", "position", table, rows, cols, HEAT_SIGNED};
    Heatmap alike = {
        "Position-to-position similarity", "position", "position", pairs, rows, rows, HEAT_RANGE};
    if (encoding->bias) {
        map = (Heatmap){map.title, "distance", "head", table, rows, cols, HEAT_RANGE};
        alike = (Heatmap){alike.title, "key position", "query position", pairs, cols, cols, HEAT_RANGE};
    }
    (encoding->bias ? relate_biases : relate_vectors)(pairs, table, rows, cols);
    page_heatmap(page, map, encoding->caption);
    page_heatmap(page, alike, encoding->pairs_caption);
    buffer_puts(page, "</div>\n");
    free(table);
}
