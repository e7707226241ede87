#include "scrawl/export.h"

#include <string.h>

#include "api/require.h"
#include "base/printable.h"
#include "interop/export.h"

Status scrawl_export_architecture(const Model *model, const char **name, Error *error) {
    REQUIRE(error, name);
    *name = NULL;
    REQUIRE(error, model);
    const Architecture *architecture;
    TRY(architecture_of(model, &architecture, error));
    *name = architecture->name;
    return SCRAWL_OK;
}

Status scrawl_export(const Model *model, const char *format, const char *path,
                     const scrawl_export_options *options, Error *error) {
    REQUIRE(error, model, format, path);
    if (!path[0])
        return FAIL(error, SCRAWL_BAD_USAGE, "the export's path is empty; name the folder or file to write");
    if (options)
        REQUIRE_SIZE(error, options);
    if (strcmp(format, "hf") == 0 || strcmp(format, "gguf") == 0)
        return export_model(model, format[0] == 'h' ? FORMAT_HF : FORMAT_GGUF, path,
                            options && options->force, options ? &options->notes : NULL, error);
    return FAIL(error, SCRAWL_BAD_USAGE,
                "`format` takes hf (a folder for transformers) or gguf (a file for llama.cpp), not '%s'",
                printable(format).text);
}
