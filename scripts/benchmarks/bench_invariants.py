"""Prove the known invariants of public graphs, against the clock and against networkx.

    python scripts/benchmarks/bench_invariants.py FOLDER [figures] [cliques] [facebook] [large]

FOLDER holds the graphs and expected.json, and defaults to $FBG_TEST_DATA. Times are wall times
with the compiled code already cached. The exit status is 1 if a target is missed.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from fbg_gym.graphs import FeedbackGraph
from fbg_gym.graphs.invariants import (
    clique_cover_number,
    domination_number,
    independence_number,
    mas_number,
)
from fbg_gym.graphs.readers import read_graph

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "alpha": independence_number,
    "gamma": domination_number,
    "mas": mas_number,
    "clique_cover": clique_cover_number,
}
OF_COMPLEMENT = {"clique_number": "alpha", "chromatic_number": "clique_cover"}


def timed(function: Callable[..., Any], *args: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*args, **options), time.perf_counter() - start


def complement(graph: FeedbackGraph) -> FeedbackGraph:
    return FeedbackGraph(1 - graph.to_numpy())


def graphs(folder: Path) -> Iterator[tuple[str, FeedbackGraph, dict[str, Any]]]:
    for name, facts in json.loads((folder / "expected.json").read_text()).items():
        if "nodes" in facts:
            yield name, read_graph(folder / name, directed=facts["directed"]), facts


def figures(folder: Path) -> bool:
    """At least 90% of the figures proved within 10 s each, and none excluded."""
    proved = 0
    wrong = 0
    times = []
    for name, graph, facts in graphs(folder):
        for key in (key for key in (*FUNCTIONS, *OF_COMPLEMENT) if key in facts):
            subject = complement(graph) if key in OF_COMPLEMENT else graph
            found, seconds = timed(FUNCTIONS[OF_COMPLEMENT.get(key, key)], subject, time_limit=10)
            wrong += not found.lower <= facts[key] <= found.upper
            proved += found.exact and seconds <= 10
            times.append(seconds)
            if seconds > 0.5 or found.lower != facts[key] or not found.exact:
                print(f"  {name} {key}: {found} (known: {facts[key]}) in {seconds:.2f} s")
    print(
        f"Proved {proved} of {len(times)} figures and excluded {wrong}: median "
        f"{np.median(times) * 1000:.1f} ms, slowest {max(times):.2f} s, {sum(times):.1f} s in all"
    )
    return proved >= 0.9 * len(times) and not wrong


def cliques(folder: Path) -> bool:
    """Each DIMACS clique number in under 2 s, and in all 10 times faster than networkx."""
    ours = []
    theirs = []
    right = True
    for name, graph, facts in graphs(folder):
        if "clique_number" in facts:
            found, seconds = timed(independence_number, complement(graph))
            network = graph.to_networkx()
            network.remove_edges_from(list(nx.selfloop_edges(network)))
            (_, size), baseline = timed(nx.max_weight_clique, network, weight=None)
            right &= found.exact and found.lower == size == facts["clique_number"]
            ours.append(seconds)
            theirs.append(baseline)
            print(f"  {name}: {found} in {seconds:.3f} s; networkx {baseline:.3f} s")
    print(f"Cliques: {sum(ours):.2f} s; networkx {sum(theirs):.1f} s")
    return right and max(ours) < 2 and 10 * sum(ours) <= sum(theirs)


def facebook(folder: Path) -> bool:
    """ego-Facebook: gamma = 10, and alpha within 3%, in 30 s together."""
    graph = read_graph(folder / "facebook_combined.txt", directed=False)
    gamma, first = timed(domination_number, graph, time_limit=4)
    alpha, second = timed(independence_number, graph, time_limit=25)
    print(f"ego-Facebook: gamma {gamma} in {first:.2f} s, alpha {alpha} in {second:.1f} s")
    close = alpha.upper <= 1.03 * alpha.lower
    return bool(close and gamma.lower == gamma.upper == 10 and first + second <= 30)


def large(folder: Path) -> bool:
    """On 100,000 arms and 1,000,000 random edges, a limit of 5 s is kept to within 1 s."""
    rng = np.random.default_rng(0)
    graph = FeedbackGraph.from_edges(100_000, *rng.integers(100_000, size=(2, 1_000_000)))
    slowest = 0.0
    for key, function in FUNCTIONS.items():
        greedy, first = timed(function, graph, time_limit=0)
        found, second = timed(function, graph, time_limit=5)
        slowest = max(slowest, second)
        print(f"  {key}: {greedy} in {first:.2f} s; with 5 s, {found} in {second:.2f} s")
    return slowest < 6


def warm_up() -> None:
    """Load the compiled code, so that no figure is charged for it."""
    sample = FeedbackGraph(np.random.default_rng(0).random((300, 300)) < 0.02)
    for function in FUNCTIONS.values():
        function(sample, time_limit=1)


def main(arguments: list[str]) -> int:
    benchmarks = {each.__name__: each for each in (figures, cliques, facebook, large)}
    chosen = [name for name in arguments if name in benchmarks] or list(benchmarks)
    folders = [name for name in arguments if name not in benchmarks]
    folder = Path(folders[0] if folders else os.environ.get("FBG_TEST_DATA", "."))
    if not (folder / "expected.json").is_file():
        sys.exit(f"{folder} has no expected.json.\n\n{__doc__}")
    warm_up()
    missed = [name for name in chosen if not benchmarks[name](folder)]
    print(f"Missed: {', '.join(missed)}" if missed else "All targets met")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
