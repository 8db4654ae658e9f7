"""``fbg train``: an SB3 algorithm with its recipe, in stages of one episode in every env.

Each stage seeds the envs and the global generators afresh. So the weights, the optimiser's moments
and any replay buffer are all that a checkpoint needs for the run to go on exactly.
"""

import json
import math
import os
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

from fbg_agents.engine.held_out import data_of
from fbg_agents.learned.recipes import ALGORITHMS, POLICIES, TrainingRecipe, policy_class, recipe
from fbg_agents.learned.scoring.global_state import isolated
from fbg_agents.learned.torch_weights import load_weights
from fbg_agents.learned.training.inputs import inputs_digest
from fbg_agents.learned.training.progress import Progress
from fbg_agents.learned.training.stages import Trainer, checked_output, run_stages
from fbg_agents.learned.vec_env import make_vec_env
from fbg_agents.results.archive import Arrays
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.registry import resolve_id
from fbg_gym.envs.vector.batch import batchable
from fbg_gym.errors import InputError, check_choice, check_int, check_real
from fbg_gym.io.writing import atomic
from fbg_gym.wrappers import RegretReward

TUNED_HORIZON = 300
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
            default it is PPO with :class:`SharedArmPolicy`.
        out: The file to save: ``.npz`` for plain arrays, or ``.zip`` for SB3's own format. Until
            the run ends, ``<out>.checkpoint`` holds its state, and the same call goes on from
            there to the very same weights.
        steps: The rounds to play in all, rounded up to one episode in each env.
        seed: Decides the whole run. Its episodes have seeds from ``2**31 + seed * 2**32`` on.
        policy: ``"shared"`` for :class:`SharedArmPolicy`, or ``"mlp"`` or ``"lstm"`` for SB3's
            own networks, which play one number of arms only.
        observation: ``"stats"``, or ``"round"``, from which only an LSTM can learn to explore.
        reward: ``"regret"`` trains on ``RegretReward``, and ``"loss"`` on the env's own reward.
        learning_rate: The first stage's. It falls linearly towards zero.
        n_envs: The number of envs; by default the recipe's, or fewer for long episodes and short
            runs.
        env_kwargs: The env's options.
        overwrite: Start afresh, replacing ``out`` and its checkpoint.
        on_progress: Called before the first stage and after each.
    """
    env_id, options = resolve_id(env_id), {**(env_kwargs or {})}
    path = checked_output(out, (".npz", ".zip"), [options])
    tuned = _recipe_for(algo, policy, options.get("observation", observation))
    options["observation"] = tuned.observation
    env = batchable(gym.make(env_id, **options))
    if env is None:
        raise InputError(
            f"With these options, {env_id} is not the standard game, which is all that this "
            "trainer plays. Train on it with SB3 directly; fbg_agents.learned.recipe has settings."
        )
    rate = tuned.learning_rate if learning_rate is None else learning_rate
    tuned = replace(
        tuned,
        steps=check_int("steps", tuned.steps if steps is None else steps),
        learning_rate=check_real("learning_rate", rate, 0, 1, above=True),
    )
    tuned = _fitted(tuned, env, n_envs)
    plan = {
        "env": env_id,
        "env_kwargs": json.loads(json.dumps(options, default=joblib.hash)),
        "data": sorted(data_of(env.game)),
        "inputs": inputs_digest(env),
        "reveal": env.game.reveal,
        "seed": check_int("seed", seed, 0, 2**30),
        "reward": check_choice("reward", reward, ("regret", "loss")),
    }
    wrappers = [RegretReward] if reward == "regret" else []
    envs = make_vec_env(env_id, tuned.n_envs, wrappers=wrappers, env_kwargs=options)
    with isolated():
        trainer = _ModelTrainer(tuned, tuned.model(envs, seed=plan["seed"]), env, plan)
        run_stages(trainer, path, overwrite, on_progress)
    return trainer.released()


def _recipe_for(algo: str | None, policy: str | None, observation: str | None) -> TrainingRecipe:
    if policy == "generalist":
        raise InputError("The generalist is no SB3 model; use train_generalist.")
    if policy is not None:
        check_choice("policy", policy, ("shared", "mlp", "lstm"))
    elif algo is None:
        policy = "mlp" if observation == "round" else "shared"
    if algo is None:
        algo = "recurrent-ppo" if policy == "lstm" else "ppo"
    policy = policy or POLICIES[check_choice("algo", algo, ALGORITHMS)][0]
    tuned = recipe("shared" if (algo, policy) == ("ppo", "shared") else algo)
    network = tuned.network if policy == tuned.policy else {}
    tuned = replace(tuned, policy=policy, network=network)
    policy_class(algo, policy, tuned.observation)
    return tuned if observation is None else replace(tuned, observation=observation)


def _fitted(tuned: TrainingRecipe, env: FeedbackGraphEnv, n_envs: int | None) -> TrainingRecipe:
    """The recipe for this horizon and number of envs, with about as many rounds to an update."""
    horizon, options = env.game.horizon, dict(tuned.options)
    if n_envs is None:
        most = min(tuned.n_envs * TUNED_HORIZON, tuned.steps // MIN_STAGES) // horizon
        n_envs = max(1, min(tuned.n_envs, most))
    n_envs = check_int("n_envs", n_envs)
    options["stats_window_size"] = n_envs
    if "n_steps" in options:
        usual = options["n_steps"] * tuned.n_envs
        fewest = max(1, min(3, horizon, TUNED_HORIZON // options["n_steps"]))
        n_rollouts = max(fewest, round(n_envs * horizon / usual))
        options["n_steps"] = max(2, math.ceil(horizon / n_rollouts))
        held = rollout = options["n_steps"] * n_envs
        if "batch_size" in options:  # It must divide the rollout.
            most = max(1, min(usual // options["batch_size"], rollout // 256))
            options["batch_size"] = rollout // max(n for n in range(1, most + 1) if not rollout % n)
    else:
        options["train_freq"] = max(1, round(options["train_freq"] * tuned.n_envs / n_envs))
        options["learning_starts"] = min(options["learning_starts"], tuned.steps // MIN_STAGES)
        held = 2 * options["buffer_size"]
    if (size := 4 * flatdim(env.observation_space) * held) > MAX_BUFFER_BYTES:
        raise InputError(
            f"The buffer for this problem would take {size / 2**30:,.0f} GB. Train on fewer arms, "
            "as the shared policy plays any number, or use fewer envs or graph_in_obs=False."
        )
    return replace(tuned, n_envs=n_envs, options=options)


class _ModelTrainer(Trainer):
    def __init__(
        self, tuned: TrainingRecipe, model: Any, env: FeedbackGraphEnv, plan: dict[str, Any]
    ) -> None:
        self._model, self._rate = model, tuned.learning_rate
        self._exploration = getattr(model, "exploration_schedule", None)
        built = {"algo": tuned.algo, "policy": tuned.policy, "network": tuned.network}
        sizes = {"steps": tuned.steps, "n_envs": tuned.n_envs, "learning_rate": self._rate}
        self.plan = plan | built | sizes
        self.header = built | {
            "observation": tuned.observation,
            "n_arms": env.game.n_arms,
            "reads_graph": env.observer.with_graph,
        }
        self.stage_steps = tuned.n_envs * env.game.horizon
        self.n_stages = math.ceil(tuned.steps / self.stage_steps)
        model.set_logger(Logger(None, []))

    def run_stage(self, stage: int) -> float:
        model, seed, left = self._model, self.plan["seed"], 1 - stage / self.n_stages
        model.set_random_seed(int(np.random.default_rng([seed, stage]).integers(2**32)))
        model.env.seed(seed * 2**32 + stage * model.n_envs)
        model.lr_schedule, model._last_obs = ConstantSchedule(self._rate * left), None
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
        policy, state = self._model.policy, self.weights()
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
            replay.pos, replay.full = int(state["replay"][0]), bool(state["replay"][1])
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
        model.learning_rate, model.lr_schedule = self._rate, ConstantSchedule(self._rate)
        model._custom_logger = False
        return model


def _stored_arrays(replay: Any) -> Iterator[tuple[str, Any]]:
    for name in ("observations", "next_observations", "actions", "rewards", "dones"):
        held = getattr(replay, name)
        for key, array in held.items() if isinstance(held, dict) else [("", held)]:
            yield f"replay/{name}/{key}", array
