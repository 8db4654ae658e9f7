"""Plays whatever maps observations to actions: an SB3 model, a torch module or a function."""

import contextlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from fbg_agents.core.agent import About
from fbg_agents.engine.metrics import PROBABILITIES
from fbg_agents.engine.players import Player, Tick
from fbg_agents.engine.recorders import BatchRecorder
from fbg_agents.engine.task import Run, Task
from fbg_agents.learned.scoring.envs import Arena, Wrapper, arena_of
from fbg_agents.learned.scoring.global_state import isolated
from fbg_agents.learned.scoring.sampling import Draws, LearnedPolicy, Rule, normalised, pick
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.wrappers.layers import is_passive

OBSERVATIONS = ("round", "stats")
_CELLS_AT_ONCE = 2**25
_NO_MEMORY = (
    "it sees only the last round, and with no memory it cannot explore. Train it on "
    "observation='stats', or use a recurrent model such as RecurrentPPO"
)
_WITHHELD = "its wrappers got the reward 0 in rounds that hid the played arm's loss"


class View(NamedTuple):
    """How a policy sees a task: the env's options, and the wrappers of single envs."""

    options: Mapping[str, Any]
    wrappers: Sequence[Wrapper]


class ModelPlayer(Player):
    """Plays a block of seeds with each call of a policy, and samples from the agent's own stream.

    Attributes:
        label: Its name in the results, unless it is given another.
        draws: Whether the policy gives probabilities, and not just actions.
        forgetful: Whether it keeps nothing from one round to the next.
    """

    block = 256
    about = About("none", "one pass of the network", "learned")
    label = "model"
    draws: bool
    forgetful: bool

    @abstractmethod
    def view(self, task: Task) -> View:
        """How it sees ``task``. Raises an ``InputError`` with the reason if it cannot."""

    @abstractmethod
    def rule(self, observation_space: Any, action_space: Any) -> Rule:
        """The policy, with no memory yet, for one batch of envs with these spaces."""

    def computing(self, seed: int) -> contextlib.AbstractContextManager[None]:
        """Holds whatever global state the policy uses, for a block that starts with ``seed``."""
        return isolated()

    def arena(self, env: Any, seeds: Sequence[int], wrappers: Sequence[Wrapper]) -> Arena:
        """The envs of these seeds, with all of the policy's wrappers."""
        return arena_of(env, seeds, wrappers)

    def refusal(self, game: Game) -> str | None:
        return None  # Only an env shows the spaces.

    def scoring_refusal(self, task: Task) -> str | None:
        try:
            view = self.view(task)
            arena = self.arena(self.env_of(task, view), [0], view.wrappers)
            self.rule(arena.observation_space, arena.action_space)
        except InputError as error:
            return str(error).removesuffix(".")
        return None

    def notes(self, game: Game) -> list[str]:
        return list(getattr(game, "notes_on_policies", ()))

    def reports(self, task: Task) -> Mapping[str, Any]:
        return {PROBABILITIES: np.zeros(task.game.n_arms)} if self.draws else {}

    def in_threads(self, task: Task) -> bool:
        return True  # Loading torch in another process takes longer than most comparisons.

    def play(self, task: Task, seeds: Sequence[int], tick: Tick) -> list[Run]:
        try:
            view = self.view(task)
        except InputError as error:
            raise InputError(f"{self.label} cannot play this problem: {error}.") from None
        env, runs = self.env_of(task, view), []
        size, cells = self.block, gym.spaces.flatdim(env.observation_space)
        while size > 1 and size * cells > _CELLS_AT_ONCE:
            size //= 2  # Blocks stay the same, however the workers share out the seeds.
        notes = self._notes_on(env, view)
        for block in (seeds[i : i + size] for i in range(0, len(seeds), size)):
            with self.computing(block[0]):
                arena = self.arena(env, block, view.wrappers)
                rule = self.rule(arena.observation_space, arena.action_space)
                played = play_block(arena, rule, task, tick, draws=self.draws)
            withheld = (arena.withheld & self.is_wrapped(view)).tolist()
            for run, hid in zip(played, withheld, strict=True):
                runs.append(run._replace(notes=run.notes + notes + (_WITHHELD,) * hid))
        return runs

    def policy(self, env: Any, game: Game, seed: int | None) -> LearnedPolicy:
        space = getattr(env, "single_observation_space", env.observation_space)
        actions = getattr(env, "single_action_space", env.action_space)
        return LearnedPolicy(self.rule(space, actions), space, seed, game.horizon)

    def is_wrapped(self, view: View) -> bool:
        """Whether it has wrappers that may read rewards or remember rounds."""
        return not all(isinstance(wrap, type) and is_passive(wrap) for wrap in view.wrappers)

    @staticmethod
    def env_of(task: Task, view: View) -> gym.Env[Any, Any]:
        """The env that an arena copies."""
        return task.make_env(oracle_info=False, render_mode=None, **view.options)

    def _notes_on(self, env: Any, view: View) -> tuple[str, ...]:
        bare = env.unwrapped
        raw = bare.spec.kwargs.get("observation") != "stats" and isinstance(bare, FeedbackGraphEnv)
        return (_NO_MEMORY,) if raw and self.forgetful and not self.is_wrapped(view) else ()


def play_block(arena: Arena, rule: Rule, task: Task, tick: Tick, *, draws: bool) -> list[Run]:
    """Play all of an arena's seeds. ``draws`` says whether the rule gives probabilities."""
    count, uniforms = len(arena.seeds), Draws(arena.seeds)
    recorder = BatchRecorder(task, arena.seeds)
    observations, marks, curve = arena.reset(), set(task.checkpoints.tolist()), []
    shown = draws and recorder.wants_probabilities
    for t in range(1, task.game.horizon + 1):
        weights = rule(observations, np.full(count, t == 1), arena.masks())
        observations, _ = arena.step(pick(weights, uniforms.next()))
        recorder.step(arena.played, normalised(weights) if shown else None)
        if t in marks:
            curve.append(arena.regret())
        tick(count)
        if arena.over.all():
            break
    tick(count * (task.game.horizon - t))
    curve += [arena.regret()] * (len(marks) - len(curve))  # All have ended early.
    return recorder.finish([Run(row) for row in np.array(curve).T])
