"""The mixers side by side, as Markdown: loss at equal steps, then time and memory by context."""

import argparse
import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sides import Finished, SideFailedError, run


class Mixer(NamedTuple):
    flags: str
    op: str
    longest: int


MIXERS = {
    "softmax": Mixer("--mixer softmax", "attention", 16384),
    "window 32": Mixer("--window 32", "attention", 16384),
    "linear": Mixer("--mixer linear", "linear_attention", 16384),
    "additive": Mixer("--mixer additive", "additive_attention", 2048),
    "sgu": Mixer("--mixer sgu", "spatial_gate", 2048),
}
LOSS_SHAPE = (
    "--preset classic --precision fp32 --layers 2 --heads 3 --width 96 --context 64 --batch 12 "
    "--optimizer muon --lr 0.003 --warmup 20 --schedule linear"
)
SPEED_SHAPE = "--preset classic --precision fp32 --layers 1 --heads 2 --width 64 --batch 1"
CONTEXTS = [256 << doublings for doublings in range(7)]


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"{title}\n")
    for row in [header, ["---"] + ["---:"] * (len(header) - 1), *rows]:
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def print_losses(program: Path, text: Path, steps: int) -> None:
    flags = f"{LOSS_SHAPE} --steps {steps} --eval-every {steps}"
    rows = []
    for name, mixer in MIXERS.items():
        with tempfile.TemporaryDirectory() as folder:
            words = f"{flags} {mixer.flags} --quiet --json".split()
            done = run(program, "train", text, "-o", Path(folder, "run"), *words)
        parameters, loss, seconds = (done.number(key) for key in ("parameters", "val_loss", "seconds"))
        rows.append([name, f"{parameters:,.0f}", f"{loss:.3f}", f"{seconds:.1f}"])
    title = f"Validation loss on {text.name}, from one seed of `scrawl train {flags}`:"
    print_table(title, ["mixer", "parameters", "loss", "seconds"], rows)


def op_milliseconds(done: Finished, op: str) -> float:
    (part,) = (part for part in json.loads(done.output)["ops"] if part["name"] == op)
    return float(part["forward_ms"] + part["backward_ms"])


def print_growth(title: str, columns: dict[str, list[float]]) -> None:
    def cell(values: list[float], index: int) -> str:
        if index >= len(values):
            return ""
        growth = f" ({values[index] / values[index - 1]:.1f}x)" if index else ""
        return f"{values[index]:,.{2 if values[index] < 10 else 0}f}{growth}"

    count = max(len(values) for values in columns.values())
    rows = [[f"{CONTEXTS[i]:,}", *(cell(values, i) for values in columns.values())] for i in range(count)]
    print_table(title, ["context", *columns], rows)


def print_speeds(program: Path, longest: int, seconds: float) -> None:
    results = {
        name: [
            run(
                program,
                "bench",
                *f"{SPEED_SHAPE} {mixer.flags} --context {context} --time {seconds} --json".split(),
            )
            for context in CONTEXTS
            if context <= min(mixer.longest, longest)
        ]
        for name, mixer in MIXERS.items()
    }
    print_growth(
        f"Milliseconds for a step of `scrawl bench {SPEED_SHAPE}`, with the growth for each doubling:",
        {name: [done.number("step_ms") for done in runs] for name, runs in results.items()},
    )
    print_growth(
        "Milliseconds in the mixer's op alone, forward and backward:",
        {name: [op_milliseconds(done, MIXERS[name].op) for done in runs] for name, runs in results.items()},
    )
    print_growth(
        "Peak resident memory of the process, in MB. Its floor is the size of the Python that starts it:",
        {name: [done.megabytes for done in runs] for name, runs in results.items()},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--program", type=Path, default=Path("build/scrawl"))
    parser.add_argument("--steps", type=int, default=600, help="of each training; 0 leaves the losses out")
    parser.add_argument("--longest", type=int, default=CONTEXTS[-1], help="context; 0 leaves the speeds out")
    parser.add_argument(
        "--seconds", type=float, default=0.5, help="for each timing, or three steps if longer"
    )
    options = parser.parse_args()
    try:
        if options.steps > 0:
            print_losses(options.program, options.text, options.steps)
        if options.longest >= CONTEXTS[0]:
            print_speeds(options.program, options.longest, options.seconds)
    except SideFailedError as error:
        sys.exit(f"mixers.py: {error}")


if __name__ == "__main__":
    main()
