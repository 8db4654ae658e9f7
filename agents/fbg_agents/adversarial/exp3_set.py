"""Exp3-SET: exponential weights that also learn from side observations."""

import math

import numpy as np

from fbg_agents.adversarial._planning import checked_bound, mas_bound
from fbg_agents.adversarial.weights import check_tuning, fixed_rate_bound
from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs
from fbg_agents.ops import ExponentialWeights, new_stream
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_real
from fbg_gym.graphs import FeedbackGraph
from fbg_gym.records import Context, Feedback, Problem


@jit(checked=False)
class Exp3SET(Agent):
    r"""Exponential weights that also learn from side observations.

    Draws an arm from :math:`p_t(i) \propto e^{-\eta L(i)}`. Once the round's graph is shown, each
    revealed arm's estimate L(i) grows by :math:`\ell_t(i) / q_t(i)`, where

    .. math:: q_t(i) = \sum_{j \to i} p_t(j)

    is the chance that it was revealed. With all self-loops, expected regret is at most
    :math:`\ln K / \eta + (\eta / 2) \sum_t E Q_t`, where :math:`Q_t = \sum_i p_t(i) / q_t(i)` is at
    most the graph's mas number, which is alpha if it is undirected. So for mas at most m,
    :math:`\eta = \sqrt{2 \ln K / (m T)}` gives :math:`\sqrt{2 m T \ln K}`. Rule and bound are
    checked against Mohri's lecture.

    The anytime rate :math:`\eta_t = \sqrt{\ln K / (K + \sum_{s<t} Q_s)}` and its bound
    :math:`2 E \sqrt{(K + \sum_t Q_t) \ln K}` are our own derivation.

    By default a fixed graph gives m, as a quick upper bound on its mas number, and changing graphs
    get the anytime rate.

    With a fixed share :math:`\beta`, each round ends by replacing p with
    :math:`(1 - \beta) p + \beta / K`, so that an arm which becomes the best can catch up. Against
    any sequence of arms with S changes, the bound's ln K then becomes

    .. math:: C = \ln K + S \ln(K / \beta) - T \ln(1 - \beta),

    and the default rate is :math:`\eta = \sqrt{2 C / (m T)}` for :math:`S = \beta T`, with K for m
    on changing graphs. Sharing is recalled from Herbster and Warmuth; its use here and this bound
    are our own derivation.

    Args:
        eta: A learning rate of your own.
        mas: An upper bound m of your own, from which to tune the rate.
        anytime: Use the anytime rate even on a fixed graph.
        share: The fixed share, at most 1/2. Give about the number of changes over the horizon.

    References:
        Alon, Cesa-Bianchi, Gentile and Mansour, From bandits to experts: a tale of domination and
        independence, NIPS 2013. Mohri, Online learning with feedback graphs, lecture slides.
        Herbster and Warmuth, Tracking the best expert, Machine Learning, 1998.
    """

    needs = Needs(graph="after", self_loops=True)
    assumes = Needs(oblivious=True)
    unit_losses = True
    about = About("sqrt(2 mas T ln K)", "K + E", "Alon et al. 2013", shown="always")

    def __init__(
        self,
        *,
        eta: float | None = None,
        mas: float | None = None,
        anytime: bool = False,
        share: float = 0.0,
    ) -> None:
        self.eta = check_tuning(eta, anytime, mas=mas)
        self.anytime = anytime
        self.mas = checked_bound("mas", mas)
        self.share = check_real("share", share, 0, 1 / 2)
        if share and anytime:
            raise InputError("share needs a fixed learning rate; leave anytime out.")
        if mas is not None or (share and eta is None):
            self.needs = Needs(graph="after", self_loops=True, horizon=True)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        self.weights = ExponentialWeights(problem, self._fixed_rate(problem, None) or 0.0)
        self.plans = self._tunes_from_graph(problem)
        self.adapts = self._fixed_rate(problem, None) is None
        self.sum_Q = 0.0

    def choose(self, context: Context) -> int:
        return self.weights.draw(self.stream)  # From p(i), proportional to exp(-eta L(i)).

    def update(self, feedback: Feedback) -> None:
        q = self.weights.reveal_probabilities(feedback.graph, feedback.arms, where=feedback.losses)
        Q = self.weights.exposure(feedback.graph) if self.adapts else 0.0
        for j, i in enumerate(feedback.arms):
            self.weights.add_loss(i, feedback.losses[j] / q[j])  # L(i) grows by loss / q(i).
        self._apply_variants(Q)

    # The paper's rule ends here. What follows is our variants, the tuning and the bound.

    def _apply_variants(self, Q: float) -> None:
        """The fixed share and the anytime rate, for a round whose sum of p(i) / q(i) was Q."""
        if self.share:
            self.weights.share_out(self.share)
        if self.adapts:
            K = self.problem.n_arms
            self.sum_Q += Q
            self.weights.set_rate(math.sqrt(math.log(K) / (K + self.sum_Q)))

    def plan(self, graph: FeedbackGraph) -> None:
        self.weights.set_rate(self._fixed_rate(self.problem, graph) or 0.0)

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return self.weights.probabilities

    def guarantee(self, instance: Instance) -> Bound | str:
        k, mas = instance.n_arms, instance.mas
        eta = self._fixed_rate(instance.facts, instance.graph)
        if eta and self.share:
            start = math.log(k) / eta
            slope = eta * mas / 2 - math.log1p(-self.share) / eta
            formula = "(ln K - t ln(1 - β))/η + η mas t/2"
            return Bound(formula, "finite-time", lambda t: start + slope * t)
        if eta is not None:
            return fixed_rate_bound(k, eta, mas, "mas")
        formula = "2 sqrt((K + mas t) ln K)"
        return Bound(formula, "finite-time", lambda t: 2 * np.sqrt((k + mas * t) * math.log(k)))

    def _tunes_from_graph(self, problem: Problem) -> bool:
        told = self.eta or self.mas or self.anytime
        return bool(not told and problem.fixed_graph and problem.horizon)

    def _fixed_rate(self, problem: Problem, graph: FeedbackGraph | None) -> float | None:
        """Eta for the fixed ``graph``, or for changing ones; None stands for the anytime rate."""
        K = problem.n_arms
        T = problem.horizon
        beta = self.share
        if self.eta or not T or not (self.mas or beta or self._tunes_from_graph(problem)):
            return self.eta
        C = math.log(K)
        if beta:
            C += T * (beta * (math.log(K) - math.log(beta)) - math.log1p(-beta))
        m = self.mas or (K if graph is None else mas_bound(graph))
        return math.sqrt(2 * C / (m * T))
