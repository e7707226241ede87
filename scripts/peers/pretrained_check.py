"""Checks scrawl on pretrained models against tokenizers, transformers, peft and llama.cpp.

It prints Markdown tables, and exits with 1 if any row failed. Commands go to standard error as they start.
"""

import argparse
import ctypes as c
import json
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import peft
import torch
from peft_side import Trainer, encode, load, load_tokenizer
from pretrained import SMOLLM2, clean_text, folder_of
from sides import SideFailedError, run
from tables import Rows, print_rows

Options = argparse.Namespace

GPT2, DISTILGPT2 = "hf:openai-community/gpt2", "hf:distilbert/distilgpt2"
MODELS = {
    "tokens": [GPT2, SMOLLM2],
    "logits": [DISTILGPT2, GPT2, SMOLLM2],
    "steps": [SMOLLM2],
    "exports": [DISTILGPT2, SMOLLM2],
}
TOLERANCE = 1e-3
FAILED = "**FAILED**"
STEPS, BATCH, CONTEXT, RANK = 20, 2, 24, 4
FULL_RATE, LORA_RATE = 1e-4, 2e-3
PROMPTS, GREEDY_TOKENS = ("The fox", "One day"), 16

PROJECT = Path(__file__).resolve().parents[2]
FABLES = PROJECT / "data/fables.txt"
AWKWARD = {
    "emoji": "I \u2764\ufe0f 🦊🦊! 👨\u200d👩\u200d👧 🇳🇴 👍🏽ok 1\ufe0f\u20e3\n",
    "other scripts": "狐狸 лиса ثعلب लोमड़ी cafe\u0301 café ½ ²٣",
    "odd spaces": " a  b   c\t\td \n \n\n\n e\u00a0f\u2003\u2003g\u3000h\u2028i\u200bk\u180el 1 23  456  ",
    "control characters": "a\x0b\x0cb\x1c \x04c\x85d\x7f",
    "contractions, special tokens": "I'LL say it's we'Ve 'd ''s <|endoftext|> <|im_start|>user 3.14159e-10",
}


def verdict(passed: bool) -> str:
    return "ok" if passed else FAILED


class Library:
    """The program prints no logits and cleans a file's text, so these two come from the library."""

    def __init__(self, options: Options, folder: Path) -> None:
        name = "libscrawl.dylib" if sys.platform == "darwin" else "libscrawl.so"
        self.library = c.CDLL(str(options.program.resolve().with_name(name)))
        self.model, self.settings = c.c_void_p(), c.c_void_p()
        self.call("model_load", bytes(folder), c.byref(self.model))
        self.call("settings_new", None, c.byref(self.settings))
        self.call("settings_set", self.settings, b"precision", b"fp32")
        self.call("settings_set", self.settings, b"threads", b"%d" % options.threads)

    def call(self, name: str, *arguments: object) -> None:
        error = c.create_string_buffer(1024)  # a status of four bytes, and the message
        if self.library[f"scrawl_{name}"](*arguments, error):
            raise SideFailedError(error.raw[4:].split(b"\0")[0].decode(errors="replace"))

    def encode(self, text: str) -> list[int]:
        ids, count = (c.c_int32 * (len(text.encode()) + 1))(), c.c_size_t()
        self.call("tokenize", self.model, text.encode(), ids, c.c_size_t(len(ids)), c.byref(count))
        return list(ids[: count.value])

    def logits(self, ids: list[int]) -> torch.Tensor:
        logits = torch.empty(len(ids), self.library.scrawl_model_vocabulary_size(self.model))
        array = (c.c_int32 * len(ids))(*ids)
        self.call("logits", self.model, array, len(ids), self.settings, c.c_void_p(logits.data_ptr()))
        return logits


def tokens(options: Options, folder: Path) -> Rows:
    """Token ids, against the tokenizers library"""
    yield ["text", "tokens", "equal"]
    ours, theirs = Library(options, folder), load_tokenizer(folder)
    code = "".join(path.read_text(encoding="utf-8") for path in sorted(PROJECT.glob("src/ops/*.c")))
    texts = {path.name: clean_text(path) for path in options.texts} | AWKWARD | {"C code": code}
    for name, text in texts.items():
        expected = encode(theirs, text)
        yield [name, f"{len(expected):,}", verdict(ours.encode(text) == expected)]


@torch.no_grad()
def logits(options: Options, folder: Path) -> Rows:
    """Logits at every position, against transformers in fp32"""
    yield ["positions", "largest logit", "largest difference", f"within {TOLERANCE}"]
    model = load(folder)
    ids = encode(load_tokenizer(folder), clean_text(FABLES)[:3000])
    ids = ids[: min(128, model.config.max_position_embeddings)]
    expected = model(torch.tensor([ids])).logits[0]
    gap = float((Library(options, folder).logits(ids) - expected).abs().max())
    yield [str(len(ids)), f"{expected.abs().max():.1f}", f"{gap:.1e}", verdict(gap <= TOLERANCE)]


def random_bits(stream: int, counter: int) -> int:
    """As in src/base/random.c."""
    bits = (stream + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


def our_batch(ids: list[int], step: int) -> torch.Tensor:
    """The windows that src/tokens/batches.c draws with --sampling random --seed 1."""
    stream = random_bits(1, 0)
    for letter in b"batches":
        stream = random_bits(stream, letter)
    starts = [random_bits(random_bits(stream, step), row) % (len(ids) - CONTEXT) for row in range(BATCH)]
    return torch.tensor([ids[start : start + CONTEXT + 1] for start in starts])


def training_text() -> str:
    return clean_text(FABLES)[:20_000]


def train(options: Options, folder: Path, work: Path, rank: int, rate: float, count: int = STEPS) -> Path:
    """A run at a constant rate, in a new folder."""
    text, made = work / "text.txt", Path(tempfile.mkdtemp(dir=work))
    text.write_text(training_text(), encoding="utf-8")
    flags = (
        f"--lora {rank} --lr {rate} --steps {count} --batch {BATCH} --context {CONTEXT} --accumulate 1 "
        "--seed 1 --optimizer adamw --warmup 0 --schedule linear --cooldown 0 --weight-decay 0 --clip 1 "
        "--dropout 0 --grow-context 0 --sampling random --val-fraction 0 --precision fp32 --quiet "
        f"--threads {options.threads}"
    )
    run(options.program, "train", text, "--init", folder, "-o", made, *flags.split())
    return made


def export(options: Options, model: Path, kind: str, *flags: str) -> Path:
    path = model.with_suffix(f".{kind}")
    run(options.program, "export", model, "--format", kind, "-o", path, *flags)
    return path


def keep_adapters_apart(model: Any) -> None:
    """scrawl gives GPT-2's queries, keys and values an adapter each. On the fused matrix of transformers they
    are one of three times the rank, whose B must stay block-diagonal."""
    for name, weight in model.named_parameters():
        if "c_attn.lora_B" in name:
            weight.register_hook(torch.block_diag(*[torch.ones(len(weight) // 3, RANK)] * 3).mul)


def steps(options: Options, folder: Path) -> Rows:
    """Training losses in nats a token, from the same start and batches, against transformers with peft"""
    yield ["training", "first loss", "last loss", "largest difference", f"within {TOLERANCE}"]
    ids = encode(load_tokenizer(folder), training_text())
    for name, rank, rate in ((f"{STEPS} LoRA steps", RANK, LORA_RATE), (f"{STEPS} full steps", 0, FULL_RATE)):
        with tempfile.TemporaryDirectory() as work:
            lines = (
                (train(options, folder, Path(work), rank, rate) / "metrics.jsonl").read_text().splitlines()
            )
            ours = {point["step"]: point["train_loss_per_token"] for point in map(json.loads, lines)}
            model = load(folder)
            if rank:  # a step at the rate of 0 leaves the adapters as scrawl starts them
                start = export(options, train(options, folder, Path(work), rank, 0, 1), "peft")
                model = peft.PeftModel.from_pretrained(model, start, is_trainable=True)
                keep_adapters_apart(model)
        trainer = Trainer(model)
        theirs = [trainer.step(our_batch(ids, step), rate) for step in range(STEPS)]
        gap = float(
            (torch.tensor([ours[step + 1] for step in range(STEPS)]) - torch.tensor(theirs)).abs().max()
        )
        yield [name, f"{theirs[0]:.4f}", f"{theirs[-1]:.4f}", f"{gap:.1e}", verdict(gap <= TOLERANCE)]


def torch_texts(model: Any, tokenizer: Any) -> list[str]:
    prompts = [torch.tensor([encode(tokenizer, prompt)]) for prompt in PROMPTS]
    written = [
        model.generate(
            ids, attention_mask=torch.ones_like(ids), max_new_tokens=GREEDY_TOKENS, do_sample=False
        )
        for ids in prompts
    ]
    return [tokenizer.decode(ids[0].tolist()) for ids in written]


def llama_text(options: Options, gguf: Path, prompt: str) -> str:
    # Its cache and its fused attention work in 16 bits unless told otherwise.
    flags = (
        f"-n {GREEDY_TOKENS} --temp 0 -no-cnv -c 256 -ctk f32 -ctv f32 --flash-attn off -t {options.threads}"
    )
    command = [options.llama_cpp / "llama-completion", "-m", gguf, "-p", prompt, *flags.split()]
    for _ in range(5):  # its logging thread at times loses the last lines; the timings follow the text
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if b"total time" in done.stderr:
            return done.stdout.decode(errors="replace").removesuffix("\n\n")
    raise SideFailedError(f"llama-completion failed: {done.stderr.decode(errors='replace')[-2000:]}")


def exports(options: Options, folder: Path) -> Rows:
    """Greedy text from the exports of a LoRA run, against `scrawl sample` on the run"""
    yield ["reader", "text", "as expected"]
    tokenizer = load_tokenizer(folder)
    with tempfile.TemporaryDirectory() as work:
        trained = train(options, folder, Path(work), RANK, LORA_RATE)
        merged, gguf = export(options, trained, "hf"), export(options, trained, "gguf", "--type", "f32")
        adapted = peft.PeftModel.from_pretrained(load(folder), export(options, trained, "peft"))
        readers = {
            "transformers": torch_texts(load(merged), load_tokenizer(merged)),
            "peft": torch_texts(adapted, tokenizer),
            "llama.cpp": [llama_text(options, gguf, prompt) for prompt in PROMPTS],
        }
        flags = f"--temperature 0 --repeat-penalty 1 --precision fp32 --threads {options.threads}".split()
        ours = [
            run(
                options.program, "sample", trained, "-p", prompt, "-n", len(text) - len(prompt), *flags
            ).output
            for prompt, text in zip(PROMPTS, readers["peft"], strict=True)
        ]
    yield ["scrawl", f"`{ours}`", ""]
    for name, texts in readers.items():
        yield [name, "the same" if texts == ours else f"`{texts}`", verdict(texts == ours)]
    before = torch_texts(load(folder), tokenizer)
    yield ["the base, which must differ", f"`{before}`", verdict(before != ours)]


PARTS = {part.__name__: part for part in (tokens, logits, steps, exports)}


def over_models(name: str, options: Options) -> Rows:
    for number, model in enumerate(options.models or MODELS[name]):
        folder = folder_of(options.program, model)
        rows = PARTS[name](options, folder)
        head = next(rows)
        if number == 0:
            yield ["model", *head]
        for row in rows:
            options.failures += FAILED in row
            yield [folder.name, *row]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all if none is named")
    add("--models", nargs="+", help="folders or hf: names, in place of each part's own")
    add("--texts", nargs="+", type=Path, default=sorted(PROJECT.glob("data/*.txt")), help="for `tokens`")
    add("--program", type=Path, default=Path("build/scrawl"), help="with the shared library beside it")
    add("--llama-cpp", type=Path, default=Path("build/llama.cpp/bin"), help="the folder of its programs")
    add("--threads", type=int, default=2)
    options = parser.parse_args(namespace=Options(failures=0))
    if not set(options.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    torch.set_num_threads(options.threads)
    print(", ".join(f"{name} {version(name)}" for name in ("tokenizers", "transformers", "peft", "torch")))
    try:
        for name in options.parts or PARTS:
            print(f"\n### {PARTS[name].__doc__}\n", flush=True)
            print_rows(over_models(name, options))
    except SideFailedError as error:
        sys.exit(f"pretrained_check.py: {error}")
    sys.exit(f"{options.failures} rows failed" if options.failures else 0)


if __name__ == "__main__":
    main()
