"""What the checks and the benchmarks of pretrained models share. It does not import PyTorch."""

import os
import re
from pathlib import Path

from sides import run

SMOLLM2 = "hf:HuggingFaceTB/SmolLM2-135M"


def folder_of(program: Path, model: str) -> Path:
    """The files that both sides read. scrawl downloads a hub's model, by default beside the program."""
    if not model.startswith("hf:"):
        return Path(model)
    cache = os.environ.setdefault("SCRAWL_CACHE", str(program.parent / "models"))
    run(program, "info", model)
    return Path(cache, model.removeprefix("hf:"))


def clean_text(path: Path) -> str:
    """With \\n for every line end, and without a byte-order mark or Project Gutenberg's header and licence.

    A file that is not UTF-8 is taken for Latin-1. Both sides get the result, so neither side's reader counts.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = path.read_text(encoding="latin-1")
    text = re.split(r"(?m)^\*\*\* ?START OF TH.*\n+", text)[-1]
    return re.split(r"(?m)^(?:\*\*\* ?END OF TH|End of (?:the )?Project Gutenberg)", text)[0]
