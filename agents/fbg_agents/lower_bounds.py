"""The constants that linear programs give for a fixed, known graph and i.i.d. losses.

Each prices the cheapest exploration that tells the arms apart. A play of u costs its gap, and
counts as one observation of every arm that u reveals. A constant is ``math.inf`` if it asks for
observations of an arm that nothing reveals.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fbg_agents.ops.covering import cheapest_cover
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_real
from fbg_gym.graphs import as_graph
from fbg_gym.labels import in_order_of
from fbg_gym.losses.checks import unit_array

__all__ = ["c_mu", "c_star", "d_star"]

_ROUNDING = 1e-12
"""Means closer than this count as equal, as 0.1 + 0.2 and 0.3 should."""


def c_mu(graph: Any, means: ArrayLike, *, sigma: float | None = None) -> float:
    r"""The constant of the asymptotic lower bound, :math:`\liminf R_T / \ln T \ge c_\mu`.

    It is the least cost of observing each suboptimal arm v :math:`1 / KL(\mu_v, \mu^*)` times. The
    bound holds for independent arms and any policy whose regret grows slower than every power of
    T on all instances. A finite run may lie below :math:`c_\mu \ln T`. Checked against the paper,
    in which all arms have self-loops.

    Args:
        graph: A FeedbackGraph, or anything that converts to one.
        means: Each arm's mean loss, in [0, 1].
        sigma: Take losses to be Gaussian with this standard deviation, and not Bernoulli.

    Example:
        Exploration is free if the best arm reveals all the others.

        >>> c_mu("star:3", [0.4, 0.6, 0.6]), round(c_mu("star:3", [0.6, 0.4, 0.6]), 3)
        (0.0, 2.466)

    References:
        Buccapatnam, Liu, Eryilmaz and Shroff, Reward maximization under uncertainty: leveraging
        side-observations on networks, JMLR 18, 2018.
    """
    reveals, mu, gaps = _instance(graph, means)
    if sigma is None:
        divergence = _bernoulli_kl(mu, gaps)
    else:
        divergence = gaps**2 / (2 * check_real("sigma", sigma, 0, above=True) ** 2)
    return _value(reveals, gaps, np.divide(1, divergence, np.zeros(len(mu)), where=gaps > 0))


def c_star(graph: Any, means: ArrayLike) -> float:
    """c*: the least cost of observing each suboptimal arm 1 / gap^2 times.

    Regret is of order c* ln T in the limit. The arguments are those of :func:`c_mu`, and the
    definition is checked against the authors' open problem of COLT 2022.

    Example:
        >>> c_star("bandit:3", [0.25, 0.5, 0.75])  # The sum of 1 / gap.
        6.0

    References:
        Marinov, Mohri and Zimmert, Stochastic online learning with feedback graphs: finite-time
        and asymptotic optimality, NeurIPS 2022.
    """
    reveals, _, gaps = _instance(graph, means)
    return _value(reveals, gaps, np.divide(1, gaps**2, np.zeros(len(gaps)), where=gaps > 0))


def d_star(graph: Any, means: ArrayLike) -> float:
    """d*: the cost of the dearest scale, to a learner that cannot yet see finer gaps.

    At the scale e = 1/2, 1/4, ..., each arm whose gap is at most 2e needs 1 / e^2 observations,
    and no play costs less than e. The last scale is the first that is at most the least positive
    gap; if all means are equal, d* is 0. It can be far above :func:`c_star`, whose arguments and
    source it shares. Which arms each scale constrains is checked against the open problem; the
    costs are recalled, not checked.

    Example:
        >>> d_star("complete:3", [0.25, 0.5, 0.75])
        4.0
    """
    reveals, _, gaps = _instance(graph, means)
    if not gaps.any():
        return 0.0
    finest = max(1, math.ceil(-math.log2(gaps[gaps > 0].min()) - 1e-9))
    return max(
        _value(reveals, np.maximum(gaps, e), (gaps <= 2 * e * (1 + 1e-9)) / e**2)
        for e in 0.5 ** np.arange(1, finest + 1)
    )


def _instance(graph: Any, means: ArrayLike) -> tuple[Any, Floats, Floats]:
    graph = as_graph(graph)
    reveals = graph.to_scipy()
    mu = unit_array("The means", in_order_of(graph.labels, means), ("arm",))
    if len(mu) != reveals.shape[0]:
        raise InputError(
            f"The graph has {reveals.shape[0]} arms but there are {len(mu)} means; give one each."
        )
    gaps = mu - mu.min()
    return reveals, mu, np.where(gaps > _ROUNDING, gaps, 0.0)


def _bernoulli_kl(means: Floats, gaps: Floats) -> Floats:
    """kl(mean, least mean), in a form that keeps its digits when the gap is tiny."""
    from scipy.special import xlog1py

    best = means.min()
    if not 0 < best < 1:
        return np.full(len(means), np.inf)
    kl: Floats = xlog1py(means, gaps / best) + xlog1py(1 - means, -gaps / (1 - best))
    return kl


def _value(reveals: Any, cost: Floats, need: Floats) -> float:
    if need[reveals.sum(axis=0) == 0].any():
        return math.inf
    return float(cost @ cheapest_cover(reveals, cost, need))
