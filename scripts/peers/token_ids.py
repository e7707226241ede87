"""Token ids beside those of the `tokenizers` library.

check    compares `scrawl tokenize` on pretrained models, over the texts below and any files
write    makes the small tokenizers in tests/tokens/bpe/, with the library's ids for the texts below
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as pre

# Model-written, to reach each branch of the patterns.
TEXTS = [
    "",
    "The fox saw the crow, and the crow saw the fox.",
    "It's the cat's; we'RE sure they'Ll say I'd've DON'T 'sam 'ſ ''s 'T",
    "In 1984 there were 1234567 of them,  2 or   3\n4 ½ ² Ⅻ ٣٤٥ 3.14e-10 0x1F",
    "def f(x):\n\tif x >= 10:  # ten\n        return {'a': [1, 2]}  \n\n\n    pass\r\n}\r\n\r\n",
    "😀 👩‍👩‍👧‍👦 🇫🇷 👍🏽!❤️ 1️⃣",
    "a\u00a0b \u00a0 c\u2000d\u2003\u2003e\u3000f\u180e \u180e\u180eg\u200b h"
    "\u2028i\x85 j\x0b\x0ck\x1c\x1f l\ufeffm",
    "\u180e!" * 9 + "\x85?" * 9 + "\x1c;" * 9,  # of these, only U+0085 is white space
    "   leading, and trailing   ",
    " \n \n\n  \t\n x \r\r\n\n!\n\n?? \n",
    "cafe\u0301 café \u212b \u1112\u1161\u11ab a\u0307\u0323 \r\u0301",
    "Лиса и ворона. 狐狸和乌鸦。 ثعلب नमस्ते",
    "a\x04b \x06 the\x13 \x7f \U00040000x",
    "<|endoftext|> stays text<|im_start|><|im_end|> <|begin_of_text|>",
    "a<think>b <think></think> <think <think>> <thin<think>k> and  the<|endoftext|>  end",
    "aaaaaaa aaaa ======= ----- hehehehehe thethethe zebra zebras",
]

LATER = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|%s"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
STYLES = ("gpt2", "smollm", "qwen", "llama3", "uncut")


def library_ids(tokenizer: Tokenizer, text: str) -> list[int]:
    tokenizer.encode_special_tokens = True  # a text that spells one stays text
    return list(tokenizer.encode(text, add_special_tokens=False).ids)


def pre_tokenizer(style: str) -> pre.PreTokenizer:
    byte_level = pre.ByteLevel(add_prefix_space=False, use_regex=style in ("gpt2", "smollm"))
    if style in ("gpt2", "uncut"):
        return byte_level
    if style == "smollm":
        return pre.Sequence([pre.Digits(individual_digits=True), byte_level])
    pattern = LATER % (r"\p{N}" if style == "qwen" else r"\p{N}{1,3}")
    return pre.Sequence([pre.Split(Regex(pattern), "isolated"), byte_level])


def small_tokenizer(style: str) -> str:
    """Its merges are learned across words, so that a cut in the wrong place changes the ids."""
    tokenizer = Tokenizer(models.BPE(ignore_merges=style == "llama3"))
    tokenizer.pre_tokenizer = pre_tokenizer("uncut")
    chat = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    trainer = trainers.BpeTrainer(
        vocab_size=620,
        max_token_length=5,
        initial_alphabet=[] if style == "smollm" else pre.ByteLevel.alphabet(),
        special_tokens=chat if style == "smollm" else [],
        show_progress=False,
    )
    lacking = {4: None, 6: None, 0x13: None, 0x40000: None}
    tokenizer.train_from_iterator([text.translate(lacking) for text in TEXTS], trainer)
    tokenizer.pre_tokenizer = pre_tokenizer(style)
    tokenizer.decoder = decoders.ByteLevel()
    if style == "llama3":  # a word that no merges lead to
        written = json.loads(tokenizer.to_str())
        written["model"]["vocab"]["Ġzebra"] = len(written["model"]["vocab"])
        tokenizer = Tokenizer.from_str(json.dumps(written))
        tokenizer.add_special_tokens(["<|begin_of_text|>", "<|end_of_text|>"])
        start = ("<|begin_of_text|>", tokenizer.token_to_id("<|begin_of_text|>"))
        template = processors.TemplateProcessing(single="<|begin_of_text|> $A", special_tokens=[start])
        tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), template])
    else:
        tokenizer.add_special_tokens(chat if style in ("smollm", "qwen") else chat[:1])
    if style == "qwen":
        tokenizer.normalizer = normalizers.NFC()
        early = [AddedToken(text, normalized=False) for text in ("<think>", "</think>", "<think>>")]
        tokenizer.add_tokens(
            [*early, AddedToken("b <th", normalized=True), AddedToken("d  t", normalized=True)]
        )
    written = json.loads(tokenizer.to_str())
    if style in ("gpt2", "smollm"):  # as earlier versions of the library wrote them
        written["model"]["merges"] = [" ".join(pair) for pair in written["model"]["merges"]]
    return json.dumps(written, ensure_ascii=False, separators=(",", ":")) + "\n"


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    cases: list[dict[str, object]] = [{"text": text} for text in TEXTS]
    for style in STYLES:
        written = small_tokenizer(style)
        (folder / f"{style}.json").write_text(written, encoding="utf-8")
        for case, text in zip(cases, TEXTS, strict=True):
            case[style] = library_ids(Tokenizer.from_str(written), text)
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
    (folder / "ids.json").write_text(f"[\n{lines}\n]\n")


def our_ids(program: str, model: Path, text: str) -> list[int]:
    command = [program, "tokenize", str(model), "--json", "--", text]
    return list(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["ids"])


def as_read(path: Path) -> str:
    """With plain line ends and no byte-order mark, as scrawl reads a file; Latin-1 where it is not UTF-8."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        return path.read_text(encoding="latin-1")


def check(program: str, model: Path, files: list[Path]) -> bool:
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    typed = "".join(TEXTS)
    results = {"emoji, code and odd spaces": (our_ids(program, model, typed), library_ids(tokenizer, typed))}
    for path in files:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as copy:
            copy.write(text := as_read(path))
            copy.flush()
            results[path.name] = (our_ids(program, model, copy.name), library_ids(tokenizer, text))
    for name, (ours, theirs) in results.items():
        print(f"| {model.name} | {name} | {len(theirs):,} | {'equal' if ours == theirs else 'DIFFERENT'} |")
    return all(ours == theirs for ours, theirs in results.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("write").add_argument("folder", type=Path)
    checking = commands.add_parser("check")
    checking.add_argument("models", type=Path, nargs="+", help="folders in Hugging Face's layout")
    checking.add_argument("--texts", type=Path, nargs="*", default=[])
    checking.add_argument("--program", default="build/scrawl")
    arguments = parser.parse_args()
    if arguments.command == "write":
        write(arguments.folder)
        return 0
    print("| model | text | tokens | ids |\n| --- | --- | --- | --- |")
    agreed = [check(arguments.program, model, arguments.texts) for model in arguments.models]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
