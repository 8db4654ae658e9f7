"""Time and memory of read_graph on random edge lists, against its targets.

Run ``python scripts/bench_reading.py``. The exit status is 1 if a target is missed:
1,000,000 edges load in under 3 s, and ten times the edges cost about ten times as much.
"""

import argparse
import gzip
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from fbg_gym.graphs.readers import read_graph

MAX_SECONDS = 3.0
MAX_GROWTH = 15.0
"""For ten times the edges. Sorting them, and the processor's caches, add a little to ten."""
EDGES_PER_ARM = 20

KINDS = {
    "numbers": ("edges.txt", "", "{} {}\n"),
    "numbers, gzip": ("edges.txt.gz", "# Directed graph\n", "{}\t{}\n"),
    "names": ("edges.csv", "Source,Target\n", "user {},user {}\n"),
    "DIMACS": ("edges.col", "p edge {n_arms} {n_edges}\n", "e {} {}\n"),
}


def write_edges(folder: Path, kind: str, n_edges: int) -> Path:
    """Write random edges, in no order, a block at a time."""
    name, header, line = KINDS[kind]
    path, n_arms, rng = folder / name, n_edges // EDGES_PER_ARM, np.random.default_rng(0)
    with gzip.open(path, "wt", 1) if name.endswith(".gz") else path.open("w") as stream:
        stream.write(header.format(n_arms=n_arms, n_edges=n_edges))
        for start in range(0, n_edges, 100_000):
            size = min(100_000, n_edges - start)
            stream.write((line * size).format(*rng.integers(1, n_arms + 1, 2 * size).tolist()))
    return path


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def measure_here(path: str) -> None:
    """Print the CPU seconds of one read and how far it raised the peak memory."""
    memory, start = peak_megabytes(), time.process_time()
    read_graph(path)
    print(time.process_time() - start, peak_megabytes() - memory)


def measure(kind: str, n_edges: int) -> tuple[float, float]:
    """Read in a new process, so that the peak memory is that of this read alone."""
    with tempfile.TemporaryDirectory() as folder:
        path = write_edges(Path(folder), kind, n_edges)
        output = subprocess.check_output([sys.executable, __file__, "--file", path], text=True)
    seconds, megabytes = map(float, output.split())
    print(f"{kind:14} {n_edges:>11,} edges {seconds:6.2f} CPU s {megabytes:6.0f} MB", flush=True)
    return seconds, megabytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", help="measure this file only")
    parser.add_argument("--full", action="store_true", help="also read 20,000,000 edges")
    options = parser.parse_args()
    if options.file:
        measure_here(options.file)
        return 0
    million = {kind: measure(kind, 1_000_000) for kind in KINDS}
    missed = [f"{kind} in under 3 s" for kind, cost in million.items() if cost[0] >= MAX_SECONDS]
    growth = np.divide(measure("numbers", 10_000_000), million["numbers"])
    print(f"Ten times the edges: {growth[0]:.1f} times the time, {growth[1]:.1f} times the memory")
    if growth.max() > MAX_GROWTH:
        missed.append("linear growth")
    if options.full:
        measure("numbers", 20_000_000)
    print(f"Missed: {', '.join(missed)}" if missed else "All targets met")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
