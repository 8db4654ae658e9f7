"""Time and memory of the readers on random edge lists and tables, against their targets.

Run ``python scripts/benchmarks/bench_reading.py``. The exit status is 1 if a target is missed:
1,000,000 edges load in under 3 s, and ten times the edges, rows or columns cost about ten times as
much.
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

from fbg_gym.graphs import read_graph
from fbg_gym.losses import read_table

MAX_SECONDS = 3.0
MAX_GROWTH = 15.0
"""For ten times the input. Sorting it, and the processor's caches, add a little to ten."""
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
    path = folder / name
    n_arms = n_edges // EDGES_PER_ARM
    rng = np.random.default_rng(0)
    with gzip.open(path, "wt", 1) if name.endswith(".gz") else path.open("w") as stream:
        stream.write(header.format(n_arms=n_arms, n_edges=n_edges))
        for start in range(0, n_edges, 100_000):
            size = min(100_000, n_edges - start)
            stream.write((line * size).format(*rng.integers(1, n_arms + 1, 2 * size).tolist()))
    return path


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def write_table(folder: Path, n_rows: int, n_columns: int) -> Path:
    path, header = folder / "table.csv", ",".join(f"arm{at}" for at in range(n_columns))
    losses = np.random.default_rng(0).random((n_rows, n_columns))
    np.savetxt(path, losses, "%.4f", ",", header=header, comments="")
    return path


def measure_here(path: Path) -> None:
    """Print the CPU seconds of one read and how far it raised the peak memory."""
    if path.name == "table.csv":  # Choosing every other column by name is part of the work.
        with path.open() as stream:
            columns = stream.readline().strip().split(",")[::2]
    memory = peak_megabytes()
    start = time.process_time()
    if path.name == "table.csv":
        read_table(path, drop=columns)
    else:
        read_graph(path, directed=True, self_loops="add")
    print(time.process_time() - start, peak_megabytes() - memory)


def measure(kind: str, *size: int) -> float:
    """Read in a new process, so that the peak memory is that of this read alone."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path = write_table(folder, *size) if kind == "table" else write_edges(folder, kind, *size)
        output = subprocess.check_output([sys.executable, __file__, "--file", path], text=True)
    seconds, megabytes = map(float, output.split())
    shape = " x ".join(f"{count:,}" for count in size)
    print(f"{kind:14} {shape:>14} {seconds:6.2f} CPU s {megabytes:6.0f} MB", flush=True)
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", type=Path, help="measure this file only")
    parser.add_argument("--full", action="store_true", help="also read 10,000,000 edges")
    options = parser.parse_args()
    if options.file:
        measure_here(options.file)
        return 0
    million = {kind: measure(kind, 1_000_000) for kind in KINDS}
    missed = [f"{kind} in under 3 s" for kind, cost in million.items() if cost >= MAX_SECONDS]
    growth = {
        "edges": million["numbers"] / measure("numbers", 100_000),
        "rows": measure("table", 200_000, 10) / measure("table", 20_000, 10),
        "columns": measure("table", 10, 200_000) / measure("table", 10, 20_000),
    }
    if options.full:
        growth["edges, from a million"] = measure("numbers", 10_000_000) / million["numbers"]
    for name, factor in growth.items():
        print(f"Ten times the {name}: {factor:.1f} times the time")
    missed += [f"linear in {name}" for name, factor in growth.items() if factor > MAX_GROWTH]
    print(f"Missed: {', '.join(missed)}" if missed else "All targets met")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
