"""The library peers of bench_speed.py: SMPyBandits and river, each driven by a bare loop."""

import contextlib
import io
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special

from fbg_gym.arrays import Floats

Learner = tuple[Callable[[], int], Callable[[int, int], Any]]
"""``choose()`` and ``update(arm, reward)``."""


def smpybandits(rule: str, k: int, horizon: int, seed: int) -> Learner:
    scipy.special.btdtri = scipy.special.betaincinv  # Its old name, which SMPyBandits imports.
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        from SMPyBandits import Policies

    np.random.seed(seed)  # noqa: NPY002
    if rule == "exp3":
        policy = Policies.Exp3WithHorizon(k, horizon)
    else:
        policy = {"ucb": Policies.UCB, "thompson": Policies.Thompson}[rule](k)
    policy.startGame()
    return policy.choice, policy.getReward


def river(rule: str, k: int, horizon: int, seed: int) -> Learner:
    from river import bandit, proba

    arms = list(range(k))
    if rule == "ucb":
        policy = bandit.UCB(delta=1, seed=seed)
    elif rule == "exp3":
        gamma = math.sqrt(k * math.log(k) / ((math.e - 1) * horizon))
        policy = bandit.Exp3(gamma=min(1.0, gamma), seed=seed)
    else:
        policy = bandit.ThompsonSampling(proba.Beta(), seed=seed)
    return lambda: policy.pull(arms), policy.update


LIBRARIES = {"SMPyBandits": smpybandits, "river": river}


def regrets(library: str, rule: str, means: Floats, horizon: int, seeds: int) -> Floats:
    """Each seed's final pseudo-regret."""
    results, chances = [], means.tolist()
    for seed in range(seeds):
        choose, update = LIBRARIES[library](rule, len(means), horizon, seed)
        played = []
        for u in np.random.default_rng(seed).random(horizon).tolist():
            played.append(arm := choose())
            update(arm, int(u >= chances[arm]))
        results.append((means - means.min())[played].sum())
    return np.array(results)
