"""An agent behind stable-baselines3's ``predict``."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from fbg_agents.core.agent import Agent, agent_rng
from fbg_agents.engine.driver import Driver
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph, as_graph
from fbg_gym.records import Context, Feedback, Problem
from fbg_gym.setting import Setting


class Policy:
    """Plays an agent from observations, on one env or a batch. Made by :func:`fbg_agents.make`.

    Each row of a batch has its own copy of the agent, and row i has the random stream of
    ``seed + i``, as vector envs seed their sub-envs. The policy keeps its memory itself and sees
    from the observation when an episode starts, so it needs every observation, in order.
    """

    def __init__(self, agent: Agent, game: Game, space: spaces.Dict, seed: int | None) -> None:
        self._agent, self._problem = agent.suited_to(game.problem), game.problem
        self._graph = None if game.reveal == "hidden" else game.graphs.constant
        self._setting, self._seed = game.setting, seed
        self._shapes = {key: box.shape for key, box in space.items()}
        self._rows: list[_Row] = []

    @property
    def agent(self) -> Agent:
        """The agent that plays the first env."""
        return self._rows[0].agent if self._rows else self._agent

    def predict(
        self,
        observation: Mapping[str, Any],
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        *,
        graph: Any = None,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """Learn from the observation, and return the next arm (or one per env) and ``state``.

        Args:
            observation: What the env returned.
            state: Handed back as it came.
            episode_start: For each env, whether an episode starts. It may be left out.
            deterministic: Ignored. A randomised algorithm samples regardless, since its
                guarantee depends on that.
            graph: With ``graph_in_obs=False`` and a changing graph, pass
                ``env.unwrapped.disclosed_graph``; for a batch, a list of them.
            action_masks: Ignored; the observation holds all that an agent needs.
        """
        batch, batched = _as_batch(observation, self._shapes)
        count = len(batch["progress"])
        starts = np.broadcast_to(False if episode_start is None else episode_start, count)
        graphs = graph if batched and isinstance(graph, list | tuple) else [graph] * count
        if len(graphs) != count:
            raise InputError(f"graph= has {len(graphs)} graphs for {count} envs; give one each.")
        for i in range(len(self._rows), count):
            seed = None if self._seed is None else self._seed + i
            self._rows.append(_Row(copy.deepcopy(self._agent), self._problem, self._setting, seed))
        arms = np.empty(count, np.int64)
        for i, row in enumerate(self._rows[:count]):
            given = self._graph if graphs[i] is None else as_graph(graphs[i], "as-given")
            arms[i] = row.act({key: value[i] for key, value in batch.items()}, starts[i], given)
        return (arms if batched else arms[0]), state


class _Row:
    """One env's agent, and where it stands in the episode."""

    def __init__(self, agent: Agent, problem: Problem, setting: Setting, seed: int | None) -> None:
        self.agent = agent
        self._problem = problem
        self._setting = setting
        self._rng = agent_rng(seed)
        self._t = -1
        self._arm = 0
        self._graph: FeedbackGraph | None = None
        self._flat_graph: tuple[bytes, FeedbackGraph] | None = None
        self._told: dict[str, Any] = {}

    def act(self, obs: dict[str, Any], start: bool, given: FeedbackGraph | None) -> int:
        problem, before = self._problem, self._graph
        informed = problem.reveal == "informed"
        t = self._rounds_played(obs)
        graph = self._disclosed(obs, given, t)
        told = self._setting.decode_context(obs)
        if t == self._t and (t > 0 or (not start and graph is before and self._was(told))):
            return self._arm  # The same observation again.
        if t == 0:
            self._driver = Driver(self.agent, problem, self._rng)
        elif self._arm >= problem.n_arms:
            return self._arm  # It has answered, and the episode is over.
        else:
            arms: Any = np.flatnonzero(obs["observed"])
            played = int(np.argmax(obs["played"]))
            shown = before if informed else graph
            more = self._setting.decode_feedback(obs)
            self._driver.update(Feedback(t, played, arms, obs["losses"][arms], shown, **more))
        self._t = t
        self._graph = graph
        self._told = told
        if t != problem.horizon:
            self._arm = self._driver.choose(Context(t + 1, graph if informed else None, **told))
        return self._arm

    def _was(self, told: dict[str, Any]) -> bool:
        return all(np.array_equal(value, self._told[name]) for name, value in told.items())

    def _rounds_played(self, obs: dict[str, Any]) -> int:
        horizon, progress = self._problem.horizon or 1, obs["progress"][0]
        if progress == 0:
            return 0
        for t in (self._t + 1, self._t):
            if progress == np.float32(t / horizon):
                return t
        raise InputError(
            f"This observation is at progress {progress:g}, but the policy has seen "
            f"{max(self._t, 0)} of {horizon} rounds. Give it every observation from reset() on, "
            "unscaled, and make a policy for each env."
        )

    def _disclosed(
        self, obs: dict[str, Any], given: FeedbackGraph | None, t: int
    ) -> FeedbackGraph | None:
        problem = self._problem
        if problem.reveal == "hidden" or t == (
            problem.horizon if problem.reveal == "informed" else 0
        ):
            return None
        if "graph" in obs:
            flat = obs["graph"].tobytes()
            if self._flat_graph is None or self._flat_graph[0] != flat:
                ends = np.divmod(np.flatnonzero(obs["graph"]), problem.n_arms)
                directed = not problem.undirected
                graph = given or FeedbackGraph.from_edges(
                    problem.n_arms, *ends, directed=directed, self_loops="as-given"
                )
                self._flat_graph = flat, graph
            return self._flat_graph[1]
        if given is None and self.agent.needs.graph != "never":
            raise InputError(
                "The graph changes and is not in the observation. Call "
                "predict(obs, graph=env.unwrapped.disclosed_graph), or set graph_in_obs=True."
            )
        return given


def _as_batch(observation: Any, shapes: Mapping[str, Any]) -> tuple[dict[str, Any], bool]:
    keys = [key for key in shapes if key != "graph"]
    if not isinstance(observation, Mapping) or not all(key in observation for key in keys):
        hint = " reset() returns (obs, info): pass obs." if isinstance(observation, tuple) else ""
        raise InputError(
            f"predict needs the env's dict with the keys {', '.join(keys)}, "
            f"got {type(observation).__name__}.{hint}"
        )
    rows = np.shape(observation["progress"])[:-1]
    batch = {key: np.asarray(observation[key]) for key in shapes if key in observation}
    for key, values in batch.items():
        if values.shape != (*rows[:1], *shapes[key]):
            raise InputError(
                f"This policy was made for {shapes['losses'][0]} arms, and for {key!r} of shape "
                f"{(*rows[:1], *shapes[key])}; got {values.shape}. Make a policy for this env."
            )
        kind = values.dtype.kind
        if kind not in "biuf" or (kind == "f" and not np.isfinite(values).all()):
            raise InputError(f"The observation's {key!r} must hold finite numbers, got {values}.")
    return (batch if rows else {key: values[None] for key, values in batch.items()}), bool(rows)
