#include "scrawl/export.h"

#include <string.h>
#include <strings.h>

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

static Status choose_format(const char *format, Export *job, Error *error) {
    job->format = strcmp(format, "gguf") == 0 ? FORMAT_GGUF : FORMAT_HF;
    job->adapter = strcmp(format, "peft") == 0;
    if (job->format == FORMAT_GGUF || job->adapter || strcmp(format, "hf") == 0)
        return SCRAWL_OK;
    return FAIL(error, SCRAWL_BAD_USAGE,
                "`format` takes hf (a folder for transformers), gguf (a file for llama.cpp) or peft (the "
                "adapters alone), not '%s'",
                printable(format).text);
}

static Status choose_type(const char *type, Export *job, Error *error) {
    if (!type || strcasecmp(type, "f32") == 0)
        return SCRAWL_OK;
    if (strcasecmp(type, "f16") != 0 && strcasecmp(type, "q8_0") != 0)
        return FAIL(error, SCRAWL_BAD_USAGE, "`type` takes f32, f16 or q8_0, not '%s'", printable(type).text);
    if (job->format != FORMAT_GGUF)
        return FAIL(error, SCRAWL_BAD_USAGE, "`type=%s` needs `format=gguf`; the other formats hold f32",
                    type);
    job->type = strcasecmp(type, "f16") == 0 ? NUMBER_F16 : NUMBER_Q8_0;
    return SCRAWL_OK;
}

Status scrawl_export_check(const Model *model, const char *format, Error *error) {
    REQUIRE(error, model, format);
    Export job = {.model = model};
    TRY(choose_format(format, &job, error));
    return export_plan(&job, error);
}

Status scrawl_export(const Model *model, const char *format, const char *path,
                     const scrawl_export_options *options, Error *error) {
    REQUIRE(error, model, format, path);
    if (!path[0])
        return FAIL(error, SCRAWL_BAD_USAGE, "the export's path is empty; name the folder or file to write");
    bool ends_before_type = options && options->size == offsetof(scrawl_export_options, type);
    if (options && !ends_before_type)
        REQUIRE_SIZE(error, options);
    Export job = {.model = model, .force = options && options->force};
    TRY(choose_format(format, &job, error));
    TRY(choose_type(options && !ends_before_type ? options->type : NULL, &job, error));
    return export_model(job, path, options ? &options->notes : NULL, error);
}
