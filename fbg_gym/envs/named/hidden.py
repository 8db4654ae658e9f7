"""The problems of Cohen, Hazan and Koren (2016), whose graphs are never shown."""

import math
from typing import Any, cast

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.errors import check_flag, check_int, check_real
from fbg_gym.graphs.process import GraphProcess, GraphStream, KernelGraphs
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import below, fold, unit
from fbg_gym.losses.process import KernelLosses, LossProcess, LossStream
from fbg_gym.losses.stochastic import Bernoulli, bernoulli_loss
from fbg_gym.seeding import Setup


class HiddenLong(FeedbackGraphEnv):
    """Hidden, changing graphs of small alpha, in a game long enough for elimination to end.

    Each round, every arm joins one of ``alpha`` cliques at random. By default there are 50 arms
    and 50,000 rounds; one arm, drawn each episode, has Bernoulli mean 0.3 and the rest 0.6.
    Here ``alpha-elimination`` drops every other arm well before the end, at a cost that follows
    alpha and not K.

    Args:
        alpha: The number of cliques, which bounds every graph's independence number.
    """

    default_losses = "bernoulli:gap=0.3,base=0.6"
    default_arms = 50
    default_horizon = 50_000
    reveals = ("hidden", "informed", "uninformed")
    own_parts = ("graph",)

    def __init__(self, *, alpha: int = 3, **options: Any) -> None:
        self._refuse_own_parts(options)
        super().__init__(f"random-cliques:count={check_int('alpha', alpha)}", **options)


class HiddenLowerBound(FeedbackGraphEnv):
    """Nearly complete hidden graphs whose side observations are useless.

    The construction of Cohen, Hazan and Koren (2016, section 3). One arm, drawn each episode, is
    Bernoulli(1/2 - eps) and the rest are Bernoulli(1/2). Every arm has its self-loop, and each
    other edge exists with probability 1 - 2 eps. Edges into the best arm are the exception: they
    always exist when its loss is 1, and with probability (1 - 2 eps) / (1 + 2 eps) when it is 0.
    So from any other arm, the best arm's losses look like all the others.

    With T >= K^2 and the default eps, every learner has regret at least sqrt(K T) / 32 (their
    Theorem 4), although with high probability no graph has alpha above 9 (Lemma 5). By default
    there are 20 arms and 2,000 rounds. ``reveal="uninformed"`` shows what the graphs are worth;
    ``"informed"`` is refused, since the graphs depend on the round's losses.

    Args:
        eps: The gap; sqrt(K / T) / 8 by default, which we cap at 1/4 for very short horizons. At
            that size the gain from disclosing the graphs is too small to see in practice; try 0.1.
    """

    default_arms = 20
    default_horizon = 2000
    reveals = ("hidden", "uninformed")
    own_parts = ("graph", "losses")

    def __init__(
        self,
        *,
        eps: float | None = None,
        n_arms: int | None = None,
        horizon: int | None = None,
        **options: Any,
    ) -> None:
        self._refuse_own_parts(options)
        n_arms = self.default_arms if n_arms is None else check_int("n_arms", n_arms, 2)
        horizon = self.default_horizon if horizon is None else check_int("horizon", horizon)
        if eps is None:
            eps = min(math.sqrt(n_arms / horizon) / 8, 0.25)
        eps = check_real("eps", eps, 0, 0.5, above=True)
        graphs = _MaskingGraphs(eps)
        if horizon < n_arms**2:
            graphs.notes = (f"The lower bound needs horizon >= n_arms^2 = {n_arms**2:,}.",)
        super().__init__(graphs, Bernoulli(gap=eps), n_arms=n_arms, horizon=horizon, **options)


class Unlearnable(FeedbackGraphEnv):
    """Two arms and strongly observable graphs, yet nothing can be learned while they are hidden.

    Arm 0 always loses 1/2 and reveals itself; arm 1 never reveals arm 0. A fair hidden bit w is
    drawn each episode, and each round picks one of three cases uniformly:

    - arm 1 loses 1 - w, and both arms reveal it;
    - arm 1 loses w, and only arm 0 reveals it;
    - arm 1 loses w, and only arm 1 reveals it.

    So arm 1 has mean 1/3 or 2/3, but in both worlds either arm sees its loss as 0, as 1 or not at
    all, each a third of the time. Averaged over w, every learner has pseudo-regret T / 12. With
    ``reveal="uninformed"`` the problem is learnable. There are 1,000 rounds by default.

    This is our simpler form of Theorem 15 in the full version of Cohen, Hazan and Koren (2016).

    Args:
        paper: Play the theorem's own instance (checked against the paper). The three cases have
            the chances 3/8, 2/8 and 2/8; in the last eighth, arm 1 loses w and both arms reveal
            it. Its mean is then 3/8 or 5/8, and every learner has pseudo-regret T / 16.
    """

    reveals = ("hidden", "uninformed")
    own_parts = ("graph", "losses")

    def __init__(self, *, paper: bool = False, **options: Any) -> None:
        self._refuse_own_parts(options)
        cases = (0, 0, 0, 1, 1, 2, 2, 3) if check_flag("paper", paper) else (0, 1, 2)
        super().__init__(_TwoWorldGraphs(), _TwoWorlds(cases), **options)


class DependentGraphs(GraphProcess):
    """The base of directed graphs that are drawn together with the round's losses."""

    self_loops: bool | None = True
    full_information = False
    undirected = False
    independent = False


class _MaskingGraphs(DependentGraphs):
    def __init__(self, eps: float) -> None:
        self._eps = eps

    def start(self, setup: Setup, losses: LossStream) -> GraphStream:
        drawn = cast(KernelLosses, losses)
        params = np.vstack([drawn.params, np.full(setup.n_arms, self._eps)])
        return KernelGraphs(_masking_edge, params, drawn.key, setup.n_arms)


@kernel
def _masking_edge(params: Floats, key: int, t: int, u: int, v: int) -> bool:
    mean = params[0, v]
    eps = params[1, v]
    chance = 1.0 - 2.0 * eps
    if mean < 0.5:
        chance = 1.0 if bernoulli_loss(params, key, t, v) else chance / (1.0 + 2.0 * eps)
    edge_key = fold(key, 0)  # The losses start at round 1, so this key is free.
    return u == v or bool(unit(fold(fold(edge_key, t), u << 32 | v)) < chance)


class _TwoWorlds(LossProcess):
    n_arms = 2
    iid = True

    def __init__(self, cases: tuple[int, ...]) -> None:
        self._cases = cases  # Each round draws one uniformly.

    def start(self, setup: Setup) -> KernelLosses:
        world = int(setup.instance_rng().integers(2))
        means = np.array([0.5, np.mean([world if case else 1 - world for case in self._cases])])
        params = np.array([world, *self._cases], np.float64)
        return KernelLosses(_two_world_loss, params, setup, means)


class _TwoWorldGraphs(DependentGraphs):
    self_loops = False
    loopless_arm = 1

    def start(self, setup: Setup, losses: LossStream) -> GraphStream:
        drawn = cast(KernelLosses, losses)
        return KernelGraphs(_two_world_edge, drawn.params, drawn.key, 2)


@kernel
def _case(params: Floats, key: int, t: int) -> int:
    return int(params[0, 1 + below(fold(key, t), params.shape[1] - 1)])


@kernel
def _two_world_loss(params: Floats, key: int, t: int, arm: int) -> np.float32:
    world = params[0, 0]
    case = _case(params, key, t)
    return np.float32(0.5 if arm == 0 else 1.0 - world if case == 0 else world)


@kernel
def _two_world_edge(params: Floats, key: int, t: int, u: int, v: int) -> bool:
    case = _case(params, key, t)
    return u == 0 if v == 0 else case in (0, 3, u + 1)
