"""The sides of a benchmark, each in a process of its own."""

import json
import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType

FEWEST_STEPS = 2


class SideFailedError(Exception):
    pass


def start(command: Sequence[object]) -> subprocess.Popen[str]:
    words = [str(word) for word in command]
    print("  " + shlex.join(words), file=sys.stderr)
    try:
        return subprocess.Popen(
            words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, errors="replace"
        )
    except OSError as error:
        raise SideFailedError(f"cannot start {words[0]}: {error.strerror}") from error


def finish(process: subprocess.Popen[str]) -> tuple[str, float]:
    """The rest of the output, and the peak resident memory in MB.

    Linux starts a child's peak at its parent's, which is why this process never imports PyTorch.
    """
    assert process.stdin is not None and process.stdout is not None
    process.stdin.close()
    with process.stdout:
        output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SideFailedError(f"status {process.returncode} from {process.args!r}")
    return output, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


@dataclass(frozen=True)
class Finished:
    output: str
    megabytes: float
    seconds: float

    def number(self, key: str) -> float:
        return float(json.loads(self.output)[key])


def run(*command: object) -> Finished:
    began = time.perf_counter()
    output, megabytes = finish(start(command))
    return Finished(output, megabytes, time.perf_counter() - began)


class PyTorch:
    """A warmed-up script that sleeps between its turns, so compiling is paid for once."""

    def __init__(self, *flags: object, script: str = "torch_steps.py") -> None:
        self.process = start([sys.executable, Path(__file__).with_name(script), *flags])
        self.answer()
        self.megabytes = 0.0  # known once it has ended

    def answer(self) -> str:
        assert self.process.stdout is not None
        line: str = self.process.stdout.readline()
        if not line:
            finish(self.process)
        return line

    def step_seconds(self, steps: int, seconds: float = 0) -> list[float]:
        assert self.process.stdin is not None
        print(steps, seconds, file=self.process.stdin, flush=True)
        return [float(value) for value in json.loads(self.answer())]

    def step_ms(self, seconds: float) -> float:
        return 1000 * statistics.median(self.step_seconds(FEWEST_STEPS, seconds))

    def __enter__(self) -> "PyTorch":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self.process.returncode is None:
            _, self.megabytes = finish(self.process)
