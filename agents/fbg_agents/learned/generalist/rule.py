"""The generalist's rule, as kernels that the agent and its trainer's simulator share.

Each arm has an index and a worth, which a small network sets from the arm's own record and from a
survey of all arms. No input has a unit, and no weight depends on the number of arms or rounds.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fbg_agents.ops.choices import argmin
from fbg_agents.ops.streams import Stream
from fbg_gym.arrays import Floats
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import inlined, kernel

ARM_INPUTS, SURVEY_INPUTS, HIDDEN = 5, 9, 8
ARM_OUTPUTS, SURVEY_OUTPUTS = 3, 4
_SUMS = HIDDEN + ARM_OUTPUTS
"""An arm's inputs feed the hidden units, and also the outputs directly."""
SHAPES = {
    "survey": (SURVEY_INPUTS, _SUMS + SURVEY_OUTPUTS),
    "arm": (ARM_INPUTS, _SUMS),
    "output": (HIDDEN, ARM_OUTPUTS),
}
GROWTH = 16
"""An arm is appraised anew when its count has grown by one part in this many."""

Records = NDArray[Any]
_ARM = np.dtype(
    [
        ("count", "f8"),  # Of its revealed losses,
        ("total", "f8"),  # their sum,
        ("squares", "f8"),  # and the sum of their squares.
        ("due", "f8"),  # The count at which it is next appraised.
        ("plays", "f8"),
        ("shown_self", "f8"),  # How often a play of it revealed its own loss,
        ("shown_others", "f8"),  # and how many other losses its plays revealed.
        ("harvest", "f8"),  # The worth of the others that its last play revealed.
        ("mean", "f8"),
        ("bonus", "f8"),  # What its uncertainty is worth if it is played,
        ("promise", "f8"),  # and if it is seen from another arm.
        ("weight", "f8"),  # The factor of its worth.
    ]
)
_SURVEY = np.dtype(
    [
        ("horizon", "f8"),
        ("played", "f8"),  # Rounds.
        ("seen", "f8"),  # Losses.
        ("next_round", "f8"),  # The next survey comes after this many rounds,
        ("next_seen", "f8"),  # or losses.
        ("dispersion", "f8"),  # The losses' variance over that of coins with their means.
        ("prior_mean", "f8"),
        ("prior_count", "f8"),
        ("saturation", "f8"),  # The most that side observations can be worth in a round.
        ("trust", "f8"),  # In what an arm revealed before, while the graph is not known.
        ("harvest", "f8"),  # The worth of all that this round has revealed.
        ("choice", "i8"),  # The arm to go on playing, or -1 if anything has changed.
        ("bias", "f8", (_SUMS + SURVEY_OUTPUTS,)),
        ("sums", "f8", (_SUMS,)),
    ]
)


class Network(NamedTuple):
    """The weights, with the shapes in ``SHAPES``. All zeros give a rule near horizon-index-n."""

    survey: Floats
    arm: Floats
    output: Floats


class Beliefs(NamedTuple):
    """All that the rule remembers: a record for each arm, one of the survey, and room to score."""

    arms: Records
    survey: Records
    worth: Floats
    scores: Floats


def new_beliefs(n_arms: int, horizon: int) -> Beliefs:
    """The beliefs before round 1."""
    beliefs = Beliefs(np.zeros(n_arms, _ARM), np.zeros(1, _SURVEY), *np.zeros((2, n_arms)))
    beliefs.survey["horizon"] = horizon
    return beliefs


@inlined
def decide(network: Network, beliefs: Beliefs, graph: Rows, fixed: bool, stream: Stream) -> int:
    """The arm to play. A graph without rows stands for one that is not known.

    The decision stands until an arm has been appraised anew, or a new graph is shown.
    """
    survey, known = beliefs.survey[0], len(graph.indptr) > 1
    if survey["played"] >= survey["next_round"] or survey["seen"] >= survey["next_seen"]:
        _take_survey(network, beliefs, known)
    if survey["choice"] < 0 or (known and not fixed):
        _score(beliefs, graph)
        survey["choice"] = argmin(beliefs.scores, stream)
    return int(survey["choice"])


@inlined
def observe(network: Network, beliefs: Beliefs, arm: int, loss: float) -> None:
    """Add one revealed loss."""
    record = beliefs.arms[arm]
    record["count"] += 1.0
    record["total"] += loss
    record["squares"] += loss * loss
    beliefs.survey[0]["harvest"] += beliefs.worth[arm]
    if record["count"] >= record["due"]:
        _appraise(network, beliefs, arm)


@inlined
def end_round(beliefs: Beliefs, arm: int, n_revealed: int, shown_self: bool) -> None:
    """Count a play of ``arm``, after its losses have been added."""
    record, survey = beliefs.arms[arm], beliefs.survey[0]
    record["plays"] += 1.0
    record["shown_self"] += shown_self
    record["shown_others"] += n_revealed - shown_self
    record["harvest"] = max(0.0, survey["harvest"] - shown_self * beliefs.worth[arm])
    survey["harvest"] = 0.0
    survey["played"] += 1.0
    survey["seen"] += n_revealed


@kernel
def _score(beliefs: Beliefs, graph: Rows) -> None:
    """Each arm's mean, less its own bonus and the worth of the others that it would reveal."""
    arms, survey, worth = beliefs.arms, beliefs.survey[0], beliefs.worth
    k, least, in_all = len(arms), math.inf, 0.0
    for v in range(k):
        least = min(least, arms[v]["mean"])
    for v in range(k):
        worth[v] = arms[v]["weight"] * max(0.0, arms[v]["promise"] - (arms[v]["mean"] - least))
        in_all += worth[v]
    usual = max(0.0, survey["seen"] / max(survey["played"], 1.0) - 1.0)
    for u in range(k):
        arm, own, side = arms[u], 0.0, 0.0
        if len(graph.indptr) > 1:
            for j in range(graph.indptr[u], graph.indptr[u + 1]):
                seen = np.uint32(graph.indices[np.uint64(j)])
                own += seen == u
                side += worth[seen]
            side = max(0.0, side - own * worth[u])
        else:  # Expect as many arms as so far, of average worth, but no more than last time.
            reach = (arm["shown_others"] + 0.5 * usual) / (arm["plays"] + 0.5)
            own, side = 1.0, reach * (in_all - worth[u]) / max(k - 1, 1)
            if arm["plays"]:
                own, side = arm["shown_self"] / arm["plays"], min(side, arm["harvest"])
            side *= survey["trust"]
        side /= 1.0 + side / survey["saturation"]
        beliefs.scores[u] = arm["mean"] - own * arm["bonus"] - side


@kernel
def _appraise(network: Network, beliefs: Beliefs, v: int) -> None:
    """Set an arm's posterior mean, and what its posterior deviation is worth."""
    arm, survey = beliefs.arms[v], beliefs.survey[0]
    n, total, prior = arm["count"], arm["total"], survey["prior_count"]
    # A loss that varies less than a coin counts as several tosses of one.
    centre = total * total / max(n, 1.0)
    varied = max(0.0, arm["squares"] - centre) + 2.0 * survey["dispersion"]
    tosses = (total - centre + 2.0) / varied
    mean = (tosses * total + prior * survey["prior_mean"]) / (tosses * n + prior)
    variance = max(mean * (1.0 - mean), 1e-12)
    deviation = math.sqrt(variance / (tosses * n + prior + 1.0))
    room = math.log(max(survey["horizon"] - survey["played"], 1.0) / (n + 2.0))
    skew = (1.0 - 2.0 * mean) * deviation / variance
    inputs = (
        room / 3.0 - 1.0,
        math.log(n + 1.0) / 2.5 - 1.0,
        2.0 / math.sqrt(n + 1.0) - 1.0,
        2.0 * _squash(skew),
        4.0 * mean - 2.0,
    )
    sums, bias = survey["sums"], survey["bias"]
    for h in range(_SUMS):
        value = bias[h]
        for i in range(ARM_INPUTS):
            value += inputs[i] * network.arm[i, h]
        sums[h] = value
    own, side, weight = sums[HIDDEN], sums[HIDDEN + 1], sums[HIDDEN + 2]
    for h in range(HIDDEN):
        unit = _squash(sums[h])
        own += unit * network.output[h, 0]
        side += unit * network.output[h, 1]
        weight += unit * network.output[h, 2]
    c = math.sqrt(0.7 * max(0.0, room - 1.0))
    arm["mean"], arm["due"] = mean, n + 1.0 + n // GROWTH
    arm["bonus"], arm["promise"] = (c + own) * deviation, (c + side) * deviation
    arm["weight"] = math.exp(min(weight, 10.0))
    survey["choice"] = -1


@kernel
def _take_survey(network: Network, beliefs: Beliefs, graph_known: bool) -> None:
    """Estimate what the arms have in common, fit the prior to it, and appraise them all."""
    arms, survey = beliefs.arms, beliefs.survey[0]
    k, played, seen = len(arms), survey["played"], survey["seen"]
    left = max(survey["horizon"] - played, 1.0)
    typical, dispersion, spread, least = _pooled(arms)
    inputs = (
        1.0,
        math.log(k) / 1.5 - 2.0,
        2.0 * _squash(math.log(left / k) / 4.0 - 1.0),
        math.log((max(seen - played, 0.0) + 0.2) / (k * (played + 1.0)) + 1e-3) / 2.0 + 2.0,
        math.log(spread) / 1.5 + 1.5,
        4.0 * typical - 2.0,
        2.0 * math.sqrt(dispersion) - 2.0,
        2.0 * _squash(math.log(least / typical)) + 1.0,
        graph_known - 0.5,
    )
    bias = survey["bias"]
    for h in range(len(bias)):
        bias[h] = 0.0
        for i in range(SURVEY_INPUTS):
            bias[h] += inputs[i] * network.survey[i, h]
    survey["dispersion"] = dispersion
    survey["prior_count"] = 2.0 * (3.0 * spread) ** -0.5 * math.exp(bias[_SUMS])
    survey["prior_mean"] = 1.0 / (1.0 + (1.0 / typical - 1.0) * math.exp(-bias[_SUMS + 1]))
    survey["saturation"] = 2.0 * math.exp(bias[_SUMS + 2])
    survey["trust"] = 0.3 * math.exp(bias[_SUMS + 3])
    survey["next_round"] = played + 1.0 + min(played // 4.0, left // 2.0)
    survey["next_seen"] = 2.0 * seen + 1.0
    for v in range(k):
        _appraise(network, beliefs, v)


@inlined
def _pooled(arms: Records) -> tuple[float, float, float, float]:
    """Moment estimates, which start from those of coins with uniform means.

    Returns:
        The typical arm's mean m; the variance of an arm's losses over that of a coin; the
        variance of the arms' means over m (1 - m); and the least mean.
    """
    weights, means, inner, varied, of_coins, least = 2.0, 1.0, 0.0, 0.0, 0.0, 0.5
    for arm in arms:
        n, total = arm["count"], arm["total"]
        if n:
            weights += n / (n + 1.0)
            means += total / (n + 1.0)
            inner += (total - arm["squares"]) / (n + 1.0)  # Zero for losses of 0 or 1.
            varied += max(0.0, arm["squares"] - total * total / n)
            of_coins += total - total * total / n
            least = min(least, (total + 1.0) / (n + 2.0))
    typical = means / weights
    coin = typical * (1.0 - typical)
    dispersion = max((varied + 0.5 * (1.0 - inner / (weights * coin))) / (of_coins + 0.5), 1e-4)
    excess, freedom = 1.0 / 3.0, 1.0
    for arm in arms:
        n = arm["count"]
        if n:
            weight, noise = n / (n + 4.0 * dispersion), dispersion / n
            excess += weight * ((arm["total"] / n - typical) ** 2 / coin - noise)
            freedom += weight * (1.0 - noise)
    return typical, dispersion, min(max(excess / freedom, 0.01), 0.6), least


@inlined
def _squash(x: float) -> float:
    return x / (1.0 + abs(x))
