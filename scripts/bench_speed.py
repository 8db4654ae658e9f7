"""CPU time per round of ``compare``, beside hand-written NumPy and JAX, SMPyBandits and river.

Run ``python scripts/bench_speed.py``; docs/speed.md says how to install the peers. The exit status
is 1 if a peer is missing or reaches another regret, or if a target is missed: 2x the faster of
NumPy and JAX in geometric mean, 1x in every cell, and 100x SMPyBandits up to 100 arms.
"""

import argparse
import importlib.util
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

# One thread each, or idle threads that spin would count against the peers.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", JAX_PLATFORMS="cpu")
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512"

import numpy as np
import speed_libraries
import speed_numpy

import fbg_agents
from fbg_gym._arrays import Floats
from fbg_gym.graphs import FeedbackGraph, families, invariants
from fbg_gym.graphs.random import erdos_renyi
from fbg_gym.losses import Bernoulli

SEEDS = 64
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
MODULES = {"NumPy": "numpy", "JAX": "jax", "SMPyBandits": "SMPyBandits", "river": "river"}


class Contender(NamedTuple):
    play: Callable[[], Any]
    """Gives each seed's final regret. It is compiled already."""
    horizon: int


class Timing(NamedTuple):
    nanoseconds: float
    """CPU time per round of one seed."""
    regrets: Floats


def timed(contenders: dict[str, Contender], turns: int) -> dict[str, Timing]:
    """Each one's best run. They take turns, so a busy spell of the machine falls on all alike.

    A turn is as many runs as start within half a second.
    """
    timings: dict[str, list[Timing]] = {name: [] for name in contenders}
    for name, (play, horizon) in [*contenders.items()] * turns:
        end = time.process_time() + 0.5
        while (start := time.process_time()) < end:
            regrets = np.asarray(play())
            spent = time.process_time() - start
            timings[name].append(Timing(1e9 * spent / (horizon * len(regrets)), regrets))
    return {name: min(runs, key=lambda run: run.nanoseconds) for name, runs in timings.items()}


class Cell:
    """One algorithm on one problem."""

    def __init__(self, agent: str, k: int) -> None:
        self.agent, self.k = agent, k
        costly = RULES[agent] == "thompson" or (agent, k) == ("exp3-set", 1000)
        self.horizon = (COSTLY_HORIZONS if costly else HORIZONS)[k]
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
            return Contender(partial(run, LIBRARY_HORIZON, LIBRARY_SEEDS[self.k]), LIBRARY_HORIZON)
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


def measure(cell: Cell, peers: list[str], turns: int, faults: list[str]) -> float | None:
    """Print a cell's row and note its faults. Returns our lead over the faster of NumPy and JAX."""
    if cell.agent not in BANDITS:
        peers = [name for name in peers if name not in speed_libraries.LIBRARIES]
    timings = timed({name: cell.contender(name) for name in ["Ours", *peers]}, turns)
    ours, where = timings.pop("Ours"), f"{cell.agent} at K = {cell.k}"
    times, regrets = {}, [ours.regrets.mean()]
    for name, timing in timings.items():
        library = name in speed_libraries.LIBRARIES
        reference = cell.ours(LIBRARY_HORIZON) if library else ours.regrets
        times[name] = timing.nanoseconds
        regrets += [] if library else [timing.regrets.mean()]
        other_rule = library and cell.agent == "exp3"  # Theirs estimates gains, and explores.
        if not other_rule and not agree(reference, timing.regrets):
            theirs, mine = timing.regrets.mean(), reference.mean()
            faults.append(f"{where}: {name} has regret {theirs:.1f}, and we have {mine:.1f}")
    leads = {name: value / ours.nanoseconds for name, value in times.items()}
    lead = min((leads[name] for name in ("NumPy", "JAX") if name in leads), default=None)
    if lead is not None and lead < 1:
        faults.append(f"{where} is under 1x")
    if cell.k <= 100 and leads.get("SMPyBandits", math.inf) < 100:
        faults.append(f"{where} is under 100x SMPyBandits")
    columns = [cell.agent, f"{cell.k:,}", f"{cell.horizon:,}", f"{ours.nanoseconds:,.0f}"]
    columns += [f"{times[name]:,.0f}" if name in times else "" for name in ("NumPy", "JAX")]
    columns += ["" if lead is None else f"**{lead:.1f}x**"]
    columns += [
        f"{leads[name]:,.0f}x" if name in leads else "" for name in ("SMPyBandits", "river")
    ]
    print("|", " | ".join([*columns, " / ".join(f"{r:,.0f}" for r in regrets)]), "|", flush=True)
    return lead


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", nargs="+", choices=RULES, default=list(RULES))
    parser.add_argument("--arms", nargs="+", type=int, choices=HORIZONS, default=list(HORIZONS))
    parser.add_argument("--peers", nargs="*", choices=MODULES, default=list(MODULES))
    parser.add_argument("--turns", type=int, default=3, help="of each contender in each cell")
    options = parser.parse_args()
    if options.turns < 1:
        parser.error("--turns must be at least 1")
    if hasattr(os, "sched_setaffinity"):  # XLA sizes its thread pools by the cores it may use.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    peers = [name for name in options.peers if importlib.util.find_spec(MODULES[name])]
    faults = [f"{name} is not installed" for name in options.peers if name not in peers]
    print(
        "| Agent | K | T | Ours, ns | NumPy, ns | JAX, ns | Lead | Over SMPyBandits | Over river "
        "| Regret: ours / NumPy / JAX |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|"
    )
    cells = [Cell(agent, k) for agent in options.agents for k in options.arms]
    leads = [
        lead for cell in cells if (lead := measure(cell, peers, options.turns, faults)) is not None
    ]
    if leads:
        mean, reached = statistics.geometric_mean(leads), sum(lead >= 3 for lead in leads)
        print(f"\nThe lead is {mean:.1f}x in geometric mean, and {min(leads):.1f}x at least.")
        print(f"{reached} of {len(leads)} cells reach 3x.")
        faults += ["the geometric mean is under 2x"] if mean < 2 else []
    for fault in faults:
        print(f"MISSED: {fault}.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
