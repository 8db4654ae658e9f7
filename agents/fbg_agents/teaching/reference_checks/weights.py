"""References that state their ``probabilities``, and the usual slips in exponential weights."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_agents.teaching.checked_episode import History
from fbg_agents.teaching.reference_checks import draws, slips
from fbg_agents.teaching.reference_checks.draws import Difference, Forecast
from fbg_agents.teaching.reference_checks.slips import Slip
from fbg_gym.arrays import Floats
from fbg_gym.records import Context

STATE_THEM = (
    "To see the first round that differs, keep the distribution that choose draws from in "
    "self.probabilities"
)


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


def check_weights(reference: Agent, name: str, histories: list[History]) -> list[str]:
    """Raise a :class:`Fault` unless the agent draws from the reference's probabilities."""

    def forecast(history: History, slip: Slip | None) -> Floats:
        return slips.replay(reference, history, probabilities_of, slip)

    def diagnose(found: Difference) -> str:
        games = [found.history] if found.stated else histories
        slip = draws.likeliest_slip(forecast, games, _candidates(forecast, name, found))
        slip = slip or _unusual_slip(found)
        return slip if found.stated else f"{slip}. {STATE_THEM}"

    return draws.check_draws(forecast, name, histories, diagnose)


def probabilities_of(agent: Any, context: Context) -> Floats:
    """The distribution from which the agent has drawn in this round."""
    probabilities: Floats = agent.probabilities
    return probabilities


def _unusual_slip(found: Difference) -> str:
    if found.stated and _rate_factor(found.history.stated[found.i], found.expected[found.i]) < 0:
        return "the sign in its exponent is wrong, or it estimates rewards in place of losses"
    return "none of the usual ones fits. Check the sign, the learning rate and the loss estimate"


def _candidates(forecast: Forecast, name: str, found: Difference) -> Iterator[tuple[str, Slip]]:
    """The usual slips, and then each of them with another learning rate."""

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
        expected = forecast(found.history, slip)
        # Two rates are in proportion only after the first update that changes anything.
        moved = np.flatnonzero(np.ptp(expected, axis=1) > 0)
        if not len(moved):
            continue
        factor = _rate_factor(found.history.stated[moved[0]], expected[moved[0]])
        if factor > 0:
            both = filter(None, (words, rate(f"{factor:.3g}")))
            yield ". Also, ".join(both), slips.scaled(factor, slip)


def _rate_factor(stated: Floats, expected: Floats) -> float:
    """The s for which ``stated`` is closest to being proportional to ``expected ** s``."""
    ours, theirs = (np.log(each.clip(draws.TINY)) for each in (expected, stated))
    ours -= ours.mean()
    return float(ours @ theirs / (ours @ ours)) if ours.any() else 0.0
