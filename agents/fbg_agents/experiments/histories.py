"""``collect``: an agent's histories as arrays, for in-context and offline RL.

The agent first plays its runs as in ``compare``. Its actions are then replayed in the env, which
gives the observations and the rewards. So any agent can be recorded in any observation.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
import psutil

from fbg_agents.engine.players import Player, Tick
from fbg_agents.engine.recorders import with_metrics
from fbg_agents.engine.task import SEED_LIMIT, Run, Task
from fbg_agents.experiments.comparison import env_options
from fbg_agents.experiments.progress import progress_bar
from fbg_agents.experiments.resolve_agents import as_player, check_fit, label_of
from fbg_agents.experiments.workers import count_workers, run_jobs, split
from fbg_agents.learned.batches import WrappedBatch, batch_of
from fbg_agents.learned.scoring.views import View, ranked_view
from fbg_agents.learned.wrapping import Wrapper, layers_of, wrapped
from fbg_gym.arrays import Ints
from fbg_gym.envs.registry import RANKED_IDS
from fbg_gym.errors import InputError, check_choice, check_int
from fbg_gym.wrappers import FlatObservation, RankedArms, RegretReward

_EPISODES_AT_ONCE = 2048
_BYTES_AT_ONCE = 2**26


def collect(
    env: Any,
    agent: Any,
    episodes: int = 1000,
    *,
    observation: str | None = None,
    seed: int = 0,
    env_kwargs: Mapping[str, Any] | None = None,
    workers: int | None = 1,
    progress: bool | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Record an agent's episodes, on seeds that ``compare`` and ``bench`` never score.

    ``env.reset(seed=s)`` with one of the ``seeds``, and then its ``actions``, give the same
    observations and rewards again.

    Args:
        env: An env id, or an env from ``gymnasium.make``.
        agent: Anything that :func:`compare` takes as one agent.
        episodes: The number of histories.
        observation: ``"round"``, ``"stats"`` or ``"ranked"``; by default the env's own, with its
            wrappers. Ranked histories are those of a ranked id: the actions are slots, and the
            rewards sum to minus the regret. They need a slot for every arm.
        seed: Decides the collection. Episode i has the seed ``2**31 + seed * 2**32 + i``, so
            collections with different seeds share no episode.
        env_kwargs: Options of the env besides those that are keywords of :func:`compare`.
        workers: The number of cores that the agent plays on; None for all. It changes no history.
        progress: Show a progress bar; by default, if standard error is a terminal.
        **options: The env options of :func:`compare`, such as ``horizon`` and ``instance``.

    Returns:
        A dict of arrays. With episodes and rounds as their first axes: ``observations`` (those
        that the actions followed; a dict of arrays for a Dict space), ``actions`` and ``rewards``.
        After an episode that ends early, the actions are -1 and the rest is 0. For each episode:
        ``seeds``; ``best_arm``, the fixed arm that regret is measured against, or -1 if the
        problem has none; and ``means``, if the losses have constant means.

    Raises:
        InputError: An option is wrong, the agent cannot play the problem, or the arrays would not
            fit in memory. Nothing is played.

    Example:
        >>> histories = collect("hidden", "ts-n", episodes=4, horizon=50)
        >>> histories["observations"]["losses"].shape, histories["actions"].shape
        ((4, 50, 10), (4, 50))
    """
    episodes = check_int("episodes", episodes, 1, 2**31)
    first_seed = SEED_LIMIT + 2**32 * check_int("seed", seed, 0, 2**30)
    cores = count_workers(workers)
    label = label_of(agent)
    player = as_player(agent)
    task = Task.create(env, env_options(collect, options, env_kwargs), checkpoints=1)
    check_fit(label, player, task.game)
    if reason := player.scoring_refusal(task):
        raise InputError(f"{label} cannot play this problem: {reason}.")
    view = _view(task, env, observation)
    bare = view.env_of(task)
    histories = _Histories(task, wrapped(bare, view.wrappers), episodes, first_seed)
    task = with_metrics(task, "actions", [player])

    size = max(1, min(_EPISODES_AT_ONCE, _BYTES_AT_ONCE // histories.bytes_per_round))
    with progress_bar("Collecting", 2 * episodes * task.game.horizon, progress) as tick:
        for first in range(0, episodes, size):
            rows = slice(first, min(first + size, episodes))
            seeds = histories.arrays["seeds"][rows].tolist()
            arms = _actions(label, player, task, seeds, cores, tick)
            batch = batch_of(bare, view.wrappers, len(seeds))
            if batch is None:
                histories.replay_singly(first, seeds, arms, tick)
            else:
                histories.replay(batch, rows, seeds, arms, tick)
    return histories.arrays


def _view(task: Task, env: Any, observation: str | None) -> View:
    """The env in which the histories are replayed."""
    own = task.env_kwargs.get("observation", "round")
    if observation is None:
        wrappers = _wrappers_that_show(env)
        if View({}, wrappers).is_ranked:
            return ranked_view(task, wrappers)
        if own != "graph" and task.env_id not in RANKED_IDS:
            return View({}, wrappers)
        observation = "ranked" if task.env_id in RANKED_IDS else own
    if observation == "graph":
        raise InputError(
            "collect cannot stack observation='graph', whose number of edges varies. Use "
            "observation='stats', which holds the same numbers and the graph."
        )
    if check_choice("observation", observation, ("round", "stats", "ranked")) == "ranked":
        return ranked_view(task, [RegretReward])
    return View({} if observation == own else {"observation": observation}, [])


def _wrappers_that_show(env: Any) -> list[Wrapper]:
    """The wrappers of an env that change its observations or rewards, innermost first."""
    wrappers: list[Wrapper] = []
    for layer in reversed(layers_of(env)):
        if isinstance(layer, RankedArms):
            slots = layer.ranking.slots
            wrappers.append(
                functools.partial(RankedArms, slots=slots, reads_graph=layer.reads_graph)
            )
        elif isinstance(layer, FlatObservation | gym.wrappers.FlattenObservation | RegretReward):
            wrappers.append(type(layer))
    return wrappers


def _actions(
    label: str, player: Player, task: Task, seeds: Sequence[int], cores: int, tick: Tick
) -> Ints:
    """Seeds x rounds: what the player did in the game itself."""
    by_seed: dict[int, Run] = {}
    for job, runs in run_jobs(split(label, player, task, seeds, cores), cores, tick):
        by_seed.update(zip(job.seeds, runs, strict=True))
    return np.array([by_seed[seed].metrics["actions"] for seed in seeds], np.int64)


class _Histories:
    """The arrays of a collection, and the two ways to fill them.

    Attributes:
        arrays: What ``collect`` returns.
        bytes_per_round: The size of one round of one episode.
    """

    def __init__(self, task: Task, env: Any, episodes: int, first_seed: int) -> None:
        self._env = env
        self._horizon = task.game.horizon
        self._is_ranked = env.has_wrapper_attr("ranking")
        n_arms = task.game.n_arms
        if self._is_ranked and n_arms > env.action_space.n:
            raise InputError(
                f"The agent may play any of {n_arms:,} arms, but only {env.action_space.n} have a "
                f"slot. Give a ranked id slots={n_arms}, or collect observation='stats'."
            )
        space = env.observation_space
        boxes: Any = dict(space) if isinstance(space, gym.spaces.Dict) else {"": space}
        observation_bytes = sum(math.prod(box.shape) * box.dtype.itemsize for box in boxes.values())
        self.bytes_per_round = observation_bytes + 8 + 4  # With an action and a reward.
        has_means = _means(task.game.run(first_seed)) is not None
        bytes_per_episode = 16 + (8 * n_arms if has_means else 0)
        _check_memory(episodes, self._horizon, self.bytes_per_round, bytes_per_episode)

        shape = (episodes, self._horizon)
        stacks = {key: np.zeros((*shape, *box.shape), box.dtype) for key, box in boxes.items()}
        self.arrays: dict[str, Any] = {
            "observations": stacks if isinstance(space, gym.spaces.Dict) else stacks[""],
            "actions": np.full(shape, -1, np.int64),
            "rewards": np.zeros(shape, np.float32),
            "seeds": first_seed + np.arange(episodes),
            "best_arm": np.full(episodes, -1, np.int64),
        }
        if has_means:
            self.arrays["means"] = np.full((episodes, n_arms), np.nan)

    def replay(
        self, batch: WrappedBatch, rows: slice, seeds: Sequence[int], arms: Ints, tick: Tick
    ) -> None:
        """Fill these rows from a batch of envs."""
        batch.reset(seeds)
        regret = np.zeros(len(seeds))
        for t in range(self._horizon):
            observations = batch.observe()
            actions = arms[:, t]
            if batch.ranking is not None:
                actions = (batch.ranking.listed == actions[:, None]).argmax(axis=1)
            rewards = batch.step(actions)
            if RegretReward in batch.wrappers:
                before = regret
                regret = batch.core.regret()
                rewards = before - regret
            self._write((rows, t), observations, actions, rewards)
            tick(len(seeds))
        batch.core.regret()  # It brings the ledgers up to date.
        for e in range(len(seeds)):
            self._write_truth(rows.start + e, batch.core.episodes[e])

    def replay_singly(self, first: int, seeds: Sequence[int], arms: Ints, tick: Tick) -> None:
        """Fill the rows from ``first`` on, one episode after the other."""
        env = self._env
        for row, (seed, played) in enumerate(zip(seeds, arms.tolist(), strict=True), first):
            observation = env.reset(seed=seed)[0]
            for t, action in enumerate(played):
                if self._is_ranked:
                    action = env.get_wrapper_attr("slot_arms").index(action)
                following, reward, over, _, _ = env.step(action)
                self._write((row, t), observation, action, reward)
                observation = following
                if over:
                    break
            self._write_truth(row, getattr(env.unwrapped, "episode", None))
            tick(self._horizon)

    def _write(self, place: tuple[Any, int], observations: Any, actions: Any, rewards: Any) -> None:
        if isinstance(observations, Mapping):
            for key, values in observations.items():
                self.arrays["observations"][key][place] = values
        else:
            self.arrays["observations"][place] = observations
        self.arrays["actions"][place] = actions
        self.arrays["rewards"][place] = rewards

    def _write_truth(self, row: int, episode: Any) -> None:
        """Note what the learner was not told about an episode that has ended."""
        means = _means(episode)
        if means is not None and "means" in self.arrays:
            self.arrays["means"][row] = means
        best_arm = episode.ledger.best_arm() if hasattr(episode, "ledger") else None
        if best_arm is not None:
            self.arrays["best_arm"][row] = best_arm


def _means(episode: Any) -> Any:
    """The constant mean losses of an episode, if it has them. An MDP has no loss stream."""
    return getattr(getattr(episode, "losses", None), "means", None)


def _check_memory(episodes: int, horizon: int, per_round: int, per_episode: int) -> None:
    each = horizon * per_round + per_episode
    free = psutil.virtual_memory().available
    if episodes * each > free:
        raise InputError(
            f"episodes={episodes:,} of {horizon:,} rounds would take "
            f"{episodes * each / 2**30:,.1f} GB, but {free / 2**30:,.1f} GB of memory is free, "
            f"which holds {free // each:,}. Collect fewer at a time, each lot with its own seed=, "
            "or use a shorter horizon or env_kwargs={'graph_in_obs': False}."
        )
