"""A long run for a recording: the engine's loop plays the rounds that are not shown.

That loop gives only the arms played, and a picture also needs what they revealed. A problem is a
pure function of its seed, so :class:`_Counter` plays the same arms in a copy of the episode.
"""

import dataclasses

import numpy as np

from fbg_agents.core.agent import Agent, agent_rng
from fbg_agents.core.compiling import jit
from fbg_agents.engine import loop
from fbg_agents.engine.driver import next_action
from fbg_agents.engine.players import AgentPlayer
from fbg_agents.engine.task import Task
from fbg_gym.arrays import Ints
from fbg_gym.records import Context, Feedback
from fbg_gym.rendering import Display
from fbg_gym.rendering.history import Totals

_CURVE_POINTS = 50
"""The curve of estimated regret gets a point at least this often, up to each round shown."""


@jit(checked=False)
class _Counter(Agent):
    """Plays the arms that it is given, and adds up what they reveal."""

    def load(self, arms: Ints, first_round: int) -> None:
        """Take the arms of the next rounds, and count from zero."""
        self.arms = arms
        self.first_round = first_round
        self.counts, self.own_counts = np.zeros((2, self.problem.n_arms), np.int64)
        self.sums, self.own_sums = np.zeros((2, self.problem.n_arms))

    def choose(self, context: Context) -> int:
        return int(self.arms[context.t - self.first_round])

    def update(self, feedback: Feedback) -> None:
        for j, i in enumerate(feedback.arms):
            self.counts[i] += 1
            self.sums[i] += feedback.losses[j]
            if i == feedback.arm:
                self.own_counts[i] += 1
                self.own_sums[i] += feedback.losses[j]


class FastForward:
    """Run ``seed`` of ``compare``, which can be stopped after any round.

    Attributes:
        agent: The agent. At a stop it has already chosen its next arm.
        display: Follows the run.
    """

    def __init__(self, task: Task, player: AgentPlayer, seed: int) -> None:
        self._problem = task.game.problem
        self._episode = task.game.run(seed)
        self._copy = task.game.run(seed)
        self._counter = _Counter()
        self._counter.reset(self._problem, agent_rng(seed))
        self._paces = loop.Pace(), loop.Pace()
        options = task.env_kwargs
        view = options.get("view", "learner")
        self.display = Display("rgb_array", view, options.get("oracle_info", False))
        self.display.start(self._episode)
        self.agent = player.fresh(task.game, seed)
        self._next_arm = self._choose()

    def advance_to(self, t: int) -> None:
        """Play on until round t is over. The last round is played here, for its feedback."""
        if self._episode.t == t:
            return
        self._play(self._next_arm)
        if self._episode.t < t - 1:
            self._skip_to(t - 1)
        if self._episode.t < t:
            self._play(self._choose())
        if t != self._problem.horizon:
            self._next_arm = self._choose()

    def _choose(self) -> int:
        return next_action(self.agent, self._episode.context(), self._problem)

    def _play(self, arm: int) -> None:
        feedback, _ = self._episode.play(arm)
        self.display.add(feedback)
        self.display.history.flush()
        # An agent may work on the losses in place, and the display still needs them.
        self.agent.update(dataclasses.replace(feedback, losses=feedback.losses.copy()))
        self._copy.context()
        self._copy.play(arm)
        self._score(np.array([arm]))

    def _skip_to(self, t: int) -> None:
        step = max(t // _CURVE_POINTS, 32)
        cuts = [*range(self._episode.t + step, t, step), t]
        for arms in loop.play(self.agent, self._episode, cuts, self._paces[0]):
            self.display.history.add_rounds(arms, self._count(arms))
            self._score(arms)
            if self._episode.t == t:
                break

    def _count(self, arms: Ints) -> Totals:
        """What these arms, which the agent has just played, revealed."""
        counter = self._counter
        counter.load(arms, self._copy.t + 1)
        for _ in loop.play(counter, self._copy, [self._episode.t], self._paces[1]):
            if self._copy.t == self._episode.t:
                break
        return Totals(counter.counts, counter.sums, counter.own_counts, counter.own_sums)

    def _score(self, arms: Ints) -> None:
        self.display.add_regret(self._episode.ledger.add(arms))
        self._copy.ledger.add(arms)  # A user's losses are kept until they are scored.
