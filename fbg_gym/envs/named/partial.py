"""Problems in which seeing a loss has a price."""

from typing import Any

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.errors import check_real
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold, unit
from fbg_gym.losses.process import KernelLosses, LossProcess
from fbg_gym.losses.stochastic import Bernoulli
from fbg_gym.seeding import Setup


class AppleTasting(FeedbackGraphEnv):
    """Taste an apple and learn if it was rotten, or ship it and learn nothing.

    Arm 0 tastes and discards, and reveals both losses. Arm 1 ships, and reveals none. The losses
    are (0, 1) for a rotten apple and (1, 0) for a good one. The graph is strongly observable with
    alpha 1 (Alon, Cesa-Bianchi, Dekel and Koren 2015). There are 1,000 rounds by default.

    Args:
        rotten: The chance that an apple is rotten. By default each episode draws it uniformly.
    """

    own_parts = ("graph", "losses")

    def __init__(self, *, rotten: float | None = None, **options: Any) -> None:
        self._refuse_own_parts(options)
        graph = FeedbackGraph([[1, 1], [0, 0]], labels=["taste", "ship"], self_loops="as-given")
        super().__init__(graph, _Apples(rotten), **options)


class _CostlyFirstArm(Bernoulli):
    def _draw_means(self, setup: Setup) -> Floats:
        means = super()._draw_means(setup)
        means[0] = 1.0
        return means


class RevealingAction(FeedbackGraphEnv):
    """Arm 0 always costs 1 and reveals every loss; the other arms reveal nothing.

    From 3 arms on the graph is weakly observable with weak domination number 1, so minimax regret
    is of order T^(2/3) (Alon, Cesa-Bianchi, Dekel and Koren 2015). By default there are 10 arms
    and 1,000 rounds, and each episode draws the other arms' Bernoulli means uniformly.
    """

    default_graph = "revealing-action"
    default_losses = _CostlyFirstArm()
    own_parts = ("graph",)

    def __init__(self, **options: Any) -> None:
        self._refuse_own_parts(options)
        super().__init__(**options)


class _Apples(LossProcess):
    n_arms = 2
    iid = True

    def __init__(self, rotten: float | None) -> None:
        self._rotten = None if rotten is None else check_real("rotten", rotten, 0, 1)

    def start(self, setup: Setup) -> KernelLosses:
        rotten = setup.instance_rng().random() if self._rotten is None else self._rotten
        means = np.array([1 - rotten, rotten])
        return KernelLosses(_apple_loss, means, setup, means)


@kernel
def _apple_loss(means: Floats, key: int, t: int, arm: int) -> np.float32:
    rotten = unit(fold(key, t)) < means[0, 1]
    return np.float32(rotten == (arm == 1))
