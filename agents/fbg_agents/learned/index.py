"""The posterior mean minus c deviations."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import CompiledAgent, Seen, Stream
from fbg_agents.core.agent import About
from fbg_agents.ops.choices import argmin
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem


class State(NamedTuple):
    c: float
    counts: Floats
    total: Floats
    score: Floats


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    return argmin(state.score, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    for j, i in enumerate(seen.arms):
        state.counts[i] += 1.0
        state.total[i] += seen.losses[j]
        mean = (state.total[i] + 1.0) / (state.counts[i] + 2.0)
        state.score[i] = mean - state.c * math.sqrt(mean * (1.0 - mean) / (state.counts[i] + 3.0))


class IndexN(CompiledAgent[State]):
    r"""Plays the least posterior mean minus c posterior deviations.

    For an arm seen n times, by play or as a side observation, with losses that sum to S, the
    index is

    .. math::
        m - c \sqrt{m (1 - m) / (n + 3)}, \quad m = (S + 1) / (n + 2),

    the moments being those of a Bernoulli mean under a uniform prior. Ties are random. It is a
    heuristic with no guarantee: with a constant c it can give up on the best arm for good, so its
    regret grows linearly in the end. Over short horizons it is hard to beat, which makes it the
    rival for learned policies.

    Args:
        c: The weight of the deviation; 0 is ``greedy-n``. The default is the best on training
            seeds of ``FeedbackGraph-MetaHidden-v0``. Longer horizons want more.
    """

    about = About("none", "K", "baseline")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def __init__(self, *, c: float = 1.2) -> None:
        self.c = check_real("c", c, 0)

    def initial_state(self, problem: Problem) -> State:
        k, unseen = problem.n_arms, 0.5 - self.c * math.sqrt(0.25 / 3.0)
        return State(self.c, np.zeros(k), np.zeros(k), np.full(k, unseen))
