"""Randomised rules: the probabilities must be the reference's, and the draws must follow them."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_agents.teaching.checked_episode import Fault, History
from fbg_agents.teaching.reference_checks import slips
from fbg_agents.teaching.reference_checks.slips import Slip, listed
from fbg_gym.arrays import Floats, Ints
from fbg_gym.records import Context, Feedback

TOLERANCE = 1e-3
"""Stated probabilities may differ by this."""
FALSE_ALARM = 1e-6
"""A bound on the chance that the draws of a right agent fail."""
_NUDGE, _DRIFT = 1e-5, 3e-4
"""Importance weights can blow a rounding error up. So rounds count only until a change of the
losses by the first share, far above any rounding, has moved a probability by the second."""
_POWERS = (0.0, 0.5, 0.8, 1.25, 2.0)
_MEMORIES = (10, 50)
_SHARES = (0.05, 0.3, 0.9)
_N_RIVALS = len(_POWERS) + (len(_MEMORIES) + 1) * len(_SHARES)
_TINY = 1e-300


def _no_edges(edges: Any) -> Any:
    return np.eye(len(edges), dtype=int)


_SLIPS: dict[str, Slip] = {
    "it reads the graph transposed. q(i) adds up p(j) over the arms j that reveal i, which is "
    "column i of graph.to_numpy()": slips.with_edges(np.transpose),
    "it divides by p, the chance of playing an arm. Divide by q, the chance of observing it": (
        slips.with_edges(_no_edges)
    ),
    "it has no importance weights. Divide each loss by the chance that it was observed": (
        slips.with_edges(np.ones_like)
    ),
    slips.SIDE_OBSERVATIONS: slips.own_loss_only,
    f"{slips.SIDE_OBSERVATIONS}, and divide by the chance of observing it": slips.with_edges(
        _no_edges, slips.own_loss_only
    ),
    slips.REWARDS: slips.as_rewards,
}


class _Difference(NamedTuple):
    history: History
    expected: Floats
    i: int
    """The round, from 0, in which the probabilities differ or the draws become too unlikely."""
    stated: bool


def check_draws(reference: Agent, name: str, histories: list[History]) -> list[str]:
    """Raise a :class:`Fault` at the first difference, or return the notes."""
    found = _difference(reference, histories, None)
    if found is None:
        return []
    history, expected, i, stated = found
    if stated:
        raise Fault(
            f"Unlike {name}: in round {i + 1} on {history.where}, its probabilities are "
            f"{listed(history.stated[i])} where those of {name} are {listed(expected[i])}. "
            f"Likely slip: {_slip(reference, name, [history], found)}."
        )
    chances = expected[np.arange(i + 1), history.arms[: i + 1]]
    odd = int(chances.argmin())
    symptom = (
        f"Unlike {name}: by round {i + 1} on {history.where}, its draws are too unlikely to be "
        f"those of {name}. In round {odd + 1} it plays arm {history.arms[odd]}, to which {name} "
        f"gives the chance {chances[odd]:.2g}; the likeliest is arm {expected[odd].argmax()}, with "
        f"{expected[odd].max():.2g}."
    )
    if history.stated:
        raise Fault(f"{symptom} Its probabilities are right, but it does not draw from them.")
    raise Fault(
        f"{symptom} Likely slip: {_slip(reference, name, histories, found)}. To see the first "
        "round that differs, keep the distribution that choose draws from in self.probabilities."
    )


def probabilities_of(agent: Any, context: Context) -> Floats:
    """The distribution from which the agent has drawn in this round."""
    probabilities: Floats = agent.probabilities
    return probabilities


def _difference(
    reference: Agent, histories: list[History], slip: Slip | None
) -> _Difference | None:
    """The first evidence that the histories are not those of the reference with this slip.

    The draws face a sequential likelihood-ratio test. Under the reference, the product of a rival
    forecast's chances over the reference's own is a martingale of mean 1, and by Ville's inequality
    it ever reaches x with a chance of at most 1 / x. There is one such product for each rival, from
    the start of each episode on.
    """
    limit = math.log(_N_RIVALS * max(len(histories), 1) / FALSE_ALARM)
    carried = np.zeros(_N_RIVALS)
    for history in histories:
        expected = slips.replay(reference, history, probabilities_of, slip)
        if slip is not None and len(expected) < min(len(history.rounds), 10):
            return _Difference(history, expected, 0, False)  # The reference cannot take the slip.
        evidence = carried + _log_ratios(expected, history.arms[: len(expected)]).cumsum(axis=0)
        unlikely = evidence.max(axis=1) > limit
        apart = np.zeros(len(expected), bool)
        if len(history.stated) >= len(expected) > 0:
            apart = np.abs(history.stated[: len(expected)] - expected).max(axis=1) > TOLERANCE
        end = len(expected)
        if (apart | unlikely).any():
            end = _stable_rounds(reference, history, slip, expected)
            if (wrong := (apart | unlikely)[:end]).any():
                i = int(wrong.argmax())
                return _Difference(history, expected, i, bool(apart[i]))
        if end:
            carried = evidence[end - 1].clip(0)
    return None


def _log_ratios(expected: Floats, arms: Ints) -> Floats:
    """Rounds x rivals: how much likelier each rival forecast makes the arm that was played.

    The rivals are sharper and flatter forms of the reference's distribution, and blends of it with
    the uniform one and with the frequencies of the latest arms.
    """
    if not len(arms):
        return np.zeros((0, _N_RIVALS))
    p = expected.clip(_TINY)
    played = np.eye(expected.shape[1])[arms]
    before = played.cumsum(axis=0) - played
    rounds = np.arange(len(arms))
    habits = [before - before[(rounds - memory).clip(0)] + 0.1 for memory in _MEMORIES]
    rivals = [p**power for power in _POWERS] + [
        (1 - share) * p + share * other / other.sum(axis=1, keepdims=True)
        for other in (np.ones_like(p), *habits)
        for share in _SHARES
    ]
    chances = [(rival * played).sum(axis=1) / rival.sum(axis=1) for rival in (p, *rivals)]
    logs = np.log(np.clip(chances, _TINY, None))
    ratios: Floats = (logs[1:] - logs[0]).T
    return ratios


def _stable_rounds(reference: Agent, history: History, slip: Slip | None, expected: Floats) -> int:
    rng = np.random.default_rng(0)

    def nudged(feedback: Feedback) -> Feedback:
        feedback = feedback if slip is None else slip(feedback)
        shares = 1 - _NUDGE * rng.random(len(feedback.losses))
        return dataclasses.replace(feedback, losses=feedback.losses * shares)

    twin = slips.replay(reference, history, probabilities_of, nudged)[: len(expected)]
    drifted = np.abs(twin - expected[: len(twin)]).max(axis=1) > _DRIFT
    return int(drifted.argmax()) if drifted.any() else len(twin)


def _slip(reference: Agent, name: str, histories: list[History], found: _Difference) -> str:
    """The change to the reference under which most of the failed episodes pass.

    Not all may, since a slip can end in an overflow.
    """
    failing = ([each] for each in histories if _difference(reference, [each], None))
    failed = list(itertools.islice(failing, 3))
    groups = failed or [histories]
    best = ""
    most = len(failed) // 2
    for words, slip in _candidates(reference, name, found):
        passes = sum(_difference(reference, group, slip) is None for group in groups)
        if passes > most:
            best, most = words, passes
        if most == len(groups):
            break
    if best:
        return best
    if found.stated and _rate_factor(found.history.stated[found.i], found.expected[found.i]) < 0:
        return "the sign in its exponent is wrong, or it estimates rewards in place of losses"
    return "none of the usual ones fits. Check the sign, the learning rate and the loss estimate"


def _candidates(reference: Agent, name: str, found: _Difference) -> Iterator[tuple[str, Slip]]:
    def rate(factor: str) -> str:
        return (
            f"its learning rate is {factor} times that of {name}. If that is meant, give the "
            "reference the same rate, as in like='exp3-set:eta=0.1'"
        )

    yield from _SLIPS.items()
    if not found.stated:
        for factor in (0.5, 2, 0.25, 4, 0.1, 10):
            yield rate(f"roughly {factor:g}"), slips.scaled(factor, None)
        return
    for words, slip in {"": None, **_SLIPS}.items():
        expected = slips.replay(reference, found.history, probabilities_of, slip)
        # Two rates are in proportion only after the first update that changes anything.
        moved = np.flatnonzero(np.ptp(expected, axis=1) > 0)[:1]
        for i in moved:
            if (factor := _rate_factor(found.history.stated[i], expected[i])) > 0:
                both = filter(None, (words, rate(f"{factor:.3g}")))
                yield ". Also, ".join(both), slips.scaled(factor, slip)


def _rate_factor(stated: Floats, expected: Floats) -> float:
    """The s for which ``stated`` is closest to being proportional to ``expected ** s``."""
    ours, theirs = (np.log(each.clip(_TINY)) for each in (expected, stated))
    ours -= ours.mean()
    return float(ours @ theirs / (ours @ ours)) if ours.any() else 0.0
