"""Regret on held-out seeds, in SB3's logger."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from fbg_agents.core import registry
from fbg_agents.core.agent import Agent
from fbg_agents.engine.players import AgentPlayer, Player
from fbg_agents.engine.task import SEED_LIMIT, Task, check_seeds
from fbg_agents.learned.scoring.from_sb3 import from_sb3
from fbg_gym.errors import InputError, check_int

FIRST_SEED = SEED_LIMIT // 2
"""Far from the seeds of training, and from those that ``compare`` and ``bench`` score."""
EVALUATIONS = 20


class RegretCallback(BaseCallback):
    """Logs the model's mean regret on held-out seeds, beside a classic agent's.

    The keys are ``eval/regret`` and, for example, ``eval/regret_ts-n``. They go to SB3's logger,
    and so to TensorBoard if the model has a ``tensorboard_log``. The model is scored at the start,
    at intervals and at the end, which changes nothing in its training.

    Args:
        env: An id, or an env from ``gymnasium.make``. By default, the problem being trained on,
            or the first of a mixture. If that replays a table, every seed meets the rows of
            training: give one with others.
        eval_freq: The steps between two evaluations, summed over the envs. By default, a
            twentieth of the run.
        seeds: A number of seeds, or a list of them. A number counts from 2**30, so a model that
            is picked by this curve can still be scored fairly by ``compare``.
        versus: The agent to log beside it, by name or as an instance, or None.
        env_kwargs: Options of the env.
        verbose: 1 prints a line for each evaluation.
        **options: Those of :func:`from_sb3`, such as ``deterministic``.

    Attributes:
        history: The step and the mean regret of each evaluation.
        level: The mean regret of ``versus``.

    Example:
        >>> from fbg_agents.learned import recipe
        >>> model, callback = recipe("a2c").model("meta-hidden"), RegretCallback(seeds=8)
        >>> _ = model.learn(1, callback=callback)
        >>> callback.history[0][1] > callback.level
        True
    """

    def __init__(
        self,
        env: Any = None,
        *,
        eval_freq: int | None = None,
        seeds: int | Iterable[int] = 64,
        versus: str | Agent | None = "ts-n",
        env_kwargs: Mapping[str, Any] | None = None,
        verbose: int = 0,
        **options: Any,
    ) -> None:
        super().__init__(verbose)
        self._env_kwargs = env_kwargs or {}
        self._options = options
        self._task = None if env is None else Task.create(env, self._env_kwargs, 1)
        self._eval_freq = None if eval_freq is None else check_int("eval_freq", eval_freq)
        first = 0 if isinstance(seeds, Iterable) else FIRST_SEED
        self._seeds = [first + seed for seed in check_seeds(seeds)]
        self._label = versus if isinstance(versus, str) else type(versus).__name__
        rival = registry.build(versus) if isinstance(versus, str) else versus
        self._rival = AgentPlayer(rival) if isinstance(rival, Agent) else rival
        if not isinstance(self._rival, Player | None):
            raise InputError(f"versus must be an agent's name, an Agent or None, got {versus!r}.")
        self.history: list[tuple[int, float]] = []
        self.level: float | None = None

    def _on_training_start(self) -> None:
        if self._task is None:
            self._task = Task.create(self._training_problem(), self._env_kwargs, 1)
        if self._rival is not None and self.level is None:
            self.level = self._regret(self._label, self._rival)
        run = self.locals["total_timesteps"] - self.num_timesteps
        self._interval = self._eval_freq or max(1, run // EVALUATIONS)
        self._evaluate()

    def _on_step(self) -> bool:
        if self.num_timesteps // self._interval > self.history[-1][0] // self._interval:
            self._evaluate()
        return True

    def _on_training_end(self) -> None:
        if self.history[-1][0] == self.num_timesteps:  # The last update came after that one.
            self.history.pop()
        self._evaluate()

    def _evaluate(self) -> None:
        regret = self._regret("The model", from_sb3(self.model, **self._options))
        self.history.append((self.num_timesteps, regret))
        self.logger.record("eval/regret", regret)
        if self.level is not None:
            self.logger.record(f"eval/regret_{self._label}", self.level)
        self.logger.record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.dump(self.num_timesteps)
        if self.verbose:
            beside = "" if self.level is None else f" ({self._label}: {self.level:.2f})"
            print(f"Step {self.num_timesteps:,}: regret {regret:.2f}{beside}")

    def _regret(self, label: str, player: Player) -> float:
        assert self._task is not None
        if reason := player.refusal(self._task.game) or player.scoring_refusal(self._task):
            raise InputError(f"{label} cannot play RegretCallback's problem: {reason}.")
        runs = player.play(self._task, self._seeds, lambda rounds: None)
        return float(np.mean([run.regret[-1] for run in runs]))

    def _training_problem(self) -> gym.Env[Any, Any]:
        spec = self.training_env.get_attr("spec", 0)[0]
        if spec is None:
            raise InputError(
                "The training env is not from gymnasium.make; give RegretCallback one."
            )
        return gym.make(replace(spec, additional_wrappers=()))
