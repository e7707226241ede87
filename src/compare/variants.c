#include "compare/variants.h"

#include <string.h>

#include "settings/presets.h"

/* Each has at least two values, so five fill MAX_VARIANTS. */
enum { MAX_FACTORS = 5 };

/* One SETTING=A,B,... */
typedef struct {
    const char *name;
    const char *values[MAX_VARIANTS];
    int count;
} Factor;

typedef struct {
    Factor list[MAX_FACTORS];
    int count;
} Factors;

static bool is_preset(const Factor *factor) {
    return strcmp(factor->name, "preset") == 0;
}

static bool varies(const Factors *factors, const char *name) {
    for (int i = 0; i < factors->count; i++)
        if (strcmp(factors->list[i].name, name) == 0)
            return true;
    return false;
}

static Status fail_too_many(Error *error) {
    return FAIL(error, SCRAWL_BAD_USAGE, "`vary` gives more than %d variants; split the comparison",
                MAX_VARIANTS);
}

/* Cuts the next piece off `*rest`, without the spaces around it. */
static char *next_piece(char **rest, const char *separator) {
    char *piece = strsep(rest, separator);
    piece += strspn(piece, " ");
    for (size_t length = strlen(piece); length > 0 && piece[length - 1] == ' '; length--)
        piece[length - 1] = '\0';
    return piece;
}

static Status parse_factor(const char *text, Arena *arena, Factor *factor, Error *error) {
    char *rest = arena_copy(arena, text, strlen(text) + 1);
    if (!rest)
        return FAIL_NO_MEMORY(error, "the variants");
    *factor = (Factor){.name = next_piece(&rest, "=")};
    if (!rest)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "`vary` takes SETTING=A,B,... such as pos=learned,rope, not '%s'", text);
    const Setting *row;
    if (!is_preset(factor))
        TRY(setting_require(factor->name, SCRAWL_GROUP_ALL, &row, error));
    while (rest) {
        const char *value = next_piece(&rest, ",");
        if (!value[0])
            return FAIL(error, SCRAWL_BAD_USAGE, "`vary=%s` has an empty value; write %s=A,B with no spaces",
                        factor->name, factor->name);
        for (int i = 0; i < factor->count; i++)
            if (strcmp(factor->values[i], value) == 0)
                return FAIL(error, SCRAWL_BAD_USAGE, "`vary` lists %s=%s twice; give each value once",
                            factor->name, value);
        if (factor->count == MAX_VARIANTS)
            return fail_too_many(error);
        factor->values[factor->count++] = value;
    }
    if (factor->count < 2)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "`vary=%s` has one value, and a comparison needs two; write %s,OTHER", text, text);
    return SCRAWL_OK;
}

static Status check_factor(const Factor *factor, const Factors *earlier, const Settings *base, Error *error) {
    const char *name = factor->name;
    if (strcmp(name, "seed") == 0)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "the seed cannot be a variant, since every variant runs on the same seeds; set the "
                    "first with `seed` and their number with `seeds`");
    if (varies(earlier, name))
        return FAIL(error, SCRAWL_BAD_USAGE, "`vary` names %s twice; list its values in one", name);
    if (settings_origin(base, name) == FROM_CALLER)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "`%s` fixes the setting that this comparison varies; drop it, or `vary` another", name);
    return SCRAWL_OK;
}

/* The digits of `index`, in the mixed radix of the factors' sizes, pick the values. */
static Status make_variant(const Factors *factors, int index, const Settings *base, Arena *arena,
                           Variant *variant, Error *error) {
    const char *values[MAX_FACTORS] = {0};
    for (int i = factors->count; i-- > 0; index /= factors->list[i].count)
        values[i] = factors->list[i].values[index % factors->list[i].count];
    Buffer name = {0};
    for (int i = 0; i < factors->count; i++)
        buffer_printf(&name, "%s%s=%s", i ? " " : "", factors->list[i].name, values[i]);
    variant->name = name.failed ? NULL : arena_copy(arena, buffer_text(&name), name.size + 1);
    buffer_free(&name);
    if (!variant->name)
        return FAIL_NO_MEMORY(error, "the variants");
    /* A preset comes first, so that flags and the other factors override it. */
    Settings *settings = &variant->settings;
    *settings = *base;
    for (int i = 0; i < factors->count; i++)
        if (is_preset(&factors->list[i])) {
            TRY(presets_load(values[i], settings, error));
            settings_override(settings, base, SCRAWL_GROUP_ALL);
        }
    for (int i = 0; i < factors->count; i++)
        if (!is_preset(&factors->list[i]))
            TRY(settings_set(settings, factors->list[i].name, values[i], error));
    return SCRAWL_OK;
}

Status variants_expand(const Settings *base, const char *const *vary, int vary_count, Arena *arena,
                       Variants *variants, Error *error) {
    Factors factors = {0};
    int count = 1;
    for (int i = 0; i < vary_count; i++) {
        Factor factor;
        TRY(parse_factor(vary[i], arena, &factor, error));
        TRY(check_factor(&factor, &factors, base, error));
        count *= factor.count;
        if (count > MAX_VARIANTS)
            return fail_too_many(error);
        factors.list[factors.count++] = factor;
    }
    Variant *list = arena_take(arena, (size_t)count, sizeof *list);
    if (!list)
        return FAIL_NO_MEMORY(error, "the variants");
    bool pos_varies = varies(&factors, "pos");
    bool counts_off = false, near_heads_off = false;
    bool token_shift_off = pos_varies && !varies(&factors, "token-shift");
    for (int i = 0; i < count; i++) {
        TRY(make_variant(&factors, i, base, arena, &list[i], error));
        if (token_shift_off)
            TRY(settings_set(&list[i].settings, "token-shift", "off", error));
        if (pos_varies && list[i].settings.near_heads && !varies(&factors, "near-heads")) {
            TRY(settings_set(&list[i].settings, "near-heads", "off", error));
            near_heads_off = true;
        }
        if (pos_varies && list[i].settings.ngram && !varies(&factors, "ngram")) {
            TRY(settings_set(&list[i].settings, "ngram", "0", error));
            counts_off = true;
        }
    }
    bool fitted = false;
    for (int i = 0; i < count; i++)
        for (int other = 0; other < count; other++)
            fitted |= settings_fit_mixer(&list[i].settings, &list[other].settings, NULL);
    *variants = (Variants){list, count, pos_varies, token_shift_off, counts_off, near_heads_off, fitted};
    return SCRAWL_OK;
}
