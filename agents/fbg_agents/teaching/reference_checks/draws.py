"""Randomised rules: the probabilities must be the rule's, and the draws must follow them."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from fbg_agents.teaching.checked_episode import Fault, History
from fbg_agents.teaching.reference_checks.slips import LATE, Slip, listed
from fbg_gym.arrays import Floats, Ints
from fbg_gym.records import Feedback

Forecast = Callable[[History, Slip | None], Floats]
"""Rounds x arms: the rule's chance of each arm after earlier rounds, as a slip distorts them."""

TOLERANCE = 1e-3
"""Stated probabilities may differ by this."""
LONG_TOLERANCE = 1e-2
"""The same in the long game, in which sums that are kept in float32 drift."""
FALSE_ALARM = 5e-7
"""A bound on the chance that right draws fail. A check has two tests: short games and long game."""
_NUDGE = 1e-5
_DRIFT = 3e-4
"""Importance weights can magnify a rounding error. So the comparison stops once changing the losses
by the share ``_NUDGE``, far above any rounding, has moved a probability by ``_DRIFT``."""
_POWERS = (0.0, 0.5, 0.8, 1.25, 2.0)
_TILTS = (0.5, 2.0)
_MEMORIES = (10, 50)
_SHARES = (0.05, 0.3, 0.9)
_N_RIVALS = len(_POWERS) + len(_TILTS) + (len(_MEMORIES) + 1) * len(_SHARES)
TINY = 1e-300


class Difference(NamedTuple):
    """The first evidence that an agent does not follow a forecast.

    Attributes:
        history: The game in which it shows.
        expected: The forecast for that game.
        i: The round, from 0, in which the probabilities differ or the draws become too unlikely.
        stated: Whether it is the agent's stated probabilities that differ.
    """

    history: History
    expected: Floats
    i: int
    stated: bool


def check_draws(
    forecast: Forecast, name: str, histories: list[History], diagnose: Callable[[Difference], str]
) -> list[str]:
    """Raise a :class:`Fault` at the first difference, with the slip that ``diagnose`` names."""
    found = first_difference(forecast, histories)
    if found is None:
        return []
    history, expected, i, stated = found
    if stated:
        symptom = (
            f"Unlike {name}: in round {i + 1} on {history.where}, its probabilities are "
            f"{listed(history.stated[i])} where those of {name} are {listed(expected[i])}."
        )
    else:
        chances = expected[np.arange(i + 1), history.arms[: i + 1]]
        odd = int(chances.argmin())
        symptom = (
            f"Unlike {name}: by round {i + 1} on {history.where}, its draws are too unlikely to be "
            f"those of {name}. In round {odd + 1} it plays arm {history.arms[odd]}, to which "
            f"{name} gives the chance {chances[odd]:.2g}; the likeliest is arm "
            f"{expected[odd].argmax()}, with {expected[odd].max():.2g}."
        )
    if history.stated and not stated:
        raise Fault(f"{symptom} Its probabilities are right, but it does not draw from them.")
    raise Fault(f"{symptom} Likely slip: {LATE if history.is_long else diagnose(found)}.")


def first_difference(
    forecast: Forecast, histories: list[History], slip: Slip | None = None
) -> Difference | None:
    """The first evidence that the histories are not those of the rule with this slip.

    The draws face a sequential likelihood-ratio test. Under the rule, the product of a rival
    forecast's chances over the rule's own is a martingale of mean 1, and by Ville's inequality it
    ever reaches x with a chance of at most 1 / x. There is one such product for each rival, from
    the start of each episode on.
    """
    limit = math.log(_N_RIVALS * max(len(histories), 1) / FALSE_ALARM)
    carried = np.zeros(_N_RIVALS)
    for history in histories:
        expected = forecast(history, slip)
        end = len(expected)
        if slip is not None and end < min(len(history.rounds), 10):
            return Difference(history, expected, 0, False)  # The rule cannot take the slip.
        evidence = carried + _log_ratios(expected, history.arms[:end]).cumsum(axis=0)
        unlikely = evidence.max(axis=1) > limit
        apart = np.zeros(end, bool)
        if len(history.stated) >= end > 0:
            tolerance = LONG_TOLERANCE if history.is_long else TOLERANCE
            apart = np.abs(history.stated[:end] - expected).max(axis=1) > tolerance
        if (apart | unlikely).any():
            end = _stable_rounds(forecast, history, slip, expected)
            if (wrong := (apart | unlikely)[:end]).any():
                i = int(wrong.argmax())
                return Difference(history, expected, i, bool(apart[i]))
        if end:
            carried = evidence[end - 1].clip(0)
    return None


def likeliest_slip(
    forecast: Forecast, histories: list[History], candidates: Iterable[tuple[str, Slip]]
) -> str:
    """The words of the candidate under which most of the failed games pass, or "".

    Not all of them may pass, since a slip can end in an overflow.
    """
    failing = ([each] for each in histories if first_difference(forecast, [each]))
    failed = list(itertools.islice(failing, 3))
    groups = failed or [histories]
    best = ""
    most = len(failed) // 2
    for words, slip in candidates:
        passes = sum(first_difference(forecast, group, slip) is None for group in groups)
        if passes > most:
            best, most = words, passes
        if most == len(groups):
            break
    return best


def _log_ratios(expected: Floats, arms: Ints) -> Floats:
    """Rounds x rivals: how much likelier each rival forecast makes the arm that was played.

    The rivals are sharper and flatter forms of the rule's distribution, forms that lean towards
    the first or the last arms, and blends with the uniform one and with the latest frequencies.
    """
    if not len(arms):
        return np.zeros((0, _N_RIVALS))
    n_arms = expected.shape[1]
    p = expected.clip(TINY)
    played = np.eye(n_arms)[arms]
    before = played.cumsum(axis=0) - played
    rounds = np.arange(len(arms))
    habits = [before - before[(rounds - memory).clip(0)] + 0.1 for memory in _MEMORIES]
    rivals = [p**power for power in _POWERS]
    rivals += [p * tilt ** np.arange(n_arms) for tilt in _TILTS]
    for other in (np.ones_like(p), *habits):
        normalised = other / other.sum(axis=1, keepdims=True)
        rivals += [(1 - share) * p + share * normalised for share in _SHARES]
    chances = [(rival * played).sum(axis=1) / rival.sum(axis=1) for rival in (p, *rivals)]
    logs = np.log(np.clip(chances, TINY, None))
    ratios: Floats = (logs[1:] - logs[0]).T
    return ratios


def _stable_rounds(
    forecast: Forecast, history: History, slip: Slip | None, expected: Floats
) -> int:
    """The number of rounds before rounding could explain a difference."""
    rng = np.random.default_rng(0)

    def nudged(feedback: Feedback) -> Feedback:
        feedback = feedback if slip is None else slip(feedback)
        shares = 1 - _NUDGE * rng.random(len(feedback.losses))
        return dataclasses.replace(feedback, losses=feedback.losses * shares)

    twin = forecast(history, nudged)[: len(expected)]
    drifted = np.abs(twin - expected[: len(twin)]).max(axis=1) > _DRIFT
    return int(drifted.argmax()) if drifted.any() else len(twin)
