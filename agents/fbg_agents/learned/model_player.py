"""Plays any SB3 policy, through the wrappers that it trained with."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from stable_baselines3.common import vec_env as sb3
from stable_baselines3.common.policies import BasePolicy

from fbg_agents.core.agent import About
from fbg_agents.engine.players import Player, Tick
from fbg_agents.engine.task import Run, Task
from fbg_agents.learned.models import single_threaded
from fbg_agents.learned.rules import ROWS, ModelRule, frozen
from fbg_agents.learned.sampling import Draws, LearnedPolicy, pick
from fbg_agents.learned.shared import as_runs
from fbg_agents.learned.vec_env import Wrapper, vectorise
from fbg_gym.arrays import Floats
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.wrappers import FlatObservation, RegretReward

OBSERVATIONS = ("round", "stats")
_Fit = tuple[dict[str, Any], list[Wrapper]]


class ModelPlayer(Player):
    """Plays any SB3 policy through its wrappers, on a block of seeds at a time."""

    block = 4 * ROWS
    about = About("none", "one pass of the network", "learned")
    label = "model"
    trained_on: range = range(0)

    def __init__(
        self,
        policy: BasePolicy,
        wrappers: list[Wrapper],
        vec_wrappers: list[Wrapper],
        observation: str | None,
        deterministic: bool,
    ) -> None:
        self._policy, self._deterministic = policy, deterministic
        self._wrappers, self._vec_wrappers = wrappers, vec_wrappers
        self._observations = OBSERVATIONS if observation is None else (observation,)

    def refusal(self, game: Game) -> str | None:
        if type(game) is not Game:  # Its spaces are known only once play() has its env.
            return None
        n_arms = getattr(self._policy.action_space, "n", 0)
        if n_arms != game.n_arms:
            return (
                f"it was trained on {n_arms} arms, not {game.n_arms}; only a SharedArmPolicy "
                "plays any number"
            )
        sizes: dict[str, Any] = {"n_arms": game.n_arms, "horizon": game.horizon}
        alike = functools.partial(FeedbackGraphEnv, reveal=game.reveal, **sizes)
        fit = self._settle(alike, game.reveal)
        return fit if isinstance(fit, str) else None

    def notes(self, game: Game) -> list[str]:
        if game.facts.setting != "mdp":
            return []
        return ["it is scored by action-gap regret, which has the same expectation"]

    def in_threads(self, task: Task) -> bool:
        return True  # Loading torch in another process takes longer than most comparisons.

    def play(self, task: Task, seeds: Sequence[int], tick: Tick) -> list[Run]:
        make = functools.partial(task.make_env, oracle_info=False, render_mode=None)
        fit = self._settle(make, task.game.reveal)
        if isinstance(fit, str):
            raise InputError(f"{self.label} cannot play this problem: {fit}.")
        options, wrappers = fit
        curves = []
        with single_threaded():
            for block in (seeds[i : i + self.block] for i in range(0, len(seeds), self.block)):
                core = vectorise(functools.partial(make, **options), len(block), wrappers)
                curves.append(self._play_block(core, task, block, tick))
        return as_runs(np.concatenate(curves), seeds, self.trained_on)

    def policy(self, env: Any, game: Game, seed: int | None) -> LearnedPolicy:
        space = getattr(env, "single_observation_space", env.observation_space)
        if space != self._policy.observation_space:
            raise InputError(
                f"The model reads {self._policy.observation_space}, but the env gives {space}. "
                "Make the env with the observation= and the wrappers that the model trained with."
            )
        return LearnedPolicy(ModelRule(frozen(self._policy), self._deterministic), space, seed)

    def _play_block(self, core: Any, task: Task, seeds: Sequence[int], tick: Tick) -> Floats:
        envs, masked = self._outer(core), core.has_attr("action_masks")
        core.seed_each(seeds)
        observations, starts = envs.reset(), np.ones(len(seeds), np.bool_)
        rule, draws = ModelRule(self._policy, self._deterministic), Draws(seeds)
        marks, curve = set(task.checkpoints.tolist()), []
        for t in range(1, task.game.horizon + 1):
            masks = np.stack(core.env_method("action_masks")) if masked else None
            arms = pick(rule(observations, starts, masks), draws.next())
            observations, _, starts, infos = envs.step(arms)
            over = t == task.game.horizon
            if (starts != over).any():
                raise InputError("A wrapper changes the length of an episode; leave it out.")
            if t in marks:
                curve.append([info["regret"] for info in infos] if over else core.regret())
            tick(len(seeds))
        return np.array(curve).T

    def _outer(self, envs: sb3.VecEnv) -> sb3.VecEnv:
        envs = functools.reduce(lambda inner, wrap: wrap(inner), self._vec_wrappers, envs)
        for layer in layers_of(envs):
            if isinstance(layer, sb3.VecNormalize):
                layer.training = False
        return envs

    def _settle(self, make: Callable[..., Any], reveal: str) -> _Fit | str:
        """The env options and wrappers that give the model's spaces, or why there are none."""
        wanted, failure = self._policy.observation_space, ""
        fits: dict[str, _Fit] = {}
        choices: list[Any] = [self._wrappers] if self._wrappers else [[FlatObservation], []]
        for observation, graph, wrappers in itertools.product(
            self._observations, (True, False), choices
        ):
            options = {"observation": observation, "graph_in_obs": graph}
            try:
                envs = self._outer(vectorise(functools.partial(make, **options), 1, wrappers))
            except Exception as error:  # A wrapper may fit one kind of observation only.
                failure = f" (one attempt raised {error!r})"
                continue
            if envs.env_is_wrapped(RegretReward)[0]:
                return "one of its wrappers adds RegretReward, which is for training only"
            # A loaded VecNormalize reports its saved space, whatever it is wrapped around.
            scaled = [layer for layer in layers_of(envs) if isinstance(layer, sb3.VecNormalize)]
            honest = all(s.observation_space == s.venv.observation_space for s in scaled)
            spaces = envs.observation_space, envs.action_space
            if honest and spaces == (wanted, self._policy.action_space):
                fits[observation] = options, wrappers
        if len(fits) > 1:
            return "both observations fit it; give from_sb3 the observation= to use"
        return next(iter(fits.values()), None) or (
            f"it reads {wanted}, which no observation of this {reveal} problem is{failure}; "
            "check reveal=, and give from_sb3 the wrappers that it trained with"
        )


def layers_of(envs: Any) -> Iterator[Any]:
    """A VecEnv and all that it wraps, outermost first."""
    while envs is not None:
        yield envs
        envs = envs.venv if isinstance(envs, sb3.VecEnvWrapper) else None
