#include "report/plot.h"

#include <math.h>

#include "base/printable.h"

enum { MAX_TICKS = 12, TICK_SPACING = 34, TICK_LENGTH = 4 };

const char PLOT_STYLE[] =
    ":root{color-scheme:light dark;--paper:#fff;--panel:#f4f5f7;--ink:#1c2128;--muted:#59626d;"
    "--rule:#dde1e6;--accent:#0072b2;--second:#d55e00}\n"
    "@media(prefers-color-scheme:dark){:root{--paper:#11151a;--panel:#1c222a;--ink:#e4e8ed;"
    "--muted:#9ea8b3;--rule:#303842;--accent:#3b9ee0;--second:#ee7526}}\n"
    "svg text{font:13px system-ui,sans-serif;fill:var(--ink)}\n"
    "svg .ticks text{font-size:12px;fill:var(--muted)}\n"
    "svg .rule{stroke:var(--rule)}svg .axis{stroke:var(--muted)}\n"
    "svg .line{fill:none;stroke:currentColor;stroke-width:2;stroke-linejoin:round}\n"
    "svg .band{fill:currentColor;opacity:.18}svg circle{fill:currentColor}\n"
    ".c0{color:var(--accent)}.c1{color:var(--second)}.c2{color:#009e73}.c3{color:#cc79a7}\n"
    ".c4{color:var(--muted)}.c5{color:#e69f00}.c6{color:#56b4e9}\n";

void axis_include(Axis *axis, double value) {
    if (isfinite(value)) {
        axis->low = fmin(axis->low, value);
        axis->high = fmax(axis->high, value);
    }
}

double axis_place(const Axis *axis, double value) {
    double share = axis->doubling ? log(value / axis->low) / log(axis->high / axis->low)
                                  : (value - axis->low) / (axis->high - axis->low);
    return axis->start + share * (axis->end - axis->start);
}

double axis_step(const Axis *axis) {
    double most_ticks = fmin(fabs(axis->end - axis->start) / TICK_SPACING, 7);
    double least = (axis->high - axis->low) / most_ticks;
    double power = pow(10, floor(log10(least)));
    double leading = least / power;
    double step = power * (leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10);
    return axis->whole ? fmax(step, 1) : step;
}

/* The value of tick number `index`, from the low end. False past the last. */
static bool find_tick(const Axis *axis, int index, double *value) {
    double step = axis_step(axis), slack = 1e-9 * step;
    *value = axis->doubling ? ldexp(axis->low, index) : (ceil((axis->low - slack) / step) + index) * step;
    return index < MAX_TICKS && *value <= axis->high + slack;
}

/* With as many decimals as tell one tick from the next. */
static void write_tick_label(Buffer *out, double x, double y, const char *anchor, const Axis *axis,
                             double value) {
    buffer_printf(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
    double step = axis->doubling ? 1 : axis_step(axis);
    if (value == 0)
        buffer_puts(out, "0");
    else if (step >= 1e7 || step < 1e-4)
        buffer_printf(out, "%.5g", value);
    else if (step >= 5000)
        buffer_printf(out, "%.0fk", value / 1000);
    else
        buffer_printf(out, "%.*f", (int)fmax(0, ceil(-log10(step) - 1e-9)), value);
    buffer_puts(out, "</text>\n");
}

void plot_axes(Buffer *out, const Axis *x, const Axis *y, bool grid) {
    double bottom = fmax(y->start, y->end), width = x->end - x->start, value;
    buffer_puts(out, "<g class=\"ticks\">\n");
    for (int i = 0; find_tick(y, i, &value); i++) {
        double at = axis_place(y, value);
        buffer_printf(out, "<path class=\"rule\" d=\"M%.1f %.1fh%.1f\"/>", x->start - TICK_LENGTH, at,
                      (grid ? width : 0) + TICK_LENGTH);
        write_tick_label(out, x->start - 6, at + 4, "end", y, value);
    }
    for (int i = 0; find_tick(x, i, &value); i++) {
        double at = axis_place(x, value);
        buffer_printf(out, "<path class=\"axis\" d=\"M%.1f %.1fv%d\"/>", at, bottom, TICK_LENGTH);
        write_tick_label(out, at, bottom + 18, "middle", x, value);
    }
    buffer_printf(out, "</g><path class=\"axis\" d=\"M%.1f %.1fh%.1f\"/>\n", x->start, bottom, width);
    plot_text(out, x->start + width / 2, bottom + PLOT_AXIS_HEIGHT - 6, "middle", x->label);
    buffer_puts(out, "<g transform=\"rotate(-90)\">");
    plot_text(out, -(y->start + y->end) / 2, 12, "middle", y->label);
    buffer_puts(out, "</g>\n");
}

void plot_text(Buffer *out, double x, double y, const char *anchor, const char *text) {
    buffer_printf(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
    printable_html(out, text);
    buffer_puts(out, "</text>\n");
}

void plot_begin(Buffer *out, const char *title, double height) {
    buffer_printf(out, "<svg viewBox=\"0 0 %d %.0f\" role=\"img\" aria-label=\"", PLOT_WIDTH, height);
    printable_html(out, title);
    buffer_puts(out, "\">\n");
}
