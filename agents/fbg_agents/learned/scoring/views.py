"""How a policy sees a task: which observation, under which wrappers, and what it cannot see."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium as gym

from fbg_agents.engine.task import Task
from fbg_agents.learned.wrapping import Wrapper, class_of
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.registry import RANKED_IDS, ranked_id
from fbg_gym.errors import InputError
from fbg_gym.wrappers import RankedArms
from fbg_gym.wrappers.layers import is_passive
from fbg_gym.wrappers.ranking import SLOTS, check_rankable

_CHEAPEST = {"observation": "round", "graph_in_obs": False}
"""The options of an env under ``RankedArms``, which does not read its observation."""


class View(NamedTuple):
    """The env's options, and the wrappers of single envs, innermost first."""

    options: Mapping[str, Any]
    wrappers: Sequence[Wrapper]

    def env_of(self, task: Task) -> gym.Env[Any, Any]:
        """The env of ``task``, without the wrappers."""
        return task.make_env(oracle_info=False, render_mode=None, **self.options)

    @property
    def is_ranked(self) -> bool:
        """Whether ``RankedArms`` is among the wrappers."""
        return any(class_of(wrap) is RankedArms for wrap in self.wrappers)

    @property
    def is_passive(self) -> bool:
        """Whether it is known that no wrapper reads rewards or remembers rounds of its own."""
        classes = [class_of(wrap) for wrap in self.wrappers]
        return all(isinstance(cls, type) and is_passive(cls) for cls in classes)


def ranked_view(
    task: Task, wrappers: Sequence[Wrapper], slots: int | None = None, reads_graph: bool = True
) -> View:
    """The view through ``RankedArms`` and then ``wrappers``, unless those hold it already.

    If ``task`` is a ranked id, its options ``slots`` and ``graph_in_obs`` apply.
    """
    if (given := View(_CHEAPEST, wrappers)).is_ranked:
        return given
    own = task.env_kwargs if task.env_id in RANKED_IDS else {}
    rank = functools.partial(
        RankedArms,
        slots=slots or own.get("slots", SLOTS),
        reads_graph=reads_graph and own.get("graph_in_obs", True),
    )
    return View(_CHEAPEST, [rank, *wrappers])


def can_rank(task: Task) -> bool:
    """Whether ``RankedArms`` can wrap the env of ``task``."""
    try:
        check_rankable(task.game)
    except InputError:
        return False
    return True


def why_it_cannot_learn(task: Task, env: Any) -> str | None:
    """Why a policy without memory cannot learn from the observation of ``env``, if it cannot."""
    bare = env.unwrapped
    if not isinstance(bare, FeedbackGraphEnv) or bare.spec is None:
        return None
    recurrent = "a recurrent model such as RecurrentPPO"
    if task.game.problem.n_features:
        return (
            "no observation sums up how the losses depend on the features, so with no memory it "
            f"cannot learn that within an episode. Use {recurrent}"
        )
    if bare.spec.kwargs.get("observation", "round") != "round":
        return None
    ranked = f"on {ranked_id(task.game.reveal)}, or " if can_rank(task) else ""
    return (
        "it sees only the last round, and with no memory it cannot explore. Train it "
        f"{ranked}on observation='stats', or use {recurrent}"
    )
