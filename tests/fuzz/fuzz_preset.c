/* A preset is refused, or gives settings that can be checked, and stored and read back unchanged. */
#include "fuzz/input.h"
#include "settings/presets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Settings settings, stored;
    settings_defaults(&settings);
    settings_defaults(&stored);
    Error error = {0};
    if (!succeeded(presets_parse((const char *)data, size, "input", &settings, &error), &error))
        return 0;
    succeeded(settings_check(&settings, &error), &error);
    const Setting *row;
    for (int i = 0; (row = setting_at(i)); i++) {
        REQUIRE(setting_parse(row, setting_format(row, &settings).text, &stored, NULL) == SCRAWL_OK);
        REQUIRE(setting_equal(row, &settings, &stored));
    }
    return 0;
}
