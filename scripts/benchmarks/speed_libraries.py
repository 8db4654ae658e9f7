"""The library peers of bench_speed.py: SMPyBandits and river in a bare loop, PyMAB in its own."""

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
        policy = bandit.Exp3(gamma=_exp3_gamma(k, horizon), seed=seed)
    else:
        policy = bandit.ThompsonSampling(proba.Beta(), seed=seed)
    return lambda: policy.pull(arms), policy.update


def pymab_actions(rule: str, means: Floats, horizon: int, seeds: int) -> Any:
    """Seeds x rounds, from PyMAB's Rust loop alone.

    Its public ``Experiment.run`` then checks the results in Python, which takes far longer.
    """
    import pymab
    from pymab import distributions, policies, simulation

    k = len(means)
    if rule == "ucb":
        policy = policies.UCBPolicy(n_arms=k)
    elif rule == "exp3":
        policy = policies.EXP3Policy(n_arms=k, gamma=_exp3_gamma(k, horizon))
    else:
        policy = policies.BernoulliThompsonSamplingPolicy(n_arms=k)
    rewards = distributions.BernoulliReward()
    output = simulation.run_native_experiment(
        environment=pymab.BanditEnvironment(means=1 - means, reward_model=rewards),
        policies={rule: policy},
        horizon=horizon,
        n_replicates=seeds,
        seed=0,
        reward_coupling="common",
        record_contexts=False,
    )
    return np.reshape(output.actions, (seeds, horizon))


def _exp3_gamma(k: int, horizon: int) -> float:
    return min(1.0, math.sqrt(k * math.log(k) / ((math.e - 1) * horizon)))


LEARNERS = {"SMPyBandits": smpybandits, "river": river}
LIBRARIES = (*LEARNERS, "PyMAB")


def regrets(library: str, rule: str, means: Floats, horizon: int, seeds: int) -> Floats:
    """Each seed's final pseudo-regret."""
    gaps = means - means.min()
    if library == "PyMAB":
        return np.array(gaps[pymab_actions(rule, means, horizon, seeds)].sum(axis=1))
    results, chances = [], means.tolist()
    for seed in range(seeds):
        choose, update = LEARNERS[library](rule, len(means), horizon, seed)
        played = []
        for u in np.random.default_rng(seed).random(horizon).tolist():
            played.append(arm := choose())
            update(arm, int(u >= chances[arm]))
        results.append(gaps[played].sum())
    return np.array(results)
