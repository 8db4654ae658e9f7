"""An MDP agent behind stable-baselines3's ``predict``."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fbg_agents.core.agent import agent_rng
from fbg_agents.core.copying import PicklesCode, copy_of
from fbg_agents.core.observations import as_batch, episode_starts
from fbg_agents.mdp.agent import MDPAgent
from fbg_agents.mdp.engine import Actor
from fbg_gym.errors import InputError
from fbg_gym.mdp import MDPProblem
from fbg_gym.mdp.observations import feedback_in, observation_space


class MDPPolicy(PicklesCode):
    """Plays an MDP agent from observations, on one env or a batch. Made by ``fbg_agents.make``.

    Row i of a batch has its own copy of the agent, and the random stream of ``seed + i``. The
    policy keeps its memory itself, so it needs every observation, in order.
    """

    def __init__(self, agent: MDPAgent, problem: MDPProblem, seed: int | None) -> None:
        self._agent = agent
        self._problem = problem
        self._seed = seed
        self._shapes = {key: box.shape for key, box in observation_space(problem, False).items()}
        self._rows: list[_Row] = []

    @property
    def agent(self) -> MDPAgent:
        """The agent that plays the first env."""
        return self._rows[0].agent if self._rows else self._agent

    def predict(
        self,
        observation: Mapping[str, Any],
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[Any, Any]:
        """Learn from the observation, and return the next action (or one per env) and ``state``.

        ``episode_start`` marks the start of a whole run, and may be left out. ``deterministic``
        is ignored: a randomised policy samples regardless.
        """
        size = f"an MDP of {self._problem.n_states} states and {self._problem.n_actions} actions"
        batch, is_batch = as_batch(observation, self._shapes, size)
        count = len(batch["progress"])
        starts = episode_starts(episode_start, count)
        for e in range(len(self._rows), count):
            seed = None if self._seed is None else self._seed + e
            self._rows.append(_Row(copy_of(self._agent), self._problem, seed))
        actions = np.empty(count, np.int64)
        for e, row in enumerate(self._rows[:count]):
            actions[e] = row.act({key: values[e] for key, values in batch.items()}, starts[e])
        return (actions if is_batch else actions[0]), state


class _Row:
    """One env's agent, and where it stands in the run."""

    _actor: Actor

    def __init__(self, agent: MDPAgent, problem: MDPProblem, seed: int | None) -> None:
        self.agent = agent
        self._problem = problem
        self._rng = agent_rng(seed)
        self._t = -1
        self._state = 0
        self._action = 0

    def act(self, obs: dict[str, Any], start: bool) -> int:
        t = self._steps_taken(obs)
        state = int(obs["state"].argmax())
        if t == self._t and (t > 0 or (not start and state == self._state)):
            return self._action  # The same observation again.
        if t == 0:
            self._actor = Actor(self.agent, self._problem, self._rng)
        else:
            self.agent.update(feedback_in(obs, self._problem, t))
        self._t, self._state = t, state
        if t != self._problem.horizon:
            self._action = self._actor.act(t, state)
        return self._action

    def _steps_taken(self, obs: dict[str, Any]) -> int:
        horizon = self._problem.horizon or 1
        progress = obs["progress"][0]
        for t in (self._t + 1, max(self._t, 0), 0):
            in_step = obs["step"][t % self._problem.episode_length] == 1
            if in_step and progress == np.float32(t / horizon):
                return t
        raise InputError(
            f"This observation is at progress {progress:g}, which does not follow the "
            f"{max(self._t, 0)} of {horizon} steps that the policy has seen. It needs every "
            "observation of one env from reset() on, unscaled."
        )
