"""What ``like=`` names, and the games in which an agent is compared with it."""

import copy
import dataclasses
import functools
from typing import Any

import numpy as np

from fbg_agents.core import registry
from fbg_agents.core.agent import Agent
from fbg_agents.engine import compatibility
from fbg_agents.engine.players import AgentPlayer
from fbg_agents.experiments.resolve_agents import as_player, label_of
from fbg_agents.teaching.checked_episode import Fault, History, fresh, watch_into
from fbg_agents.teaching.reference_checks import course_rules, indices, thompson, weights
from fbg_agents.teaching.reference_checks.criterion import (
    CLOSE_MEANS,
    TELLING_GRAPH,
    Criterion,
    for_weights,
)
from fbg_agents.teaching.reference_checks.slips import Reader, replay
from fbg_agents.teaching.trials import Trial, trials_for
from fbg_gym.errors import InputError, check_choice
from fbg_gym.game import Game

_FEWEST_GAMES = 6
_HOOKS = "indices", "probabilities", "posterior"
"""A reference agent shows its rule through one of these."""


class Reference:
    """A rule to compare with: an agent that shows how it decides, or an exercise of the course.

    Attributes:
        name: What messages call it.
        agent: The agent. For an exercise, a placeholder with the needs of its rule.
        trials: Those on which it plays with its assumptions met.
    """

    def __init__(self, like: Any) -> None:
        self.name = label_of(like)
        criterion = None
        if isinstance(like, str) and like.startswith("exercise-") and ".py:" not in like:
            rule = course_rules.RULES[check_choice("exercise", like, course_rules.RULES)]
            self.agent: Agent = course_rules.Placeholder(rule.needs)
            criterion = rule.criterion
        else:
            self.agent = _reference_agent(like)
        accepted = trials_for(self.agent)
        fair = [each for each in accepted if not self.agent.assumes.unmet(each.game().facts)]
        self.trials = fair or accepted
        self._compared = [each for each in self.trials if each.reveal in ("informed", None)]
        self._compared.sort(key=lambda trial: trial.graph != TELLING_GRAPH)
        self._criterion = criterion or self._criterion_of_agent()

    def check(self, agent: Agent, seed: int, *, long_game: bool = True) -> list[str]:
        """Raise a :class:`Fault` unless the agent decides by this rule. Returns any notes."""
        # Its needs do not excuse it from directed or sparse graphs, on which most slips show.
        agent = copy.copy(agent)
        agent.needs = dataclasses.replace(agent.needs, undirected=False, full_information=False)
        trials = [each for each in self._compared if not compatibility.refusal(agent, each.game())]
        if not trials:
            reason = compatibility.refusal(agent, self._compared[0].game())
            raise Fault(f"Unlike {self.name}: it refuses every problem of that rule, as {reason}.")
        criterion = self._criterion
        histories = self._short_games(agent, trials, criterion.horizon, seed)
        only_draws = not any(history.stated or history.crash for history in histories)
        if criterion.horizon_for_draws and only_draws:
            histories += self._short_games(agent, trials, criterion.horizon_for_draws, seed)
        notes = self._judge(histories)
        if long_game:
            self._judge([self._long_game(agent, trials, seed)])
        return notes

    def _judge(self, histories: list[History]) -> list[str]:
        """A slip is reported before a crash, which it may well have caused."""
        notes = self._criterion.judge(histories)
        for history in histories:
            if history.crash:
                raise history.crash
        return notes

    def _short_games(
        self, agent: Agent, trials: list[Trial], horizon: int, seed: int
    ) -> list[History]:
        """A game of each trial, with 6, 5 and 4 arms in turn."""
        means, losses = self._criterion.means, self._criterion.losses
        histories = []
        for i in range(max(len(trials), _FEWEST_GAMES)):
            trial = trials[i % len(trials)]
            game = trial.game(horizon, means[: len(means) - i % 3], losses[i % len(losses)])
            history = History(f"{trial.graph_name} ({game.n_arms} arms)", game.problem)
            histories.append(self._play(agent, game, history, [seed, horizon, i]))
        return histories

    def _long_game(self, agent: Agent, trials: list[Trial], seed: int) -> History:
        criterion = self._criterion
        trial = next((each for each in trials if each.graph == criterion.long_graph), trials[0])
        game = trial.game(criterion.long_horizon, CLOSE_MEANS)
        where = f"{trial.graph_name} ({game.n_arms} arms, {game.horizon:,} rounds)"
        return self._play(agent, game, History(where, game.problem, is_long=True), [seed])

    def _play(self, agent: Agent, game: Game, history: History, entropy: list[int]) -> History:
        # Each game has its own stream, as the test of the draws assumes.
        run = int(np.random.SeedSequence(entropy).generate_state(1)[0])
        ask = self._criterion.asks_probabilities
        try:
            watch_into(history, fresh(agent, game.problem), game, run, run, ask)
        except Fault as fault:
            history.crash = fault
        return history

    def _criterion_of_agent(self) -> Criterion:
        hook = functools.partial(getattr, type(self.agent))
        if hook("probabilities", None):
            self._check_reproducible(weights.probabilities_of, "beta")
            judge = functools.partial(weights.check_weights, self.agent, self.name)
            return for_weights(judge, self._horizon_for_draws())
        if hook("indices", None):
            self._check_reproducible(indices.indices_of, "beta")
            return Criterion(functools.partial(indices.check_indices, self.agent, self.name))
        self._check_reproducible(thompson.chances_of, "bernoulli")
        judge = functools.partial(thompson.check_thompson, self.agent, self.name)
        return Criterion(judge, losses=("bernoulli",))

    def _own_play(self, game: Game, ask: bool = False) -> History:
        history = History(f"the reference {self.name}", game.problem)
        try:
            watch_into(history, fresh(self.agent, game.problem), game, 0, 0, ask)
        except Fault as fault:
            raise InputError(f"{self.name} cannot be the reference. {fault}") from fault
        return history

    def _check_reproducible(self, read: Reader, losses: str) -> None:
        """Refuse a reference whose next decision the history alone does not settle."""
        for trial in self._compared:
            history = self._own_play(trial.game(30, losses=losses))
            first, second = (replay(self.agent, history, read, seed=seed) for seed in (0, 1))
            if not (
                len(first) == len(second) == len(history.rounds) and np.allclose(first, second)
            ):
                raise InputError(
                    f"The decisions of {self.name} depend on random draws of its own besides the "
                    "arms played, so no other agent can be compared with it."
                )

    def _horizon_for_draws(self) -> int | None:
        """Draws say little until the weights have moved, so a low rate gets longer games."""

        def has_a_favourite(horizon: int) -> bool:
            history = self._own_play(self._compared[0].game(horizon), ask=True)
            return bool(history.stated[-1].max() > 0.5)

        if has_a_favourite(Criterion.horizon):
            return None
        return 1000 if has_a_favourite(1000) else 4000


def _reference_agent(like: Any) -> Agent:
    player = as_player(like)
    if not isinstance(player, AgentPlayer) or not _shows_its_rule(player.agent):
        names = [name for name in registry.names() if _shows_its_rule(registry.build(name))]
        raise InputError(
            f"like= needs an agent with indices(t), probabilities or posterior(), and "
            f"{label_of(like)} has none of them. These have: {', '.join(names)}."
        )
    return player.agent


def _shows_its_rule(agent: Any) -> bool:
    return any(getattr(type(agent), name, None) for name in _HOOKS)
