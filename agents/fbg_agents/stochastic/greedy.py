"""Greedy play on side observations."""

from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import CompiledAgent, Seen, Stream
from fbg_agents.core.agent import About
from fbg_agents.ops.choices import argmin
from fbg_gym.arrays import Floats
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem


class State(NamedTuple):
    counts: Floats
    total: Floats
    mean: Floats


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    return argmin(state.mean, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    for j, i in enumerate(seen.arms):
        state.counts[i] += 1.0
        state.total[i] += seen.losses[j]
        state.mean[i] = (state.total[i] + 1.0) / (state.counts[i] + 2.0)


class GreedyN(CompiledAgent[State]):
    """Plays the least posterior mean, and never explores.

    The mean is (S + 1) / (n + 2), where S is the sum of an arm's n observed losses. Ties are
    random. It has no guarantee and can lock on to a poor arm for good, but with many side
    observations it is hard to beat.
    """

    about = About("none", "K", "baseline")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def initial_state(self, problem: Problem) -> State:
        k = problem.n_arms
        return State(np.zeros(k), np.zeros(k), np.full(k, 0.5))
