#include "scrawl/export.h"

#include <string.h>

#include "api/require.h"
#include "base/printable.h"
#include "interop/export.h"

const char *scrawl_export_format_at(int index) {
    static const char *const names[FORMAT_COUNT] = {[FORMAT_HF] = "hf", [FORMAT_GGUF] = "gguf"};
    return index >= 0 && index < FORMAT_COUNT ? names[index] : NULL;
}

Status scrawl_export_architecture(const Model *model, const char **name, Error *error) {
    REQUIRE(name, error);
    *name = NULL;
    REQUIRE(model, error);
    const Architecture *architecture;
    TRY(architecture_of(model, &architecture, error));
    *name = architecture->name;
    return SCRAWL_OK;
}

Status scrawl_export(const Model *model, const char *format, const char *path,
                     const scrawl_export_options *options, Error *error) {
    REQUIRE(model, error);
    REQUIRE(format, error);
    REQUIRE(path, error);
    if (!path[0])
        return FAIL(error, SCRAWL_BAD_USAGE, "the export's path is empty; name the folder or file to write");
    if (options && options->size != sizeof *options)
        return FAIL(error, SCRAWL_BAD_USAGE,
                    "the export's options have the size %zu; set it to sizeof(scrawl_export_options), or "
                    "upgrade the library",
                    options->size);
    for (int i = 0; i < FORMAT_COUNT; i++)
        if (strcmp(format, scrawl_export_format_at(i)) == 0)
            return export_model(model, (Format)i, path, options && options->force,
                                options ? &options->notes : NULL, error);
    return FAIL(error, SCRAWL_BAD_USAGE,
                "`format` takes hf (a folder for transformers) or gguf (a file for llama.cpp), not '%s'",
                printable(format).text);
}
