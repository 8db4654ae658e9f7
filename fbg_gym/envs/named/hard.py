"""The instances behind the lower bounds for the three classes of graph."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fbg_gym.arrays import Flags, Floats
from fbg_gym.assemble import Parts
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.errors import InputError, check_int, check_real
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph, invariants
from fbg_gym.kernels.jit import kernel
from fbg_gym.limits import check_graph_size
from fbg_gym.losses.process import KernelLosses, LossProcess
from fbg_gym.losses.stochastic import bernoulli_loss
from fbg_gym.records import Reveal
from fbg_gym.seeding import Setup

_SOLVED_EXACTLY = 50
"""Up to so many arms, a largest independent set is found in a moment without a time limit."""


class _BuiltOnGraph(FeedbackGraphEnv):
    """A problem whose losses are built for its graph and horizon."""

    own_parts = ("losses",)

    def __init__(self, **options: Any) -> None:
        self._refuse_own_parts(options)
        super().__init__(**options)

    def _losses(self, graph: FeedbackGraph, horizon: int) -> LossProcess:
        raise NotImplementedError

    def _make_game(self, parts: Parts, reveal: Reveal, instance_seed: int | None) -> Game:
        name, graph = type(self).__name__, parts.graphs.constant
        if graph is None:
            raise InputError(
                f"The {name} problem builds its losses on one graph, but this one changes between "
                "rounds or episodes. Fix it, as in 'erdos-renyi:50,p=0.1,seed=0'."
            )
        if graph.n_arms < 2:
            raise InputError(f"The {name} problem needs at least 2 arms, got 1.")
        losses = self._losses(graph, parts.horizon)
        parts = parts._replace(losses=losses, notes=parts.notes + losses.notes)
        return super()._make_game(parts, reveal, instance_seed)


class IndependentSetLowerBound(_BuiltOnGraph):
    """A bandit problem on an independent set, which forces regret of order sqrt(alpha T).

    One member of a largest independent set, drawn each episode, is Bernoulli(1/2 - eps), and the
    other members are Bernoulli(1/2). Every arm outside the set always loses 1. So an arm that is
    worth playing reveals no other such arm. Averaged over the draw, every learner has regret of
    order sqrt(alpha T). Mannor and Shamir (2011) prove 0.06 sqrt(alpha T) for T >= 374 alpha^3,
    with a gap of their own choosing (checked against the paper).

    ``graph=`` takes any one graph; by default 20 arms form 4 cliques, for 1,000 rounds. Above 50
    arms the set is a greedy one, and the results say so unless it is proved largest. If alpha is 1,
    the first two arms stand in for the set, which forces sqrt(T) even with full information.

    Args:
        eps: The gap. Our default is min(1/4, sqrt(alpha / T) / 8), so each horizon has its own.
    """

    default_graph = "cliques:count=4"
    default_arms = 20

    def __init__(self, *, eps: float | None = None, **options: Any) -> None:
        self._eps = _checked_gap(eps)
        super().__init__(**options)

    def _losses(self, graph: FeedbackGraph, horizon: int) -> LossProcess:
        limit = math.inf if graph.n_arms <= _SOLVED_EXACTLY else 0
        alpha = invariants.independence_number(graph, time_limit=limit)
        eps = self._eps or min(1 / 4, math.sqrt(alpha.lower / horizon) / 8)
        losses = _one_better_arm(graph.n_arms, alpha.witness if alpha.lower > 1 else (0, 1), eps)
        if not alpha.exact:
            losses.notes = (
                f"The instance uses a greedy independent set of {alpha.lower:,} arms; alpha may be "
                f"as large as {alpha.upper:,}.",
            )
        return losses


class WeakLowerBound(_BuiltOnGraph):
    """Good arms that only costly arms reveal, which forces regret of order T^(2/3).

    The construction of Alon, Cesa-Bianchi, Dekel and Koren (2015) takes an independent set U of
    weakly observable arms, of which no arm reveals more than ln K. One member, drawn each episode,
    is Bernoulli(1/2 - eps), the others are Bernoulli(1/2), and every arm outside U always loses 1.
    We pick U greedily, so it may be smaller than the set that their proof finds.

    If that leaves a single arm v, the instance is the small one: v is Bernoulli(1/2 + eps) or
    Bernoulli(1/2 - eps) by a fair draw each episode, one other arm that does not reveal v always
    loses 1/2, and the rest always lose 1. In the paper that other arm is Bernoulli(1/2). Our
    constant has the same mean and tells as little about v.

    ``graph=`` takes any one weakly observable graph, with its self-loops as given. The default is
    the revealing action on 3 arms, which gets the small instance, for 1,000 rounds.

    Args:
        eps: The gap. Each horizon has its own default: T^(-1/3) / 2 in the small instance, and
            otherwise min(1/4, (size of U / (32 T ln K))^(1/3)). Both are checked against the
            paper; the cap of 1/4 is ours.
    """

    default_graph = "revealing-action"
    default_arms = 3

    def __init__(self, *, eps: float | None = None, **options: Any) -> None:
        self._eps = _checked_gap(eps)
        super().__init__(**{"self_loops": "as-given", **options})

    def _losses(self, graph: FeedbackGraph, horizon: int) -> LossProcess:
        k, kind = graph.n_arms, invariants.observability(graph)
        if kind != "weak":
            found = "strongly observable" if kind == "strong" else kind
            raise InputError(
                f"The WeakLowerBound problem needs a weakly observable graph, but this one is "
                f"{found}. Every arm must be revealed by some arm, and one without a self-loop "
                "not by all the others, as in 'revealing-action:3'."
            )
        arms = _scattered_weak_arms(graph)
        if len(arms) > 1:
            tuned = min(1 / 4, (len(arms) / (32 * horizon * math.log(k))) ** (1 / 3))
            return _one_better_arm(k, arms, self._eps or tuned)
        sources, targets = graph.edges()
        v, eps = arms[0], self._eps or horizon ** (-1 / 3) / 2
        steady = np.setdiff1d(np.arange(k), [v, *sources[targets == v]])[0]
        means = np.ones(k)
        constant = np.arange(k) != v
        means[steady] = 1 / 2
        return _Worlds(means, [(v, 1 / 2 - eps), (v, 1 / 2 + eps)], constant)


class Unobservable(_BuiltOnGraph):
    """An arm that nothing reveals, so that regret grows linearly whatever the learner does.

    A fair draw each episode makes that arm always lose 0 or always lose 1; every other arm always
    loses 1/2. The two worlds look the same, so averaged over the draw every learner has regret
    T / 4 (Alon, Cesa-Bianchi, Dekel and Koren 2015). The reward does tell the loss of the arm
    played, but it is no part of a learner's feedback.

    By default there are 2 arms and 1,000 rounds, and every arm reveals all arms but the last.
    ``graph=`` takes any one graph that has such an arm, with its self-loops as given.
    """

    default_arms = 2

    def __init__(self, *, n_arms: int | None = None, **options: Any) -> None:
        self._n_arms = n_arms
        super().__init__(n_arms=n_arms, **{"self_loops": "as-given", **options})

    def _graph_option(self, graph: Any) -> Any:
        if graph is not None:
            return graph
        k = self.default_arms if self._n_arms is None else check_int("n_arms", self._n_arms, 2)
        check_graph_size("The Unobservable problem's graph", k, k * (k - 1))
        self._check_size(k)
        ends = np.divmod(np.arange(k * (k - 1)), k - 1)
        return FeedbackGraph.from_edges(k, *ends, self_loops="as-given")

    def _losses(self, graph: FeedbackGraph, horizon: int) -> LossProcess:
        unseen = invariants.arms_by_observability(graph)["unobservable"]
        if not unseen:
            raise InputError(
                "The Unobservable problem needs an arm that no arm reveals, but this graph has "
                "none. Remove the edges into one arm, its self-loop too, or leave graph= out."
            )
        k = graph.n_arms
        return _Worlds(np.full(k, 1 / 2), [(unseen[0], 0), (unseen[0], 1)], np.ones(k, bool))


class _Worlds(LossProcess):
    """Each episode draws one of ``changes``: an arm, and the mean that it gets.

    An arm is Bernoulli, unless it is marked ``constant``: then it always loses its mean.
    """

    iid = True

    def __init__(
        self, means: Floats, changes: Sequence[tuple[int, float]], constant: Flags
    ) -> None:
        self._means = means
        self._changes = changes
        self._constant = constant
        self.n_arms = len(means)

    def start(self, setup: Setup) -> KernelLosses:
        arm, mean = self._changes[int(setup.instance_rng().integers(len(self._changes)))]
        means = self._means.copy()
        means[arm] = mean
        return KernelLosses(_world_loss, np.stack([means, self._constant]), setup, means)


@kernel
def _world_loss(params: Floats, key: int, t: int, arm: int) -> np.float32:
    return np.float32(params[0, arm]) if params[1, arm] else bernoulli_loss(params, key, t, arm)


def _one_better_arm(n_arms: int, arms: Sequence[int], eps: float) -> _Worlds:
    means = np.ones(n_arms)
    means[list(arms)] = 1 / 2
    return _Worlds(means, [(arm, 1 / 2 - eps) for arm in arms], means == 1)


def _scattered_weak_arms(graph: FeedbackGraph) -> list[int]:
    """Independent weakly observable arms, of which no arm reveals more than ln K."""
    into = graph.to_scipy().tocsc()
    revealers = np.split(into.indices, into.indptr[1:-1])
    room = np.full(graph.n_arms, int(math.log(graph.n_arms)))
    free, taken = np.ones(graph.n_arms, bool), []
    weak = invariants.arms_by_observability(graph)["weak"]
    for arm in sorted(weak, key=lambda arm: len(revealers[arm])):
        if free[arm] and room[revealers[arm]].all():
            taken.append(arm)
            room[revealers[arm]] -= 1
            free[revealers[arm]] = free[graph.reveals(arm)] = False
    return taken


def _checked_gap(eps: float | None) -> float | None:
    return None if eps is None else check_real("eps", eps, 0, 1 / 2, above=True)
