"""Feeds a history to a reference, as it was or as a common slip would distort it."""

import contextlib
import copy
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fbg_agents.core.agent import Agent, agent_rng
from fbg_agents.engine.driver import Driver
from fbg_agents.teaching import watchdog
from fbg_agents.teaching.checked_episode import History
from fbg_gym.arrays import Floats
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.records import Context, Feedback

Slip = Callable[[Feedback], Feedback]
"""A right agent that is fed the changed feedback plays as one with this slip does."""
Reader = Callable[[Any, Context], Floats]
"""Gives a number for each arm, such as its index, from an agent that has just chosen."""

SIDE_OBSERVATIONS = (
    "it ignores side observations. Learn from every arm in feedback.arms, not from feedback.arm "
    "alone"
)
REWARDS = "it treats the losses as rewards. Lower is better"
LATE = (
    "it passes the short games, so the slip is small or shows only late. Look for a floor, a cap "
    "or a window, and for numbers that overflow or round to zero"
)


def replay(
    reference: Agent,
    history: History,
    read: Reader,
    slip: Slip | None = None,
    seed: int = 0,
) -> Floats:
    """What ``read`` finds in each round, once the reference has chosen an arm that is not used.

    A history that the reference could never have played may break it. The rows end there.
    """
    watchdog.begin("The reference")
    problem, rows = history.problem, []
    if slip is not None:  # It may scale the losses.
        problem = dataclasses.replace(problem, unit_losses=False)
    driver = Driver(copy.deepcopy(reference).suited_to(problem), problem, agent_rng(seed))
    with contextlib.suppress(ArithmeticError, ValueError):
        for context, feedback in history.rounds:
            driver.choose(context)
            rows.append(np.array(read(driver.agent, context), np.float64))
            if np.isnan(rows[-1]).any():
                rows.pop()
                break
            driver.update(feedback if slip is None else slip(feedback))
    return np.reshape(rows, (len(rows), history.problem.n_arms))


def averages(history: History, slip: Slip | None = None) -> tuple[Floats, Floats]:
    """Rounds x arms: each arm's number of observations and their mean, before each round."""
    seen, losses = np.zeros((2, len(history.rounds) + 1, history.problem.n_arms))
    for t, (_, feedback) in enumerate(history.rounds, 1):
        feedback = feedback if slip is None else slip(feedback)
        seen[t, feedback.arms] = 1
        losses[t, feedback.arms] = feedback.losses
    counts = seen.cumsum(axis=0)[:-1]
    return counts, losses.cumsum(axis=0)[:-1] / np.maximum(counts, 1)


def own_loss_only(feedback: Feedback) -> Feedback:
    own = feedback.arms == feedback.arm
    return dataclasses.replace(feedback, arms=feedback.arms[own], losses=feedback.losses[own])


def as_rewards(feedback: Feedback) -> Feedback:
    return dataclasses.replace(feedback, losses=1 - feedback.losses)


def scaled(factor: float, slip: Slip | None) -> Slip:
    """For exponential weights, a multiple of the losses is that multiple of the learning rate."""

    def scale(feedback: Feedback) -> Feedback:
        feedback = feedback if slip is None else slip(feedback)
        return dataclasses.replace(feedback, losses=factor * feedback.losses)

    return scale


def with_edges(change: Callable[[Any], Any], slip: Slip | None = None) -> Slip:
    """The slip of using ``change(matrix)`` for the graph's matrix."""

    @functools.lru_cache(maxsize=1)
    def changed(graph: FeedbackGraph) -> FeedbackGraph:
        return FeedbackGraph(change(graph.to_numpy()), self_loops="as-given")

    def misread(feedback: Feedback) -> Feedback:
        feedback = feedback if slip is None else slip(feedback)
        if feedback.graph is None:
            return feedback
        return dataclasses.replace(feedback, graph=changed(feedback.graph))

    return misread


def listed(values: Floats) -> str:
    """Numbers for a message."""
    return f"[{', '.join(f'{value:.3f}' for value in values)}]"
