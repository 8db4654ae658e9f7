"""The exercises whose rule is no built-in agent. Each judge follows its exercise's text.

Where that text leaves a choice, such as how to break a tie, every choice passes.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from fbg_agents.adversarial.exp3 import Exp3
from fbg_agents.core.agent import Agent
from fbg_agents.core.needs import Needs
from fbg_agents.teaching.checked_episode import Fault, History
from fbg_agents.teaching.reference_checks import draws, slips, weights
from fbg_agents.teaching.reference_checks.criterion import CLOSE_MEANS, Criterion, for_weights
from fbg_agents.teaching.reference_checks.indices import CLOCKS, TOLERANCE, Clock
from fbg_gym.arrays import Flags, Floats
from fbg_gym.records import Context, Feedback


class Placeholder(Agent):
    """Has the needs of an exercise's rule, which decide the trials. It never plays."""

    def __init__(self, needs: Needs) -> None:
        self.needs = needs

    def choose(self, context: Context) -> int:
        raise NotImplementedError


def _horizon(history: History) -> int:
    assert history.problem.horizon is not None
    return history.problem.horizon


def _first_mistake(history: History, allowed: Flags) -> int:
    """The first round, from 0, whose arm is not allowed; or else the number of rounds."""
    arms = history.arms
    right = allowed[np.arange(len(arms)), arms]
    return len(arms) if right.all() else int(right.argmin())


def _check_arms(name: str, history: History, readings: list[Flags], advice: str) -> None:
    """Raise a :class:`Fault` unless one reading of the rule allows every arm played.

    A reading is a rounds x arms mask. The message is about the one that holds longest.
    """
    allowed = max(readings, key=lambda mask: _first_mistake(history, mask))
    i = _first_mistake(history, allowed)
    if i == len(history.rounds):
        return
    counts, means = slips.averages(history)
    right = " or ".join(map(str, np.flatnonzero(allowed[i])))
    raise Fault(
        f"Unlike {name}: in round {i + 1} on {history.where}, it plays arm {history.arms[i]} where "
        f"the rule plays arm {right}. The arms had been observed {counts[i].astype(int).tolist()} "
        f"times, with mean losses {slips.listed(means[i])}. {advice}"
    )


def _least(values: Floats) -> Flags:
    """In each row, the entries that tie for the least."""
    least: Flags = values <= values.min(axis=-1, keepdims=True) + TOLERANCE
    return least


def _judge_leader(histories: list[History]) -> list[str]:
    """Exercise 1.3: play the arm with the least total loss so far."""
    advice = "Add every revealed loss to its arm's total, and play the least total."
    for history in histories:
        counts, means = slips.averages(history)
        _check_arms("exercise-1.3", history, [_least(counts * means)], advice)
    return []


def _judge_hub(histories: list[History]) -> list[str]:
    """Exercise 3.4: UCB-N, which explores through the arm that reveals most."""
    advice = (
        "Find the arm with the least m - sqrt(2 ln t / n). If it also has the least m, play it. "
        "Otherwise play, among the arms u with edges[u, arm] == 1, the one that reveals the most."
    )
    for history in histories:
        if history.rounds:
            readings = [_hub_arms(history, clock) for clock in CLOCKS.values()]
            _check_arms("exercise-3.4", history, readings, advice)
    return []


def _hub_arms(history: History, clock: Clock) -> Flags:
    counts, means = slips.averages(history)
    unseen = counts == 0
    logs = np.log([[clock(context.t, _horizon(history))] for context, _ in history.rounds])
    radius = np.sqrt(2 * logs / np.maximum(counts, 1))
    optimistic = _least(np.where(unseen, -np.inf, means - radius))
    leading = _least(means)
    only_leader = leading & (leading.sum(axis=1, keepdims=True) == 1)
    played_itself = optimistic & (leading | unseen)
    explored = optimistic & (~only_leader | unseen)

    # Rounds x revealer x revealed: how many arms the revealer shows, or 0 if there is no edge.
    edges = np.array([context.graph.to_numpy() for context, _ in history.rounds if context.graph])
    reach = edges * edges.sum(axis=2, keepdims=True)
    best_revealer = reach == reach.max(axis=1, keepdims=True)
    allowed: Flags = played_itself | (best_revealer & explored[:, None, :]).any(axis=2)

    # Many texts begin by playing each arm once.
    for i, arm in enumerate(history.arms[: history.problem.n_arms]):
        if arm in history.arms[:i]:
            break
        allowed[i, arm] = True
    return allowed


def _judge_eliminator(histories: list[History]) -> list[str]:
    """Exercise 4.2: sweep the survivors as AlphaSample does, and drop arms after each sweep."""

    def diagnose(found: draws.Difference) -> str:
        return (
            "it does not draw uniformly from the survivors that this sweep has yet to see. Cross "
            "off every arm in feedback.arms, and count all observations. Drop arms only when a "
            "sweep ends, by the radius sqrt(ln T / n)"
        )

    return draws.check_draws(_eliminator_chances, "exercise-4.2", histories, diagnose)


def _eliminator_chances(history: History, slip: slips.Slip | None) -> Floats:
    counts, means = slips.averages(history, slip)
    radius = np.sqrt(math.log(_horizon(history)) / np.maximum(counts, 1))
    low, high = means - radius, means + radius
    alive = np.ones(history.problem.n_arms, bool)
    waiting = alive.copy()
    chances = np.zeros(counts.shape)
    for i, (_, feedback) in enumerate(history.rounds):
        if not waiting.any():
            alive &= low[i] <= high[i, alive].min()
            waiting = alive.copy()
        chances[i] = waiting / np.count_nonzero(waiting)
        waiting[feedback.arms] = False
    return chances


def _judge_commit(histories: list[History]) -> list[str]:
    """Exercise 5.3: play the arms in turn for 2 T^(2/3) rounds, then keep to the best so far."""
    for history in histories:
        exploring = 2 * _horizon(history) ** (2 / 3)
        lengths = range(math.floor(exploring) - 1, math.ceil(exploring) + 2)  # However it rounds.
        advice = (
            f"Play the arms in turn for 2 T^(2/3) = {exploring:.0f} rounds. Then pick the least "
            "average of all that was observed, and never change your mind."
        )
        readings = [_commit_arms(history, length) for length in lengths]
        _check_arms("exercise-5.3", history, readings, advice)
    return []


def _commit_arms(history: History, exploring: int) -> Flags:
    played = np.eye(history.problem.n_arms)[history.arms]
    allowed = _least(played.cumsum(axis=0) - played)  # In turn, in any order.
    if exploring < len(played):
        counts, means = (each[exploring] for each in slips.averages(history))
        # An average may guard its division by adding 1 to the count, and up to 1 to the sum.
        lowest = counts * means / (counts + 1)
        highest = lowest + 1 / (counts + 1)
        allowed[exploring] = lowest <= highest.min()
        allowed[exploring + 1 :] = played[exploring]
    return allowed


def _judge_batches(histories: list[History]) -> list[str]:
    """Exercise 8.2: Exp3 on batches of ceil((T / K)^(1/3)) rounds."""

    def forecast(batches: History, slip: slips.Slip | None) -> Floats:
        k = batches.problem.n_arms
        exp3 = Exp3(eta=math.sqrt(2 * math.log(k) / (k * _horizon(batches))))
        return slips.replay(exp3, batches, weights.probabilities_of, slip)

    def diagnose(found: draws.Difference) -> str:
        slip = (
            "its update or its rate is wrong. For each batch, add the played arm's average loss, "
            "divided by the chance with which it was drawn. With J batches, the rate is "
            "sqrt(2 ln K / (K J))"
        )
        return slip if found.stated else f"{slip}. {weights.STATE_THEM}"

    batched = [_by_batch(history) for history in histories]
    return draws.check_draws(forecast, "exercise-8.2", batched, diagnose)


def _by_batch(history: History) -> History:
    """The game with a round for each batch. An arm that is not held for its batch is a fault."""
    tau = math.ceil((_horizon(history) / history.problem.n_arms) ** (1 / 3))
    arms = history.arms
    held = arms[::tau].repeat(tau)[: len(arms)]
    if (arms != held).any():
        i = int((arms != held).argmax())
        raise Fault(
            f"Unlike exercise-8.2: in round {i + 1} on {history.where}, it changes its arm within "
            f"a batch. Here a batch has {tau} rounds, so draw an arm only in the rounds 1, "
            f"{tau + 1}, {2 * tau + 1} and so on."
        )
    losses = np.array([feedback.own_loss for _, feedback in history.rounds])
    rounds = []
    for t, first in enumerate(range(0, len(arms), tau), 1):
        arm = int(arms[first])
        average = losses[first : first + tau].mean(keepdims=True)
        rounds.append((Context(t), Feedback(t, arm, np.array([arm], np.int32), average)))
    n_batches = math.ceil(_horizon(history) / tau)
    return dataclasses.replace(
        history,
        where=f"{history.where}, where we count each batch of {tau} as one round",
        problem=dataclasses.replace(
            history.problem, horizon=n_batches, reveal="hidden", full_information=None
        ),
        rounds=rounds,
        stated=history.stated[::tau],
    )


class CourseRule(NamedTuple):
    """The problems that an exercise's rule is for, and how it is judged."""

    needs: Needs
    criterion: Criterion


RULES = {
    "exercise-1.3": CourseRule(
        Needs(full_information=True), Criterion(_judge_leader, means=CLOSE_MEANS)
    ),
    "exercise-3.4": CourseRule(Needs(graph="before", self_loops=True), Criterion(_judge_hub)),
    # In shorter games it would hardly drop an arm.
    "exercise-4.2": CourseRule(Needs(self_loops=True), Criterion(_judge_eliminator, horizon=1000)),
    "exercise-5.3": CourseRule(Needs(), Criterion(_judge_commit, means=CLOSE_MEANS)),
    # The batches divide these horizons exactly, so it does not matter how their number is rounded.
    "exercise-8.2": CourseRule(
        Needs(self_loops=True),
        dataclasses.replace(for_weights(_judge_batches, 3600), horizon=600, long_horizon=9600),
    ),
}
