"""KL-UCB: optimism with the confidence sets of the Bernoulli divergence."""

import math

import numpy as np

from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import argmin, new_stream
from fbg_agents.stochastic.averages import Averages
from fbg_agents.stochastic.options import at_least, check_factor
from fbg_agents.stochastic.thompson import ThompsonSampling
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.game import Game
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class KLUCB(Agent):
    r"""Optimism with Bernoulli confidence sets. It ignores side observations.

    An arm played n times with mean loss m has as its index the least q in [0, m] with
    :math:`n \, kl(m, q) \le \ln t + c \ln \max(1, \ln t)`. The least index is played. With c = 3
    and i.i.d. losses, pseudo-regret over ln T is in the limit at most
    :math:`\sum_i \Delta_i / kl(\mu_i, \mu^*)`. Rule and bound are recalled, not checked against the
    paper, which speaks of rewards. Unplayed arms come first in random order, and ties are random.

    Args:
        c: The theorem asks for 3. The default, 0, explores less, and has no guarantee.
        scale: Multiplies the whole right-hand side, which no c can bring below ln t. It is ours,
            for tuning. Below 1 it voids the guarantee; above, it scales the bound (derived).

    References:
        Garivier and Cappé, The KL-UCB algorithm for bounded stochastic bandits and beyond,
        COLT 2011.
    """

    needs = Needs(self_loops=True)
    assumes = Needs(iid=True)
    unit_losses = True
    about = About("sum of gap ln T / kl, in the limit, if c=3", "K", "Garivier, Cappé 2011")

    def __init__(self, *, c: float = 0.0, scale: float = 1.0) -> None:
        self.c = check_real("c", c, 0, 1e12)
        self.scale = check_factor("scale", scale)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        self.played = Averages(problem.n_arms)
        self.index = np.zeros(problem.n_arms)

    def budget(self, t: int) -> float:
        """The most that n kl(m, q) may be in round t."""
        return self.scale * (math.log(t) + self.c * math.log(max(1.0, math.log(t))))

    def choose(self, context: Context) -> int:
        _least_indices(self.played.counts, self.played.means, self.budget(context.t), self.index)
        return argmin(self.index, self.stream)

    def update(self, feedback: Feedback) -> None:
        self.played.observe(feedback.arm, feedback.own_loss)

    def indices(self, t: int) -> Floats:
        """Each arm's index in round t; -inf for an arm not yet played."""
        pairs = zip(self.played.counts, self.played.means, strict=True)
        return np.array([lowest_mean(m, self.budget(t) / n) if n else m for n, m in pairs])

    def unmet_assumption(self, game: Game) -> str | None:
        return at_least("c", self.c, 3) or at_least("scale", self.scale, 1)

    def guarantee(self, instance: Instance) -> Bound | str:
        limit = ThompsonSampling().guarantee(instance)  # The two have the same limit.
        assert isinstance(limit, Bound)
        return Bound(limit.formula, limit.kind, lambda t: self.scale * limit.curve(t))


@kernel
def kl(p: float, q: float) -> float:
    """The divergence of Bernoulli(p) from Bernoulli(q), with 0 ln 0 = 0."""
    if q < 0.0 or (q == 0.0 and p > 0.0) or (q >= 1.0 and p < 1.0):
        return math.inf
    ones = p * math.log(p / q) if p > 0.0 else 0.0
    return ones + ((1.0 - p) * math.log((1.0 - p) / (1.0 - q)) if p < 1.0 else 0.0)


@kernel
def lowest_mean(mean: float, radius: float) -> float:
    """The least q in [0, mean] with kl(mean, q) <= radius, to 13 decimals."""
    low, high = 0.0, mean
    while high - low > 1e-13:
        middle = (low + high) / 2.0
        low, high = (low, middle) if kl(mean, middle) <= radius else (middle, high)
    return high


@kernel
def _least_indices(n: Floats, m: Floats, budget: float, index: Floats) -> None:
    """Set each arm's index. Bisection is dear, so one that cannot be the least gets inf."""
    first, best = 0, math.inf
    for i in range(len(n)):  # The likeliest winner goes first.
        first = i if n[i] > n[first] else first
    for j in range(len(n)):
        i = (first + j) % len(n)
        if n[i] == 0:
            index[i] = -math.inf
        elif m[i] <= best or kl(m[i], best) <= budget / n[i]:
            index[i] = lowest_mean(m[i], budget / n[i])
        else:
            index[i] = math.inf
        best = min(best, index[i])
