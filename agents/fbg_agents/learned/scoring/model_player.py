"""Plays whatever maps observations to actions: an SB3 model, a torch module or a function."""

import contextlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from fbg_agents.core.agent import About
from fbg_agents.engine.metrics import PROBABILITIES
from fbg_agents.engine.players import Player, Tick
from fbg_agents.engine.recorders import BatchRecorder
from fbg_agents.engine.task import Run, Task
from fbg_agents.learned.scoring.envs import ScoringEnvs, scoring_envs
from fbg_agents.learned.scoring.global_state import isolated
from fbg_agents.learned.scoring.predict import LearnedPolicy
from fbg_agents.learned.scoring.sampling import BatchPolicy, Draws, normalised, pick
from fbg_agents.learned.scoring.views import View, why_it_cannot_learn
from fbg_agents.learned.wrapping import Wrapper
from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import InputError
from fbg_gym.game import Game

_CELLS_AT_ONCE = 2**25
_WITHHELD = "its wrappers got the reward 0 in rounds that hid the played arm's loss"


class ModelPlayer(Player):
    """Plays a block of seeds with each call of a policy, and samples from the agent's own stream.

    Attributes:
        label: Its name in the results, unless it is given another.
        gives_probabilities: Whether the policy gives probabilities, and not just actions.
        has_memory: Whether it keeps anything from one round to the next.
    """

    block = 256
    about = About("none", "one pass of the network", "learned")
    label = "model"
    gives_probabilities: bool
    has_memory: bool

    @abstractmethod
    def view(self, task: Task) -> View:
        """How it sees ``task``. Raises an ``InputError`` with the reason if it cannot."""

    @abstractmethod
    def batch_policy(self, observation_space: Any, action_space: Any) -> BatchPolicy:
        """The policy, with no memory yet, for one batch of envs with these spaces."""

    def computing(self, seed: int) -> contextlib.AbstractContextManager[None]:
        """Holds whatever global state the policy uses, for a block that starts with ``seed``."""
        return isolated()

    def envs(self, env: Any, seeds: Sequence[int], wrappers: Sequence[Wrapper]) -> ScoringEnvs:
        """The envs of these seeds, with all of the policy's wrappers."""
        return scoring_envs(env, seeds, wrappers)

    def is_wrapped(self, view: View) -> bool:
        """Whether it has wrappers that may read rewards or remember rounds."""
        return not view.is_passive

    def refusal(self, game: Game) -> str | None:
        return None  # Only an env shows the spaces.

    def scoring_refusal(self, task: Task) -> str | None:
        try:
            view = self.view(task)
            envs = self.envs(view.env_of(task), [0], view.wrappers)
            self.batch_policy(envs.observation_space, envs.action_space)
        except InputError as error:
            return str(error).removesuffix(".")
        return None

    def notes(self, game: Game) -> list[str]:
        return list(getattr(game, "notes_on_policies", ()))

    def reports(self, task: Task) -> Mapping[str, Any]:
        return {PROBABILITIES: np.zeros(task.game.n_arms)} if self.gives_probabilities else {}

    def in_threads(self, task: Task) -> bool:
        return True  # Loading torch in another process takes longer than most comparisons.

    def play(self, task: Task, seeds: Sequence[int], tick: Tick) -> list[Run]:
        try:
            view = self.view(task)
        except InputError as error:
            raise InputError(f"{self.label} cannot play this problem: {error}.") from None
        return self.play_through(view, task, seeds, tick)

    def play_through(self, view: View, task: Task, seeds: Sequence[int], tick: Tick) -> list[Run]:
        """One run per seed, with the policy seeing ``task`` through ``view``."""
        env = view.env_of(task)
        size = self.block
        while size > 1 and size * _cells(env, task) > _CELLS_AT_ONCE:
            size //= 2  # Blocks stay the same, however the workers share out the seeds.
        is_wrapped = self.is_wrapped(view)
        notes: tuple[str, ...] = ()
        if not (self.has_memory or is_wrapped or view.is_ranked):
            reason = why_it_cannot_learn(task, env)
            notes = (reason,) if reason else ()
        runs = []
        for first in range(0, len(seeds), size):
            with self.computing(seeds[first]):
                envs = self.envs(env, seeds[first : first + size], view.wrappers)
                policy = self.batch_policy(envs.observation_space, envs.action_space)
                played = play_block(envs, policy, task, tick, self.gives_probabilities)
            for run, withheld in zip(played, envs.withheld.tolist(), strict=True):
                own = (_WITHHELD,) if withheld and is_wrapped else ()
                runs.append(run._replace(notes=run.notes + notes + own))
        return runs

    def policy(self, env: Any, game: Game, seed: int | None) -> LearnedPolicy:
        space = getattr(env, "single_observation_space", env.observation_space)
        actions = getattr(env, "single_action_space", env.action_space)
        return LearnedPolicy(self.batch_policy(space, actions), space, seed, game.horizon)


def play_block(
    envs: ScoringEnvs, policy: BatchPolicy, task: Task, tick: Tick, gives_probabilities: bool
) -> list[Run]:
    """Play the episodes of ``envs`` to their end."""
    count = len(envs.seeds)
    uniforms = Draws(envs.seeds)
    recorder = BatchRecorder(task, envs.seeds)
    records_probabilities = gives_probabilities and recorder.wants_probabilities
    checkpoints = set(task.checkpoints.tolist())
    curve = []
    probabilities = None
    observations = envs.reset()
    for t in range(1, task.game.horizon + 1):
        weights = policy(observations, np.full(count, t == 1), envs.masks())
        if records_probabilities:
            probabilities = _by_arm(normalised(weights), envs.slot_arms(), task.game.n_arms)
        observations, _ = envs.step(pick(weights, uniforms.next()))
        recorder.step(envs.played, probabilities)
        if t in checkpoints:
            curve.append(envs.regret())
        tick(count)
        if envs.over.all():
            break
    tick(count * (task.game.horizon - t))
    curve += [envs.regret()] * (len(checkpoints) - len(curve))  # All have ended early.
    return recorder.finish([Run(row) for row in np.array(curve).T])


def _by_arm(probabilities: Floats, slot_arms: Ints | None, n_arms: int) -> Floats:
    """The probabilities of the arms, if those given are of slots."""
    if slot_arms is None:
        return probabilities
    by_arm = np.zeros((len(slot_arms), n_arms))
    np.add.at(by_arm, (np.arange(len(slot_arms))[:, None], slot_arms), probabilities)
    return by_arm


def _cells(env: gym.Env[Any, Any], task: Task) -> int:
    """About how many numbers one copy of ``env`` holds."""
    n_arms = task.game.n_arms
    if isinstance(env.observation_space, gym.spaces.Graph):
        return n_arms * min(n_arms, 1000)  # The number of edges is not known yet.
    return gym.spaces.flatdim(env.observation_space)
