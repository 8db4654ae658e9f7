"""How an agent's decisions are judged, and on which games."""

from collections.abc import Callable
from dataclasses import dataclass

from fbg_agents.teaching.checked_episode import History
from fbg_agents.teaching.trials import MEANS, ROUNDS

Judge = Callable[[list[History]], list[str]]
"""Raises a ``Fault`` at the first decision that the rule forbids, or returns notes on a pass."""

CLOSE_MEANS = (0.87, 0.85, 0.88, 0.95, 0.86, 0.9)
"""The long game's mean losses. They are close, so that a rule stays undecided and every slip
changes its choices. They are high, so that exponential weights soon become tiny."""
TELLING_GRAPH = "total-order"
"""No two of the usual slips look alike on it."""


@dataclass(frozen=True)
class Criterion:
    """A judge, and the games that it needs: several short ones, and then a long one.

    Attributes:
        judge: Looks at the games once they are played.
        horizon: The rounds of a short game.
        means: The mean losses of the short games.
        losses: The kinds of loss that the short games take in turn.
        asks_probabilities: Whether to record the agent's ``probabilities``, if it has them.
        horizon_for_draws: If it has none, the short games are played again with this horizon.
        long_horizon: The rounds of the long game.
        long_graph: Its graph, if the rule can play that.
    """

    judge: Judge
    horizon: int = ROUNDS
    means: tuple[float, ...] = MEANS
    losses: tuple[str, ...] = ("beta", "bernoulli")
    asks_probabilities: bool = False
    horizon_for_draws: int | None = None
    long_horizon: int = 3000
    long_graph: str = TELLING_GRAPH


def for_weights(judge: Judge, horizon_for_draws: int | None) -> Criterion:
    """The criterion for a rule of exponential weights.

    At the course's rate of 0.1, weights that are never rescaled underflow within its long game.
    That game has full information, where no importance weight can magnify a rounding error.
    """
    return Criterion(
        judge,
        asks_probabilities=True,
        horizon_for_draws=horizon_for_draws,
        long_horizon=10_000,
        long_graph="complete",
    )
