"""KL-UCB: optimism with the confidence sets of the Bernoulli divergence."""

import math
from typing import NamedTuple

import numpy as np

from fbg_agents.compiled import CompiledAgent, Seen, Stream, own_loss
from fbg_agents.core.agent import About
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.needs import Needs
from fbg_agents.ops.choices import argmin
from fbg_agents.stochastic.averages import Averages, no_averages, observe
from fbg_agents.stochastic.thompson import ThompsonSampling
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Problem


class State(NamedTuple):
    observed: Averages
    score: Floats  # Room for the values whose least is played.
    c: float


@kernel
def kl(p: float, q: float) -> float:
    """The divergence of Bernoulli(p) from Bernoulli(q), with 0 ln 0 = 0."""
    if q < 0.0 or (q == 0.0 and p > 0.0) or (q >= 1.0 and p < 1.0):
        return math.inf
    ones = p * math.log(p / q) if p > 0.0 else 0.0
    return ones + ((1.0 - p) * math.log((1.0 - p) / (1.0 - q)) if p < 1.0 else 0.0)


@kernel
def lowest_mean(mean: float, radius: float) -> float:
    """The least q in [0, mean] with kl(mean, q) <= radius, to 13 decimals."""
    low, high = 0.0, mean
    while high - low > 1e-13:
        middle = (low + high) / 2.0
        low, high = (low, middle) if kl(mean, middle) <= radius else (middle, high)
    return high


@kernel
def choose(state: State, t: int, graph: Rows, rng: Stream) -> int:
    n, m, k = state.observed.counts, state.observed.mean, len(state.score)
    budget = math.log(t) + state.c * math.log(max(1.0, math.log(t)))
    # Bisection is dear, so it is skipped for an arm that cannot match the best index so far.
    # The likeliest winner goes first.
    first, best = 0, math.inf
    for i in range(k):
        first = i if n[i] > n[first] else first
    for j in range(k):
        i = (first + j) % k
        if n[i] == 0:
            state.score[i] = -math.inf
        elif m[i] <= best or kl(m[i], best) <= budget / n[i]:
            state.score[i] = lowest_mean(m[i], budget / n[i])
        else:
            state.score[i] = math.inf
        best = min(best, state.score[i])
    return argmin(state.score, rng)


@kernel
def update(state: State, seen: Seen, rng: Stream) -> None:
    observe(state.observed, seen.arm, own_loss(seen))


class KLUCB(CompiledAgent[State]):
    r"""Optimism with Bernoulli confidence sets. It ignores side observations.

    An arm played n times with mean loss m has as its index the least q in [0, m] with
    :math:`n \, kl(m, q) \le \ln t + c \ln \max(1, \ln t)`. The least index is played. With c = 3
    and i.i.d. losses, pseudo-regret over ln T is in the limit at most
    :math:`\sum_i \Delta_i / kl(\mu_i, \mu^*)`. Rule and bound are recalled, not checked against the
    paper, which speaks of rewards. Unplayed arms come first in random order, and ties are random.

    Args:
        c: The theorem asks for 3. The default, 0, explores less.

    References:
        Garivier and Cappé, The KL-UCB algorithm for bounded stochastic bandits and beyond,
        COLT 2011.
    """

    needs = Needs(self_loops=True)
    assumes = Needs(iid=True)
    about = About("sum of gap ln T / kl, in the limit, if c=3", "K", "Garivier, Cappé 2011")
    choose_rule, update_rule = staticmethod(choose), staticmethod(update)

    def __init__(self, *, c: float = 0.0) -> None:
        self.c = check_real("c", c, 0)

    def initial_state(self, problem: Problem) -> State:
        return State(no_averages(problem.n_arms), np.zeros(problem.n_arms), self.c)

    def guarantee(self, instance: Instance) -> Bound | str:
        if self.c < 3:
            return f"its theorem needs c=3, but c is {self.c:g}"
        return ThompsonSampling().guarantee(instance)  # The two have the same limit.
