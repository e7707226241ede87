"""Train, score and sample through libscrawl, with nothing but ctypes.

    python3 from_python.py TEXT [SETTING=VALUE ...]

It loads the installed library, or the one that SCRAWL_LIBRARY names (build/libscrawl.so).
"""

import ctypes as c
import ctypes.util
import os
import sys


class Error(c.Structure):
    _fields_ = (("status", c.c_int), ("message", c.c_char * 1020))


class Score(c.Structure):
    _fields_ = (("loss", c.c_double), ("characters", c.c_int64), ("unknown", c.c_int64))


path = os.environ.get("SCRAWL_LIBRARY") or ctypes.util.find_library("scrawl")
if not path:
    sys.exit("libscrawl is not installed; run `make install`, or set SCRAWL_LIBRARY")
scrawl = c.CDLL(path)
scrawl.scrawl_run_model.restype = c.c_void_p


def call(name: str, *arguments: object) -> None:
    """Calls a function that can fail: it takes an error last, and returns 0 on success."""
    error = Error()
    if scrawl[f"scrawl_{name}"](*arguments, c.byref(error)):
        sys.exit(error.message.decode(errors="replace"))


def main(text: bytes, choices: list[bytes]) -> None:
    settings, run, sampler = c.c_void_p(), c.c_void_p(), c.c_void_p()
    call("settings_new", b"quick", c.byref(settings))
    for choice in choices:
        name, _, value = choice.partition(b"=")
        call("settings_set", settings, name, value)

    call("run_new", settings, None, c.byref(run))
    call("run_add_text", run, text)
    call("run_train", run, None, None)
    model = c.c_void_p(scrawl.scrawl_run_model(run))  # the run owns it

    score = Score()
    call("score_files", model, (c.c_char_p * 1)(text), 1, settings, None, c.byref(score))
    print(f"loss {score.loss:.3f} over {score.characters} characters")

    sample, size = c.c_char_p(), c.c_size_t()
    call("sampler_new", model, settings, None, c.byref(sampler))
    call("sampler_set", sampler, b"length", b"200")
    call("sample", sampler, None, c.byref(sample), c.byref(size))
    print(c.string_at(sample, size.value).decode(errors="replace"))

    scrawl.scrawl_sampler_free(sampler)
    scrawl.scrawl_run_free(run)
    scrawl.scrawl_settings_free(settings)


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    main(os.fsencode(sys.argv[1]), [os.fsencode(word) for word in sys.argv[2:]])
