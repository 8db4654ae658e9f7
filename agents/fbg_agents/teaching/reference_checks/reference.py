"""The agent that ``like=`` names, and the problems on which another is compared with it."""

import copy
import dataclasses
from typing import Any

import numpy as np

from fbg_agents.core import registry
from fbg_agents.core.agent import Agent
from fbg_agents.engine import compatibility
from fbg_agents.engine.players import AgentPlayer
from fbg_agents.experiments.resolve_agents import as_player, label_of
from fbg_agents.teaching.checked_episode import Fault, History, fresh, watch_into
from fbg_agents.teaching.reference_checks.draws import check_draws, probabilities_of
from fbg_agents.teaching.reference_checks.indices import check_indices, indices_of
from fbg_agents.teaching.reference_checks.slips import replay
from fbg_agents.teaching.trials import MEANS, Trial, trials_for
from fbg_gym.errors import InputError
from fbg_gym.game import Game

_HORIZONS = (200, 1000, 4000)
"""Draws say little until the weights have moved, so a low learning rate gets more rounds."""
_TELLING = "total-order"
"""It comes first, since no two of the usual slips look alike on it."""


class Reference:
    """An index rule, which has ``indices(t)``, or a randomised one, which has ``probabilities``.

    Attributes:
        trials: Those on which it plays with its assumptions met.
    """

    def __init__(self, like: Any) -> None:
        player = as_player(like)
        self.name = label_of(like)
        if not isinstance(player, AgentPlayer) or not _declares(player.agent):
            names = [name for name in registry.names() if _declares(registry.build(name))]
            raise InputError(
                f"like= needs an agent with indices(t) or probabilities, and {self.name} has "
                f"neither. These have: {', '.join(names)}."
            )
        self.agent = player.agent
        self.randomised = bool(getattr(type(self.agent), "probabilities", None))
        accepted = trials_for(self.agent)
        fair = [each for each in accepted if not self.agent.assumes.unmet(each.game().facts)]
        self.trials = fair or accepted
        self._compared = [each for each in self.trials if each.reveal in ("informed", None)]
        self._compared.sort(key=lambda trial: trial.graph != _TELLING)
        if not all(map(self._is_reproducible, self._compared)):
            raise InputError(
                f"The decisions of {self.name} depend on random draws of its own besides the arms "
                "played, so no other agent can be compared with it."
            )
        self._patient_horizon = self._horizon_for_draws() if self.randomised else _HORIZONS[0]

    def check(self, agent: Agent, seed: int) -> list[str]:
        """Raise a :class:`Fault` unless the agent decides as this one does. Returns any notes."""
        # Its needs do not excuse it from directed or sparse graphs, on which most slips show.
        agent = copy.copy(agent)
        agent.needs = dataclasses.replace(agent.needs, undirected=False, full_information=False)
        trials = [each for each in self._compared if not compatibility.refusal(agent, each.game())]
        if not trials:
            reason = compatibility.refusal(agent, self._compared[0].game())
            raise Fault(f"Unlike {self.name}: it refuses every problem of theirs, as {reason}.")
        judge = check_draws if self.randomised else check_indices
        histories, crash = self._play(agent, trials, _HORIZONS[0], seed)
        if self._patient_horizon > _HORIZONS[0] and not crash and not histories[0].stated:
            more, crash = self._play(agent, trials, self._patient_horizon, seed)
            histories += more
        notes = judge(self.agent, self.name, histories)  # A slip may well lead to a later crash.
        if crash:
            raise crash
        return notes

    def _play(
        self, agent: Agent, trials: list[Trial], horizon: int, seed: int
    ) -> tuple[list[History], Fault | None]:
        """An episode of each trial, as far as it goes, and the first crash."""
        histories, crash = [], None
        for i, trial in enumerate(trials):
            means = MEANS[: len(MEANS) - i % 3]
            game = trial.game(horizon, means, "bernoulli" if i % 2 else "beta")
            where = f"{trial.name.partition(', reveal')[0]} ({game.n_arms} arms)"
            histories.append(History(where, game.problem))
            # Each episode has its own stream, as the test of the draws assumes.
            run = int(np.random.SeedSequence([seed, horizon, i]).generate_state(1)[0])
            try:
                player = fresh(agent, game.problem)
                watch_into(histories[-1], player, game, run, run, ask=self.randomised)
            except Fault as fault:
                crash = crash or fault
        return histories, crash

    def _own_play(self, game: Game) -> History:
        history = History(f"the reference {self.name}", game.problem)
        try:
            watch_into(history, fresh(self.agent, game.problem), game, 0, 0, ask=self.randomised)
        except Fault as fault:
            raise InputError(f"{self.name} cannot be the reference. {fault}") from fault
        return history

    def _is_reproducible(self, trial: Trial) -> bool:
        """Whether the history alone decides its next decision."""
        history = self._own_play(trial.game(30, losses="beta"))
        read = probabilities_of if self.randomised else indices_of
        first, second = (replay(self.agent, history, read, seed=seed) for seed in (0, 1))
        return len(first) == len(second) == len(history.rounds) and np.allclose(first, second)

    def _horizon_for_draws(self) -> int:
        for horizon in _HORIZONS[:-1]:
            if self._own_play(self._compared[0].game(horizon)).stated[-1].max() > 0.5:
                return horizon
        return _HORIZONS[-1]


def _declares(agent: Any) -> bool:
    return any(getattr(type(agent), name, None) for name in ("indices", "probabilities"))
