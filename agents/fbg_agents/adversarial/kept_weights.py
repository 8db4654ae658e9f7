"""Exponential weights kept between rounds, so that a round computes only those that it changes."""

from typing import NamedTuple

import numpy as np

from fbg_agents.adversarial.weights import shifted_weights
from fbg_agents.ops.arithmetic import exp, total
from fbg_gym.arrays import Floats, Places
from fbg_gym.kernels.hints import SCRATCH, no_gathers, padded, part, scratch
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.lanes import aligned


class Weights(NamedTuple):
    """The weights w(i) = exp(-eta (totals(i) - shift)) and their sum W, so that p = w / W.

    After some totals have grown, ``reweigh`` those arms and then ``sum_up``. A weight always comes
    from its total, so no error builds up.
    """

    values: Floats
    shift: Floats  # One number,
    mass: Floats  # and another: W.


def equal_weights(n_arms: int) -> Weights:
    """The weights while all totals are 0."""
    return Weights(aligned(n_arms, 1.0), np.zeros(1), np.full(1, float(n_arms)))


def distribution(weights: Weights) -> Floats:
    """p, as a new array."""
    return weights.values / float(weights.mass[0])


@inlined
def reweigh(weights: Weights, totals: Floats, eta: float, i: int) -> None:
    """Bring the weight of arm i up to date."""
    weights.values[np.uint32(i)] = exp(-eta * (totals[np.uint32(i)] - weights.shift[0]))


@inlined
def reweigh_some(weights: Weights, totals: Floats, eta: float, arms: Places) -> None:
    """``reweigh`` each of ``arms``."""
    if len(arms) >= 6:
        _reweigh_by_vectors(weights, totals, eta, arms)
        return
    for n in range(len(arms)):
        reweigh(weights, totals, eta, arms[n])


@kernel
def _reweigh_by_vectors(weights: Weights, totals: Floats, eta: float, arms: Places) -> None:
    no_gathers()
    room, shift = scratch(np.float64), weights.shift[0]
    for start in range(0, len(arms), SCRATCH):
        some = part(arms, start, min(start + SCRATCH, len(arms)))
        for j in range(1, 8):  # The padding.
            room[np.uint64(padded(len(some)) - j)] = 0.0
        for j in range(len(some)):
            room[j] = -eta * (totals[some[j]] - shift)
        for j in range(padded(len(some))):
            room[j] = exp(room[j])
        for j in range(len(some)):
            weights.values[some[j]] = room[j]


@inlined
def sum_up(weights: Weights, totals: Floats, eta: float) -> None:
    """Bring W up to date. If the weights have all grown small, shift them back up."""
    weights.mass[0] = total(weights.values)
    if weights.mass[0] < 1e-6:
        reweigh_all(weights, totals, eta)


@kernel
def reweigh_all(weights: Weights, totals: Floats, eta: float) -> None:
    """Compute every weight and W anew, as a change of eta demands."""
    weights.shift[0] = shifted_weights(totals, eta, weights.values)
    weights.mass[0] = total(weights.values)
