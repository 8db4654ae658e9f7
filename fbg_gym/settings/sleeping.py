"""Problems in which only some arms are awake in each round."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from fbg_gym.arrays import Flags, Floats
from fbg_gym.assemble import Parts
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.extended import Extended, Fields, flags
from fbg_gym.envs.observations import Observer
from fbg_gym.errors import InputError, check_choice, check_int
from fbg_gym.game import Game
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold, unit
from fbg_gym.limits import MAX_DENSE_ARMS
from fbg_gym.losses.checks import unit_array
from fbg_gym.losses.process import KernelLosses, LossProcess
from fbg_gym.records import Feedback, Reveal
from fbg_gym.seeding import Setup
from fbg_gym.settings.availability import Listed, as_schedule, listed_sets, pick
from fbg_gym.settings.sleeping_rules import ASLEEP, Sleepers, sleeping_game


class _WithMasks(FeedbackGraphEnv):
    reveals = ("hidden", "informed", "uninformed")

    def action_masks(self) -> Flags:
        """Which arms are awake in the coming round, as sb3-contrib's MaskablePPO asks."""
        if self.episode is None:
            return np.ones(self.game.n_arms, np.bool_)
        return cast(Sleepers, self.episode.losses).awake(self.episode.t + 1).copy()

    def _make_observer(self, observation: str, with_graph: bool) -> Observer:
        return _ShowsAwake(super()._make_observer(observation, with_graph), self.action_masks)


class Sleeping(_WithMasks):
    """Sleeping experts: each round, only some arms can be played or observed.

    The model of Cortes, DeSalvo, Gentile, Mohri and Yang (2019), with awake sets that do not
    depend on the losses. The coming round's set is under the key ``awake``, and in
    ``action_masks()``. Playing an arm that is asleep is allowed, so that a policy without masks
    still trains: it loses 1, the most there is, and reveals nothing about any other arm. A
    disclosed graph has only the self-loops and the edges among awake arms.

    Sleeping regret adds up, round by round, the mean of the arm played less the least mean among
    the awake ones. By default there are 10 arms in two hidden cliques and 1,000 rounds, with
    Bernoulli means drawn each episode.

    Args:
        awake: The chance that an arm is awake, as one number or one per arm, given that some arm
            is; or a list of sets of arms, of which each round draws one.
        chances: The chance of each listed set; equal by default.
    """

    default_graph = "cliques"

    def __init__(self, *, awake: Any = 0.5, chances: Any = None, **options: Any) -> None:
        self._awake = awake, chances
        super().__init__(**options)

    def _make_game(self, parts: Parts, reveal: Reveal, instance_seed: int | None) -> Game:
        return sleeping_game(parts, reveal, instance_seed, as_schedule(*self._awake, parts.n_arms))


class DependentSleeping(_WithMasks):
    """Sleeping experts whose mean losses depend on who is awake.

    Each round draws one of the listed sets, and Bernoulli losses with that set's means. All else
    is as in the Sleeping problem. Generalised sleeping regret (Cortes, DeSalvo, Gentile, Mohri and
    Yang 2019) compares with the best arm for each round's set.

    The default, our own, has a hidden complete graph, 1,000 rounds and two equally likely sets:
    arms 0 and 1 with means 0.2 and 0.6, or all three with 0.8, 0.4 and 0.7. Over all rounds arms
    0 and 1 both average 0.5, so a learner that pools the sets pays 0.2 a round.

    Args:
        awake: The list of sets of arms.
        means: For each set, the means of its arms, in the same order.
        chances: The chance of each set; equal by default.
        regret: ``"generalised"``, or ``"sleeping"`` to score by each arm's mean over the rounds in
            which it is awake.
    """

    default_graph = "complete"
    own_parts = ("losses",)

    def __init__(
        self,
        *,
        awake: Any = None,
        means: Any = None,
        chances: Any = None,
        regret: str = "generalised",
        n_arms: int | None = None,
        **options: Any,
    ) -> None:
        if options.pop("losses", None) is not None:
            raise InputError("This problem draws its own losses; give means=, a list for each set.")
        if awake is None:
            awake = [[0, 1], [0, 1, 2]]
            means = [[0.2, 0.6], [0.8, 0.4, 0.7]] if means is None else means
        size = 1 + max(map(max, listed_sets(awake))) if n_arms is None else n_arms
        self._sets = Listed(awake, chances, check_int("n_arms", size, 1, MAX_DENSE_ARMS))
        self._means = _means_by_set(self._sets, means)
        self._general = check_choice("regret", regret, ("generalised", "sleeping")) != "sleeping"
        super().__init__(losses=_BySet(self._sets, self._means), **options)

    def _make_game(self, parts: Parts, reveal: Reveal, instance_seed: int | None) -> Game:
        by_set = self._means if self._general else None
        return sleeping_game(parts, reveal, instance_seed, self._sets, True, by_set)


def _means_by_set(listed: Listed, means: Any) -> Floats:
    if not hasattr(means, "__len__") or len(means) != len(listed.sets):
        raise InputError(
            f"means= needs a list for each of the {len(listed.sets)} awake sets, got {means!r}."
        )
    table = np.full(listed.members.shape, ASLEEP)
    for row, arms, given in zip(table, listed.sets, means, strict=True):
        values = unit_array(f"The means of the set {arms}", given, ("arm",))
        if len(values) != len(arms):
            raise InputError(f"The set {arms} has {len(values)} means; give one per arm in it.")
        row[arms] = values
    return table


class _BySet(LossProcess):
    iid = True

    def __init__(self, listed: Listed, means: Floats) -> None:
        self.n_arms = means.shape[1]
        self._params = np.vstack([listed.cumulative, means.T])
        shares = listed.chances[:, None] * listed.members
        total = shares.sum(axis=0)
        never = np.full(self.n_arms, ASLEEP)
        self._overall = np.divide((shares * means).sum(axis=0), total, never, where=total > 0)

    def start(self, setup: Setup) -> KernelLosses:
        return KernelLosses(_loss_by_set, self._params, setup, self._overall)


@kernel
def _loss_by_set(params: Floats, key: int, t: int, arm: int) -> np.float32:
    return np.float32(unit(fold(fold(key, t), arm)) < params[1 + arm, pick(params[0], key, t)])


class _ShowsAwake(Extended):
    def __init__(self, inner: Observer, masks: Callable[[], Flags]) -> None:
        super().__init__(inner, {"awake": flags(inner.n_arms)})
        self._masks = masks

    def fields(self, feedback: Feedback | None) -> Fields:
        return {"awake": self._masks().astype(np.int8)}
