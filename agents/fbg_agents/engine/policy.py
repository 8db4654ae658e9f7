"""An agent behind stable-baselines3's ``predict``."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from fbg_agents.core.agent import Agent, agent_rng
from fbg_agents.core.compiling import batch_reset, may_compile
from fbg_agents.core.copying import PicklesCode, copy_of
from fbg_agents.core.observations import as_batch, episode_starts
from fbg_agents.engine.compiled_rows import BLANK, IN_PYTHON, CompiledRows
from fbg_agents.engine.policy_row import RoundReader, Row
from fbg_gym.arrays import Ints
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.graphs import as_graph


class Policy(PicklesCode):
    """Plays an agent from observations, on one env or a batch. Made by :func:`fbg_agents.make`.

    Each row of a batch has its own copy of the agent, and row i has the random stream of
    ``seed + i``, as vector envs seed their sub-envs. The policy keeps its memory itself and sees
    from the observation when an episode starts, so it needs every observation, in order.
    """

    def __init__(self, agent: Agent, game: Game, space: spaces.Dict, seed: int | None) -> None:
        self._agent = agent.suited_to(game.problem)
        self._reader = RoundReader(game)
        self._seed = seed
        self._shapes = {key: box.shape for key, box in space.items()}
        self._rows: list[Row] = []
        self._forget_compiled()

    @property
    def agent(self) -> Agent:
        """The agent that plays the first env. Keeping it up to date slows that env's rounds."""
        if not self._rows:
            return self._agent
        self._withdraw(0)
        return self._rows[0].driver.agent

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
        arrays = self._usual_arrays(observation) if graph is None else None
        if arrays is None:
            return self._predict_in_python(observation, episode_start, graph, None), state
        arms = np.empty(len(arrays["progress"]), np.int64)
        try:
            done = self._compiled.advance(arrays, arms)
        except Exception:  # An agent has failed. From Python, its traceback shows the line.
            self._predict_in_python(observation, episode_start, None, arms)
            raise
        if not done:
            return self._predict_in_python(observation, episode_start, None, arms), state
        return (arms if self._usual_is_batch else arms[0]), state

    def __getstate__(self) -> dict[str, Any]:
        for e in range(len(self._rows)):
            self._withdraw(e)
        kept = ("_agent", "_reader", "_seed", "_shapes", "_rows")
        return {name: getattr(self, name) for name in kept}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget_compiled()

    def _forget_compiled(self) -> None:
        self._compiled = CompiledRows(self._reader.problem, self._reader.setting)
        self._usual: list[tuple[str, tuple[int, ...], np.dtype[Any]]] = []
        self._usual_is_batch = False

    def _usual_arrays(self, observation: Any) -> dict[str, NDArray[Any]] | None:
        """The flattened arrays, if their shapes and dtypes have passed the checks before."""
        if not self._usual:
            return None
        arrays = BLANK.copy()
        try:
            for key, shape, dtype in self._usual:
                values = observation[key]
                if type(values) is not np.ndarray or values.shape != shape:
                    return None
                if values.dtype is not dtype and values.dtype != dtype:  # The first is quicker.
                    return None
                arrays[key] = values.ravel()
        except (TypeError, LookupError):
            return None
        return arrays

    def _predict_in_python(
        self, observation: Any, episode_start: Any, graph: Any, arms: Ints | None
    ) -> Any:
        """Play the rows that the compiled call has left in ``arms``, or else all of them."""
        batch, is_batch = as_batch(observation, self._shapes, f"{self._reader.problem.n_arms} arms")
        count = len(batch["progress"])
        starts = episode_starts(episode_start, count)
        graphs = graph if is_batch and isinstance(graph, list | tuple) else [graph] * count
        if len(graphs) != count:
            raise InputError(f"graph= has {len(graphs)} graphs for {count} envs; give one each.")
        batch_starts = count > 1 and not batch["progress"].all()
        reset = batch_reset(self._agent, self._reader.problem) if batch_starts else None
        for e in range(len(self._rows), count):
            agent = copy_of(self._agent)
            rng = agent_rng(None if self._seed is None else self._seed + e)
            self._rows.append(Row(agent, self._reader, rng, reset))
        if arms is None:
            arms = np.full(count, IN_PYTHON)
            if may_compile(self._agent):
                self._note_layout(batch if graph is None else {}, is_batch)
        for e, arm in enumerate(arms.tolist()):
            if arm < 0:
                self._withdraw(e)
                row = self._rows[e]
                given = None if graphs[e] is None else as_graph(graphs[e], "as-given")
                obs = {key: values[e] for key, values in batch.items()}
                arms[e] = row.act(obs, starts[e], given, reset)
                if self._usual:
                    row.hand_over(self._compiled, e, "graph" in obs)
        return arms if is_batch else arms[0]

    def _note_layout(self, batch: dict[str, Any], is_batch: bool) -> None:
        """Let later observations like this checked one go to the compiled call, if they can."""
        self._usual = []
        self._usual_is_batch = is_batch
        for key in self._compiled.keys_to_read(batch):
            shape = batch[key].shape if is_batch else batch[key].shape[1:]
            self._usual.append((key, shape, batch[key].dtype))
        self._compiled.grow(len(self._rows))

    def _withdraw(self, e: int) -> None:
        if (standing := self._compiled.withdraw(e)) is not None:
            self._rows[e].take_back(*standing)
