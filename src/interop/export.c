#include "interop/export.h"

#include "base/printable.h"
#include "base/sizes.h"
#include "store/safetensors.h"

/* llama.cpp rounds any context up to a multiple of this and writes until that is full. It aborts at the first
 * position that GPT-2's table lacks, so the table is made that long. */
enum { LLAMA_CPP_CONTEXT_UNIT = 256 };

Status export_check_target(const Export *job, const char *path, Error *error) {
    if (path_is_folder(path))
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "%s is a folder, where the export needs a file; choose another path",
                    printable(path).text);
    if (safetensors_is_ours(place_of(path)))
        return FAIL(error, SCRAWL_BAD_INPUT,
                    "the export would replace %s, which belongs to a scrawl run; choose another path",
                    printable(path).text);
    if (!job->force && path_exists(path))
        return FAIL(error, SCRAWL_BAD_INPUT, "%s exists; choose another path, or add `force` to replace it",
                    printable(path).text);
    return SCRAWL_OK;
}

static void note_limits(const Export *job, const Notes *notes) {
    int context = job->model->settings.context;
    if (job->guard_count > 0)
        note(notes,
             "added %d tokens for the first bytes of non-ASCII characters, without which a foreign character "
             "in a prompt hangs llama.cpp; greedy text is unchanged, but sampling may rarely draw one",
             job->guard_count);
    if (job->architecture != &GPT2)
        return;
    if (job->format == FORMAT_HF)
        note(notes,
             "GPT-2 has no positions past its context, so transformers is set to stop at %d tokens, prompt "
             "included; a max_new_tokens that goes further fails",
             context);
    else if (job->context > context)
        note(notes,
             "GPT-2 has no positions past its context of %d tokens, and llama.cpp cannot stop before %d, so "
             "blank ones fill the gap; text there is poor, so keep the prompt and -n within %d",
             context, job->context, context);
    else
        note(notes,
             "GPT-2 has no positions past its context, so llama.cpp stops at %d tokens, prompt included; a "
             "larger -c makes it abort",
             context);
}

Status export_model(const Model *model, Format format, const char *path, bool force, const Notes *notes,
                    Error *error) {
    Export job = {.model = model, .format = format, .force = force, .context = model->settings.context};
    TRY(architecture_of(model, &job.architecture, error));
    if (format == FORMAT_GGUF && job.architecture == &GPT2)
        job.context = divide_up(job.context, LLAMA_CPP_CONTEXT_UNIT) * LLAMA_CPP_CONTEXT_UNIT;
    Status status = export_list_tensors(&job, error);
    if (status == SCRAWL_OK)
        status = (format == FORMAT_HF ? export_write_hf : export_write_gguf)(&job, path, error);
    if (status == SCRAWL_OK)
        note_limits(&job, notes);
    arena_free(&job.arena);
    return status;
}
