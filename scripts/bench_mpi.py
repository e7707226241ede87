"""Times two ranks of one thread against one, in turns, and calculates what a cluster would give.

It prints Markdown. Run it on a quiet machine with two free cores.
"""

import argparse
import json
import math
import subprocess
import sys
from dataclasses import dataclass
from statistics import median

SIZES = ("layers", "heads", "width", "context", "batch")
NODES = (2, 4, 8, 16, 32, 64)
GIGABITS = (1, 10)
BUCKETS = 12  # as in src/step/buckets.c
LATENCY = 1e-4  # seconds; assumed
MEETINGS = 5  # of a few bytes, in each step
PAYS = 0.5


@dataclass
class Step:
    seconds: float
    parameters: int


def measure(options: argparse.Namespace, ranks: int) -> Step:
    sizes = [f"--{name}={size}" for name, size in zip(SIZES, options.shape.split(","), strict=True)]
    launcher = [
        "mpirun",
        "--allow-run-as-root",
        "--oversubscribe",
        "--mca",
        "pml",
        "ob1",
        "--mca",
        "btl",
        "self,vader",
        "-n",
        str(ranks),
    ]
    flags = [
        "--preset=classic",
        *sizes,
        "--threads=1",
        "--precision=fp32",
        f"--steps={options.steps}",
        "--json",
    ]
    command = [*launcher, options.program, "bench", *flags]
    print(" ".join(command), file=sys.stderr)
    result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return Step(result["step_ms"] / 1000, result["parameters"])


def bytes_sent(parameters: int, nodes: int) -> float:
    """By each rank in a step: its floats to be added up, and then its part of the sum to all others."""
    return 2 * 4 * parameters * (nodes - 1) / nodes


@dataclass
class Cluster:
    sequence_seconds: float  # on one core
    parameters: int
    cores: int

    def compute(self, sequences: int) -> float:
        return sequences * self.sequence_seconds / self.cores

    def efficiency(self, batch: int, nodes: int, gigabits: int) -> float:
        """Sending overlaps the backward pass of each core's last sequence; the last bucket never does."""
        own = math.ceil(batch / nodes)
        sending = bytes_sent(self.parameters, nodes) * 8 / (gigabits * 1e9)
        sending += 2 * BUCKETS * LATENCY
        backward = 2 / 3 * self.compute(min(own, self.cores))
        waiting = max(sending - backward, sending / BUCKETS) + MEETINGS * math.log2(nodes) * LATENCY
        return self.compute(batch) / (nodes * (self.compute(own) + waiting))

    def pays_up_to(self, batch: int, gigabits: int) -> str:
        paying = [nodes for nodes in NODES if self.efficiency(batch, nodes, gigabits) >= PAYS]
        return f"{max(paying)} nodes" if paying else "1 node"


def print_table(head: list[str], rows: list[list[str]]) -> None:
    for row in (head, ["---"] * len(head), *rows):
        print("| " + " | ".join(row) + " |")
    print()


def print_calculation(cluster: Cluster, batch: int) -> None:
    print(
        "This table is a calculation, not a measurement. "
        "It gives the speed of n nodes over n times that of one,\n"
        f"for AdamW on nodes of {cluster.cores} such cores, with the whole bandwidth and "
        f"{LATENCY * 1000:g} ms of latency.\nA cluster stops paying below {PAYS:.0%}.\n"
    )
    columns = [(size, gigabits) for size in (batch, 8 * batch, 64 * batch) for gigabits in GIGABITS]
    rows = [
        [str(nodes), f"{bytes_sent(cluster.parameters, nodes) / 1e6:.1f}"]
        + [f"{cluster.efficiency(size, nodes, gigabits):.0%}" for size, gigabits in columns]
        for nodes in NODES
    ]
    rows.append(["pays up to", ""] + [cluster.pays_up_to(*column) for column in columns])
    head = [f"batch {size}, {gigabits} Gbit/s" for size, gigabits in columns]
    print_table(["nodes", "MB sent a step by each", *head], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="scrawl, built with MPI")
    parser.add_argument("--shape", default="6,6,384,256,8", help=",".join(SIZES))
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--steps", type=int, default=2, help="timed in a turn, after one that warms up")
    parser.add_argument("--cores", type=int, default=4, help="of a node, in the calculation")
    options = parser.parse_args()

    turns = [(measure(options, 1), measure(options, 2)) for _ in range(options.turns)]
    alone, paired = (median(turn[side].seconds for turn in turns) for side in (0, 1))
    gains = [one.seconds / two.seconds for one, two in turns]
    parameters = turns[0][0].parameters
    gain = f"{median(gains):.2f}x ({min(gains):.2f} to {max(gains):.2f})"
    print_table(
        [",".join(SIZES), "parameters", "one rank", "two ranks", f"gain, median of {options.turns} turns"],
        [[options.shape, f"{parameters:,}", f"{alone * 1000:.0f} ms", f"{paired * 1000:.0f} ms", gain]],
    )
    batch = int(options.shape.split(",")[-1])
    print_calculation(Cluster(alone / batch, parameters, options.cores), batch)


if __name__ == "__main__":
    main()
