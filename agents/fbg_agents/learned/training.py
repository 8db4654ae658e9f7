"""Trains a policy with PPO, in stages that can be interrupted and resumed exactly.

A stage is one episode in each env. Its seeds, its learning rate and the random numbers of the
learner follow from the run's seed and the stage's number alone, so the weights and the
optimiser's moments are all that a checkpoint needs.
"""

import contextlib
import json
import math
import os
import random
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import joblib
import numpy as np
import torch
from gymnasium.spaces import flatdim
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from stable_baselines3.common.vec_env import VecEnv

from fbg_agents.learned import storage
from fbg_agents.learned.models import load_weights, single_threaded
from fbg_agents.learned.policy import POLICIES, policy_class
from fbg_agents.learned.progress import Progress
from fbg_agents.learned.vec_env import make_vec_env
from fbg_gym.envs.registry import resolve_id
from fbg_gym.envs.vector.batch import batchable
from fbg_gym.errors import InputError, check_choice, check_flag, check_int, check_real
from fbg_gym.io.writing import check_writable
from fbg_gym.wrappers import RegretReward

MAX_ENVS = 512
STAGE_STEPS = 153_600
ROLLOUT_STEPS = 51_200
MINIBATCHES = 25
MAX_ROLLOUT_BYTES = 2**31
CHECKPOINT_SECONDS = 5.0


def train(
    env_id: str = "FeedbackGraph-MetaHidden-v0",
    *,
    out: str | os.PathLike[str] | None = None,
    steps: int = 10_000_000,
    seed: int = 0,
    policy: str | None = None,
    observation: str = "stats",
    reward: str = "regret",
    learning_rate: float = 6e-3,
    n_envs: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
) -> PPO:
    """Train a policy with PPO on one core, as ``fbg train`` does, and return the model.

    Args:
        env_id: An id, or its short form.
        out: The ``.npz`` file to save. Until the run ends, ``<out>.checkpoint`` holds its state,
            and the same call goes on from there to the very same weights.
        steps: The rounds to play in all, rounded up to one episode in each env.
        seed: Decides the whole run. Its episodes have seeds from ``2**31 + seed * 2**32`` on.
        policy: ``"shared"`` for :class:`SharedArmPolicy`, the default on statistics, or
            ``"mlp"`` for SB3's own network, which plays one number of arms only.
        observation: ``"stats"``, or ``"round"``, which leaves the policy without memory.
        reward: ``"regret"`` trains on ``RegretReward``, and ``"loss"`` on the env's own reward.
        learning_rate: The first stage's. It falls linearly towards zero.
        n_envs: The number of envs; by default 512, or fewer for long episodes and short runs.
        env_kwargs: The env's options.
        overwrite: Start afresh, replacing ``out`` and its checkpoint.
        on_progress: Called before the first stage and after each.
    """
    env_id, options = resolve_id(env_id), {**(env_kwargs or {})}
    options["observation"] = observation = options.get("observation", observation)
    policy = policy or ("shared" if observation == "stats" else "mlp")
    plan = {
        "env": env_id,
        "env_kwargs": json.loads(json.dumps(options, default=joblib.hash)),
        "steps": check_int("steps", steps),
        "seed": check_int("seed", seed, 0, 2**30),
        "policy": check_choice("policy", policy, POLICIES),
        "reward": check_choice("reward", reward, ("regret", "loss")),
        "learning_rate": check_real("learning_rate", learning_rate, 0, 1, above=True),
    }
    env = batchable(gym.make(env_id, **options))
    if env is None:
        raise InputError(
            f"With these options, {env_id} is not the standard game, which is all that this "
            "trainer plays. Train on it with SB3 directly."
        )
    game = env.game
    fitting = max(1, min(MAX_ENVS, STAGE_STEPS // game.horizon, int(steps) // (20 * game.horizon)))
    plan["n_envs"] = n_envs = check_int("n_envs", fitting if n_envs is None else n_envs)
    wrappers = [RegretReward] if reward == "regret" else []
    envs = make_vec_env(env_id, n_envs, wrappers=wrappers, training=True, **options)
    with single_threaded(), _own_randomness():
        run = _Run(envs, game.horizon, plan, None if out is None else Path(out))
        run.restore(check_flag("overwrite", overwrite))
        run.finish(on_progress or (lambda progress: None))
    run.model.lr_schedule = ConstantSchedule(learning_rate)
    return run.model


class _Run:
    def __init__(self, envs: VecEnv, horizon: int, plan: dict[str, Any], out: Path | None) -> None:
        self.envs, self.plan, self.out = envs, plan, out
        self.checkpoint = out and out.with_name(out.name + ".checkpoint")
        self.stage_steps = envs.num_envs * horizon
        self.n_stages = math.ceil(plan["steps"] / self.stage_steps)
        self.stage, self.cpu_seconds = 0, 0.0
        self.regret: float | None = None
        n_rollouts = max(min(3, horizon), round(self.stage_steps / ROLLOUT_STEPS))
        n_steps = max(2, math.ceil(horizon / n_rollouts))
        _check_memory(envs, n_steps * envs.num_envs)
        self.model = PPO(
            policy_class(plan["policy"], plan["env_kwargs"]["observation"]),
            envs,
            learning_rate=plan["learning_rate"],
            n_steps=n_steps,
            batch_size=_divisor(n_steps * envs.num_envs),
            n_epochs=1,  # Fresh rounds cost less than a second pass over old ones.
            gamma=0.997,
            gae_lambda=0.5,
            stats_window_size=envs.num_envs,
            seed=plan["seed"],
            device="cpu",
        )
        self.model.set_logger(Logger(None, []))

    def restore(self, overwrite: bool) -> None:
        """Check the files, and load the checkpoint if there is one."""
        if self.out is None or self.checkpoint is None:
            return
        if check_writable(self.out).suffix != ".npz":
            raise InputError(f"The policy file {str(self.out)!r} needs a name that ends in .npz.")
        if overwrite or not self.checkpoint.exists():
            if self.out.exists() and not overwrite:
                raise InputError(
                    f"{str(self.out)!r} exists. Choose another name, or pass --overwrite."
                )
            storage.write(self.checkpoint, self._snapshot())
            return
        header, arrays = storage.read(self.checkpoint)
        for key, value in self.plan.items():
            if header["training"].get(key) != value:
                raise InputError(
                    f"{str(self.checkpoint)!r} is from a run with {key}="
                    f"{header['training'].get(key)!r}, not {value!r}. Repeat that run's options "
                    "to resume it, or pass --overwrite."
                )
        self.stage, self.regret, self.cpu_seconds = (
            header["training"][key] for key in ("stage", "regret", "cpu_seconds")
        )
        self.model.num_timesteps = self.stage * self.stage_steps
        load_weights(self.model.policy, arrays)
        for key, array in arrays.items():
            if key.startswith(_MOMENT):
                _, name, moment = key.split("/")
                parameter = self.model.policy.get_parameter(name)
                self.model.policy.optimizer.state[parameter][moment] = torch.tensor(array)

    def finish(self, on_progress: Callable[[Progress], None]) -> None:
        """Run the remaining stages and save the policy."""
        whole, written = self._snapshot(), time.monotonic()
        try:
            on_progress(self._progress())
            while self.stage < self.n_stages:
                self._run_stage()
                whole = self._snapshot()
                if self.checkpoint and time.monotonic() - written > CHECKPOINT_SECONDS:
                    storage.write(self.checkpoint, whole)
                    written = time.monotonic()
                on_progress(self._progress())
        except KeyboardInterrupt:
            if self.checkpoint:
                storage.write(self.checkpoint, whole)
            raise
        if self.out and self.checkpoint:
            weights = {k: v for k, v in whole.arrays.items() if not k.startswith(_MOMENT)}
            storage.write(self.out, whole._replace(arrays=weights))
            self.checkpoint.unlink(missing_ok=True)

    def _run_stage(self) -> None:
        began, model, seed = time.process_time(), self.model, self.plan["seed"]
        model.set_random_seed(int(np.random.default_rng([seed, self.stage]).integers(2**32)))
        self.envs.seed(seed * 2**32 + self.stage * self.envs.num_envs)
        rate = self.plan["learning_rate"] * (1 - self.stage / self.n_stages)
        model.lr_schedule, model._last_obs = ConstantSchedule(rate), None
        model.learn(self.stage_steps, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        self.regret = float(np.mean([record["regret"] for record in model.ep_info_buffer or ()]))
        self.stage += 1
        self.cpu_seconds += time.process_time() - began

    def _progress(self) -> Progress:
        steps, total = self.stage * self.stage_steps, self.n_stages * self.stage_steps
        return Progress(steps, total, self.regret, self.cpu_seconds)

    def _snapshot(self) -> storage.Saved:
        policy = self.model.policy
        tensors = dict(policy.state_dict())
        for name, parameter in policy.named_parameters():
            for moment, tensor in policy.optimizer.state.get(parameter, {}).items():
                tensors[f"{_MOMENT}{name}/{moment}"] = tensor
        state = {"stage": self.stage, "regret": self.regret, "cpu_seconds": self.cpu_seconds}
        observer = self.envs.get_attr("observer")[0]
        header = {
            "policy": self.plan["policy"],
            "observation": self.plan["env_kwargs"]["observation"],
            "n_arms": observer.n_arms,
            "reads_graph": observer.with_graph,
            "training": self.plan | state | {"reveal": self.envs.get_attr("game")[0].reveal},
        }
        return storage.Saved(header, {key: value.numpy().copy() for key, value in tensors.items()})


_MOMENT = "optimizer/"


def _divisor(rollout: int) -> int:
    """The minibatch size: it divides the rollout, into at most ``MINIBATCHES`` parts."""
    most = max(1, min(MINIBATCHES, rollout // 256))
    return rollout // max(parts for parts in range(1, most + 1) if rollout % parts == 0)


def _check_memory(envs: VecEnv, rollout: int) -> None:
    size = 4 * flatdim(envs.observation_space) * rollout
    if size > MAX_ROLLOUT_BYTES:
        raise InputError(
            f"A rollout on this problem would take {size / 2**30:,.0f} GB. Train on fewer arms, as "
            "the shared policy plays any number, or use fewer envs or graph_in_obs=False."
        )


@contextlib.contextmanager
def _own_randomness() -> Iterator[None]:
    """SB3 draws from the global generators; put the caller's back afterwards."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002
