"""Trained SB3 models as agents."""

import copy
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common import vec_env as sb3
from stable_baselines3.common.policies import BasePolicy

from fbg_agents.agent import About
from fbg_agents.experiments.players import Player, Tick
from fbg_agents.experiments.task import Run, Task
from fbg_agents.learned.models import single_threaded
from fbg_agents.learned.policy import SharedArmPolicy
from fbg_agents.learned.rules import ROWS, ModelRule, frozen
from fbg_agents.learned.sampling import Draws, LearnedPolicy, pick
from fbg_agents.learned.shared import SharedAgent, SharedPlayer, as_runs
from fbg_agents.learned.storage import Saved
from fbg_agents.learned.vec_env import Wrapper, check_wrappers, vectorise
from fbg_gym._arrays import Floats
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.stats import has_graph
from fbg_gym.errors import InputError, check_choice, check_flag
from fbg_gym.game import Game
from fbg_gym.wrappers import FlatObservation, RegretReward

OBSERVATIONS = ("round", "stats")


def from_sb3(
    model: Any,
    *,
    wrappers: Wrapper | Sequence[Wrapper] = (),
    vec_wrappers: Wrapper | Sequence[Wrapper] | None = None,
    observation: str | None = None,
    deterministic: bool = False,
) -> Player:
    """Turn a trained SB3 model into an agent for ``compare`` and ``make``.

    The agent holds a copy of the model's weights, plays many seeds with each pass of the network,
    and samples from the agent's own random stream. A value-based model, such as DQN, plays its
    greedy arm. A model with a ``SharedArmPolicy`` and no wrappers plays any number of arms.

    Args:
        model: A model from stable-baselines3 or sb3-contrib, recurrent or not.
        wrappers: The wrappers of its training env, innermost first, as classes or functions of an
            env. ``FlatObservation`` alone is inferred, and ``RegretReward`` is left out.
        vec_wrappers: Likewise for its ``VecEnv``. By default, ``VecNormalize`` (frozen) and
            ``VecFrameStack`` are copied from the env that the model still holds.
        observation: ``"round"`` or ``"stats"``, where the model's space does not tell.
        deterministic: Play the likeliest arm, in place of a sample.

    Example:
        >>> from stable_baselines3 import A2C
        >>> from fbg_agents import compare
        >>> model = A2C("MlpPolicy", gym.make("FeedbackGraph-Hidden-v0", observation="stats"))
        >>> compare("hidden", [from_sb3(model), "ucb-n"], seeds=3, horizon=20).labels
        ('A2C', 'ucb-n')
    """
    policy = getattr(model, "policy", None)
    if not isinstance(policy, BasePolicy):
        raise InputError(f"from_sb3 takes a stable-baselines3 model, got {model!r}.")
    if not isinstance(policy.action_space, gym.spaces.Discrete):
        raise InputError(f"The model's actions are {policy.action_space}; arms are Discrete.")
    if observation is not None:
        check_choice("observation", observation, OBSERVATIONS)
    check_flag("deterministic", deterministic)
    layers = list(_layers(getattr(model, "env", None)))
    inner = [wrap for wrap in check_wrappers("wrappers", wrappers) if wrap is not RegretReward]
    outer = (
        _copied(layers) if vec_wrappers is None else check_wrappers("vec_wrappers", vec_wrappers)
    )
    if not inner and not outer and _saw_rescaled(model):
        raise InputError(
            "The model was trained on rescaled observations. Give from_sb3 its wrappers, such as "
            "vec_wrappers=[lambda envs: VecNormalize.load(path, envs)]; on the command line, "
            "write model.zip:normalize=path."
        )
    player: SharedPlayer | ModelPlayer
    if type(policy) is SharedArmPolicy and not outer and all(w is FlatObservation for w in inner):
        reads_graph = has_graph(policy.observation_space, int(policy.action_space.n))
        arrays = {name: part.cpu().numpy().copy() for name, part in policy.state_dict().items()}
        saved = Saved({"reads_graph": reads_graph, "training": {}}, arrays)
        player = SharedPlayer(SharedAgent(saved, deterministic))
    else:
        player = ModelPlayer(frozen(policy), inner, outer, observation, deterministic)
    player.label = type(model).__name__
    if getattr(model, "seed", None) is not None and not (layers and _is_training(layers[-1])):
        player.trained_on = range(model.seed, model.seed + (model.n_envs or 1))
    return player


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
        if game.facts.setting != "standard":
            return f"it plays the standard setting, not the {game.facts.setting} one"
        try:
            self._settle(game)
        except InputError as error:
            return str(error)
        return None

    def in_threads(self, task: Task) -> bool:
        return True  # Loading torch in another process takes longer than most comparisons.

    def play(self, task: Task, seeds: Sequence[int], tick: Tick) -> list[Run]:
        with single_threaded():
            blocks = (seeds[i : i + self.block] for i in range(0, len(seeds), self.block))
            curves = [self._play_block(task, block, tick) for block in blocks]
        return as_runs(np.concatenate(curves), seeds, self.trained_on)

    def policy(self, env: Any, game: Game, seed: int | None) -> LearnedPolicy:
        space = getattr(env, "single_observation_space", env.observation_space)
        if space != self._policy.observation_space:
            raise InputError(
                f"The model reads {self._policy.observation_space}, but the env gives {space}. "
                "Make the env with the observation= and the wrappers that the model trained with."
            )
        return LearnedPolicy(ModelRule(frozen(self._policy), self._deterministic), space, seed)

    def _play_block(self, task: Task, seeds: Sequence[int], tick: Tick) -> Floats:
        options, wrappers = self._settle(task.game)
        make = functools.partial(task.make_env, **options, oracle_info=False, render_mode=None)
        core = vectorise(make, len(seeds), wrappers)
        envs = self._outer(core)
        core.seed_each(seeds)
        observations, starts = envs.reset(), np.ones(len(seeds), np.bool_)
        rule, draws = ModelRule(self._policy, self._deterministic), Draws(seeds)
        marks, curve = set(task.checkpoints.tolist()), []
        for t in range(1, task.game.horizon + 1):
            observations, _, starts, infos = envs.step(
                pick(rule(observations, starts), draws.next())
            )
            over = t == task.game.horizon
            if (starts != over).any():
                raise InputError("A wrapper changes the length of an episode; leave it out.")
            if t in marks:
                curve.append([info["regret"] for info in infos] if over else core.regret())
            tick(len(seeds))
        return np.array(curve).T

    def _outer(self, envs: sb3.VecEnv) -> sb3.VecEnv:
        envs = functools.reduce(lambda inner, wrap: wrap(inner), self._vec_wrappers, envs)
        for layer in _layers(envs):
            if isinstance(layer, sb3.VecNormalize):
                layer.training = False
        return envs

    def _settle(self, game: Game) -> tuple[dict[str, Any], list[Wrapper]]:
        """The env options and the wrappers that give the model's observation space."""
        wanted, n_arms = self._policy.observation_space, getattr(self._policy.action_space, "n", 0)
        if n_arms != game.n_arms:
            raise InputError(
                f"it was trained on {n_arms} arms, not {game.n_arms}; only a SharedArmPolicy "
                "plays any number"
            )
        fits, failure = {}, ""
        sizes: dict[str, Any] = {"n_arms": game.n_arms, "horizon": game.horizon}
        choices = [self._wrappers] if self._wrappers else [[FlatObservation], []]
        for observation, graph, wrappers in itertools.product(
            self._observations, (True, False), choices
        ):
            options: dict[str, Any] = {"observation": observation, "graph_in_obs": graph}
            make = functools.partial(FeedbackGraphEnv, reveal=game.reveal, **sizes, **options)
            try:
                envs = self._outer(vectorise(make, 1, wrappers))
            except Exception as error:  # A wrapper may fit one kind of observation only.
                failure = f" (a wrapper raised {error!r})"
                continue
            if envs.env_is_wrapped(RegretReward)[0]:
                raise InputError(
                    "one of its wrappers adds RegretReward, which is for training only"
                )
            if envs.observation_space == wanted:
                fits[observation] = options, wrappers
        if len(fits) > 1:
            raise InputError("both observations fit it; give from_sb3 the observation= to use")
        if not fits:
            raise InputError(
                f"it reads {wanted}, which no observation of this {game.reveal} problem is"
                f"{failure}; check reveal=, and give from_sb3 the wrappers that it trained with"
            )
        return next(iter(fits.values()))


def _layers(envs: Any) -> Iterator[Any]:
    """A VecEnv and all that it wraps, outermost first."""
    while envs is not None:
        yield envs
        envs = envs.venv if isinstance(envs, sb3.VecEnvWrapper) else None


def _is_training(envs: Any) -> bool:
    return bool(getattr(envs, "seed_offset", 0))


def _copied(layers: list[Any]) -> list[Wrapper]:
    """Functions that rebuild the wrappers of a training VecEnv, innermost first."""
    wrappers: list[Wrapper] = []
    for layer in reversed(layers[:-1]):
        if type(layer) is sb3.VecNormalize:
            if layer.norm_obs:  # A copy leaves the envs behind.
                wrappers.append(functools.partial(_normalised, copy.deepcopy(layer)))
        elif type(layer) is sb3.VecFrameStack:
            stack = layer.stacked_obs
            wrappers.append(functools.partial(sb3.VecFrameStack, n_stack=stack.n_stack))
        elif not isinstance(layer, sb3.VecMonitor | sb3.VecCheckNan):
            raise InputError(
                f"The model's env is wrapped in {type(layer).__name__}. List what evaluation "
                "needs in from_sb3(model, vec_wrappers=[...])."
            )
    return wrappers


def _normalised(statistics: sb3.VecNormalize, envs: sb3.VecEnv) -> sb3.VecNormalize:
    wrapper = object.__new__(sb3.VecNormalize)
    wrapper.__dict__.update(vars(statistics))
    wrapper.set_venv(envs)
    return wrapper


def _saw_rescaled(model: Any) -> bool:
    """Whether the last training observation, which a saved model keeps, lies outside [0, 1]."""
    last = getattr(model, "_last_obs", None)
    parts = [] if last is None else last.values() if isinstance(last, dict) else [last]
    return any(np.min(part) < 0 or np.max(part) > 1 for part in parts)
