"""CPU time per round of ``compare``, beside hand-written NumPy and JAX, and three libraries.

Run ``python scripts/benchmarks/bench_speed.py``; docs/speed.md says how to install the peers. The
exit status is 1 if a peer is missing or reaches another regret, or if a target is missed: 2x the
faster of NumPy and JAX in geometric mean, 1.2x in every cell, and 100x SMPyBandits up to 100 arms.

Each cell has 64 seeds and Bernoulli losses whose means are drawn once, uniformly. The agents for
graphs play on one undirected Erdős-Rényi graph with p = 0.3. Ours is all of ``compare(workers=1)``:
checks, each run's set-up and the regret curves, in float64 and with random ties. speed_numpy.py and
speed_jax.py are written for these cells alone: they use float32, give ties to the first arm and
return only the final regret. The libraries in speed_libraries.py play 2,000 rounds on a few seeds,
and have no rules for graphs.

In a turn each contender runs once, with ours between NumPy and JAX. Leads are taken within a turn,
because the speed of a shared machine drifts by a quarter or more. A figure is the median of five
turns, or of as many as fill 30 s.

Each peer's mean regret must be within four standard errors, or 1%, of ours at the same horizon. The
libraries' Exp3 is exempt, since it is the form that estimates gains and mixes in exploration.
"""

import argparse
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

# One thread each, or idle threads that spin would count against the peers.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", JAX_PLATFORMS="cpu")
os.environ["XLA_FLAGS"] = " ".join(
    [
        "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512",
        *os.environ.get("XLA_FLAGS", "").split(),
    ]
)

import numpy as np
import speed_libraries
import speed_numpy

import fbg_agents
from fbg_gym.arrays import Floats
from fbg_gym.graphs import FeedbackGraph, families, invariants
from fbg_gym.graphs.random import erdos_renyi
from fbg_gym.losses import Bernoulli

SEEDS = 64
TURN_SECONDS = 6
"""Cells whose turns are shorter get more of them, since short runs are the noisiest."""
HORIZONS = {10: 100_000, 100: 50_000, 1000: 20_000}
COSTLY_HORIZONS = {10: 20_000, 100: 10_000, 1000: 2_000}  # Where the peers would take too long.
LIBRARY_HORIZON, LIBRARY_SEEDS = 2_000, {10: 8, 100: 3, 1000: 1}
RULES = {
    "ucb1": "ucb",
    "exp3": "exp3",
    "ts": "thompson",
    "ucb-n": "ucb",
    "exp3-set": "exp3",
    "ts-n": "thompson",
}
BANDITS = ("ucb1", "exp3", "ts")
MODULES = {
    "NumPy": "numpy",
    "JAX": "jax",
    "SMPyBandits": "SMPyBandits",
    "river": "river",
    "PyMAB": "pymab",
}


class Contender(NamedTuple):
    play: Callable[[], Any]
    """Gives each seed's final regret. It is compiled already."""
    horizon: int


class Timing(NamedTuple):
    nanoseconds: Floats
    """CPU time per round of one seed, in each turn."""
    regrets: Floats


class Lead(NamedTuple):
    """The time of the faster of NumPy and JAX over ours."""

    median: float
    """Of the turns."""
    best: float
    """Between the best runs, which may have met the machine in different states."""


def timed(contenders: dict[str, Contender], turns: int) -> dict[str, Timing]:
    """Run each once a turn. A shared machine's speed drifts, so compare times within a turn."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    regrets = {}
    end = time.process_time() + turns * TURN_SECONDS
    while len(times["Ours"]) < turns or time.process_time() < end:
        for name, (play, horizon) in contenders.items():
            start = time.process_time()
            regrets[name] = np.asarray(play())
            times[name].append(1e9 * (time.process_time() - start) / (horizon * len(regrets[name])))
    return {name: Timing(np.array(times[name]), regrets[name]) for name in contenders}


class Cell:
    """One algorithm on one problem."""

    def __init__(self, agent: str, k: int, horizon: int | None = None) -> None:
        self.agent, self.k = agent, k
        costly = RULES[agent] == "thompson" or (agent, k) == ("exp3-set", 1000)
        self.horizon = horizon or (COSTLY_HORIZONS if costly else HORIZONS)[k]
        self.means = np.random.default_rng(0).random(k)
        graph = (
            families.bandit(k)
            if agent in BANDITS
            else erdos_renyi(k, p=0.3, directed=False, seed=0)
        )
        assert isinstance(graph, FeedbackGraph)
        self.graph = graph

    def ours(self, horizon: int, seeds: int = SEEDS) -> Floats:
        results = fbg_agents.compare(
            "FeedbackGraph-Uninformed-v0",
            [self.agent],
            graph=self.graph,
            losses=Bernoulli(self.means),
            horizon=horizon,
            seeds=seeds,
            workers=1,
            progress=False,
        )
        return results.final_regret(self.agent)

    def contender(self, name: str) -> Contender:
        """Ours, or a peer."""
        rule = RULES[self.agent]
        if name == "Ours":
            self.ours(3, 1)  # Compiles it.
            return Contender(partial(self.ours, self.horizon), self.horizon)
        if name in speed_libraries.LIBRARIES:
            run = partial(speed_libraries.regrets, name, rule, self.means)
            run(2, 1)  # Imports it.
            seeds = LIBRARY_SEEDS[self.k] * (4 if name == "PyMAB" else 1)  # It has a set-up cost.
            return Contender(partial(run, LIBRARY_HORIZON, seeds), LIBRARY_HORIZON)
        mas = invariants.mas_number(self.graph, time_limit=0).upper
        eta = math.sqrt(2 * math.log(self.k) / (mas * self.horizon))
        dense = None if self.agent in BANDITS else self.graph.to_numpy()
        problem = rule, self.means, dense, self.horizon, SEEDS, eta
        if name == "NumPy":
            return Contender(partial(speed_numpy.regrets, *problem), self.horizon)
        import speed_jax

        return Contender(speed_jax.compile_regrets(*problem), self.horizon)


def agree(ours: Floats, theirs: Floats) -> bool:
    """Whether the mean regrets are within four standard errors, or 1% for how ties are broken."""
    spread = max(ours.std(ddof=1), theirs.std())
    error = spread * math.sqrt(1 / len(ours) + 1 / len(theirs))
    return bool(abs(ours.mean() - theirs.mean()) <= max(4 * error, 0.01 * ours.mean()))


def measure(cell: Cell, peers: list[str], turns: int, faults: list[str]) -> Lead | None:
    """Print a cell's row and note its faults."""
    rivals = [name for name in peers if name not in speed_libraries.LIBRARIES]
    libraries = [name for name in peers if name not in rivals and cell.agent in BANDITS]
    order = [*rivals[:1], "Ours", *rivals[1:], *libraries]  # Ours runs next to both rivals.
    timings = timed({name: cell.contender(name) for name in order}, turns)
    ours, where = timings["Ours"], f"{cell.agent} at K = {cell.k}"
    for name in rivals + libraries:
        reference = ours.regrets if name in rivals else cell.ours(LIBRARY_HORIZON)
        other_rule = name in libraries and cell.agent == "exp3"  # It estimates gains, and explores.
        if not other_rule and not agree(reference, timings[name].regrets):
            theirs = timings[name].regrets.mean()
            mine = reference.mean()
            faults.append(f"{where}: {name} has regret {theirs:.1f}, and we have {mine:.1f}")
    times = {name: f"{np.median(timing.nanoseconds):,.0f}" for name, timing in timings.items()}
    over = {name: np.median(timings[name].nanoseconds / ours.nanoseconds) for name in libraries}
    if cell.k <= 100 and over.get("SMPyBandits", math.inf) < 100:
        faults.append(f"{where} is under 100x SMPyBandits")
    lead, shown = None, ""
    if rivals:
        faster = np.min([timings[name].nanoseconds for name in rivals], axis=0)
        leads = faster / ours.nanoseconds
        lead = Lead(float(np.median(leads)), faster.min() / ours.nanoseconds.min())
        shown = f"**{lead.median:.1f}x** ({leads.min():.1f}-{leads.max():.1f})"
        if lead.median < 1.2:
            faults.append(f"{where} is under 1.2x")
    columns = [cell.agent, f"{cell.k:,}", f"{cell.horizon:,}"]
    columns += [*(times.get(name, "") for name in ("Ours", "NumPy", "JAX")), shown]
    columns += [f"{over[name]:,.0f}x" if name in over else "" for name in speed_libraries.LIBRARIES]
    regrets = " / ".join(f"{timings[name].regrets.mean():,.0f}" for name in ["Ours", *rivals])
    print("|", " | ".join([*columns, regrets]), "|", flush=True)
    return lead


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", nargs="+", choices=RULES, default=list(RULES))
    parser.add_argument("--arms", nargs="+", type=int, choices=HORIZONS, default=list(HORIZONS))
    parser.add_argument("--peers", nargs="*", choices=MODULES, default=list(MODULES))
    parser.add_argument("--horizon", type=int, help="rounds, in place of each cell's own")
    parser.add_argument("--turns", type=int, default=5, help="the least number in each cell")
    options = parser.parse_args()
    if options.turns < 1:
        parser.error("--turns must be at least 1")
    if options.horizon is not None and options.horizon < 1:
        parser.error("--horizon must be at least 1")
    if hasattr(os, "sched_setaffinity"):  # XLA sizes its thread pools by the cores it may use.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    peers = [name for name in MODULES if name in options.peers and find_spec(MODULES[name])]
    faults = [f"{name} is not installed" for name in options.peers if name not in peers]
    print(
        "| Agent | K | T | Ours, ns | NumPy, ns | JAX, ns | Lead (range) | Over SMPyBandits "
        "| Over river | Over PyMAB | Regret: ours / NumPy / JAX |\n"
        "|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|"
    )
    cells = [Cell(agent, k, options.horizon) for agent in options.agents for k in options.arms]
    leads = [
        lead for cell in cells if (lead := measure(cell, peers, options.turns, faults)) is not None
    ]
    if leads:
        medians, bests = zip(*leads, strict=True)
        mean = statistics.geometric_mean(medians)
        reached = sum(lead >= 3 for lead in medians)
        print(f"\nThe lead is {mean:.2f}x in geometric mean, and {min(medians):.2f}x at least.")
        print(f"Between best runs: {statistics.geometric_mean(bests):.2f}x and {min(bests):.2f}x.")
        print(f"{reached} of {len(leads)} cells reach 3x.")
        if mean < 2:
            faults.append("the geometric mean is under 2x")
    for fault in faults:
        print(f"MISSED: {fault}.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
