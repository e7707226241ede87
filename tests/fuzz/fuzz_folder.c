/* A folder in Hugging Face's layout is refused, or gives a model that can be run and laid out for export. An
 * input is one byte that picks a file, and then that file's content. The rest of the folder is a stored one.
 */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sizes.h"
#include "fuzz/input.h"
#include "interop/open.h"

static const char *const FILES[] = {"config.json",
                                    "model.safetensors",
                                    "model.safetensors.index.json",
                                    "tokenizer.json",
                                    "tokenizer_config.json",
                                    "generation_config.json",
                                    "chat_template.jinja",
                                    "model-00001-of-00002.safetensors",
                                    "model-00002-of-00002.safetensors"};
static const char *const STORED[] = {"tests/interop/stored/qwen2", "tests/interop/stored/llama",
                                     "tests/interop/stored/gpt2-bare"};

static char folder[] = "/tmp/scrawl-fuzz-XXXXXX";

static void empty_folder(void) {
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        unlink(path_in(folder, FILES[i]).text);
}

static void remove_folder(void) {
    empty_folder();
    rmdir(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    if (!path_is_folder(folder))
        REQUIRE(mkdtemp(folder) && atexit(remove_folder) == 0);
    empty_folder();
    Path stored;
    REQUIRE(realpath(STORED[data[0] / 8 % COUNT_OF(STORED)], stored.text));
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        Path target =
            i == data[0] % 8 ? path_in("", input_file(data + 1, size - 1)) : path_in(stored.text, FILES[i]);
        REQUIRE(!path_exists(target.text) || symlink(target.text, path_in(folder, FILES[i]).text) == 0);
    }
    Model *model;
    Error error = {0};
    if (succeeded(model_open(folder, NULL, &model, &error), &error))
        use_model(model, size);
    model_free(model);
    return 0;
}
