"""A run, stopped at some rounds: what there is to show of the game and of the agent."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.engine.players import AgentPlayer
from fbg_agents.engine.task import Task
from fbg_agents.experiments.resolve_agents import as_player, check_fit, label_of
from fbg_agents.teaching.stepping import step_through
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_int
from fbg_gym.rendering.scene import Scene

WORTH_COMPILING = 2000
"""With more rounds than this that are not shown, an agent plays them in the engine's loop."""


class Snapshot(NamedTuple):
    """A round's scene, and what the agent bases its next choice on, if it says."""

    scene: Scene
    probabilities: Floats | None
    intervals: tuple[Floats, Floats] | None


def snapshots(task: Task, agent: Any, seed: int, rounds: Collection[int]) -> Iterator[Snapshot]:
    """Run ``seed`` of ``compare`` after each of ``rounds``. With no agent, arms are random."""
    seed = check_int("seed", seed, 0)
    player = None
    if agent is not None:
        player = as_player(agent)
        check_fit(label_of(agent), player, task.game)
    is_long = max(rounds) - len(rounds) > WORTH_COMPILING
    if is_long and isinstance(player, AgentPlayer) and not task.takes_answers:
        from fbg_agents.teaching.fast_forward import FastForward

        run = FastForward(task, player, seed)
        for t in sorted(rounds):
            run.advance_to(t)
            yield _snapshot(run.display.scene(), run.agent)
        return
    for _, env, policy in step_through(task, player, seed, rounds):
        env.running_regret()
        yield _snapshot(env.display.scene(), getattr(policy, "agent", None))


def _snapshot(scene: Scene, agent: Any) -> Snapshot:
    k = scene.problem.n_arms
    chances = getattr(agent, "probabilities", None)
    if chances is not None:
        chances = _per_arm(chances() if callable(chances) else chances, (k,), "probabilities")
    intervals = None
    if callable(ends := getattr(agent, "intervals", None)):
        low, high = _per_arm(ends(scene.t + 1), (2, k), "intervals(t)")
        intervals = low, high
    return Snapshot(scene, chances, intervals)


def _per_arm(values: Any, shape: tuple[int, ...], name: str) -> Floats:
    array = np.array(values, np.float64)
    if array.shape != shape or np.isnan(array).any():
        raise InputError(
            f"The agent's {name} must have the shape {shape}, with a column for each arm and no "
            f"NaN, got {array!r}."
        )
    return array
