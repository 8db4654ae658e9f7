"""Thompson sampling: each arm must be played with the chance that its posterior draw is least."""

from typing import Any

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_agents.teaching.checked_episode import History
from fbg_agents.teaching.reference_checks import draws, slips
from fbg_gym.arrays import Floats
from fbg_gym.records import Context

_CELLS = 400
"""The integrals run over the angle arcsin(sqrt(x)), in which n observations leave a deviation of
1 / (2 sqrt(n)) whatever the mean. After the long game, that is still over two cells."""
_ANGLES = (np.arange(_CELLS) + 0.5) * np.pi / (2 * _CELLS)
_LOG_X = 2 * np.log(np.sin(_ANGLES))
_LOG_ONE_MINUS_X = 2 * np.log(np.cos(_ANGLES))
_SLIPS = {
    slips.SIDE_OBSERVATIONS: slips.own_loss_only,
    f"{slips.REWARDS}: count the ones in the first parameter, and play the least draw": (
        slips.as_rewards
    ),
}
_THE_RULE = (
    "it does not sample from the posterior. In every round, draw afresh from "
    "Beta(1 + ones, 1 + zeros) for each arm, and play the least draw"
)


def check_thompson(reference: Agent, name: str, histories: list[History]) -> list[str]:
    """Raise a :class:`Fault` unless the arms played follow the reference's posteriors."""

    def forecast(history: History, slip: slips.Slip | None) -> Floats:
        return slips.replay(reference, history, chances_of, slip)

    def diagnose(found: draws.Difference) -> str:
        return draws.likeliest_slip(forecast, histories, _SLIPS.items()) or _THE_RULE

    return draws.check_draws(forecast, name, histories, diagnose)


def chances_of(agent: Any, context: Context) -> Floats:
    """The chance of each arm in this round, from the agent's ``posterior()``."""
    return chance_of_least(*agent.posterior())


def chance_of_least(a: Floats, b: Floats) -> Floats:
    """For independent draws from Beta(a[i], b[i]), the chance that each is the least.

    That is the integral of its density times the chance that all the others lie above.

    >>> chance_of_least(np.array([1.0, 2.0]), np.array([1.0, 1.0])).round(3)
    array([0.667, 0.333])
    """
    logs = np.outer(a - 0.5, _LOG_X) + np.outer(b - 0.5, _LOG_ONE_MINUS_X)
    mass = np.exp((logs - logs.max(axis=1, keepdims=True)).clip(-100))
    mass /= mass.sum(axis=1, keepdims=True)
    above = mass[:, ::-1].cumsum(axis=1)[:, ::-1] - mass / 2
    chances: Floats = (mass / above) @ above.prod(axis=0)
    chances /= chances.sum()
    return chances
