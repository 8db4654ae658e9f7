"""Exp3-Res: exponential weights for side observations that come at an unknown rate."""

import math

import numpy as np

from fbg_agents.adversarial.weights import uniform
from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import coin, draw, new_stream
from fbg_agents.ops.streams import Stream
from fbg_agents.ops.weight_updates import exponential_weights
from fbg_gym.arrays import Floats
from fbg_gym.errors import check_real
from fbg_gym.game import Game
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Context, Feedback, Problem

_LEAST_CHANCE = 1e-100
"""An r that is far too low could otherwise make an estimate infinite."""


@jit(checked=False)
class Exp3Res(Agent):
    r"""Exponential weights for hidden Erdős-Rényi graphs, whose density it never estimates.

    Each arm besides the one played is revealed independently with an unknown probability r, so
    arm i is revealed with probability :math:`o(i) = p(i) + (1 - p(i)) r`. In place of 1 / o(i),
    the estimate multiplies a revealed loss by a waiting time G: go through the other arms in
    random order, until one was revealed or a fresh coin of bias p(i) comes up. G stops at K - 1,
    so the estimate's mean is :math:`\ell(i) (1 - (1 - o(i))^{K-1})`. Arms are drawn from
    :math:`p_t(i) \propto e^{-\eta_t L(i)}`, with

    .. math:: \eta_t = \sqrt{\ln K / (K^2 + \sum_{s<t} \sum_i p_s(i) \hat\ell_s(i)^2)}

    The rule is checked against the paper. If :math:`r \ge \ln T / (2K - 2)`, expected regret is at
    most :math:`2 \sqrt{(K^2 + 2T / r) \ln K} + \sqrt{T}`. The paper states T / r, but we find that
    its proof gives 2T / r. On other graphs the estimates are biased, and no bound holds.

    Args:
        r: The true probability, if you know it. That gives the paper's baseline Exp3-R, which
            divides by o(i). We give it the same learning rate.

    References:
        Kocák, Neu and Valko, Online learning with Erdős-Rényi side-observation graphs, UAI 2016.
    """

    needs = Needs(self_loops=True)
    assumes = Needs(oblivious=True, independent_graphs=True)
    about = About("sqrt((T / r) ln K) on Erdős-Rényi graphs", "K", "Kocák et al. 2016")
    unit_losses = True

    def __init__(self, *, r: float | None = None) -> None:
        self.r = None if r is None else check_real("r", r, 0, 1)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        K = problem.n_arms
        self.L = np.zeros(K)
        self.p = uniform(K)
        self.squares = float(K) ** 2
        self.told = self.r is not None
        self.told_r = self.r or 0.0

    def choose(self, context: Context) -> int:
        return draw(self.p, self.stream)

    def update(self, feedback: Feedback) -> None:
        p = self.p
        K = len(self.p)
        revealed = len(feedback.arms)
        for j, i in enumerate(feedback.arms):
            if self.told:
                G = 1 / max(p[i] + (1 - p[i]) * self.told_r, _LEAST_CHANCE)
            else:
                left_out = 1 if i == feedback.arm else 2  # The arm played, and i itself.
                G = resample(p[i], revealed - left_out, K - left_out, K - 1, self.stream)
            estimate = G * feedback.losses[j]
            self.L[i] += estimate
            self.squares += p[i] * estimate**2
        exponential_weights(self.L, math.sqrt(math.log(K) / self.squares), p)

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return self.p.copy()

    def guarantee(self, instance: Instance) -> Bound | str:
        k = instance.n_arms
        r = _edge_probability(instance.game)
        if unmet := self.unmet_assumption(instance.game):
            return f"its bound assumes {unmet}"
        assert r is not None
        return Bound(
            "2 sqrt((K² + 2t/r) ln K) + sqrt(t)",
            "finite-time",
            lambda t: 2 * np.sqrt((k**2 + 2 * t / r) * math.log(k)) + np.sqrt(t),
        )

    def unmet_assumption(self, game: Game) -> str | None:
        """What it assumes of the graphs that ``assumes`` cannot say, if ``game`` breaks that."""
        r = _edge_probability(game)
        if r is None:
            return "Erdős-Rényi graphs that are drawn each round"
        if self.r is not None and not math.isclose(r, self.r):
            return f"r = {self.r:g}, but r is {r:g}"
        if self.r is not None:
            return "an unknown r; none is claimed for the baseline that is told r"
        if r == 0 or r * (2 * game.n_arms - 2) < math.log(game.horizon):
            return f"a positive r of at least ln T / (2K - 2), but r = {r:g}"
        return None


@kernel
def resample(chance: float, revealed: int, others: int, limit: int, stream: Stream) -> float:
    """The first trial that succeeds, or ``limit``.

    A trial draws one of ``others`` arms without replacement, as a shuffle would. It succeeds if
    that is one of the ``revealed`` ones, or else with ``chance``.
    """
    trial = 1
    while trial < limit:
        share = revealed / (others - trial + 1)
        if coin(share + (1 - share) * chance, stream):
            break
        trial += 1
    return float(trial)


def _edge_probability(game: Game) -> float | None:
    """The r of graphs that draw each edge independently every round, as complete ones do."""
    return 1.0 if game.facts.full_information else getattr(game.graphs, "edge_probability", None)
