"""``fbg train``: an SB3 algorithm with its recipe, in stages of one episode in every env.

Each stage seeds the envs and the global generators afresh. So the weights, the optimiser's moments
and any replay buffer are all that a checkpoint needs for the run to go on exactly.
"""

import functools
import json
import math
import os
import pickle
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import joblib
import numpy as np
import torch
from gymnasium.spaces import flatdim
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from fbg_agents.learned.recipes import (
    ALGORITHMS,
    POLICIES,
    TUNED_HORIZON,
    TrainingRecipe,
    recipe_for,
)
from fbg_agents.learned.scoring.global_state import isolated
from fbg_agents.learned.torch_weights import load_weights
from fbg_agents.learned.training.inputs import inputs_digest
from fbg_agents.learned.training.progress import Progress
from fbg_agents.learned.training.stages import Trainer, checked_output, run_stages
from fbg_agents.learned.vec_env import make_vec_env
from fbg_agents.learned.wrapping import Wrapper, wrapped
from fbg_agents.results.archive import Arrays
from fbg_gym.envs.fingerprints import data_of
from fbg_gym.envs.registry import RANKED_IDS, resolve_id
from fbg_gym.envs.vector.batch import batchable
from fbg_gym.errors import InputError, check_choice, check_int, check_real
from fbg_gym.io.writing import atomic
from fbg_gym.wrappers import RankedArms, RegretReward
from fbg_gym.wrappers.ranking import SLOTS

MIN_STAGES = 20
MAX_BUFFER_BYTES = 2**31
_MOMENT = "optimizer/"


def train(
    env_id: str = "FeedbackGraph-MetaHidden-v0",
    *,
    algo: str | None = None,
    out: str | os.PathLike[str] | None = None,
    steps: int | None = None,
    seed: int = 0,
    policy: str | None = None,
    observation: str | None = None,
    reward: str = "regret",
    learning_rate: float | None = None,
    n_envs: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
) -> BaseAlgorithm:
    """Train an SB3 model on one core, as ``fbg train`` does, and return it.

    Options that are left out come from the algorithm's :func:`recipe`.

    Args:
        env_id: An id, or its short form.
        algo: ``"ppo"``, ``"a2c"``, ``"dqn"`` or ``"recurrent-ppo"``, with SB3's own policy. By
            default it is PPO, with :class:`SharedArmPolicy` unless the arms are ranked.
        out: The file to save: ``.npz`` for plain arrays, or ``.zip`` for SB3's own format. Until
            the run ends, ``<out>.checkpoint`` holds its state, and the same call goes on from
            there to the very same weights.
        steps: The rounds to play in all, rounded up to one episode in each env.
        seed: Decides the whole run. Its episodes have seeds from ``2**31 + seed * 2**32`` on.
        policy: ``"shared"`` for :class:`SharedArmPolicy`, or ``"mlp"`` or ``"lstm"`` for SB3's
            own networks, which play one number of arms only unless the arms are ranked.
        observation: ``"stats"``; ``"ranked"``, as a ranked id implies; or ``"round"``, from which
            only an LSTM can learn to explore.
        reward: ``"regret"`` trains on ``RegretReward``, and ``"loss"`` on the env's own reward.
        learning_rate: The first stage's. It falls linearly towards zero.
        n_envs: The number of envs; by default the recipe's, or fewer for long episodes and short
            runs.
        env_kwargs: The env's options.
        overwrite: Start afresh, replacing ``out`` and its checkpoint.
        on_progress: Called before the first stage and after each.
    """
    env_id = resolve_id(env_id)
    options = {**(env_kwargs or {})}
    path = checked_output(out, (".npz", ".zip"), [options])
    observation = options.get("observation", observation)
    if env_id in RANKED_IDS:
        env_id = RANKED_IDS[env_id]
        observation = "ranked"
    tuned = _chosen_recipe(algo, policy, observation)
    options["observation"] = tuned.observation
    planned_options = json.loads(json.dumps(options, default=_stand_in))
    wrappers: list[Wrapper] = []
    if tuned.observation == "ranked":
        slots = options.pop("slots", SLOTS)
        reads_graph = options.get("graph_in_obs", True)
        wrappers.append(functools.partial(RankedArms, slots=slots, reads_graph=reads_graph))
        options |= {"observation": "round", "graph_in_obs": False}
    env = batchable(gym.make(env_id, **options))
    if env is None or env.game.settings or not env.game.problem.unit_losses:
        raise InputError(
            f"With these options, {env_id} is not the standard game with losses in [0, 1], which "
            "is all that this trainer plays. Train on it with SB3 directly; "
            "fbg_agents.learned.recipe has settings."
        )
    rate = tuned.learning_rate if learning_rate is None else learning_rate
    tuned = replace(
        tuned,
        steps=check_int("steps", tuned.steps if steps is None else steps),
        learning_rate=check_real("learning_rate", rate, 0, 1, above=True),
    )
    tuned = _sized(tuned, env.game.horizon, n_envs)
    _check_buffer(tuned, wrapped(env, wrappers).observation_space)
    plan = {
        "env": env_id,
        "env_kwargs": planned_options,
        "data": sorted(data_of(env.game)),
        "inputs": inputs_digest(env),
        "reveal": env.game.reveal,
        "seed": check_int("seed", seed, 0, 2**30),
        "reward": check_choice("reward", reward, ("regret", "loss")),
    }
    shows_graph = reads_graph if tuned.observation == "ranked" else env.observer.with_graph
    if reward == "regret":
        wrappers.append(RegretReward)
    envs = make_vec_env(env_id, tuned.n_envs, wrappers=wrappers, env_kwargs=options)
    with isolated():
        model = tuned.model(envs, seed=plan["seed"])
        trainer = _ModelTrainer(tuned, model, env.game.horizon, shows_graph, plan)
        run_stages(trainer, path, overwrite, on_progress)
    return trainer.released()


def _stand_in(option: Any) -> str:
    """Text for an option that JSON cannot hold. ``inputs_digest`` covers how a function plays."""
    try:
        return str(joblib.hash(option))
    except pickle.PicklingError:
        return str(getattr(option, "__qualname__", type(option).__name__))


def _chosen_recipe(algo: str | None, policy: str | None, observation: str | None) -> TrainingRecipe:
    """The recipe for these options, any of which may be left to follow from the others."""
    if policy == "generalist":
        raise InputError("The generalist is no SB3 model; use train_generalist.")
    if observation is not None:
        check_choice("observation", observation, ("stats", "ranked", "round"))
    if policy is not None:
        check_choice("policy", policy, ("shared", "mlp", "lstm"))
    elif algo is None:
        policy = "shared" if observation in (None, "stats") else "mlp"
    if algo is None:
        algo = "recurrent-ppo" if policy == "lstm" else "ppo"
    check_choice("algo", algo, ALGORITHMS)
    return recipe_for(algo, policy or POLICIES[algo][0], observation)


def _sized(tuned: TrainingRecipe, horizon: int, n_envs: int | None) -> TrainingRecipe:
    """The recipe for ``n_envs`` envs, or by default for as many as leave enough stages."""
    if n_envs is None:
        most = min(tuned.n_envs * TUNED_HORIZON, tuned.steps // MIN_STAGES) // horizon
        n_envs = max(1, min(tuned.n_envs, most))
    tuned = tuned.resized(horizon, check_int("n_envs", n_envs))
    options = {**tuned.options, "stats_window_size": tuned.n_envs}
    if "learning_starts" in options:
        options["learning_starts"] = min(options["learning_starts"], tuned.steps // MIN_STAGES)
    return replace(tuned, options=options)


def _check_buffer(tuned: TrainingRecipe, space: gym.Space[Any]) -> None:
    options = tuned.options
    held = options["n_steps"] * tuned.n_envs if "n_steps" in options else 2 * options["buffer_size"]
    if (size := 4 * flatdim(space) * held) > MAX_BUFFER_BYTES:
        raise InputError(
            f"The buffer for this problem would take {size / 2**30:,.0f} GB. Train on fewer arms, "
            "as the shared policy plays any number, or on a ranked id, or use fewer envs or "
            "graph_in_obs=False."
        )


class _ModelTrainer(Trainer):
    def __init__(
        self,
        tuned: TrainingRecipe,
        model: Any,
        horizon: int,
        reads_graph: bool,
        plan: dict[str, Any],
    ) -> None:
        self._model = model
        self._rate = tuned.learning_rate
        self._exploration = getattr(model, "exploration_schedule", None)
        built = {"algo": tuned.algo, "policy": tuned.policy, "network": tuned.network}
        sizes = {"steps": tuned.steps, "n_envs": tuned.n_envs, "learning_rate": self._rate}
        self.plan = plan | built | sizes
        self.header = built | {
            "observation": tuned.observation,
            "n_arms": int(model.action_space.n),
            "reads_graph": reads_graph,
        }
        self.stage_steps = tuned.n_envs * horizon
        self.n_stages = math.ceil(tuned.steps / self.stage_steps)
        model.set_logger(Logger(None, []))

    def run_stage(self, stage: int) -> float:
        model = self._model
        seed = self.plan["seed"]
        left = 1 - stage / self.n_stages
        model.set_random_seed(int(np.random.default_rng([seed, stage]).integers(2**32)))
        model.env.seed(seed * 2**32 + stage * model.n_envs)
        model.lr_schedule = ConstantSchedule(self._rate * left)
        model._last_obs = None  # So that SB3 resets the envs.
        model.num_timesteps = stage * self.stage_steps
        if self._exploration:
            model.exploration_rate = self._exploration(left)
            model.exploration_schedule = ConstantSchedule(model.exploration_rate)
            model._n_calls = model.num_timesteps // model.n_envs
        model.learn(self.stage_steps, log_interval=None, reset_num_timesteps=False)
        return float(np.mean([record["regret"] for record in model.ep_info_buffer]))

    def weights(self) -> Arrays:
        return {key: part.numpy().copy() for key, part in self._model.policy.state_dict().items()}

    def state(self) -> Arrays:
        policy = self._model.policy
        state = self.weights()
        for name, parameter in policy.named_parameters():
            for moment, tensor in policy.optimizer.state.get(parameter, {}).items():
                state[f"{_MOMENT}{name}/{moment}"] = tensor.numpy().copy()
        if replay := getattr(self._model, "replay_buffer", None):
            state["replay"] = np.array([replay.pos, replay.full])
            state |= {key: array.copy() for key, array in _stored_arrays(replay)}
        return state

    def restore(self, state: Arrays) -> None:
        policy = self._model.policy
        load_weights(policy, state)
        for key, array in state.items():
            if key.startswith(_MOMENT):
                _, name, moment = key.split("/")
                policy.optimizer.state[policy.get_parameter(name)][moment] = torch.tensor(array)
        if replay := getattr(self._model, "replay_buffer", None):
            replay.pos = int(state["replay"][0])
            replay.full = bool(state["replay"][1])
            for key, array in _stored_arrays(replay):
                array[...] = state[key]

    def save(self, path: Path, header: dict[str, Any]) -> None:
        if path.suffix != ".zip":
            return super().save(path, header)
        with atomic(path) as file:
            self.released().save(file)  # type: ignore[arg-type]
        return None

    def released(self) -> BaseAlgorithm:
        """The model, ready to be trained further in SB3's usual way."""
        model: BaseAlgorithm = self._model
        model.learning_rate = self._rate
        model.lr_schedule = ConstantSchedule(self._rate)
        model._custom_logger = False
        return model


def _stored_arrays(replay: Any) -> Iterator[tuple[str, Any]]:
    for name in ("observations", "next_observations", "actions", "rewards", "dones"):
        held = getattr(replay, name)
        for key, array in held.items() if isinstance(held, dict) else [("", held)]:
            yield f"replay/{name}/{key}", array
