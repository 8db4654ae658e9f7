"""Exponential weights for probabilistic graphs, known or not."""

import functools
import math
from typing import NamedTuple

import numpy as np

from fbg_agents.adversarial.weights import check_rate, exploring_weights, uniform
from fbg_agents.core.agent import About, Agent
from fbg_agents.core.bounds import Bound, Instance
from fbg_agents.core.compiling import jit
from fbg_agents.core.needs import Needs, too_many_pairs
from fbg_agents.extensions.edge_chances import LEAST_CHANCE, EdgeChances, cheapest_plays
from fbg_agents.ops import draw, new_stream
from fbg_agents.ops.revealing import exposure
from fbg_gym.arrays import Floats
from fbg_gym.errors import InputError, check_flag
from fbg_gym.game import Game
from fbg_gym.graphs import FeedbackGraph, mas_number
from fbg_gym.records import Context, Feedback, Problem

_THRESHOLDS = 16
"""The most values of eps that are tried for M."""


class Parameters(NamedTuple):
    """The parameters for one problem. An eta of None stands for the anytime rate."""

    eta: float | None
    gamma: float = 0.0
    f: float = math.inf


@jit(checked=False)
class Exp3Probabilistic(Agent):
    r"""Exp3-SET with the probabilities G of the edges in place of the edges.

    It draws from :math:`p_t = (1 - \gamma) w_t + \gamma x / f`, where
    :math:`w_t(i) \propto e^{-\eta_t L(i)}`. A revealed arm's L(i) grows by
    :math:`\ell_t(i) / P_t(i)`, where :math:`P_t = p_t G` is its chance of being revealed. It never
    reads a round's graph. If G is known, it takes whichever of two tunings has the smaller bound:

    - No exploration: :math:`\gamma = 0` and :math:`\eta_t = \sqrt{\ln K / (K + \sum_{s<t} Q_s)}`,
      with :math:`Q_t = \sum_i p_t(i) / P_t(i)`. Let M be the least mas(eps) / eps, over the graphs
      of the edges with probability eps or more that hold every self-loop. Then Q is at most M, and
      expected regret at most :math:`2 \sqrt{(K + M T) \ln K}`, plus :math:`(M/2) \sqrt{\ln K / K}`
      if some self-loop is unsure. On a matrix of 0s and 1s this is the anytime Exp3-SET.
    - Exploration: x minimises :math:`f = \sum_j x(j)` subject to :math:`x G \ge 1`, and
      :math:`\gamma = \min(1/2, (f \ln K / (2T))^{1/3})`. The rate is
      :math:`\eta = \sqrt{2 \gamma \ln K / (fT)}`. If :math:`\gamma < 1/2`, expected regret is at
      most :math:`3 (f \ln K / 2)^{1/3} T^{2/3}`.

    If G is unknown, it plays the first on the estimate (1 + hits) / (1 + plays) from earlier
    rounds. That starts high, so early estimates of losses are low, which explores. It has no
    guarantee.

    The estimate of the losses is that of Exp3-IP, as recalled. The tunings, the bounds and the
    rule for unknown G are our own, and none of them is that paper's algorithm.

    Args:
        explore: Choose the tuning yourself. Exploring needs the horizon and a known G.
        eta: A fixed learning rate of your own.

    References:
        Ghari and Shen, Online learning with uncertain feedback graphs, arXiv 2106.08441.
    """

    assumes = Needs(oblivious=True, independent_graphs=True)
    unit_losses = True
    about = About("known G: 2 sqrt(M T ln K), or 3 (f ln K / 2)^(1/3) T^(2/3)", "K^2", "our own")

    def __init__(self, *, explore: bool | None = None, eta: float | None = None) -> None:
        self.explore = None if explore is None else check_flag("explore", explore)
        self.eta = check_rate(eta)

    def reset(self, problem: Problem, rng: np.random.Generator) -> None:
        super().reset(problem, rng)
        self.stream = new_stream(rng)
        K = problem.n_arms
        self.edges = EdgeChances(problem)
        self.L = np.zeros(K)
        self.P = np.zeros(K)
        self.p = uniform(K)
        self.u = uniform(K)
        eta, self.gamma, f = self._tuning(problem)
        self.eta_t = eta or 0.0
        self.adapts = eta is None
        self.sum_Q = 0.0
        if self.gamma:
            self.u[:] = cheapest_plays(self.edges.G, np.ones(K), np.ones(K), rng) / f
        exploring_weights(self.L, self.eta_t, self.gamma, self.u, self.p)

    def choose(self, context: Context) -> int:
        return draw(self.p, self.stream)

    def update(self, feedback: Feedback) -> None:
        p = self.p
        P = self.P
        K = len(self.p)
        self.edges.expect(p, P)
        for arm in range(K):
            P[arm] = max(P[arm], LEAST_CHANCE)
        for j, i in enumerate(feedback.arms):
            self.L[i] += feedback.losses[j] / P[i]
        self.edges.observe(feedback.arm, feedback.arms)
        if self.adapts:
            self.sum_Q += exposure(p, P)
            self.eta_t = math.sqrt(math.log(K) / (K + self.sum_Q))
        exploring_weights(self.L, self.eta_t, self.gamma, self.u, p)

    @property
    def probabilities(self) -> Floats:
        """The distribution of the next arm."""
        return self.p.copy()

    def size_refusal(self, problem: Problem) -> str | None:
        return too_many_pairs(problem)

    def unmet_assumption(self, game: Game) -> str | None:
        G = game.problem.edge_probabilities
        if G is None:
            return "known edge probabilities"
        if self.explore is False and not G.diagonal().all():
            return "that every arm can reveal itself, unless it explores"
        return None

    def guarantee(self, instance: Instance) -> Bound | str:
        if unmet := self.unmet_assumption(instance.game):
            return f"its bound assumes {unmet}"
        return _bound(instance.facts, self._tuning(instance.facts))

    def _tuning(self, problem: Problem) -> Parameters:
        K = problem.n_arms
        T = problem.horizon
        G = problem.edge_probabilities
        if G is None or T is None:
            if self.explore:
                raise InputError("explore=True needs the horizon and known edge probabilities.")
            if self.explore is None and G is not None and not np.diagonal(G).all():
                raise InputError("Some arm has no self-loop, so exploring needs the horizon.")
            return Parameters(self.eta)
        if self.explore is False or K == 1:
            return Parameters(self.eta)
        f = float(cheapest_plays(np.asarray(G, np.float64), np.ones(K), np.ones(K)).sum())
        gamma = min(1 / 2, (f * math.log(K) / (2 * T)) ** (1 / 3))
        exploring = Parameters(self.eta or math.sqrt(2 * gamma * math.log(K) / (f * T)), gamma, f)
        tunings = [exploring] if self.explore else [Parameters(self.eta), exploring]
        return min(tunings, key=lambda tuning: _bound(problem, tuning).curve(np.array([T]))[0])


def _bound(problem: Problem, tuning: Parameters) -> Bound:
    G = np.asarray(problem.edge_probabilities, np.float64)
    (eta, gamma, f) = tuning
    K = len(G)
    log_K = math.log(len(G))
    M = f / gamma if gamma else _most_exposure(G.tobytes(), K)  # No round has a greater Q.
    if eta is not None:
        formula = "ln K/η + γ t + η f t/(2γ)" if gamma else "ln K/η + η M t/2"
        return Bound(formula, "finite-time", lambda t: log_K / eta + (gamma + eta * M / 2) * t)
    start = 0.0 if G.diagonal().min() == 1 else M / 2 * math.sqrt(log_K / K)
    formula = "2 sqrt((K + M t) ln K)"
    if start:
        formula += " + M sqrt(ln K/K)/2"
    return Bound(formula, "finite-time", lambda t: start + 2 * np.sqrt((K + M * t) * log_K))


@functools.lru_cache(maxsize=2)
def _most_exposure(matrix: bytes, K: int) -> float:
    """An upper bound on M, from some thresholds and quick bounds on their graphs' mas numbers."""
    G = np.frombuffer(matrix).reshape(K, K)
    levels = np.unique(G[(G > 0) & (G.diagonal().min() >= G)])
    places = np.linspace(0, len(levels) - 1, min(len(levels), _THRESHOLDS)).astype(int)
    bounds = (
        mas_number(FeedbackGraph(eps <= G), time_limit=0).upper / eps
        for eps in levels[places].tolist()
    )
    return min(bounds, default=math.inf)
