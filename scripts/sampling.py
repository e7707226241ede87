#!/usr/bin/env python3
"""Measures ways of choosing tokens, for the table in docs/sampling.md.

    scripts/sampling.py MODEL TEXT '--temperature 0.8' '--temperature 1 --min-p 0.1' ...

TEXT is what the model was trained on. Each further argument holds the flags of one row.
"""

import argparse
import json
import re
import shlex
import subprocess
from pathlib import Path


def words_of(text: str) -> list[str]:
    return re.findall(r"[a-z]+(?:'[a-z]+)*", text.lower().replace("\u2019", "'"))


def repeated_triples(passages: list[list[str]]) -> float:
    """The share of runs of three words that their passage has had before."""
    triples = [list(zip(words, words[1:], words[2:], strict=False)) for words in passages]
    return 1 - sum(len(set(each)) for each in triples) / sum(len(each) for each in triples)


def row(name: str, samples: list[str], known: list[str]) -> str:
    passages = [words_of(sample)[:-1] for sample in samples]  # the length may have cut the last word
    words = [word for passage in passages for word in passage]
    vocabulary = set(known)
    real = sum(word in vocabulary for word in words) / len(words)
    return f"| {name} | {real:.1%} | {repeated_triples(passages):.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("text", type=Path)
    parser.add_argument("rows", nargs=argparse.REMAINDER)
    parser.add_argument("--count", type=int, default=32)
    parser.add_argument("--length", type=int, default=2000)
    parser.add_argument("--scrawl", default="build/scrawl")
    arguments = parser.parse_args()

    text, length = arguments.text.read_text(encoding="utf-8"), arguments.length
    known = words_of(text)
    print("| flags | real words | repeats |\n| --- | --- | --- |")
    pieces = [text[start : start + length] for start in range(0, len(text) - length, length)]
    print(row("the text itself", pieces, known))
    for flags in arguments.rows:
        command = [arguments.scrawl, "sample", arguments.model, "--json", "--seed", "1"]
        command += ["--count", str(arguments.count), "--length", str(length), *shlex.split(flags)]
        samples = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["samples"]
        print(row(f"`{flags}`", samples, known), flush=True)


if __name__ == "__main__":
    main()
