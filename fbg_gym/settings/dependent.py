"""Graphs that depend on the losses."""

from typing import Any, cast

from fbg_gym.arrays import Floats
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.named.hidden import DependentGraphs
from fbg_gym.errors import check_int, check_real
from fbg_gym.graphs.process import GraphStream, KernelGraphs
from fbg_gym.kernels.jit import kernel
from fbg_gym.limits import MAX_DENSE_ARMS
from fbg_gym.losses.process import KernelLosses, LossStream
from fbg_gym.losses.stochastic import Bernoulli, bernoulli_loss
from fbg_gym.seeding import Setup


class DependentTrap(FeedbackGraphEnv):
    """Side observations that show the best arm only in rounds in which it loses.

    An instance of our own for the setting of Cortes, DeSalvo, Gentile, Mohri and Zhang (2020), in
    which a round's graph depends on its losses. One arm, drawn each episode, is Bernoulli with
    mean 1/2 - gap and reveals only itself. The rest have mean 1/2 and always reveal each other;
    they reveal the best arm exactly when its loss is 1. A learner that trusts all it sees nearly
    always takes the best arm for the worst, and one that trusts nothing wastes the clique.

    By default there are 10 arms and 10,000 rounds, and each graph is shown after its round.

    Args:
        gap: By how much the best arm is better.
    """

    default_horizon = 10_000
    reveals = ("uninformed", "hidden")
    own_parts = ("graph", "losses")

    def __init__(self, *, gap: float = 0.2, n_arms: int | None = None, **options: Any) -> None:
        self._refuse_own_parts(options)
        size = self.default_arms if n_arms is None else n_arms
        losses = Bernoulli(gap=check_real("gap", gap, 1e-9, 0.5))
        n_arms = check_int("n_arms", size, 2, MAX_DENSE_ARMS)
        super().__init__(_TrapGraphs(), losses, n_arms=n_arms, **options)


class _TrapGraphs(DependentGraphs):
    max_cliques = 2

    def start(self, setup: Setup, losses: LossStream) -> GraphStream:
        drawn = cast(KernelLosses, losses)
        return KernelGraphs(_trap_edge, drawn.params, drawn.key, setup.n_arms)


@kernel
def _trap_edge(means: Floats, key: int, t: int, u: int, v: int) -> bool:
    if u == v or means[0, u] < 0.5:
        return u == v
    return bool(means[0, v] == 0.5 or bernoulli_loss(means, key, t, v) == 1)
