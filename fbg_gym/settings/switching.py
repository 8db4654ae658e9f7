"""Problems with switching costs."""

import math
from typing import Any

import numpy as np

from fbg_gym.arrays import Floats, Losses
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.errors import check_real
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold
from fbg_gym.kernels.samplers import normal
from fbg_gym.losses.process import KernelLosses, LossProcess
from fbg_gym.seeding import Setup


class Switching(FeedbackGraphEnv):
    """A directed star on which every change of arm costs 1.

    On a star, switching costs raise the minimax regret from order sqrt(T) to T^(2/3), up to
    logarithms (Arora, Marinov and Mohri 2019). By default there are 10 arms and 1,000 rounds; one
    arm, drawn each episode, has Bernoulli mean 0.3 and the rest 0.5. The reward and the regret
    include the switches, and round 1 counts as one.

    Every other id takes ``switching_cost=`` too.
    """

    default_graph = "star"
    default_losses = "bernoulli:gap=0.2"
    default_switching_cost = 1.0


class MultiScaleWalk(FeedbackGraphEnv):
    """The hard losses for switching costs: the best arm shows only right after a switch.

    The construction of Dekel, Ding, Koren and Peres (2014). With W(0) = 0 and
    W(t) = W(t & (t - 1)) + Normal(0, sigma^2), every arm loses W(t) + 1/2, except that one arm,
    drawn each episode, loses eps less. With bandit feedback, a cost of 1 and T >= max(K, 6),
    every learner's regret is at least K^(1/3) T^(2/3) / (100 log2 T). The paper conditions on the
    losses staying inside [0, 1], where we clip them.

    By default there are 10 arms and 1,000 rounds, each arm reveals only itself, and a switch
    costs c = 1. Regret is in hindsight.

    Args:
        sigma: The deviation of a step; 1 / (9 log2 T) by default.
        eps: The gap; sigma (c K / T)^(1/3) by default. That is so small that never switching
            beats every learner at practical horizons: to see learning pay, try 0.1.
    """

    own_parts = ("losses",)
    default_graph = "bandit"
    default_switching_cost = 1.0

    def __init__(
        self, *, sigma: float | None = None, eps: float | None = None, **options: Any
    ) -> None:
        self._refuse_own_parts(options)
        sigma = None if sigma is None else check_real("sigma", sigma, 0)
        eps = None if eps is None else check_real("eps", eps, 0, 0.5)
        cost = options.get("switching_cost")
        cost = 1.0 if cost is None else check_real("switching_cost", cost, 0)
        super().__init__(losses=_Walk(sigma, eps, cost or 1.0), **options)


class _Walk(LossProcess):
    iid = False

    def __init__(self, sigma: float | None, eps: float | None, cost: float) -> None:
        self._sigma = sigma
        self._eps = eps
        self._cost = cost

    def start(self, setup: Setup) -> KernelLosses:
        sigma, eps = self._sigma, self._eps
        if sigma is None:
            sigma = 1 / (9 * math.log2(max(setup.horizon, 2)))
        if eps is None:
            eps = sigma * (self._cost * setup.n_arms / setup.horizon) ** (1 / 3)
        best = int(setup.instance_rng().integers(setup.n_arms))
        return _WalkLosses(_walk_loss, np.array([sigma, eps, best]), setup)


class _WalkLosses(KernelLosses):
    def rows(self, first: int, count: int) -> Losses:
        rows = np.empty((count, self.n_arms), np.float32)
        _fill_rows(self.params, self.key, first, rows)
        return rows


@kernel
def _walk_loss(params: Floats, key: int, t: int, arm: int) -> np.float32:
    sigma = params[0, 0]
    eps = params[0, 1]
    best = params[0, 2]
    level = 0.5 - eps * (arm == best)
    while t:
        level += sigma * normal(fold(key, t))
        t &= t - 1
    return np.float32(min(max(level, 0.0), 1.0))


@kernel
def _fill_rows(params: Floats, key: int, first: int, rows: Losses) -> None:
    """All arms but the best share one loss, so a round takes two walks and not K."""
    best = int(params[0, 2])
    for i in range(len(rows)):
        rows[i, :] = _walk_loss(params, key, first + i, best + 1)
        rows[i, best] = _walk_loss(params, key, first + i, best)
