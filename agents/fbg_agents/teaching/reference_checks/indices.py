"""Index rules: each arm played must be among those with the reference's least index."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_agents.teaching.checked_episode import Fault, History
from fbg_agents.teaching.reference_checks import slips
from fbg_gym.arrays import Flags, Floats
from fbg_gym.records import Context

TOLERANCE = 1e-4
"""Indices this close are tied. Means that are kept in float32 drift by about 1e-6."""

Clock = Callable[[int, int], int]
CLOCKS: dict[str, Clock] = {
    "t": lambda t, horizon: t,
    "t - 1": lambda t, horizon: max(t - 1, 1),
    "t + 1": lambda t, horizon: t + 1,
    "the horizon T": lambda t, horizon: horizon,
}
"""What the texts put in the logarithm. An agent must keep to one of them in every round."""
_UNSEEN_FIRST = "an arm that was never observed must come first"


class _Mistake(NamedTuple):
    """An arm that has not the least index, in round ``i``, counted from 0."""

    history: History
    i: int
    indices: Floats


def check_indices(reference: Agent, name: str, histories: list[History]) -> list[str]:
    """Raise a :class:`Fault` at the first arm that no reading allows, or return the notes."""
    mistakes = []
    for reading, clock in CLOCKS.items():
        mistake = _first_mistake(reference, histories, clock)
        if mistake is None:
            return [] if reading == "t" else [f"Its index uses {reading} where {name} uses t."]
        mistakes.append(mistake)
    # An agent that reaches the long game has one of the readings: the one that holds longest.
    is_long = histories[0].is_long
    history, i, indices = max(mistakes, key=lambda each: each.i) if is_long else mistakes[0]
    arm = history.arms[i]
    best = np.flatnonzero(indices <= indices.min() + TOLERANCE)
    counts, means = (each[i] for each in slips.averages(history))
    facts = [_describe(each, indices[each], counts[each], means[each]) for each in (arm, best[0])]
    slip = slips.LATE if is_long else _slip(reference, name, histories)
    raise Fault(
        f"Unlike {name}: in round {i + 1} on {history.where}, it plays arm {arm} where {name} "
        f"plays arm {' or '.join(map(str, best))}. {' '.join(facts)} "
        f"Likely slip: {slip or _direction(counts[arm], counts[best[0]])}."
    )


def indices_of(agent: Any, context: Context) -> Floats:
    """The agent's indices in this round."""
    indices: Floats = agent.indices(context.t)
    return indices


def _first_mistake(reference: Agent, histories: list[History], clock: Clock) -> _Mistake | None:
    for history in histories:
        table = _table(reference, history, clock)
        allowed = _allowed(table, history)
        if not allowed.all():
            i = int(allowed.argmin())
            return _Mistake(history, i, table[i])
    return None


def _describe(arm: int, index: float, count: float, mean: float) -> str:
    if not count:
        return f"Arm {arm} has the index {index:.4f}, and was never observed."
    observations = "1 observation" if count == 1 else f"{count:.0f} observations"
    return f"Arm {arm} has the index {index:.4f}, from {observations} with mean loss {mean:.3f}."


def _table(
    reference: Agent, history: History, clock: Clock, slip: slips.Slip | None = None
) -> Floats:
    """The index of each arm in each round, infinite for an arm that cannot be played."""

    def read(agent: Any, context: Context) -> Floats:
        indices: Floats = agent.indices(clock(context.t, history.problem.horizon or context.t))
        if context.awake is None:
            return indices
        return np.where(np.isin(np.arange(len(indices)), context.awake), indices, np.inf)

    return slips.replay(reference, history, read, slip)


def _allowed(table: Floats, history: History) -> Flags:
    arms = history.arms[: len(table)]
    allowed: Flags = table[np.arange(len(arms)), arms] <= table.min(axis=1) + TOLERANCE
    if np.isneginf(table[:1]).any():
        # The rule tries unseen arms first. Many texts play each arm once, even if it was seen.
        unplayed = np.ones(table.shape[1], bool)
        for i, arm in enumerate(arms):
            if unplayed[arm]:
                allowed[i], unplayed[arm] = True, False
            elif not unplayed.any() or (table[i, unplayed] < np.inf).any():
                break
    return allowed


def _slip(reference: Agent, name: str, histories: list[History]) -> str:
    """The simplest change to the reference that accounts for all the arms played."""
    candidates = {"": None, slips.REWARDS: slips.as_rewards}
    candidates[slips.SIDE_OBSERVATIONS] = slips.own_loss_only
    for words, slip in candidates.items():
        spans = [_factors(reference, histories, clock, slip) for clock in CLOCKS.values()]
        if spans := [(low, high) for low, high in spans if low <= high]:
            found = [text for text in (words, _bonus(spans, name)) if text]
            return ". Also, ".join(found) or _UNSEEN_FIRST
    return ""


def _factors(
    reference: Agent, histories: list[History], clock: Clock, slip: slips.Slip | None
) -> tuple[float, float]:
    """The range of s for which ``mean - s * bonus`` is always least at the arm played.

    It is empty, too, if no episode gets as far as comparing all the arms.
    """
    low = -np.inf
    high = np.inf
    telling = False
    for history in histories:
        table = _table(reference, history, clock, slip)
        telling |= len(table) > 2 * table.shape[1] and not np.isneginf(table[-1]).any()
        rounds = np.arange(len(table))[history.problem.n_arms :]
        arms = history.arms[rounds]
        means = slips.averages(history, slip)[1]
        # Against every other arm: excess <= s * extra. Unseen and sleeping arms drop out as NaN.
        bonus = np.where(np.isfinite(table), means[: len(table)] - table, np.nan)
        excess = means[rounds, arms, None] - means[rounds] - TOLERANCE
        extra = bonus[rounds, arms, None] - bonus[rounds]
        low = np.max(excess[extra > 0] / extra[extra > 0], initial=low)
        high = np.min(excess[extra < 0] / extra[extra < 0], initial=high)
        if low > high or (excess[extra == 0] > 0).any():
            return np.inf, -np.inf
    return (low, high) if telling else (np.inf, -np.inf)


def _bonus(spans: list[tuple[float, float]], name: str) -> str:
    """What is wrong with a bonus that is the reference's times a factor in one of these spans."""
    if any(low <= 1 <= high for low, high in spans):
        return ""
    low, high = spans[0]
    if low <= 0 <= high:
        return "it has no exploration bonus, and plays the least mean loss"
    if high < 0:
        return "its bonus has the wrong sign. With losses, subtract it from the mean"
    size = f"about {(low + high) / 2:.2g}" if high < np.inf else f"at least {low:.2g}"
    return f"its bonus has the wrong width, {size} times that of {name}. Check the constant"


def _direction(own_count: float, their_count: float) -> str:
    if own_count and not their_count:
        return _UNSEEN_FIRST
    if own_count == their_count:
        return "its means or counts are wrong. feedback.losses[j] belongs to feedback.arms[j]"
    return (
        f"it explores too {'much' if own_count < their_count else 'little'} here, so the width of "
        "its bonus or its counts may be wrong. Check the root, the logarithm, and which losses "
        "are counted"
    )
