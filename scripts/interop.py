"""Trains small models, exports them, and compares transformers, peft and llama.cpp with scrawl.

Run it through `make interop`. It prints one line a check, and exits with 1 if any failed.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import unicodedata
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import peft
import torch
import transformers
from safetensors import safe_open
from safetensors.numpy import save_file
from transformers import PreTrainedModel, PreTrainedTokenizerBase

Json = dict[str, Any]

CONTEXT = 96
LOSS_TOLERANCE = 1e-4
# Relative to the largest logit. llama.cpp looks GELU up in a table of 16-bit floats.
LOGIT_TOLERANCE = {"Llama": 1e-4, "Qwen2": 1e-4, "Qwen3": 1e-4, "GPT-2": 2e-3}
TRAINING = f"--layers 2 --heads 3 --width 48 --context {CONTEXT} --batch 4 --steps 400 --lr 0.005"
MODELS = {
    "classic": "--preset classic",
    "classic-untied": "--preset classic --tied-head off --ffn-width 100",
    "default": "--preset default",
    "default-untied": "--preset default --tied-head off --ffn-width 100 --qk-norm on --kv-heads 1",
    "default-bytes": "--preset default --tied-head on --tokenizer byte",
}
STORED = Path(__file__).resolve().parent.parent / "tests" / "interop" / "stored"
TUNING = "--context 48 --batch 4 --steps 150 --lr 0.01 --warmup 5 --val-fraction 0"
DOCUMENTS = f"{TRAINING} --preset default --separator % --steps 200"
# For each, the stored model that it starts from, if any, and its settings.
WITH_END_TOKENS = {
    "gpt2-lora": ("gpt2", f"{TUNING} --lora 4"),
    "llama-lora": ("llama", f"{TUNING} --lora 4 --lora-alpha 3 --train-blocks 1"),
    "qwen2-lora": ("qwen2", f"{TUNING} --lora 2 --lora-targets query,down"),
    "qwen3-full": ("qwen3", f"{TUNING} --lora 0"),
    "documents-bpe": (None, f"{DOCUMENTS} --tokenizer bpe --vocab-size 400 --width 96"),
    "documents": (None, DOCUMENTS),
}
# U+2581 is how Llama's own tokenizer spells a space, and <s> is its start token.
AWKWARD = (
    "Лиса сидела под деревом и ждала.\n狐狸坐在树下等着。\n"
    "  two spaces , a tab\t, a \\n , a café, \u2581 <s> 🦊 !\n\n"
)
PROMPTS = ["The ", "Лиса си", "狐狸", "  two spaces , a tab\t, a \\n", "\u2581 <s> 🦊"]


@dataclass
class Checker:
    scrawl: Path
    llama: Path
    folder: Path
    failures: int = 0

    def check(self, passed: bool, what: str) -> None:
        print(f"  {'ok    ' if passed else 'FAILED'} {what}", flush=True)
        self.failures += not passed

    def run(self, *words: str | Path) -> subprocess.CompletedProcess[bytes]:
        done = subprocess.run(
            words, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True, check=False, timeout=120
        )
        if done.returncode != 0:
            sys.exit(f"{' '.join(map(str, words))} failed:\n{done.stderr.decode(errors='replace')}")
        return done

    def ask_scrawl(self, *words: str | Path) -> Json:
        return json.loads(self.run(self.scrawl, *words, "--json").stdout)

    def ask_llama(
        self, program: str, file: Path, prompt: str, options: str
    ) -> subprocess.CompletedProcess[bytes]:
        # Its cache and its fused attention work in 16 bits unless told otherwise.
        exact = "--cache-type-k f32 --cache-type-v f32 --flash-attn off --threads 1 --no-escape"
        return self.run(self.llama / program, "-m", file, "-p", prompt, *f"{exact} {options}".split())

    def llama_greedy_text(self, file: Path, prompt: str, count: int) -> str:
        # The text goes through a logging thread, whose last lines are at times lost at exit.
        # The timings follow the text, so they show that it is complete.
        for _ in range(20):
            done = self.ask_llama("llama-completion", file, prompt, f"-n {count} --temp 0 -no-cnv")
            if b"total time" in done.stderr:
                return done.stdout.decode(errors="replace").removesuffix("\n\n")
        sys.exit("llama-completion never finished its output")

    def our_greedy_text(self, run: Path, prompt: str, count: int) -> str:
        options = f"-n {count} --temperature 0 --threads 1 --precision fp32"
        done = self.run(self.scrawl, "sample", run, "--prompt", prompt, *options.split())
        return done.stdout.decode(errors="replace")


def write_texts(folder: Path) -> None:
    """English with the awkward lines between its paragraphs, to train on and to score."""
    english = min((Path(__file__).parent.parent / "data").glob("*.txt")).read_text(encoding="utf-8")
    text = "".join(english[start : start + 400] + AWKWARD for start in range(0, 40_000, 400))
    (folder / "train.txt").write_text(text, encoding="utf-8")
    items = (f"The {animal} said:\n{AWKWARD}" for animal in ["fox", "crow", "lion", "mouse"] * 10)
    (folder / "items.txt").write_text(
        "\n%\n".join(f"{item}{n}." for n, item in enumerate(items)), encoding="utf-8"
    )
    (folder / "score.txt").write_text(text[-3000:], encoding="utf-8")


def checksum_is_right(path: Path) -> bool:
    before, mark, rest = path.read_bytes().partition(b'"checksum":"')
    return zlib.crc32(before + mark + rest[8:]) == int(rest[:8], 16)


def check_stored_files(checker: Checker, run: Path, info: Json) -> None:
    for kind in ("model", "state"):
        path = run / f"{kind}.safetensors"
        with safe_open(path, "np") as file:
            metadata = file.metadata()
            tensors = file.get_tensors()
        weights = sum(tensor.size for tensor in tensors.values())
        checker.check(
            metadata["format"] == f"scrawl {kind}"
            and len(metadata["vocabulary"].split()) == info["vocab_size"]
            and (weights == info["parameters"] if kind == "model" else weights > info["parameters"])
            and checksum_is_right(path),
            f"safetensors reads {path.name}: {len(tensors)} tensors, and the checksum holds",
        )


def check_saved_again(checker: Checker, run: Path) -> None:
    """safetensors orders the metadata by a hash, so the stamp seldom stays first."""
    again = run.with_suffix(".again")
    with safe_open(run / "model.safetensors", "np") as file:
        save_file(file.get_tensors(), again, file.metadata())
    before = again.read_bytes()
    command: list[str | Path] = [checker.scrawl, "export", run, "--format", "gguf", "-o", again, "--force"]
    done = subprocess.run(command, capture_output=True, check=False)
    checker.check(
        b"belongs to a scrawl run" in done.stderr and again.read_bytes() == before,
        "export --force spares a model that safetensors saved again",
    )


@torch.no_grad()
def mean_loss(model: PreTrainedModel, ids: list[int], context: int) -> float:
    """As `scrawl eval` defines it: consecutive windows, each character after the first once."""
    total = 0.0
    for start in range(0, len(ids) - 1, context):
        window = torch.tensor(ids[start : start + context + 1])
        logits = model(window[None, :-1]).logits[0].double()
        total += torch.nn.functional.cross_entropy(logits, window[1:], reduction="sum").item()
    return total / (len(ids) - 1)


def check_tokenizer(checker: Checker, tokenizer: PreTrainedTokenizerBase, info: Json) -> None:
    by_byte = info["settings"]["tokenizer"] == "byte"
    ids = tokenizer(AWKWARD, verbose=False).input_ids
    expected = [info["vocabulary"].index(symbol) for symbol in (AWKWARD.encode() if by_byte else AWKWARD)]
    checker.check(
        ids == expected and tokenizer.decode(ids) == AWKWARD and len(tokenizer) == info["vocab_size"],
        "the tokenizer gives our ids, and round-trips spaces, newlines, Cyrillic and Chinese",
    )
    if not by_byte:
        unclean = unicodedata.normalize("NFD", AWKWARD).replace("\n", "\r\n")
        checker.check(tokenizer(unclean, verbose=False).input_ids == ids, "it normalises as we do")
    try:
        message = f"no error, but the ids {tokenizer('ʒ').input_ids}"
    except Exception as error:  # tokenizers raises nothing narrower
        message = str(error)
    checker.check("never saw" in message, f"it refuses a foreign character: {message}")


def check_transformers(
    checker: Checker, run: Path, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase
) -> None:
    text = (checker.folder / "score.txt").read_text(encoding="utf-8")
    theirs = mean_loss(model, tokenizer(text, verbose=False).input_ids, CONTEXT)
    ours = checker.ask_scrawl("eval", run, "score.txt", "--threads", "1", "--precision", "fp32")["loss"]
    checker.check(
        abs(theirs - ours) <= LOSS_TOLERANCE,
        f"transformers' loss is {theirs:.6f}, {abs(theirs - ours):.1e} from ours",
    )
    written = model.generate(**tokenizer(PROMPTS[0], return_tensors="pt"), max_new_tokens=60, do_sample=False)
    ours = checker.our_greedy_text(run, PROMPTS[0], 60)
    checker.check(tokenizer.decode(written[0]) == ours, "transformers' greedy text is ours")
    if model.config.model_type == "gpt2":
        generate = transformers.pipeline("text-generation", model, tokenizer=tokenizer)
        length = len(generate(PROMPTS[0])[0]["generated_text"])
        checker.check(length == CONTEXT, f"the pipeline stops by itself, at {length} characters")


def check_llama_cpp(
    checker: Checker, run: Path, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, architecture: str
) -> None:
    file = run.with_suffix(".gguf")
    checker.ask_scrawl("export", run, "--format", "gguf", "-o", file)
    for prompt in PROMPTS:
        count = CONTEXT - len(prompt.encode()) - 4
        ours = checker.our_greedy_text(run, prompt, count)
        theirs = checker.llama_greedy_text(file, prompt, count)
        shown = repr(ours[:50]) if theirs == ours else f"{theirs!r} against {ours!r}"
        checker.check(theirs == ours, f"llama.cpp's greedy text is ours: {shown}")

    # No training text holds this Cyrillic letter, whose first byte starts others, or the bell.
    answer = checker.llama_greedy_text(file, "The \u0452\a", 1)
    checker.check(answer.startswith("The "), "llama.cpp survives foreign characters in a prompt")

    answer = checker.llama_greedy_text(file, PROMPTS[0], -1)
    checker.check(len(answer) <= 256, f"given no length, llama.cpp stops at {len(answer)} characters")

    # Greedy text hides small errors, so the logits are compared too.
    checker.ask_llama("llama-debug", file, AWKWARD[:45], "--save-logits --logits-output-dir logits")
    found = np.fromfile(checker.folder / "logits" / f"llamacpp-{file.stem}.bin", dtype=np.float32)
    with torch.no_grad():
        expected = model(**tokenizer(AWKWARD[:45], return_tensors="pt")).logits[0, -1].numpy()
    gap = np.abs(found[: len(expected)] - expected).max() / np.abs(expected).max()
    checker.check(
        gap <= LOGIT_TOLERANCE[architecture], f"llama.cpp's logits are {gap:.1e} from transformers'"
    )
    if len(found) > len(expected):
        odds = np.exp(found - found.max())
        share = odds[len(expected) :].sum() / odds.sum()
        checker.check(
            np.allclose(found[len(expected) :], found[: len(expected)].mean(), atol=1e-4),
            f"its {len(found) - len(expected)} added tokens have the mean logit, and probability {share:.1e}",
        )


def check_model(checker: Checker, name: str, settings: str) -> None:
    run, exported = checker.folder / name, checker.folder / f"{name}-hf"
    checker.ask_scrawl("train", "train.txt", "-o", run, "--threads", "1", *f"{TRAINING} {settings}".split())
    info = checker.ask_scrawl("info", run)
    print(f"{name}: {info['architecture']}, {info['parameters']} parameters", flush=True)
    check_stored_files(checker, run, info)
    check_saved_again(checker, run)

    checker.ask_scrawl("export", run, "--format", "hf", "-o", exported)
    model, loading = transformers.AutoModelForCausalLM.from_pretrained(exported, output_loading_info=True)
    tokenizer = transformers.AutoTokenizer.from_pretrained(exported)
    checker.check(
        not any(loading.values()), f"{type(model).__name__} loads with no weight missing or left over"
    )
    check_tokenizer(checker, tokenizer, info)
    check_transformers(checker, run, model, tokenizer)
    check_llama_cpp(checker, run, model, tokenizer, info["architecture"])


def check_narrow_types(checker: Checker, run: Path) -> None:
    """llama.cpp's own Python package rounds the F32 export, and has to come to our bytes."""
    exact = gguf.GGUFReader(run.with_suffix(".gguf")).tensors
    for kind in ("F16", "Q8_0"):
        file = run.with_suffix(f".{kind}.gguf")
        checker.ask_scrawl("export", run, "-o", file, "--type", kind)
        ours = gguf.GGUFReader(file).tensors
        same = all(
            gguf.quantize(a.data, b.tensor_type).tobytes() == b.data.tobytes()
            for a, b in zip(exact, ours, strict=True)
        )
        count = sum(tensor.tensor_type.name == kind for tensor in ours)
        text = checker.llama_greedy_text(file, "The", 8)
        checker.check(
            same and count > 0, f"{count} tensors in {kind} are gguf's, and llama.cpp writes {text!r}"
        )


def check_with_end_tokens(checker: Checker, name: str, base: str | None, settings: str) -> None:
    """Fine-tuned models and models of documents. transformers says how many characters to ask us for."""
    run, exported, prompt = checker.folder / name, checker.folder / f"{name}-hf", "The fox"
    start: list[str | Path] = ["train.txt", "--init", STORED / base] if base else ["items.txt"]
    checker.ask_scrawl("train", *start, "-o", run, "--threads", "1", *settings.split())
    info = checker.ask_scrawl("info", run)
    print(f"{name}: {info['architecture']}, {info['parameters']} parameters", flush=True)
    checker.ask_scrawl("export", run, "--format", "hf", "-o", exported)
    model, loading = transformers.AutoModelForCausalLM.from_pretrained(exported, output_loading_info=True)
    checker.check(not any(loading.values()), "it loads with no weight missing or left over")
    loader = transformers.PreTrainedTokenizerFast if base == "qwen2" else transformers.AutoTokenizer
    tokenizer = loader.from_pretrained(exported)
    inputs = tokenizer(prompt, return_tensors="pt")
    count = 24 if base else CONTEXT - 10
    ids = model.generate(**inputs, max_new_tokens=count, do_sample=False)[0]
    theirs = tokenizer.decode(ids, skip_special_tokens=True)
    ours = checker.our_greedy_text(run, prompt, len(theirs) - len(prompt))
    checker.check(
        ours.rstrip("\n") == theirs.rstrip("\n"), f"transformers writes {theirs!r}, and we {ours!r}"
    )

    if "peft" in info["exports"]:
        checker.ask_scrawl("export", run, "--format", "peft", "-o", f"{name}-peft")
        adapted = peft.AutoPeftModelForCausalLM.from_pretrained(
            checker.folder / f"{name}-peft", dtype=torch.float32
        )
        with torch.no_grad():
            gap = (adapted(ids[None]).logits - model(ids[None]).logits).abs().max().item()
        same = adapted.generate(**inputs, max_new_tokens=count, do_sample=False)[0].tolist() == ids.tolist()
        checker.check(
            same and gap < 1e-3, f"peft writes the same, with logits {gap:.1e} from the merged ones"
        )

    file = run.with_suffix(".gguf")
    checker.ask_scrawl("export", run, "-o", file)
    typed = prompt if info["settings"]["tokenizer"] == "bpe" else f"<|endoftext|>{prompt}"
    listed = checker.run(
        checker.llama / "llama-tokenize", "-m", file, "-p", typed + AWKWARD, "--ids", "--no-escape"
    )
    checker.check(
        json.loads(listed.stdout) == tokenizer(prompt + AWKWARD, verbose=False).input_ids,
        "llama.cpp gives the same ids",
    )
    answer = checker.llama_greedy_text(file, typed, count)
    ended = ids[-1] == tokenizer.eos_token_id
    checker.check(
        answer.rstrip("\n") == (theirs + " [end of text]" * bool(ended)).rstrip("\n"),
        f"llama.cpp writes {answer!r}",
    )
    if name in ("llama-lora", "documents-bpe"):
        check_narrow_types(checker, run)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scrawl", type=Path, help="the program")
    parser.add_argument("llama", type=Path, help="the folder of llama.cpp's programs")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(arguments.scrawl.resolve(), arguments.llama.resolve(), Path(folder))
        write_texts(checker.folder)
        for name, settings in MODELS.items():
            check_model(checker, name, settings)
        for name, (base, settings) in WITH_END_TOKENS.items():
            check_with_end_tokens(checker, name, base, settings)
    print(f"{checker.failures} checks failed" if checker.failures else "all checks passed")
    return 1 if checker.failures else 0


if __name__ == "__main__":
    sys.exit(main())
