"""Measuring the sides of a benchmark in turns, and repeating the rounds that a busy host spoiled.

A busy host does not slow the sides alike, so it changes their ratio too. It shows in two ways. Other
programs take the cores, which a short probe between the rounds notices. Or other virtual machines share the
cores' units and caches, which only makes a side slower than in its best round. A host that is equally slow
throughout, with nothing else running in this system, cannot be told from a slow CPU.
"""

import hashlib
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

PROBE_SECONDS = 0.3
LEAST_FREE_SHARE = 0.9
MOST_SLOWDOWN = 1.1


def free_share(threads: int) -> float:
    """The share of the time that `threads` threads get a core each, if they ask for all of it."""
    block = bytes(1 << 20)

    def spin(_: int) -> float:
        began, used = time.perf_counter(), time.thread_time()
        while time.perf_counter() - began < PROBE_SECONDS:
            hashlib.sha256(block)  # lets go of the interpreter's lock
        return (time.thread_time() - used) / (time.perf_counter() - began)

    with ThreadPoolExecutor(threads) as pool:
        return statistics.fmean(pool.map(spin, range(threads)))


@dataclass(frozen=True)
class Round:
    times: list[float]  # one for each side
    free_share: float  # the lower of before and after

    def slowdown(self, rounds: Sequence["Round"]) -> float:
        """Of the side that is furthest from its best."""
        return max(own / min(other.times[side] for other in rounds) for side, own in enumerate(self.times))

    def is_busy(self, rounds: Sequence["Round"]) -> bool:
        return self.free_share < LEAST_FREE_SHARE or self.slowdown(rounds) > MOST_SLOWDOWN


@dataclass(frozen=True)
class Turns:
    rounds: list[Round]
    busy: bool

    def median(self, side: int) -> float:
        return statistics.median(one.times[side] for one in self.rounds)

    def ratio(self, above: int, below: int) -> str:
        """The ratio of two sides' medians, and the range of the rounds' own ratios."""
        each = [one.times[above] / one.times[below] for one in self.rounds]
        text = f"{self.median(above) / self.median(below):.2f}x ({min(each):.2f} to {max(each):.2f})"
        return f"{text}, **busy host**" if self.busy else text


def in_turns(sides: Sequence[Callable[[], float]], *, rounds: int, repeats: int, threads: int) -> Turns:
    """Takes rounds until `rounds` of them are quiet or the repeats are used up, and keeps the quietest.

    Each side returns a time. Their order flips every round, so that drift favours none.
    """
    taken: list[Round] = []
    before = free_share(threads)
    while True:
        order = sorted(range(len(sides)), reverse=len(taken) % 2 == 1)
        times = {side: sides[side]() for side in order}
        after = free_share(threads)
        taken.append(Round([times[side] for side in sorted(times)], min(before, after)))
        before = after
        if len(taken) < rounds:
            continue
        kept = sorted(taken, key=lambda one: (one.is_busy(taken), one.slowdown(taken)))[:rounds]
        busy = kept[-1].is_busy(taken)
        if not busy or len(taken) >= rounds + repeats:
            return Turns(kept, busy)
        print("  The host looks busy, so there is another round.", file=sys.stderr)
