"""How a sweep's cost grows with its cells: python scripts/benchmarks/bench_sweeps.py [CELLS]

It plays CELLS (100) and then ten times as many, all on one table of 16 MB. Each stage may cost at
most 12 times the CPU time, and the larger sweep may add less memory than three more tables would.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import fbg_agents

MOST_RATIO, MOST_MEGABYTES = 12, 48
STAGES = "check", "play", "resume", "summarise"


def measure(folder: Path, cells: int) -> tuple[list[float], float]:
    """The CPU seconds of each stage, and the peak of memory so far in MB."""
    problem = {
        "graph": "erdos-renyi:10,p={p},seed=0",
        "losses": f"{folder}/table.npy:order=iid",
        "horizon": 100,
        "grid": {"p": [i / cells for i in range(cells)]},
    }
    experiment = {"seeds": 2, "checkpoints": 10, "agents": ["ucb-n"], "problems": [problem]}
    marks = [time.process_time()]
    for dry_run, played in (True, 0), (False, 2 * cells), (False, 0):
        sweep = fbg_agents.run_experiment(
            experiment, folder=folder / str(cells), workers=1, dry_run=dry_run, progress=False
        )
        assert sweep.played == played
        marks.append(time.process_time())
    assert len(sweep.summary()) == cells
    marks.append(time.process_time())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return np.diff(marks).tolist(), peak / (2**20 if sys.platform == "darwin" else 2**10)


def main(cells: int) -> bool:
    """Print the table, and say whether it is within the limits."""
    with tempfile.TemporaryDirectory() as name:
        np.save(Path(name, "table.npy"), np.random.default_rng(0).random((200_000, 10)))
        measure(Path(name), 2)  # Compiles and imports.
        (few, low), (many, high) = (measure(Path(name), n) for n in (cells, 10 * cells))
    print(f"{'CPU seconds':12}{cells:>8,}{10 * cells:>8,}   ratio")
    for stage, a, b in zip(STAGES, few, many, strict=True):
        print(f"{stage:12}{a:8.2f}{b:8.2f}{b / a:8.1f}")
    print(f"{'peak MB':12}{low:8.0f}{high:8.0f}")
    linear = all(b <= MOST_RATIO * a for a, b in zip(few, many, strict=True))
    return linear and high - low < MOST_MEGABYTES


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 100))
