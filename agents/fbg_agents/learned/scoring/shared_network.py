"""Plays a trained arm-shared network on any number of arms. Torch is loaded on first play."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.needs import Needs
from fbg_agents.engine.metrics import PROBABILITIES
from fbg_agents.engine.players import AgentPlayer, Player, Tick
from fbg_agents.engine.task import Run, Task
from fbg_agents.learned.optional_imports import has_rl, require_rl
from fbg_agents.learned.policy_file import Saved
from fbg_agents.learned.scoring.envs import scoring_envs
from fbg_agents.learned.scoring.global_state import isolated
from fbg_agents.learned.scoring.model_player import play_block
from fbg_agents.learned.scoring.predict import LearnedPolicy, StatsFromRounds
from fbg_agents.learned.scoring.sampling import normalised, pick
from fbg_gym.arrays import Floats
from fbg_gym.envs.observations import StatsObserver
from fbg_gym.envs.stats import PER_ARM, Stats, has_graph, is_stats
from fbg_gym.envs.vector.batch import batchable
from fbg_gym.errors import InputError, check_flag, missing_extra
from fbg_gym.game import Game
from fbg_gym.records import Context, Feedback, Problem

MAX_GRAPH_ARMS = 1000
"""Messages pass through a dense K x K array."""
_CELLS_AT_ONCE = 2**18


class SharedAgent(Agent):
    """A trained ``SharedArmPolicy``, round by round.

    It computes in double precision, where the rounding that depends on the size of a batch is
    far too small to change a sampled arm. So it replays the runs of :class:`SharedPlayer`.
    """

    unit_losses = True

    def __init__(self, saved: Saved, deterministic: bool, graph: bool = True) -> None:
        self._arrays = saved.arrays
        self._has_messages = saved.header["reads_graph"]
        self._deterministic = check_flag("deterministic", deterministic)
        self.reads_graph = check_flag("graph", graph) and self._has_messages
        self._network: Any = None
        informed = saved.header["training"].get("reveal") == "informed"
        when: Any = ("before" if informed else "after") if self.reads_graph else "never"
        self.needs = Needs(graph=when, horizon=True)
        self.about = About("none", "K^2" if self.reads_graph else "K", "learned with PPO")

    def network(self) -> Any:
        """The torch module, which is built on first use."""
        if self._network is None:
            require_rl("A learned policy")
            from fbg_agents.learned.torch_weights import shared_network

            self._network = shared_network(self._arrays, self._has_messages)
        return self._network

    def weights(self, n_arms: int, stats: Stats, *_: object) -> Floats:
        """Each arm's probability, up to a factor, for each row of statistics."""
        size = PER_ARM * n_arms + 1 + self.reads_graph * n_arms**2
        logits = self.network().infer(stats[:, :size], n_arms)
        logits -= logits.max(axis=1, keepdims=True)
        weights: Floats = (logits > -1e-9).astype(float) if self._deterministic else np.exp(logits)
        return weights

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        if unmet := self.needs.unmet(problem):
            raise InputError(f"This learned policy needs {unmet[0]}.")
        super().reset(problem, rng)
        self._observer = StatsObserver(problem.n_arms, problem.horizon or 1, with_graph=False)
        self._stats = self._observer.observe(None, None)
        self._last_graph = None

    def choose(self, context: Context) -> int:
        stats = self._stats
        if self.reads_graph:
            graph = self._last_graph if context.graph is None else context.graph
            stats = np.concatenate([stats, self._observer.flat_graph(graph)])
        weights = self.weights(self.problem.n_arms, stats[None])
        self.probabilities = normalised(weights)[0]
        return int(pick(weights, self.rng.random(1))[0])

    def update(self, feedback: Feedback) -> None:
        self._stats = self._observer.observe(feedback, None)
        self._last_graph = feedback.graph  # type: ignore[assignment]


class SharedPlayer(AgentPlayer):
    """Plays a :class:`SharedAgent` on a whole block of seeds with each pass of its network."""

    agent: SharedAgent
    block = 256
    is_told_graph = False
    label = "SharedArmPolicy"

    def refusal(self, game: Game) -> str | None:
        reason = super().refusal(game)
        if reason is None and self.agent.reads_graph and game.n_arms > MAX_GRAPH_ARMS:
            return f"it reads graphs of up to {MAX_GRAPH_ARMS:,} arms, not {game.n_arms:,}"
        return reason or (None if has_rl() else str(missing_extra("it", "rl")))

    def in_threads(self, task: Task) -> bool:
        return True  # Loading torch in another process takes longer than most comparisons.

    def play(self, task: Task, seeds: Sequence[int], tick: Tick) -> list[Run]:
        agent = self.agent
        n_arms = task.game.n_arms
        agent.network()  # It loads torch, which must be there before it can be isolated.
        env = task.make_env(observation="stats", graph_in_obs=agent.reads_graph, render_mode=None)
        cells = n_arms**2 if agent.reads_graph else n_arms
        size = max(1, min(self.block, _CELLS_AT_ONCE // cells))
        weights = functools.partial(agent.weights, n_arms)
        runs = []
        with isolated():
            if batchable(env) is None:
                return super().play(task, seeds, tick)
            for first in range(0, len(seeds), size):
                envs = scoring_envs(env, seeds[first : first + size], ())
                runs += play_block(envs, weights, task, tick, gives_probabilities=True)
        return runs

    def play_in_turn(self, task: Task, seeds: Sequence[int], tick: Tick) -> Iterator[Run]:
        return Player.play_in_turn(self, task, seeds, tick)  # By blocks, and not seed by seed.

    def reports(self, task: Task) -> Mapping[str, Any]:
        return {PROBABILITIES: np.zeros(task.game.n_arms)}

    def policy(self, env: Any, game: Game, seed: int | None) -> Any:
        space = getattr(env, "single_observation_space", env.observation_space)
        reads_graph = self.agent.reads_graph
        weights = functools.partial(self.agent.weights, game.n_arms)
        if is_stats(space, game.n_arms):
            if reads_graph and not has_graph(space, game.n_arms):
                raise InputError(
                    "This policy reads the graph; make the env with graph_in_obs=True."
                )
            return LearnedPolicy(weights, space, seed, None)
        keys = space.keys() if isinstance(space, gym.spaces.Dict) else ()
        shows_enough = "observed" in keys and ("graph" in keys or not reads_graph)
        n_envs = getattr(env, "num_envs", 1)
        if n_envs > 1 and shows_enough and game.setting.name == "standard":
            return StatsFromRounds(weights, reads_graph, game.problem, space, n_envs, seed)
        return super().policy(env, game, seed)
